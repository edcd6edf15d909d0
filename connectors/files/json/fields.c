#include "connectors/files/json/fields.h"

#include "common/values/json_value.h"

enum json_kind { JSON_NULL = 0, JSON_NUMBER = 1, JSON_STRING = 2, JSON_BOOLEAN = 4, JSON_NESTED = 8 };

struct member {
    struct scan name, value;
};

void field_scratch_free(struct field_scratch *scratch)
{
    buffer_free(&scratch->name);
    buffer_free(&scratch->text);
    buffer_free(&scratch->values);
    value_scratch_free(&scratch->canonical);
}

static enum json_kind kind_of(struct scan value)
{
    if (!value.at || text_is_word(value.at, scan_size(value), "null"))
        return JSON_NULL;
    if (*value.at == '"')
        return JSON_STRING;
    if (*value.at == '[' || *value.at == '{')
        return JSON_NESTED;
    return *value.at == 't' || *value.at == 'f' ? JSON_BOOLEAN : JSON_NUMBER;
}

static int not_an_object(struct error *err)
{
    return FAIL(err, "Each row must be an object, such as {\"id\": 1}: one on each line, or all in one list.",
                "it holds a value that is not a JSON object");
}

/* Returns 1, or 0 at the end, or -1. DuckDB has checked the syntax. */
static int next_member(struct scan *object, struct field_scratch *scratch, struct member *out,
                       struct error *err)
{
    if (scan_take(object, '}'))
        return 0;
    if (!scan_string(object, &scratch->name, &out->name) || !scan_take(object, ':') ||
        !scan_value(object, &out->value))
        return not_an_object(err);
    scan_take(object, ',');
    return 1;
}

/* Most objects have their fields in one order, which saves looking the name up. */
static struct field_facts *find(const struct fields *fields, struct scan name, size_t likely_place)
{
    const struct map *map = &fields->by_name;
    if (likely_place < map->count &&
        bytes_compare(map->items[likely_place].key, map->items[likely_place].size, name.at,
                      scan_size(name)) == 0)
        return map->items[likely_place].value;
    return map_find(map, name.at, scan_size(name));
}

int fields_learn(struct fields *fields, struct scan object, size_t part, struct field_scratch *scratch,
                 struct error *err)
{
    struct member member;
    int status = scan_take(&object, '{') ? 1 : not_an_object(err);
    for (size_t next = 0; status > 0 && (status = next_member(&object, scratch, &member, err)) > 0;) {
        struct field_facts *facts = find(fields, member.name, next);
        if (!facts && fields->by_name.count == LIMIT_COLUMNS)
            return FAIL(err, "Nest the fields whose names vary in one object.",
                        "there are more fields than the limit of 4,096");
        if (!facts) {
            facts = map_enter(fields->arena, &fields->by_name, member.name.at, scan_size(member.name),
                              sizeof *facts);
            *facts = (struct field_facts){fields->by_name.count - 1, .last_part = NOT_FOUND};
        }
        facts->kinds |= kind_of(member.value);
        facts->parts += facts->last_part != part;
        facts->last_part = part;
        next = facts->place + 1;
    }
    return status;
}

static bool is_mixed(const struct field_facts *facts)
{
    return __builtin_popcount(facts->kinds) > 1;
}

struct column fields_column(const struct fields *fields, size_t place)
{
    static const enum value_type types[] = {[JSON_NUMBER] = TYPE_NUMBER,
                                            [JSON_STRING] = TYPE_TEXT,
                                            [JSON_BOOLEAN] = TYPE_BOOLEAN,
                                            [JSON_NESTED] = TYPE_JSON};
    const struct map_entry *entry = &fields->by_name.items[place];
    const struct field_facts *facts = entry->value;
    const char *name = arena_copy(fields->arena, entry->key, entry->size);
    if (is_mixed(facts))
        return (struct column){name, TYPE_AUTO, TYPING_LOOSE};
    return (struct column){name, types[facts->kinds]};
}

/* Among values of other kinds, such a string keeps its quotes, or "true" would equal true. */
static bool looks_like_json(struct value text)
{
    return (text.size && strchr("\"[{", *text.data)) || text_is_word(text.data, text.size, "true") ||
           text_is_word(text.data, text.size, "false");
}

static int read_string(const struct field_facts *facts, struct scan value, struct field_scratch *scratch,
                       struct value *out, struct error *err)
{
    struct scan rest = value, text;
    if (!scan_string(&rest, &scratch->text, &text))
        return FAIL(err, "Mend the program that wrote it.", "a string has half of a character");
    struct value plain = {text.at, scan_size(text), VALUE_TEXT};
    if (is_mixed(facts) && looks_like_json(plain))
        return value_canonical(&(struct reading){TYPE_JSON}, out, &scratch->canonical, err);
    *out = plain;
    return 0;
}

static int pack_value(const struct field_facts *facts, struct scan value, struct field_scratch *scratch,
                      struct buffer *out, struct error *err)
{
    enum json_kind kind = kind_of(value);
    struct value cell = {value.at, scan_size(value), VALUE_TEXT};
    int status = 0;
    if (kind == JSON_STRING)
        status = read_string(facts, value, scratch, &cell, err);
    else if (is_mixed(facts) && kind != JSON_NULL) /* no type of the column's will do this later */
        status = value_canonical(&(struct reading){kind == JSON_NUMBER ? TYPE_NUMBER : TYPE_JSON}, &cell,
                                 &scratch->canonical, err);
    if (cell.kind != VALUE_NUMBER)
        cell.kind = kind == JSON_NULL ? VALUE_NULL : VALUE_TEXT;
    packed_add(out, &cell);
    return status;
}

/* Of two fields with one name the last counts, as in most engines. */
int fields_pack(const struct fields *fields, struct scan object, struct field_scratch *scratch,
                struct buffer *out, struct error *err)
{
    size_t count = fields->by_name.count;
    struct scan *values =
        memset(buffer_room(&scratch->values, count * sizeof *values), 0, count * sizeof *values);
    struct member member;
    int status = scan_take(&object, '{') ? 1 : not_an_object(err);
    for (size_t next = 0; status > 0 && (status = next_member(&object, scratch, &member, err)) > 0;) {
        const struct field_facts *facts = find(fields, member.name, next);
        if (!facts || (kind_of(member.value) & ~facts->kinds))
            return cursor_columns_changed(err);
        values[facts->place] = member.value;
        next = facts->place + 1;
    }
    for (size_t i = 0; status == 0 && i < count; i++)
        status = pack_value(fields->by_name.items[i].value, values[i], scratch, out, err);
    return status;
}
