/* How much a test has shown: what its histories reached in the SQL, and which faults they would have caught.
 */
#ifndef LOCKSTEP_TEST_CAMPAIGN_SHOWN_H
#define LOCKSTEP_TEST_CAMPAIGN_SHOWN_H

#include "verifier/test/reach/points.h"

struct unreached_goal {
    const struct watch_point *point;
    enum goal goal;
};

/* With no goals, nothing was measured. */
struct reach {
    size_t goals;
    struct {
        LIST_FIELDS(struct unreached_goal);
    } unreached;
    struct unwatched_places unwatched;
    const char *gap; /* why all the SQL, or all of one side's, went unwatched; or NULL */
};

struct survivor {
    const char *file;
    size_t line;
    const char *change, *text;
    bool was_cut_short; /* not every history was played on it */
};

/* With no mutants, nothing was measured. */
struct strength {
    bool was_asked;
    size_t mutants; /* that ran: those caught, and the survivors */
    struct {
        LIST_FIELDS(struct survivor);
    } survivors;
    size_t invalid, untried; /* more that could not run at all, and that there was no time for */
    const char *gap;         /* why there were none, or what could not be changed; or NULL */
};

#endif
