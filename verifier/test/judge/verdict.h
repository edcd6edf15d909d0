/* What playing a history showed. */
#ifndef LOCKSTEP_TEST_JUDGE_VERDICT_H
#define LOCKSTEP_TEST_JUDGE_VERDICT_H

#include "verifier/test/history/history.h"

enum ending {
    ENDING_NONE,
    ENDING_FAILURE,    /* the job is wrong */
    ENDING_NO_REBUILD, /* the rebuild failed, so there is nothing to hold the job against */
    ENDING_ABANDONED,  /* the history is not one that could happen */
};

/* How the wrong rows stood in the job's earlier results. */
struct row_past {
    bool left_alone; /* each is just as it was at the last comparison */
    bool lost_rows;  /* each that is missing was there then */
    bool new_rows;   /* some that should not be there were not */
    bool old_values; /* each wrong value was once right */
};

struct verdict {
    enum ending ending;
    size_t step;      /* the index of the one at which it ended */
    enum cause cause; /* the broad one, which diagnosis.h narrows */
    size_t result;    /* the first that is wrong, where the verdict is about one */
    struct row_past past;
    bool ignored;             /* the job's result did not change at all */
    struct diff_result *diff; /* for both counting twice: the rebuild after the replay, against before it */
    struct error *error;      /* what failed, if something did */
};

static inline bool verdict_names_result(const struct verdict *verdict)
{
    return verdict->diff || verdict->cause == CAUSE_CHECK_FAILS;
}

/* In a mark: the results differ. The cause of that is only a guess, so it does not count. */
#define ANY_DIFFERENCE CAUSES

/* Enough of a failure to know it again in a smaller history. */
struct failure_mark {
    enum cause cause; /* or ANY_DIFFERENCE */
    /* A bit for each kind of difference and each wrong column; or a hash of an error's words. */
    uint64_t aspects;
    size_t result;
};

struct failure_mark verdict_mark(const struct verdict *verdict);
bool failures_alike(struct failure_mark a, struct failure_mark b);

/* The positive evidence. A hazard counts only where it was seen to happen, and the results then agreed. */
struct evidence {
    size_t comparisons, covered[HAZARDS];
    hazard_set moved_rebuild; /* of corrections, moves and deletes: one was seen to change the rebuild */

    uint64_t changed[MOST_RESULTS / 64]; /* a bit for each result whose rebuild was not as on the seed */
};

static inline void evidence_note_change(struct evidence *evidence, size_t result)
{
    evidence->changed[result / 64] |= (uint64_t)1 << (result % 64);
}

static inline bool evidence_shows_change(const struct evidence *evidence, size_t result)
{
    return evidence->changed[result / 64] >> (result % 64) & 1;
}

void evidence_add(struct evidence *total, const struct evidence *more);

/* The tables that the rebuild reads and only the job fills. */
struct dependence {
    struct strings tables;
    bool on_result;
    struct strings own_copies; /* the job fills them too, but the rebuild writes its own */
};

#endif
