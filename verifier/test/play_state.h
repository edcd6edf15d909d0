/* What the files of the play share. */
#ifndef LOCKSTEP_TEST_PLAY_STATE_H
#define LOCKSTEP_TEST_PLAY_STATE_H

#include "verifier/test/judge/judge.h"
#include "verifier/test/play.h"
#include "verifier/test/rig/sender.h"
#include "verifier/test/rig/straggler.h"
#include "verifier/test/signals.h"

/* Writes on their way, with the hazards that they stand for. */
struct shipment {
    struct writes writes;
    hazard_set hazards;
};

struct held_change {
    struct step step; /* its hold is HOLD_NONE if there is none */
    struct writes writes;
    struct straggler *straggler;
    bool arrived;
};

/* What has happened since the results were last compared. */
struct unjudged {
    hazard_set seen;        /* to happen */
    hazard_set unconfirmed; /* the engine did not say that it wrote their rows */
    bool any_write_confirmed;
    size_t changes_before; /* of the sent tables */
    enum step_kind last_change;
};

struct play {
    const struct model *model;
    struct rig *rig;
    struct play_options options;
    struct outcome *outcome;
    struct arena *arena;
    struct receipt *receipt; /* of the step that is being played */
    struct error *err;

    struct world world;
    struct sender sender;
    struct sent_tables sent;
    struct judge judge;

    struct shipment buffered; /* the seed, or a batch that goes as few statements */
    bool buffer_is_seed;
    struct held_change held;
    struct unjudged unjudged;
    size_t edits_tried;
    bool in_bulk;        /* the changes that are being played are on record as one step */
    bool bulk_was_taken; /* the source took one of them, sent alone, so the rest go together */
    size_t runs;
    size_t backlog;                        /* writes that the job may not have read yet */
    bool backlog_is_large;                 /* so it may take several runs over them */
    struct table_digests job_tables;       /* after the last run, where signals are taken from them */
    struct strings owed_dates, last_dates; /* that the job is still to run for, and that it last ran for */
};

static inline bool play_is_holding(const struct play *play)
{
    return play->held.step.hold != HOLD_NONE;
}

/* play.c */
enum step_fate play_skip(struct play *play, const char *obstacle);
enum step_fate play_skip_beyond_control(struct play *play, const char *obstacle);
void play_record(struct play *play, const struct step *step);
/* For something that cannot be taken back: a fault ends the history. */
enum step_fate play_after(struct play *play, enum effect effect);
enum step_fate play_after_judging(const struct play *play, int status);
/* Reads what has been sent since the last time. */
int play_catch_up(struct play *play);
/* With what the rebuild is to be given now. Free its arena on failure too. */
int play_checkpoint(struct play *play, enum checkpoint_kind kind, struct checkpoint *out);

/* play_changes.c */
enum step_fate play_change(struct play *play, struct step *step);
enum step_fate play_replay(struct play *play, struct step *step);
enum step_fate play_resnapshot(struct play *play, struct step *step);
enum step_fate play_sql(struct play *play, struct step *step);
/* Sends what is buffered; and then what is held back. */
enum step_fate play_flush(struct play *play);
enum step_fate play_release(struct play *play);

/* play_bulk.c */
enum step_fate play_bulk(struct play *play, struct step *step);

/* play_backlog.c. Runs the job again while it may be working off a backlog. */
enum step_fate play_drain(struct play *play);

/* play_runs.c */
/* A run that is no step of its own, and is not compared. */
enum effect play_run_unrecorded(struct play *play);
/* The same, but it is compared as any other. */
enum step_fate play_run_on_schedule(struct play *play);
enum step_fate play_run(struct play *play, struct step *step);
enum step_fate play_wait(struct play *play, struct step *step);
enum step_fate play_time(struct play *play, struct step *step);
enum step_fate play_compare(struct play *play);
void play_owe_date(struct play *play, const struct source *source, const struct value *row);
/* NULL if the job takes no run date. */
const char *play_newest_date(struct play *play);

#endif
