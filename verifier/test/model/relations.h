/* What the SQL's constants and comparisons mean for the sources: thresholds, counts of rows, and columns that
 * are joined without a reference. */
#ifndef LOCKSTEP_TEST_MODEL_RELATIONS_H
#define LOCKSTEP_TEST_MODEL_RELATIONS_H

#include "verifier/test/model/describe.h"

/* Every field's pool must be filled. */
int relations_learn(const struct model_builder *builder);

#endif
