/* What the recorded runs of a project add up to. */
#ifndef LOCKSTEP_LEDGER_HISTORY_H
#define LOCKSTEP_LEDGER_HISTORY_H

#include "verifier/ledger/changes.h"
#include "verifier/ledger/ledger.h"

enum trend { TREND_NEW, TREND_GROWING, TREND_STEADY, TREND_SHRINKING };
extern const char *const trend_names[];

/* Shadow runs that found a difference, with none between them in which the results agreed. */
struct episode {
    const struct run *first, *last;               /* NULL if there has never been a difference */
    const struct run *clean_before, *clean_after; /* or NULL */
    size_t runs;
    enum trend trend; /* from the first run to the last: by keys, or else by signed errors */
    const struct run_record *last_record;
    struct changes changes; /* between `clean_before` and `first` */
};

/* Finds the latest one among shadow runs, which are the newest first. */
int episode_find(struct ledger *ledger, const struct runs *shadow_runs, struct arena *arena,
                 struct episode *out, struct error *err);

/* Lives in the caller's arena, and until the ledger is closed. */
struct run_history {
    const char *project, *result;         /* the second is NULL for all */
    const struct run_record *last_shadow; /* or NULL */
    int64_t oldest_comparison;            /* see coverage.h */
    struct runs shadow_runs;              /* all of them, the newest first */
    struct episode episode;
    struct runs listed;
    const struct run_record **records; /* of those */
    const struct changes *changes;     /* for each listed shadow run, since the one before that is listed */
    bool more;                         /* there are older ones */
};

/* Lists the runs that pass the filter. */
int history_read(struct ledger *ledger, struct run_filter filter, struct arena *arena,
                 struct run_history *out, struct error *err);

#endif
