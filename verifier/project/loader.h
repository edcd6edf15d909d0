/* What the readers of the project file's sections share. */
#ifndef LOCKSTEP_PROJECT_LOADER_H
#define LOCKSTEP_PROJECT_LOADER_H

#include "verifier/project/project.h"

#define LARGEST_SQL_READ (16 * MIB)
/* Those that belong to one result, and so not at the top of a project that has several. */
#define COMPARISON_KEYS                                                                                      \
    "key", "columns", "ignore", "map", "where", "types", "tolerance", "partition", "checks"
#define USE_ALWAYS (USE_SANDBOX | USE_LIVE | USE_FINGERPRINT | USE_CHECKS)

struct loader {
    struct arena *arena;
    unsigned uses;
    struct error *err;
    const char *path; /* of the project file */
};

/* These read map[key] with ${VAR} and ${VAR:-default} expanded, and leave *out alone if it is absent.
 * So they do if a variable is not set, and the command has none of the uses in `needed_for`. */
int load_text(const struct loader *loader, const struct node *map, const char *key, unsigned needed_for,
              const char **out);
/* A list, or a single value. */
int load_list(const struct loader *loader, const struct node *map, const char *key, unsigned needed_for,
              struct strings *out);
/* The same, but a single value is split at commas. */
int load_names(const struct loader *loader, const struct node *map, const char *key, struct strings *out);
/* A map from columns to texts. */
int load_settings(const struct loader *loader, const struct node *root, const char *key,
                  struct column_settings *out);
int load_choice(const struct loader *loader, const struct node *map, const char *key,
                const char *const *names, size_t *out);
int load_duration(const struct loader *loader, const struct node *map, const char *key, int64_t *out);
/* Adds to *out. */
int load_hazards(const struct loader *loader, const struct node *map, const char *key, hazard_set *out);

/* The project file's tree, merged over those of the files that it includes. */
int load_with_includes(const struct loader *loader, const struct node **out);
/* The path from the project's folder to what the node names. If its own file's folder has no such thing, it
 * is left to each project to have one. */
const char *path_from_project(const struct loader *loader, const struct node *node, const char *path);

int load_sources(const struct loader *loader, struct project *project);
/* These two read the top of the file, or one of its results. */
int load_comparison(const struct loader *loader, const struct node *root, struct project *project);
int load_checks(const struct loader *loader, const struct node *root, struct project *project);
/* `result` and `live`. */
int load_relations(const struct loader *loader, const struct node *map, struct job_spec *job);
/* Last of all, since each result is a copy of the rest. */
int load_results(const struct loader *loader, struct project *project);
int results_put_in_order(struct project *project, struct arena *arena, struct error *err);
/* The keys for shadow runs and the gate. */
int load_operations(const struct loader *loader, struct project *project);

/* file_jobs.c */
int load_landing(const struct loader *loader, const struct node *node, struct source_spec *source);
/* The job's result, spelled so that side_parse takes it for what it is in the project's sandbox. */
const char *result_as_side(const struct loader *loader, const struct project *project,
                           const struct job_spec *job);

#endif
