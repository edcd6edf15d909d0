/* Which keys a comparison saw, in bounded memory. It never forgets one. It may claim one that it did not see:
 * seldom among a few million keys, and nearly always past a hundred million. */
#ifndef LOCKSTEP_SHADOW_KEY_FILTER_H
#define LOCKSTEP_SHADOW_KEY_FILTER_H

#include "common/base/memory.h"

#include <stdatomic.h>
#include <stdlib.h>

#define KEY_FILTER_WORDS ((size_t)1 << 20)

struct key_filter {
    void *memory; /* of KEY_FILTER_WORDS atomic words */
};

static inline struct key_filter key_filter_new(void)
{
    return (struct key_filter){memory_zeroed(KEY_FILTER_WORDS, sizeof(uint64_t))};
}

static inline void key_filter_free(struct key_filter *filter)
{
    free(filter->memory);
    filter->memory = NULL;
}

static inline _Atomic uint64_t *key_filter_word(const struct key_filter *filter, uint64_t digest)
{
    _Atomic uint64_t *words = filter->memory;
    return &words[digest % KEY_FILTER_WORDS];
}

static inline uint64_t key_filter_bits(uint64_t digest)
{
    return (uint64_t)1 << (digest >> 58) | (uint64_t)1 << (digest >> 52 & 63) |
           (uint64_t)1 << (digest >> 46 & 63);
}

/* From any thread. */
static inline void key_filter_add(struct key_filter *filter, uint64_t digest)
{
    atomic_fetch_or_explicit(key_filter_word(filter, digest), key_filter_bits(digest), memory_order_relaxed);
}

static inline bool key_filter_has(const struct key_filter *filter, uint64_t digest)
{
    return (*key_filter_word(filter, digest) & key_filter_bits(digest)) == key_filter_bits(digest);
}

#endif
