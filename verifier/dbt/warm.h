/* The warm runner: a process of dbt's own Python that parses the project once, and serves every run. What the
 * sandbox starts for a run is only a small client. Both programs are in runner/. */
#ifndef LOCKSTEP_DBT_WARM_H
#define LOCKSTEP_DBT_WARM_H

#include "common/os/process.h"
#include "verifier/dbt/run.h"

struct dbt_runner {
    const char *interpreter, *folder;
    const char *templates; /* a folder for compiled Jinja, which runners may share */
    struct process server;
};

/* The Python that the program runs under. NULL if it is a wrapper, or no Python program. */
const char *dbt_interpreter(const char *program, struct arena *arena);
/* The caller completes this with the place and the clock that the server is to have. */
int dbt_runner_prepare(const struct dbt_runner *runner, struct arena *arena, struct process_spec *out,
                       struct error *err);
/* Returns once it is ready, or 1 if it ended instead. */
int dbt_runner_start(struct dbt_runner *runner, const struct process_spec *spec, int64_t timeout,
                     struct error *err);
void dbt_runner_stop(struct dbt_runner *runner);

struct dbt_request {
    struct strings command, settings;
    const char *day;         /* if the project's settings may depend on it */
    struct strings joinable; /* the ids of the microbatch models whose empty batches may run as one */
    const char *busy_hours;  /* in which those may find rows; NULL if in any */
    bool redirects;          /* every node into the sandbox's database */
    size_t cut_after;        /* so many commits; 0 is never */
    const char *report;      /* set by dbt_runner_client */
};

struct dbt_reply {
    int status;
    size_t commits, statements;
    bool was_cut;
    const char *node; /* that it was at last; empty in the project's own hooks */
};

struct strings dbt_runner_client(const struct dbt_runner *runner, struct dbt_request *request,
                                 struct arena *arena);
/* False if the run left none. */
bool dbt_runner_reply(const struct dbt_request *request, struct arena *arena, struct dbt_reply *out);

#endif
