/* Where a history has got to, as the sender and the scheduler see it: the rows that are live, the batches
 * that were sent, and how far the clock has moved. It knows no database. */
#ifndef LOCKSTEP_TEST_HISTORY_WORLD_H
#define LOCKSTEP_TEST_HISTORY_WORLD_H

#include "verifier/test/history/batches.h"
#include "verifier/test/history/live_rows.h"
#include "verifier/test/history/tally.h"
#include "verifier/test/model/times.h"

/* The rows at each end of a link, by link_hash. */
struct link_ends {
    struct tally children, parents;
};

struct link_state {
    struct link_ends live;
    struct link_ends changed; /* since the job last completed */
};

struct source_state {
    struct live_rows live, gone;
    const struct value *last_gone;
    bool seeded;
    size_t in_batch;  /* changes since the last batch was closed */
    int64_t newest;   /* event time ever sent, or NO_TIME */
    int64_t furthest; /* that it, or the clock, may reach before the job runs, or a change is out of bounds */

    struct indexes plain_fields; /* in which twins agree */
    struct tally twins, event_times;
    struct link_state *links;
    /* For the fields that name a row: every value that was ever sent, and the highest number. */
    struct tally used;
    int64_t *highest;
};

/* How one history departs from what the project allows. */
struct hazard_limits {
    hazard_set withheld;      /* treated as ruled out */
    hazard_set known_to_fail; /* of those, the ones that break the job */
    hazard_set opted_in;      /* by a scenario that names them */
};

enum job_state {
    JOB_NEVER_RUN,
    JOB_UP_TO_DATE,
    JOB_BEHIND,  /* something was sent, or time has passed, since it completed */
    JOB_CUT_OFF, /* its last run did not complete */
};

struct world {
    const struct model *model;
    struct arena *arena;
    struct hazard_limits limits;
    struct source_state *sources;
    struct batches batches;
    size_t arrivals;
    enum job_state job;
    int64_t head_start; /* by which the history starts on a later day, where nothing reads the clock */
    int64_t passed;     /* by which steps have moved the clock */
    int64_t since_run;  /* of that, since the job last started */
};

void world_start(struct world *world, const struct model *model, struct hazard_limits limits,
                 struct arena *arena);

static inline const struct source_state *world_state(const struct world *world, const struct source *source)
{
    return &world->sources[source->index];
}

hazard_set world_allowed(const struct world *world, const struct source *source);
/* Of the hazards of the job and the clock. */
hazard_set world_allowed_for_job(const struct world *world);

struct calendar world_calendar(const struct world *world);
/* A later event time is in the future. */
int64_t world_present(const struct world *world, const struct source *source);
/* What `within` counts back from: the newest event time, or the clock if that has moved past it. */
int64_t world_front(const struct world *world, const struct source *source);

/* The live row that the link refers to, or NULL. */
const struct live_row *world_parent(const struct world *world, const struct link *link,
                                    const struct value *child);
bool world_has_parent(const struct world *world, const struct source *source, const struct link *link,
                      const struct value *child);
/* A live row that refers to this one by a foreign key, or NULL. */
const struct live_row *world_child(const struct world *world, const struct source *source,
                                   const struct value *row, const struct source **child_source);
/* True if a field that names rows has held this value, or a higher number. */
bool world_has_used(const struct world *world, const struct source *source, size_t field,
                    const struct value *value);

/* For a change that has been assessed. */
void world_apply(struct world *world, const struct step *step);
/* Keeps the row within that bound of the front until the job has seen it. */
void world_await_job(struct world *world, const struct source *source, const struct value *row,
                     int64_t bound);
void world_close_batch(struct world *world);
void world_job_falls_behind(struct world *world);
/* The job has read all that was sent. */
void world_job_caught_up(struct world *world);

#endif
