#include "verifier/test/rig/undone_rebuild.h"

#include "verifier/test/rig/sightings.h"

static bool starts_with(const struct rig *rig, const char *sql, const char *const *words)
{
    return sql_is_any(sql_next(rig->sandbox->dialect, &sql), words);
}

bool rig_might_undo_rebuild(const struct rig *rig)
{
    /* The first three would end the transaction, and the rest outlast it. */
    static const char *const unfit[] = {"rollback", "abort", "prepare", "declare", "listen", "discard", NULL};
    const struct sql_statements *statements = &rig->jobs[REBUILD].statements;
    LIST_EACH (statement, statements)
        if (starts_with(rig, statement->text, unfit))
            return false;
    return statements->count && !rig->sandbox->in_process && rig->sandbox->ops->copy;
}

static int run_statements(struct rig *rig, struct connection *connection, const char *date,
                          struct arena *arena, struct error *err)
{
    static const char *const own_transaction[] = {"begin", "start", "commit", "end", NULL};
    const struct sql_statements *statements = &rig->jobs[REBUILD].statements;
    const char *parameter = rig->jobs[INCREMENTAL].spec->date_parameter;
    for (size_t i = 0; i < statements->count; i++) {
        const char *sql = statements->items[i].text;
        if (starts_with(rig, sql, own_transaction))
            continue;
        if (parameter && date)
            sql = sql_bind(arena, connection->dialect, sql, parameter, date);
        if (connection_execute(connection, sql, err) != 0)
            return -1;
        rig_note_rows_written(rig, REBUILD, i, connection->rows_written);
    }
    return 0;
}

enum effect rig_rebuild_and_undo(struct rig *rig, const char *date, struct arena *arena,
                                 struct result_set *out, struct error *err)
{
    struct connection *connection = rig_session(rig, SESSION_REBUILD, err);
    struct error ignored;
    if (!connection)
        return EFFECT_ERROR;
    connection->deadline = clock_elapsed() + rig->jobs[REBUILD].spec->timeout;
    int status = connection_execute(connection, connection->dialect->begin, err);
    if (status == 0)
        status = run_statements(rig, connection, date, arena, err);
    connection->deadline = 0;
    enum effect effect =
        status == 0 ? rig_read_results(rig, REBUILD, arena, out, err) : effect_of(connection, status);
    bool is_undone = effect == EFFECT_DONE && connection->ops->in_transaction(connection) &&
                     connection_execute(connection, "ROLLBACK", &ignored) == 0;
    rig->rebuild.has_rolled_back = true;
    if (!is_undone) {
        rig->rebuild.is_known = false;
        rig_disconnect(rig, SLOT_REBUILD);
    }
    return effect;
}
