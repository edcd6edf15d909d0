/* A boundary is the edge of one history. People declare it with `within`, so it is kept only if the whole
 * search, held to that bound, finds nothing. */
#ifndef LOCKSTEP_TEST_CAMPAIGN_SAFE_DISTANCE_H
#define LOCKSTEP_TEST_CAMPAIGN_SAFE_DISTANCE_H

#include "verifier/test/campaign/campaign.h"

/* Drops the findings' other boundaries. Call it once all the findings are in. */
int safe_distances_confirm(struct campaign *campaign);
/* Drops them all, where the search is not worth its time. */
void safe_distances_drop(struct test_result *result);

#endif
