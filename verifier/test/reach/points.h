/* The places in a project's SQL that are watched while it runs, what can happen at each, and what was seen.
 */
#ifndef LOCKSTEP_TEST_REACH_POINTS_H
#define LOCKSTEP_TEST_REACH_POINTS_H

#include "common/base/arena.h"

enum point_kind { POINT_CONDITION, POINT_COMPARISON, POINT_JOIN, POINT_GROUP, POINT_STATEMENT, POINT_LIMIT };

/* Whose SQL it stands in. The setup's is that of a view, a routine or a trigger. */
enum point_owner { OWNER_JOB, OWNER_REBUILD, OWNER_SETUP };

enum goal {
    /* Of a condition or a comparison. */
    GOAL_TRUE,
    GOAL_FALSE,
    GOAL_NULL,
    GOAL_BOUNDARY, /* the two sides of <, <=, > or >= were equal */
    /* Of a join, for a row on its left. */
    GOAL_NO_MATCH,
    GOAL_ONE_MATCH,
    GOAL_SEVERAL_MATCHES,
    /* Of a group. */
    GOAL_ONE_ROW,
    GOAL_MANY_ROWS,
    /* Of a statement that writes. */
    GOAL_NO_ROW,
    GOAL_SOME_ROWS,
    /* Of a limit: there were more rows than it lets through. */
    GOAL_FILLED,
    GOALS
};

typedef uint32_t goal_set;
#define GOAL_BIT(goal) ((goal_set)1 << (goal))

/* A literal over this is a large count, which only a large batch comes near. */
#define LARGEST_SMALL_COUNT 12

struct watch_point {
    enum point_kind kind;
    enum point_owner owner;
    const char *file; /* as the project file names it */
    size_t line;
    const char *text;
    goal_set goals; /* without those that plainly cannot be met */
    bool is_about_large_count;
    bool reads_clock;          /* so its differences are rounded */
    const char *boundary_name; /* a BETWEEN has a point for each end */
};

/* What the goal is called in reports: "true", "no match". */
const char *goal_name(const struct watch_point *point, enum goal goal);

/* SQL that runs, and that could not be watched. */
struct unwatched_place {
    const char *file;
    size_t line;
    const char *text;
};

struct unwatched_places {
    LIST_FIELDS(struct unwatched_place);
};

/* A point is known by its index here, which is the same on every rig of a test. */
struct watch_points {
    LIST_FIELDS(struct watch_point);
};

/* What happened at one point since the comparison before. */
struct sighting {
    uint32_t point;
    uint32_t step; /* the index in the history of the step after which it was collected */
    goal_set seen; /* which may be more than the point's goals */
    bool of_times; /* the differences are in microseconds */
    /* The differences nearest to zero on either side of it, or 0 for none. Of a comparison, left minus right;
     * of a limit, the rows that there were minus those that it lets through. */
    double above, below;
};

/* By step, and then by point. A step has at most one for each point. */
struct sightings {
    LIST_FIELDS(struct sighting);
};

struct probe_reading;

/* Takes a reading for each point. The step is the last one's, or a later one. */
void sightings_add(struct sightings *sightings, const struct watch_points *points,
                   const struct probe_reading *readings, size_t step, struct arena *arena);

#endif
