/* Noticing that two sides differ only in how they number something, as when each makes up its own surrogates.
 *
 * The keys that differ show which columns would have to be renumbered: those whose values do not cancel.
 * Every row is then gone over, since one that agrees can show that the mapping is not one to one. A value is
 * known by the sum of the hashes of the other columns in its rows, and the sides must be equal with those
 * sums in place of the values. An amount that is scaled is mapped one to one as well, so a column must also
 * look like a number that names something. */
#ifndef LOCKSTEP_DIFF_RENUMBERING_H
#define LOCKSTEP_DIFF_RENUMBERING_H

#include "verifier/diff/engine.h"

/* Of one column, over the keys that differ. A zeroed struct is ready. */
struct imbalance {
    uint64_t sum; /* of the hashes of its values, with the rebuild's taken away */
};

ALWAYS_INLINE void imbalance_add(struct imbalance *imbalance, const struct value *cell, enum side side)
{
    uint64_t hash = spread_cell(0, cell);
    imbalance->sum += side == INCREMENTAL ? hash : 0 - hash;
}

/* Whether the rows may be needed again, once they have been counted. */
static inline bool renumbering_is_possible(const struct engine *engine)
{
    return engine->rows[INCREMENTAL] == engine->rows[REBUILD] && !engine->agreed_rows &&
           engine->plan.count > 1;
}

/* Adds the hint if the rows bear it out. There is an imbalance for each column. */
int renumbering_hint(struct engine *engine, const struct imbalance *imbalances, struct arena *arena,
                     struct diff_result *result, struct error *err);

#endif
