/* Counting a source that only ever gains rows. */
#ifndef LOCKSTEP_SHADOW_LOG_COUNTS_H
#define LOCKSTEP_SHADOW_LOG_COUNTS_H

#include "verifier/shadow/traffic.h"

/* Sets the totals, the two stamps and `is_counted_on`. `before` may be NULL. */
int log_count(const struct live_source *source, const struct source_counts *before, struct traffic *out,
              struct error *err);

#endif
