/* `lockstep shadow`: the two live results compared, with lag told from divergence.
 *
 * Every row is compared. Lag only ever excuses a key that differs, so what agrees counts as evidence however
 * recent it is. */
#ifndef LOCKSTEP_SHADOW_H
#define LOCKSTEP_SHADOW_H

#include "verifier/checks/checks.h"
#include "verifier/ledger/ledger.h"
#include "verifier/live/inspection.h"
#include "verifier/live/lag.h"
#include "verifier/shadow/debt.h"
#include "verifier/shadow/rotation.h"
#include "verifier/shadow/settling.h"
#include "verifier/shadow/traffic.h"

struct shadow_options {
    struct diff_options diff; /* its rules are the project's, and it has no hooks but on_progress */
    struct settle_options settle;
    size_t rechecks;
    size_t turns;          /* of --rotate; 0: everything is compared */
    int64_t wait, timeout; /* the second is for each comparison */
    bool no_values, skip_sources;
    const struct run_stamp *stamp;
    struct ledger *ledger;
};

/* Why a key that differs is not counted. */
enum left_out_reason {
    NOT_LEFT_OUT,
    LEFT_OUT_UNSETTLED,
    LEFT_OUT_CHANGED_SINCE_REBUILD,
    LEFT_OUT_NOT_RECHECKED,
    LEFT_OUT_REASONS
};

/* Of one result. Lives in the caller's arena. */
struct shadow_result {
    const struct project *project;
    const struct shadow_options *options;
    int64_t now;
    enum run_verdict outcome;
    const char *doubt; /* why it is inconclusive */
    bool compared;
    struct diff_result diff;
    uint64_t left_out[LEFT_OUT_REASONS];
    uint64_t lagging; /* keys that healed */
    size_t rechecks;
    uint64_t agreed_rows, agreed_digest;
    uint64_t digests[SIDES]; /* of all rows */
    const char *digest_kind; /* of those, the partitions' and the pulse */
    struct debt debt;
    struct inspection inspection;
    struct rebuild_point rebuild;
    enum rebuild_standing rebuild_standing;
    struct strings untraced; /* why lag may be among the differences */
    bool has_no_time;        /* for --settle to go by, which one of several results may lack */
    struct rotation rotation;
    uint64_t pulse;             /* under --rotate: a digest that moves when the result does */
    struct traffics traffic;    /* of its own sources */
    int64_t agreed_corrections; /* see corrections.h */
    struct checks checks;
    struct strings warnings;
};

struct shadow_run {
    const struct project *project;
    const struct shadow_options *options;
    LIST_FIELDS(struct shadow_result); /* in order of dependence */
    enum run_verdict outcome;
    struct deployment deployment;
    struct traffics traffic;
    struct contradictions contradictions;
    struct strings warnings; /* those of each result too */
};

/* Reads the ledger for the runs before, and does not write to it. Free *out on failure too. */
int shadow_run(const struct project *project, const struct shadow_options *options, struct arena *arena,
               struct shadow_run *out, struct error *err);
void shadow_run_free(struct shadow_run *run);
/* The first that differs, or failing that the first to fail a check; or NULL. */
const struct shadow_result *shadow_first_wrong(const struct shadow_run *run);

#endif
