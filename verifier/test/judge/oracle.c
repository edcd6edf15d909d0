#include "verifier/test/judge/oracle.h"

#include "verifier/test/rig/job.h"
#include "verifier/test/rig/undone_rebuild.h"

enum effect oracle_rebuild(struct oracle *oracle, const struct rebuild_input *input, struct arena *arena,
                           struct result_set *out, struct error *err)
{
    struct job_request request = {.side = REBUILD};
    struct job_result result = {0};
    if (input->date)
        LIST_ADD(arena, &request.dates, input->date);
    if (!oracle->undoes && oracle->rig->rebuild.has_rolled_back)
        oracle->rig->rebuild.is_known = false;
    enum effect effect = rig_load_rebuild(oracle->rig, &input->tables, err);
    if (effect == EFFECT_DONE && oracle->undoes) {
        effect = rig_rebuild_and_undo(oracle->rig, input->date, arena, out, err);
        if (effect != EFFECT_FAULT)
            return effect;
        oracle->undoes = false;
        effect = rig_load_rebuild(oracle->rig, &input->tables, err);
    }
    if (effect == EFFECT_DONE)
        effect = job_run(oracle->rig, &request, arena, &result, err);
    oracle->escaped_clock |= result.escaped_clock;
    strings_add_copies(oracle->arena, &oracle->changed_files, &result.changed_files);
    return effect == EFFECT_DONE ? rig_read_results(oracle->rig, REBUILD, arena, out, err) : effect;
}

enum effect oracle_rebuild_at(struct oracle *oracle, const struct rebuild_input *input, int64_t instant,
                              struct arena *arena, struct result_set *out, struct error *err)
{
    int64_t shown = rig_clock_visit(&oracle->rig->clock, instant);
    enum effect effect = oracle_rebuild(oracle, input, arena, out, err);
    rig_clock_visit(&oracle->rig->clock, shown);
    return effect;
}

uint64_t rebuild_input_digest(const struct rebuild_input *input)
{
    struct value date = value_of_text(input->date);
    uint64_t digest = cells_hash(&date, 1) + input->tables.definitions.count;
    LIST_EACH (table, &input->tables)
        digest = 31 * digest + rows_digest(&table->rows, table->rows.count);
    return digest;
}
