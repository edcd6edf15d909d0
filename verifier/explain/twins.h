/* Extra rows that the rebuild has under another key: alike but for one column of the key, and their times. */
#ifndef LOCKSTEP_EXPLAIN_TWINS_H
#define LOCKSTEP_EXPLAIN_TWINS_H

#include "verifier/explain/wrong_keys.h"

struct engine;
struct row_view;
struct row_sample;

struct twins {
    const struct wrong_keys *wrong;
    const bool *is_time;
    struct indexes free_columns; /* of the key; NOT_FOUND stands for none but the times */
    struct map signatures;       /* of counts */
    /* A row is read whole only if one of these columns has a value that an extra row has. */
    struct indexes probes;
    uint64_t *probe_bits;
};

void twins_start(struct twins *twins, const struct wrong_keys *wrong, const bool *is_time);
/* For every row of the rebuild. Threads may call it at once. */
int twins_look(const struct twins *twins, struct row_view *view, struct error *err);
/* In place of that, for the rows that are remote. */
int twins_ask_engine(const struct twins *twins, struct engine *engine, const struct row_sample *sample,
                     struct error *err);
/* Adds the keys that have one twin, where rows of the sample seldom do. */
void twins_collect(const struct twins *twins, const struct row_sample *sample, struct key_list *out);

#endif
