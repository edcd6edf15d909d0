/* Which of dbt's nodes each side builds in the sandbox. */
#ifndef LOCKSTEP_RIG_DBT_PLAN_H
#define LOCKSTEP_RIG_DBT_PLAN_H

#include "verifier/dbt/graph.h"
#include "verifier/project/project.h"

/* One call of dbt. */
struct dbt_round {
    struct strings command;
    struct dbt_nodes snapshots; /* of the rebuild: each then gives way to a copy of the job's */
};

struct dbt_plan {
    LIST_FIELDS(struct dbt_round);
    struct dbt_nodes built;
    struct strings joinable; /* the ids of the microbatch models whose empty batches may run as one */
    bool parses_by_day;      /* a setting may be worked out from the date */
};

/* `existing` has the nodes whose tables the setup makes. */
int dbt_plan_make(const struct project *project, enum side side, const struct dbt_nodes *existing,
                  struct arena *arena, struct dbt_plan *out, struct error *err);
/* All the SQL that it may run, for hints; it is not rendered. */
const char *dbt_plan_sql(const struct dbt_plan *plan, const struct dbt_graph *graph, struct arena *arena);

#endif
