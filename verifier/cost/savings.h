/* What switching a project's rebuild off saves, as far as `cost` has measured it. */
#ifndef LOCKSTEP_COST_SAVINGS_H
#define LOCKSTEP_COST_SAVINGS_H

#include "verifier/ledger/ledger.h"

/* The job under which a project's last `cost breakeven` is on record. */
const char *savings_job_name(struct arena *arena, const struct project *project);
/* Sets *out to a sentence or two, or to NULL if nothing was measured. */
int savings_in_words(struct ledger *ledger, const struct project *project, struct arena *arena,
                     const char **out, struct error *err);

#endif
