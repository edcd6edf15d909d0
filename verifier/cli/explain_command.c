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

static int read_project(const struct invocation *invocation, struct explain_options *out, struct error *err)
{
    struct project *project = ARENA_NEW(invocation->arena, struct project);
    if (project_load_named(invocation, USE_LIVE, project, err) != 0)
        return -1;
    project_narrow(project, option_text(invocation, "where"), invocation->arena);
    out->project = project;
    out->diff.rules = project->rules;
    out->partition = out->partition ? out->partition : project->partition;
    return live_sides(project, &out->sides, err) == 0
               ? comparison_read_files(invocation, &out->sides.csv, err)
               : -1;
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
    if ((of_project ? read_project(invocation, out, err)
                    : comparison_read_sides(invocation, &out->sides, err)) != 0 ||
        comparison_read_options(invocation, &out->diff, err) != 0 ||
        option_count(invocation, "max-queries", 0, &most_queries, err) != 0 ||
        option_check_output(invocation, "rows", err) != 0 ||
        option_check_output(invocation, "repair", err) != 0)
        return -1;
    out->most_queries = most_queries;
    return 0;
}

/* A project's own SQL is as much an input as an operand is. */
static int refuse_project_file(const struct invocation *invocation, const struct project *project,
                               struct error *err)
{
    const char *path = option_text(invocation, "repair");
    struct strings files = {0};
    if (!project || !path)
        return 0;
    LIST_EACH (file, &project->setup)
        LIST_ADD(invocation->arena, &files, path_join(invocation->arena, project->folder, *file));
    for (const struct job_spec *job = project->jobs; job < project->jobs + SIDES; job++) {
        job_files(project, job, invocation->arena, &files);
        if (job->result)
            LIST_ADD(invocation->arena, &files, path_join(invocation->arena, project->folder, job->result));
        if (job->live)
            LIST_ADD(invocation->arena, &files, path_join(invocation->arena, project->folder, job->live));
    }
    LIST_EACH (file, &files)
        if (file_same(path, *file))
            return FAIL(err, "Choose another file.",
                        "--repair would overwrite %s, which is part of the project", path);
    return 0;
}

static int read_onset(const struct invocation *invocation, const struct project *project,
                      const struct deployment *deployment, struct ledger **ledger, struct onset *out,
                      struct error *err)
{
    struct project_fingerprint fingerprint;
    struct runs runs = {0};
    const struct run_record *record;
    if (ledger_open(project_state_folder(invocation, project), LEDGER_READ, ledger, err) != 0 ||
        ledger_list(*ledger, (struct run_filter){project->name, RUN_SHADOW, .verdicts = CONCLUSIVE},
                    invocation->arena, &runs, err) != 0)
        return -1;
    if (!runs.count || runs.items[0].comparison != VERDICT_CLEAN)
        return episode_find(*ledger, &runs, invocation->arena, &out->episode, err);
    if (ledger_record(*ledger, runs.items, &record, err) != 0)
        return -1;
    project_fingerprint(project, invocation->arena, &fingerprint);
    out->last_clean = runs.items;
    out->changed_since = changes_since(invocation->arena, record, &fingerprint, deployment);
    return 0;
}

static int inspect(const struct invocation *invocation, const struct explain_options *options,
                   struct inspection *out, struct error *err)
{
    if (options->project)
        live_inspect(options->project, &options->sides, invocation->arena, out);
    return inspection_refuse_echo(out, err);
}

static int run(const struct invocation *invocation, struct report *report, struct error *err)
{
    const char *rows_path = option_text(invocation, "rows"), *repair_path = option_text(invocation, "repair");
    struct listeners listeners = {.progress = progress_start(invocation)};
    struct explain_options options = {
        .diff = {.on_progress = on_progress, .on_row = rows_path ? on_row : NULL, .context = &listeners}};
    struct explanation *explanation = ARENA_NEW(invocation->arena, struct explanation);
    struct draft repair = {0};
    struct ledger *ledger = NULL;
    struct onset onset = {0};
    struct inspection inspection = {0};
    int status = -1;
    if (read_options(invocation, &options, err) != 0 ||
        refuse_project_file(invocation, options.project, err) != 0 ||
        inspect(invocation, &options, &inspection, err) != 0 ||
        (rows_path && draft_open(&listeners.rows.draft, rows_path, err) != 0) ||
        (repair_path && draft_open(&repair, repair_path, err) != 0) ||
        explain_run(&options, invocation->arena, explanation, err) != 0 ||
        (explanation->diff.equal && inspection_refuse_doubt(&inspection, err) != 0) ||
        (rows_path && rows_file_finish(&listeners.rows, &explanation->diff, err) != 0) ||
        (repair_path &&
         (draft_write(&repair, explanation->repair.script, strlen(explanation->repair.script), err) != 0 ||
          draft_commit(&repair, err) != 0)))
        goto done;

    progress_clear(&listeners.progress);
    /* In an incident, the rest is worth having without the ledger. */
    bool dated = options.project &&
                 read_onset(invocation, options.project, &inspection.deployment, &ledger, &onset, err) == 0;
    if (options.project && !dated)
        terminal_warn_of(err);
    terminal_warn(&explanation->diff.warnings);
    report_of_explanation(report, invocation->arena, explanation, dated ? &onset : NULL, repair_path);
    status = 0;
done:
    progress_clear(&listeners.progress);
    ledger_close(ledger);
    draft_close(&repair);
    rows_file_close(&listeners.rows);
    return status;
}

static const struct option_group explaining_options = {
    "Explaining",
    (const struct option[]){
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
