/* Telling the format of files. */
#include "common/base/text.h"
#include "common/os/file.h"
#include "connectors/files/csv/csv.h"
#include "connectors/files/listing.h"

#include <fcntl.h>
#include <unistd.h>

static bool ends_as_json(const char *path)
{
    static const char *const endings[] = {".json",      ".jsonl",    ".ndjson",    ".json.gz",   ".jsonl.gz",
                                          ".ndjson.gz", ".json.zst", ".jsonl.zst", ".ndjson.zst"};
    for (size_t i = 0; i < COUNT_OF(endings); i++)
        if (text_ends(path, endings[i]))
            return true;
    return false;
}

enum file_format format_by_name(const char *path)
{
    if (text_ends(path, ".parquet") || text_ends(path, ".parq"))
        return FILES_PARQUET;
    if (ends_as_json(path))
        return FILES_JSON;
    return csv_has_extension(path) ? FILES_CSV : FILES_UNKNOWN;
}

static bool starts_as_parquet(const char *path)
{
    struct stat status;
    char start[5];
    /* Opening a pipe, or reading from it, would take it from its real reader. */
    int fd = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return false;
    bool starts = file_read_at(fd, start, sizeof start, 0) == sizeof start &&
                  memcmp(start, "PAR1\x15", sizeof start) == 0;
    close(fd);
    return starts;
}

enum file_format format_of_file(const char *path)
{
    enum file_format format = format_by_name(path);
    return format == FILES_UNKNOWN && starts_as_parquet(path) ? FILES_PARQUET : format;
}

int listing_format(const struct listing *listing, enum file_format *out, struct error *err)
{
    static const char *const names[] = {
        [FILES_CSV] = "delimited text", [FILES_JSON] = "JSON", [FILES_PARQUET] = "Parquet"};
    static const char hint[] =
        "Name the data files with a quoted pattern, such as 'out/**/*.parquet'. A file that is "
        "no data needs a name that starts with . or _.";
    *out = FILES_UNKNOWN;
    LIST_EACH (part, listing) {
        enum file_format format = format_of_file(part->path);
        if (format == FILES_UNKNOWN && strchr(path_name(part->name), '.'))
            return FAIL(err, hint, "%s is not in a format that lockstep reads", part->name);
        if (format == FILES_UNKNOWN)
            format = FILES_CSV;
        if (*out != FILES_UNKNOWN && format != *out)
            return FAIL(err, hint, "%s is %s, but %s is %s", listing->items[0].name, names[*out], part->name,
                        names[format]);
        *out = format;
    }
    return 0;
}
