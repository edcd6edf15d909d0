/* A rebuild that is run leaves tables behind, and on a server it costs far more to make its database afresh
 * than to run it. So its SQL is run in one transaction, its results are read there, and all is rolled back.
 */
#ifndef LOCKSTEP_TEST_RIG_UNDONE_REBUILD_H
#define LOCKSTEP_TEST_RIG_UNDONE_REBUILD_H

#include "verifier/test/rig/results.h"

/* As far as the sandbox and the SQL's words tell. Whether it then gives the same rows must be tried. */
bool rig_might_undo_rebuild(const struct rig *rig);
/* Its database must have been loaded. `date` may be NULL. A fault may be only for the transaction's sake. */
enum effect rig_rebuild_and_undo(struct rig *rig, const char *date, struct arena *arena,
                                 struct result_set *out, struct error *err);

#endif
