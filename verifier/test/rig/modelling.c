/* What a rig can tell the model before anything has been played. */
#include "common/os/file.h"
#include "verifier/project/foreign_keys.h"
#include "verifier/test/rig/cuts.h"
#include "verifier/test/rig/rig.h"

static void add_file(struct arena *arena, const char *path, struct buffer *all)
{
    struct error ignored; /* a file that is needed is reported where it is used */
    const char *text;
    if (file_read_text(arena, path, MIB, &text, &ignored) == 0)
        buffer_printf(all, "%s\n;\n", text);
}

/* Whatever SQL can be seen behind a side. */
static const char *gather_sql(const struct rig *rig, enum side side)
{
    const struct rig_job *job = &rig->jobs[side];
    struct strings files = {0};
    struct buffer all = {0};
    LIST_EACH (statement, &job->statements)
        buffer_printf(&all, "%s\n;\n", statement->text);
    if (job->spec->dbt.graph)
        buffer_printf(&all, "%s\n;\n", dbt_plan_sql(&rig->dbt.plans[side], job->spec->dbt.graph, rig->arena));
    else if (job_is_program(job->spec))
        job_files(rig->project, job->spec, rig->arena, &files);
    LIST_EACH (file, &files)
        if (text_ends(*file, ".sql"))
            add_file(rig->arena, *file, &all);
    EACH_RESULT (each, rig->project) {
        const char *result = each->jobs[side].result;
        if (text_ends(result, ".sql"))
            add_file(rig->arena, path_join(rig->arena, rig->project->folder, result), &all);
        else if (!each->result.file || each->jobs[side].result_node) /* else Lockstep wrote it */
            buffer_printf(&all, "%s\n;\n", result);
    }
    return arena_take(rig->arena, &all);
}

static void note_limits(const struct rig *rig, struct model *model)
{
    static const char uninterruptible[] = "this sandbox cannot interrupt an outside program";
    bool is_program = job_is_program(rig->jobs[INCREMENTAL].spec);
    if (is_program && !rig->sandbox->cuts_commands && !rig->sandbox->commits_by_files && !rig_is_warm(rig))
        model->beyond_rig[HAZARD_CRASH] = uninterruptible;
    if (is_program && !rig->sandbox->pauses_commands && !rig->sandbox->commits_by_files)
        model->beyond_rig[HAZARD_OVERLAP] = uninterruptible;
    for (enum hazard hazard = 0; !rig->clock.movable && hazard < HAZARDS; hazard++)
        if (hazard_in(hazard, CLOCK_HAZARDS))
            model->beyond_rig[hazard] =
                rig->options.clock == CLOCK_REAL
                    ? "a static or Go program reads the real clock, which cannot be moved"
                    : "this sandbox's clock cannot be moved";
}

static void note_statements(const struct rig *rig, struct job_shape *shape)
{
    const struct sql_statements *statements = &rig->jobs[INCREMENTAL].statements;
    bool *may_commit = ARENA_ARRAY(rig->arena, bool, statements->count);
    for (size_t i = 0; i < statements->count; i++)
        may_commit[i] = sql_runs_procedure(rig->sandbox->dialect, statements->items[i].text);
    shape->statement_count = statements->count;
    shape->may_commit_inside = may_commit;
    shape->changes_files = rig_cuts_beside_commits(rig);
}

static int follow_foreign_keys(struct rig *rig, struct error *err)
{
    struct project *followed = ARENA_NEW(rig->arena, struct project);
    struct connection *connection = rig_session(rig, SESSION_SENDER, err);
    if (!connection ||
        project_follow_foreign_keys(rig->project, connection, IN_SANDBOX, rig->arena, followed, err) != 0)
        return -1;
    rig->project = followed;
    return 0;
}

int rig_build_model(struct rig *rig, struct model *out, struct error *err)
{
    if (rig_reset(rig, err) != 0 || rig_dbt_plan(rig, err) != 0 || follow_foreign_keys(rig, err) != 0)
        return -1;
    struct model_inputs inputs = {rig->project,
                                  rig_session(rig, SESSION_SENDER, err),
                                  &rig->setup,
                                  {gather_sql(rig, INCREMENTAL), gather_sql(rig, REBUILD)},
                                  rig->clock.start};
    if (!inputs.connection || model_build(&inputs, rig->arena, out, err) != 0 ||
        rig_describe_tables(inputs.connection, rig->arena, &rig->setup_tables, err) != 0)
        return -1;
    EACH_SOURCE (source, out)
        LIST_ADD(rig->arena, &rig->source_names, source->table.sql_name);
    rig_disconnect(rig, SLOT_WORK); /* the next connection will know the sources */
    out->shapes = ARENA_ARRAY(rig->arena, struct result_shape, project_result_count(rig->project));
    rig->model = out;
    note_limits(rig, out);
    note_statements(rig, &out->job);
    return 0;
}
