/* SQL that makes the incremental table equal to the rebuild. Lockstep only writes it. */
#ifndef LOCKSTEP_EXPLAIN_REPAIR_H
#define LOCKSTEP_EXPLAIN_REPAIR_H

#include "verifier/diff/sides.h"
#include "verifier/explain/wrong_keys.h"

/* Fails unless the incremental side is a table in an engine that it can write SQL for. */
int repair_check_possible(const struct sides *sides, struct error *err);
/* Goes over both sides' rows again, for the values as they are stored. `where` may be NULL. */
int repair_write(struct engine *engine, const struct sides *sides, const struct wrong_keys *wrong,
                 const char *where, const char **out, struct error *err);

/* The rest is between repair.c and repair_script.c. */

/* What becomes of a row. A key with one row on each side is updated, so that whatever refers to it stays. */
enum repair_step {
    STEP_UPDATE,
    STEP_REPLACE, /* deleted; or inserted, with what an old row of the key had in the columns not compared */
    STEP_INSERT,  /* those columns are left to their defaults */
    REPAIR_STEPS,
};

struct repair_column {
    const struct table_column *declared;
    const char *name;               /* quoted */
    size_t positions[SIDES];        /* in each side's cursor, or NOT_FOUND */
    size_t compared;                /* its place in the result, or NOT_FOUND */
    bool in_key, updated, supplied; /* the last: a new row gets a value, rather than the default */
    bool has_null;
};

struct repair {
    struct arena *arena;
    const struct dialect *dialect;
    const struct table *table;
    const char *where;
    struct {
        LIST_FIELDS(struct repair_column);
    } columns;
    /* Each row is its step and its literals, with commas between. */
    struct strings before, after;
    size_t keys, steps[REPAIR_STEPS];
};

extern const char *const repair_step_names[REPAIR_STEPS];

const char *repair_script(const struct repair *repair);

#endif
