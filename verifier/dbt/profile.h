/* The profile that dbt is given. It takes its host from profiles.yml and ignores PGHOST, so it gets one that
 * knows only the sandbox. */
#ifndef LOCKSTEP_DBT_PROFILE_H
#define LOCKSTEP_DBT_PROFILE_H

#include "verifier/dbt/spec.h"

#define DBT_PROFILE "lockstep"

struct dbt_target {
    const char *name, *adapter;
};

/* The one that the user's own profile has by default. Both are NULL if there is none. */
struct dbt_target dbt_usual_target(const char *dbt_folder, struct arena *arena);
/* The name of its one target, which models can read. */
const char *dbt_profile_target(const struct dbt_spec *dbt);
/* The text of profiles.yml. `sandbox` is as the project file has it, or NULL. */
int dbt_profile_text(const struct dbt_spec *dbt, const char *dbt_folder, const char *sandbox,
                     struct arena *arena, const char **out, struct error *err);

#endif
