/* What a project must have before it can be tested. */
#ifndef LOCKSTEP_RIG_REQUIREMENTS_H
#define LOCKSTEP_RIG_REQUIREMENTS_H

#include "verifier/test/rig/rig.h"

/* What can be told before a sandbox is opened. `sandbox` may be NULL. */
int rig_check_project(const struct project *project, const char *sandbox, struct error *err);
/* Its sources and results that are files must fit its jobs and its sandbox. */
int rig_check_files(const struct rig *rig, struct error *err);

#endif
