/* Running a job that is an outside program: a command, or dbt. */
#include "common/os/file.h"
#include "verifier/dbt/run.h"
#include "verifier/test/rig/cuts.h"
#include "verifier/test/rig/live_guard.h"
#include "verifier/test/rig/run.h"

#define HOW_TO_CONNECT                                                                                       \
    "It must take its connection from the environment: PGHOST and the like, LOCKSTEP_URL or LOCKSTEP_DB."

static void add_date_variables(struct arena *arena, const char *parameter, const char *date,
                               struct strings *out)
{
    char *own = arena_printf(arena, "LOCKSTEP_%s=%s", parameter, date);
    for (char *c = own; *c != '='; c++)
        if (*c >= 'a' && *c <= 'z')
            *c = (char)(*c - 'a' + 'A');
    LIST_ADD(arena, out, own);
    LIST_ADD(arena, out, arena_printf(arena, "LOCKSTEP_DS=%s", date));
}

static struct process_spec process_for(const struct job_run *run)
{
    const struct project *project = run->rig->project;
    const struct job_spec *job = &project->jobs[run->request->side];
    const char *parameter = project->jobs[INCREMENTAL].date_parameter;
    struct process_spec process = {.folder = project->folder};
    struct strings arguments = {0};
    if (job->command) {
        LIST_ADD(run->arena, &arguments, "/bin/sh");
        LIST_ADD(run->arena, &arguments, "-c");
        LIST_ADD(run->arena, &arguments, job->command);
    } else {
        const char *own_folder =
            path_join(run->arena, run->rig->dbt_folder.path, side_names[run->request->side]);
        struct dbt_run dbt = {&job->dbt, project->folder, own_folder, parameter, run->date};
        dbt_arguments(&dbt, run->arena, &arguments, &process.environment);
    }
    LIST_ADD(run->arena, &arguments, NULL);
    process.arguments = arguments.items;
    if (parameter && run->date)
        add_date_variables(run->arena, parameter, run->date, &process.environment);
    return process;
}

static int redirect_variables(void *context, struct arena *arena, struct strings *environment,
                              struct error *err)
{
    const struct job_run *run = context;
    (void)err;
    live_guard_redirect(run->rig->project, arena, environment);
    return 0;
}

static void start_rival(void *context)
{
    run_start_rival(context);
}

static void plan_interruption(const struct job_run *run, struct sandbox_command *command)
{
    const struct job_point *point = &run->request->point;
    /* Statements cannot be seen, so two replies of the server stand for one. */
    size_t reply = 2 * point->statement - (point->moment == MOMENT_DURING);
    bool is_among_files = point->commit && rig_cuts_beside_commits(run->rig);
    if (run->request->interruption == BY_CRASH && !is_among_files)
        command->cut_after_commit = run_left_of(point->statement, run->result->commits);
    if (run->request->interruption == BY_OVERLAP)
        command->pause_after_reply = run_left_of(reply, run->result->replies);
}

static enum effect explain_exit(const struct job_run *run, const struct sandbox_outcome *outcome,
                                struct error *err)
{
    const struct rig_job *job = &run->rig->jobs[run->request->side];
    const char *name = job->spec->command ? "the command" : "dbt";
    bool went_elsewhere = !job->has_run && !outcome->touched && !run->rig->sandbox->blind_to_commands;
    enum effect effect = EFFECT_FAULT;
    if (outcome->process.timed_out) {
        error_set(err, "Raise `timeout` in the project file if it needs longer.", "%s timed out after %s",
                  name, duration_words(run->arena, job->spec->timeout));
    } else if (outcome->process.status != 0) {
        error_set(err, went_elsewhere ? "It never reached the sandbox. " HOW_TO_CONNECT : NULL,
                  "%s exited with status %d", name, outcome->process.status);
    } else if (went_elsewhere) {
        error_set(err, HOW_TO_CONNECT " Check where it did write.",
                  "the %s command never touched the sandbox, so nothing more was run",
                  side_names[run->request->side]);
        effect = EFFECT_ERROR;
    } else {
        return EFFECT_DONE;
    }
    error_detail(err, "%s", outcome->process.output);
    return effect;
}

enum effect run_program(struct job_run *run, struct error *err)
{
    struct rig *rig = run->rig;
    const struct rig_job *job = &rig->jobs[run->request->side];
    struct job_result *result = run->result;
    struct sandbox_outcome outcome;
    struct sandbox_command command = {.process = process_for(run),
                                      .timeout = job->spec->timeout,
                                      .during_pause = start_rival,
                                      .pause_context = run,
                                      .prepare = redirect_variables,
                                      .context = run};
    plan_interruption(run, &command);
    struct write_trace *trace = command.process.trace = cuts_plan(run);
    if (workspace_enter(job->workspace, &command.process, run->arena, err) != 0 ||
        rig->sandbox->ops->run_command(rig->sandbox, rig_slot_of(rig, run->request->side), &command,
                                       run->arena, &outcome, err) != 0)
        return EFFECT_ERROR;
    result->commits += outcome.commits;
    result->replies += outcome.replies;
    result->escaped_clock |= outcome.escaped_clock;
    if (outcome.hidden_commits)
        result->hidden_commits = outcome.hidden_commits;
    if (trace && cuts_take(run, trace, err) != 0)
        return EFFECT_ERROR;
    if (!outcome.cut && !result->cut_among_files)
        return explain_exit(run, &outcome, err);
    result->reached = result->incomplete = true;
    return EFFECT_DONE;
}
