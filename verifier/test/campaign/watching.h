/* Watching the SQL while histories are played: rigs whose SQL carries probes, and the total that they saw. */
#ifndef LOCKSTEP_TEST_CAMPAIGN_WATCHING_H
#define LOCKSTEP_TEST_CAMPAIGN_WATCHING_H

#include "verifier/test/campaign/shown.h"
#include "verifier/test/play.h"
#include "verifier/test/reach/probing.h"

enum watch_level {
    WATCH_ALL,
    WATCH_LARGE_COUNTS, /* only the points that are about one: cheap enough for thousands of rows */
};

/* For the report. */
struct point_total {
    bool was_watched;
    bool has_distance; /* its operands were seen to be numbers or times */
    goal_set shown;    /* seen, and the results then agreed */
};

/* A zeroed struct has watched nothing. */
struct watching {
    struct watch_points points; /* known once a rig has been asked for */
    goal_set *reached;          /* for each point */
    struct point_total *totals; /* likewise */
    size_t histories;           /* in which anything was seen */
    struct probe_plan *plan;
    struct controls *controls; /* that probes are checked by */
};

struct campaign;

/* Opens a rig like the stage's whose SQL carries probes, checked against the seed. The stage's model serves
 * for it, statements keep their numbers, and a worker's rig that is `like` it carries the same probes.
 * Returns 1; or 0 if there is nothing to watch at that level, and then *out is not open; or -1. Close it with
 * rig_close before the stage, whatever was returned. */
int watching_open_rig(struct campaign *campaign, enum watch_level level, struct rig *out);
/* reach.c. Adds the outcome's sightings to the total. */
void watching_add(struct watching *watching, const struct outcome *outcome);

/* Call it while the stage is open. */
void watching_sum_up(const struct campaign *campaign, struct reach *out);

/* Those of the point's goals that are still to be reached. */
static inline goal_set watching_unreached(const struct watching *watching, size_t point)
{
    return watching->points.items[point].goals & ~watching->reached[point];
}

#endif
