#include "common/values/running_total.h"

#include "common/values/packed.h"

struct decimal *running_total_settle(struct running_total *total)
{
    for (size_t scale = 0; scale < SHORT_DECIMAL; scale++) {
        char packed[PACKED_ROOM], spelled[PACKED_LONGEST_TEXT], *room = spelled;
        if (!total->pending[scale])
            continue;
        packed_put_decimal(packed, total->pending[scale], (unsigned char)scale);
        const struct value sum = packed_read(packed, &room);
        decimal_add_text(&total->settled, sum.data, sum.size, 1);
        total->pending[scale] = 0;
    }
    return &total->settled;
}
