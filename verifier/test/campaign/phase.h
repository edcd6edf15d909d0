/* One phase of the search: a plan, played through by a crew on one kind of rig. */
#ifndef LOCKSTEP_TEST_CAMPAIGN_PHASE_H
#define LOCKSTEP_TEST_CAMPAIGN_PHASE_H

#include "verifier/test/campaign/campaign.h"
#include "verifier/test/campaign/corpus.h"
#include "verifier/test/campaign/crew.h"

struct phase {
    struct campaign *campaign;
    struct plan_of_test plan;
    struct rig *rig; /* the stage's, or one whose SQL carries probes */
    const char *activity;
    struct corpus *corpus; /* takes in the outcomes; or NULL */

    struct test_crew *crew;
    struct random random;
    size_t next; /* the first history that has not been handed out */
    size_t work, work_at_last_news;
    size_t false_alarms; /* failures that the SQL without probes does not have */
    bool ran_out_of_time;
};

/* A phase on the stage's rig, whose plan is yet to be filled. */
struct phase phase_make(struct campaign *campaign, const char *activity);
/* Plays on, up to the history of that number, or until the job is known to be broken throughout. */
int phase_play_until(struct phase *phase, size_t end);
void phase_end(struct phase *phase);

static inline bool phase_is_watched(const struct phase *phase)
{
    return phase->rig != &phase->campaign->stage.rig;
}

static inline bool phase_can_go_on(const struct phase *phase)
{
    return !phase->ran_out_of_time && !campaign_is_over(phase->campaign);
}

#endif
