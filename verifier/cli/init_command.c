#include "verifier/cli/command.h"
#include "verifier/project/init.h"
#include "verifier/project/project.h"

static void report_of_init(struct report *report, struct arena *arena, const struct init_result *result)
{
    report_start(report, arena, "lockstep init", "pass", EXIT_PASSED);
    json_put(report->json, "files", json_of_strings(&result->files));
    json_put(report->json, "sources", json_of_strings(&result->sources));
    report_say(report, BLOCK_VERDICT, TONE_GOOD, "Wrote %s", strings_join(arena, &result->files, ", "));
    report_say(report, BLOCK_PARAGRAPH, TONE_PLAIN, "Sources: %s",
               result->sources.count ? strings_join(arena, &result->sources, ", ")
                                     : "none could be guessed; name them with --source");
    report_say(report, BLOCK_PARAGRAPH, TONE_PLAIN,
               "Next: check each guess, put your job in job.sql and its rebuild in rebuild.sql, and run "
               "`lockstep test`.");
}

static int run(const struct invocation *invocation, struct report *report, struct error *err)
{
    const char *path = option_text(invocation, "file");
    struct init_result result;
    uint64_t seed_rows = 0;
    if (invocation->operands.count != 2)
        return FAIL(err, "For example: lockstep init postgresql://localhost/shop monthly_revenue",
                    "init takes a URL and the table that the job keeps");
    if (option_count(invocation, "seed-rows", 1, &seed_rows, err) != 0)
        return -1;
    struct init_options options = {invocation->operands.items[0], invocation->operands.items[1],
                                   path ? path : PROJECT_FILE, option_all(invocation, "source"), seed_rows};
    if (project_init(&options, invocation->arena, &result, err) != 0)
        return -1;
    report_of_init(report, invocation->arena, &result);
    return 0;
}

static const struct option_group init_options = {
    "Writing the project",
    (const struct option[]){
        {"file", 'f', "FILE",
         "the project file to write (default: " PROJECT_FILE "); the rest goes beside it"},
        {"source", 0, "TABLE", "a table that feeds the result; repeat it for each (default: guessed)"},
        {"seed-rows", 0, "N", "copy this many real rows from each source as its seed (default: none)"},
        {0},
    }};

const struct command init_command = {
    .name = "init",
    .summary = "write a project file from a database's catalog",
    .usage = "lockstep init URL TABLE [OPTIONS]",
    .examples = "lockstep init postgresql://localhost/shop monthly_revenue\n"
                "lockstep init sqlite:shop.db monthly_revenue --source sale_changes --seed-rows 20",
    .description =
        "Reads the catalog, and writes a commented project file and a schema file for the table that an "
        "incremental\n"
        "job keeps. Sources and their roles are guesses, each marked as one. It overwrites nothing.",
    .groups = {&init_options, &output_options},
    .run = run,
};
