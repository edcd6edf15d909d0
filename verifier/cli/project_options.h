/* The options of a command that works on a project. */
#ifndef LOCKSTEP_CLI_PROJECT_OPTIONS_H
#define LOCKSTEP_CLI_PROJECT_OPTIONS_H

#include "verifier/cli/command.h"
#include "verifier/project/search.h"

extern const struct option_group project_options;

/* Notes its live databases for the report. */
void project_note_databases(const struct invocation *invocation, const struct project *project);
/* Loads it, with what dbt says of a dbt job. */
int project_load_whole(const struct invocation *invocation, const char *path, unsigned uses,
                       struct project *out, struct error *err);
/* Loads it, and notes for the report which database that use is about. Fails if an option would overwrite one
 * of its files. */
int project_load_noted(const struct invocation *invocation, const char *path, unsigned uses,
                       struct project *out, struct error *err);
/* The same, for the project that -f or the only operand names. */
int project_load_named(const struct invocation *invocation, unsigned uses, struct project *out,
                       struct error *err);
/* --state, or .lockstep beside the project file. */
const char *project_state_folder(const struct invocation *invocation, const struct project *project);

#endif
