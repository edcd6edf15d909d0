/* The live databases of a project, as a report may name them. */
#ifndef LOCKSTEP_PROJECT_DATABASES_H
#define LOCKSTEP_PROJECT_DATABASES_H

#include "verifier/project/project.h"

/* Each once, without secrets. One whose variable is not set here is as the file has it. */
struct strings project_databases(const struct project *project, struct arena *arena);

#endif
