#include "verifier/diff/table_snapshots.h"

#include "verifier/sql/tables.h"

static const struct table_snapshot *find_table(const struct table_snapshots *snapshots, const char *table)
{
    LIST_EACH (snapshot, snapshots)
        if (text_same(snapshot->table, table))
            return snapshot;
    return NULL;
}

static struct table_snapshot copy_of(struct arena *arena, const struct table_snapshot *snapshot)
{
    return (struct table_snapshot){arena_text(arena, snapshot->table), arena_text(arena, snapshot->id),
                                   snapshot->why_not, arena_text(arena, snapshot->clause)};
}

/* One that either connection has read the table at already comes before the present one. */
static int choose_snapshot(struct connection *connection, const struct connection *other, const char *name,
                           struct table_snapshot *out, struct error *err)
{
    if (connection_find_snapshot(connection, name, out, err) != 0)
        return -1;
    if (!out->table)
        return 0;
    const struct table_snapshot *earlier = find_table(&connection->snapshots, out->table);
    if (earlier) {
        *out = *earlier;
        return 0;
    }
    if (other && text_same(connection->database, other->database))
        earlier = find_table(&other->snapshots, out->table);
    if (earlier)
        *out = copy_of(&connection->arena, earlier);
    LIST_ADD(&connection->arena, &connection->snapshots, *out);
    return 0;
}

static bool names_its_own_snapshot(const struct dialect *dialect, const struct table_reference *reference)
{
    const char *after = reference->end;
    return sql_is(sql_next(dialect, &after), "for");
}

int table_snapshots_hold(struct diff_input *input, const struct connection *other, struct error *err)
{
    struct connection *connection = input->connection;
    if (!connection->ops->find_snapshot)
        return 0;
    struct arena *arena = &connection->arena;
    struct table_snapshots *held = ARENA_NEW(arena, struct table_snapshots);
    struct table_references references = {0};
    struct strings pieces = {0};
    const char *rest = input->query;
    sql_find_tables(arena, connection->dialect, input->query, &references);
    LIST_EACH (reference, &references) {
        struct table_snapshot snapshot;
        if (names_its_own_snapshot(connection->dialect, reference))
            continue;
        if (choose_snapshot(connection, other, reference->name, &snapshot, err) != 0)
            return -1;
        if (snapshot.table && !find_table(held, snapshot.table))
            LIST_ADD(arena, held, snapshot);
        if (!snapshot.clause)
            continue;
        LIST_ADD(arena, &pieces, arena_copy(arena, rest, (size_t)(reference->end - rest)));
        LIST_ADD(arena, &pieces, snapshot.clause);
        rest = reference->end;
    }
    LIST_ADD(arena, &pieces, rest);
    input->query = strings_join(arena, &pieces, "");
    input->snapshots = held;
    return 0;
}

void table_snapshots_report(const struct diff_input *input, enum side side, struct arena *arena,
                            struct diff_result *result)
{
    if (!input->snapshots)
        return;
    LIST_EACH (snapshot, input->snapshots) {
        const char *table = sql_plain_name(arena, input->connection->dialect, snapshot->table);
        if (snapshot->id)
            LIST_ADD(arena, &result->snapshots[side],
                     (struct read_snapshot){arena_text(arena, table), arena_text(arena, snapshot->id)});
        else
            strings_add_once(
                arena, &result->warnings,
                arena_printf(arena, "%s was not held at one snapshot: %s", table, snapshot->why_not));
    }
}
