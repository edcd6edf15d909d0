/* The sender: turns changes into writes as each source's delivery says, and fills the role columns. */
#ifndef LOCKSTEP_TEST_RIG_SENDER_H
#define LOCKSTEP_TEST_RIG_SENDER_H

#include "verifier/test/history/batches.h"
#include "verifier/test/history/tally.h"
#include "verifier/test/rig/clock.h"

/* Each is unset if there is none. */
struct source_stamps {
    struct value current; /* which the next write may share */
    struct value last;
    struct value last_read; /* the last, unless it came after the job's last run */
};

struct sender {
    const struct model *model;
    struct rig_clock *clock;
    struct arena *arena;
    uint64_t last_change_id;
    size_t batches_ended;
    struct source_stamps *stamps; /* for each source */
    struct tally stamped;         /* the rows that bear a current stamp */
};

struct sender sender_make(const struct model *model, struct rig_clock *clock, struct arena *arena);
/* The writes for an assessed change, in the batch that it names: with new ids, but no load stamps. */
struct writes sender_express(struct sender *sender, const struct step *step);
/* The same for a snapshot of the row. */
struct write sender_express_again(struct sender *sender, const struct step *step, const struct value *row);

void sender_stamp(struct sender *sender, struct writes *writes);
/* The same, but writes to one row may share a stamp. So it never waits for the clock between them. */
void sender_stamp_alike(struct sender *sender, struct writes *writes);
/* Gives them the stamp that the job's last run read last. False if there is none, or a later one. */
bool sender_stamp_as_last_read(struct sender *sender, struct writes *writes);
/* Later stamps will be later than every one so far, and than this moment. */
void sender_new_stamps(struct sender *sender);
void sender_note_run(struct sender *sender);

#endif
