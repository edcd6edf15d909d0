/* What must be shown of a project before any of it runs in the user's own warehouse. */
#ifndef LOCKSTEP_RIG_WAREHOUSE_H
#define LOCKSTEP_RIG_WAREHOUSE_H

#include "verifier/test/rig/rig.h"

/* Fails unless all that it may write lies in the scratch schemas, or the project consents to what cannot be
 * seen. */
int rig_check_stays_inside(const struct rig *rig, struct error *err);

#endif
