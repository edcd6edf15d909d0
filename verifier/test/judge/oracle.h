/* The rebuild, as the oracle. It runs in a database of its own, which holds the setup and the rows that it is
 * given, so it cannot agree with the job by reading what the job wrote. */
#ifndef LOCKSTEP_TEST_JUDGE_ORACLE_H
#define LOCKSTEP_TEST_JUDGE_ORACLE_H

#include "verifier/test/rig/results.h"
#include "verifier/test/rig/tables.h"

struct rebuild_input {
    struct table_set tables;
    const char *date; /* for a job with a run date; or NULL */
};

/* What the rebuild's runs have shown besides their rows. */
struct oracle {
    struct rig *rig;
    struct arena *arena;
    struct strings changed_files;
    bool escaped_clock;
    bool undoes; /* it may roll the rebuild back, which leaves none of its tables to look at */
};

enum effect oracle_rebuild(struct oracle *oracle, const struct rebuild_input *input, struct arena *arena,
                           struct result_set *out, struct error *err);
/* The same, while the clock shows that instant. */
enum effect oracle_rebuild_at(struct oracle *oracle, const struct rebuild_input *input, int64_t instant,
                              struct arena *arena, struct result_set *out, struct error *err);
uint64_t rebuild_input_digest(const struct rebuild_input *input);

#endif
