/* The arguments of `cost breakeven`. */
#ifndef LOCKSTEP_CLI_COST_BREAKEVEN_H
#define LOCKSTEP_CLI_COST_BREAKEVEN_H

#include "verifier/cli/command.h"

extern const struct option_group breakeven_options;

/* The operands are those after the word breakeven. */
int cost_breakeven_run(const struct invocation *invocation, struct report *report, struct error *err);

#endif
