/* What a dbt job selects, and all that it is made from, as dbt itself works it out. */
#ifndef LOCKSTEP_DBT_GRAPH_H
#define LOCKSTEP_DBT_GRAPH_H

#include "verifier/dbt/manifest.h"
#include "verifier/dbt/spec.h"

struct dbt_nodes {
    LIST_FIELDS(const struct dbt_node *);
};

struct dbt_graph {
    struct dbt_manifest manifest;
    struct dbt_nodes selected; /* each after those that it is made from */
    struct dbt_nodes needed;   /* those, and all above them, in the same order */
};

struct dbt_question {
    const struct dbt_spec *spec;
    const char *project_folder;
    const char *sandbox; /* or NULL */
    const char *cache;   /* a folder that keeps the last answer, or NULL */
    bool trusts_cache;   /* if no file has changed; variables may have */
};

int dbt_graph_load(const struct dbt_question *question, struct arena *arena, struct dbt_graph *out,
                   struct error *err);

bool dbt_nodes_hold(const struct dbt_nodes *nodes, const struct dbt_node *node);
/* All above the node, each after those that it is made from. */
struct dbt_nodes dbt_ancestors(const struct dbt_graph *graph, const struct dbt_node *node,
                               struct arena *arena);
/* Its own code, and that of the macros that it calls at any depth, apart from dbt's own. */
struct strings dbt_code_behind(const struct dbt_graph *graph, const struct dbt_node *node,
                               struct arena *arena);
/* It comes with dbt or its adapter. */
bool dbt_is_built_in(const struct dbt_manifest *manifest, const struct dbt_macro *macro);

#endif
