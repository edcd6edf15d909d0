/* The options of a command that works on a project. */
#ifndef LOCKSTEP_CLI_PROJECT_OPTIONS_H
#define LOCKSTEP_CLI_PROJECT_OPTIONS_H

#include "verifier/cli/command.h"
#include "verifier/project/project.h"

extern const struct option_group project_options;

/* The project that -f or the only operand names. */
int project_load_named(const struct invocation *invocation, unsigned uses, struct project *out,
                       struct error *err);
/* --state, or .lockstep beside the project file. */
const char *project_state_folder(const struct invocation *invocation, const struct project *project);

#endif
