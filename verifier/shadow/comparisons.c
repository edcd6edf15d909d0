#include "verifier/shadow/comparisons.h"

#include "verifier/live/watching.h"

void comparisons_add_difference(struct comparisons *comparisons, struct map *suspects,
                                const struct diff_result *result, const struct diff_row *row,
                                struct buffer *scratch)
{
    if (comparisons->partitions.column != NOT_FOUND)
        partitions_add_difference(&comparisons->partitions, row);
    if (!comparisons->result->options->rechecks || diff_wrong_keys(result) > MOST_SUSPECTS)
        return;
    diff_spell_key(result, row->cells, scratch);
    struct suspect *suspect =
        map_enter(comparisons->arena, suspects, scratch->data, scratch->size, sizeof *suspect);
    suspect->kind = row->kind;
    if (row->starts_key && (comparisons->rows_are_remote || suspects->count <= MOST_NAMED_KEYS))
        suspect->key = cells_keep(comparisons->arena, row->cells, result->key_count);
}

struct diff_options comparisons_options(const struct comparisons *comparisons, void *context)
{
    const struct diff_options *given = &comparisons->result->options->diff;
    return (struct diff_options){.rules = comparisons->result->project->rules,
                                 .limit = given->limit,
                                 .memory = given->memory,
                                 .threads = given->threads,
                                 .strategy = given->strategy,
                                 .on_note = given->on_note,
                                 .context = context};
}

int snapshot_take(struct snapshot *snapshot, struct error *err)
{
    snapshot_drop(snapshot);
    return live_results_open(snapshot->project, &snapshot->arena, &snapshot->live, err);
}

void snapshot_drop(struct snapshot *snapshot)
{
    live_results_close(&snapshot->live);
    arena_free(&snapshot->arena);
}
