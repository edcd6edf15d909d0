/* SQL for comparing a snapshot. It holds history that no rebuild has, so only its current rows count. */
#ifndef LOCKSTEP_DBT_SNAPSHOT_H
#define LOCKSTEP_DBT_SNAPSHOT_H

#include "verifier/dbt/manifest.h"

/* In the rebuild's database, the snapshot's own name is a copy of the job's, for the models below it to read.
 * The one that is made from the sources alone has this after its name. */
#define REBUILT_SNAPSHOT "__rebuilt"

const char *snapshot_current_rows(struct arena *arena, const struct dbt_node *node);
/* What those should be. */
const char *snapshot_rebuilt_rows(struct arena *arena, const struct dbt_node *node);
/* The versions that have not ended when the next of their key begins. */
const char *snapshot_overlaps(struct arena *arena, const struct dbt_node *node);
struct strings snapshot_own_columns(struct arena *arena, const struct dbt_node *node);

#endif
