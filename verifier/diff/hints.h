/* Noticing differences that look like a matter of spelling, and naming the flag that would accept them. */
#ifndef LOCKSTEP_DIFF_HINTS_H
#define LOCKSTEP_DIFF_HINTS_H

#include "verifier/diff/encode.h"

/* How the hint on columns that were `inferred` starts. */
#define HINT_OF_INFERENCE "Some cells of "

#define HINT_OF_RENUMBERING "The sides differ only in how they number "

struct hints;

NEVER_NULL struct hints *hints_new(const struct plan *plan);
void hints_free(struct hints *hints);
/* Two cells that differ, in a key that has one row on each side. */
void hints_note_cells(struct hints *hints, size_t column, const struct value *a, const struct value *b);
/* A row of a key that only its side has, and its cells. */
void hints_note_lone_row(struct hints *hints, const struct kept_row *row, const struct value *cells);
void hints_merge(struct hints *into, const struct hints *from);
/* Adds to result->hints, once the counts are in. */
void hints_write(struct hints *hints, const struct diff_rules *rules, struct arena *arena,
                 struct diff_result *result);

bool hints_is_float_noise(const struct value *a, const struct value *b);

#endif
