/* A foreign key to a result's surrogate implies `through`. */
#ifndef LOCKSTEP_PROJECT_FOREIGN_KEYS_H
#define LOCKSTEP_PROJECT_FOREIGN_KEYS_H

#include "connectors/connector.h"
#include "verifier/project/project.h"

/* True if some result has a surrogate, so that the catalog may have something to add. */
bool project_has_surrogates(const struct project *project);

enum result_place { IN_SANDBOX, IN_PRODUCTION };

/* Makes *out the project with each `through` that the job's catalog implies, and its results in their new
 * order. */
int project_follow_foreign_keys(const struct project *project, struct connection *connection,
                                enum result_place place, struct arena *arena, struct project *out,
                                struct error *err);

#endif
