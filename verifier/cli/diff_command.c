#include "common/os/file.h"
#include "verifier/cli/comparison.h"
#include "verifier/cli/project_options.h"
#include "verifier/live/inspection.h"
#include "verifier/live/results.h"
#include "verifier/report/views/diff_report.h"
#include "verifier/report/views/result_parts.h"

struct listeners {
    struct progress progress;
    struct rows_file rows;
    const char *partition, *role; /* the second is what named it */
    struct partitions partitions;
};

static void on_progress(void *context, const struct diff_progress *state)
{
    comparison_show_progress(&((struct listeners *)context)->progress, state);
}

static int planned(void *context, const struct diff_result *result, struct error *err)
{
    struct listeners *listeners = context;
    return diff_require_column(result, listeners->role, listeners->partition, &listeners->partitions.column,
                               err);
}

static int on_row(void *context, const struct diff_result *result, const struct diff_row *row,
                  struct error *err)
{
    struct listeners *listeners = context;
    if (listeners->partition)
        partitions_add_difference(&listeners->partitions, row);
    return listeners->rows.draft.path ? rows_file_add(&listeners->rows, result, row, err) : 0;
}

/* Two sides that are named on the command line, or one of a project's results. */
struct subject {
    struct diff_options options;
    struct sides_spec spec;
    const struct project *one;
    struct live_results *live;
};

static int open_sides(const struct subject *subject, struct arena *arena, struct sides *out,
                      struct error *err)
{
    if (!subject->one)
        return sides_open(&subject->spec, arena, out, err);
    if (live_results_resolve(subject->live, subject->one, out, err) != 0)
        return -1;
    return live_results_start(subject->live, subject->one, out, err);
}

static int compare(const struct invocation *invocation, const struct subject *subject, struct report *report,
                   struct error *err)
{
    const char *rows_path = option_text(invocation, "rows");
    struct listeners listeners = {.progress = progress_start(invocation),
                                  .partition = option_text(invocation, "partition")};
    struct diff_options options = subject->options;
    listeners.role = listeners.partition ? "--partition" : "partition";
    if (!listeners.partition && subject->one)
        listeners.partition = subject->one->partition;
    options.on_progress = on_progress;
    options.context = &listeners;
    if (rows_path || listeners.partition)
        options.on_row = on_row;
    if (listeners.partition)
        options.watcher.planned = planned;
    struct diff_result result;
    struct sides sides = {0};
    int status = -1;
    if (option_check_output(invocation, "rows", err) != 0 ||
        (rows_path && draft_open(&listeners.rows.draft, rows_path, err) != 0) ||
        open_sides(subject, invocation->arena, &sides, err) != 0 ||
        diff_run(sides.inputs, &options, invocation->arena, &result, err) != 0 ||
        (rows_path && rows_file_finish(&listeners.rows, &result, err) != 0))
        goto done;

    progress_clear(&listeners.progress);
    if (listeners.partition)
        partitions_write(&listeners.partitions, invocation->arena, &result);
    if (option_text(invocation, "no-values"))
        diff_withhold_values(&result);
    sides_warn_if_identical(&sides, invocation->arena, &result);
    terminal_warn(&result.warnings);
    report_of_diff(report, invocation->arena, &result);
    status = 0;
done:
    progress_clear(&listeners.progress);
    sides_close(&sides);
    rows_file_close(&listeners.rows);
    partitions_free(&listeners.partitions);
    return status;
}

static bool names_project(const struct invocation *invocation)
{
    const struct strings *operands = &invocation->operands;
    if (!operands->count)
        return option_text(invocation, "file") || option_text(invocation, "result") ||
               project_file_in(".", invocation->arena);
    const char *first = operands->items[0];
    return operands->count == 1 && (path_is_yaml(first) || project_file_in(first, invocation->arena));
}

static int refuse_options_of_one(const struct invocation *invocation, struct error *err)
{
    const char *name = comparison_option_of_one_result(invocation);
    if (name)
        return FAIL(err, "Choose one with --result NAME.",
                    "--%s is for one result, and the project has several", name);
    return 0;
}

/* A dimension's key is to be read as loosely as the results that go through it are. */
static void loosen_results(const struct invocation *invocation, struct project *project)
{
    LIST_EACH (one, &project->results) {
        one->rules.empty_is_null |= option_text(invocation, "empty-is-null") != NULL;
        one->rules.ignore_case = option_text(invocation, "ignore-case") != NULL;
        one->rules.trim = option_text(invocation, "trim") != NULL;
    }
}

static int compare_result(const struct invocation *invocation, struct subject subject,
                          const struct inspection *inspection, struct report *report, struct error *err)
{
    struct diff_rules *rules = &subject.options.rules;
    *rules = subject.one->rules;
    rules->key = (struct strings){0}; /* -k writes over it */
    strings_add_copies(invocation->arena, &rules->key, &subject.one->rules.key);
    if (inspection_refuse_echo(inspection, err) != 0 ||
        comparison_read_options(invocation, &subject.options, err) != 0 ||
        compare(invocation, &subject, report, err) != 0 ||
        (report->status == EXIT_PASSED && inspection_refuse_doubt(inspection, err) != 0))
        return live_results_blame(subject.one, err);
    return 0;
}

static int compare_results(const struct invocation *invocation, struct live_results *live,
                           const struct inspection *inspections, struct report *report, struct error *err)
{
    const char *chosen = option_text(invocation, "result");
    const struct project *project = live->project;
    struct named_report *parts =
        ARENA_ARRAY(invocation->arena, struct named_report, project->results.count + 1);
    size_t count = 0;
    if (!project->results.count)
        return compare_result(invocation, (struct subject){.one = project, .live = live}, inspections, report,
                              err);
    LIST_EACH (one, &project->results) {
        if (chosen && !text_same(chosen, one->result.name))
            continue;
        parts[count].name = one->result.name;
        if (compare_result(invocation, (struct subject){.one = one, .live = live},
                           &inspections[one - project->results.items], &parts[count++].report, err) == 0)
            continue;
        while (count)
            report_free(&parts[--count].report);
        return -1;
    }
    report_of_parts(report, invocation->arena, "lockstep diff", parts, count);
    report_sum_parts(report, "rows");
    report_sum_parts(report, "keys");
    return 0;
}

static int compare_project(const struct invocation *invocation, struct report *report, struct error *err)
{
    struct project *loaded = ARENA_NEW(invocation->arena, struct project);
    const struct project *chosen, *project;
    struct live_results live;
    if (project_load_named(invocation, USE_LIVE, loaded, err) != 0 ||
        comparison_choose_result(invocation, loaded, &chosen, err) != 0 ||
        (loaded->results.count > 1 && !chosen && refuse_options_of_one(invocation, err) != 0) ||
        comparison_read_options(invocation, &(struct diff_options){0}, err) != 0)
        return -1;
    project_narrow(loaded, option_text(invocation, "where"), invocation->arena);
    loosen_results(invocation, loaded);
    if (live_project(loaded, invocation->arena, &project, err) != 0)
        return -1;
    const struct inspection *inspections = live_inspect_each(project, invocation->arena);
    int status = -1;
    if (live_results_open(project, invocation->arena, &live, err) == 0 &&
        comparison_read_files(invocation, &live.csv, err) == 0) {
        live.project = project; /* in the order of the inspections */
        status = compare_results(invocation, &live, inspections, report, err);
    }
    live_results_close(&live);
    return status;
}

static int compare_operands(const struct invocation *invocation, struct report *report, struct error *err)
{
    struct subject subject = {0};
    if (option_text(invocation, "result") || option_text(invocation, "file"))
        return FAIL(err, "Name a project, or two sides.", "-f and --result are for a project");
    if (comparison_read_sides(invocation, &subject.spec, err) != 0 ||
        comparison_read_options(invocation, &subject.options, err) != 0)
        return -1;
    return compare(invocation, &subject, report, err);
}

static int run(const struct invocation *invocation, struct report *report, struct error *err)
{
    int status = names_project(invocation) ? compare_project(invocation, report, err)
                                           : compare_operands(invocation, report, err);
    if (status != 0 && option_text(invocation, "no-values"))
        connection_withhold_values(err);
    return status;
}

static const struct option_group choosing_options = {
    "Project", (const struct option[]){
                   {"file", 'f', "FILE", "the project file, in place of two sides"},
                   {"result", 0, "NAME", "compare just this one of its results"},
                   {0},
               }};

const struct command diff_command = {
    .name = "diff",
    .summary = "compare two results exactly",
    .usage = "lockstep diff INCREMENTAL REBUILD [-k COL,COL] [OPTIONS]\nlockstep diff [PROJECT] [--result "
             "NAME] [OPTIONS]",
    .examples = "lockstep diff incremental.csv rebuild.csv -k order_id\n"
                "lockstep diff totals/ 'full/*.csv.gz' -k region\n"
                "lockstep diff postgresql://localhost/shop monthly_revenue rebuild.sql -k region,month",
    .description =
        "Compares two multisets of rows, in any order, and exits 0 if they are equal and 1 if not.\n\n"
        "  A side is   FILE           .csv, .tsv, .gz, .zst, .parquet, .jsonl, .json, a pipe, or -\n"
        "         or   FOLDER         or a quoted pattern; folders named COLUMN=VALUE become columns\n"
        "         or   URL RELATION   a table, a query or a .sql file; the second side may leave out the "
        "URL\n"
        "  A URL is    postgresql://...   sqlite:PATH   duckdb:PATH   odbc:CONNECTION-STRING\n"
        "              trino://USER@HOST:PORT/CATALOG/SCHEMA",
    .groups = {&rule_options, &file_options, &engine_options, &breakdown_options, &choosing_options,
               &output_options},
    .run = run,
};
