/* A recorded run. Its record is a JSON object; this is the part that long histories are read by. */
#ifndef LOCKSTEP_LEDGER_RUN_H
#define LOCKSTEP_LEDGER_RUN_H

#include "verifier/project/fingerprint.h"

#include <jansson.h>

#define RUN_TEST "test"
#define RUN_SCENARIO "scenario" /* a test of named scenarios, which the gate disregards */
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

struct run {
    char id[RUN_ID_SIZE + 1], fingerprint[RUN_HASH_SIZE + 1], digest[RUN_HASH_SIZE + 1];
    int64_t at;
    enum run_verdict outcome;
    enum run_verdict comparison; /* of a listed run: its outcome, had no check failed */
    int64_t agreed_rows, wrong_keys;
    int64_t corrections, corrections_total; /* since the run before, and ever; or NOT_KNOWN */
};

struct runs {
    LIST_FIELDS(struct run);
};

/* What is known of a run as it starts. */
struct run_stamp {
    const char *id, *kind, *project;
    int64_t at, started; /* the second is by clock_elapsed */
    bool injected_clock;
    struct project_fingerprint fingerprint;
};

/* The time of day, or $LOCKSTEP_NOW if that is set. */
int run_clock(int64_t *now, struct error *err);
int run_stamp(const struct project *project, const char *kind, struct arena *arena, struct run_stamp *out,
              struct error *err);
/* Fails if the JSON is not a record that this release can read. */
int run_of_record(const json_t *record, struct run *out, struct error *err);

/* These take a path such as "keys.missing", and give NULL, NULL or NOT_KNOWN where there is nothing. */
json_t *record_get(const json_t *record, const char *path);
const char *record_text(const json_t *record, const char *path);
int64_t record_number(const json_t *record, const char *path);
/* The names of the parts of the project whose fingerprints are not those in the record. */
struct strings record_changed_parts(struct arena *arena, const json_t *record,
                                    const char *const parts[PARTS]);

#endif
