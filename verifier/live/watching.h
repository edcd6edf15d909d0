/* What the hooks that watch a comparison all need. */
#ifndef LOCKSTEP_LIVE_WATCHING_H
#define LOCKSTEP_LIVE_WATCHING_H

#include "verifier/diff/diff.h"

/* Working memory for each thread. A zeroed struct is ready. */
struct scratches {
    struct {
        struct buffer buffer;
        char keep_apart[64]; /* threads must not share a cache line */
    } workers[DIFF_MOST_THREADS];
};

static inline struct buffer *scratch_of(struct scratches *scratches, size_t worker)
{
    return &scratches->workers[worker].buffer;
}

static inline void scratches_free(struct scratches *scratches)
{
    for (size_t worker = 0; worker < DIFF_MOST_THREADS; worker++)
        buffer_free(scratch_of(scratches, worker));
}

/* The cells that a hook gets are only borrowed. */
static inline struct value *cells_keep(struct arena *arena, const struct value *cells, size_t count)
{
    struct value *copy = ARENA_ARRAY(arena, struct value, count);
    for (size_t i = 0; i < count; i++)
        copy[i] = value_copy(arena, &cells[i]);
    return copy;
}

#endif
