/* How dbt is called: with a profile that knows only the sandbox, and folders of its own for what it writes.
 */
#ifndef LOCKSTEP_DBT_RUN_H
#define LOCKSTEP_DBT_RUN_H

#include "verifier/dbt/manifest.h"
#include "verifier/dbt/spec.h"

struct dbt_home {
    const struct dbt_spec *spec;
    const char *project_folder; /* of the project file, where dbt is started */
    const char *own_folder;
    const char *program; /* set by dbt_prepare */
};

/* Checks that dbt can run, and writes the profile for that sandbox, which may be NULL. */
int dbt_prepare(struct dbt_home *home, const char *sandbox, struct arena *arena, struct error *err);
/* The arguments that every command takes. The date's variable may be NULL. */
struct strings dbt_settings(const struct dbt_home *home, struct column_setting date, struct arena *arena);
/* Overrides what in the environment would change the meaning of a run. */
void dbt_add_variables(struct arena *arena, struct strings *environment);
/* Selects that node and no other. */
const char *dbt_selector(struct arena *arena, const struct dbt_node *node);
/* Keeps `build` and `ls` to models, seeds and snapshots. */
void dbt_add_built_kinds(struct arena *arena, struct strings *arguments);

#endif
