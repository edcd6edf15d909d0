#include "verifier/cli/comparison.h"
#include "verifier/cli/project_options.h"
#include "verifier/cli/terminal.h"
#include "verifier/report/views/ledger_report.h"

#define RUNS_SHOWN 20

/* With --state, a ledger can be read where no project file is. */
static bool needs_project(const struct invocation *invocation)
{
    return !option_text(invocation, "state") || option_text(invocation, "file") ||
           invocation->operands.count || project_file_in(".", invocation->arena);
}

static int name_only_project(struct ledger *ledger, struct arena *arena, const char **name, struct error *err)
{
    struct strings names = {0};
    if (ledger_projects(ledger, arena, &names, err) != 0)
        return -1;
    if (!names.count)
        return FAIL(err, "Check --state, or record a run with `lockstep shadow`.", "%s holds no runs",
                    ledger_path(ledger));
    *name = names.items[0];
    return names.count == 1 ? 0
                            : FAIL(err, "Choose one with --project.", "%s holds runs of %s",
                                   ledger_path(ledger), strings_join(arena, &names, ", "));
}

static int list_runs(const struct invocation *invocation, const struct project *project,
                     struct ledger *ledger, struct report *report, struct error *err)
{
    static const char *const kinds[] = {RUN_SHADOW, RUN_TEST, RUN_SCENARIO, RUN_CHECK, NULL};
    const char *name = option_text(invocation, "project");
    struct run_filter filter = {name ? name : project->name, option_text(invocation, "kind")};
    struct run_history history;
    uint64_t limit = RUNS_SHOWN;
    if (filter.kind && text_index(kinds, filter.kind) == NOT_FOUND)
        return option_invalid(invocation, "kind", "shadow, test, scenario or check", err);
    if (option_count(invocation, "limit", 0, &limit, err) != 0 ||
        (!filter.project && name_only_project(ledger, invocation->arena, &filter.project, err) != 0))
        return -1;
    filter.limit = limit;
    filter.result = option_text(invocation, "result");
    const struct project *chosen;
    if (filter.result && text_same(filter.project, project->name) &&
        comparison_choose_result(invocation, project, &chosen, err) != 0)
        return -1;
    if (history_read(ledger, filter, invocation->arena, &history, err) != 0)
        return -1;
    report_of_history(report, invocation->arena, &history);
    return 0;
}

static int import_runs(const struct invocation *invocation, const struct strings *paths,
                       struct ledger *ledger, struct report *report, struct error *err)
{
    struct import_result result;
    if (ledger_import(ledger, paths, invocation->arena, &result, err) != 0)
        return -1;
    terminal_warn(&result.warnings);
    report_of_import(report, invocation->arena, ledger_path(ledger), &result);
    return 0;
}

static int run(const struct invocation *invocation, struct report *report, struct error *err)
{
    struct invocation own = *invocation;
    struct project project = {0};
    struct ledger *ledger;
    struct strings paths = {0};
    bool importing = own.operands.count && text_same(own.operands.items[0], "import");
    if (importing) {
        paths = (struct strings){own.operands.items + 1, own.operands.count - 1};
        own.operands.count = 0;
    }
    if (importing && !paths.count)
        return FAIL(err, "Name the files that --record wrote, or their folder.",
                    "there is nothing to import");
    if ((needs_project(&own) && project_load_named(&own, USE_NAME, &project, err) != 0) ||
        ledger_open(project_state_folder(&own, &project), importing ? LEDGER_WRITE : LEDGER_READ, &ledger,
                    err) != 0)
        return -1;
    int status = importing ? import_runs(&own, &paths, ledger, report, err)
                           : list_runs(&own, &project, ledger, report, err);
    ledger_close(ledger);
    return status;
}

static const struct option_group listing_options = {
    "Listing",
    (const struct option[]){
        {"limit", 0, "N", "runs to list (default 20)"},
        {"kind", 0, "KIND", "list only shadow, test, scenario or check runs", "shadow test scenario check"},
        {"project", 0, "NAME", "which project, in a ledger that holds several"},
        {"result", 0, "NAME", "tell of just this one of the project's results"},
        {0},
    }};

const struct command history_command = {
    .name = "history",
    .summary = "list the recorded runs, or import some",
    .usage = "lockstep history [PROJECT] [OPTIONS]\n"
             "lockstep history import PATH... [OPTIONS]",
    .examples = "lockstep history\n"
                "lockstep history import records/",
    .description =
        "Lists the runs in the ledger, and shows when a difference first appeared and whether it is\n"
        "growing. `import` merges files that --record wrote, in any order and any number of times.",
    .groups = {&project_options, &listing_options, &output_options},
    .run = run,
};
