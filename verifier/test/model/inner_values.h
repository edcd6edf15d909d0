/* Edits within a value: one field of a JSON document, or one item of a list. The rest keeps its spelling. */
#ifndef LOCKSTEP_TEST_MODEL_INNER_VALUES_H
#define LOCKSTEP_TEST_MODEL_INNER_VALUES_H

#include "common/base/random.h"
#include "verifier/test/model/model.h"

/* What separates the items, if the field holds lists; otherwise 0. */
char inner_find_delimiter(const struct sql_clues *clues, const struct field *field);

/* Each value that one such edit makes of this one. There are none if it has no parts. */
struct values inner_edits(const struct model *model, const struct field *field, const struct value *value,
                          struct arena *arena);

#endif
