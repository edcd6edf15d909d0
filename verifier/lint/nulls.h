/* Whether the schema shows that a value can be NULL. */
#ifndef LOCKSTEP_LINT_NULLS_H
#define LOCKSTEP_LINT_NULLS_H

#include "verifier/lint/conditions.h"

/* In order: a value that may be any of several is the greatest of them. */
enum nullness { NEVER_IS_NULL, NULL_UNKNOWN, MAY_BE_NULL };

/* What to judge a column by that the job has just filled: its type, or what the job put there. The last is
 * the second where every outer join finds its row. */
enum null_basis { AS_DECLARED, AS_FILLED, AS_FULLY_JOINED };

enum nullness nullness_of(struct lint_job *job, struct term term, enum null_basis basis);
enum nullness nullness_of_any(struct lint_job *job, const struct terms *terms, enum null_basis basis);

#endif
