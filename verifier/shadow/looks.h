/* The comparisons of one shadow run: the first look, and the rechecks of what it found. */
#ifndef LOCKSTEP_SHADOW_LOOKS_H
#define LOCKSTEP_SHADOW_LOOKS_H

#include "verifier/diff/partitions.h"
#include "verifier/shadow/shadow.h"

/* More keys than this are not lag, and would take much memory to remember. */
#define MOST_SUSPECTS ((size_t)1000000)
/* No more than this are named in a query. */
#define MOST_NAMED_KEYS ((size_t)1000)

/* A key that differed at the last look. */
struct suspect {
    const struct value *key; /* only for the first MOST_NAMED_KEYS */
    bool in_rebuild;
    atomic_bool seen_again[SIDES];
};

struct looks {
    struct shadow_result *result;
    struct arena *arena;
    struct sides_spec spec;
    struct map suspects;
    struct partitions partitions; /* its column is NOT_FOUND if the project has none */
    /* For each column of the key, its name on each side, if a literal finds exactly the rows that equal it.
     */
    const char **findable[SIDES];
};

int look_first(struct looks *looks, struct error *err);
/* Leaves in the result only the keys that differ still. */
int look_again(struct looks *looks, struct error *err);

/* For both. */
void looks_add_difference(struct looks *looks, struct map *suspects, const struct diff_result *result,
                          const struct diff_row *row, struct buffer *scratch);
/* Options with the project's rules, and no hooks. */
struct diff_options looks_options(const struct looks *looks, void *context);

#endif
