/* Experiments on a shrunk history, for the facts that its diagnosis rests on. */
#ifndef LOCKSTEP_TEST_CAMPAIGN_DIAGNOSE_H
#define LOCKSTEP_TEST_CAMPAIGN_DIAGNOSE_H

#include "verifier/test/campaign/campaign.h"

/* Fills in symptom->diagnosis, in the campaign's arena. */
int diagnose(struct campaign *campaign, struct symptom *symptom);

#endif
