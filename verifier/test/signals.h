/* What a run was seen to do, without any reading of SQL: how the result moved, and which of the job's tables
 * and columns changed. A search keeps the histories that show a signal that is new. */
#ifndef LOCKSTEP_TEST_SIGNALS_H
#define LOCKSTEP_TEST_SIGNALS_H

#include "common/base/random.h"
#include "verifier/test/rig/tables.h"

struct signal {
    uint64_t hash;
    size_t step;
};

struct signals {
    LIST_FIELDS(struct signal);
};

/* The run that signals are taken of. */
struct signal_site {
    struct arena *arena;
    struct signals *signals;
    size_t step;
    hazard_set hazards; /* since the run before */
    size_t result;
};

struct column_digest {
    uint64_t name, contents;
};

/* For each column of each table. */
struct table_digests {
    LIST_FIELDS(struct column_digest);
};

/* Of the job's database. */
int table_digests_take(struct rig *rig, struct arena *arena, struct table_digests *out, struct error *err);
uint64_t table_digests_sum(const struct table_digests *digests);

void signals_of_result(const struct signal_site *site, const struct result_shape *shape,
                       const struct rows *before, const struct rows *after);
void signals_of_tables(const struct signal_site *site, const struct table_digests *before,
                       const struct table_digests *after);

static inline uint64_t signal_hash(uint64_t first, uint64_t second)
{
    return random_next(&(struct random){random_next(&(struct random){first}) + second});
}

#endif
