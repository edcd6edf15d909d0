/* What DuckDB's catalog says about tables. Names match in any letter case, quoted or not. */
#include "common/base/text.h"
#include "connectors/duckdb/internal.h"

#include <stdlib.h>

#define RELATIONS                                                                                            \
    "(SELECT database_name, schema_name, table_name AS name, false AS is_view, sql FROM duckdb_tables() "    \
    " UNION ALL SELECT database_name, schema_name, view_name, true, NULL FROM duckdb_views() "               \
    " WHERE NOT internal)"

enum { FOUND_SCHEMA, FOUND_NAME, FOUND_IS_VIEW, FOUND_SQL };

static const struct known_type {
    const char *name;
    enum value_type type;
    int scale, whole_digits;
} known_types[] = {
    {"BOOLEAN", TYPE_BOOLEAN, SCALE_FREE},
    {"TINYINT", TYPE_NUMBER, 0, 2},
    {"UTINYINT", TYPE_NUMBER, 0, 2},
    {"SMALLINT", TYPE_NUMBER, 0, 4},
    {"USMALLINT", TYPE_NUMBER, 0, 4},
    {"INTEGER", TYPE_NUMBER, 0, 9},
    {"UINTEGER", TYPE_NUMBER, 0, 9},
    {"BIGINT", TYPE_NUMBER, 0, 18},
    {"UBIGINT", TYPE_NUMBER, 0, 18},
    {"HUGEINT", TYPE_NUMBER},
    {"UHUGEINT", TYPE_NUMBER},
    {"BIGNUM", TYPE_NUMBER},
    {"FLOAT", TYPE_NUMBER, SCALE_FREE},
    {"DOUBLE", TYPE_NUMBER, SCALE_FREE},
    {"DATE", TYPE_TIMESTAMP, SCALE_FREE},
    {"TIMESTAMP", TYPE_TIMESTAMP, 6},
    {"TIMESTAMP WITH TIME ZONE", TYPE_TIMESTAMP, 6},
    {"TIMESTAMP_S", TYPE_TIMESTAMP, 0},
    {"TIMESTAMP_MS", TYPE_TIMESTAMP, 3},
    {"TIMESTAMP_NS", TYPE_TIMESTAMP, 9},
    {"TIME", TYPE_TIME, 6},
    {"TIME_NS", TYPE_TIME, 9},
    {"VARCHAR", TYPE_TEXT, SCALE_FREE},
    {"JSON", TYPE_JSON, SCALE_FREE},
    {"BLOB", TYPE_BYTES, SCALE_FREE},
    {"UUID", TYPE_UUID, SCALE_FREE},
};

static void add_samples(struct arena *arena, const char *type_name, struct strings *out)
{
    static const struct {
        const char *type_name, *samples[3];
    } known[] = {
        {"INTERVAL", {"1 day", "02:30:00", "3 days 00:00:01"}},
        {"VARCHAR[]", {"[\"a\"]", "[\"a\",\"b\"]", "[]"}},
        {"INTEGER[]", {"[1]", "[1,2]", "[]"}},
        {"BIGINT[]", {"[1]", "[1,2]", "[]"}},
        {"DOUBLE[]", {"[1.5]", "[1.5,2]", "[]"}},
    };
    for (size_t i = 0; i < COUNT_OF(known); i++)
        for (size_t j = 0; text_same(known[i].type_name, type_name) && j < COUNT_OF(known[i].samples); j++)
            LIST_ADD(arena, out, known[i].samples[j]);
    if (!out->count && text_ends(type_name, "[]"))
        LIST_ADD(arena, out, "[]");
}

static void read_type(struct arena *arena, struct table_column *column)
{
    const char *name = column->type_name;
    bool is_list = text_ends(name, "]");
    column->scale = SCALE_FREE;
    column->date_only = text_same(name, "DATE");
    column->zoned = text_same(name, "TIMESTAMP WITH TIME ZONE");
    for (const struct known_type *known = known_types; known < known_types + COUNT_OF(known_types); known++) {
        if (!text_same(name, known->name))
            continue;
        column->type = known->type;
        column->scale = known->scale;
        column->whole_digits = known->whole_digits;
    }
    if (!is_list && text_starts(name, "DECIMAL(")) {
        char *comma;
        int precision = (int)strtol(strchr(name, '(') + 1, &comma, 10);
        column->type = TYPE_NUMBER;
        column->scale = (int)strtol(comma + 1, NULL, 10);
        column->whole_digits = precision - column->scale;
    }
    if (!is_list && text_starts(name, "ENUM(")) {
        column->type = TYPE_TEXT;
        for (struct sql_token token; (token = sql_next(&duck_dialect, &name)).kind != SQL_END;)
            if (token.kind == SQL_STRING)
                LIST_ADD(arena, &column->labels, sql_unquote(arena, token));
    }
    add_samples(arena, column->type_name, &column->samples);
}

/* The catalog shows a generated column's expression as its default. Only the table's SQL tells them apart. */
static void mark_generated(const char *sql, struct table *table)
{
    size_t column = 0;
    int depth = 0;
    for (struct sql_token token; sql && (token = sql_next(&duck_dialect, &sql)).kind != SQL_END;) {
        depth += sql_is(token, "(") - sql_is(token, ")");
        column += depth == 1 && sql_is(token, ",");
        const char *rest = sql;
        if (depth == 1 && column < table->columns.count && sql_is(token, "generated") &&
            sql_is(sql_next(&duck_dialect, &rest), "always"))
            table->columns.items[column].generated = true;
    }
}

static int describe_columns(struct connection *connection, struct arena *arena, struct table *table,
                            struct error *err)
{
    struct rows rows;
    const char *query = arena_printf(
        arena, "SELECT column_name, column_type, \"null\", \"default\" FROM (DESCRIBE %s)", table->identity);
    if (connection_fetch(connection, query, arena, &rows, err) != 0)
        return -1;
    for (size_t i = 0; i < rows.count; i++) {
        const char *fallback = rows_text(&rows, i, 3);
        struct table_column column = {.name = rows_text(&rows, i, 0),
                                      .type_name = rows_text(&rows, i, 1),
                                      .nullable = text_same(rows_text(&rows, i, 2), "YES"),
                                      .has_default = fallback && !text_same(fallback, "NULL"),
                                      .identity = fallback && text_starts(fallback, "nextval(")};
        read_type(arena, &column);
        LIST_ADD(arena, &table->columns, column);
    }
    return 0;
}

static int describe_keys(struct connection *connection, const struct rows *found, struct arena *arena,
                         struct table *table, struct error *err)
{
    enum { KIND, PLACE, COLUMN, PARENT, PARENT_COLUMN };
    const char *schema = rows_text(found, 0, FOUND_SCHEMA);
    const char *own =
        arena_printf(arena, "database_name = current_database() AND schema_name = %s AND table_name = %s",
                     sql_quote_string(arena, &duck_dialect, schema),
                     sql_quote_string(arena, &duck_dialect, rows_text(found, 0, FOUND_NAME)));
    const char *query = arena_printf(
        arena,
        "SELECT kind, generate_subscripts(names, 1) AS place, "
        "unnest(names), parent, unnest(parent_names), number "
        "FROM (SELECT constraint_type, constraint_column_names, referenced_table, referenced_column_names, "
        "          constraint_index FROM duckdb_constraints() "
        "      WHERE %s AND constraint_type IN ('PRIMARY KEY', 'UNIQUE', 'FOREIGN KEY') "
        "      UNION ALL SELECT 'UNIQUE', [trim(name, '\"') FOR name IN expressions::varchar[]], NULL, NULL, "
        "          -index_oid FROM duckdb_indexes() WHERE %s AND is_unique "
        ") keys (kind, names, parent, parent_names, number) ORDER BY number, place",
        own, own);
    struct rows rows;
    if (connection_fetch(connection, query, arena, &rows, err) != 0)
        return -1;
    for (size_t i = 0; i < rows.count; i++) {
        const char *kind = rows_text(&rows, i, KIND), *parent = rows_text(&rows, i, PARENT);
        const struct table_column *column = table_find_column(table, rows_text(&rows, i, COLUMN));
        bool is_first = rows_integer(&rows, i, PLACE) == 1;
        if (text_same(kind, "PRIMARY KEY") && column)
            LIST_ADD(arena, &table->primary_key, column->name);
        if (!text_same(kind, "FOREIGN KEY"))
            table_add_unique_column(arena, table, is_first, column ? column->name : NULL);
        else if (column) /* the parent is always in the same schema */
            table_add_foreign_column(arena, table, is_first, column->name,
                                     arena_printf(arena, "%s.%s",
                                                  sql_quote_name(arena, &duck_dialect, schema),
                                                  sql_quote_name(arena, &duck_dialect, parent)),
                                     rows_text(&rows, i, PARENT_COLUMN));
    }
    return 0;
}

static const char *is_named(struct arena *arena, const char *column, const char *name)
{
    return arena_printf(arena, "lower(%s) = lower(%s)", column, sql_quote_string(arena, &duck_dialect, name));
}

/* The first of two parts may be a schema, or the database. */
static const char *place_condition(struct arena *arena, const struct table_name *name)
{
    if (name->count == 1)
        return "schema_name = current_schema()";
    const char *in_database = is_named(arena, "database_name", name->parts[0]);
    const char *in_schema = is_named(arena, "schema_name", name->parts[name->count - 2]);
    if (name->count == 3)
        return arena_printf(arena, "%s AND %s", in_database, in_schema);
    return arena_printf(arena, "(%s OR %s AND schema_name = 'main')", in_schema, in_database);
}

int duck_describe(struct connection *connection, const struct table_name *name, struct arena *arena,
                  struct table *out, struct error *err)
{
    struct rows found;
    const char *query =
        arena_printf(arena,
                     "SELECT schema_name, name, is_view, sql FROM " RELATIONS
                     " WHERE database_name = current_database() AND %s AND %s",
                     is_named(arena, "name", name->parts[name->count - 1]), place_condition(arena, name));
    if (connection_fetch(connection, query, arena, &found, err) != 0)
        return -1;
    if (!found.count)
        return 0;
    out->identity =
        arena_printf(arena, "%s.%s", sql_quote_name(arena, &duck_dialect, rows_text(&found, 0, FOUND_SCHEMA)),
                     sql_quote_name(arena, &duck_dialect, rows_text(&found, 0, FOUND_NAME)));
    out->is_view = rows_integer(&found, 0, FOUND_IS_VIEW);
    if (describe_columns(connection, arena, out, err) != 0)
        return -1;
    mark_generated(rows_text(&found, 0, FOUND_SQL), out);
    return out->is_view || describe_keys(connection, &found, arena, out, err) == 0 ? 1 : -1;
}

static const char *name_for_people(struct arena *arena, const char *name)
{
    bool is_plain = !is_digit(*name);
    for (const char *c = name; *c; c++)
        is_plain &= is_letter(*c) || is_digit(*c) || *c == '_';
    return is_plain ? name : sql_quote_name(arena, &duck_dialect, name);
}

int duck_list_tables(struct connection *connection, struct arena *arena, struct strings *out,
                     struct error *err)
{
    struct rows rows;
    if (connection_fetch(connection,
                         "SELECT nullif(schema_name, current_schema()), name FROM " RELATIONS
                         " WHERE database_name = current_database() ORDER BY 1 NULLS FIRST, 2",
                         arena, &rows, err) != 0)
        return -1;
    LIST_EACH (row, &rows) {
        const char *schema = (*row)[0].data, *name = name_for_people(arena, (*row)[1].data);
        LIST_ADD(arena, out,
                 schema ? arena_printf(arena, "%s.%s", name_for_people(arena, schema), name) : name);
    }
    return 0;
}
