/* Rows and cells of a source: making, comparing and reading them. */
#ifndef LOCKSTEP_TEST_MODEL_ROWS_H
#define LOCKSTEP_TEST_MODEL_ROWS_H

#include "verifier/test/model/source.h"

/* False if there is no row, the source has no event time, or the row's is NULL. */
bool row_event_time(const struct source *source, const struct value *row, int64_t *time);
/* Shares the cells' text. */
struct value *row_copy(struct arena *arena, const struct source *source, const struct value *row);
/* A row in which nothing is set. */
struct value *row_blank(struct arena *arena, const struct source *source);
/* The row with the cells that are set in `changes`. */
struct value *row_with(struct arena *arena, const struct source *source, const struct value *row,
                       const struct value *changes);

/* True for a NULL that is written, as opposed to a cell that is left to its default. */
static inline bool cell_is_null(const struct value *cell)
{
    return cell->kind == VALUE_NULL && !cell->unset;
}

bool cells_same(const struct field *field, const struct value *a, const struct value *b);
bool rows_agree(const struct source *source, const struct indexes *fields, const struct value *a,
                const struct value *b);
/* The same for rows that agree in those fields. */
uint64_t row_hash(const struct source *source, const struct indexes *fields, const struct value *row);
uint64_t row_key_hash(const struct source *source, const struct value *row);
/* The same for a link's fields in a child, and the fields that they name in its parent. */
uint64_t link_hash(const struct indexes *fields, const struct value *row);
/* True if the link's fields in `child` name that row of the parent. */
bool link_joins(const struct link *link, const struct value *child, const struct value *parent);
/* True if a field of the link is NULL, so that it refers to nothing. */
bool link_is_null(const struct link *link, const struct value *child);
void link_point_at(const struct link *link, struct value *child, const struct value *parent);

/* A canonical copy. */
struct value cell_read_as(struct arena *arena, const struct reading *reading, struct value value);
/* Reads a value from a file or a scenario as the field's type; what does not parse stays text. */
struct value field_read(struct arena *arena, const struct field *field, struct value text);
struct value cell_of_number(struct arena *arena, int64_t number);

enum rows_file_kind {
    ROWS_SEED,
    ROWS_SNAPSHOT, /* may have columns that the source lacks */
};

struct file_rows {
    struct row_list rows;
    bool *present; /* for each field: the file has it */
    struct strings notices;
};

/* Reads a CSV file of the source's rows. A log of changes is folded into the rows that it leaves. */
int rows_file_read(const struct source *source, const char *path, enum rows_file_kind kind,
                   struct arena *arena, struct file_rows *out, struct error *err);

#endif
