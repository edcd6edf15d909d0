/* Lists, structs and maps as JSON, so that they compare by structure. DuckDB's own to_json would turn wide
 * numbers into doubles. */
#include "common/values/json_value.h"
#include "connectors/duckdb/types.h"

/* In a map's key, all is text. */
enum place { AS_VALUE, AS_NAME };

/* As outside a list, an instant equals the same time in UTC with no zone. */
static struct value without_zone(const struct vector *vector, struct value value)
{
    static const char utc[] = "+00";
    size_t size = sizeof utc - 1;
    if (vector->id == DUCK_TIMESTAMP_TZ && value.size > size &&
        memcmp(value.data + value.size - size, utc, size) == 0)
        value.size -= size;
    return value;
}

static void add_leaf(const struct vector *vector, size_t row, enum place place, struct buffer *out)
{
    struct buffer cell = {0};
    char spelled[PACKED_LONGEST_TEXT], *room = spelled;
    vector_pack(vector, row, &cell);
    struct value value = without_zone(vector, packed_read(cell.data, &room));
    bool is_bare = value_is_finite_number(&value) || vector->id == DUCK_BOOLEAN || vector->type->is_json;
    if (value.kind == VALUE_NULL)
        buffer_add_text(out, "null");
    else if (value.kind == VALUE_BYTES)
        buffer_printf(out, "\"\\\\x%.*s\"", (int)value.size, value.data);
    else if (is_bare && place == AS_VALUE)
        buffer_add(out, value.data, value.size);
    else
        json_add_string(out, value.data, value.size);
    buffer_free(&cell);
}

/* One that ROW() made has no names, and is written as a list. */
static void add_struct(const struct vector *vector, size_t row, struct buffer *out)
{
    const struct strings *names = &vector->type->labels;
    bool has_names = !names->count || *names->items[0];
    buffer_add_char(out, has_names ? '{' : '[');
    for (size_t i = 0; i < names->count; i++) {
        buffer_add_text(out, i ? "," : "");
        if (has_names) {
            json_add_string(out, names->items[i], strlen(names->items[i]));
            buffer_add_char(out, ':');
        }
        vector_add_json(&vector->children[i], row, out);
    }
    buffer_add_char(out, has_names ? '}' : ']');
}

static void add_map(const struct vector *entries, struct duck_list span, struct buffer *out)
{
    buffer_add_char(out, '{');
    for (size_t i = 0; i < span.count; i++) {
        buffer_add_text(out, i ? "," : "");
        add_leaf(&entries->children[0], span.offset + i, AS_NAME, out);
        buffer_add_char(out, ':');
        vector_add_json(&entries->children[1], span.offset + i, out);
    }
    buffer_add_char(out, '}');
}

static void add_list(const struct vector *items, struct duck_list span, struct buffer *out)
{
    buffer_add_char(out, '[');
    for (size_t i = 0; i < span.count; i++) {
        buffer_add_text(out, i ? "," : "");
        vector_add_json(items, span.offset + i, out);
    }
    buffer_add_char(out, ']');
}

void vector_add_json(const struct vector *vector, size_t row, struct buffer *out)
{
    const struct duck_list *spans = vector->data;
    size_t array_size = vector->type->array_size;
    if (vector_is_null(vector, row))
        buffer_add_text(out, "null");
    else if (vector->id == DUCK_STRUCT)
        add_struct(vector, row, out);
    else if (vector->id == DUCK_MAP)
        add_map(vector->children, spans[row], out);
    else if (vector->id == DUCK_LIST)
        add_list(vector->children, spans[row], out);
    else if (vector->id == DUCK_ARRAY)
        add_list(vector->children, (struct duck_list){row * array_size, array_size}, out);
    else
        add_leaf(vector, row, AS_VALUE, out);
}
