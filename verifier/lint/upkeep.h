/* What an incremental job must keep in order to follow a query. */
#ifndef LOCKSTEP_LINT_UPKEEP_H
#define LOCKSTEP_LINT_UPKEEP_H

#include "verifier/lint/job.h"

/* Adds the parts of a query, and of the views and scratch tables that it reads, to the result. */
void upkeep_add(struct lint_job *job, const struct tree *query);

#endif
