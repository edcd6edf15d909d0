#include "common/os/interrupt.h"
#include "verifier/cli/comparison.h"
#include "verifier/cli/project_options.h"
#include "verifier/cli/recording.h"
#include "verifier/live/results.h"
#include "verifier/report/views/check_report.h"
#include "verifier/report/views/result_parts.h"

struct checking {
    const struct invocation *invocation;
    const struct project *project; /* with what the flags add */
    const struct project *chosen;  /* by --result, or NULL */
    enum side side;
    struct recording recording;
};

static int load_project(const struct invocation *invocation, struct project *project, struct error *err)
{
    if (comparison_names_sides(invocation))
        return project_load(option_text(invocation, "file"), USE_CHECKS, invocation->arena, project, err);
    if (project_load_named(invocation, USE_LIVE, project, err) != 0)
        return -1;
    project_narrow(project, option_text(invocation, "where"), invocation->arena);
    return 0;
}

static int read_side(const struct checking *checking, const struct project *one, struct sides_spec *out,
                     struct error *err)
{
    *out = (struct sides_spec){0};
    if (comparison_names_sides(checking->invocation))
        return comparison_read_side(checking->invocation, checking->side, out, err);
    if (live_side(one, checking->side, out, err) != 0)
        return -1;
    return comparison_read_files(checking->invocation, &out->csv, err);
}

static bool is_wanted(const struct checking *checking, const struct project *one)
{
    return one->checks.count &&
           (!checking->chosen || text_same(one->result.name, checking->chosen->result.name));
}

/* Before the ledger is opened, so that a mistake in the call leaves nothing behind. */
static int check_call(const struct checking *checking, struct error *err)
{
    size_t wanted = 0;
    struct sides_spec spec;
    if (checking->project->results.count && !checking->chosen && comparison_names_sides(checking->invocation))
        return FAIL(err, "Say whose checks to run on it, with --result NAME.", "%s has several results",
                    checking->project->path);
    EACH_RESULT (one, checking->project) {
        wanted += is_wanted(checking, one);
        if (is_wanted(checking, one) && read_side(checking, one, &spec, err) != 0)
            return -1;
    }
    if (!wanted)
        return FAIL(err, "Add some, as in checks: [{not_null: region}].", "%s has no checks",
                    checking->chosen ? checking->chosen->result.name : checking->project->path);
    return 0;
}

static int check_result(const struct checking *checking, const struct project *one, struct report *report,
                        struct error *err)
{
    const struct invocation *invocation = checking->invocation;
    struct project *with_flags = arena_copy(invocation->arena, one, sizeof *one);
    const struct check_options options = {.project = with_flags,
                                          .on_rebuild = checking->side == REBUILD,
                                          .ledger = checking->recording.ledger,
                                          .no_values = option_text(invocation, "no-values") != NULL,
                                          .timed = option_text(invocation, "profile") != NULL};
    struct checks checks = {0};
    struct sides_spec spec;
    int status = -1;
    if (comparison_read_spellings(invocation, &with_flags->rules, err) == 0 &&
        read_side(checking, one, &spec, err) == 0)
        status = checks_run_on_side(&options, &spec, checking->side, invocation->arena, &checks, err);
    if (status == 0)
        report_of_checks(report, invocation->arena, &checks);
    checks_free(&checks);
    return status == 0 ? 0 : live_results_blame(one, err);
}

static int check_results(const struct checking *checking, struct report *report, struct error *err)
{
    struct arena *arena = checking->invocation->arena;
    struct named_report *parts = ARENA_ARRAY(arena, struct named_report, checking->project->results.count);
    struct strings unchecked = {0};
    size_t count = 0;
    LIST_EACH (one, &checking->project->results) {
        if (!one->checks.count && !checking->chosen)
            LIST_ADD(arena, &unchecked, one->result.name);
        if (!is_wanted(checking, one))
            continue;
        parts[count].name = one->result.name;
        if (check_result(checking, one, &parts[count++].report, err) == 0)
            continue;
        while (count)
            report_free(&parts[--count].report);
        return -1;
    }
    report_of_parts(report, arena, "lockstep check", parts, count);
    json_put(report->json, "unchecked", json_of_strings(&unchecked));
    if (unchecked.count)
        report_say(report, BLOCK_PARAGRAPH, TONE_QUIET, "Without checks: %s.",
                   strings_join(arena, &unchecked, ", "));
    return 0;
}

static int check_and_record(struct checking *checking, struct report *report, struct error *err)
{
    struct recording *recording = &checking->recording;
    int status = checking->project->results.count ? check_results(checking, report, err)
                                                  : check_result(checking, checking->project, report, err);
    if (status != 0)
        return -1;
    recording_take(recording, report);
    return recording_save(checking->invocation, recording, err);
}

static int run(const struct invocation *invocation, struct report *report, struct error *err)
{
    struct project *project = ARENA_NEW(invocation->arena, struct project);
    const char *on = option_text(invocation, "on");
    struct checking checking = {invocation, project,
                                .side = text_same(on, side_names[REBUILD]) ? REBUILD : INCREMENTAL};
    int64_t timeout = 0;
    if (on && !text_same(on, side_names[checking.side]))
        return option_invalid(invocation, "on", "incremental or rebuild", err);
    if (option_duration(invocation, "timeout", &timeout, err) != 0 ||
        load_project(invocation, project, err) != 0 ||
        comparison_choose_result(invocation, project, &checking.chosen, err) != 0 ||
        check_call(&checking, err) != 0)
        return -1;
    interrupt_after(timeout);
    int status = recording_open(invocation, project, RUN_CHECK, &checking.recording, err);
    if (status == 0)
        status = check_and_record(&checking, report, err);
    recording_close(&checking.recording);
    return status;
}

static const struct option_group checking_options = {
    "Checking", (const struct option[]){
                    {"on", 0, "SIDE", "incremental (the default) or rebuild", "incremental rebuild"},
                    {"result", 0, "NAME", "check just this one of the project's results"},
                    {"where", 0, "SQL", "check only these rows"},
                    {"profile", 0, NULL, "also time each check on a sample, to find the slow ones"},
                    {"no-values", 0, NULL, "keep rows and the engine's error text out of the report"},
                    {"timeout", 0, "DURATION", "give up after this long"},
                    {0},
                }};

const struct command check_command = {
    .name = "check",
    .summary = "run the project's checks on a live result, in one scan",
    .usage = "lockstep check [PROJECT] [OPTIONS]\nlockstep check SIDE [-f FILE] [OPTIONS]",
    .examples = "lockstep check\nlockstep check --on rebuild --profile\nlockstep check "
                "postgresql://localhost/shop monthly_revenue",
    .description =
        "Two results can agree and both be nonsense. This runs the `checks` of the project file on its live\n"
        "result, or on a side as for `diff`, and records the run. It exits 1 if a check fails, and 2 if one\n"
        "cannot run; the others still get their true results.",
    .groups = {&checking_options, &project_options, &file_options, &recording_options, &output_options},
    .run = run,
};
