#include "connectors/rows.h"

#include <stdlib.h>

static struct column *columns_copy(struct arena *arena, const struct column *columns, size_t count)
{
    struct column *copy = ARENA_ARRAY(arena, struct column, count);
    for (size_t i = 0; i < count; i++) {
        copy[i] = columns[i];
        copy[i].name = arena_text(arena, columns[i].name);
        copy[i].survey.example = arena_text(arena, columns[i].survey.example);
    }
    return copy;
}

int rows_collect(struct arena *arena, struct cursor *cursor, struct rows *out, struct error *err)
{
    return rows_collect_some(arena, cursor, SIZE_MAX, out, err);
}

int rows_collect_some(struct arena *arena, struct cursor *cursor, size_t most, struct rows *out,
                      struct error *err)
{
    *out = (struct rows){columns_copy(arena, cursor->columns, cursor->column_count), cursor->column_count};
    const struct value *cells;
    enum cursor_step step = CURSOR_END;
    while (out->count < most && (step = cursor_next(cursor, &cells, err)) == CURSOR_ROW) {
        struct value *row = ARENA_ARRAY(arena, struct value, out->width);
        for (size_t i = 0; i < out->width; i++)
            row[i] = value_copy(arena, &cells[i]);
        LIST_ADD(arena, out, row);
    }
    return step == CURSOR_ERROR ? -1 : 0;
}

struct rows_cursor {
    struct cursor base;
    const struct rows *rows;
    size_t next;
};

static enum cursor_step next_row(struct cursor *base, struct value *cells, struct error *err)
{
    struct rows_cursor *cursor = (struct rows_cursor *)base;
    (void)err;
    if (cursor->next == cursor->rows->count)
        return CURSOR_END;
    memcpy(cells, cursor->rows->items[cursor->next++], base->column_count * sizeof *cells);
    return CURSOR_ROW;
}

struct cursor *rows_cursor(const struct rows *rows)
{
    static const struct cursor_ops ops = {.next_row = next_row};
    struct rows_cursor *cursor = cursor_new(sizeof *cursor, &ops);
    cursor->rows = rows;
    cursor->base.columns = rows->columns;
    cursor->base.column_count = cursor->base.format.width = rows->width;
    cursor->base.cells = ARENA_ARRAY(&cursor->base.arena, struct value, rows->width);
    cursor->base.expected_rows = rows->count + 1;
    return &cursor->base;
}

size_t columns_find(const struct column *columns, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(columns[i].name, name) == 0)
            return i;
    size_t found = NOT_FOUND;
    for (size_t i = 0; i < count; i++) {
        if (!text_same_name(columns[i].name, name))
            continue;
        if (found != NOT_FOUND)
            return NOT_FOUND;
        found = i;
    }
    return found;
}

int64_t rows_integer(const struct rows *rows, size_t row, size_t column)
{
    const char *text = rows_text(rows, row, column);
    if (!text)
        return 0;
    return *text == 't' ? 1 : strtoll(text, NULL, 10);
}

struct value *cells_copy(struct arena *arena, const struct value *cells, size_t count)
{
    if (!cells)
        return NULL;
    struct value *copy = arena_copy(arena, cells, count * sizeof *cells);
    for (size_t i = 0; i < count; i++)
        if (copy[i].kind != VALUE_NULL)
            copy[i] = value_copy(arena, &cells[i]);
    return copy;
}

struct rows rows_copy(struct arena *arena, const struct rows *rows)
{
    struct rows copy = {columns_copy(arena, rows->columns, rows->width), rows->width};
    LIST_EACH (row, rows)
        LIST_ADD(arena, &copy, cells_copy(arena, *row, rows->width));
    return copy;
}
