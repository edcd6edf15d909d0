/* One result, from its comparison to its causes. */
#ifndef LOCKSTEP_EXPLAIN_EXAMINATION_H
#define LOCKSTEP_EXPLAIN_EXAMINATION_H

#include "verifier/explain/survey.h"
#include "verifier/explain/upstream_rows.h"
#include "verifier/live/lag.h"
#include "verifier/live/watching.h"

/* Set the fields above the gap, and leave the rest zero. */
struct examination {
    struct explain_options options;
    struct explanation *explanation;
    struct arena *arena;
    struct rebuild_point point;
    struct held_result *held; /* what the results below it will need; or NULL */
    size_t bytes_taken;       /* by the wrong keys of earlier results */

    struct sides sides;
    struct traces newer;
    struct survey survey;
    bool is_surveyed;
    struct repair *repair;
    struct error *unrepairable; /* why not, which matters only if keys differ; or NULL */
    int64_t started;
    struct scratches scratches;
};

/* Reads rebuild.as_of, which must be done before the sides' snapshot is taken. */
int examination_read_point(const struct explain_options *options, struct arena *arena,
                           struct rebuild_point *out, struct error *err);
/* Leaves the connections open, with no cursor on them. Close it on failure too. */
int examination_compare(struct examination *examination, struct error *err);
/* Running out of time is no failure. */
int examination_find_causes(struct examination *examination, struct error *err);
void examination_close(struct examination *examination);

#endif
