/* When each part of the results was last compared. A whole shadow run compares all of them, and one that
 * rotates lists the digests of the partitions that it took. So the records alone tell, however they were
 * gathered. */
#ifndef LOCKSTEP_LEDGER_COVERAGE_H
#define LOCKSTEP_LEDGER_COVERAGE_H

#include "common/base/map.h"
#include "verifier/ledger/ledger.h"

/* The last comparison of some partitions. */
struct visit {
    int64_t at;    /* or NOT_KNOWN */
    size_t age;    /* in runs; that of the latest is 1 */
    bool differed; /* somewhere in that run */
};

struct coverage {
    struct map visits; /* from the digest of a value, in hex, to its struct visit */
    struct visit rest; /* of any other value */
};

/* For each of the project's results, by its `partition`. */
int coverage_read(struct ledger *ledger, const struct project *project, struct arena *arena,
                  struct coverage **out, struct error *err);
const struct visit *coverage_of(const struct coverage *coverage, const char *digest);

/* When the part that was compared longest ago was; NOT_KNOWN if some part never was. The runs are listed the
 * newest first, and at most one record is read. */
int runs_oldest_comparison(struct ledger *ledger, const struct runs *shadow_runs, int64_t *at,
                           struct error *err);

#endif
