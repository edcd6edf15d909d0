/* Timing a project's real jobs in its sandbox, on made-up tables of several sizes. */
#ifndef LOCKSTEP_COST_TIMING_H
#define LOCKSTEP_COST_TIMING_H

#include "verifier/project/project.h"

#define FEWEST_SIZES 3
#define SMALLEST_SIZE 100
/* At every size, the first batch timed has this many changes, so that only the table differs. */
#define SMALL_BATCH 10

struct timing {
    size_t rows, changes; /* a rebuild has no changes */
    double seconds;       /* the least of its repeats */
};

struct timing_list {
    LIST_FIELDS(struct timing);
};

struct timings {
    const char *project, *engine;
    struct timing_list sides[SIDES];
    bool job_is_idle; /* the changes made no difference to its result */
    struct strings warnings;
};

struct timing_options {
    const char *sandbox;
    struct indexes sizes; /* rising; with none, they double from 1,000 */
    int64_t budget;       /* once there are enough sizes, none is begun that would end past it */
    void (*on_progress)(void *context, double done, size_t rows);
    void *context;
};

int timings_take(const struct project *project, const struct timing_options *options, struct arena *arena,
                 struct timings *out, struct error *err);

#endif
