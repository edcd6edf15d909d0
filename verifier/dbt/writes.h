/* Where a dbt job can write, as far as its manifest shows. */
#ifndef LOCKSTEP_DBT_WRITES_H
#define LOCKSTEP_DBT_WRITES_H

#include "verifier/dbt/graph.h"

/* Every node that it needs must be in a scratch schema, and all in one database: that one, unless it is NULL.
 */
int dbt_check_inside_scratch(const struct dbt_graph *graph, const char *database, struct arena *arena,
                             struct error *err);

/* These two say where there is SQL that the manifest does not account for, or give NULL. */
const char *dbt_find_hook(const struct dbt_graph *graph, struct arena *arena);
const char *dbt_find_own_sql(const struct dbt_graph *graph, struct arena *arena);

#endif
