/* The values of a result's partition, and a condition for each side that takes some of them.
 *
 * Only the job's side is asked for its values, since to ask the rebuild would cost a whole one. So a
 * condition also takes what lies between and beyond those: whatever the rebuild alone has is met in every run
 * or, where the gaps are many, together with the value before it. */
#ifndef LOCKSTEP_SHADOW_SLICES_H
#define LOCKSTEP_SHADOW_SLICES_H

#include "verifier/live/results.h"

struct slice {
    struct value value; /* a time stands for its day */
    const char *digest;
    bool is_chosen;
};

enum slicing_kind {
    SLICES_OF_DAYS,
    SLICES_OF_NUMBERS,
    SLICES_OF_CODES, /* such as 2025-03, which every collation orders alike */
    SLICES_LISTED,   /* in no order that two sides are sure to share */
};

/* In order, and NULL first. */
struct slices {
    LIST_FIELDS(struct slice);
    enum slicing_kind kind;
    struct column columns[SIDES];
    uint64_t counts_digest; /* a digest of the values and of their numbers of rows */
};

/* The sides are resolved, in databases, and not started. */
int slices_read(const struct project *one, const struct sides *sides, struct arena *arena, struct slices *out,
                struct error *err);
/* NULL if it would take every row. */
const char *slices_condition(const struct slices *slices, enum side side, const struct dialect *dialect,
                             struct arena *arena);

#endif
