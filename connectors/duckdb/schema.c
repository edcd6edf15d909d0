/* The SQL that makes a database's schema. */
#include "common/base/text.h"
#include "connectors/duckdb/internal.h"

#define QUOTED(name) "'\"' || replace(" name ", '\"', '\"\"') || '\"'"
#define IN_SCHEMA(name) QUOTED("schema_name") " || '.' || " QUOTED(name)
#define OWN "database_name = current_database()"

/* A file serves one purpose, so all of it is written, whichever tables were asked for. The catalog numbers
 * things in an order in which they can be made. A sequence starts afresh, as in an empty database. */
int duck_write_schema(struct connection *connection, const struct strings *names, struct buffer *out,
                      struct error *err)
{
    static const char query[] =
        "SELECT sql FROM ("
        "SELECT 'CREATE SCHEMA ' || " QUOTED(
            "schema_name") " AS sql, 0 AS stage, oid FROM duckdb_schemas() "
                           "WHERE NOT internal AND schema_name <> 'main' AND " OWN " UNION ALL "
                           "SELECT 'CREATE TYPE ' || " IN_SCHEMA(
                               "type_name") " || ' AS ENUM (' || array_to_string("
                                            "    ['''' || replace(label, '''', '''''') || '''' FOR label IN "
                                            "labels], ', ') || ')', 1, type_oid "
                                            "FROM duckdb_types() WHERE NOT internal AND labels IS NOT NULL "
                                            "AND " OWN " UNION ALL "
                                            "SELECT 'CREATE SEQUENCE ' || " IN_SCHEMA(
                                                "sequence_name") " || ' INCREMENT BY ' || increment_by, "
                                                                 "    1, sequence_oid FROM "
                                                                 "duckdb_sequences() WHERE " OWN " UNION ALL "
                                                                 "SELECT 'CREATE MACRO ' || " IN_SCHEMA(
                                                                     "function_name") " || ' ' || "
                                                                                      "string_agg('(' || "
                                                                                      "    "
                                                                                      "array_to_string("
                                                                                      "parameters, ', ') || "
                                                                                      "') AS ' || "
                                                                                      "    if(function_type "
                                                                                      "= 'table_macro', "
                                                                                      "'TABLE ', '') || "
                                                                                      "macro_definition, ', "
                                                                                      "'), 2, function_oid "
                                                                                      "FROM "
                                                                                      "duckdb_functions() "
                                                                                      "WHERE NOT internal "
                                                                                      "AND macro_definition "
                                                                                      "IS NOT NULL AND " OWN
                                                                                      " GROUP BY "
                                                                                      "schema_name, "
                                                                                      "function_name, "
                                                                                      "function_oid UNION "
                                                                                      "ALL "
                                                                                      "SELECT sql, 2, "
                                                                                      "table_oid FROM "
                                                                                      "duckdb_tables() "
                                                                                      "WHERE " OWN
                                                                                      " UNION ALL "
                                                                                      "SELECT sql, 2, "
                                                                                      "view_oid FROM "
                                                                                      "duckdb_views() WHERE "
                                                                                      "NOT internal AND " OWN
                                                                                      " UNION ALL "
                                                                                      "SELECT sql, 3, "
                                                                                      "index_oid FROM "
                                                                                      "duckdb_indexes() "
                                                                                      "WHERE " OWN
                                                                                      ") ORDER BY stage, oid";
    struct arena arena = {0};
    struct rows rows = {0};
    (void)names;
    int status = connection_fetch(connection, query, &arena, &rows, err);
    for (size_t i = 0; status == 0 && i < rows.count; i++) {
        const char *sql = rows_text(&rows, i, 0);
        if (sql)
            buffer_printf(out, "%s%s\n\n", sql, text_ends(sql, ";") ? "" : ";");
    }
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
        "SELECT " IN_SCHEMA("table_name") ", sql, (SELECT coalesce(string_agg(i.sql, ';'), '') "
                                          "    FROM duckdb_indexes() i WHERE i.table_oid = t.table_oid) "
                                          "FROM duckdb_tables() t WHERE " OWN " AND table_oid IN "
                                          "    (SELECT table_oid FROM duckdb_constraints() WHERE "
                                          "constraint_type = 'FOREIGN KEY') "
                                          "ORDER BY table_oid DESC";
    struct arena arena = {0};
    struct rows children = {0};
    int status = connection_fetch(&session->base, query, &arena, &children, err);
    for (size_t i = 0; status == 0 && i < children.count; i++)
        status = make_again(session, children.items[i], &arena, err);
    arena_free(&arena);
    return status;
}
