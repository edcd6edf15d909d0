/* Reading a source's rows from a file: a seed or a snapshot. */
#include "common/base/map.h"
#include "connectors/files/files.h"
#include "verifier/test/model/rows.h"

struct file_column {
    size_t field;
    struct spelling spelling;
};

static unsigned fitting_spellings(const struct source *source, size_t index)
{
    enum value_type type = source->fields[index].type;
    if (type == TYPE_NUMBER)
        return SPELLINGS_OF_NUMBERS;
    return type == TYPE_TIMESTAMP || index == source->roles[ROLE_EVENT_TIME] ? ~SPELLINGS_OF_NUMBERS : 0;
}

static int map_column(const struct source *source, const struct column *column, struct arena *arena,
                      struct file_column *out, struct strings *notices, struct error *err)
{
    if (source_require_field(source, column->name, &out->field, err) != 0)
        return -1;
    unsigned spellings = column->survey.spellings & fitting_spellings(source, out->field);
    const struct field *field = &source->fields[out->field];
    bool has_open_point =
        column->survey.mark == MARK_OPEN && field->type == TYPE_NUMBER && !spellings; /* 1.200 */

    if (__builtin_popcount(spellings) > 1 || (has_open_point && field->column->scale == 0))
        return FAIL(err, "Write dates as 2025-12-31 and numbers as 1234.5.",
                    "nothing in column %s settles how to read \"%s\"", column->name, column->survey.example);
    if (spellings) {
        out->spelling.kind = (enum spelling_kind)__builtin_ctz(spellings);
        LIST_ADD(arena, notices,
                 arena_printf(arena, "column %s is read as %s", column->name, spelling_name(&out->spelling)));
    }
    return 0;
}

/* "" if the source lacks the role, or the row has no value for it. */
static const char *role_text(const struct source *source, const struct value *row, enum role role)
{
    return source_has(source, role) && row[source->roles[role]].data ? row[source->roles[role]].data : "";
}

static bool is_removal(const struct source *source, const struct value *row)
{
    const char *deleted = role_text(source, row, ROLE_DELETED);
    if (*deleted &&
        (strchr("1tTyY", *deleted) || source->fields[source->roles[ROLE_DELETED]].type == TYPE_TIMESTAMP))
        return true;
    return *role_text(source, row, ROLE_WEIGHT) == '-' ||
           text_same(role_text(source, row, ROLE_OP), source->spec->operation_labels[OPERATION_DELETE]);
}

/* Returns true if the row only replaced or removed an earlier one. */
static bool fold_row(const struct source *source, struct arena *arena, struct row_list *rows,
                     struct map *keys, struct value *row)
{
    bool removal = is_removal(source, row),
         keyed = !source->keyless && source->spec->delivery != DELIVERY_APPEND;
    LIST_EACH (field, &source->key)
        keyed &= !row[*field].unset;
    for (size_t i = 0; i < source->width; i++)
        if (source->fields[i].use >= FIELD_STAMP)
            row[i] = VALUE_UNSET;
    uint64_t hash = row_key_hash(source, row);
    bool *seen = map_enter(arena, keys, (const char *)&hash, sizeof hash, sizeof *seen);
    size_t earlier = *seen && (keyed || removal) ? rows->count : 0;
    *seen = true;
    while (earlier && !rows_agree(source, &source->key, rows->items[earlier - 1], row))
        earlier--;
    if (earlier)
        memmove((void *)&rows->items[earlier - 1], (const void *)&rows->items[earlier],
                (rows->count-- - earlier) * sizeof(void *));
    if (!removal)
        LIST_ADD(arena, rows, row);
    return earlier || removal;
}

static int read_rows(const struct source *source, struct cursor *cursor, enum rows_file_kind kind,
                     struct arena *arena, struct file_rows *out, struct error *err)
{
    struct strings *notices = &out->notices;
    bool *present = out->present;
    struct file_column *columns = ARENA_ARRAY(arena, struct file_column, cursor->column_count);
    for (size_t i = 0; i < cursor->column_count; i++) {
        if (kind == ROWS_SNAPSHOT && source_find_field(source, cursor->columns[i].name) == NOT_FOUND) {
            LIST_ADD(
                arena, notices,
                arena_printf(arena, "left out column %s, which the source lacks", cursor->columns[i].name));
            columns[i].field = NOT_FOUND;
            continue;
        }
        if (map_column(source, &cursor->columns[i], arena, &columns[i], notices, err) != 0)
            return -1;
        if (present[columns[i].field])
            return FAIL(err, "Keep one of them.", "two columns are named %s", cursor->columns[i].name);
        present[columns[i].field] = true;
    }
    const struct value *cells;
    enum cursor_step step;
    struct map keys = {0};
    size_t folded = 0, empty = 0;
    while ((step = cursor_next(cursor, &cells, err)) == CURSOR_ROW) {
        struct value *row = row_blank(arena, source);
        bool filled = false;
        for (size_t i = 0; i < cursor->column_count; i++) {
            struct value cell = cells[i];
            filled |= cell.kind != VALUE_NULL;
            if (columns[i].field == NOT_FOUND)
                continue;
            if (columns[i].spelling.kind && cell.kind != VALUE_NULL) {
                cell = cell_read_as(arena, &(struct reading){.spelling = columns[i].spelling}, cell);
                cell.kind = VALUE_TEXT;
            }
            row[columns[i].field] = field_read(arena, &source->fields[columns[i].field], cell);
        }
        empty += !filled;
        folded += filled && fold_row(source, arena, &out->rows, &keys, row);
    }
    if (empty)
        LIST_ADD(arena, notices, arena_printf(arena, "skipped %s", text_counted(arena, empty, "empty row")));
    if (folded)
        LIST_ADD(arena, notices,
                 arena_printf(arena, "%s replace or remove others, so only what is left is sent",
                              text_counted(arena, folded, "row")));
    return step == CURSOR_END ? 0 : -1;
}

int rows_file_read(const struct source *source, const char *path, enum rows_file_kind kind,
                   struct arena *arena, struct file_rows *out, struct error *err)
{
    struct cursor *cursor;
    struct strings notices = {0};
    *out = (struct file_rows){.present = ARENA_ARRAY(arena, bool, source->width)};
    if (files_open(path, &(struct csv_options){0}, &cursor, err) != 0)
        return FAIL_IN(err, "%s", path);
    int status = read_rows(source, cursor, kind, arena, out, err);
    LIST_EACH (notice, &cursor->notices)
        LIST_ADD(arena, &notices, arena_printf(arena, "%s: %s", path, *notice));
    LIST_EACH (notice, &out->notices)
        LIST_ADD(arena, &notices, arena_printf(arena, "%s: %s", path, *notice));
    out->notices = notices;
    cursor_close(cursor);
    return status == 0 ? 0 : FAIL_IN(err, "%s", path);
}
