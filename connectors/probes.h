/* Probes are functions that a sandbox lends to SQL, so that what it evaluates can be watched. Each gives back
 * its second argument, and notes what it saw under the number that is its first:
 *
 *     condition(number, holds)
 *     comparison(number, holds, left, right)
 *     count(number, rows, against)            which notes rows and against as a comparison does
 *
 * Their names start with the sandbox's probe_prefix. */
#ifndef LOCKSTEP_PROBES_H
#define LOCKSTEP_PROBES_H

#include "common/base/arena.h"
#include "common/values/value.h"

#include <pthread.h>

enum truth { TRUTH_FALSE, TRUTH_TRUE, TRUTH_NULL, TRUTHS };

/* One call of a probe. */
struct probe_call {
    size_t number;
    enum truth truth;
    bool are_equal;    /* the operands, of whatever type */
    double difference; /* left minus right; 0 unless both are numbers or times */
    bool of_times;     /* then it is in microseconds */
    bool has_fraction; /* either time lies between two seconds */
};

/* Fills in what the call says of its operands, whose data ends in a NUL. */
void probe_measure(struct value left, struct value right, struct probe_call *call);

/* All the calls under one number. A zeroed struct stands for none. */
struct probe_reading {
    bool truths[TRUTHS];
    bool were_equal, of_times;
    double above, below; /* the differences nearest to zero on either side of it, or 0 */
};

/* Threads may share it. */
struct probe_tally {
    pthread_mutex_t lock;
    struct probe_reading *readings;
    size_t count;
};

NEVER_NULL struct probe_tally *probe_tally_new(struct arena *arena, size_t count);
/* Ignores a number that it has no reading for. */
void probe_tally_note(struct probe_tally *tally, const struct probe_call *call);
void probe_tally_note_count(struct probe_tally *tally, size_t number, double rows, double against);
/* Goes on with other readings, as many, and returns those that it had. */
struct probe_reading *probe_tally_swap(struct probe_tally *tally, struct probe_reading *others);

/* Of two differences on one side of zero, where 0 stands for none. */
double nearer_to_zero(double a, double b);

#endif
