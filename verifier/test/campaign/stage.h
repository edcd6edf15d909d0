/* A rig and its model, probed and ready for histories. */
#ifndef LOCKSTEP_TEST_CAMPAIGN_STAGE_H
#define LOCKSTEP_TEST_CAMPAIGN_STAGE_H

#include "verifier/test/play.h"

enum depth { DEPTH_BY_COST, DEPTH_QUICK, DEPTH_FULL };

struct stage_options {
    struct rig_options rig;
    enum depth depth;
    const char *scenario_sql; /* all that the scenarios to be played send themselves; or NULL */
};

struct stage {
    struct rig rig;
    const struct model *model; /* in the caller's arena: it outlives the stage */
    struct outcome baseline;   /* of the seed and one run */
    struct strings untrusted;  /* tables that the rebuild has to borrow, and that it does not trust */
};

/* Whatever fails on the seed is a mistake in the project, unless the results just differ. Close it on failure
 * too. */
int stage_open(const struct project *project, const struct stage_options *options, struct arena *arena,
               struct stage *out, struct error *err);
void stage_close(struct stage *stage);
/* The SQL that its rig runs, outlined. It lives as long as the model. */
const struct pieces *stage_read_pieces(const struct stage *stage);

#endif
