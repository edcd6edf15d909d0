/* All the kept rows of one key, in sorted order. It can be read any number of times, and spills if large. */
#ifndef LOCKSTEP_DIFF_GROUP_H
#define LOCKSTEP_DIFF_GROUP_H

#include "common/os/spool.h"
#include "verifier/diff/encode.h"

/* Set memory_cap and leave the rest zero. */
struct group {
    size_t memory_cap;
    uint64_t counts[SIDES];
    struct buffer key; /* the start of each of its rows, up to the end of the key */
    struct buffer recent;
    struct spool *earlier;
};

void group_free(struct group *group);
/* Empties it, for the key that this sorted row has. */
void group_restart(struct group *group, const char *data, size_t key_count);
int group_add(struct group *group, const char *data, size_t size, struct error *err);

static inline bool group_owns(const struct group *group, const char *data, size_t size)
{
    return eight_at(data) == eight_at(group->key.data) && size >= group->key.size &&
           memcmp(data, group->key.data, group->key.size) == 0;
}

struct group_reader {
    const struct group *group;
    struct spool_reader earlier;
    size_t at;
};

static inline struct group_reader group_read(const struct group *group)
{
    return (struct group_reader){.group = group,
                                 .earlier = {.spool = group->earlier,
                                             .end = group->earlier ? spool_size(group->earlier) : 0,
                                             .window_size = 64 * KIB}};
}

/* Returns 1 with a row that is borrowed until the next call, or, in a group that has not spilled, until
 * that changes; 0 at the end; or -1. */
int group_next(struct group_reader *reader, struct kept_row *row, struct error *err);
void group_reader_free(struct group_reader *reader);

/* Calls `visit` once for each distinct row, with how often each side has it, until it returns false. */
int group_each_distinct(const struct group *group,
                        bool (*visit)(void *context, const struct buffer *cells,
                                      const uint64_t counts[SIDES]),
                        void *context, struct error *err);

#endif
