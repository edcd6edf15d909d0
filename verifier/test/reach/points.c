#include "verifier/test/reach/points.h"

#include "common/os/clock.h"
#include "connectors/probes.h"

#include <math.h>

const char *goal_name(const struct watch_point *point, enum goal goal)
{
    static const char *const names[GOALS] = {
        [GOAL_TRUE] = "true",           [GOAL_FALSE] = "false",
        [GOAL_NULL] = "null",           [GOAL_NO_MATCH] = "no match",
        [GOAL_ONE_MATCH] = "one match", [GOAL_SEVERAL_MATCHES] = "several matches",
        [GOAL_ONE_ROW] = "one row",     [GOAL_MANY_ROWS] = "many rows",
        [GOAL_NO_ROW] = "no row",       [GOAL_SOME_ROWS] = "some rows",
        [GOAL_FILLED] = "filled",
    };
    return goal == GOAL_BOUNDARY ? point->boundary_name : names[goal];
}

static goal_set goal_if(bool was_seen, enum goal goal)
{
    return was_seen ? GOAL_BIT(goal) : 0;
}

/* A probe sets a count of rows against 1, or against the limit. */
static goal_set goals_seen(const struct watch_point *point, const struct probe_reading *reading)
{
    bool fewer = reading->below < 0;
    bool as_many = reading->were_equal;
    bool more = reading->above > 0;
    switch (point->kind) {
    case POINT_JOIN:
        return goal_if(fewer, GOAL_NO_MATCH) | goal_if(as_many, GOAL_ONE_MATCH) |
               goal_if(more, GOAL_SEVERAL_MATCHES);
    case POINT_GROUP:
        return goal_if(as_many, GOAL_ONE_ROW) | goal_if(more, GOAL_MANY_ROWS);
    case POINT_STATEMENT:
        return goal_if(fewer, GOAL_NO_ROW) | goal_if(as_many || more, GOAL_SOME_ROWS);
    case POINT_LIMIT:
        return goal_if(more, GOAL_FILLED);
    default:
        return goal_if(reading->truths[TRUTH_TRUE], GOAL_TRUE) |
               goal_if(reading->truths[TRUTH_FALSE], GOAL_FALSE) |
               goal_if(reading->truths[TRUTH_NULL], GOAL_NULL) |
               goal_if(reading->were_equal && !point->reads_clock, GOAL_BOUNDARY);
    }
}

/* The clock runs on while a history is played, so only the size of a distance from it is the same each time:
 * whole minutes, or of a number that may be seconds or days, two digits. */
static double rough_difference(double difference, bool of_times)
{
    if (difference == 0)
        return 0;
    double size = fabs(difference);
    double unit = of_times ? (double)MINUTE : fmax(pow(10, floor(log10(size)) - 1), 0.01);
    return copysign(fmax(round(size / unit), 1) * unit, difference);
}

static void add_reading(const struct watch_point *point, const struct probe_reading *reading,
                        struct sighting *sighting)
{
    double above = reading->above, below = reading->below;
    sighting->seen |= goals_seen(point, reading);
    if (point->kind != POINT_COMPARISON && point->kind != POINT_LIMIT)
        return;
    if (point->reads_clock) {
        above = rough_difference(above, reading->of_times);
        below = rough_difference(below, reading->of_times);
    }
    sighting->of_times |= reading->of_times;
    sighting->above = nearer_to_zero(sighting->above, above);
    sighting->below = nearer_to_zero(sighting->below, below);
}

static bool was_called(const struct probe_reading *reading)
{
    return reading->truths[TRUTH_TRUE] || reading->truths[TRUTH_FALSE] || reading->truths[TRUTH_NULL];
}

void sightings_add(struct sightings *sightings, const struct watch_points *points,
                   const struct probe_reading *readings, size_t step, struct arena *arena)
{
    size_t kept = sightings->count;
    while (kept && sightings->items[kept - 1].step == step)
        kept--;
    size_t count = sightings->count - kept;
    const struct sighting *earlier =
        count ? arena_copy(arena, &sightings->items[kept], count * sizeof *earlier) : NULL;
    sightings->count = kept;
    for (size_t point = 0, next = 0; point < points->count; point++) {
        bool was_sighted = next < count && earlier[next].point == point;
        struct sighting sighting =
            was_sighted ? earlier[next++] : (struct sighting){(uint32_t)point, (uint32_t)step};
        add_reading(&points->items[point], &readings[point], &sighting);
        if (was_sighted || was_called(&readings[point]))
            LIST_ADD(arena, sightings, sighting);
    }
}
