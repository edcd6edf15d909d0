/* The differences to show: the first in key order of each kind, so the same whatever the seed and threads. */
#ifndef LOCKSTEP_DIFF_SAMPLES_H
#define LOCKSTEP_DIFF_SAMPLES_H

#include "verifier/diff/group.h"

struct samples;

NEVER_NULL struct samples *samples_new(size_t limit);
void samples_free(struct samples *samples);
/* `order` is the key as value_order_key spells it. */
int samples_offer(struct samples *samples, enum diff_kind kind, const struct buffer *order,
                  const struct group *group, struct error *err);
/* Empties `from`. */
void samples_merge(struct samples *into, struct samples *from);
/* Fills result->differences, sharing the limit among the kinds; tolerated keys get only what is left. */
void samples_write(struct samples *samples, struct arena *arena, struct diff_result *result);

#endif
