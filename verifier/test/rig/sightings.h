/* Collecting what a rig's probes have seen. On a rig without probes these do nothing. */
#ifndef LOCKSTEP_TEST_RIG_SIGHTINGS_H
#define LOCKSTEP_TEST_RIG_SIGHTINGS_H

#include "verifier/test/rig/rig.h"

/* Gives a sandbox that has just been opened the probes that the rig's SQL calls. */
int rig_install_probes(struct rig *rig, struct error *err);
void rig_forget_sightings(struct rig *rig);
/* Adds all that was seen since the last time, as of that step. */
void rig_take_sightings(struct rig *rig, size_t step, struct arena *arena, struct sightings *out);
/* Call it before two runs overlap, and again after. What they see depends on which is quicker, so it is kept
 * apart. */
void rig_switch_sightings(struct rig *rig);
void rig_take_sightings_of_overlaps(struct rig *rig, struct arena *arena, struct sightings *out);
/* For a statement of a run that has just been executed. */
void rig_note_rows_written(struct rig *rig, enum side side, size_t statement, uint64_t rows);

#endif
