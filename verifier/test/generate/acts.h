/* The small acts that recipes are made of. Each offers steps and says whether they were taken. None fails:
 * once the history is over, they do nothing. */
#ifndef LOCKSTEP_TEST_GENERATE_ACTS_H
#define LOCKSTEP_TEST_GENERATE_ACTS_H

#include "verifier/test/generate/generator.h"
#include "verifier/test/model/values.h"

/* A row that a recipe follows. Without cells, it could not be made or found. */
struct actor {
    const struct source *source;
    const struct value *cells; /* as last seen, even if it has gone since */
};

static inline bool is_going(const struct generator *generator)
{
    return generator->fate == FATE_DONE;
}

static inline bool may_send(const struct generator *generator, const struct source *source,
                            enum hazard hazard)
{
    return hazard_in(hazard, world_allowed(generator->world, source));
}

/* Brings its cells up to date. NULL if it is not live. */
const struct live_row *actor_find(const struct generator *generator, struct actor *actor);
/* A live row; or if there is none, one of the seed, which can only be copied. */
struct actor actor_any(struct generator *generator, const struct source *source);
/* The live row with the latest event time, or the last to arrive. */
struct actor actor_latest(struct generator *generator, const struct source *source);
/* One that it refers to, or that the SQL may join it to. */
struct actor actor_parent(struct generator *generator, struct actor child);
/* The same, or one that refers to it. */
struct actor actor_relative(struct generator *generator, struct actor actor);

/* The event time, and the first few other dates. */
struct indexes dated_fields(const struct source *source, struct arena *arena);
/* A copy of the row in which that time is set. The others move along, so that an end stays after its start.
 */
struct value *cells_redated(struct generator *generator, struct actor like, size_t field, int64_t time);
/* A copy of the row in a group of its own, under new rows of the sources that it refers to. */
struct value *cells_of_stranger(struct generator *generator, struct actor like);

enum dating { ONLY_AS_DATED, LATER_IF_NEED_BE };

/* A new row with those cells, but for its key. */
struct actor act_insert(struct generator *generator, struct actor like, enum dating dating);
/* Its first row is sent alone, which finds values that the source takes. Returns that row. */
struct actor act_insert_many(struct generator *generator, struct actor like, struct bulk bulk);
bool act_update(struct generator *generator, struct actor *actor, const struct value *set);
bool act_set(struct generator *generator, struct actor *actor, size_t field, struct value value);
/* Gives the field any other value; or with NOT_FOUND, any field. */
bool act_edit(struct generator *generator, struct actor *actor, size_t field);
/* Undoes its last update. */
bool act_revert(struct generator *generator, struct actor *actor);
bool act_delete(struct generator *generator, struct actor *actor);
bool act_resurrect(struct generator *generator, struct actor *actor);
/* As a script's step that names no source would. */
bool act_scripted(struct generator *generator, const struct source *source, struct script_step step);
void act_run(struct generator *generator);
/* At MOMENT_NONE, anywhere. */
void act_crash(struct generator *generator, struct job_point point);
void act_replay(struct generator *generator, const struct source *source, size_t batch);
/* Starts the history so much later, if nothing reads the clock. It must come first. */
bool act_start_later(struct generator *generator, int64_t span);
/* Sends the seed and runs the job. Returns a time from which the field of the generator's source can take
 * values for so long. */
int64_t act_begin_with_room(struct generator *generator, size_t field, int64_t length);

#endif
