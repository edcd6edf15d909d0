/* Whether the schema shows that a value can be NULL. */
#ifndef LOCKSTEP_LINT_NULLS_H
#define LOCKSTEP_LINT_NULLS_H

#include "verifier/lint/conditions.h"

/* In order: a value that may be any of several is the greatest of them. */
enum nullness { NEVER_IS_NULL, NULL_UNKNOWN, MAY_BE_NULL };

/* With `as_filled`, a column that the job has just filled is judged by what it put there, not by its type. */
enum nullness nullness_of(struct lint_job *job, struct term term, bool as_filled);
enum nullness nullness_of_any(struct lint_job *job, const struct terms *terms, bool as_filled);

#endif
