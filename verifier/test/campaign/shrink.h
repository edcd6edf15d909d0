/* Shrinking a failing history to the fewest steps and rows.
 *
 * Every candidate is played afresh, so retractions follow the rows that are then live, and the project's
 * limits still hold. One is adopted only if it fails in the same way, and it may take on no hazard that the
 * history lacked: without the change between them, two runs are a rerun, and one bug would be put down to
 * another. */
#ifndef LOCKSTEP_TEST_CAMPAIGN_SHRINK_H
#define LOCKSTEP_TEST_CAMPAIGN_SHRINK_H

#include "verifier/test/play.h"

struct shrinking {
    /* As play does, with these limits. */
    int (*play)(void *context, const struct history *history, struct hazard_limits limits,
                struct outcome *out, struct error *err);
    void *context;
    hazard_set opted_in;
    hazard_set known;      /* to fail, by other histories */
    hazard_set acceptable; /* the project accepts some findings under these */
    int64_t deadline;      /* by clock_elapsed; 0 for none */
    bool is_off;           /* by --no-shrink: only the acceptable hazards are left out */
};

struct shrunk {
    struct history history; /* in the caller's arena */
    struct failure_mark mark;
    struct hazard_limits limits; /* under which it was played */
    bool cut_short;              /* it may still have steps that the failure does not need */
};

int shrink_history(const struct shrinking *shrinking, const struct outcome *failure, struct arena *arena,
                   struct shrunk *out, struct error *err);

#endif
