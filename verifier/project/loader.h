/* What the readers of the project file's sections share. */
#ifndef LOCKSTEP_PROJECT_LOADER_H
#define LOCKSTEP_PROJECT_LOADER_H

#include "verifier/project/project.h"

#define USE_ALWAYS (USE_SANDBOX | USE_LIVE | USE_FINGERPRINT | USE_CHECKS)

struct loader {
    struct arena *arena;
    unsigned uses;
    struct error *err;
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
int load_choice(const struct loader *loader, const struct node *map, const char *key,
                const char *const *names, size_t *out);
int load_duration(const struct loader *loader, const struct node *map, const char *key, int64_t *out);
/* Adds to *out. */
int load_hazards(const struct loader *loader, const struct node *map, const char *key, hazard_set *out);

int load_sources(const struct loader *loader, struct project *project);
int load_checks(const struct loader *loader, struct project *project);
/* The keys for shadow runs and the gate. */
int load_operations(const struct loader *loader, struct project *project);

#endif
