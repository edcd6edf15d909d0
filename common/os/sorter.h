/* Sorts byte strings within a memory cap, spilling sorted runs to disk and merging them on the way out.
 *
 * Several threads can fill one sorter, each through a lane of its own. */
#ifndef LOCKSTEP_OS_SORTER_H
#define LOCKSTEP_OS_SORTER_H

#include "common/base/error.h"

struct sorter;
struct sorter_reader;

NEVER_NULL struct sorter *sorter_new(size_t lanes, size_t memory);
/* Accepts NULL. */
void sorter_free(struct sorter *sorter);
/* Empties it, for use again. */
void sorter_clear(struct sorter *sorter);

/* Copies a string of at least one byte. */
int sorter_add(struct sorter *sorter, size_t lane, const char *data, size_t size, struct error *err);
/* Every lane must be sealed before reading. */
void sorter_seal(struct sorter *sorter, size_t lane);

NEVER_NULL struct sorter_reader *sorter_read(const struct sorter *sorter);
/* Returns 1 with a string that is borrowed until the next call, 0 at the end, or -1. */
int sorter_next(struct sorter_reader *reader, const char **data, size_t *size, struct error *err);
/* Accepts NULL. */
void sorter_reader_free(struct sorter_reader *reader);

#endif
