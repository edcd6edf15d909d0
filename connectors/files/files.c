#include "connectors/files/files.h"

#include "common/base/text.h"
#include "connectors/files/csv/folder.h"
#include "connectors/files/json/json.h"
#include "connectors/files/parquet/parquet.h"

#include <errno.h>
#include <unistd.h>

bool files_have_extension(const char *path)
{
    return format_by_name(path) != FILES_UNKNOWN;
}

static int nothing_there(const struct listing *listing, struct error *err)
{
    if (listing->kind == LISTED_BY_PATTERN)
        error_set(err, "Check it. * stands for part of a name, and ** for any folders.",
                  "no file matches the pattern");
    else if (listing->kind == LISTED_IN_FOLDER)
        error_set(err, "Names that start with . or _ are not data. For no rows, give a file with no rows.",
                  "the folder holds no data file");
    else
        error_set(err, "Check the path.", "cannot open it: No such file or directory");
    return FILES_HOLD_NOTHING;
}

static int open_listed(const struct listing *listing, const struct csv_options *options, struct cursor **out,
                       struct error *err)
{
    enum file_format format;
    if (!listing->count)
        return nothing_there(listing, err);
    if (listing_format(listing, &format, err) != 0)
        return -1;
    if (format == FILES_PARQUET)
        return parquet_open(listing, out, err);
    return format == FILES_JSON ? json_files_open(listing, out, err)
                                : csv_open_folder(listing, options, out, err);
}

/* A path that cannot be followed may lead to rows all the same. */
static bool is_absent(const char *path)
{
    return !text_same(path, "-") && access(path, F_OK) != 0 && errno == ENOENT;
}

static bool is_one_delimited_file(const char *path)
{
    if (listing_names_several(path))
        return false;
    enum file_format format = format_of_file(path);
    return format == FILES_CSV || format == FILES_UNKNOWN;
}

int files_open(const char *path, const struct csv_options *options, struct cursor **out, struct error *err)
{
    *out = NULL;
    if (is_one_delimited_file(path)) {
        if (csv_open(path, options, out, err) == 0)
            return 0;
        return is_absent(path) ? FILES_HOLD_NOTHING : -1;
    }
    struct arena arena = {0};
    struct listing *listing = ARENA_NEW(&arena, struct listing);
    int status = listing_take(path, &arena, listing, err);
    if (status == 0)
        status = open_listed(listing, options, out, err);
    if (status == 0)
        arena_adopt(&(*out)->arena, &arena);
    arena_free(&arena);
    return status;
}
