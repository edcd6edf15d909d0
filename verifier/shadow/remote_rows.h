/* What a shadow run learns from every row as it passes, asked of the engine where the rows that agree stay
 * there. */
#ifndef LOCKSTEP_SHADOW_REMOTE_ROWS_H
#define LOCKSTEP_SHADOW_REMOTE_ROWS_H

#include "verifier/shadow/comparisons.h"

/* After the first comparison's scan: the periods of --settle, the owed keys and the corrected ones. */
int remote_rows_complete(struct comparisons *comparisons, struct engine *engine, struct error *err);
/* After a recheck's: marks each suspect that is among them as seen on both sides. */
int remote_rows_find_suspects(struct comparisons *comparisons, struct engine *engine, struct error *err);

#endif
