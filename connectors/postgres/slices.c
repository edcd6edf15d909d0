/* Taking a query apart by the rows of one table. */
#include "connectors/postgres/internal.h"

/* Each slice is gathered into an array, so that the table is read once however many there are. */
int postgres_query_slices(struct connection *connection, const struct slicing *slicing, struct cursor **out,
                          struct error *err)
{
    struct arena *arena = &connection->arena;
    const char *slices =
        slicing->column
            ? arena_printf(arena,
                           "SELECT %s, array_agg(lockstep_row) FROM %s lockstep_row WHERE %s GROUP BY 1",
                           slicing->column, slicing->table, slicing->condition)
            : arena_printf(arena,
                           "SELECT row_number() OVER (%s), ARRAY[lockstep_row] FROM %s lockstep_row WHERE %s",
                           slicing->order, slicing->table, slicing->condition);
    return postgres_query(
        connection,
        arena_printf(
            arena,
            "SELECT lockstep_name, result.* FROM (%s) slices (lockstep_name, lockstep_rows), LATERAL "
            "(WITH " SLICE_NAME " AS (SELECT * FROM unnest(lockstep_rows)) "
            "SELECT * FROM (%s\n) result OFFSET 0) result",
            slices, slicing->query),
        out, err);
}

/* Parsing a query locks all that it names, through views too. A partition holds the table's own rows. */
static const char locked_sql[] =
    "WITH RECURSIVE below (relation) AS "
    "(SELECT $1::oid UNION SELECT inhrelid FROM pg_catalog.pg_inherits, below WHERE inhparent = relation), "
    "above (relation) AS "
    "(SELECT $1::oid UNION SELECT inhparent FROM pg_catalog.pg_inherits, above WHERE inhrelid = relation) "
    "SELECT 1 FROM pg_catalog.pg_locks WHERE pid = pg_catalog.pg_backend_pid() "
    "AND relation IN (TABLE below UNION TABLE above)";

/* What a function reads cannot be known, unless it promises to read nothing. A few in C run a query
 * that they are given. */
static const char functions_sql[] =
    "SELECT 1 WHERE $1 ~ '\\m((query|table|schema|database)_to_xml|dblink|crosstab)\\w*\\(' UNION ALL "
    "SELECT 1 FROM pg_catalog.pg_proc p JOIN pg_catalog.pg_language l ON l.oid = prolang "
    "WHERE provolatile <> 'i' AND lanname NOT IN ('c', 'internal') "
    "AND pronamespace NOT IN ('pg_catalog'::regnamespace, 'information_schema'::regnamespace) "
    "AND $1 ~ ('[^[:alnum:]_]' || regexp_replace(quote_ident(proname), '(\\W)', '\\\\\\1', 'g') || '\\(')";

static int examine_plan(struct postgres_connection *connection, const char *query, const struct table *table,
                        struct error *err)
{
    struct arena *arena = &connection->base.arena;
    struct rows plan, locked, functions;
    struct buffer text = {0};
    if (postgres_ask(connection, arena_printf(arena, "EXPLAIN (VERBOSE) %s", query), NULL, arena, &plan,
                     err) != 0)
        return -1;
    for (size_t i = 0; i < plan.count; i++)
        buffer_printf(&text, " %s", rows_text(&plan, i, 0));
    if (postgres_ask(connection, functions_sql, arena_take(arena, &text), arena, &functions, err) != 0 ||
        postgres_ask(connection, locked_sql, table->identity, arena, &locked, err) != 0)
        return -1;
    if (locked.count)
        return READS_SURELY;
    return functions.count ? READS_PERHAPS : READS_NOT;
}

int postgres_may_read(struct connection *base, const char *query, const struct table *table,
                      struct error *err)
{
    struct postgres_connection *connection = (struct postgres_connection *)base;
    struct error ignored;
    int found = postgres_begin_reading(connection, "READ COMMITTED", err) == 0
                    ? examine_plan(connection, query, table, err)
                    : -1;
    if (base->purpose != PURPOSE_READ)
        postgres_run(connection, "ROLLBACK", NULL, &ignored);
    return found;
}
