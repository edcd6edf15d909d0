/* Which hazards a step amounts to, however it was made, and so whether the declared sender could make it.
 *
 * Every step passes through here, whether it was generated, shrunk or written by hand. So `never` and
 * `within` hold by what a change does, and not by the name under which it was made. */
#ifndef LOCKSTEP_TEST_HISTORY_RULES_H
#define LOCKSTEP_TEST_HISTORY_RULES_H

#include "verifier/test/history/world.h"

#define RULED_OUT "the project rules it out"

/* Fills in a change's before, after, hazards and lag. Returns NULL, or why it cannot happen. */
const char *rules_assess_change(const struct world *world, struct step *step);
/* How far behind the front an assessed change may reach, or UNBOUNDED. */
int64_t rules_bound_of(const struct step *step);

bool rules_batch_is_full(const struct world *world, const struct source *source);

/* True if the source's part of the batch is young enough to be retried. */
bool rules_permit_replay(const struct world *world, const struct source *source, size_t batch);

/* What it would be to move the clock that far with no run: an outage, mere time, or before the job's first
 * run, nothing. */
hazard_set rules_hazards_of_wait(const struct world *world, int64_t span);
/* True if a wait would only make the history start on a later day, which nothing could notice but the dates
 * that rows may bear. */
bool rules_wait_only_sets_day(const struct world *world);
/* True if the clock can move that far, and leave each change that the job has not seen within its bound. */
bool rules_permit_delay(const struct world *world, int64_t span);

/* Without a key or an id, the same row again is a replay by another name. True if that is ruled out. */
bool rules_forbid_repeats(const struct world *world, const struct source *source);

#endif
