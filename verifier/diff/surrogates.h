/* What one side's made-up keys stand for. Each side numbers a dimension its own way, so a column that holds
 * such a number is compared as the key of the row that it names. */
#ifndef LOCKSTEP_DIFF_SURROGATES_H
#define LOCKSTEP_DIFF_SURROGATES_H

#include "common/base/map.h"
#include "common/values/value.h"

/* Set the first two, and leave the rest zero. */
struct surrogates {
    struct arena *arena;
    struct strings key; /* the names of the dimension's key, as the job's side has them */
    struct map meanings;
};

/* Adds the text that a row of that key is translated to. */
void surrogates_spell_key(struct buffer *out, const struct strings *names, const struct value *key);

/* `key` has a cell for each name. They are copied. */
void surrogates_add(struct surrogates *surrogates, const struct value *surrogate, const struct value *key);

/* Text that is the same on two sides just where their surrogates name rows of one key, as in
 * "customer_id = 7, valid_from = 2025-03-04". NULL stays NULL, and a surrogate that names no row reads "17,
 * which names no row". Only that last text is put in the arena. Many threads may ask at once. */
struct value surrogates_translate(const struct surrogates *surrogates, const struct value *surrogate,
                                  struct arena *arena);

#endif
