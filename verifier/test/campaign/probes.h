/* Finding out, before any history is drawn, what the project file does not say. Each probe fills in its part
 * of the model. */
#ifndef LOCKSTEP_TEST_CAMPAIGN_PROBES_H
#define LOCKSTEP_TEST_CAMPAIGN_PROBES_H

#include "verifier/test/campaign/stage.h"

struct probe {
    struct model *model;
    struct rig *rig;
    struct arena arena;        /* lasts while probing does */
    struct rebuild_input seed; /* what the rebuild is given for the seed */
    struct error *err;
};

/* access.c. Which tables reach the rebuild. The job's database must be as it was set up. */
int probe_access(struct probe *probe, const char *scenario_sql);
/* Lets the rig roll a rebuild back, if that gives the rows that it gave on the seed. */
int probe_undoing(struct probe *probe);

/* echo.c. Refuses a rebuild that is the job over again, or that only repeats a source which is the job's
 * result. */
int probe_echo(struct probe *probe);
int refuse_rebuild_of_result(const struct project *project, struct error *err);

/* grouping.c. Which columns of a source decide a row's group or period: a change to one of those is a move,
 * and to any other a correction. It matters because a sender may rule out one and not the other. First by
 * role and by name, and then by whether other groups appear in the rebuild. */
void grouping_guess(struct model *model);
int probe_grouping(struct probe *probe);

/* horizon.c. For how long time must pass. */
int probe_horizon(struct probe *probe, enum depth depth);

#endif
