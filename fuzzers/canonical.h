#ifndef LOCKSTEP_FUZZERS_CANONICAL_H
#define LOCKSTEP_FUZZERS_CANONICAL_H

#include "common/values/short_cells.h"
#include "fuzzers/fuzzer.h"

/* Returns the canonical value, having checked that reading it again changes nothing, and that the quick path
 * agrees. */
static inline struct value settles(const char *data, size_t size, struct reading reading, struct arena *arena)
{
    struct value value = {data, size, VALUE_TEXT}, once = {0};
    struct buffer padded = {0};
    buffer_add(&padded, data, size);
    memset(padded.data + size, '1', SHORT_CELL); /* what follows must not matter */
    struct value quick = {padded.data, size, VALUE_TEXT};
    struct value_scratch scratch = {0};
    struct error err;
    if (value_canonical(&reading, &value, &scratch, &err) == 0) {
        once = value_copy(arena, &value);
        if (reading_is_simple(&reading) && short_value_canonical(reading.type, &quick))
            REQUIRE(value_equal(&quick, &once));
        value = (struct value){once.data, once.size, VALUE_TEXT};
        reading.spelling.kind = SPELLING_PLAIN;
        if (once.kind != VALUE_TEXT)
            REQUIRE(value_canonical(&reading, &value, &scratch, &err) == 0 && value_equal(&value, &once));
    }
    value_scratch_free(&scratch);
    buffer_free(&padded);
    return once;
}

#endif
