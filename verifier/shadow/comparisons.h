/* The comparisons of one shadow run: the first, and the rechecks of what it found. */
#ifndef LOCKSTEP_SHADOW_COMPARISONS_H
#define LOCKSTEP_SHADOW_COMPARISONS_H

#include "verifier/diff/partitions.h"
#include "verifier/shadow/corrections.h"
#include "verifier/shadow/excuses.h"
#include "verifier/shadow/key_filter.h"

/* More keys than this are not lag, and would take much memory to remember. */
#define MOST_SUSPECTS ((size_t)1000000)
/* No more than this are named in a query. */
#define MOST_NAMED_KEYS ((size_t)1000)

/* A key that differed at the last comparison. */
struct suspect {
    const struct value *key; /* only for the first MOST_NAMED_KEYS, unless the rows are remote */
    enum diff_kind kind;
    atomic_bool seen_again[SIDES];
};

/* What the results are being read in. Set the project, and leave the rest zero. */
struct snapshot {
    const struct project *project;
    struct live_results live;
    struct arena arena;
};

/* Drops any that it has, and takes a new one. */
int snapshot_take(struct snapshot *snapshot, struct error *err);
void snapshot_drop(struct snapshot *snapshot);

/* Of one result. */
struct comparisons {
    struct shadow_result *result;
    struct arena *arena;
    struct snapshot *snapshot;
    const struct coverage *coverage;         /* if it is to rotate */
    const struct run_record *counted_before; /* whose counts of the sources this run goes on from, or NULL */
    struct excuses excuses;
    struct corrections corrections;
    struct map suspects;
    bool rows_are_remote; /* those that agreed in the first comparison */
    uint64_t wrong_at_first;
    struct key_filter first_keys; /* only if there are rechecks */
    struct partitions partitions; /* its column is NOT_FOUND if the project has none */
    /* For each column of the key, its name on each side, if a literal finds exactly the rows that equal it.
     */
    const char **findable[SIDES];
};

int compare_first(struct comparisons *comparisons, struct error *err);
/* Leaves in the result only the keys that differ still. */
int compare_again(struct comparisons *comparisons, struct error *err);

/* For both. */
void comparisons_add_difference(struct comparisons *comparisons, struct map *suspects,
                                const struct diff_result *result, const struct diff_row *row,
                                struct buffer *scratch);
/* Options with the project's rules, and no hooks. */
struct diff_options comparisons_options(const struct comparisons *comparisons, void *context);

#endif
