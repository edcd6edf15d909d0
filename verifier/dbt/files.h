/* The files of a dbt project that a job depends on. */
#ifndef LOCKSTEP_DBT_FILES_H
#define LOCKSTEP_DBT_FILES_H

#include "verifier/dbt/manifest.h"
#include "verifier/dbt/spec.h"

/* Adds its models, macros and settings. `base` is the folder that its project_dir starts from. */
void dbt_files(const struct dbt_spec *dbt, const char *base, struct arena *arena, struct strings *out);
/* The files behind the nodes that its graph needs, with every macro and setting, packages included. They are
 * sorted, and from the dbt project's folder. */
struct strings dbt_graph_files(const struct dbt_spec *dbt, const char *base, struct arena *arena);
/* The path of a file that the manifest names. */
const char *dbt_path_of(const struct dbt_spec *dbt, const struct dbt_manifest *manifest, const char *package,
                        const char *file, const char *base, struct arena *arena);
/* It changes with any file that dbt would parse. */
const char *dbt_digest_project(const struct dbt_spec *dbt, const char *base, struct arena *arena);
/* True for a SQL file that defines no macro, or that cannot be read. */
bool dbt_is_sql_model(struct arena *arena, const char *path);

#endif
