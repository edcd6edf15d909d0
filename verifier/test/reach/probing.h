/* The points of a project's SQL, and that SQL with probes at them. A probe changes no result, and adds no
 * statement to a run. */
#ifndef LOCKSTEP_TEST_REACH_PROBING_H
#define LOCKSTEP_TEST_REACH_PROBING_H

#include "verifier/test/reach/pieces.h"

/* A site that is watched as a point. Several share one where an engine needs them spelt alike. */
struct placement {
    const struct piece *piece;
    const struct site *site;
    size_t point;
    bool measures; /* its probe is given the operands too */
};

struct probe_plan {
    const struct pieces *pieces;
    struct watch_points points;
    struct {
        LIST_FIELDS(struct placement);
    } placements;
    struct unwatched_places unwatched; /* those that no probe can be put at */
};

/* planning.c */
struct probe_plan probe_plan_make(const struct pieces *pieces, struct arena *arena);
/* probing.c. `is_on` has a flag for each point, and `prefix` is the sandbox's. */
struct rig_sql probe_plan_apply(const struct probe_plan *plan, const bool *is_on, const char *prefix,
                                struct arena *arena);

#endif
