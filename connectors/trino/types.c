/* Trino's types, and what each is compared as. */
#include "connectors/trino/internal.h"

enum trino_kind trino_kind_of(const char *type_name)
{
    static const struct {
        const char *name;
        enum trino_kind kind;
    } kinds[] = {
        {"boolean", TRINO_BOOLEAN}, {"tinyint", TRINO_INTEGER},     {"smallint", TRINO_INTEGER},
        {"integer", TRINO_INTEGER}, {"bigint", TRINO_INTEGER},      {"decimal", TRINO_DECIMAL},
        {"real", TRINO_REAL},       {"double", TRINO_DOUBLE},       {"char", TRINO_CHAR},
        {"varchar", TRINO_VARCHAR}, {"varbinary", TRINO_VARBINARY}, {"uuid", TRINO_UUID},
        {"json", TRINO_JSON},       {"date", TRINO_DATE},           {"timestamp", TRINO_TIMESTAMP},
        {"time", TRINO_TIME},       {"array", TRINO_ARRAY},         {"map", TRINO_MAP},
        {"row", TRINO_ROW},         {"number", TRINO_NUMBER},
    };
    enum trino_kind kind = TRINO_OTHER;
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (text_is_word(type_name, strcspn(type_name, "( "), kinds[i].name))
            kind = kinds[i].kind;
    if (!text_ends(type_name, " with time zone"))
        return kind;
    return kind == TRINO_TIMESTAMP ? TRINO_ZONED_TIMESTAMP : TRINO_ZONED_TIME;
}

/* What has no entry is undeclared rather than text, since Trino would not compare it with a string. */
void trino_type_column(enum trino_kind kind, struct column *column)
{
    static const enum value_type types[] = {
        [TRINO_BOOLEAN] = TYPE_BOOLEAN,
        [TRINO_INTEGER] = TYPE_NUMBER,
        [TRINO_DECIMAL] = TYPE_NUMBER,
        [TRINO_NUMBER] = TYPE_NUMBER,
        [TRINO_REAL] = TYPE_NUMBER,
        [TRINO_DOUBLE] = TYPE_NUMBER,
        [TRINO_CHAR] = TYPE_TEXT,
        [TRINO_VARCHAR] = TYPE_TEXT,
        [TRINO_VARBINARY] = TYPE_BYTES,
        [TRINO_UUID] = TYPE_UUID,
        [TRINO_JSON] = TYPE_JSON,
        [TRINO_DATE] = TYPE_TIMESTAMP,
        [TRINO_TIMESTAMP] = TYPE_TIMESTAMP,
        [TRINO_ZONED_TIMESTAMP] = TYPE_TIMESTAMP,
        [TRINO_TIME] = TYPE_TIME,
        [TRINO_ARRAY] = TYPE_JSON,
        [TRINO_MAP] = TYPE_JSON,
        [TRINO_ROW] = TYPE_JSON,
    };
    column->type = types[kind];
    column->is_integer = kind == TRINO_INTEGER;
    static const unsigned char float_bytes[TRINO_ROW + 1] = {[TRINO_REAL] = 4, [TRINO_DOUBLE] = 8};
    column->float_bytes = float_bytes[kind];
}

static int read_type(const json_t *signature, int depth, struct arena *arena, struct trino_type *out,
                     struct error *err)
{
    const char *name = json_string_value(json_object_get(signature, "rawType"));
    const json_t *arguments = json_object_get(signature, "arguments");
    if (!name)
        return trino_malformed(err);
    out->kind = trino_kind_of(name);
    if (out->kind < TRINO_ARRAY)
        return 0;
    if (depth == LIMIT_JSON_DEPTH)
        return FAIL(err, "Leave it out of the query.",
                    "its type is nested deeper than the limit of %d levels", LIMIT_JSON_DEPTH);
    out->part_count = json_array_size(arguments);
    size_t fixed_parts = out->kind == TRINO_MAP ? 2 : 1;
    if (out->kind == TRINO_ROW ? !out->part_count : out->part_count != fixed_parts)
        return trino_malformed(err);
    out->parts = ARENA_ARRAY(arena, struct trino_type, out->part_count);
    for (size_t i = 0; i < out->part_count; i++) {
        const json_t *part = json_object_get(json_array_get(arguments, i), "value");
        if (read_type(out->kind == TRINO_ROW ? json_object_get(part, "typeSignature") : part, depth + 1,
                      arena, &out->parts[i], err) != 0)
            return -1;
    }
    /* The keys ARRAY['a, b'] and ARRAY['a', 'b'] would arrive alike. */
    if (out->kind == TRINO_MAP && out->parts[0].kind >= TRINO_ARRAY)
        return FAIL(err, "Select array_sort(map_entries(COLUMN)) instead.",
                    "Trino cannot send exactly a map whose keys are arrays, maps or rows");
    return 0;
}

int trino_read_columns(const json_t *columns, struct arena *arena, struct trino_columns *out,
                       struct error *err)
{
    *out = (struct trino_columns){0};
    for (size_t i = 0; i < json_array_size(columns); i++) {
        const json_t *entry = json_array_get(columns, i);
        struct trino_column column = {arena_text(arena, json_string_value(json_object_get(entry, "name"))),
                                      arena_text(arena, json_string_value(json_object_get(entry, "type")))};
        if (!column.name || !column.type_name)
            return trino_malformed(err);
        if (read_type(json_object_get(entry, "typeSignature"), 0, arena, &column.type, err) != 0)
            return FAIL_IN(err, "column %s", column.name);
        LIST_ADD(arena, out, column);
    }
    return 0;
}
