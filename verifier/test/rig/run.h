/* What the runners of SQL and of programs share. */
#ifndef LOCKSTEP_TEST_RIG_RUN_H
#define LOCKSTEP_TEST_RIG_RUN_H

#include "verifier/test/rig/job.h"

/* One run, for one date. */
struct job_run {
    struct rig *rig;
    const struct job_request *request;
    const char *date;
    struct arena *arena;
    struct job_result *result; /* which counts on from the dates before */
    struct rival *rival;
    bool is_rival; /* it runs on a thread of its own, and must leave the rig as it is */
};

/* What is left of `wanted` after the runs for earlier dates; 0 if it is past. */
static inline size_t run_left_of(size_t wanted, size_t done)
{
    return wanted > done ? wanted - done : 0;
}

enum effect run_sql(struct job_run *run, struct error *err);
enum effect run_program(struct job_run *run, struct error *err);
enum effect run_dbt(struct job_run *run, struct error *err);

/* The steps of running a program. The first does the other three. */
enum effect run_in_workspace(struct job_run *run, struct strings arguments, struct error *err);
struct sandbox_command run_command_for(struct job_run *run, struct strings arguments);
int run_in_sandbox(const struct job_run *run, const struct sandbox_command *command,
                   struct sandbox_outcome *out, struct error *err);
enum effect run_take_outcome(struct job_run *run, const struct sandbox_outcome *outcome, struct error *err);

/* Starts the second of two overlapping runs. Returns when that has finished, or has taken so long that it
 * must be waiting for this one. */
void run_start_rival(struct job_run *run);
/* The same as a callback, for while a program is paused. */
void run_start_rival_in_pause(void *run);

#endif
