/* One side's rows, set aside with their buckets, to be read again in part. */
#ifndef LOCKSTEP_DIFF_STASH_H
#define LOCKSTEP_DIFF_STASH_H

#include "common/os/spool.h"
#include "connectors/cursor.h"

struct stash {
    struct cursor *source; /* gives the columns, and reads again what lies in a file */
    struct spool *spool;
    pthread_mutex_t lock;
    struct buffer blocks;
    bool refers_to_file; /* some block was left in the source, to be read again from there */
};

void stash_start(struct stash *stash, struct cursor *source, size_t memory);
/* Threads may add at once. `buckets` may be NULL if it will be opened with no bitmap. */
int stash_add(struct stash *stash, const struct record_block *block, const uint32_t *buckets,
              struct error *err);
/* A cursor on the rows whose bucket's bit is as `wanted`, or on all if there is no bitmap. */
NEVER_NULL struct cursor *stash_open(struct stash *stash, const unsigned char *bitmap, bool wanted,
                                     uint64_t rows);
/* Accepts a zeroed one. */
void stash_free(struct stash *stash);

#endif
