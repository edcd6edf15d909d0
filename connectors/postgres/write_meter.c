/* Rows written, from the statistics counters, checked against row versions.
 *
 * The counters alone mislead in three ways. They belong to a relation and not to a name, so all are noted
 * beforehand and those that make up the table afterwards are summed. A session that stays open may sit on its
 * counts for ten seconds, so both readings wait for any that might. And they can be reset, switched off or
 * bypassed, so they must account for every row version that came or went, or there is no count. */
#include "connectors/write_meter.h"

#include "common/base/map.h"
#include "common/os/interrupt.h"
#include "connectors/postgres/internal.h"

/* The server's PGSTAT_IDLE_INTERVAL, and a margin. */
#define REPORT_DELAY (10500 * MILLISECOND)
/* Before version 15, counts pass through a collector that publishes twice a second. */
#define FIRST_WITHOUT_COLLECTOR 150000
#define COLLECTOR_DELAY (1100 * MILLISECOND)
#define SILENT_WAIT SECOND

struct relation_state {
    int64_t inserted, updated, deleted, storage;
    int64_t rows, fresh_rows;
};

struct write_mark {
    const char *unknown;
    const char *time, *last_reset, *next_transaction;
    struct map relations; /* by oid */
};

/* One look at a table's counters, before a command or after it. */
struct metering {
    struct connection *base;
    const struct table *table;
    void (*on_wait)(const char *why);
    struct arena *arena;
};

/* The sessions that may still hold counts back. One of another role shows no state, so it is among them. */
static const char unreported_sessions_sql[] =
    "SELECT count(*) FROM pg_catalog.pg_stat_activity WHERE datname = pg_catalog.current_database() "
    "AND pid <> pg_catalog.pg_backend_pid() AND usesysid IS NOT NULL AND coalesce(state_change > "
    "greatest(to_timestamp($1::float8), clock_timestamp() - interval '10.5 seconds'), true)";

static const char server_sql[] =
    "SELECT extract(epoch FROM clock_timestamp()), pg_catalog.pg_is_in_recovery(), "
    "pg_catalog.current_setting('track_counts')::boolean, (SELECT extract(epoch FROM stats_reset) "
    "FROM pg_catalog.pg_stat_database WHERE datname = pg_catalog.current_database())";
enum { SERVER_TIME, IN_RECOVERY, TRACKS_COUNTS, LAST_RESET };

#define COUNTERS                                                                                             \
    "SELECT oid, pg_catalog.pg_stat_get_tuples_inserted(oid), pg_catalog.pg_stat_get_tuples_updated(oid), "  \
    "pg_catalog.pg_stat_get_tuples_deleted(oid), relfilenode, relkind FROM pg_catalog.pg_class "
enum { RELATION, INSERTED, UPDATED, DELETED, STORAGE, KIND };

static const char all_counters_sql[] = COUNTERS "WHERE relkind IN ('r', 'm')";
static const char family_counters_sql[] =
    "WITH RECURSIVE family (member) AS (SELECT $1::oid UNION SELECT inhrelid FROM pg_catalog.pg_inherits "
    "JOIN family ON inhparent = member) " COUNTERS "JOIN family ON member = oid WHERE relkind <> 'p'";

/* In a new transaction, since the server keeps one view of its statistics for each. */
static int ask_afresh(struct connection *base, const char *sql, const char *parameter, struct arena *arena,
                      struct rows *out, struct error *err)
{
    struct postgres_connection *connection = (struct postgres_connection *)base;
    return postgres_begin_reading(connection, "READ COMMITTED", err) == 0
               ? postgres_ask(connection, sql, parameter, arena, out, err)
               : -1;
}

/* Waits until whatever sessions have done between `since` and now is in the counters. */
static int await_reports(struct connection *base, const char *since, void (*on_wait)(const char *why),
                         struct error *err)
{
    for (int64_t started = clock_elapsed(), waited = 0; waited < REPORT_DELAY;
         waited = clock_elapsed() - started) {
        struct rows sessions;
        if (ask_afresh(base, unreported_sessions_sql, since, &base->arena, &sessions, err) != 0)
            return -1;
        if (!rows_integer(&sessions, 0, 0))
            break;
        if (on_wait && waited > SILENT_WAIT) {
            on_wait("waiting up to 10 seconds for open sessions to report their writes");
            on_wait = NULL;
        }
        if (interrupt_sleep(MIN_OF(5 * MILLISECOND + waited / 4, 200 * MILLISECOND), err) != 0)
            return -1;
    }
    return PQserverVersion(((struct postgres_connection *)base)->link) < FIRST_WITHOUT_COLLECTOR
               ? interrupt_sleep(COLLECTOR_DELAY, err)
               : 0;
}

static struct relation_state *state_of(struct arena *arena, struct map *relations, const char *oid)
{
    return map_enter(arena, relations, oid, strlen(oid), sizeof(struct relation_state));
}

static void note_counters(const struct rows *rows, struct arena *arena, struct map *relations)
{
    for (size_t i = 0; i < rows->count; i++) {
        struct relation_state *state = state_of(arena, relations, rows_text(rows, i, RELATION));
        state->inserted = rows_integer(rows, i, INSERTED);
        state->updated = rows_integer(rows, i, UPDATED);
        state->deleted = rows_integer(rows, i, DELETED);
        state->storage = rows_integer(rows, i, STORAGE);
    }
}

static const char *obstacle_in(const struct rows *server, const struct rows *family)
{
    if (rows_integer(server, 0, IN_RECOVERY))
        return "a standby does not count writes; give the URL of the primary";
    if (!rows_integer(server, 0, TRACKS_COUNTS))
        return "the server counts no writes while track_counts is off";
    for (size_t i = 0; i < family->count; i++)
        if (!strchr("rm", *rows_text(family, i, KIND)))
            return "the rows of a view or a foreign table are written elsewhere; name the table that holds "
                   "them";
    return NULL;
}

static int take_mark(const struct metering *metering, struct write_mark *mark, struct error *err)
{
    struct connection *base = metering->base;
    const struct table *table = metering->table;
    struct arena *arena = metering->arena;
    struct rows server, family, counters, sizes;
    if (ask_afresh(base, server_sql, NULL, arena, &server, err) != 0 ||
        ask_afresh(base, family_counters_sql, table->identity, arena, &family, err) != 0)
        return -1;
    if ((mark->unknown = obstacle_in(&server, &family)))
        return 0;
    /* One statement, so that the sizes are those of that very snapshot. */
    const char *sizes_sql = arena_printf(
        arena,
        "SELECT NULL::oid, pg_catalog.txid_snapshot_xmax(pg_catalog.txid_current_snapshot()) %% 4294967296 "
        "UNION ALL SELECT tableoid, count(*) FROM %s GROUP BY 1 ORDER BY 1 NULLS FIRST",
        table->sql_name);
    if (await_reports(base, "0", metering->on_wait, err) != 0 ||
        ask_afresh(base, server_sql, NULL, arena, &server, err) != 0 ||
        ask_afresh(base, all_counters_sql, NULL, arena, &counters, err) != 0 ||
        ask_afresh(base, sizes_sql, NULL, arena, &sizes, err) != 0)
        return -1;
    mark->time = rows_text(&server, 0, SERVER_TIME);
    mark->last_reset = rows_text(&server, 0, LAST_RESET);
    mark->next_transaction = rows_text(&sizes, 0, 1);
    note_counters(&counters, arena, &mark->relations);
    for (size_t i = 1; i < sizes.count; i++)
        state_of(arena, &mark->relations, rows_text(&sizes, i, 0))->rows = rows_integer(&sizes, i, 1);
    return 0;
}

/* Returns false if the counters cannot be the whole story. */
static bool add_relation(const struct relation_state *before, const struct relation_state *after,
                         struct write_count *count)
{
    int64_t inserted = after->inserted - before->inserted, updated = after->updated - before->updated,
            deleted = after->deleted - before->deleted;
    bool same_storage = before->storage == after->storage;
    int64_t gone = same_storage ? before->rows - (after->rows - after->fresh_rows) : 0;
    /* ALTER TABLE copies every row to new storage, past the counters. */
    if (before->storage && !same_storage && !inserted && !updated && !deleted)
        inserted = after->fresh_rows;
    if (inserted < 0 || updated < 0 || deleted < 0 || inserted + updated < after->fresh_rows ||
        updated + deleted < gone)
        return false;
    count->inserted += (uint64_t)inserted;
    count->updated += (uint64_t)updated;
    count->deleted += (uint64_t)deleted;
    return true;
}

static int take_count(const struct metering *metering, const struct write_mark *mark, struct write_count *out,
                      struct error *err)
{
    struct connection *base = metering->base;
    const struct table *table = metering->table;
    struct arena *arena = metering->arena;
    static const struct relation_state new_relation = {0};
    struct rows server, family, versions;
    struct map relations = {0};
    const char *versions_sql =
        arena_printf(arena,
                     "SELECT tableoid, count(*), count(*) FILTER (WHERE pg_catalog.age(xmin) BETWEEN 1 AND "
                     "(SELECT pg_catalog.age($1::xid))) FROM %s GROUP BY 1",
                     table->sql_name);
    if (ask_afresh(base, server_sql, NULL, arena, &server, err) != 0 ||
        ask_afresh(base, family_counters_sql, table->identity, arena, &family, err) != 0)
        return -1;
    if ((out->unknown = obstacle_in(&server, &family)))
        return 0;
    /* The versions come first, so that the counters have had time to take in every one. */
    if (ask_afresh(base, versions_sql, mark->next_transaction, arena, &versions, err) != 0 ||
        await_reports(base, mark->time, metering->on_wait, err) != 0 ||
        ask_afresh(base, family_counters_sql, table->identity, arena, &family, err) != 0 ||
        ask_afresh(base, server_sql, NULL, arena, &server, err) != 0)
        return -1;
    note_counters(&family, arena, &relations);
    for (size_t i = 0; i < versions.count; i++) {
        struct relation_state *state = state_of(arena, &relations, rows_text(&versions, i, 0));
        state->rows = rows_integer(&versions, i, 1);
        state->fresh_rows = rows_integer(&versions, i, 2);
    }
    LIST_EACH (entry, &relations) {
        const struct relation_state *before = map_find(&mark->relations, entry->key, entry->size);
        if (!add_relation(before ? before : &new_relation, entry->value, out))
            out->unknown = "the server's counters show fewer writes than the table's row versions do; a "
                           "session may have track_counts off, or still be in a transaction";
    }
    if (!text_same(mark->last_reset, rows_text(&server, 0, LAST_RESET)))
        out->unknown = "the server's statistics were reset while the command ran";
    return 0;
}

/* Starts a new transaction. A role that may not read the counters can still be told what changed, so such a
 * failure only sets *unknown. */
static int end_reading(struct connection *base, int status, struct arena *arena, const char **unknown,
                       struct error *err)
{
    if (status != 0 && (base->failure == FAILURE_LINK || interrupt_pending()))
        return -1;
    if (status != 0)
        *unknown = arena_printf(arena, "the counters cannot be read: %s", err->message);
    return postgres_begin_reading((struct postgres_connection *)base, "READ COMMITTED", err);
}

static int mark_writes(struct connection *base, const struct table *table, void (*on_wait)(const char *why),
                       struct arena *arena, const struct write_mark **out, struct error *err)
{
    struct write_mark *mark = ARENA_NEW(arena, struct write_mark);
    *out = mark;
    int status = take_mark(&(struct metering){base, table, on_wait, arena}, mark, err);
    return end_reading(base, status, arena, &mark->unknown, err);
}

static int count_writes(struct connection *base, const struct table *table, const struct write_mark *mark,
                        void (*on_wait)(const char *why), struct arena *arena, struct write_count *out,
                        struct error *err)
{
    *out = (struct write_count){.unknown = mark->unknown};
    int status =
        mark->unknown ? 0 : take_count(&(struct metering){base, table, on_wait, arena}, mark, out, err);
    return end_reading(base, status, arena, &out->unknown, err);
}

static int log_position(struct connection *base, int64_t *out, struct error *err)
{
    struct rows rows = {0};
    const char *refusal = NULL;
    int status = ask_afresh(base, "SELECT pg_catalog.pg_current_wal_insert_lsn() - '0/0'", NULL, &base->arena,
                            &rows, err);
    *out = status == 0 ? rows_integer(&rows, 0, 0) : -1;
    return end_reading(base, status, &base->arena, &refusal, err);
}

static int partition_column(struct connection *base, const struct table *table, struct arena *arena,
                            const char **out, struct error *err)
{
    struct rows rows;
    if (ask_afresh(base,
                   "SELECT attname FROM pg_catalog.pg_partitioned_table JOIN pg_catalog.pg_attribute "
                   "ON attrelid = partrelid AND attnum = partattrs[0] WHERE partrelid = $1::oid",
                   table->identity, arena, &rows, err) != 0)
        return -1;
    *out = rows_text(&rows, 0, 0);
    return 0;
}

static int partitions_where(struct connection *base, const struct table *table, const char *condition,
                            struct arena *arena, struct strings *out, struct error *err)
{
    struct rows rows;
    const char *sql =
        arena_printf(arena, "SELECT tableoid::regclass::text FROM %s WHERE %s GROUP BY tableoid ORDER BY 1",
                     table->sql_name, condition);
    if (ask_afresh(base, sql, NULL, arena, &rows, err) != 0)
        return -1;
    for (size_t i = 0; i < rows.count; i++)
        LIST_ADD(arena, out, rows_text(&rows, i, 0));
    return 0;
}

/* These types have no =, or one that compares only sizes. */
static const char *comparable(const struct table_column *column)
{
    static const char *const without_equality[] = {"json", "jsonpath", "xml",    "point", "polygon",
                                                   "path", "box",      "circle", "line",  "lseg"};
    size_t size = strcspn(column->type_name, "[");
    if (column->type == TYPE_JSON)
        return text_same(column->type_name, "jsonb") ? "@" : "@::jsonb";
    for (size_t i = 0; i < COUNT_OF(without_equality); i++)
        if (text_is_word(column->type_name, size, without_equality[i]))
            return "@::text";
    return "@";
}

const struct write_meter postgres_write_meter = {
    .mark = mark_writes,
    .count = count_writes,
    .log_position = log_position,
    .partition_column = partition_column,
    .partitions_where = partitions_where,
    .comparable = comparable,
};
