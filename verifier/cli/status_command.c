#include "common/os/interrupt.h"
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

static int read_project(const struct invocation *invocation, int64_t now, struct map *claims,
                        struct project_status *out, struct error *err)
{
    struct project *project = &out->project;
    struct ledger *ledger;
    if (project_load_noted(invocation, out->path, USE_FINGERPRINT, project, err) != 0 ||
        project_claim_ledger(invocation, project, claims, err) != 0 ||
        ledger_open(project_state_folder(invocation, project), LEDGER_READ, &ledger, err) != 0)
        return -1;
    int status = standing_read(project, ledger, now, invocation->arena, &out->standing, err);
    ledger_close(ledger);
    return status;
}

static int run(const struct invocation *invocation, struct report *report, struct error *err)
{
    struct arena *arena = invocation->arena;
    struct found_projects found = {0};
    struct map claims = {0};
    int64_t now;
    if (run_clock(&now, err) != 0 || find_projects(invocation, &found, err) != 0)
        return -1;
    struct project_status *projects = ARENA_ARRAY(arena, struct project_status, found.count);
    for (size_t i = 0; i < found.count; i++) {
        struct project_status *one = &projects[i];
        struct error trouble;
        if (interrupt_check(err) != 0)
            return -1;
        *one = (struct project_status){found.items[i].path, .trouble = found.items[i].trouble};
        if (!one->trouble && read_project(invocation, now, &claims, one, &trouble) != 0)
            one->trouble = arena_copy(arena, &trouble, sizeof trouble);
        if (one->trouble)
            terminal_complain(one->trouble);
    }
    report_of_status(report, arena, projects, found.count);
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
