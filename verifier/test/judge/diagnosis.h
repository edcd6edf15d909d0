/* What can be said of a failure beyond its history. Each part is a claim, so it is left out unless the facts
 * bear it out. */
#ifndef LOCKSTEP_TEST_JUDGE_DIAGNOSIS_H
#define LOCKSTEP_TEST_JUDGE_DIAGNOSIS_H

#include "verifier/test/judge/verdict.h"
#include "verifier/test/judge/wrong_row.h"

/* What the job was seen to do. */
enum fault {
    FAULT_UNKNOWN,
    FAULT_RAISED,        /* an error */
    FAULT_WROTE,         /* the wrong row */
    FAULT_REMOVED,       /* a row, and did not put it back */
    FAULT_PASSED_OVER,   /* a row that it should have written or removed */
    FAULT_NULL_POSITION, /* it stored one */
    FAULT_FORGOT,        /* it purged what would have told it of a replay */
};

struct suspect {
    enum fault fault;
    const char *file; /* NULL unless one statement is singled out */
    size_t line;
    const char *why;
};

static inline bool suspects_same(const struct suspect *a, const struct suspect *b)
{
    return a->line == b->line && text_same(a->file, b->file);
}

/* How the job does on the rows as they finally stand, if they are all there at its first run. */
enum first_run { FIRST_RUN_UNKNOWN, FIRST_RUN_RIGHT, FIRST_RUN_WRONG };

struct failure_facts {
    const struct model *model;
    const struct history *history;
    const struct verdict *verdict;
    hazard_set hazards;
    bool is_least; /* shrinking ran its course, so the failure needs those hazards */
    struct wrong_rows rows;
    enum first_run first_run;
    bool picked_up;    /* the last run put something in a scratch table, so it saw a change */
    bool takes_delete; /* the history passes if the row that it moves is deleted instead */
    bool job_rounds, job_has_not_in;
};

struct diagnosis {
    enum cause cause;
    enum first_run first_run;
    struct suspect suspect;
    const char *remedy; /* or NULL */
};

/* The broad cause, or one of those that no history has as its broad one. So accepting a finding by its broad
 * cause lets no more pass than it ever did. */
enum cause narrow_cause(const struct failure_facts *facts);
/* NULL where the facts give none. */
const char *remedy_for(struct arena *arena, const struct failure_facts *facts,
                       const struct diagnosis *diagnosis);

#endif
