/* Cutting a command off between two changes to its files. */
#ifndef LOCKSTEP_TEST_CUTS_H
#define LOCKSTEP_TEST_CUTS_H

#include "verifier/test/rig/run.h"

/* True if the job keeps state in files beside a database whose commits are counted. A crash `during` its
 * first commit then counts changes to those. */
bool rig_cuts_beside_commits(const struct rig *rig);

/* NULL if the run need not be traced. */
struct write_trace *cuts_plan(struct job_run *run);
/* Adds what the trace saw to the run's result. Fails if the command went for the user's real files. */
int cuts_take(struct job_run *run, const struct write_trace *trace, struct error *err);

#endif
