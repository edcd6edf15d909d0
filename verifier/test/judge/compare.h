/* Comparing small results. */
#ifndef LOCKSTEP_TEST_JUDGE_COMPARE_H
#define LOCKSTEP_TEST_JUDGE_COMPARE_H

#include "verifier/test/rig/results.h"
#include "verifier/test/rig/tables.h"

#define ALL_COLUMNS NOT_FOUND

struct comparison {
    const struct rows *rows[SIDES];
    const struct diff_rules *rules;
    const struct rig *rig; /* for the results' names and key, where the rows are those; or NULL */
    size_t result;         /* which of them */
    bool is_first;         /* so it is an error if a tolerance has nothing to apply to */
};

int compare_rows(const struct comparison *comparison, struct arena *arena, struct diff_result **out,
                 struct error *err);
/* Of the compared columns together, or of one. The order of the rows does not matter. */
uint64_t compare_digest(const struct result_shape *shape, const struct rows *rows, enum side side,
                        size_t column);
/* Of every result, with a shape for each. */
uint64_t compare_digest_all(const struct result_shape *shapes, const struct result_set *set, enum side side);
/* True if the compared columns hold the same rows, spelled the same. That is most comparisons, and spares
 * them the whole engine. */
bool compare_is_plainly_equal(const struct result_shape *shape, const struct rows *incremental,
                              const struct rows *rebuild);
/* Fails if a column is on one side only. */
int compare_learn_shape(const struct diff_result *diff, const struct comparison *comparison,
                        struct arena *arena, struct result_shape *out, struct error *err);

#endif
