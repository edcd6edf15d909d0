/* The SQL that makes a database's schema. */
#include "common/base/text.h"
#include "connectors/duckdb/internal.h"

#define QUOTED_SCHEMA "'\"' || replace(schema_name, '\"', '\"\"') || '\"'"
#define QUOTED_NAME "'\"' || replace(name, '\"', '\"\"') || '\"'"
#define OWN "database_name = current_database()"

/* The catalog has no SQL for some kinds. A sequence starts afresh, as in an empty database. */
static const char definitions_query[] =
    "SELECT coalesce(sql, concat('CREATE ', kind, ' ', " QUOTED_SCHEMA ", '.' || " QUOTED_NAME ", rest)) "
    "FROM (SELECT 0 AS stage, oid, NULL AS sql, 'SCHEMA' AS kind, schema_name, NULL AS name, '' AS rest "
    "    FROM duckdb_schemas() WHERE NOT internal AND schema_name <> 'main' AND " OWN " UNION ALL "
    "SELECT 1, type_oid, NULL, 'TYPE', schema_name, type_name, ' AS ENUM (' || array_to_string("
    "        ['''' || replace(label, '''', '''''') || '''' FOR label IN labels], ', ') || ')' "
    "    FROM duckdb_types() WHERE NOT internal AND labels IS NOT NULL AND " OWN " UNION ALL "
    "SELECT 1, sequence_oid, NULL, 'SEQUENCE', schema_name, sequence_name, "
    "        ' INCREMENT BY ' || increment_by FROM duckdb_sequences() WHERE " OWN " UNION ALL "
    "SELECT 2, function_oid, NULL, 'MACRO', schema_name, function_name, string_agg(' (' || "
    "        array_to_string(parameters, ', ') || ') AS ' || "
    "        if(function_type = 'table_macro', 'TABLE ', '') || macro_definition, ',') "
    "    FROM duckdb_functions() WHERE NOT internal AND macro_definition IS NOT NULL AND " OWN
    "    GROUP BY ALL UNION ALL BY NAME "
    "SELECT 3 AS stage, table_oid AS oid, sql FROM duckdb_tables() WHERE " OWN " UNION ALL BY NAME "
    "SELECT 4 AS stage, index_oid AS oid, sql FROM duckdb_indexes() WHERE " OWN " UNION ALL BY NAME "
    "SELECT 5 AS stage, view_oid AS oid, sql FROM duckdb_views() WHERE NOT internal AND " OWN
    ") ORDER BY stage, oid";

static void add_statement(struct buffer *out, const char *sql)
{
    buffer_printf(out, "%s%s\n\n", sql, text_ends(sql, ";") ? "" : ";");
}

/* The catalog does not say what a view or a macro needs, so the order is found by making them in memory. */
static int add_in_working_order(struct strings *waiting, struct buffer *out, struct error *err)
{
    struct connection *trial;
    if (duck_connect_for_files(&trial, err) != 0)
        return -1;
    for (size_t before = 0; before != waiting->count;) {
        before = waiting->count;
        waiting->count = 0;
        for (size_t i = 0; i < before; i++) {
            struct error too_early;
            if (statement_run((struct session *)trial, waiting->items[i], &too_early) == 0)
                add_statement(out, waiting->items[i]);
            else
                waiting->items[waiting->count++] = waiting->items[i];
        }
    }
    LIST_EACH (sql, waiting)
        add_statement(out, *sql);
    connection_close(trial);
    return 0;
}

/* A file serves one purpose, so all of it is written, whichever tables were asked for. */
int duck_write_schema(struct connection *connection, const struct strings *names, struct buffer *out,
                      struct error *err)
{
    struct arena arena = {0};
    struct rows rows = {0};
    struct strings definitions = {0};
    (void)names;
    int status = connection_fetch(connection, definitions_query, &arena, &rows, err);
    for (size_t i = 0; status == 0 && i < rows.count; i++)
        LIST_ADD(&arena, &definitions, rows_text(&rows, i, 0));
    if (status == 0)
        status = add_in_working_order(&definitions, out, err);
    arena_free(&arena);
    return status;
}

/* The catalog writes each as a clause of its own: ", FOREIGN KEY (a) REFERENCES t(b)". */
static const char *without_foreign_keys(struct arena *arena, const char *sql)
{
    struct buffer kept = {0};
    bool is_dropping = false;
    int depth = 0;
    for (const char *from = sql; *sql; from = sql) {
        struct sql_token token = sql_next(&duck_dialect, &sql);
        const char *rest = sql;
        if (depth == 1 && (sql_is(token, ",") || sql_is(token, ")")))
            is_dropping = sql_is(sql_next(&duck_dialect, &rest), "foreign");
        depth += sql_is(token, "(") - sql_is(token, ")");
        if (!is_dropping)
            buffer_add(&kept, from, (size_t)(sql - from));
    }
    return arena_take(arena, &kept);
}

enum { CHILD_NAME, CHILD_SQL, CHILD_INDEXES };

static int make_again(struct session *session, const struct value *child, struct arena *arena,
                      struct error *err)
{
    const char *name = child[CHILD_NAME].data;
    struct table table;
    struct strings stored = {0};
    if (connection_describe(&session->base, name, arena, &table, err) != 0)
        return -1;
    LIST_EACH (column, &table.columns)
        if (!column->generated)
            LIST_ADD(arena, &stored, sql_quote_name(arena, &duck_dialect, column->name));
    return statement_run(
        session,
        arena_printf(arena,
                     "CREATE TEMP TABLE lockstep_rows AS SELECT %s FROM %s; DROP TABLE %s; %s; "
                     "INSERT INTO %s BY NAME FROM lockstep_rows; %s; DROP TABLE lockstep_rows",
                     strings_join(arena, &stored, ", "), name, name,
                     without_foreign_keys(arena, child[CHILD_SQL].data), name, child[CHILD_INDEXES].data),
        err);
}

/* The newest first, since a table cannot be dropped while another refers to it. */
int duck_drop_foreign_keys(struct session *session, struct error *err)
{
    static const char query[] =
        "SELECT " QUOTED_SCHEMA " || '.' || " QUOTED_NAME ", sql, "
        "    (SELECT coalesce(string_agg(i.sql, ';'), '') FROM duckdb_indexes() i "
        "     WHERE i.table_oid = t.table_oid) "
        "FROM (SELECT *, table_name AS name FROM duckdb_tables()) t WHERE " OWN " AND table_oid IN "
        "    (SELECT table_oid FROM duckdb_constraints() WHERE constraint_type = 'FOREIGN KEY') "
        "ORDER BY table_oid DESC";
    struct arena arena = {0};
    struct rows children = {0};
    int status = connection_fetch(&session->base, query, &arena, &children, err);
    for (size_t i = 0; status == 0 && i < children.count; i++)
        status = make_again(session, children.items[i], &arena, err);
    arena_free(&arena);
    return status;
}
