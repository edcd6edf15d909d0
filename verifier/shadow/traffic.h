/* Counting a live source, for what has reached it since the run before. */
#ifndef LOCKSTEP_SHADOW_TRAFFIC_H
#define LOCKSTEP_SHADOW_TRAFFIC_H

#include "verifier/ledger/record.h"
#include "verifier/live/live.h"

struct traffic {
    struct source_counts counts;
    /* What counts as a correction for the gate, since the run before and ever; or NOT_KNOWN. */
    int64_t corrections, corrections_total;
    bool is_counted_on; /* from the run before, by the rows that were loaded since */
};

struct traffics {
    LIST_FIELDS(struct traffic);
};

/* `before` is this source's part of the record of the run before, or NULL. */
int traffic_observe(const struct project *project, const struct source_spec *spec,
                    const struct source_counts *before, struct arena *arena, struct traffic *out,
                    struct error *err);

/* All of it is SQL. */
struct fresh_rows {
    const char *condition, *bound;
    bool only_corrections; /* else new rows may be among them */
};

/* Takes in the corrections that are stamped after `mark`. False if the source has no stamp. */
bool traffic_find_corrections(const struct live_source *source, const char *mark, struct fresh_rows *out);

#endif
