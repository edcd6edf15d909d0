#include "verifier/test/rig/dbt_job.h"

#include "common/base/text.h"
#include "common/os/file.h"
#include "common/os/moved_clock.h"
#include "common/values/datetime.h"
#include "verifier/dbt/snapshot.h"
#include "verifier/test/model/times.h"
#include "verifier/test/rig/run.h"
#include "verifier/test/rig/workspace.h"

#include <inttypes.h>
#include <unistd.h>

#define MOST_BUSY_HOURS 10000
#define JOBS_COPY "__kept"

static enum side first_dbt_side(const struct rig *rig)
{
    return rig->project->jobs[INCREMENTAL].dbt.select ? INCREMENTAL : REBUILD;
}

static const char *obstacle_to_warmth(const struct rig *rig)
{
    const struct rig_dbt *dbt = &rig->dbt;
    const struct dbt_home *homes = dbt->homes;
    if (rig->options.like)
        return rig->options.like->dbt.why_plain;
    if (rig->options.dbt_writes_files)
        return "the job writes files, which each history must start without";
    for (enum side side = 0; side < SIDES; side++)
        if (homes[side].spec && !homes[side].spec->warm)
            return "the project says warm: false";
    LIST_EACH (source, &rig->project->sources)
        if (source->folder)
            return "a source arrives as files";
    if (homes[INCREMENTAL].spec && homes[REBUILD].spec &&
        !text_same(homes[INCREMENTAL].program, homes[REBUILD].program))
        return "the job and the rebuild have different programs";
    if (!dbt->runner.interpreter)
        return arena_printf(rig->arena, "%s is not the Python program that dbt-core installs",
                            homes[first_dbt_side(rig)].program);
    return NULL;
}

int rig_dbt_open(struct rig *rig, struct error *err)
{
    const struct project *project = rig->project;
    const struct rig *parent = rig->options.like;
    struct rig_dbt *dbt = &rig->dbt;
    if (!project->jobs[first_dbt_side(rig)].dbt.select)
        return 0;
    if (private_folder_make(&dbt->folder, rig->arena, geteuid(), err) != 0)
        return -1;
    for (enum side side = 0; side < SIDES; side++) {
        if (!project->jobs[side].dbt.select)
            continue;
        dbt->homes[side] = (struct dbt_home){&project->jobs[side].dbt, project->folder,
                                             path_join(rig->arena, dbt->folder.path, side_names[side])};
        if (dbt_prepare(&dbt->homes[side], rig->options.sandbox, rig->arena, err) != 0)
            return FAIL_IN(err, "%s", project->path);
        if (parent)
            dbt->plans[side] = parent->dbt.plans[side];
    }
    dbt->runner = (struct dbt_runner){
        dbt_interpreter(dbt->homes[first_dbt_side(rig)].program, rig->arena), dbt->folder.path,
        parent ? parent->dbt.runner.templates : path_join(rig->arena, dbt->folder.path, "templates")};
    dbt->why_plain = obstacle_to_warmth(rig);
    return 0;
}

static int find_existing(struct rig *rig, const struct dbt_graph *graph, struct dbt_nodes *out,
                         struct error *err)
{
    struct connection *connection = rig_session(rig, SESSION_SENDER, err);
    if (!connection)
        return -1;
    LIST_EACH (node, &graph->needed) {
        struct table table;
        if ((*node)->kind != DBT_SEED && (*node)->kind != DBT_SNAPSHOT)
            continue;
        if (connection_describe(connection, dbt_relation(rig->arena, *node, ""), rig->arena, &table, err) ==
            0)
            LIST_ADD(rig->arena, out, *node);
        else if (connection->failure == FAILURE_LINK)
            return -1;
    }
    return 0;
}

int rig_dbt_plan(struct rig *rig, struct error *err)
{
    for (enum side side = 0; side < SIDES; side++) {
        const struct dbt_spec *spec = rig->dbt.homes[side].spec;
        struct dbt_nodes existing = {0};
        if (spec && spec->graph && find_existing(rig, spec->graph, &existing, err) != 0)
            return -1;
        if (spec && dbt_plan_make(rig->project, side, &existing, rig->arena, &rig->dbt.plans[side], err) != 0)
            return FAIL_IN(err, "%s", rig->project->path);
    }
    return 0;
}

void rig_dbt_close(struct rig_dbt *dbt)
{
    dbt_runner_stop(&dbt->runner);
    workspace_close(dbt->workspace);
    private_folder_remove(&dbt->folder);
}

bool rig_is_warm(const struct rig *rig)
{
    const struct job_spec *jobs = rig->project->jobs;
    return rig->dbt.folder.path && !rig->dbt.why_plain && !jobs[INCREMENTAL].command &&
           !jobs[REBUILD].command;
}

struct strings rig_copied_snapshots(const struct rig *rig, struct arena *arena)
{
    struct strings names = {0};
    LIST_EACH (round, &rig->dbt.plans[REBUILD])
        LIST_EACH (node, &round->snapshots)
            LIST_ADD(arena, &names, dbt_relation(arena, *node, ""));
    return names;
}

/* A runner that will not start leaves the plain program to do the work. */
static int start_runner(const struct job_run *run, struct error *err)
{
    struct rig *rig = run->rig;
    struct rig_dbt *dbt = &rig->dbt;
    struct process_spec server;
    if (dbt->why_plain || dbt->runner.server.id)
        return 0;
    if ((!dbt->workspace &&
         workspace_open(rig->project->folder, &rig->own_files, &dbt->workspace, err) != 0) ||
        dbt_runner_prepare(&dbt->runner, run->arena, &server, err) != 0 ||
        workspace_enter(dbt->workspace, &server, run->arena, err) != 0)
        return -1;
    if (rig->sandbox->clock)
        moved_clock_add_variables(rig->sandbox->clock, run->arena, &server.environment);
    int status = dbt_runner_start(&dbt->runner, &server, rig->jobs[run->request->side].spec->timeout, err);
    if (status > 0 && rig->options.like)
        return FAIL_IN(err, "dbt cannot be started again");
    if (status > 0)
        dbt->why_plain = arena_printf(rig->arena, "it cannot be loaded as a library (%s)", err->message);
    return MIN_OF(status, 0);
}

/* The hours in which some source has a time. Too many for one argument are left unsaid. */
static int find_busy_hours(const struct job_run *run, const char **out, struct error *err)
{
    struct rig *rig = run->rig;
    enum side side = run->request->side;
    struct connection *connection = rig_reading_session(rig, side, err);
    struct strings hours = {0};
    int64_t time;
    if (!connection)
        return -1;
    EACH_SOURCE (source, rig->model) {
        struct rows rows;
        const char *query = arena_printf(run->arena, "SELECT * FROM %s", source->table.sql_name);
        if (rig_fetch(rig, connection, query, run->arena, &rows, err) != EFFECT_DONE)
            return -1;
        LIST_EACH (row, &rows)
            for (size_t i = 0; i < MIN_OF(source->width, rows.width); i++)
                if (hours.count < MOST_BUSY_HOURS && time_read(&source->fields[i].time, &(*row)[i], &time))
                    strings_add_once(run->arena, &hours, arena_printf(run->arena, "%" PRId64, time / HOUR));
    }
    rig_disconnect(rig, rig_slot_of(rig, side));
    *out = hours.count < MOST_BUSY_HOURS ? strings_join(run->arena, &hours, " ") : NULL;
    return 0;
}

static int refuse_written_files(const struct job_run *run, struct error *err)
{
    struct rig_dbt *dbt = &run->rig->dbt;
    struct strings changed = {0};
    if (workspace_list_changes(dbt->workspace, run->arena, &changed, err) != 0)
        return -1;
    dbt->wrote_files = changed.count;
    if (!changed.count)
        return 0;
    return FAIL(err, "Set dbt: {warm: false}, so that each history starts without it.",
                "dbt wrote the file %s", changed.items[0]);
}

static enum effect run_warm(struct job_run *run, struct dbt_request *request, struct error *err)
{
    struct rig *rig = run->rig;
    const struct dbt_plan *plan = &rig->dbt.plans[run->request->side];
    struct sandbox_outcome outcome;
    struct dbt_reply reply;
    request->joinable = plan->joinable;
    if (plan->joinable.count && !run->is_rival && find_busy_hours(run, &request->busy_hours, err) != 0)
        return EFFECT_ERROR;
    if (plan->parses_by_day)
        request->day = date_text(run->arena, rig_clock_now(&rig->clock));
    if (run->request->interruption == BY_CRASH)
        request->cut_after = run_left_of(run->request->point.statement, run->result->commits);
    request->redirects = !rig->dbt.homes[run->request->side].spec->target;
    struct sandbox_command command =
        run_command_for(run, dbt_runner_client(&rig->dbt.runner, request, run->arena));
    command.cut_after_commit = 0; /* the runner sees to that */
    if (run_in_sandbox(run, &command, &outcome, err) != 0 ||
        (!run->is_rival && refuse_written_files(run, err) != 0))
        return EFFECT_ERROR;
    if (!dbt_runner_reply(request, run->arena, &reply)) {
        reply = (struct dbt_reply){.status = MAX_OF(outcome.process.status, 1)};
        if (!run->is_rival && !run->rival) /* it may still be running */
            dbt_runner_stop(&rig->dbt.runner);
    }
    if (rig->sandbox->is_warehouse)
        rig->sandbox->statements += reply.statements;
    outcome.process.status = reply.status;
    outcome.commits = reply.commits;
    outcome.cut = reply.was_cut;
    if (reply.was_cut)
        run->result->where_cut = arena_printf(run->arena, "after commit %zu, in %s", reply.commits,
                                              *reply.node ? reply.node : "a hook");
    return run_take_outcome(run, &outcome, err);
}

static enum effect run_round(struct job_run *run, const struct dbt_round *round, struct error *err)
{
    const struct dbt_home *home = &run->rig->dbt.homes[run->request->side];
    struct column_setting date = {run->rig->project->jobs[INCREMENTAL].date_parameter, run->date};
    struct dbt_request request = {round->command, dbt_settings(home, date, run->arena)};
    if (!run->rig->dbt.why_plain)
        return run_warm(run, &request, err);
    struct strings arguments = {0};
    LIST_ADD(run->arena, &arguments, home->program);
    LIST_EACH (word, &request.command)
        LIST_ADD(run->arena, &arguments, *word);
    LIST_EACH (word, &request.settings)
        LIST_ADD(run->arena, &arguments, *word);
    return run_in_workspace(run, arguments, err);
}

static enum effect rename_snapshot(const struct job_run *run, const struct dbt_node *node, const char *from,
                                   const char *to, struct error *err)
{
    struct connection *connection = rig_session(run->rig, SESSION_REBUILD, err);
    if (!connection)
        return EFFECT_ERROR;
    const char *sql =
        arena_printf(run->arena, "ALTER TABLE %s RENAME TO %s", dbt_relation(run->arena, node, from),
                     dbt_table_name(run->arena, node, to));
    return effect_of(connection, connection_execute(connection, sql, err));
}

/* Where the job has not made the snapshot yet, the rebuilt one stands in for its copy. */
static enum effect put_copy_back(const struct job_run *run, const struct dbt_node *node, struct error *err)
{
    enum effect effect = rename_snapshot(run, node, "", REBUILT_SNAPSHOT, err);
    if (effect != EFFECT_DONE || (effect = rename_snapshot(run, node, JOBS_COPY, "", err)) != EFFECT_FAULT)
        return effect;
    struct connection *connection = run->rig->sessions[SESSION_REBUILD];
    const char *sql =
        arena_printf(run->arena, "CREATE TABLE %s AS SELECT * FROM %s", dbt_relation(run->arena, node, ""),
                     dbt_relation(run->arena, node, REBUILT_SNAPSHOT));
    return effect_of(connection, connection_execute(connection, sql, err));
}

enum effect run_dbt(struct job_run *run, struct error *err)
{
    enum effect effect = start_runner(run, err) == 0 ? EFFECT_DONE : EFFECT_ERROR;
    LIST_EACH (round, &run->rig->dbt.plans[run->request->side]) {
        LIST_EACH (node, &round->snapshots)
            if (effect == EFFECT_DONE && rename_snapshot(run, *node, "", JOBS_COPY, err) == EFFECT_ERROR)
                effect = EFFECT_ERROR;
        if (run->request->side == REBUILD)
            rig_disconnect(run->rig, rig_slot_of(run->rig, REBUILD));
        if (effect == EFFECT_DONE)
            effect = run_round(run, round, err);
        LIST_EACH (node, &round->snapshots)
            if (effect == EFFECT_DONE)
                effect = put_copy_back(run, *node, err);
    }
    return effect;
}
