/* Noticing differences that look like a matter of spelling, and naming the flag that would accept them. */
#ifndef LOCKSTEP_DIFF_HINTS_H
#define LOCKSTEP_DIFF_HINTS_H

#include "verifier/diff/diff.h"

struct hints;

NEVER_NULL struct hints *hints_new(size_t column_count, size_t key_count);
void hints_free(struct hints *hints);
/* Two cells that differ, in a key that has one row on each side. */
void hints_note_cells(struct hints *hints, size_t column, const struct value *a, const struct value *b);
/* A row of a key that only its side has. */
void hints_note_lone_row(struct hints *hints, enum side side, const struct value *cells);
void hints_merge(struct hints *into, const struct hints *from);
/* Adds to result->hints, once the counts are in. */
void hints_write(const struct hints *hints, struct arena *arena, struct diff_result *result);

bool hints_is_float_noise(const struct value *a, const struct value *b);

#endif
