#include "verifier/test/campaign/probes.h"
#include "verifier/test/campaign/trial.h"

/* Each round may show more tables that the rebuild reads. */
#define MOST_BASELINES 4

static const char *what_failed(enum ending ending)
{
    if (ending == ENDING_ABANDONED)
        return "the sources refuse the seed";
    return ending == ENDING_NO_REBUILD ? "the rebuild cannot run on the seed"
                                       : "the job cannot run on the seed";
}

/* Two results that are never written would always agree. */
static int check_rebuild_wrote(const struct stage *stage, struct error *err)
{
    const struct rig *rig = &stage->rig;
    const struct strings *changed = &stage->baseline.changed_files;
    for (size_t i = 0; i < project_result_count(rig->project); i++) {
        const struct job_spec *rebuild = &project_result(rig->project, i)->jobs[REBUILD];
        if (!job_has_file_result(rebuild) || rig->jobs[REBUILD].results[i].file_columns.count)
            continue;
        error_set(err,
                  "Check its path. If it writes nothing when there are no rows, give the sources a seed that "
                  "makes some.",
                  "the rebuild wrote no %s from the seed", rebuild->result);
        if (changed->count)
            error_detail(err, "The commands did change %s.", strings_join(rig->arena, changed, ", "));
        return -1;
    }
    return 0;
}

static int check_baseline(const struct stage *stage, struct error *err)
{
    const struct verdict *verdict = &stage->baseline.verdict;
    if (verdict->error && verdict->cause != CAUSE_CHECK_FAILS) {
        *err = *verdict->error;
        if (verdict->ending == ENDING_ABANDONED)
            error_hint(err, "A seed has one header line, and then only rows that its table takes: no totals, "
                            "and no empty cell where a value is required.");

        return FAIL_IN(err, "%s", what_failed(verdict->ending));
    }
    if (stage->rig.sandbox->blind_to_commands && stage->rig.jobs[INCREMENTAL].spec->command &&
        verdict->diff && !verdict->result && !verdict->diff->rows[INCREMENTAL])
        return FAIL(err, "It must take its connection from LOCKSTEP_URL. Check where it did write.",
                    "the incremental command never touched the sandbox");
    return check_rebuild_wrote(stage, err);
}

/* A table that the rebuild turns out to read is lent to it, so that the rest can still be tested. */
static int play_baseline(struct stage *stage, struct probe *probe)
{
    struct script_step run = PLAIN_RUN;
    const struct script script = {.steps = {&run, 1}};
    const struct dependence *dependence = &stage->baseline.dependence;
    struct rebuild_access *access = &probe->model->access;
    struct arena *arena = stage->rig.arena;
    for (int round = 0; round == 0 || (dependence->tables.count && round < MOST_BASELINES); round++) {
        struct trial trial = {{&script}, {.seeks_dependence = true}, &probe->seed, &probe->arena};
        outcome_free(&stage->baseline);
        if (trial_play(probe->model, &stage->rig, &trial, &stage->baseline, probe->err) != 0)
            return -1;
        if (dependence->on_result)
            return refuse_rebuild_of_result(probe->model->project, probe->err);
        strings_add_copies(arena, &access->borrowed, &dependence->tables);
        strings_add_copies(arena, &stage->untrusted, &dependence->tables);
        strings_add_copies(arena, &access->own_copies, &dependence->own_copies);
    }
    return 0;
}

static void learn_from_baseline(struct stage *stage, struct model *model)
{
    struct outcome *baseline = &stage->baseline;
    bool is_program = job_is_program(stage->rig.jobs[INCREMENTAL].spec);
    model->shapes = baseline->shapes;
    model->job.crash_points = is_program ? baseline->commits : model->job.statement_count;
    model->job.overlap_points = is_program ? baseline->replies / 2 : model->job.statement_count;

    arena_adopt(stage->rig.arena, &baseline->arena); /* the model now points into it */
}

static int open_and_play(const struct project *project, const struct stage_options *options,
                         struct arena *arena, struct stage *stage, struct probe *probe)
{
    if (rig_open(project, &options->rig, arena, &stage->rig, probe->err) != 0 ||
        rig_build_model(&stage->rig, probe->model, probe->err) != 0 ||
        probe_access(probe, options->scenario_sql) != 0)
        return -1;
    grouping_guess(probe->model);
    if (trial_complete_seeds(probe->model, &stage->rig, probe->err) != 0)
        return -1;
    return play_baseline(stage, probe);
}

static int open_again(const struct project *project, const struct stage_options *options, struct arena *arena,
                      struct stage *stage, struct probe *probe)
{
    stage_close(stage);
    arena_free(&probe->arena);
    return stage_open(project, options, arena, stage, probe->err);
}

int stage_open(const struct project *project, const struct stage_options *options, struct arena *arena,
               struct stage *out, struct error *err)
{
    struct probe probe = {ARENA_NEW(arena, struct model), &out->rig, .err = err};
    *out = (struct stage){.model = probe.model};
    int status = open_and_play(project, options, arena, out, &probe);
    if (status != 0 && out->rig.dbt.wrote_files) {
        struct stage_options with_plain_dbt = *options;
        with_plain_dbt.rig.dbt_writes_files = true;
        return open_again(project, &with_plain_dbt, arena, out, &probe);
    }
    /* Stamps from one clock would mean nothing to a program that reads another. */
    if (status == 0 && out->baseline.escaped_clock && out->rig.clock.movable) {
        struct stage_options on_real_clock = *options;
        on_real_clock.rig.clock = CLOCK_REAL;
        return open_again(project, &on_real_clock, arena, out, &probe);
    }
    if (status == 0)
        status = check_baseline(out, err);
    if (status == 0) {
        learn_from_baseline(out, probe.model);
        if (probe_echo(&probe) != 0 || probe_undoing(&probe) != 0 || probe_grouping(&probe) != 0 ||
            probe_horizon(&probe, options->depth) != 0)
            status = -1;
    }
    arena_free(&probe.arena);
    return status;
}

void stage_close(struct stage *stage)
{
    outcome_free(&stage->baseline);
    rig_close(&stage->rig);
}

const struct pieces *stage_read_pieces(const struct stage *stage)
{
    const struct rig *rig = &stage->rig;
    struct pieces *pieces = ARENA_NEW(rig->arena, struct pieces);
    struct rig_sql sql = rig_sql_of(rig);
    *pieces = pieces_read(stage->model, &rig->setup_tables, &sql, rig->arena);
    return pieces;
}
