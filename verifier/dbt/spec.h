/* A job that dbt runs, as the project file gives it. */
#ifndef LOCKSTEP_DBT_SPEC_H
#define LOCKSTEP_DBT_SPEC_H

#include "verifier/diff/diff.h"

#define DBT_SETTINGS_FILE "dbt_project.yml"

struct dbt_graph;

struct dbt_spec {
    const char *select; /* NULL if the job is not dbt */
    const char *project_dir, *schema, *program;
    const char *target; /* of the user's own profile; NULL for a profile of Lockstep's */
    struct column_settings vars;
    bool full_refresh;
    bool warm;
    bool mirrors_job;              /* it is the rebuild that a dbt job has by default */
    const struct dbt_graph *graph; /* once dbt has been asked, if it could answer */
    const char *why_no_graph;
};

#define DBT_DEFAULTS                                                                                         \
    ((struct dbt_spec){.project_dir = ".", .schema = "public", .program = "dbt", .warm = true})

#endif
