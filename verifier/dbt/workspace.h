/* The dbt project that a model lies in, as its files show it: macros, variables, settings and the manifest.
 */
#ifndef LOCKSTEP_DBT_WORKSPACE_H
#define LOCKSTEP_DBT_WORKSPACE_H

#include "verifier/dbt/jinja.h"
#include "verifier/dbt/manifest.h"

#define LARGEST_MACRO_FILE (4 * MIB)

struct dbt_workspace {
    const char *folder; /* absolute; NULL for a file that is in no project */
    const struct node *settings;
    struct jinja_library library;
    struct dbt_manifest manifest; /* with no nodes if there is none */
    const char *manifest_fault;   /* why one that is there cannot be read, or NULL */
    struct map properties;        /* what each folder's YAML files say of models, once read */
};

/* So that each is read once. A zeroed struct has none. */
struct dbt_workspaces {
    struct map by_folder;
    struct jinja_items variables; /* that dbt is given when it runs */
};

NEVER_NULL struct dbt_workspace *dbt_workspace_of(struct arena *arena, struct dbt_workspaces *known,
                                                  const char *file);
/* The file's path from the project's folder. */
const char *dbt_workspace_path(struct arena *arena, const struct dbt_workspace *workspace, const char *file);
/* Adds the model's settings from dbt_project.yml. */
void dbt_add_project_config(struct arena *arena, const struct dbt_workspace *workspace, const char *file,
                            struct jinja_items *config);
/* Adds those from the YAML files in its folder and the folders above. */
void dbt_add_property_config(struct arena *arena, struct dbt_workspace *workspace, const char *file,
                             struct jinja_items *config);

#endif
