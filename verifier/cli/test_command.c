#include "common/base/secret.h"
#include "common/os/interrupt.h"
#include "verifier/cli/recording.h"
#include "verifier/cli/several_projects.h"
#include "verifier/cli/terminal.h"
#include "verifier/report/views/test_report.h"

#include <stdio.h>

static void on_progress(void *context, const char *phase, double done, size_t runs)
{
    char detail[48];
    if (!progress_due(context, phase))
        return;
    snprintf(detail, sizeof detail, "%zu comparisons", runs);
    progress_draw(context, done, detail);
}

static int read_options(const struct invocation *invocation, struct test_options *options, struct error *err)
{
    const char *depth = option_text(invocation, "depth");
    uint64_t histories = HISTORIES_BY_COST, jobs = JOBS_BY_SANDBOX;
    if (depth && !text_same(depth, "quick") && !text_same(depth, "full"))
        return option_invalid(invocation, "depth", "quick or full", err);
    if (option_count(invocation, "seed", 0, &options->seed, err) != 0 ||
        option_count(invocation, "histories", 0, &histories, err) != 0 ||
        option_count(invocation, "jobs", 1, &jobs, err) != 0 || run_clock(&options->now, err) != 0 ||
        option_duration(invocation, "budget", &options->budget, err) != 0)
        return -1;
    if (option_text(invocation, "budget")) /* to the test, 0 means no limit */
        options->budget = MAX_OF(options->budget, 1);
    options->histories = histories;
    options->jobs = jobs;
    options->strength = option_text(invocation, "strength") != NULL;
    options->no_shrink = option_text(invocation, "no-shrink") != NULL;
    if (depth)
        options->depth = text_same(depth, "quick") ? DEPTH_QUICK : DEPTH_FULL;
    return 0;
}

static const char *replay_command(const struct invocation *invocation, const char *file)
{
    struct arena *arena = invocation->arena;
    const char *sandbox = option_text(invocation, "sandbox");
    struct buffer command = {0};
    buffer_add_text(&command, "lockstep test");
    if (file)
        buffer_printf(&command, " -f %s", text_for_shell(arena, file));
    if (sandbox)
        buffer_printf(&command, " --sandbox %s", text_for_shell(arena, secret_hide(arena, sandbox)));
    return arena_take(arena, &command);
}

/* What the tests of several projects share. */
struct testing {
    const struct invocation *invocation;
    struct test_options options;
    struct progress progress;
};

static int test_project(void *context, const char *path, const struct project *project, struct report *report,
                        struct error *err)
{
    struct testing *testing = context;
    const struct invocation *invocation = testing->invocation;
    struct test_options options = testing->options;
    struct test_result result;
    struct recording recording;
    options.state = project_state_folder(invocation, project);
    testing->progress = progress_start(invocation);
    int status = recording_open(invocation, project, options.scenarios.count ? RUN_SCENARIO : RUN_TEST,
                                &recording, err);
    if (status != 0)
        goto done;
    status = test_run(project, &options, invocation->arena, &result, err);
    progress_clear(&testing->progress);
    if (status == 0) {
        terminal_warn(&result.warnings);
        report_of_test(report, invocation->arena, &result, replay_command(invocation, path));
        recording_take(&recording, report);
        status = recording_save(invocation, &recording, err);
    } else if (!interrupt_signalled()) { /* to be stopped is no evidence either way */
        report_of_error(report, invocation->arena, "lockstep test", err);
        recording_take(&recording, report);
        recording_save(invocation, &recording, err);
    }
done:
    recording_close(&recording);
    return status;
}

static int run(const struct invocation *invocation, struct report *report, struct error *err)
{
    struct testing testing = {invocation,
                              {.sandbox = option_text(invocation, "sandbox"),
                               .seed = 1,
                               .on_progress = on_progress,
                               .context = &testing.progress}};
    struct strings projects = {0};
    struct chosen_projects chosen;
    LIST_EACH (operand, &invocation->operands) {
        bool is_project = path_is_folder(*operand) || file_is_project(*operand);
        LIST_ADD(invocation->arena, is_project ? &projects : &testing.options.scenarios, *operand);
    }
    if (read_options(invocation, &testing.options, err) != 0 ||
        projects_choose(invocation, &projects, &chosen, err) != 0)
        return -1;
    if (chosen.found.count > 1 && recording_refuse_one_file(invocation, err) != 0)
        return -1;
    unsigned uses = USE_SANDBOX | (testing.options.sandbox ? 0 : USE_OWN_SANDBOX);
    return projects_run(invocation, &chosen, &(struct project_command){uses, test_project, &testing}, report,
                        err);
}

static const struct option_group test_options = {
    "Testing",
    (const struct option[]){
        {"sandbox", 0, "WHERE", "sqlite, duckdb, postgres, files or a URL, in place of the project's",
         "sqlite duckdb postgres files"},
        {"seed", 0, "N", "the same seed gives the same histories (default 1)"},
        {"histories", 0, "N", "random and guided histories to play (default: until they reach nothing new)"},
        {"depth", 0, "DEPTH",
         "quick plays only the essential scripts (the default for dbt and warehouses); full plays all",
         "quick full"},
        {"jobs", 'j', "N",
         "histories to play at once (default: one for each core; 1 for commands and warehouses)"},
        {"strength", 0, NULL, "then break the job on purpose, and list the faults that no history caught"},
        {"no-shrink", 0, NULL, "report a failing history as it is, without looking for a shorter one"},
        {"budget", 0, "DURATION", "start nothing new after this long"},
        {0},
    }};

const struct command test_command = {
    .name = "test",
    .summary = "drive the real job through corrections, replays and crashes in a sandbox",
    .usage = "lockstep test [PROJECT|FOLDER...] [SCENARIO.yml...] [OPTIONS]",
    .examples = "lockstep test\n"
                "lockstep test -f revenue/lockstep.yml --seed 7 --format junit -o report.xml",
    .description =
        "Sets the project up in a throwaway database, sends changes to its sources, runs the job, and "
        "compares\n"
        "its result with the rebuild after every run. Each failure is shrunk to a few steps and saved as a\n"
        "scenario. With scenarios named, plays only those. It never connects to the live database.\n"
        "Exits 0 on a pass, 1 on a finding, and 3 if the evidence is short. A folder with no project file\n"
        "stands for all the projects below it; of several, the gravest gives the exit status.",
    .groups = {&project_options, &test_options, &recording_options, &output_options},
    .run = run,
};
