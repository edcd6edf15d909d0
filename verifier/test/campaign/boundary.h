/* How far back in time a change can reach before a failure shows. */
#ifndef LOCKSTEP_TEST_CAMPAIGN_BOUNDARY_H
#define LOCKSTEP_TEST_CAMPAIGN_BOUNDARY_H

#include "verifier/test/campaign/shrink.h"

/* In whole days behind the newest event time. */
struct boundary {
    bool known;
    enum hazard hazard;
    int64_t safe_days, wrong_days;
};

/* Brings the one change that reaches back in time nearer, and leaves the nearest history that fails. */
int boundary_find(const struct shrinking *shrinking, struct shrunk *shrunk, struct arena *arena,
                  struct boundary *out, struct error *err);

#endif
