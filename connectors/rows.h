/* A small result, held whole in an arena. */
#ifndef LOCKSTEP_ROWS_H
#define LOCKSTEP_ROWS_H

#include "connectors/cursor.h"

struct rows {
    struct column *columns;
    size_t width;
    LIST_FIELDS(struct value *); /* each value's data ends in a NUL */
};

/* Reads the cursor to its end. */
int rows_collect(struct arena *arena, struct cursor *cursor, struct rows *out, struct error *err);
/* The same, but stops at that many rows. */
int rows_collect_some(struct arena *arena, struct cursor *cursor, size_t most, struct rows *out,
                      struct error *err);
/* A scan over the rows, which must outlive it. */
NEVER_NULL struct cursor *rows_cursor(const struct rows *rows);
/* The column with that name, or failing that the one that differs only in letter case, or NOT_FOUND. */
size_t columns_find(const struct column *columns, size_t count, const char *name);

/* NULL for NULL, and for a row that is not there. */
static inline const char *rows_text(const struct rows *rows, size_t row, size_t column)
{
    return rows->items && row < rows->count ? rows->items[row][column].data : NULL;
}

/* 0 for NULL; true and false are 1 and 0. */
int64_t rows_integer(const struct rows *rows, size_t row, size_t column);

/* No cells give NULL. */
struct value *cells_copy(struct arena *arena, const struct value *cells, size_t count);
struct rows rows_copy(struct arena *arena, const struct rows *rows);

#endif
