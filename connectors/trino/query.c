/* Nothing is written because nothing but a query is sent: Trino's grammar has no statement that starts as a
 * query and writes, nor any way to write inside one, except through a table function. */
#include "connectors/trino/internal.h"

/* Others, such as system.query and system.procedure, hand their text to the database behind a catalog. */
static const char *const reading_functions[] = {"sequence", "exclude_columns", "table_changes", "sheet"};

/* `at` is just past "TABLE (". What is there may also be a table or a query, as a function's argument. */
static int check_table_function(struct arena *arena, const char *at, struct error *err)
{
    struct sql_token name, next;
    do {
        name = sql_next(&trino_dialect, &at);
        next = sql_next(&trino_dialect, &at);
    } while (sql_is(next, "."));
    if (!sql_is(next, "(") || name.kind == SQL_SYMBOL || sql_is(name, "select") || sql_is(name, "values"))
        return 0;
    const char *function = sql_unquote(arena, name);
    for (size_t i = 0; i < COUNT_OF(reading_functions); i++)
        if (text_same_name(function, reading_functions[i]))
            return 0;
    return FAIL(err, "Query the catalog's tables, or put the call in a view if it only reads.",
                "the table function %s could write, and a live database is only ever read", function);
}

static int check_only_reads(struct arena *arena, const char *sql, struct error *err)
{
    struct sql_token previous = {0};
    if (!sql_is_query(&trino_dialect, sql))
        return FAIL(err, "Give one SELECT, and nothing else.",
                    "it is not a query, and a live database is only ever read");
    for (struct sql_token token; (token = sql_next(&trino_dialect, &sql)).kind != SQL_END; previous = token)
        if (sql_is(previous, "table") && sql_is(token, "(") && check_table_function(arena, sql, err) != 0)
            return -1;
    return 0;
}

int trino_describe_query(struct trino_connection *connection, const char *sql, struct arena *arena,
                         struct trino_columns *out, struct error *err)
{
    if (check_only_reads(arena, sql, err) != 0)
        return -1;
    /* The planner drops the scans. PREPARE would need the whole query in a header, where it may not fit. */
    struct trino_statement statement = {connection,
                                        .sql = arena_printf(arena, "SELECT * FROM (%s\n) LIMIT 0", sql)};
    int status;
    do
        status = trino_statement_advance(&statement, err);
    while (status > 0);
    if (status == 0)
        status = trino_read_columns(statement.columns, arena, out, err);
    trino_statement_close(&statement);
    return status;
}

bool trino_holds_instants(const struct trino_type *type)
{
    for (size_t i = 0; i < type->part_count; i++)
        if (trino_holds_instants(&type->parts[i]))
            return true;
    return type->kind == TRINO_ZONED_TIMESTAMP;
}

/* `depth` keeps the names of nested lambdas apart. */
static const char *in_utc(struct arena *arena, const char *value, const struct trino_type *type, int depth)
{
    if (!trino_holds_instants(type))
        return value;
    if (type->kind == TRINO_ZONED_TIMESTAMP)
        return arena_printf(arena, "at_timezone(%s, 'UTC')", value);
    const char *key = arena_printf(arena, "k%d", depth), *item = arena_printf(arena, "v%d", depth);
    if (type->kind == TRINO_ARRAY)
        return arena_printf(arena, "transform(%s, %s -> %s)", value, item,
                            in_utc(arena, item, type->parts, depth + 1));
    if (type->kind == TRINO_MAP)
        return arena_printf(arena, "transform_values(transform_keys(%s, (%s, %s) -> %s), (%s, %s) -> %s)",
                            value, key, item, in_utc(arena, key, &type->parts[0], depth + 1), key, item,
                            in_utc(arena, item, &type->parts[1], depth + 1));
    struct strings fields = {0};
    for (size_t i = 0; i < type->part_count; i++)
        LIST_ADD(arena, &fields,
                 in_utc(arena, arena_printf(arena, "%s[%zu]", value, i + 1), &type->parts[i], depth));
    return arena_printf(arena, "if(%s IS NOT NULL, ROW(%s))", value, strings_join(arena, &fields, ", "));
}

/* Trino ignores a subquery's order. Lockstep's own queries ask for none but ORDER BY 1. */
static bool is_ordered_by_first(const char *sql)
{
    struct sql_token previous = {0};
    size_t depth = 0;
    for (struct sql_token token; (token = sql_next(&trino_dialect, &sql)).kind != SQL_END; previous = token) {
        depth = depth + sql_is(token, "(") - sql_is(token, ")");
        if (!depth && sql_is(previous, "order") && sql_is(token, "by")) {
            struct sql_token first = sql_next(&trino_dialect, &sql);
            return text_is_word(first.text, first.size, "1");
        }
    }
    return false;
}

/* An instant is sent as a clock time and a zone's name, and when clocks go back two instants have the same.
 */
const char *trino_exact_query(struct arena *arena, const char *sql, const struct trino_columns *columns)
{
    struct strings names = {0}, values = {0};
    bool needed = false;
    LIST_EACH (column, columns) {
        const char *name = arena_printf(arena, "c%zu", names.count + 1);
        LIST_ADD(arena, &names, name);
        LIST_ADD(arena, &values, in_utc(arena, name, &column->type, 0));
        needed |= trino_holds_instants(&column->type);
    }
    if (!needed)
        return sql;
    return arena_printf(arena, "SELECT %s FROM (%s\n) result (%s)%s", strings_join(arena, &values, ", "), sql,
                        strings_join(arena, &names, ", "), is_ordered_by_first(sql) ? " ORDER BY 1" : "");
}
