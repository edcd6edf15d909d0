/* The operands and options of a command that compares two sides. */
#ifndef LOCKSTEP_CLI_COMPARISON_H
#define LOCKSTEP_CLI_COMPARISON_H

#include "verifier/cli/terminal.h"
#include "verifier/diff/sides.h"
#include "verifier/project/project.h"

extern const struct option_group rule_options, file_options, engine_options, breakdown_options;

int comparison_read_files(const struct invocation *invocation, struct csv_options *out, struct error *err);
/* --date-format and --decimal. */
int comparison_read_spellings(const struct invocation *invocation, struct diff_rules *rules,
                              struct error *err);
/* False if the operands are a project, or none. */
bool comparison_names_sides(const struct invocation *invocation);
int comparison_read_side(const struct invocation *invocation, enum side side, struct sides_spec *out,
                         struct error *err);
int comparison_read_sides(const struct invocation *invocation, struct sides_spec *out, struct error *err);
/* All of engine_options but --timeout. */
int comparison_read_engine(const struct invocation *invocation, struct diff_options *out, struct error *err);
/* The same, and starts the timeout, and adds to any rules that are there. */
int comparison_read_options(const struct invocation *invocation, struct diff_options *out, struct error *err);
/* The result that --result names, or NULL without that option. */
int comparison_choose_result(const struct invocation *invocation, const struct project *project,
                             const struct project **out, struct error *err);
/* The first option given that can apply to only one of several results, or NULL. */
const char *comparison_option_of_one_result(const struct invocation *invocation);

void comparison_show_progress(struct progress *progress, const struct diff_progress *state);

#endif
