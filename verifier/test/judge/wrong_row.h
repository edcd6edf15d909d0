/* One key at which a table is wrong, described by column names so that it can be looked for in any other. */
#ifndef LOCKSTEP_TEST_JUDGE_WRONG_ROW_H
#define LOCKSTEP_TEST_JUDGE_WRONG_ROW_H

#include "verifier/test/model/model.h"

struct wrong_cell {
    const char *column;
    struct reading reading;
    struct value own, right; /* canonical; the same in a key */
};

struct wrong_cells {
    LIST_FIELDS(struct wrong_cell);
};

struct wrong_row {
    enum diff_kind kind;
    struct wrong_cells key;
    struct wrong_cells cells; /* of KIND_CHANGED: those that differ */
};

struct wrong_rows {
    LIST_FIELDS(struct wrong_row);
};

/* Under the names that the job's result gives its columns. */
struct wrong_rows wrong_rows_of(struct arena *arena, const struct diff_result *diff,
                                const struct result_shape *shape);

/* How many of their columns the table has. */
size_t wrong_cells_shared(const struct wrong_cells *cells, const struct rows *table);
/* True if the value is the one that the job gave. */
bool wrong_cell_is_own(const struct wrong_cell *cell, struct value value);
/* The rows that hold the job's value in each of those columns that the table has. They share its cells. */
struct rows wrong_cells_select(struct arena *arena, const struct wrong_cells *cells,
                               const struct rows *table);

#endif
