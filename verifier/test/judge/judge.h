/* Deciding whether a history went wrong, and in what way. */
#ifndef LOCKSTEP_TEST_JUDGE_JUDGE_H
#define LOCKSTEP_TEST_JUDGE_JUDGE_H

#include "verifier/test/judge/compare.h"
#include "verifier/test/judge/independence.h"
#include "verifier/test/judge/sent_tables.h"
#include "verifier/test/judge/verdict.h"

/* A cause is sought in this many of the job's earlier results. */
#define RESULTS_REMEMBERED 12

#define EDIT_HAZARDS (UPDATE_HAZARDS | ONLY(DELETE))

enum checkpoint_kind {
    AFTER_RUN,    /* the job's result must equal the rebuild */
    AFTER_REPLAY, /* the rebuild must be as it was */
    AFTER_EDIT,   /* only to see whether the rebuild moves */
};

/* A moment at which something is compared. It holds all that is needed, so that it can be judged later. */
struct checkpoint {
    enum checkpoint_kind kind;
    size_t step;
    hazard_set hazards; /* that have happened since the last run's */
    enum step_kind last_change;
    int64_t passed, run_started; /* on the clock */
    struct rebuild_input input;
    struct arena arena; /* which the judge takes over */

    /* After a run. */
    struct result_set incremental;
    bool seeks_dependence;
    struct job_tables job_tables; /* if so */

    /* After a replay or an edit. */
    struct rebuild_input before;
    bool batch_is_older; /* the clock has been moved since it was first sent */
};

struct held_results {
    struct result_set set;
    struct arena arena;
};

struct judge {
    const struct model *model;
    struct oracle oracle;
    struct arena *arena;
    struct result_shape *shapes; /* one for each result */

    struct verdict verdict;
    struct evidence evidence;
    struct dependence dependence;
    bool has_digest, stood_still; /* the rebuild, at the last run against the one before */
    uint64_t last_digest;

    struct {
        LIST_FIELDS(struct checkpoint);
    } waiting;
    struct held_results rebuild; /* the last that was made */
    uint64_t rebuild_key;
    struct held_results results[RESULTS_REMEMBERED]; /* the job's, in a ring */
    size_t result_count;
};

struct judge judge_make(const struct model *model, struct rig *rig, struct arena *arena);
void judge_free(struct judge *judge);

/* Judges it now if the rebuild has a database of its own, and otherwise in judge_finish. */
int judge_checkpoint(struct judge *judge, struct checkpoint *checkpoint, struct error *err);
/* Runs the project's checks on the job's result, unless the history has ended. */
int judge_checks(struct judge *judge, size_t step, struct error *err);
int judge_finish(struct judge *judge, struct error *err);
/* The job's results at the last comparison. There must have been one. */
static inline const struct result_set *judge_last_results(const struct judge *judge)
{
    return &judge->results[(judge->result_count - 1) % RESULTS_REMEMBERED].set;
}

/* Whether the results agree now, which counts for nothing. The rebuild must have a database of its own. */
int judge_peek(struct judge *judge, const struct checkpoint *checkpoint, bool *agree, struct error *err);
/* Ends the history at that step, with an error of the job's or the rebuild's. */
void judge_end(struct judge *judge, enum ending ending, size_t step, const struct error *cause);

/* The rest is shared by the judge's own files. */

/* Completes a verdict that the results differ. */
int judge_find_cause(struct judge *judge, const struct checkpoint *checkpoint, struct error *err);
/* Ends the history if a result's rebuild after a replay is not as it was before. */
int judge_replay(struct judge *judge, const struct checkpoint *checkpoint, const struct result_set *before,
                 struct error *err);

#endif
