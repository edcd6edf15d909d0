/* Causes that the rows show by themselves. Each takes only keys that are still unexplained. */
#ifndef LOCKSTEP_EXPLAIN_SHAPES_H
#define LOCKSTEP_EXPLAIN_SHAPES_H

#include "verifier/explain/explain.h"
#include "verifier/explain/survey.h"

/* All of them, the surer first. `project` may be NULL. */
void find_shapes(struct explanation *explanation, const struct survey *survey, const struct project *project);

void find_tail(struct explanation *explanation, const struct survey *survey);
void find_time_shifts(struct explanation *explanation, const struct survey *survey);
void find_stale_rows(struct explanation *explanation, const struct survey *survey,
                     const struct project *project);
void find_multiples(struct explanation *explanation);
void find_moves(struct explanation *explanation, const struct survey *survey);

#endif
