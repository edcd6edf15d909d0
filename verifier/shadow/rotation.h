/* `shadow --rotate N`: which partitions a run compares. */
#ifndef LOCKSTEP_SHADOW_ROTATION_H
#define LOCKSTEP_SHADOW_ROTATION_H

#include "verifier/ledger/coverage.h"
#include "verifier/shadow/slices.h"

/* A zeroed struct is that of a result which is compared whole. */
struct rotation {
    bool is_planned;
    struct slices slices;
    size_t chosen;
    size_t unresolved; /* values that were passed over, and may still differ */
    int64_t oldest;    /* comparison, with this run's; NOT_KNOWN if some value has had none */
    const char *conditions[SIDES];
};

/* Why the result is compared whole, or NULL if it can rotate. */
const char *rotation_obstacle(const struct project *one);
/* Fails unless some result can. */
int rotation_check_project(const struct project *project, struct error *err);
/* With the nightly rebuild off, its stored copy only grows stale. So where `as_of` dates such a copy and
 * every rebuild is also given as a query, this is the project with those queries in its place. */
const struct project *rotation_project(const struct project *project, struct arena *arena);

/* Chooses one `turns`th of the slices, rounded up, that were compared longest ago; and the newest. */
void rotation_choose(struct rotation *rotation, const struct coverage *coverage, size_t turns, int64_t now,
                     struct arena *arena);
/* Puts the choice into the queries of sides that are yet to be started. */
void rotation_narrow(struct rotation *rotation, struct sides *sides, struct arena *arena);

#endif
