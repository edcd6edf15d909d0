/* A project's checks, run on one result. Most are aggregates of one query, so the rows are read once. */
#ifndef LOCKSTEP_CHECKS_H
#define LOCKSTEP_CHECKS_H

#include "verifier/diff/sides.h"
#include "verifier/project/project.h"

#include <jansson.h>

/* In the order of exit statuses. */
enum check_status { CHECK_PASSED, CHECK_FAILED, CHECK_ERROR, CHECK_STATUSES };

struct check_result {
    const struct check_spec *spec;
    enum check_status status;
    uint64_t violations;
    const char *message; /* the engine's, for an error; for a drift, what moved */
    const char *sql;     /* its fragment or its query */
    bool alone;          /* it had a scan of its own from the start */
    struct rows examples;
    json_t *profile; /* of a drift check: what a later run is held against */
    double drift;    /* negative if there was nothing to hold it against */
    int64_t sample_took;
    bool slow; /* on the sample, beside the others */
};

/* Lives in the caller's arena, but for what checks_free frees. */
struct checks {
    const char *label;
    LIST_FIELDS(struct check_result);
    size_t by_status[CHECK_STATUSES];
    size_t scans, example_scans;
    int64_t rows; /* negative if they were not counted */
    bool timed;
};

struct ledger;

struct check_options {
    const struct project *project;
    bool on_rebuild;       /* so its columns also go by the names that `map` pairs them with */
    struct ledger *ledger; /* for earlier profiles; without it, drift checks are left out */
    bool no_values, timed;
};

/* Fails only if the result cannot be read at all. A check that cannot run has the status of an error. */
int checks_run(const struct check_options *options, struct connection *connection,
               const struct relation *relation, struct arena *arena, struct checks *out, struct error *err);
/* The same, on one of the sides, which may be a file. */
int checks_run_on_side(const struct check_options *options, const struct sides_spec *spec, enum side side,
                       struct arena *arena, struct checks *out, struct error *err);
/* On rows that no engine holds. */
int checks_run_on_rows(const struct check_options *options, const struct diff_input *input,
                       struct arena *arena, struct checks *out, struct error *err);
/* Accepts a zeroed one. */
void checks_free(struct checks *checks);

static inline enum check_status checks_worst(const struct checks *checks)
{
    if (checks->by_status[CHECK_ERROR])
        return CHECK_ERROR;
    return checks->by_status[CHECK_FAILED] ? CHECK_FAILED : CHECK_PASSED;
}

#endif
