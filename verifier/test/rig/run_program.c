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

static int redirect_variables(void *context, struct arena *arena, struct strings *environment,
                              struct error *err)
{
    const struct job_run *run = context;
    (void)err;
    live_guard_redirect(run->rig->project, arena, environment);
    if (run->rig->jobs[run->request->side].spec->dbt.select) {
        dbt_add_variables(arena, environment);
        LIST_ADD(arena, environment, "PGHOSTADDR="); /* were it unset, a .env file could lead to production */
    }
    return 0;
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

struct sandbox_command run_command_for(struct job_run *run, struct strings arguments)
{
    const struct project *project = run->rig->project;
    const char *parameter = project->jobs[INCREMENTAL].date_parameter;
    LIST_ADD(run->arena, &arguments, NULL);
    struct sandbox_command command = {.process = {arguments.items, project->folder},
                                      .timeout = project->jobs[run->request->side].timeout,
                                      .during_pause = run_start_rival_in_pause,
                                      .pause_context = run,
                                      .prepare = redirect_variables,
                                      .context = run};
    if (parameter && run->date)
        add_date_variables(run->arena, parameter, run->date, &command.process.environment);
    plan_interruption(run, &command);
    return command;
}

int run_in_sandbox(const struct job_run *run, const struct sandbox_command *command,
                   struct sandbox_outcome *out, struct error *err)
{
    struct sandbox *sandbox = run->rig->sandbox;
    return sandbox->ops->run_command(sandbox, rig_slot_of(run->rig, run->request->side), command, run->arena,
                                     out, err);
}

enum effect run_take_outcome(struct job_run *run, const struct sandbox_outcome *outcome, struct error *err)
{
    struct job_result *result = run->result;
    result->commits += outcome->commits;
    result->replies += outcome->replies;
    result->escaped_clock |= outcome->escaped_clock;
    if (outcome->hidden_commits)
        result->hidden_commits = outcome->hidden_commits;
    if (!outcome->cut && !result->where_cut)
        return explain_exit(run, outcome, err);
    result->reached = result->incomplete = true;
    return EFFECT_DONE;
}

enum effect run_in_workspace(struct job_run *run, struct strings arguments, struct error *err)
{
    struct sandbox_command command = run_command_for(run, arguments);
    struct sandbox_outcome outcome;
    struct write_trace *trace = command.process.trace = cuts_plan(run);
    if (workspace_enter(run->rig->jobs[run->request->side].workspace, &command.process, run->arena, err) !=
            0 ||
        run_in_sandbox(run, &command, &outcome, err) != 0 || (trace && cuts_take(run, trace, err) != 0))
        return EFFECT_ERROR;
    return run_take_outcome(run, &outcome, err);
}

enum effect run_program(struct job_run *run, struct error *err)
{
    const char *command = run->rig->jobs[run->request->side].spec->command;
    if (!command)
        return run_dbt(run, err);
    const char *words[] = {"/bin/sh", "-c", command};
    return run_in_workspace(run, (struct strings){words, COUNT_OF(words), COUNT_OF(words)}, err);
}
