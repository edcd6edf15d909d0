/* The core of `test`: playing a history on a rig, from a fresh start, gives an outcome. */
#ifndef LOCKSTEP_TEST_PLAY_H
#define LOCKSTEP_TEST_PLAY_H

#include "verifier/test/history/world.h"
#include "verifier/test/judge/oracle.h"
#include "verifier/test/judge/verdict.h"
#include "verifier/test/reach/points.h"
#include "verifier/test/signals.h"

/* To this, each row in the sources adds one. */
#define WORK_OF_A_RUN ((size_t)40)

enum comparing { COMPARE_EVERY_RUN, COMPARE_LAST_RUN, COMPARE_NEVER };

struct play_options {
    struct hazard_limits limits;
    enum comparing comparing;
    bool seeks_dependence; /* where the results differ, find out whether the rebuild reads the job's tables */
    bool takes_signals;
    bool blames_input; /* if the job fails and the rebuild does too, that is no finding */
    bool proves_edits; /* rebuild around an edit, which may be the only one, to see whether it matters */
    int64_t deadline;  /* by clock_elapsed, after which it is abandoned; 0 for none */
};

/* A zeroed struct is an empty one. */
struct outcome {
    struct arena arena; /* holds all of it */
    bool ran_out_of_time;
    struct history played; /* without the steps that were skipped, and cut after the one that ended it */
    struct verdict verdict;
    struct failure_mark mark; /* of a failure */
    struct evidence evidence;
    struct dependence dependence;
    const char *obstacles[HAZARDS]; /* the last thing that kept each from counting, or NULL */
    const char *hidden_commits;     /* why the job may have commits at which it was not cut off, or NULL */
    struct strings changed_files;   /* in the workspaces */
    struct sightings sightings;     /* none on a rig without probes */
    struct sightings of_overlaps; /* which differ from one play to the next, and so must not guide a search */

    struct signals signals;
    size_t catch_up_runs; /* the most that the job needed, after a first, to work off one backlog */
    size_t work;          /* a measure of what it cost, which is the same on any machine */

    /* For probing. */
    const struct result_shape *shapes;
    uint64_t last_digest; /* of the rebuild */

    size_t commits, replies; /* of the job's first run */
    bool escaped_clock;
};

void outcome_free(struct outcome *outcome);

/* Free the outcome on failure too. */
int play(const struct model *model, struct rig *rig, const struct history *history,
         const struct play_options *options, struct outcome *out, struct error *err);

/* The same a step at a time, for a history that is made up as it goes. */
struct play;

struct play_setting {
    const struct model *model;
    struct rig *rig;
    struct play_options options;
    enum sending sending;
};

/* Returns NULL on failure. Otherwise end it with play_finish or play_abandon. The outcome must stay where it
 * is. */
struct play *play_start(const struct play_setting *setting, struct outcome *outcome, struct error *err);
const struct world *play_world(const struct play *play);
enum step_fate play_step(struct play *play, const struct step *step, struct receipt *receipt,
                         struct error *err);
/* What the rebuild would be given now. It is the caller's, and shares nothing with the play. */
int play_rebuild_input(struct play *play, struct arena *arena, struct rebuild_input *out, struct error *err);
/* Ends with a run if anything is still to be compared, and completes the outcome. */
int play_finish(struct play *play, struct error *err);
void play_abandon(struct play *play);

#endif
