/* Which batch, where the rebuild cannot be run on a part of its sources. A table that carries a source's key,
 * as a staging table does, is matched to that source row by row. */
#ifndef LOCKSTEP_EXPLAIN_SOURCE_ROWS_H
#define LOCKSTEP_EXPLAIN_SOURCE_ROWS_H

#include "verifier/explain/rebuilds.h"

struct sent_batch {
    const char *label;
    struct value order;              /* sorts as the labels do */
    struct key_list doubled, lacked; /* the wrong keys that hold one of its rows too often, or too seldom */
    double rows, right_rows;         /* the second are counted only if it has such keys */
};

struct sent_batches {
    const char *source;
    struct map by_label;
    struct key_list updated; /* their rebuilt row is the source's present one */
    double rows, rows_since; /* all, and those stamped no earlier than the oldest of `updated` */
};

/* Returns 1, or 0 if the result does not hold that source's rows, or -1. */
int source_rows_match(const struct rebuilds *rebuilds, const struct source_spec *spec,
                      struct sent_batches *out, struct error *err);

/* From sent_batches.c. */
void sent_batches_accuse(const struct sent_batches *batches, struct explanation *explanation);

#endif
