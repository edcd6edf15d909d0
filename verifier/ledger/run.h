/* A run: what is known as it starts, and the part of its record that long histories are read by. */
#ifndef LOCKSTEP_LEDGER_RUN_H
#define LOCKSTEP_LEDGER_RUN_H

#include "verifier/project/fingerprint.h"

#define RUN_TEST "test"
#define RUN_SCENARIO "scenario" /* a test of named scenarios */
#define RUN_SHADOW "shadow"
#define RUN_CHECK "check"
#define RUN_COST "cost" /* a measurement, filed under its job's name: no evidence for any project */

#define RUN_ID_SIZE 32
#define RUN_HASH_SIZE 16
#define NOT_KNOWN (-1)

/* In the order of exit statuses. */
enum run_verdict { VERDICT_CLEAN, VERDICT_WRONG, VERDICT_ERROR, VERDICT_INCONCLUSIVE, VERDICTS };

#define VERDICT_BIT(outcome) (1U << (outcome))
#define CONCLUSIVE (VERDICT_BIT(VERDICT_CLEAN) | VERDICT_BIT(VERDICT_WRONG))

/* The kind of digest that is made here. An engine makes others. */
#define DIGEST_OF_STREAMED_ROWS "xxh3"

/* What a run that rotated has for a digest, which for a part of the rows would mean nothing. */
#define DIGEST_ROTATED "rotated"
#define DIGEST_UNRESOLVED "unresolved"

/* Of several results, `agreed_rows` is 0 unless rows agreed in each. */
struct run {
    char id[RUN_ID_SIZE + 1], fingerprint[RUN_HASH_SIZE + 1], digest[RUN_HASH_SIZE + 1];
    int64_t at;
    enum run_verdict outcome;
    enum run_verdict comparison; /* of a listed run: its outcome, had no check failed */
    int64_t agreed_rows, wrong_keys;
    int64_t corrections, corrections_total; /* since the run before, and ever; or NOT_KNOWN */
    bool is_rotated;                        /* it compared only some partitions */
    bool leaves_difference; /* and not all of those that differed when they were last compared */
    const char *result;     /* if it was listed for one result, of which it then tells */
};

/* True only if the rows that agreed are known not to be the same. After a change of strategy, only their
 * numbers can tell. */
bool runs_agreed_on_other_rows(const struct run *first, const struct run *second);

struct runs {
    LIST_FIELDS(struct run);
};

/* What is known of a run as it starts. */
struct run_stamp {
    const char *id, *kind, *project;
    struct strings databases; /* of a shadow run */
    int64_t at, started;      /* the second is by clock_elapsed */
    bool injected_clock;
    struct project_fingerprint fingerprint;
};

/* The time of day, or $LOCKSTEP_NOW if that is set. */
int run_clock(int64_t *now, struct error *err);
bool run_clock_is_injected(void);
int run_stamp(const struct project *project, const char *kind, struct arena *arena, struct run_stamp *out,
              struct error *err);

#endif
