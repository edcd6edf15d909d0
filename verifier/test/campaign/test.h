/* `lockstep test`: the search, with each failure shrunk to a finding. */
#ifndef LOCKSTEP_TEST_CAMPAIGN_TEST_H
#define LOCKSTEP_TEST_CAMPAIGN_TEST_H

#include "verifier/test/campaign/finding.h"
#include "verifier/test/campaign/shown.h"
#include "verifier/test/campaign/stage.h"

#define HISTORIES_BY_COST SIZE_MAX
#define JOBS_BY_SANDBOX 0

struct test_options {
    const char *sandbox;      /* NULL: the project's */
    const char *state;        /* the folder that scenarios are saved in */
    struct strings scenarios; /* if any, only these are played */
    int64_t now;
    uint64_t seed;
    int64_t budget; /* 0: none */
    size_t histories, jobs;
    enum depth depth;
    bool no_shrink;
    bool strength; /* also break the job on purpose, to see what the histories catch */
    void (*on_progress)(void *context, const char *phase, double done, size_t runs);
    void *context;
};

enum hazard_status { STATUS_PASS, STATUS_FAIL, STATUS_NOT_COVERED, STATUS_RULED_OUT };

struct hazard_result {
    enum hazard_status status;
    size_t runs;
    const char *reason;
    bool accepted; /* it fails only in accepted findings */
};

enum test_verdict { TEST_PASS, TEST_FAIL, TEST_INCONCLUSIVE };

/* Lives in the caller's arena. */
struct test_result {
    enum test_verdict verdict;
    const struct project *project;
    const char *engine;
    uint64_t seed;
    int64_t first_day; /* on which the clock started */
    bool has_own_clock, named_scenarios, quick;
    size_t scripts, random_histories, comparisons;
    size_t statements;    /* sent to a warehouse; else 0 */
    size_t catch_up_runs; /* the most that the job needed, after a first, to work off a large batch */
    struct hazard_result hazards[HAZARDS];
    struct {
        LIST_FIELDS(struct finding);
    } findings;
    struct strings doubts;        /* why it is inconclusive */
    struct strings left_out;      /* by the budget */
    struct strings unchanged;     /* results whose rebuild nothing that was sent has changed */
    struct strings unverified;    /* tables that the rebuild took from the job */
    struct strings changed_files; /* by commands, in their workspaces */
    struct strings warnings;
    struct strings passed; /* histories, by identity.h */
    const char *partial;   /* how it fell short of the default effort, or NULL */
    struct {
        bool is_used, is_warm;
        struct strings copied_snapshots; /* the rebuild of the models below each read the job's */
    } dbt;
    struct reach reach;
    struct strength strength;
};

/* Where each run is costly. */
bool test_is_quick_by_default(const struct project *project, const struct test_options *options);
int test_run(const struct project *project, const struct test_options *options, struct arena *arena,
             struct test_result *out, struct error *err);

#endif
