/* Writing a first project for a dbt project, from its manifest. */
#ifndef LOCKSTEP_INIT_DBT_PROJECT_H
#define LOCKSTEP_INIT_DBT_PROJECT_H

#include "verifier/dbt/graph.h"
#include "verifier/init/plan.h"

struct dbt_setting {
    struct dbt_spec spec;
    struct dbt_graph graph;
    const char *folder;  /* of the dbt project */
    const char *sandbox; /* NULL for the user's own warehouse */
};

/* dbt_project.c. The plan's connection may be NULL. */
int plan_dbt_project(struct plan *plan, struct init_result *out, struct error *err);
/* dbt_sources.c. Adds the sources, and the SQL that makes them. */
int plan_dbt_sources(struct plan *plan, struct dbt_setting *setting, struct buffer *setup, struct error *err);

#endif
