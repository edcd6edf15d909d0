/* Two connections that see the same data.
 *
 * TRUNCATE ignores snapshots, so each connection locks the tables that its query reads before the snapshot
 * is taken. A writer that holds one table and wants the other would then wait for us while we wait for it,
 * which the server cannot see as a deadlock; so a lock that does not come soon is given up and tried again.
 */
#include "connectors/postgres/internal.h"

static const char locked_tables_sql[] =
    "SELECT string_agg(c.oid::regclass::text, ', ' ORDER BY c.oid) FROM pg_catalog.pg_locks l "
    "JOIN pg_catalog.pg_class c ON c.oid = l.relation "
    "WHERE l.pid = pg_catalog.pg_backend_pid() AND c.relkind IN ('r', 'p', 'v') "
    "AND c.relnamespace <> 'pg_catalog'::regnamespace AND pg_catalog.has_table_privilege(c.oid, 'SELECT') "
    "AND pg_catalog.has_schema_privilege(c.relnamespace, 'USAGE')";

/* Planning a query locks all that it reads, through views and partitions. *lock is NULL if that is nothing.
 */
static int find_tables(struct postgres_connection *connection, const char *query, const char **lock,
                       struct error *err)
{
    struct arena *arena = &connection->base.arena;
    struct rows rows;
    if (postgres_ask(connection, arena_printf(arena, "EXPLAIN %s", query), NULL, arena, &rows, err) != 0 ||
        postgres_ask(connection, locked_tables_sql, NULL, arena, &rows, err) != 0)
        return -1;
    *lock = !rows_text(&rows, 0, 0)
                ? NULL
                : arena_printf(arena,
                               "SET LOCAL lock_timeout = '500ms'; LOCK TABLE %s IN ACCESS SHARE MODE; "
                               "SET LOCAL lock_timeout TO DEFAULT",
                               rows_text(&rows, 0, 0));
    return postgres_run(connection, "ROLLBACK", NULL, err);
}

static int lock_both(struct postgres_connection *pair[2], const char *locks[2], struct error *err)
{
    for (;;) {
        size_t side = 0;
        if (postgres_begin_reading(pair[0], "REPEATABLE READ", err) != 0 ||
            postgres_begin_reading(pair[1], "REPEATABLE READ", err) != 0)
            return -1;
        while (side < 2 && (!locks[side] || postgres_run(pair[side], locks[side], NULL, err) == 0))
            side++;
        if (side == 2)
            return 0;
        if (!pair[side]->lock_timed_out)
            return -1;
    }
}

int postgres_share_snapshot(struct connection *pair[2], const char *queries[2], struct error *err)
{
    struct postgres_connection *both[2] = {(struct postgres_connection *)pair[0],
                                           (struct postgres_connection *)pair[1]};
    struct arena *arena = &pair[0]->arena;
    const char *locks[2];
    struct rows snapshot;
    /* Describing a table took no lock that should outlast it. */
    for (size_t side = 0; side < 2; side++)
        if (postgres_run(both[side], "ROLLBACK", NULL, err) != 0)
            return -1;
    for (size_t side = 0; side < 2; side++) {
        if (postgres_begin_reading(both[side], "READ COMMITTED", err) != 0)
            return -1;
        if (find_tables(both[side], queries[side], &locks[side], err) != 0)
            return (int)side + 1;
    }
    if (lock_both(both, locks, err) != 0 ||
        postgres_ask(both[0], "SELECT pg_catalog.pg_export_snapshot()", NULL, arena, &snapshot, err) != 0)
        return -1;
    struct buffer sql = {0};
    buffer_add_text(&sql, "SET TRANSACTION SNAPSHOT ");
    sql_add_value(&sql, &postgres_dialect, &snapshot.items[0][0]);
    return postgres_run(both[1], arena_take(arena, &sql), NULL, err);
}
