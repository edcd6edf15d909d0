/* Causes that the rows show by themselves. Each takes only keys that are still unexplained. */
#ifndef LOCKSTEP_EXPLAIN_SHAPES_H
#define LOCKSTEP_EXPLAIN_SHAPES_H

#include "verifier/explain/explain.h"
#include "verifier/explain/survey.h"

#define LARGEST_MULTIPLE 1000

/* All of them, the surer first. `project` may be NULL. */
void find_shapes(struct explanation *explanation, const struct survey *survey, const struct project *project);

void find_tail(struct explanation *explanation, const struct survey *survey);
void find_time_shifts(struct explanation *explanation, const struct survey *survey);
void find_stale_rows(struct explanation *explanation, const struct survey *survey,
                     const struct project *project);
void find_multiples(struct explanation *explanation);
void find_factors(struct explanation *explanation);
void find_moves(struct explanation *explanation, const struct survey *survey);

/* True if the key has the rebuild's rows, and some of them too often. */
bool repeats_rows(const struct wrong_keys *wrong, const struct wrong_key *key);
const char *names_of_wrong_measures(const struct wrong_keys *wrong, const struct key_list *keys);

#endif
