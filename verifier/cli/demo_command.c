#include "common/os/file.h"
#include "verifier/cli/command.h"
#include "verifier/report/views/test_report.h"
#include "verifier/test/campaign/embedded.h"

#include <unistd.h>

#define FAULTY_JOB "jobs/bug-replay.sql"
#define MENDED_JOB "jobs/sound.sql"

static int unpack(const char *folder, struct arena *arena, struct error *err)
{
    for (const struct embedded_file *file = demo_files; file->path; file++) {
        const char *path = path_join(arena, folder, file->path);
        if (folder_make(path_folder(arena, path), err) != 0 ||
            file_write(path, file->text, strlen(file->text), err) != 0)
            return -1;
    }
    return 0;
}

static int test_job(const char *folder, const char *job, struct arena *arena, struct test_result *result,
                    struct error *err)
{
    struct project *project = ARENA_NEW(arena, struct project);
    if (project_load(folder, USE_SANDBOX, arena, project, err) != 0)
        return -1;
    project->jobs[INCREMENTAL].run = (struct strings){0};
    LIST_ADD(arena, &project->jobs[INCREMENTAL].run, job);
    return test_run(
        project,
        &(struct test_options){
            .state = folder, .now = clock_now(), .seed = 1, .jobs = 1, .histories = HISTORIES_BY_COST},
        arena, result, err);
}

static const char *embedded_text(const char *path)
{
    const struct embedded_file *file = demo_files;
    while (file->path && !text_same(file->path, path))
        file++;
    return file->text ? file->text : "";
}

/* The lines of the mended job that the faulty one lacks, comments apart. */
static const char *mending(struct arena *arena)
{
    struct buffer added = {0};
    for (const char *line = embedded_text(MENDED_JOB); *line; line += strcspn(line, "\n") + 1) {
        const char *text = arena_copy(arena, line, strcspn(line, "\n"));
        if (!text_starts(text, "--") && !strstr(embedded_text(FAULTY_JOB), text))
            buffer_printf(&added, "+ %s\n", text);
    }
    return arena_take(arena, &added);
}

static void tell(struct report *report, struct arena *arena, const struct test_result *faulty,
                 const struct test_result *mended)
{
    struct report parts[2];
    report_of_test(&parts[0], arena, faulty, NULL);
    report_of_test(&parts[1], arena, mended, NULL);
    report_start(report, arena, "lockstep demo", "pass", EXIT_PASSED);
    json_put(report->json, "faulty", parts[0].json);
    json_put(report->json, "mended", parts[1].json);
    report_say(report, BLOCK_HEADING, TONE_PLAIN,
               "A job keeps revenue by region and month, adding in each batch of sales as it arrives:");
    report_say(report, BLOCK_CODE, TONE_PLAIN, "%s", strchr(embedded_text(FAULTY_JOB), '\n') + 1);
    report_say(report, BLOCK_PARAGRAPH, TONE_PLAIN,
               "`lockstep test` runs it in a sandbox, and holds it against a full rebuild after every run.");
    report_say(report, BLOCK_HEADING, TONE_BAD, "%s", parts[0].blocks.items[0]->text);
    report_finding(report, faulty, 0, NULL);
    report_say(report, BLOCK_HEADING, TONE_PLAIN, "The mended job remembers which changes it has applied:");
    report_say(report, BLOCK_CODE, TONE_PLAIN, "%s", mending(arena));
    parts[1].blocks.items[0]->kind = BLOCK_HEADING;
    LIST_EACH (block, &parts[1].blocks)
        LIST_ADD(arena, &report->blocks, *block);
    report_say(report, BLOCK_PARAGRAPH, TONE_PLAIN,
               "To try your own job, start with: lockstep init URL TABLE");
    LIST_ADD(arena, &report->cases,
             (struct report_case){.name = "the faulty job fails, and the mended one passes"});
}

static int run(const struct invocation *invocation, struct report *report, struct error *err)
{
    struct arena *arena = invocation->arena;
    struct private_folder folder = {0};
    struct test_result faulty, mended;
    if (invocation->operands.count)
        return FAIL(err, "Run just `lockstep demo`.", "demo takes no operands");
    bool ran = private_folder_make(&folder, arena, geteuid(), err) == 0 &&
               unpack(folder.path, arena, err) == 0 &&
               test_job(folder.path, FAULTY_JOB, arena, &faulty, err) == 0 &&
               test_job(folder.path, MENDED_JOB, arena, &mended, err) == 0;
    private_folder_remove(&folder);
    if (!ran)
        return -1;
    if (faulty.verdict != TEST_FAIL || mended.verdict != TEST_PASS)
        return FAIL(err, "This build is faulty; run scripts/test.",
                    "the demo's two jobs did not give their known verdicts");
    struct suspect *suspect = &faulty.findings.items[0].items[0].diagnosis.suspect;
    if (suspect->file) /* its folder is gone */
        suspect->file = FAULTY_JOB;
    invocation_note_database(invocation, "a sandbox in sqlite");
    tell(report, arena, &faulty, &mended);
    return 0;
}

const struct command demo_command = {
    .name = "demo",
    .summary = "see a job that counts a retried batch twice caught, and then mended",
    .usage = "lockstep demo [OPTIONS]",
    .examples = "lockstep demo",
    .description = "Tests a small faulty job and its mended form in a SQLite sandbox. It needs nothing but "
                   "this program.",
    .groups = {&output_options},
    .run = run,
};
