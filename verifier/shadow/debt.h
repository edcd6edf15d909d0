/* The keys that this run leaves out, and since when each has been owed a comparison. See ledger/owed.h. */
#ifndef LOCKSTEP_SHADOW_DEBT_H
#define LOCKSTEP_SHADOW_DEBT_H

#include "verifier/ledger/ledger.h"

#include <stdatomic.h>

#define OWED_KEYS_SAMPLED ((size_t)32)

struct sampled_key {
    uint64_t digest;
    const struct value *cells;
};

struct debt {
    struct owed_keys keys;
    uint64_t count, digest; /* the second is of them all */
    int64_t since;          /* of the oldest */
    const char *after;      /* the id of the run whose list was carried on, or NULL */
    int64_t paid; /* keys that the run before owed, and that are there and not left out; or NOT_KNOWN */

    /* What tells one key from another, and the oldest's row. Without a key of its own, a row that changes
     * would be a new debt each time; so there it is the columns that excuse it. */
    struct indexes columns;
    bool is_by_key; /* and so known before any row is read */
    const struct value *oldest;

    /* An engine cannot be asked for a key by its digest. So where the rows that agree are remote, a few keys
     * are recorded, and `paid` counts those of them that the next run finds. */
    bool is_sampled;
    struct {
        LIST_FIELDS(struct sampled_key);
    } sample;
    const struct recorded_keys *sample_before;
    struct owed_keys before;
    atomic_bool *seen; /* for each of those */
    int64_t since_if_unlisted;
    struct arena *arena;
};

/* `before` is the record of the last run that compared, or NULL. */
int debt_start(struct debt *debt, struct ledger *ledger, const struct run_record *before, int64_t now,
               struct arena *arena, struct error *err);
/* Set `columns` before these two. The first is for every row, from any thread. */
void debt_see_row(struct debt *debt, const struct value *cells);
void debt_add(struct debt *debt, const struct value *cells, size_t width);
void debt_finish(struct debt *debt);

#endif
