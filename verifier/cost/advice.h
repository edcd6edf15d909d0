/* SQL that would make a measured job cheaper. */
#ifndef LOCKSTEP_COST_ADVICE_H
#define LOCKSTEP_COST_ADVICE_H

#include "connectors/write_meter.h"
#include "verifier/diff/diff.h"

/* A condition that holds where a row `t` of the table differs from its replacement `s` in what was compared.
 * NULL if that is only the key. */
const char *advice_guard(const struct dialect *dialect, const struct write_meter *meter,
                         const struct table *table, const struct diff_result *diff, struct arena *arena);
/* A condition for the partitions that changed. NULL unless there are some, and they are few. */
const char *advice_narrowing(const struct dialect *dialect, const struct table *table,
                             const struct diff_result *diff, struct arena *arena);

#endif
