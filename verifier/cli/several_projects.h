/* Running a command on one project, or on several in turn. */
#ifndef LOCKSTEP_CLI_SEVERAL_PROJECTS_H
#define LOCKSTEP_CLI_SEVERAL_PROJECTS_H

#include "verifier/cli/project_options.h"

struct project_command {
    unsigned uses;
    /* `path` is as the user would name it with -f; NULL for the one in this folder. */
    int (*run)(void *context, const char *path, const struct project *project, struct report *report,
               struct error *err);
    void *context;
};

struct chosen_projects {
    struct found_projects found;
    bool is_list;     /* it may have been more than one, so the report is that of several */
    const char *only; /* if not: as it was named, or NULL */
};

/* Those of -f, and then `paths`. A folder is its own project, or if it has none, all that are below it. */
int projects_choose(const struct invocation *invocation, const struct strings *paths,
                    struct chosen_projects *out, struct error *err);
/* Of a list, whatever goes wrong with a project ends up in its own part of the report. */
int projects_run(const struct invocation *invocation, const struct chosen_projects *chosen,
                 const struct project_command *command, struct report *report, struct error *err);

/* Tells of one project's error, and makes that its report. */
void project_report_failure(const struct invocation *invocation, const char *name, struct report *report,
                            struct error *err);

/* Fails if a project that came before has this name in this ledger, since each would count the other's runs.
 * `claims` starts zeroed. */
int project_claim_ledger(const struct invocation *invocation, const struct project *project,
                         struct map *claims, struct error *err);

#endif
