/* Sources that arrive as files. The sender writes to a table as ever, and each batch of its rows becomes a
 * file in the source's folder before a command next runs. The rebuild's workspace gets the same files,
 * written from its own copy of the table. */
#ifndef LOCKSTEP_TEST_LANDING_H
#define LOCKSTEP_TEST_LANDING_H

#include "verifier/test/rig/rig.h"

/* For a new history. */
void landing_reset(struct landing *landing);

/* Says that the sender is about to write, in the batch of that number. */
int landing_note_batch(struct rig *rig, size_t batch, struct error *err);

/* Writes what that side's workspace has not been given yet. */
enum effect landing_deliver(struct rig *rig, enum side side, struct error *err);

#endif
