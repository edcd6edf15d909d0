/* Rows in bulk, as blocks of delimited text with the end of every cell indexed.
 *
 * A block is "clean": every record has the same number of cells and ends in LF or CRLF, and a quote
 * appears only around a whole cell or doubled inside one. An unquoted empty cell is NULL. Whatever a
 * source really looks like, its connector delivers this, so one fast path serves them all.
 *
 * A source whose values are typed may deliver packed cells instead, end to end with nothing between. */
#ifndef LOCKSTEP_VALUES_RECORDS_H
#define LOCKSTEP_VALUES_RECORDS_H

#include "common/values/packed.h"

#define RECORD_BLOCK_SIZE (192 * KIB)
#define NOT_IN_FILE UINT64_MAX

struct record_format {
    char delimiter;
    size_t width;
    bool tagged;           /* text is always quoted; an unquoted cell is a number, or \x and bytes in hex */
    bool packed;           /* as packed.h says */
    const char *null_text; /* an unquoted cell spelled so is NULL too */
};

/* A zeroed struct is an empty block. */
struct record_block {
    struct buffer bytes;
    const char *data; /* the first record, within bytes */
    size_t size;      /* of the whole records */
    size_t count;
    uint32_t *bounds; /* cell i lies after bounds[i] and before bounds[i + 1]; a packed one takes that in */
    size_t bounds_capacity;
    size_t lines;
    size_t growth; /* the most by which a record's cells are longer as text */
    bool has_escapes, has_high_bytes;
    uint64_t file_offset; /* where the source can read data again, or NOT_IN_FILE */
};

void record_block_free(struct record_block *block);

/* Indexes the whole records among the `size` bytes from block->bytes.data + start; a part of one may
 * follow them. Returns false if the bytes are not clean. */
bool records_split(const struct record_format *format, struct record_block *block, size_t start, size_t size);
/* Indexes all of block->bytes, which must be whole, clean records within the size limit. */
int records_split_all(const struct record_format *format, struct record_block *block, struct error *err);
int records_check_limit(const struct record_format *format, const struct record_block *block,
                        struct error *err);
int records_too_long(struct error *err);
/* For a source that indexes packed cells as it writes them. The first makes room for the bounds of that many
 * rows, and gives the place of the first; the second says how many were written. */
NEVER_NULL uint32_t *records_start_packed(const struct record_format *format, struct record_block *block,
                                          size_t rows);
int records_end_packed(const struct record_format *format, struct record_block *block, size_t rows,
                       struct error *err);

/* Adds a row in the tagged format, with commas. */
void records_add_tagged(struct buffer *out, const struct value *cells, size_t count);

/* The instruction sets for records_split. The best one is chosen at run time; tests try each. */
enum records_kernel { KERNEL_PORTABLE, KERNEL_SSE2, KERNEL_AVX2 };
enum records_kernel records_best_kernel(void);
bool records_split_with(enum records_kernel kernel, const struct record_format *format,
                        struct record_block *block, size_t start, size_t size);

/* The offset of a record in block->data; that of record `count` is the end. */
static inline size_t record_start(const struct record_format *format, const struct record_block *block,
                                  size_t row)
{
    return (uint32_t)(block->bounds[row * format->width] + 1);
}

/* True if every cell is NULL. */
static inline bool record_is_empty(const struct record_format *format, const struct record_block *block,
                                   size_t row)
{
    size_t start = record_start(format, block, row), size = record_start(format, block, row + 1) - start;
    if (format->packed) /* as many cells as bytes, all alike, and the first is NULL */
        return size == format->width && !block->data[start] &&
               memcmp(block->data + start, block->data + start + 1, size - 1) == 0;
    return size - (size > 1 && block->data[start + size - 2] == '\r') == format->width;
}

/* What the cells of any one record may take as text. */
static inline size_t record_room(const struct record_block *block)
{
    return block->size + block->growth;
}

/* Copies a quoted cell's contents to *unescaped with doubled quotes made single, and moves it on. */
void record_unescape(struct value *cell, char **unescaped);

/* One cell. *unescaped must have record_room. */
ALWAYS_INLINE struct value record_cell(const struct record_format *format, const struct record_block *block,
                                       size_t row, size_t column, char **unescaped)
{
    const uint32_t *bounds = block->bounds + row * format->width + column;
    uint32_t start = bounds[0] + 1;
    if (format->packed) {
        char *room = *unescaped; /* so that the caller's can stay in a register */
        struct value packed = packed_read(block->data + start, &room);
        *unescaped = room;
        return packed;
    }
    struct value cell = {block->data + start, bounds[1] - start, VALUE_TEXT};
    if (column + 1 == format->width && cell.size && cell.data[cell.size - 1] == '\r')
        cell.size--;
    if (!cell.size) {
        cell.kind = VALUE_NULL;
    } else if (cell.data[0] == '"') {
        cell.data++;
        cell.size -= 2;
        if (block->has_escapes && memchr(cell.data, '"', cell.size))
            record_unescape(&cell, unescaped);
    } else if (format->tagged) {
        if (cell.data[0] == '\\')
            cell = (struct value){cell.data + 2, cell.size - 2, VALUE_BYTES};
        else
            cell.kind = VALUE_NUMBER;
    } else if (UNLIKELY(format->null_text) && strlen(format->null_text) == cell.size &&
               memcmp(cell.data, format->null_text, cell.size) == 0) {
        cell = (struct value){cell.data, 0, VALUE_NULL};
    }
    return cell;
}

#endif
