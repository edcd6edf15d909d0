#include "verifier/test/judge/wrong_row.h"

static struct wrong_row wrong_row_of(struct arena *arena, const struct diff_result *diff,
                                     const struct difference *difference, const struct result_shape *shape)
{
    struct wrong_row row = {difference->kind};
    const struct value *own = difference_key(difference);
    const struct value *right = row.kind == KIND_CHANGED ? difference->rows[REBUILD].items[0] : own;
    for (size_t i = 0; i < diff->column_count; i++) {
        const struct diff_column *column = &diff->columns[i];
        size_t position = column->position[INCREMENTAL];
        const char *name =
            position < shape->widths[INCREMENTAL] ? shape->names[INCREMENTAL][position] : column->name;
        struct wrong_cell cell = {name, column->readings[INCREMENTAL], own[i], right[i]};
        bool is_tolerated = column->tolerance && !column->changed;
        if (i < diff->key_count)
            LIST_ADD(arena, &row.key, cell);
        else if (!value_equal(&own[i], &right[i]) && !is_tolerated)
            LIST_ADD(arena, &row.cells, cell);
    }
    return row;
}

struct wrong_rows wrong_rows_of(struct arena *arena, const struct diff_result *diff,
                                const struct result_shape *shape)
{
    struct wrong_rows rows = {0};
    LIST_EACH (difference, &diff->differences)
        if (difference->kind != KIND_TOLERATED)
            LIST_ADD(arena, &rows, wrong_row_of(arena, diff, difference, shape));
    return rows;
}

size_t wrong_cells_shared(const struct wrong_cells *cells, const struct rows *table)
{
    size_t shared = 0;
    LIST_EACH (cell, cells)
        shared += columns_find(table->columns, table->width, cell->column) != NOT_FOUND;
    return shared;
}

bool wrong_cell_is_own(const struct wrong_cell *cell, struct value value)
{
    struct value_scratch scratch = {0};
    struct error ignored; /* a value that cannot be read is not that one */
    bool same =
        value_canonical(&cell->reading, &value, &scratch, &ignored) == 0 && value_equal(&value, &cell->own);
    value_scratch_free(&scratch);
    return same;
}

static bool holds_own_values(const struct wrong_cells *cells, const struct rows *table,
                             const struct value *row)
{
    LIST_EACH (cell, cells) {
        size_t column = columns_find(table->columns, table->width, cell->column);
        if (column != NOT_FOUND && !wrong_cell_is_own(cell, row[column]))
            return false;
    }
    return true;
}

struct rows wrong_cells_select(struct arena *arena, const struct wrong_cells *cells, const struct rows *table)
{
    struct rows found = {table->columns, table->width};
    LIST_EACH (row, table)
        if (holds_own_values(cells, table, *row))
            LIST_ADD(arena, &found, *row);
    return found;
}
