/* A history: steps with nothing left to chance. It is data, and holds no SQL but what a user wrote. */
#ifndef LOCKSTEP_TEST_HISTORY_HISTORY_H
#define LOCKSTEP_TEST_HISTORY_HISTORY_H

#include "verifier/test/model/model.h"

enum step_kind {
    STEP_INSERT,
    STEP_UPDATE,
    STEP_DELETE,
    STEP_REPLAY,
    STEP_RESNAPSHOT,
    STEP_SQL,
    STEP_WAIT, /* the clock moves, and nothing runs */
    STEP_TIME, /* the clock moves, and the job runs on its schedule */
    STEP_RUN,
    STEP_CRASH,
    STEP_OVERLAP,
};

/* How long a change is kept from the job. */
enum hold {
    HOLD_NONE,
    HOLD_COMMIT,      /* it is stamped now, and commits after the next run */
    HOLD_PAST_CHANGE, /* it takes its change id now, and is sent after the next change */
    HOLD_PAST_RUN,    /* the same, after the next run */
};

/* Ends with NULL. */
extern const char *const hold_names[];

static inline hazard_set hazards_of_hold(enum hold hold)
{
    if (hold == HOLD_NONE)
        return 0;
    return hold == HOLD_COMMIT ? ONLY(STRAGGLER) : ONLY(REORDER);
}

enum moment { MOMENT_NONE, MOMENT_AFTER, MOMENT_DURING };

/* Where a run is cut off, or a second one starts. Statements count on from one run date to the next. A
 * command's statements cannot be seen, so a crash counts its commits instead. */
struct job_point {
    enum moment moment;
    size_t statement;
    size_t commit; /* for a crash during a statement: after which of the commits that it makes */
};

enum bulk_kind {
    BULK_NONE,
    BULK_ROWS,  /* new rows like the first; or the same change to the rows that arrived last */
    BULK_TIMES, /* one row is changed, and changed back, over and over */
};

/* Only so many of a source's first fields can be spread. */
#define SPREAD_FIELDS 64

/* Makes one step stand for many changes. */
struct bulk {
    enum bulk_kind kind;
    size_t count;
    uint64_t spread; /* a bit for each field that counts on from change to change, as a key does */
    int64_t apart;   /* by how much a time that is spread counts on; 0: by its least step */
    size_t per_run;  /* the job runs after so many; 0 if they all come at once */
};

struct step {
    enum step_kind kind;
    const struct source *source;
    const struct value *key; /* a row with the key that is updated or deleted */
    const struct value *set; /* the row inserted, or the cells updated with the rest unset */
    bool in_seed;
    struct bulk bulk;
    enum hold hold;
    hazard_set declared; /* what it is by the way that it is sent, which its rows do not show */
    hazard_set allowed;  /* if any: a user wrote it out, so it may be these, whatever the project says */
    /* The batch that a change was sent in, or that is replayed. A replay finds its batch by the numbers
     * that the changes bear, so it stays true while steps are taken out around it. */
    size_t batch;
    struct job_point point;
    int64_t span;     /* by which the clock moves */
    const char *text; /* the SQL, or the run date if the step names one */

    /* What playing it showed. */
    const struct value *before, *after;
    hazard_set hazards;
    bool only_sets_day;         /* it is a wait before all else, and nothing reads the clock */
    bool undeletes;             /* it brings back a key that a delete took away */
    int64_t lag;                /* how far behind the newest event time it reached */
    int64_t day;                /* on the project's clock, once that has moved */
    const char *dates;          /* that the job ran for */
    const char *last_statement; /* at which a SQL job crashed */
    const char *where_cut;      /* where a command was killed, in words */
    size_t count;               /* of rows that were sent again, or of scheduled runs */
};

static inline bool step_is_change(const struct step *step)
{
    return step->kind == STEP_INSERT || step->kind == STEP_UPDATE || step->kind == STEP_DELETE;
}

static inline bool step_moves_clock(const struct step *step)
{
    return step->kind == STEP_WAIT || step->kind == STEP_TIME;
}

static inline bool step_is_run(const struct step *step)
{
    return step->kind == STEP_RUN || step->kind == STEP_CRASH || step->kind == STEP_OVERLAP;
}

enum sending {
    SEND_ROWS,
    SEND_STATEMENTS, /* a batch's changes are merged into as few statements as can hold them */
};

struct history {
    LIST_FIELDS(struct step);
    enum sending sending;
};

/* What became of a step that was offered for playing. */
enum step_fate {
    FATE_ERROR = -1,
    FATE_DONE,
    FATE_SKIPPED, /* it cannot happen here, and left no trace */
    FATE_OVER,    /* the history has ended */
};

struct receipt {
    struct step step;     /* as it was played: a crash past the job's end has become a run */
    const char *obstacle; /* why it was skipped */
    bool beyond_control;  /* that was for the source or the sandbox, and no mistake in the step */
    bool rebuild_stood_still;
};

/* As a scenario file counts them: the seed is one. */
size_t history_length(const struct history *history);
hazard_set history_hazards(const struct history *history);
/* The newest event time in the step's source when it was played, or NO_TIME. */
int64_t history_newest_before(const struct history *history, size_t index);
/* A deep copy. */
struct history history_copy(struct arena *arena, const struct history *history);

#endif
