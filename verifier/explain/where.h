/* Where the wrong keys gather. */
#ifndef LOCKSTEP_EXPLAIN_WHERE_H
#define LOCKSTEP_EXPLAIN_WHERE_H

#include "verifier/explain/explain.h"
#include "verifier/explain/survey.h"

/* Fills in the clusters and the errors by partition. If no partition is set, it chooses one. */
void find_where(struct explanation *explanation, const struct survey *survey);

#endif
