/* How far back in time a change can reach before a failure shows. */
#ifndef LOCKSTEP_TEST_CAMPAIGN_BOUNDARY_H
#define LOCKSTEP_TEST_CAMPAIGN_BOUNDARY_H

#include "verifier/test/campaign/shrink.h"

/* Those whose changes may reach back. */
#define DISTANT_HAZARDS (ONLY(LATE) | UPDATE_HAZARDS | ONLY(DELETE))

/* In whole days behind the newest event time. */
struct boundary {
    bool known;
    const struct source *source;
    enum hazard hazard;
    int64_t safe_days, wrong_days;
};

/* Brings the one change that reaches back in time nearer, and leaves the nearest history that fails. The
 * boundary is known only if, in this history, distance is what decides. It is no safe distance yet: see
 * safe_distance.h. */
int boundary_find(const struct shrinking *shrinking, struct shrunk *shrunk, struct arena *arena,
                  struct boundary *out, struct error *err);

#endif
