/* The histories of one phase of a test, in order: its listed entries, and then some that are drawn. What a
 * history is depends only on its task, so any process can play it. */
#ifndef LOCKSTEP_TEST_CAMPAIGN_PLAN_H
#define LOCKSTEP_TEST_CAMPAIGN_PLAN_H

#include "verifier/test/campaign/shelf.h"
#include "verifier/test/campaign/stage.h"
#include "verifier/test/generate/generate.h"

struct plan_entry {
    const char *name;
    enum hazard hazard; /* that it is there to try; NO_HAZARD if it tries several */
    struct generation generation;
};

struct plan_of_test {
    const struct model *model;
    uint64_t seed;
    enum run_cost cost;
    const struct shelf *shelf; /* of the guided search; else NULL */
    struct {
        LIST_FIELDS(struct plan_entry);
    } entries;
    int64_t deadline; /* for a history that has begun, too; or 0 */
};

/* Once a hazard is known to break the job, later histories leave it out. So one bug is not found over and
 * over, and it does not stand in front of a second. */
struct known_failures {
    hazard_set failed, accepted;
    size_t accepted_repeats; /* of a finding that was accepted already */
};

/* The start of a kept history, for a mutation. With no history, a scene is drawn afresh. */
struct lead {
    struct shelved history;
    size_t steps;
    struct miss miss;
};

struct task {
    size_t number;
    struct hazard_limits limits;
    struct lead lead;
};

/* These take what fits the model, for each source. */
int plan_add_library(struct plan_of_test *plan, enum depth depth, struct arena *arena, struct error *err);
void plan_add_recipe(struct plan_of_test *plan, enum recipe recipe, enum depth depth, struct arena *arena);

/* One entry for each hazard first, the hazards that most often break a job before the others. */
void plan_put_most_telling_first(struct plan_of_test *plan, struct arena *arena);
/* False if that history is not worth playing now. */
bool plan_task(const struct plan_of_test *plan, size_t number, const struct known_failures *known,
               struct task *out);
struct play_options plan_options(const struct plan_of_test *plan, const struct task *task);
/* Free the outcome on failure too. */
int plan_play(const struct plan_of_test *plan, struct rig *rig, const struct task *task, struct outcome *out,
              struct error *err);

#endif
