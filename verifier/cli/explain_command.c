#include "verifier/cli/comparison.h"
#include "verifier/cli/project_options.h"
#include "verifier/live/inspection.h"
#include "verifier/report/views/diff_report.h"
#include "verifier/report/views/explain_report.h"

struct listeners {
    struct progress progress;
    struct rows_file rows;
};

static void on_progress(void *context, const struct diff_progress *state)
{
    comparison_show_progress(&((struct listeners *)context)->progress, state);
}

static int on_row(void *context, const struct diff_result *result, const struct diff_row *row,
                  struct error *err)
{
    return rows_file_add(&((struct listeners *)context)->rows, result, row, err);
}

static int check_chosen(const struct invocation *invocation, const struct project *project, struct error *err)
{
    const char *of_one_result = comparison_option_of_one_result(invocation);
    const char *chosen = option_text(invocation, "result");
    struct strings names = {0};
    LIST_EACH (one, &project->results)
        LIST_ADD(invocation->arena, &names, one->result.name);
    if (chosen && strings_find(&names, chosen) == NOT_FOUND) {
        error_set(err, NULL, "the project has no result named %s", chosen);
        error_hint(err, "Its results are %s.", strings_join(invocation->arena, &names, ", "));
        return -1;
    }
    if (!chosen && of_one_result)
        return FAIL(err, "Choose it with --result NAME.", "--%s is for one result", of_one_result);
    if (chosen && option_text(invocation, "key") && project_find_result(project, chosen)->result.surrogate)
        return FAIL(err, "Change its key in the project file.", "other results go through the key of %s",
                    chosen);
    return 0;
}

/* The flags add to the rules of the chosen result, or of each. */
static int read_results(const struct invocation *invocation, struct project *project, struct error *err)
{
    const char *chosen = option_text(invocation, "result");
    if (check_chosen(invocation, project, err) != 0)
        return -1;
    LIST_EACH (one, &project->results) {
        struct diff_options options = {.rules = one->rules};
        if (chosen && !text_same(chosen, one->result.name))
            continue;
        if (comparison_read_options(invocation, &options, err) != 0)
            return -1;
        one->rules = options.rules;
        project_narrow(one, option_text(invocation, "where"), invocation->arena);
    }
    return 0;
}

static int read_project(const struct invocation *invocation, struct explain_options *out, struct error *err)
{
    struct project *project = ARENA_NEW(invocation->arena, struct project);
    if (project_load_named(invocation, USE_LIVE, project, err) != 0)
        return -1;
    out->project = project;
    if (project->results.count)
        return read_results(invocation, project, err);
    project_narrow(project, option_text(invocation, "where"), invocation->arena);
    out->diff.rules = project->rules;
    out->partition = out->partition ? out->partition : project->partition;
    return live_sides(project, &out->sides, err);
}

static bool has_results(const struct explain_options *options)
{
    return options->project && options->project->results.count;
}

static int read_options(const struct invocation *invocation, struct explain_options *out, struct error *err)
{
    bool of_project = !comparison_names_sides(invocation);
    uint64_t most_queries = EXPLAIN_DEFAULT_QUERIES;
    out->partition = option_text(invocation, "partition");
    out->repair = option_text(invocation, "repair") != NULL;
    out->trusted = option_list(invocation, "trust");
    out->no_values = option_text(invocation, "no-values") != NULL;
    if (!of_project && option_text(invocation, "file"))
        return FAIL(err, "Leave out one or the other.", "explain takes two sides or a project, not both");
    if (out->trusted.count && !out->repair)
        return FAIL(err, "Add --repair FILE, or leave it out.", "--trust applies only to a repair");
    if (out->repair && text_same(option_text(invocation, "repair"), option_text(invocation, "rows")))
        return FAIL(err, "Choose another file.", "--repair and --rows name one file");
    int status =
        of_project ? read_project(invocation, out, err) : comparison_read_sides(invocation, &out->sides, err);
    if (status != 0 || (of_project && comparison_read_files(invocation, &out->sides.csv, err) != 0) ||
        comparison_read_options(invocation, &out->diff, err) != 0 ||
        option_count(invocation, "max-queries", 0, &most_queries, err) != 0 ||
        option_check_output(invocation, "rows", err) != 0 ||
        option_check_output(invocation, "repair", err) != 0)
        return -1;
    if (option_text(invocation, "result") && !has_results(out))
        return FAIL(err, "Leave it out.", "--result applies only to a project with results");
    out->most_queries = most_queries;
    return 0;
}

/* What one run of the command has open. */
struct task {
    const struct invocation *invocation;
    struct explain_options options;
    struct listeners listeners;
    struct draft repair;
    struct ledger *ledger;
};

static int read_onset(struct task *task, const struct project *one, const struct deployment *deployment,
                      struct onset *out, struct error *err)
{
    const struct invocation *invocation = task->invocation;
    const struct project *project = task->options.project;
    const struct run_filter filter = {project->name, RUN_SHADOW, .verdicts = CONCLUSIVE,
                                      .result = one->result.name};
    struct project_fingerprint fingerprint;
    struct runs runs = {0};
    const struct run_record *record;
    if (!task->ledger &&
        ledger_open(project_state_folder(invocation, project), LEDGER_READ, &task->ledger, err) != 0)
        return -1;
    if (ledger_list(task->ledger, filter, invocation->arena, &runs, err) != 0)
        return -1;
    if (!runs.count || runs.items[0].comparison != VERDICT_CLEAN)
        return episode_find(task->ledger, &runs, invocation->arena, &out->episode, err);
    if (ledger_record(task->ledger, runs.items, &record, err) != 0)
        return -1;
    project_fingerprint(project, invocation->arena, &fingerprint);
    out->last_clean = runs.items;
    out->changed_since = changes_since(invocation->arena, record, &fingerprint, deployment);
    return 0;
}

/* In an incident, the rest is worth having without the ledger. */
static bool try_onset(struct task *task, const struct project *one, const struct deployment *deployment,
                      struct onset *out)
{
    struct error err;
    if (read_onset(task, one, deployment, out, &err) == 0)
        return true;
    terminal_warn_of(&err);
    return false;
}

static int open_files(struct task *task, struct error *err)
{
    const char *rows = option_text(task->invocation, "rows"),
               *repair = option_text(task->invocation, "repair");
    if (rows && draft_open(&task->listeners.rows.draft, rows, err) != 0)
        return -1;
    return repair ? draft_open(&task->repair, repair, err) : 0;
}

static int finish_files(struct task *task, const struct diff_result *result, const char *script,
                        struct error *err)
{
    progress_clear(&task->listeners.progress);
    if (option_text(task->invocation, "rows") && rows_file_finish(&task->listeners.rows, result, err) != 0)
        return -1;
    if (!script)
        return 0;
    return draft_write(&task->repair, script, strlen(script), err) == 0 ? draft_commit(&task->repair, err)
                                                                        : -1;
}

static int explain_one(struct task *task, struct report *report, struct error *err)
{
    const struct explain_options *options = &task->options;
    struct arena *arena = task->invocation->arena;
    struct explanation *explanation = ARENA_NEW(arena, struct explanation);
    struct inspection inspection = {0};
    struct onset onset = {0};
    if (options->project)
        live_inspect(options->project, &options->sides, arena, &inspection);
    if (inspection_refuse_echo(&inspection, err) != 0 || open_files(task, err) != 0 ||
        explain_run(options, arena, explanation, err) != 0 ||
        (explanation->diff.equal && inspection_refuse_doubt(&inspection, err) != 0) ||
        finish_files(task, &explanation->diff, explanation->repair.script, err) != 0)
        return -1;
    bool dated = options->project && try_onset(task, options->project, &inspection.deployment, &onset);
    terminal_warn(&explanation->diff.warnings);
    report_of_explanation(report, arena, explanation, dated ? &onset : NULL,
                          option_text(task->invocation, "repair"));
    return 0;
}

static int refuse_echoes(const struct task *task, const struct inspection *inspections, struct error *err)
{
    const struct project_list *results = &task->options.project->results;
    const char *chosen = option_text(task->invocation, "result");
    for (size_t i = 0; i < results->count; i++) {
        const struct project *one = &results->items[i];
        if ((!chosen || text_same(chosen, one->result.name)) &&
            inspection_refuse_echo(&inspections[i], err) != 0)
            return live_results_blame(one, err);
    }
    return 0;
}

static size_t place_of(const struct project *project, const struct explanation *explanation)
{
    return (size_t)(project_find_result(project, explanation->project->result.name) - project->results.items);
}

static void warn_of_result(struct arena *arena, const struct explanation *explanation)
{
    struct strings warnings = {0};
    LIST_EACH (warning, &explanation->diff.warnings)
        LIST_ADD(arena, &warnings,
                 arena_printf(arena, "%s: %s", explanation->project->result.name, *warning));
    terminal_warn(&warnings);
}

static int explain_several(struct task *task, struct report *report, struct error *err)
{
    const struct invocation *invocation = task->invocation;
    const struct project *project = task->options.project;
    struct arena *arena = invocation->arena;
    const struct inspection *inspections = live_inspect_each(project, arena);
    struct onset *onsets = ARENA_ARRAY(arena, struct onset, project->results.count);
    struct explanations all;
    if (refuse_echoes(task, inspections, err) != 0 || open_files(task, err) != 0 ||
        explain_results(&task->options, option_text(invocation, "result"), arena, &all, err) != 0)
        return -1;
    LIST_EACH (each, &all)
        if ((*each)->diff.equal && inspection_refuse_doubt(&inspections[place_of(project, *each)], err) != 0)
            return live_results_blame((*each)->project, err);
    if (finish_files(task, &all.items[0]->diff, all.repair.script, err) != 0)
        return -1;
    bool dated = true;
    for (size_t i = 0; i < all.count; i++) {
        const struct explanation *each = all.items[i];
        if (dated && !each->diff.equal)
            dated =
                try_onset(task, each->project, &inspections[place_of(project, each)].deployment, &onsets[i]);
        warn_of_result(arena, each);
    }
    report_of_explanations(report, arena, &all, dated ? onsets : NULL, option_text(invocation, "repair"));
    return 0;
}

static int run(const struct invocation *invocation, struct report *report, struct error *err)
{
    struct task task = {invocation, .listeners.progress = progress_start(invocation)};
    struct explain_options *options = &task.options;
    options->diff = (struct diff_options){.on_progress = on_progress,
                                          .on_row = option_text(invocation, "rows") ? on_row : NULL,
                                          .context = &task.listeners};
    int status = read_options(invocation, options, err);
    if (status == 0)
        status = has_results(options) ? explain_several(&task, report, err) : explain_one(&task, report, err);
    progress_clear(&task.listeners.progress);
    ledger_close(task.ledger);
    draft_close(&task.repair);
    rows_file_close(&task.listeners.rows);
    return status;
}

static const struct option_group explaining_options = {
    "Explaining",
    (const struct option[]){
        {"result", 0, "NAME", "explain and repair just this one of the project's results"},
        {"repair", 0, "FILE", "write SQL that makes the incremental table equal to the rebuild"},
        {"trust", 0, "NAME,NAME", "triggers, rules and generated keys that need not stop a repair"},
        {"max-queries", 0, "N", "rebuild queries to spend on finding batches (default 100; 0 for none)"},
        {0},
    }};

const struct command explain_command = {
    .name = "explain",
    .summary = "say where a difference lies, what caused it, and how to repair it",
    .usage = "lockstep explain [PROJECT] [OPTIONS]\n"
             "lockstep explain INCREMENTAL REBUILD [-k COL,COL] [OPTIONS]",
    .examples = "lockstep explain --repair repair.sql\n"
                "lockstep explain postgresql://localhost/shop monthly_revenue rebuild.sql",
    .description = "Compares a project's live results, or two sides as `diff` does, and exits as that would. "
                   "It tells where\n"
                   "the wrong keys gather and what shape they have; with a project, also which batch they "
                   "come from and\n"
                   "since when. It only reads.",
    .groups = {&explaining_options, &project_options, &rule_options, &file_options, &engine_options,
               &breakdown_options, &output_options},
    .run = run,
};
