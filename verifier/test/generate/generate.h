/* Turning a script into steps: whatever it leaves out is picked, by a seeded generator, from what is live.
 *
 * A source's constraints may turn a step down, and another is then drawn. So steps are offered one at a time
 * to a receiver, and that is all that the generator knows of where they go. */
#ifndef LOCKSTEP_TEST_GENERATE_GENERATE_H
#define LOCKSTEP_TEST_GENERATE_GENERATE_H

#include "verifier/test/history/script.h"
#include "verifier/test/history/world.h"

/* A library script's loops over columns take this many in one history, and the rest in others. Each column
 * adds rows, so one history for all of a wide table would cost the cube of its width. */
#define COLUMNS_PER_HISTORY ((size_t)12)

struct receiver {
    const struct world *world; /* which follows each step that is taken */
    enum step_fate (*offer)(void *context, const struct step *step, struct receipt *receipt,
                            struct error *err);
    void *context;
};

/* Where a history's steps come from. */
enum recipe {
    RECIPE_SCRIPT,
    /* These are worked out from the model, in numbered parts. */
    RECIPE_VOLUME,
    RECIPE_EDITS,
    RECIPE_CALENDAR,
    RECIPE_SPANS,
    RECIPE_LEAGUE,
    RECIPE_COMBINATIONS,
    RECIPE_SCENE, /* a few rows, drawn at random to collide */
    RECIPE_MUTATION,
};

/* What a run costs decides how many a recipe may take. */
enum run_cost { RUNS_IN_PROCESS, RUNS_ON_A_SERVER, RUNS_A_PROGRAM };

/* By how much a comparison in the SQL missed its boundary. */
struct miss {
    double distance; /* 0 for none */
    bool of_times;   /* it is in microseconds */
};

struct generation {
    const struct script *script; /* for RECIPE_SCRIPT */
    uint64_t seed;
    const struct source *source; /* for steps that name none; NULL: any that fits */
    size_t part;                 /* of a library script or a recipe: which of its histories */
    enum recipe recipe;
    enum run_cost cost;
    /* For a mutation. */
    const struct history *parent;
    struct miss miss; /* at the parent's last run */
};

/* Of a user's script. They live in the world's arena. */
struct generation_notes {
    struct strings unmade; /* a sentence for each step that could never be made */
    struct strings warnings;
};

/* Sends the seed unless a step does, and then the steps, until they or the history end. */
int generate(const struct generation *generation, const struct receiver *receiver,
             struct generation_notes *out, struct error *err);
/* How many histories a library script or a recipe makes for the generation's source. */
size_t generate_count_parts(const struct model *model, const struct generation *generation);

/* A script that is drawn at random from those hazards. */
void generate_random_script(hazard_set possible, uint64_t seed, struct arena *arena, struct script *out);

/* False if a source has no seed, or one that lacks columns. */
bool generate_seeds_are_complete(const struct model *model);
/* Fills the gaps in each seed, or makes one up, with rows that the receiver takes. `out` has a list for each
 * source. */
int generate_seeds(const struct receiver *receiver, struct arena *arena, struct row_list *out,
                   struct error *err);

#endif
