/* What each batch adds to each wrong key, found by running the rebuild on that batch alone.
 *
 * Where the engine can, one query does that for every batch. Elsewhere ranges of batches are halved, and a
 * range that reaches no wrong key is dropped. An outer HAVING is left off, since it would hide a batch whose
 * rows cancel. So this only finds suspects; batches.c confirms them with the real query. */
#ifndef LOCKSTEP_EXPLAIN_CONTRIBUTIONS_H
#define LOCKSTEP_EXPLAIN_CONTRIBUTIONS_H

#include "verifier/explain/rebuilds.h"

/* Amounts have one number for each measure. */
struct amounts_list {
    LIST_FIELDS(double *);
};

struct term {
    const struct wrong_key *key;
    double *amounts;
    struct amounts_list rows; /* what its rows add, in order, once batch_split has been called */
};

struct batch {
    struct batched_source *source;
    size_t place;
    const char *label; /* NULL for the rows that have none */
    struct {
        LIST_FIELDS(struct term);
    } terms;
    /* For each measure: the keys that it adds to and that are not wrong, and a hash of that which adds up. */
    double *right_keys, *right_sums;
    struct {
        LIST_FIELDS(struct batch *);
    } copies; /* earlier batches that add exactly the same, and have no terms of their own */
    bool split;
};

struct batch_list {
    LIST_FIELDS(struct batch *);
};

struct contributions {
    struct rebuilds *rebuilds;
    struct batched_source *source;
    const char *query;
    bool others_hidden;
    bool keeps_others;         /* the other sources are never hidden, since a join needs their rows */
    struct batch_list batches; /* in order */
    bool *adds_up;             /* for each measure */
    struct map base;           /* by key, the amounts that the query gives with no batch at all */
    struct key_list stale;     /* of a source of versions: their rows are those of an earlier batch */
    const char *obstacle;      /* why there are no batches */
};

int contributions_measure(struct contributions *out, struct rebuilds *rebuilds, struct batched_source *source,
                          size_t most_queries, struct error *err);
/* Fills in the rows of its terms, where the engine can. */
int batch_split(const struct contributions *contributions, struct batch *batch, struct error *err);

/* From additivity.c: merges copies, and decides which measures add up, given for each wrong key what the
 * rebuild has without the source. */
void contributions_judge(struct contributions *contributions, const double *without_source);

#endif
