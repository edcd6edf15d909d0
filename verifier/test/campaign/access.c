/* What the rebuild's database is given, and whether a rebuild there can be rolled back. */
#include "verifier/test/campaign/probes.h"
#include "verifier/test/judge/compare.h"
#include "verifier/test/judge/independence.h"
#include "verifier/test/rig/undone_rebuild.h"

static bool is_named_in(const struct model *model, const struct table *table, const char *sql,
                        struct arena *arena)
{
    const char *rest = table->sql_name, *name = NULL;
    for (struct sql_token token; (token = sql_next(model->dialect, &rest)).kind != SQL_END;)
        name = sql_unquote(arena, token);
    return sql && name && text_mentions(sql, name);
}

/* With no job, what triggers write is the job's work. */
static bool sender_may_change(struct probe *probe, const struct table *table, const char *scenario_sql)
{
    const struct model *model = probe->model;
    if (table->is_view || model_source_of_table(model, table))
        return false;
    return (model->hints.has_triggers && job_exists(&model->project->jobs[INCREMENTAL])) ||
           is_named_in(model, table, scenario_sql, &probe->arena);
}

int probe_access(struct probe *probe, const char *scenario_sql)
{
    struct rig *rig = probe->rig;
    struct rebuild_access *access = &probe->model->access;
    strings_add_copies(rig->arena, &access->borrowed, &rig->jobs[REBUILD].spec->trusts);
    struct strings snapshots = rig_copied_snapshots(rig, rig->arena);
    strings_add_copies(rig->arena, &access->borrowed, &snapshots);
    LIST_EACH (table, &rig->setup_tables) {
        if (!sender_may_change(probe, table, scenario_sql))
            continue;
        int by_result = independence_side_reads(rig, INCREMENTAL, table, probe->err);
        int by_rebuild = independence_side_reads(rig, REBUILD, table, probe->err);
        if (by_result < 0 || by_rebuild < 0)
            return -1;
        if (by_result != READS_SURELY && by_rebuild != READS_NOT)
            LIST_ADD(rig->arena, &access->side_effects, *table);
    }
    return 0;
}

/* Twice, since a sequence is not rolled back. */
int probe_undoing(struct probe *probe)
{
    struct oracle oracle = {probe->rig, &probe->arena, .undoes = rig_might_undo_rebuild(probe->rig)};
    for (int round = 0; round < 2 && oracle.undoes; round++) {
        struct result_set results;
        enum effect effect = oracle_rebuild(&oracle, &probe->seed, &probe->arena, &results, probe->err);
        if (effect != EFFECT_DONE)
            return effect == EFFECT_ERROR ? -1 : 0;
        for (size_t i = 0; i < results.count; i++) {
            const struct result_shape *shape = &probe->model->shapes[i];
            oracle.undoes &=
                compare_digest(shape, &results.items[i], REBUILD, ALL_COLUMNS) == shape->seed_digest;
        }
    }
    probe->rig->undoes_rebuild = oracle.undoes;
    return 0;
}
