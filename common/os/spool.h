/* Bytes set aside to be read again: in memory up to a cap, then in a nameless temporary file. */
#ifndef LOCKSTEP_OS_SPOOL_H
#define LOCKSTEP_OS_SPOOL_H

#include "common/base/buffer.h"
#include "common/base/error.h"

struct spool;

NEVER_NULL struct spool *spool_new(size_t memory_cap);
/* Accepts NULL. */
void spool_free(struct spool *spool);
/* Threads may append at once, and may read at once, but not both. */
int spool_append(struct spool *spool, const void *data, size_t size, uint64_t *offset, struct error *err);
int spool_read(const struct spool *spool, uint64_t offset, void *data, size_t size, struct error *err);
uint64_t spool_size(const struct spool *spool);

/* Adds a byte string with its length in front, as spool_reader expects. */
static inline void spool_frame(struct buffer *out, const char *data, size_t size)
{
    uint32_t length = (uint32_t)size;
    char *room = buffer_room(out, sizeof length + size);
    memcpy(room, &length, sizeof length);
    memcpy(room + sizeof length, data, size);
    out->size += sizeof length + size;
}

/* The string of the frame at that offset in memory. Returns the offset of the next. */
static inline size_t spool_unframe(const char *frames, size_t at, const char **data, size_t *size)
{
    uint32_t length;
    memcpy(&length, frames + at, sizeof length);
    *data = frames + at + sizeof length;
    *size = length;
    return at + sizeof length + length;
}

/* Reads the framed strings between two offsets. Fill in the first four fields; free `window` after. */
struct spool_reader {
    const struct spool *spool;
    uint64_t offset, end;
    size_t window_size;
    struct buffer window;
    size_t at;
};

/* Returns 1 with a string that is borrowed until the next call, 0 at the end, or -1. */
int spool_next(struct spool_reader *reader, const char **data, size_t *size, struct error *err);

#endif
