#include "verifier/cli/several_projects.h"
#include "verifier/cost/savings.h"
#include "verifier/report/views/gate_page.h"
#include "verifier/report/views/ledger_report.h"

struct judging {
    const struct invocation *invocation;
    int64_t now;
};

static int write_checklist(const struct judging *judging, const struct project *project,
                           struct ledger *ledger, struct report *report, struct error *err)
{
    struct gate gate;
    if (gate_judge(project, ledger, judging->now, judging->invocation->arena, &gate, err) != 0)
        return -1;
    report_of_gate(report, judging->invocation->arena, &gate);
    return 0;
}

static int write_page(const struct judging *judging, const struct project *project, struct ledger *ledger,
                      struct report *report, struct error *err)
{
    struct arena *arena = judging->invocation->arena;
    struct standing standing;
    const char *savings;
    if (standing_read(project, ledger, judging->now, arena, &standing, err) != 0 ||
        savings_in_words(ledger, project, arena, &savings, err) != 0)
        return -1;
    report_of_gate_page(report, arena, &standing, savings);
    return 0;
}

static int judge(void *context, const char *path, const struct project *project, struct report *report,
                 struct error *err)
{
    const struct judging *judging = context;
    struct ledger *ledger;
    (void)path;
    if (ledger_open(project_state_folder(judging->invocation, project), LEDGER_JUDGE, &ledger, err) != 0)
        return -1;
    int status = judging->invocation->format == FORMAT_HTML
                     ? write_page(judging, project, ledger, report, err)
                     : write_checklist(judging, project, ledger, report, err);
    ledger_close(ledger);
    return status;
}

static int run(const struct invocation *invocation, struct report *report, struct error *err)
{
    struct judging judging = {invocation};
    struct chosen_projects chosen;
    if (run_clock(&judging.now, err) != 0 ||
        projects_choose(invocation, &invocation->operands, &chosen, err) != 0)
        return -1;
    return projects_run(invocation, &chosen,
                        &(struct project_command){USE_FINGERPRINT | USE_EVIDENCE, judge, &judging}, report,
                        err);
}

const struct command gate_command = {
    .name = "gate",
    .summary = "say whether the rebuild may be switched off",
    .usage = "lockstep gate [PROJECT|FOLDER...] [OPTIONS]",
    .examples = "lockstep gate\n"
                "lockstep gate revenue/ --format html -o gate.html",
    .description =
        "Holds the recorded tests and shadow runs of the project, as it is now, against a checklist. It\n"
        "connects to nothing. Exits 0 if all of it holds, 1 if a test failed or the latest shadow run\n"
        "found a difference, and 3 if evidence is short. In HTML it is a page for whoever signs the\n"
        "switch-off. A folder with no project file stands for all the projects below it; of several, the\n"
        "gravest gives the exit status.",
    .groups = {&project_options, &output_options},
    .run = run,
};
