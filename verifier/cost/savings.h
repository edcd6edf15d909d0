/* What switching a project's rebuild off saves, as far as `cost` has measured it. */
#ifndef LOCKSTEP_COST_SAVINGS_H
#define LOCKSTEP_COST_SAVINGS_H

#include "verifier/ledger/ledger.h"

struct savings {
    bool is_known;
    bool is_live; /* by `cost measure` on the live database; or else by `cost breakeven` in the sandbox */
    const char *at;
    double rebuild_s, incremental_s, rows; /* of one run; the last two may be NAN */
    const char *sentence;
};

/* The job under which a project's last `cost breakeven` is on record. */
const char *savings_job_name(struct arena *arena, const struct project *project);
int savings_find(struct ledger *ledger, const struct project *project, struct arena *arena,
                 struct savings *out, struct error *err);

#endif
