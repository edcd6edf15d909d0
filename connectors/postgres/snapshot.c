/* Two connections that see the same data.
 *
 * A snapshot is not enough: TRUNCATE, REFRESH MATERIALIZED VIEW and a change of names ignore it. A lock keeps
 * them off, but LOCK refuses materialised views and column grants. Planning a query locks all that it reads
 * and needs no further right, though only after the snapshot is taken. So each connection plans its query,
 * and then asks the catalog whether anything that it locked had changed in between. If so, both start again.
 *
 * A writer that holds one table and wants the other would wait for us while we wait for it, which the server
 * cannot see as a deadlock; so a lock that does not come soon is given up and tried again too. */
#include "connectors/postgres/internal.h"

#define MOST_STALE_ATTEMPTS 200

enum attempt { ATTEMPT_FAILED = -1, ATTEMPT_HOLDS, ATTEMPT_STALE, ATTEMPT_BLOCKED };

#define LOCKED                                                                                               \
    "WITH locked AS (SELECT DISTINCT relation FROM pg_catalog.pg_locks "                                     \
    "WHERE pid = pg_catalog.pg_backend_pid() AND locktype = 'relation')"

static const char foreign_tables_sql[] =
    LOCKED " SELECT string_agg(c.oid::regclass::text, ', ' ORDER BY c.oid) FROM locked "
           "JOIN pg_catalog.pg_class c ON c.oid = relation WHERE relkind = 'f'";

/* A catalog row that the snapshot sees has been replaced since, if its xmax has committed. That has only 32
 * bits, so it is counted from the snapshot's oldest transaction. */
#define REPLACED_SINCE(rows)                                                                                 \
    LOCKED ", replaced AS (SELECT relation FROM (" rows ") seen (relation, replacer), "                      \
           "pg_catalog.txid_snapshot_xmin(pg_catalog.txid_current_snapshot()) oldest, "                      \
           "LATERAL (SELECT (replacer::text::bigint - oldest) & 4294967295 AS later) distance "              \
           "WHERE CASE WHEN replacer <> '0' AND later < 2147483648 "                                         \
           "THEN pg_catalog.txid_status(oldest + later) = 'committed' END) "                                 \
           "SELECT relation::regclass FROM replaced UNION SELECT relation::regclass FROM locked "            \
           "WHERE NOT EXISTS (SELECT FROM pg_catalog.pg_class WHERE oid = relation)"

#define CLASS_ROWS "SELECT oid, xmax FROM pg_catalog.pg_class WHERE oid IN (TABLE locked)"

static const char changed_before_lock_sql[] = REPLACED_SINCE(
    CLASS_ROWS
    " UNION ALL SELECT ev_class, xmax FROM pg_catalog.pg_rewrite WHERE ev_class IN (TABLE locked)"
    " UNION ALL SELECT inhparent, xmax FROM pg_catalog.pg_inherits WHERE inhparent IN (TABLE locked)");

/* REFRESH … CONCURRENTLY replaces a view's catalog row, but keeps its file and obeys snapshots. */
static const char changed_under_scan_sql[] = REPLACED_SINCE(
    CLASS_ROWS
    " AND (relkind = 'r' OR relkind = 'm' AND relfilenode <> pg_catalog.pg_relation_filenode(oid))");

static enum attempt failure_of(const struct postgres_connection *connection)
{
    return connection->lock_timed_out ? ATTEMPT_BLOCKED : ATTEMPT_FAILED;
}

/* Runs SQL that ends by planning the query in a new snapshot. */
static enum attempt lock_by_planning(struct postgres_connection *connection, const char *sql,
                                     struct arena *arena, struct error *err)
{
    struct rows changed;
    connection->keeps_snapshot = true;
    if (postgres_run(connection, sql, NULL, err) != 0 ||
        postgres_ask(connection, changed_before_lock_sql, NULL, arena, &changed, err) != 0)
        return failure_of(connection);
    return changed.count ? ATTEMPT_STALE : ATTEMPT_HOLDS;
}

static const char *planning_sql(struct arena *arena, const char *query)
{
    return arena_printf(arena, BRIEF_LOCK_WAITS "; EXPLAIN %s\n; SET LOCAL lock_timeout TO DEFAULT", query);
}

/* The first plan only waits for a writer to finish. The second follows in the same message, so that it is
 * locked before the next writer can be. */
static enum attempt take_snapshot(struct postgres_connection *connection, const char *query,
                                  struct arena *arena, struct error *err)
{
    const char *plan = planning_sql(arena, query);
    const char *sql = arena_printf(arena, "%s; %s; ROLLBACK; %s; %s",
                                   postgres_restart_sql(connection, arena, "READ COMMITTED"), plan,
                                   postgres_begin_sql(arena, "REPEATABLE READ"), plan);
    return lock_by_planning(connection, sql, arena, err);
}

static enum attempt join_snapshot(struct postgres_connection *connection, const char *query,
                                  struct postgres_connection *holder, struct arena *arena, struct error *err)
{
    struct rows snapshot;
    struct buffer sql = {0};
    if (postgres_ask(holder, "SELECT pg_catalog.pg_export_snapshot()", NULL, arena, &snapshot, err) != 0)
        return ATTEMPT_FAILED;
    buffer_printf(&sql, "%s; SET TRANSACTION SNAPSHOT ",
                  postgres_restart_sql(connection, arena, "REPEATABLE READ"));
    sql_add_value(&sql, &postgres_dialect, &snapshot.items[0][0]);
    buffer_printf(&sql, "; %s", planning_sql(arena, query));
    return lock_by_planning(connection, arena_take(arena, &sql), arena, err);
}

static int never_still(struct error *err)
{
    return FAIL(err, "Compare when the job has finished.",
                "the tables were replaced too often to read them in one snapshot");
}

int postgres_keep_snapshot(struct postgres_connection *connection, const char *query, struct error *err)
{
    for (size_t stale = 0; stale < MOST_STALE_ATTEMPTS;) {
        struct arena arena = {0};
        enum attempt outcome = take_snapshot(connection, query, &arena, err);
        arena_free(&arena);
        if (outcome == ATTEMPT_HOLDS || outcome == ATTEMPT_FAILED)
            return outcome;
        stale += outcome == ATTEMPT_STALE;
    }
    return never_still(err);
}

/* Planning it alone also proves that the query is one statement, before it is sent among others. */
static int survey(struct postgres_connection *connection, const char *query, struct error *err)
{
    struct arena *arena = &connection->base.arena;
    struct rows rows;
    if (postgres_begin_reading(connection, "READ COMMITTED", err) != 0 ||
        postgres_ask(connection, arena_printf(arena, "EXPLAIN %s", query), NULL, arena, &rows, err) != 0 ||
        postgres_ask(connection, foreign_tables_sql, NULL, arena, &rows, err) != 0)
        return -1;
    connection->foreign_tables = rows_text(&rows, 0, 0);
    return postgres_run(connection, "ROLLBACK", NULL, err);
}

int postgres_share_snapshot(struct connection *pair[2], const char *queries[2], struct error *err)
{
    struct postgres_connection *both[2] = {(struct postgres_connection *)pair[0],
                                           (struct postgres_connection *)pair[1]};
    /* Describing a table took no lock that should outlast it. */
    if (postgres_run(both[1], "ROLLBACK", NULL, err) != 0)
        return -1;
    for (size_t side = 0; side < 2; side++)
        if (survey(both[side], queries[side], err) != 0)
            return (int)side + 1;
    for (size_t first = 0, stale = 0; stale < MOST_STALE_ATTEMPTS;) {
        struct arena arena = {0};
        size_t second = !first;
        enum attempt outcome = take_snapshot(both[first], queries[first], &arena, err);
        if (outcome == ATTEMPT_HOLDS) {
            outcome = join_snapshot(both[second], queries[second], both[first], &arena, err);
            first = second; /* if it has met a writer, it should be the one to wait for it */
        }
        arena_free(&arena);
        if (outcome == ATTEMPT_HOLDS || outcome == ATTEMPT_FAILED)
            return outcome;
        stale += outcome == ATTEMPT_STALE;
        for (size_t side = 0; side < 2; side++)
            if (postgres_end_reading(both[side], err) != 0)
                return -1;
    }
    return never_still(err);
}

/* A table that only a function names is locked when it is read, and a partition can be attached under our
 * lock. */
int postgres_note_late_changes(struct postgres_connection *connection, struct cursor *cursor,
                               struct error *err)
{
    struct rows changed;
    if (postgres_ask(connection, changed_under_scan_sql, NULL, &cursor->arena, &changed, err) != 0)
        return -1;
    for (size_t i = 0; i < changed.count; i++)
        strings_add_once(&cursor->arena, &cursor->notices,
                         arena_printf(&cursor->arena,
                                      "%s was altered or replaced during the comparison, so it may not have "
                                      "been read in the snapshot",
                                      rows_text(&changed, i, 0)));
    return 0;
}
