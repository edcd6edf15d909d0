/* The sources' tables of a job on files that has no setup: worked out from the seeds. */
#ifndef LOCKSTEP_TEST_SEED_TABLES_H
#define LOCKSTEP_TEST_SEED_TABLES_H

#include "verifier/test/rig/rig.h"

/* Adds a CREATE TABLE for each source to the rig's setup. */
int rig_set_up_from_seeds(struct rig *rig, struct error *err);

#endif
