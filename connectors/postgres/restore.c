/* A restore truncates the tables that were written, inserts the setup's rows in their physical order,
 * refreshes the materialized views and sets the sequences. Truncating leaves no dead rows, no free space and
 * no row estimate behind, so nothing of an earlier history remains in a table.
 *
 * All else is in the catalog. Its fingerprint is taken when the copy is made and after each restore, and any
 * difference, or any error, means a new copy instead. The fingerprint covers the version of every row about
 * an object of the user's, statistics included. It leaves out the server's built-in objects, and the names of
 * files, which truncating changes. The rows of the catalog itself may end up in another order. */
#include "connectors/postgres/restore.h"

#include "connectors/postgres/reactions.h"

/* Beyond these, copying the database is as quick. */
#define MOST_FILLED_TABLES 32
#define MOST_BYTES (512 * KIB)
/* Each restore leaves dead rows in the catalog. */
#define MOST_RESTORES 400
#define FIRST_WITH_OID_COLUMNS 120000
#define TIMEOUT (20 * SECOND)

#define USER_OBJECT " >= 16384"
#define THIS_DATABASE "(SELECT oid FROM pg_catalog.pg_database WHERE datname = current_database())"

static const char relations_sql[] =
    "SELECT oid, oid::regclass::text, relkind, pg_relation_size(oid) + coalesce(pg_relation_size("
    "nullif(reltoastrelid, 0)), 0), relispopulated, relforcerowsecurity, "
    "(SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum) FROM pg_catalog.pg_attribute "
    "WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped AND attgenerated = ''), reltype::regtype "
    "FROM pg_catalog.pg_class c WHERE oid" USER_OBJECT
    " AND relkind IN ('r', 'm', 'S') AND relpersistence <> 't' ORDER BY c.oid";
enum { RELATION, NAME, KIND, BYTES, IS_POPULATED, HIDES_ROWS, COLUMNS, ROW_TYPE };

/* One query for each catalog. Most have the object that a row is about as their first column. A refresh makes
 * a new TOAST table. A trigger is switched off and on, which changes its row's version only. */
static const char catalogs_sql[] =
    "SELECT string_agg(format('SELECT %s FROM pg_catalog.%I t WHERE %s', "
    "CASE relname WHEN 'pg_trigger' THEN 't::text' ELSE 'xmin::text || ctid::text' END, relname, CASE "
    "WHEN relname = 'pg_namespace' THEN 'nspname !~ ''^pg_(toast_)?temp_''' "
    "WHEN relname = 'pg_depend' THEN 'objid" USER_OBJECT " AND objid NOT IN (TABLE toast)' "
    "WHEN relname IN ('pg_attribute', 'pg_index') "
    "THEN format('%1$I" USER_OBJECT " AND %1$I NOT IN (TABLE toast)', attname) "
    "WHEN relname ~ '^pg_largeobject' OR atttypid NOT IN ('oid'::regtype, 'regproc'::regtype) THEN 'true' "
    "ELSE format('%I::oid" USER_OBJECT "', attname) END), ' UNION ALL '), "
    "bool_or(relname = 'pg_statistic'), "
    "bool_or(relname = 'pg_largeobject') OR NOT EXISTS (SELECT FROM pg_catalog.pg_largeobject_metadata) "
    "FROM pg_catalog.pg_class c JOIN pg_catalog.pg_attribute ON attrelid = c.oid AND attnum = 1 "
    "WHERE relnamespace = 'pg_catalog'::regnamespace AND relkind = 'r' AND NOT relisshared "
    "AND relname <> 'pg_class' AND has_table_privilege(c.oid, 'SELECT')";
enum { CATALOG_QUERIES, SEES_STATISTICS, SEES_LARGE_OBJECTS };

static const char statistics_sql[] = " UNION ALL SELECT s::text FROM pg_catalog.pg_stats s "
                                     "WHERE schemaname NOT IN ('pg_catalog', 'information_schema')";

/* @ is the rest of the catalog. */
static const char fingerprint_sql[] =
    "WITH toast AS (SELECT oid FROM pg_catalog.pg_class WHERE oid" USER_OBJECT
    " AND relnamespace = 'pg_toast'::regnamespace) "
    "SELECT md5(string_agg(fact, ',' ORDER BY fact COLLATE \"C\")) FROM ("
    "SELECT (oid, relname, relnamespace, reloftype, relowner, relam, reltablespace, relpages, reltuples, "
    "relallvisible, relpersistence, relkind, relrowsecurity, relforcerowsecurity, relispopulated, "
    "relreplident, "
    "relacl, reloptions, relpartbound)::text FROM pg_catalog.pg_class WHERE oid" USER_OBJECT
    " AND oid NOT IN (TABLE toast) "
    "UNION ALL SELECT xmin::text FROM pg_catalog.pg_database WHERE datname = current_database() "
    "UNION ALL SELECT s::text FROM pg_catalog.pg_db_role_setting s WHERE setdatabase = " THIS_DATABASE
    " UNION ALL @) facts (fact)";

/* What is gathered from the fresh database. */
struct contents {
    struct postgres_connection *fresh;
    struct arena *arena;
    struct strings tables, filled_tables; /* by oid */
    struct strings table_names, inserts, refreshes, sequences, view_fingerprints;
    int64_t bytes;
};

static bool ask(struct postgres_connection *connection, const char *sql, struct arena *arena,
                struct rows *out)
{
    struct error ignored;
    return postgres_ask(connection, sql, NULL, arena, out, &ignored) == 0;
}

static bool add_table(struct contents *contents, const struct rows *relations, size_t row)
{
    struct arena *arena = contents->arena;
    const char *name = rows_text(relations, row, NAME), *columns = rows_text(relations, row, COLUMNS);
    struct rows rows;
    LIST_ADD(arena, &contents->tables, rows_text(relations, row, RELATION));
    LIST_ADD(arena, &contents->table_names, arena_printf(arena, "ONLY %s", name));
    if (!rows_integer(relations, row, BYTES))
        return true;
    if (!columns || rows_integer(relations, row, HIDES_ROWS))
        return false;
    const char *sql = arena_printf(
        arena, "SELECT quote_literal(array_agg(lockstep_row ORDER BY ctid)::text) FROM ONLY %s lockstep_row",
        name);
    if (!ask(contents->fresh, sql, arena, &rows))
        return false;
    if (!rows_text(&rows, 0, 0))
        return true;
    LIST_ADD(arena, &contents->filled_tables, rows_text(relations, row, RELATION));
    LIST_ADD(arena, &contents->inserts,
             arena_printf(arena,
                          "INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT %s FROM unnest(%s::%s[])", name,
                          columns, columns, rows_text(&rows, 0, 0), rows_text(relations, row, ROW_TYPE)));
    return contents->filled_tables.count <= MOST_FILLED_TABLES;
}

static void add_view(struct contents *contents, const char *name, bool is_populated)
{
    struct arena *arena = contents->arena;
    LIST_ADD(
        arena, &contents->refreshes,
        arena_printf(arena, "REFRESH MATERIALIZED VIEW %s%s", name, is_populated ? "" : " WITH NO DATA"));
    if (is_populated)
        LIST_ADD(arena, &contents->view_fingerprints,
                 arena_printf(
                     arena, "(SELECT md5(array_agg(lockstep_row ORDER BY ctid)::text) FROM %s lockstep_row)",
                     name));
}

static bool add_sequence(struct contents *contents, const char *oid, const char *name)
{
    struct arena *arena = contents->arena;
    struct rows rows;
    if (!ask(contents->fresh, arena_printf(arena, "SELECT last_value, is_called FROM %s", name), arena,
             &rows))
        return false;
    LIST_ADD(arena, &contents->sequences,
             arena_printf(arena, "SELECT pg_catalog.setval(%s::oid, '%s', '%s')", oid, rows_text(&rows, 0, 0),
                          rows_text(&rows, 0, 1)));
    return true;
}

static bool gather(struct contents *contents)
{
    struct rows relations;
    bool fits = ask(contents->fresh, relations_sql, contents->arena, &relations);
    for (size_t i = 0; fits && i < relations.count; i++) {
        const char *name = rows_text(&relations, i, NAME);
        char kind = *rows_text(&relations, i, KIND);
        contents->bytes += kind == 'S' ? 0 : rows_integer(&relations, i, BYTES);
        if (contents->bytes > (int64_t)MOST_BYTES)
            return false;
        if (kind == 'r')
            fits = add_table(contents, &relations, i);
        else if (kind == 'm')
            add_view(contents, name, rows_integer(&relations, i, IS_POPULATED));
        else
            fits = add_sequence(contents, rows_text(&relations, i, RELATION), name);
    }
    return fits;
}

static bool plan_fingerprints(struct restore_plan *plan, const struct contents *contents)
{
    struct arena *arena = &plan->arena;
    struct rows rows;
    if (!ask(contents->fresh, catalogs_sql, arena, &rows) || !rows_integer(&rows, 0, SEES_LARGE_OBJECTS))
        return false;
    const char *catalogs = arena_printf(arena, "%s%s", rows_text(&rows, 0, CATALOG_QUERIES),
                                        rows_integer(&rows, 0, SEES_STATISTICS) ? "" : statistics_sql);
    plan->fingerprint_sql = text_fill(arena, fingerprint_sql, catalogs);
    plan->views_sql = arena_printf(arena, "SELECT ARRAY[%s]::text[]",
                                   strings_join(arena, &contents->view_fingerprints, ", "));
    return true;
}

static const char *as_script(struct arena *arena, const struct strings *statements)
{
    return arena_printf(arena, "%s;", strings_join(arena, statements, ";"));
}

static bool plan_statements(struct restore_plan *plan, const struct contents *contents)
{
    struct arena *arena = &plan->arena;
    struct silence silence;
    struct error ignored;
    if (postgres_plan_silence(&contents->fresh->base, TRIGGERS_AND_RULES, arena, &silence, &ignored) != 0)
        return false;
    plan->changed_sql = arena_printf(
        arena,
        "SELECT pg_stat_get_db_numbackends(" THIS_DATABASE
        ") - 1, string_agg('ONLY ' || oid::regclass, ', ') "
        "FROM unnest('{%s}'::oid[]) oid WHERE oid = ANY ('{%s}'::oid[]) OR pg_relation_size(oid) > 0",
        strings_join(arena, &contents->tables, ","), strings_join(arena, &contents->filled_tables, ","));
    plan->before = as_script(arena, &silence.begin);
    plan->after =
        arena_printf(arena, "%s%s%s%s", as_script(arena, &contents->inserts), as_script(arena, &silence.end),
                     as_script(arena, &contents->refreshes), as_script(arena, &contents->sequences));
    return true;
}

enum { OTHER_SESSIONS, CHANGED_TABLES };

/* A table that CASCADE adds is empty already, or is among those that are filled again. */
static const char *restore_script(const struct restore_plan *plan, const char *tables, struct arena *arena)
{
    return arena_printf(arena, "%s%s%s", plan->before,
                        tables && *tables ? arena_printf(arena, "TRUNCATE %s CASCADE;", tables) : "",
                        plan->after);
}

/* The first value of the last statement, or NULL. */
static const char *run_script(struct postgres_connection *connection, const char *sql, struct arena *arena)
{
    PGresult *result;
    struct error ignored;
    if (postgres_run(connection, sql, &result, &ignored) != 0)
        return NULL;
    const char *value = PQntuples(result) ? arena_text(arena, PQgetvalue(result, 0, 0)) : "";
    PQclear(result);
    return value;
}

/* Every table is truncated, since that leaves other estimates than making it did. A view that the setup left
 * stale cannot be brought back by a refresh. */
static bool restore_fresh(struct restore_plan *plan, const struct contents *contents)
{
    struct arena *arena = &plan->arena;
    struct postgres_connection *fresh = contents->fresh;
    const char *tables = strings_join(arena, &contents->table_names, ", ");
    const char *views = run_script(fresh, plan->views_sql, arena);
    if (!views)
        return false;
    const char *sql =
        arena_printf(arena, "BEGIN; %s%s", restore_script(plan, tables, arena), plan->views_sql);
    bool is_same = text_same(views, run_script(fresh, sql, arena));
    return run_script(fresh, is_same ? "COMMIT" : "ROLLBACK", arena) && is_same;
}

void restore_plan_make(struct restore_plan *plan, struct connection *fresh)
{
    struct contents contents = {.fresh = (struct postgres_connection *)fresh, .arena = &plan->arena};
    fresh->deadline = clock_elapsed() + TIMEOUT;
    plan->is_possible = PQserverVersion(contents.fresh->link) >= FIRST_WITH_OID_COLUMNS &&
                        gather(&contents) && plan_fingerprints(plan, &contents) &&
                        plan_statements(plan, &contents) && restore_fresh(plan, &contents);
}

void restore_plan_free(struct restore_plan *plan)
{
    arena_free(&plan->arena);
    *plan = (struct restore_plan){0};
}

static const char *fingerprint_after(struct postgres_connection *session, const struct restore_plan *plan,
                                     const char *script, struct arena *arena)
{
    const char *views = run_script(session, arena_printf(arena, "%s%s", script, plan->views_sql), arena);
    const char *catalog = views ? run_script(session, "EXECUTE fingerprint", arena) : NULL;
    return catalog ? arena_printf(arena, "%s%s", catalog, views) : NULL;
}

void restorer_start(struct restorer *restorer, const struct restore_plan *plan,
                    struct postgres_connection *session)
{
    struct arena *arena = &session->base.arena;
    const char *prepare = arena_printf(
        arena, "SET lock_timeout = '1s'; SET jit = off; PREPARE changed AS %s; PREPARE fingerprint AS %s;",
        plan->changed_sql, plan->fingerprint_sql);
    session->base.deadline = clock_elapsed() + TIMEOUT;
    *restorer = (struct restorer){session, fingerprint_after(session, plan, prepare, arena), 0};
}

bool restorer_run(struct restorer *restorer, const struct restore_plan *plan, size_t idle_sessions)
{
    struct postgres_connection *session = restorer->session;
    struct arena arena = {0};
    struct rows changed;
    if (!restorer->fingerprint || restorer->restores++ == MOST_RESTORES)
        return false;
    session->base.deadline = clock_elapsed() + TIMEOUT;
    /* A session that a command left behind could still write. */
    bool restored =
        ask(session, "EXECUTE changed", &arena, &changed) &&
        rows_integer(&changed, 0, OTHER_SESSIONS) == (int64_t)idle_sessions &&
        text_same(restorer->fingerprint,
                  fingerprint_after(session, plan,
                                    restore_script(plan, rows_text(&changed, 0, CHANGED_TABLES), &arena),
                                    &arena));
    arena_free(&arena);
    return restored;
}

void restorer_stop(struct restorer *restorer)
{
    connection_close(restorer->session ? &restorer->session->base : NULL);
    *restorer = (struct restorer){0};
}
