/* Telling whether SQL reads the clock by way of a column: one that takes it as its default, or a load stamp.
 */
#ifndef LOCKSTEP_TEST_MODEL_CLOCK_COLUMNS_H
#define LOCKSTEP_TEST_MODEL_CLOCK_COLUMNS_H

#include "verifier/test/model/model.h"

/* A stamp that is only compared with others counts for nothing, since days change no order. */
bool reads_clock_from_column(const struct model *model, const char *sql, struct arena *arena);

#endif
