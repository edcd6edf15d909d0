/* A copy of a table's rows, so that it can be compared with its later self while no snapshot is held. */
#ifndef LOCKSTEP_COST_IMAGE_H
#define LOCKSTEP_COST_IMAGE_H

#include "connectors/cursor.h"

/* Reads `source` to its end, and gives a cursor over the same rows. Past `memory`, they are kept on disk. The
 * caller closes *out. */
int image_take(struct cursor *source, size_t memory, struct cursor **out, struct error *err);

#endif
