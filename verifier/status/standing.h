/* Where a project stands: its gate, its latest runs, and what to do next. */
#ifndef LOCKSTEP_STATUS_STANDING_H
#define LOCKSTEP_STATUS_STANDING_H

#include "verifier/ledger/gate.h"

struct last_run {
    bool exists;
    int64_t at;
    enum run_verdict outcome;
    bool is_current; /* it has the project's fingerprint */
    bool is_partial; /* less than the whole test */
    bool differs;    /* a shadow run found keys that differ, and not just a check that fails */
    int64_t wrong_keys;
    const char *first_wrong; /* a result's name, or NULL */
    const char *trouble;     /* the error or the doubt, or NULL */
    struct strings databases;
};

/* Lives in the caller's arena, but for the gate's `test`. */
struct standing {
    struct gate gate;
    int64_t now;
    struct last_run test, shadow;
    bool rotates; /* the last shadow run to compare anything took only some partitions */
    const char *next_step;
};

int standing_read(const struct project *project, struct ledger *ledger, int64_t now, struct arena *arena,
                  struct standing *out, struct error *err);

#endif
