#include "verifier/test/model/rows.h"

#include "verifier/diff/encode.h"
#include "verifier/test/model/times.h"

#include <inttypes.h>

bool row_event_time(const struct source *source, const struct value *row, int64_t *time)
{
    size_t field = source->roles[ROLE_EVENT_TIME];
    return row && field != NOT_FOUND && time_read(&source->fields[field].time, &row[field], time);
}

struct value *row_copy(struct arena *arena, const struct source *source, const struct value *row)
{
    return arena_copy(arena, row, source->width * sizeof *row);
}

struct value *row_with(struct arena *arena, const struct source *source, const struct value *row,
                       const struct value *changes)
{
    struct value *changed = row_copy(arena, source, row);
    for (size_t i = 0; i < source->width; i++)
        if (!changes[i].unset)
            changed[i] = changes[i];
    return changed;
}

struct value *row_blank(struct arena *arena, const struct source *source)
{
    struct value *row = ARENA_ARRAY(arena, struct value, source->width);
    for (size_t i = 0; i < source->width; i++)
        row[i] = VALUE_UNSET;
    return row;
}

bool cells_same(const struct field *field, const struct value *a, const struct value *b)
{
    int64_t first, second;
    if (a->kind == VALUE_NULL || b->kind == VALUE_NULL)
        return a->kind == b->kind && a->unset == b->unset;
    return value_equal(a, b) || (field->time.form == TIME_ISO && time_read(&field->time, a, &first) &&
                                 time_read(&field->time, b, &second) && first == second);
}

bool rows_agree(const struct source *source, const struct indexes *fields, const struct value *a,
                const struct value *b)
{
    LIST_EACH (field, fields)
        if (!cells_same(&source->fields[*field], &a[*field], &b[*field]))
            return false;
    return true;
}

static uint64_t hash_with_null(uint64_t hash)
{
    return key_hash_add(hash, &(struct value){"", 0, VALUE_NULL});
}

uint64_t row_hash(const struct source *source, const struct indexes *fields, const struct value *row)
{
    uint64_t hash = 0;
    LIST_EACH (field, fields) {
        const struct time_style *style = &source->fields[*field].time;
        int64_t time;
        if (row[*field].kind == VALUE_NULL)
            hash = hash_with_null(hash);
        else if (style->form == TIME_ISO && time_read(style, &row[*field], &time)) /* it has many spellings */
            hash = key_hash_add(hash, &(struct value){(const char *)&time, sizeof time, VALUE_TIMESTAMP});
        else
            hash = key_hash_add(hash, &row[*field]);
    }
    return hash;
}

uint64_t row_key_hash(const struct source *source, const struct value *row)
{
    return row_hash(source, &source->key, row);
}

uint64_t link_hash(const struct indexes *fields, const struct value *row)
{
    uint64_t hash = 0;
    LIST_EACH (field, fields) {
        const struct value *cell = &row[*field];
        /* The two ends may differ in type. */
        hash = cell->kind == VALUE_NULL
                   ? hash_with_null(hash)
                   : key_hash_add(hash, &(struct value){cell->data, cell->size, VALUE_TEXT});
    }
    return hash;
}

void link_point_at(const struct link *link, struct value *child, const struct value *parent)
{
    for (size_t i = 0; i < link->fields.count; i++)
        child[link->fields.items[i]] = parent[link->parent_fields.items[i]];
}

struct value cell_of_number(struct arena *arena, int64_t number)
{
    struct value cell = value_of_text(arena_printf(arena, "%" PRId64, number));
    cell.kind = VALUE_NUMBER;
    return cell;
}

bool link_joins(const struct link *link, const struct value *child, const struct value *parent)
{
    for (size_t i = 0; i < link->fields.count; i++) {
        const struct value *a = &child[link->fields.items[i]], *b = &parent[link->parent_fields.items[i]];
        if (a->kind == VALUE_NULL || b->kind == VALUE_NULL ||
            bytes_compare(a->data, a->size, b->data, b->size) != 0)
            return false;
    }
    return true;
}

bool link_is_null(const struct link *link, const struct value *child)
{
    LIST_EACH (field, &link->fields)
        if (child[*field].kind == VALUE_NULL)
            return true;
    return false;
}

struct value cell_read_as(struct arena *arena, const struct reading *reading, struct value value)
{
    struct value_scratch scratch = {0};
    struct error ignored; /* only JSON can fail, and that is left as it is spelled */
    value_canonical(reading, &value, &scratch, &ignored);
    value = value_copy(arena, &value);
    value_scratch_free(&scratch);
    return value;
}

struct value field_read(struct arena *arena, const struct field *field, struct value text)
{
    struct reading reading = {.type = field->type, .bare_hex = true};
    if (field->type == TYPE_AUTO && number_canonical_prefix(text.data, text.size))
        reading.type = TYPE_NUMBER;
    /* Times keep their spelling, which is what SQLite compares. */
    if (reading.type == TYPE_NUMBER || reading.type == TYPE_BOOLEAN || reading.type == TYPE_BYTES)
        return cell_read_as(arena, &reading, text);
    return value_copy(arena, &text);
}
