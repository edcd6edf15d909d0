/* Reading, spelling and choosing the times of a field. */
#ifndef LOCKSTEP_TEST_MODEL_TIMES_H
#define LOCKSTEP_TEST_MODEL_TIMES_H

#include "common/base/random.h"
#include "verifier/test/model/model.h"

/* Sets field->time from its type and from a value of the seed, which may be NULL. */
void time_learn_style(struct field *field, const struct value *example, bool is_surely_time,
                      const char *session_zone);
bool time_read(const struct time_style *style, const struct value *value, int64_t *time);
struct value time_spell(struct arena *arena, const struct time_style *style, int64_t time);
/* The midnight that starts the time's day, both on the project's clock. */
int64_t time_local_day(const struct model *model, const struct time_style *style, int64_t time);
/* A time on the project's clock, on the field's. */
int64_t time_from_local(const struct model *model, const struct time_style *style, int64_t local);
int64_t time_add_months(int64_t time, int months);
int64_t time_month_start(int64_t time);

/* The edges that jobs trip over. */
enum landmark {
    LANDMARK_ANY,
    LANDMARK_NEXT, /* one unit on */
    LANDMARK_DAY_END,
    LANDMARK_MIDNIGHT,
    LANDMARK_EVENING,
    LANDMARK_NIGHT,
    LANDMARK_MONTH_END,
    LANDMARK_MONTH_START,
    LANDMARK_HALF_YEAR,
    LANDMARK_YEAR_END,
    LANDMARK_YEAR_START,
    LANDMARK_TODAY,
    LANDMARK_TOMORROW,
    LANDMARK_HORIZON, /* just beyond the longest span, counted from today */
};

/* Ends with NULL. */
extern const char *const landmark_names[];

/* Where the clock stands, for the landmarks that go by it. */
struct calendar {
    const struct model *model;
    int64_t today; /* midnight, on the project's clock */
};

/* The first such time after `after`. LANDMARK_ANY draws one, or an ordinary gap. */
int64_t time_after(struct calendar calendar, const struct time_style *style, int64_t after,
                   enum landmark landmark, struct random *random);
/* The same for a landmark that is given, on the project's clock. */
int64_t time_local_landmark(struct calendar calendar, int64_t after, int64_t unit, enum landmark landmark);
/* A distance for a late or moved row: from one unit to a year, and no more than `limit` unless that is
 * UNBOUNDED. */
int64_t time_distance(const struct model *model, const struct time_style *style, int64_t limit,
                      struct random *random);

#endif
