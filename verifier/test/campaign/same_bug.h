/* Whether two failures come of one bug. Nothing is lost if it errs: a finding lists the hazards of all its
 * symptoms, and one that is accepted is never joined with one that is not. */
#ifndef LOCKSTEP_TEST_CAMPAIGN_SAME_BUG_H
#define LOCKSTEP_TEST_CAMPAIGN_SAME_BUG_H

#include "verifier/test/campaign/finding.h"

bool same_bug(const struct symptom *earlier, const struct symptom *later);

#endif
