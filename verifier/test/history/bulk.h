/* The single changes that a step of many stands for. They follow from the step and the live rows alone, so it
 * means the same whenever it is played, and can be shrunk by its count. */
#ifndef LOCKSTEP_TEST_HISTORY_BULK_H
#define LOCKSTEP_TEST_HISTORY_BULK_H

#include "verifier/test/history/world.h"

struct bulk_changes {
    const struct world *world;
    struct step step;
    struct row_list targets;
    struct row_list *parents; /* for each link that is spread */
    const struct value *last_row;
};

struct bulk_changes bulk_start(const struct world *world, const struct step *step);
/* Each in turn, from 0. False if there are no more. */
bool bulk_next(struct bulk_changes *changes, size_t turn, struct step *out);

/* What a field that counts on, and is no link, holds at that turn. */
struct value bulk_value_at(struct arena *arena, const struct step *step, size_t index, size_t turn);

static inline uint64_t spread_bit(size_t field)
{
    return field < SPREAD_FIELDS ? (uint64_t)1 << field : 0;
}

#endif
