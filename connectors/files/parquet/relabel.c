/* DuckDB cuts three kinds of column to microseconds, so that two different times could look equal. It reads
 * the same bytes whole under other types, so it is given a copy whose footer names those.
 *
 * Nothing is decoded here. A footer starts with the schema, in which each of these types has one spelling,
 * and DuckDB has said how often it occurs. The caller asks DuckDB again whether any is left. */
#include "common/os/file.h"
#include "connectors/files/parquet/schema.h"

#include <fcntl.h>
#include <unistd.h>

/* A file ends with its footer's size, and PAR1. */
#define TRAILER_SIZE 8
#define ANY (-1)
#define END (-2)

/* In `to`, ANY is the byte that ANY matched. */
static const struct rewriting {
    enum coarse_kind kind;
    short from[8], to[8];
} rewritings[] = {
    /* A timestamp of nanoseconds in UTC becomes one with no zone. */
    {COARSE_INSTANT, {0x8c, 0x11, 0x1c, 0x3c, 0, 0, 0, END}, {0x8c, 0x12, 0x1c, 0x3c, 0, 0, 0, END}},
    /* So does a time of day, in UTC or not. */
    {COARSE_TIME, {0x7c, ANY, 0x1c, 0x3c, 0, 0, 0, END}, {0x8c, 0x12, 0x1c, 0x3c, 0, 0, 0, END}},
    /* INT96, and how it repeats, before its name: it becomes twelve bytes. */
    {COARSE_INT96, {0x15, 0x06, 0x25, ANY, 0x18, END}, {0x15, 0x0e, 0x15, 0x18, 0x15, ANY, 0x18, END}},
};

/* Returns how many bytes it matched and replaced, or 0. */
static size_t rewrite(const struct rewriting *rewriting, const unsigned char *at, size_t left,
                      struct buffer *out)
{
    unsigned char free_byte = 0;
    size_t size = 0;
    for (; rewriting->from[size] != END; size++) {
        if (size == left || (rewriting->from[size] != ANY && rewriting->from[size] != at[size]))
            return 0;
        if (rewriting->from[size] == ANY)
            free_byte = at[size];
    }
    for (const short *byte = rewriting->to; *byte != END; byte++)
        buffer_add_char(out, (char)(*byte == ANY ? free_byte : *byte));
    return size;
}

/* Adds the next bytes of a footer, rewritten if they spell a type that is left, and returns how many. */
static size_t rewrite_next(const unsigned char *at, size_t size, size_t left[COARSE_KINDS],
                           struct buffer *out)
{
    for (const struct rewriting *each = rewritings; each < rewritings + COUNT_OF(rewritings); each++) {
        size_t taken = left[each->kind] ? rewrite(each, at, size, out) : 0;
        if (taken) {
            left[each->kind]--;
            return taken;
        }
    }
    buffer_add(out, at, 1);
    return 1;
}

static void rewrite_footer(const struct buffer *footer, struct file_schema left, struct buffer *out)
{
    const unsigned char *bytes = (const unsigned char *)footer->data;
    for (size_t at = 0; at < footer->size;)
        at += rewrite_next(bytes + at, footer->size - at, left.coarse, out);
    uint32_t footer_size = (uint32_t)out->size;
    buffer_add(out, &footer_size, sizeof footer_size);
    buffer_add_text(out, "PAR1");
}

/* The new footer is never the shorter. */
static int replace_footer(int fd, const struct file_schema *schema)
{
    struct buffer footer = {0}, rewritten = {0};
    off_t end = lseek(fd, 0, SEEK_END) - TRAILER_SIZE;
    uint32_t size = 0;
    if (end < 0 || file_read_at(fd, &size, sizeof size, (uint64_t)end) != sizeof size || size > end)
        return -1;
    uint64_t start = (uint64_t)end - size;
    int status = file_read_at(fd, buffer_room(&footer, size), size, start) == size ? 0 : -1;
    footer.size = size;
    if (status == 0) {
        rewrite_footer(&footer, *schema, &rewritten);
        status = file_write_at(fd, rewritten.data, rewritten.size, start);
    }
    buffer_free(&footer);
    buffer_free(&rewritten);
    return status;
}

int parquet_relabel(const char *path, const char *copy, const struct file_schema *schema, struct error *err)
{
    int fd = file_copy_new(path, copy) == 0 ? open(copy, O_RDWR | O_CLOEXEC) : -1;
    int status = fd >= 0 && replace_footer(fd, schema) == 0
                     ? 0
                     : FAIL_SYSTEM(err, "Set TMPDIR to a folder with room for it.",
                                   "cannot copy %s, which reading its nanoseconds takes", path);
    if (fd >= 0)
        close(fd);
    return status;
}
