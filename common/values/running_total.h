/* An exact sum of many numbers, most of which are short. A zeroed struct is 0. */
#ifndef LOCKSTEP_VALUES_RUNNING_TOTAL_H
#define LOCKSTEP_VALUES_RUNNING_TOTAL_H

#include "common/values/decimal.h"
#include "common/values/short_cells.h"

struct running_total {
    struct decimal settled;
    int64_t pending[SHORT_DECIMAL]; /* sums of short numbers, by their scale */
};

/* Gives `settled`, with all that was pending added to it. */
struct decimal *running_total_settle(struct running_total *total);

/* Of a finite, canonical number that lies in a buffer. The sign is 1 or -1. */
ALWAYS_INLINE void running_total_add(struct running_total *total, const struct value *cell, int sign)
{
    if (cell->size > SHORT_DECIMAL) {
        decimal_add_text(&total->settled, cell->data, cell->size, sign);
        return;
    }
    const struct short_decimal number = short_decimal_at(cell->data, cell->size);
    int64_t sum = total->pending[number.scale] += sign * number.unscaled;
    if (UNLIKELY(sum > INT64_MAX / 2 || sum < INT64_MIN / 2))
        running_total_settle(total);
}

#endif
