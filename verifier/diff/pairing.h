/* Whether a key's rows pair off one to one within the tolerances, whatever their order. */
#ifndef LOCKSTEP_DIFF_PAIRING_H
#define LOCKSTEP_DIFF_PAIRING_H

#include "verifier/diff/group.h"

struct pairing;

NEVER_NULL struct pairing *pairing_new(const struct plan *plan, size_t memory);
/* Accepts NULL. */
void pairing_free(struct pairing *pairing);
/* The group has as many rows on each side. */
int pairing_check(struct pairing *pairing, const struct group *group, bool *paired, struct error *err);

/* Rows of tolerant cells, `width` to a row, each side sorted by its first. */
struct matching_problem {
    const struct value *cells[SIDES];
    size_t count, width;
    const struct tolerance *const *tolerances;
};

enum matching_outcome { MATCHING_NONE, MATCHING_FOUND, MATCHING_TOO_HARD };

/* Looks for a perfect matching, with effort bounded by the number of rows. */
enum matching_outcome matching_find(const struct matching_problem *problem);

#endif
