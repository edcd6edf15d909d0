/* The SQL that dbt compiled for a model, where the manifest has it and it can be trusted. */
#ifndef LOCKSTEP_DBT_COMPILED_H
#define LOCKSTEP_DBT_COMPILED_H

#include "verifier/dbt/workspace.h"

/* The manifest's node for that file, or NULL. */
const struct dbt_node *compiled_node(struct arena *arena, const struct dbt_workspace *workspace,
                                     const char *file);
/* False if the model, or a macro of the project that it calls, has changed since. */
bool compiled_is_current(struct arena *arena, const struct dbt_workspace *workspace,
                         const struct dbt_node *node, const char *text);
/* The compiled SQL, with the model's own table as THIS_TABLE. */
const char *compiled_sql(struct arena *arena, const struct dbt_node *node);
/* False if dbt compiled it for a first build, or if that cannot be told. The results are the template's own
 * two renderings. */
bool compiled_is_incremental(struct arena *arena, const struct dbt_workspace *workspace,
                             const struct dbt_node *node, const struct jinja_result *incremental,
                             const struct jinja_result *full);
/* For each line of the SQL, the template's line that most likely made it. */
struct indexes compiled_lines(struct arena *arena, const char *sql, const char *template);

#endif
