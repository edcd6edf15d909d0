/* Asking a database for less: only the compared columns, and in binary where both sides can send that. */
#include "connectors/connector.h"
#include "verifier/diff/engine.h"

static bool can_select(const struct engine *engine, enum side side)
{
    const struct diff_input *input = &engine->inputs[side];
    return input->cursor->ops->select && input->connection && input->connection->purpose == PURPOSE_READ;
}

static void select_from(struct engine *engine, enum side side, bool packed, struct arena *arena)
{
    struct cursor *cursor = engine->inputs[side].cursor;
    struct selection selection = {.packed = packed};
    for (size_t i = 0; i < engine->plan.count; i++) {
        struct planned_cell *cell = &engine->plan.cells[side][i];
        bool is_read_as_declared = cell->reading.type == cursor->columns[cell->position].type &&
                                   cell->reading.spelling.kind == SPELLING_PLAIN && !cell->watch;
        LIST_ADD(arena, &selection, (struct selected_column){cell->position, !is_read_as_declared});
        cell->position = i;
        cell->hashes_integers = packed && cell->reading.type == TYPE_NUMBER;
    }
    cursor->ops->select(cursor, &selection);
}

static bool are_read_alike(const struct plan *plan)
{
    for (size_t i = 0; i < plan->count; i++)
        if (!reading_same(&plan->cells[INCREMENTAL][i].reading, &plan->cells[REBUILD][i].reading))
            return false;
    return true;
}

void select_columns(struct engine *engine, struct arena *arena)
{
    const struct diff_options *options = engine->options;
    bool needs_whole_rows = options->watcher.finished || options->rules.skip_empty_rows;
    if (needs_whole_rows || !engine->plan.count)
        return;
    if (can_select(engine, INCREMENTAL) && can_select(engine, REBUILD)) {
        for (enum side side = 0; side < SIDES; side++)
            select_from(engine, side, true, arena);
        engine->plan.same_spelling = are_read_alike(&engine->plan);
        return;
    }
    for (enum side side = 0; side < SIDES; side++)
        if (can_select(engine, side) && engine->plan.count < engine->inputs[side].cursor->column_count)
            select_from(engine, side, false, arena);
}
