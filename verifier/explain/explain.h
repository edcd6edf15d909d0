/* `lockstep explain`: where the differences gather, what shape they have, and which batch they come from.
 *
 * A key is put down to a cause only if the arithmetic bears that out and chance would not. The rest are
 * counted as unexplained. */
#ifndef LOCKSTEP_EXPLAIN_H
#define LOCKSTEP_EXPLAIN_H

#include "verifier/diff/sides.h"
#include "verifier/explain/repair/repair.h"
#include "verifier/explain/wrong_keys.h"
#include "verifier/live/results.h"

#define EXPLAIN_DEFAULT_QUERIES ((size_t)100)

enum fault {
    FAULT_APPLIED_TWICE,
    FAULT_NEVER_APPLIED,
    FAULT_PARTLY_APPLIED,
    FAULT_DUPLICATED_ROWS,
    FAULT_DOUBLED,
    FAULT_MOVED,
    FAULT_STALE,
    FAULT_LEFTOVER,
    FAULT_TAIL,
    FAULT_NULL_KEY,
    FAULT_ROUNDING,
    FAULT_TIME_SHIFT,
    FAULT_SCALED,
    FAULT_UPSTREAM,
    FAULTS,
};

extern const char *const fault_names[FAULTS];

struct diagnosis {
    enum fault fault;
    struct key_list keys;
    const char *evidence;       /* quotes no row */
    const char *source, *batch; /* or NULL */
    const char *repeats;        /* the earlier batch that this one is a copy of */
    bool excess;                /* the part of a batch was applied twice, rather than never */
    double factor;              /* of FAULT_SCALED */
    const char *upstream;       /* the result that FAULT_UPSTREAM follows from */
};

/* Values of one column that hold more than their share of the wrong keys. */
struct cluster {
    size_t column;
    bool is_range; /* from the first value to the second */
    struct {
        LIST_FIELDS(struct value);
    } values;
    uint64_t keys;
    double share_of_wrong, share_of_rows;
};

struct partition_error {
    struct value value;
    uint64_t keys;
    const char *net; /* of `charted`; NULL if there is no such column */
};

/* Lives in the caller's arena. */
struct explanation {
    const struct project *project; /* or NULL */
    struct diff_result diff;
    struct wrong_keys wrong;
    struct {
        LIST_FIELDS(struct diagnosis *);
    } diagnoses;
    struct diagnosis missed_updates; /* a cause for those of its keys that no shape accounts for */
    uint64_t unexplained;
    const char **totals; /* NULL, or for each column: the rebuild's total, if it is an amount that is off */
    bool timed_out;
    struct {
        LIST_FIELDS(struct cluster);
    } clusters;
    bool shares_estimated;
    size_t partition, charted; /* columns, or NOT_FOUND */
    struct {
        LIST_FIELDS(struct partition_error);
    } errors;
    const char *as_of;
    uint64_t left_out;     /* keys that differ, and are newer than the rebuild */
    struct strings limits; /* what it cannot tell, and why */
    size_t rebuild_queries;
    int64_t comparison_took;
    size_t limit; /* keys to show of each cause */
    bool no_values;
    struct written_repair repair; /* if that was asked for */
};

struct explain_options {
    struct diff_options diff; /* its on_row does not get the keys that are left out */
    struct sides_spec sides;
    const struct project *project; /* or NULL */
    const char *partition;
    size_t most_queries;
    bool repair, no_values;
    struct strings trusted;    /* by the repair */
    struct live_results *live; /* where the project is one of several results; else NULL */
};

int explain_run(const struct explain_options *options, struct arena *arena, struct explanation *out,
                struct error *err);

/* Lives in the caller's arena. */
struct explanations {
    LIST_FIELDS(struct explanation *); /* in order of dependence */
    struct strings wrong_upstream;     /* results that differ, above the one that was chosen */
    struct strings not_compared;       /* since time ran out */
    struct written_repair repair;      /* of them all, if that was asked for */
};

/* For a project with results, whose own rules hold. `chosen` names one, or is NULL for all. */
int explain_results(const struct explain_options *options, const char *chosen, struct arena *arena,
                    struct explanations *out, struct error *err);

/* The rest is for the files of this folder. */

/* Adds a diagnosis, and marks its keys as explained. NULL if there are none. */
struct diagnosis *explanation_add(struct explanation *explanation, enum fault fault,
                                  const struct key_list *keys, const char *evidence);

/* These note why no batch of a source, or of any if that is NULL, can be named. */
void explanation_limit(struct explanation *explanation, const char *source, const char *why);
void explanation_give_up(struct explanation *explanation, const char *source, struct error *err);

#endif
