/* The rows that the second pass keeps, to be read again with each key's rows together and in order.
 *
 * They are dealt into piles by their key's hash, and spill pile by pile. A pile is sorted only as it is read,
 * and is small enough for the processor's caches, which costs far less than one sort and merge of them all.
 */
#ifndef LOCKSTEP_DIFF_KEPT_ROWS_H
#define LOCKSTEP_DIFF_KEPT_ROWS_H

#include "common/base/buffer.h"
#include "common/os/sorter.h"

struct kept_rows;

/* Several threads can fill it, each through a lane of its own, and then as many can read it. */
NEVER_NULL struct kept_rows *kept_rows_new(size_t lanes, size_t memory);
/* Accepts NULL. */
void kept_rows_free(struct kept_rows *kept);
/* Empties it, for about that many rows. This must come first. */
void kept_rows_expect(struct kept_rows *kept, uint64_t rows);
/* Copies a row, which starts with KEPT_HEADER bytes of hash. */
int kept_rows_add(struct kept_rows *kept, size_t lane, const char *data, size_t size, struct error *err);

/* Set `kept` and leave the rest zero. */
struct kept_reader {
    struct kept_rows *kept;
    struct sorter *sorter;
    struct sorter_reader *pile;
    struct buffer segment;
};

/* Returns 1 with a row that is borrowed until the next call, 0 once no pile is left to take, or -1. */
int kept_rows_next(struct kept_reader *reader, const char **data, size_t *size, struct error *err);
void kept_reader_free(struct kept_reader *reader);

#endif
