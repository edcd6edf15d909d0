#include "common/os/interrupt.h"
#include "common/os/workers.h"
#include "verifier/cli/several_projects.h"
#include "verifier/cli/terminal.h"
#include "verifier/report/views/projects_report.h"
#include "verifier/report/views/status_report.h"

/* Unlike in `gate`, a folder that has a project of its own is searched too. */
static int find_projects(const struct invocation *invocation, struct found_projects *out, struct error *err)
{
    struct arena *arena = invocation->arena;
    struct strings named = option_all(invocation, "file"), folders = {0};
    LIST_EACH (operand, &invocation->operands)
        LIST_ADD(arena, &named, *operand);
    if (!named.count)
        LIST_ADD(arena, &named, ".");
    LIST_EACH (path, &named) {
        if (path_is_folder(*path))
            LIST_ADD(arena, &folders, *path);
        else
            projects_add_named(*path, arena, out);
    }
    return projects_search(&folders, arena, out, err);
}

/* Each worker takes the next project that is left. */
struct survey {
    const struct invocation *invocation;
    int64_t now;
    struct project_status *projects;
    size_t count;
    atomic_size_t taken;
    struct arena *arenas; /* one for each worker */
};

static int read_project(const struct invocation *invocation, int64_t now, struct project_status *out,
                        struct error *err)
{
    struct project *project = &out->project;
    struct ledger *ledger;
    if (project_load_whole(invocation, out->path, USE_FINGERPRINT | USE_EVIDENCE, project, err) != 0 ||
        ledger_open(project_state_folder(invocation, project), LEDGER_JUDGE, &ledger, err) != 0)
        return -1;
    int status = standing_read(project, ledger, now, invocation->arena, &out->standing, err);
    ledger_close(ledger);
    return status;
}

static int read_projects(void *context, size_t worker, struct error *err)
{
    struct survey *survey = context;
    struct invocation own = *survey->invocation;
    own.arena = &survey->arenas[worker];
    for (size_t next; (next = atomic_fetch_add(&survey->taken, 1)) < survey->count;) {
        struct project_status *one = &survey->projects[next];
        struct error trouble;
        if (interrupt_check(err) != 0)
            return -1;
        if (!one->trouble && read_project(&own, survey->now, one, &trouble) != 0)
            one->trouble = arena_copy(own.arena, &trouble, sizeof trouble);
    }
    return 0;
}

static int read_all(struct survey *survey, struct error *err)
{
    struct arena *arena = survey->invocation->arena;
    atomic_bool failed = false;
    struct crew crew = {MIN_OF(workers_available(), survey->count), read_projects, .context = survey,
                        .failed = &failed};
    survey->arenas = ARENA_ARRAY(arena, struct arena, crew.count);
    int status = workers_run(&crew, err);
    for (size_t i = 0; i < crew.count; i++)
        arena_adopt(arena, &survey->arenas[i]);
    return status;
}

/* In the order found, so that the report does not depend on the workers. */
static void review_all(const struct survey *survey)
{
    const struct invocation *invocation = survey->invocation;
    struct map claims = {0};
    for (struct project_status *one = survey->projects; one < survey->projects + survey->count; one++) {
        struct error trouble;
        if (!one->trouble && project_claim_ledger(invocation, &one->project, &claims, &trouble) != 0)
            one->trouble = arena_copy(invocation->arena, &trouble, sizeof trouble);
        if (!one->trouble)
            project_note_databases(invocation, &one->project);
        else if (invocation->format != FORMAT_TEXT || invocation->output) /* or it would be shown twice */
            terminal_complain(one->trouble);
    }
}

static int run(const struct invocation *invocation, struct report *report, struct error *err)
{
    struct found_projects found = {0};
    struct survey survey = {invocation};
    if (run_clock(&survey.now, err) != 0 || find_projects(invocation, &found, err) != 0)
        return -1;
    survey.projects = ARENA_ARRAY(invocation->arena, struct project_status, found.count);
    LIST_EACH (each, &found)
        survey.projects[survey.count++] = (struct project_status){each->path, .trouble = each->trouble};
    if (read_all(&survey, err) != 0)
        return -1;
    review_all(&survey);
    report_of_status(report, invocation->arena, survey.projects, survey.count);
    report_fragments(report, &found.fragments);
    return 0;
}

const struct command status_command = {
    .name = "status",
    .summary = "show where every project stands, and what to do next",
    .usage = "lockstep status [PROJECT|FOLDER...] [OPTIONS]",
    .examples = "lockstep status\n"
                "lockstep status . --format html -o status.html",
    .description =
        "Finds every project in and below the folders, or below this one, and gives a line each, the worst\n"
        "first. It reads the ledgers, writes nothing and connects to nothing. Exits 2 if a project cannot "
        "be\n"
        "read or none is found, else 1 if a gate fails, else 3 if one is short of evidence, and 0 if all "
        "are\n"
        "open.",
    .groups = {&project_options, &output_options},
    .run = run,
};
