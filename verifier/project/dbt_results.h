/* Completing a project whose job is dbt's, from what dbt says of it. */
#ifndef LOCKSTEP_PROJECT_DBT_RESULTS_H
#define LOCKSTEP_PROJECT_DBT_RESULTS_H

#include "verifier/dbt/graph.h"
#include "verifier/project/project.h"

struct dbt_context {
    unsigned uses;       /* as for project_load */
    const char *sandbox; /* in place of the project's, or NULL */
    const char *state;
};

/* Gives its jobs their graphs, and its results their relations, keys and order. A project that names its
 * result does without, where dbt cannot be asked. Any other project is left alone. */
int project_consult_dbt(struct project *project, const struct dbt_context *context, struct arena *arena,
                        struct error *err);

/* True if the project lists the node's table among its sources, so that the sender writes it and not dbt. */
bool project_sends_to(const struct project *project, const struct dbt_node *node, struct arena *arena);
/* Its unique_key; or none, if that is an expression. */
struct strings dbt_key_columns(struct arena *arena, const struct dbt_node *node);

#endif
