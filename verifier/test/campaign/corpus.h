/* What the search has reached, with the shortest history to each feature, and where to go on from.
 *
 * A feature is a goal of the SQL, the same after a kind of change, a signal, or a comparison that came nearer
 * to its boundary than before. The rarer a feature has been, the more often its history is mutated. */
#ifndef LOCKSTEP_TEST_CAMPAIGN_CORPUS_H
#define LOCKSTEP_TEST_CAMPAIGN_CORPUS_H

#include "common/base/map.h"
#include "verifier/test/campaign/plan.h"

/* Zero it, and open its shelf. */
struct corpus {
    struct shelf shelf;
    struct arena arena;
    struct map features;    /* from a hash to a struct feature */
    struct map comparisons; /* from a point to a struct comparison_point */
};

/* True if the outcome reached a goal or showed a signal for the first time. */
bool corpus_add(struct corpus *corpus, const struct outcome *outcome, struct random *random);
struct lead corpus_pick(struct corpus *corpus, struct random *random);
void corpus_free(struct corpus *corpus);

#endif
