/* A side's results as rows, in the project's order. */
#ifndef LOCKSTEP_TEST_RIG_RESULTS_H
#define LOCKSTEP_TEST_RIG_RESULTS_H

#include "verifier/test/rig/rig.h"

struct result_set {
    LIST_FIELDS(struct rows);
};

/* From that side's own database. A column under `through` holds the key of the row that it names. */
enum effect rig_read_results(struct rig *rig, enum side side, struct arena *arena, struct result_set *out,
                             struct error *err);

/* A deep copy. */
struct result_set result_set_copy(struct arena *arena, const struct result_set *set);
bool result_sets_identical(const struct result_set *a, const struct result_set *b);

#endif
