/* A scene follows a few rows that belong together, with few values among them, since bugs live in collisions.
 * The rows are its actors. Each scene draws its own odds, so that some do one thing over and over. */
#ifndef LOCKSTEP_TEST_GENERATE_SCENE_H
#define LOCKSTEP_TEST_GENERATE_SCENE_H

#include "verifier/test/generate/acts.h"

#define MOST_ACTORS 6
#define MOST_WAYS 24

/* How often each of some ways is taken. */
struct odds {
    unsigned weights[MOST_WAYS];
    unsigned total;
};

struct scene {
    struct generator *generator;
    struct actor actors[MOST_ACTORS]; /* the latest first */
    size_t actor_count, most_actors;
    struct odds moves, amounts, paces;
    unsigned run_percent, vary_percent;
    size_t palette_size;      /* a field keeps to so many values; 0: to none */
    struct values **palettes; /* by source and field */
};

/* scene.c */
struct scene scene_start(struct generator *generator);
void scene_join(struct scene *scene, struct actor actor);
/* One of the actors, which may have gone. */
struct actor scene_actor(struct scene *scene);
/* A new row, which joins the actors. */
bool scene_insert(struct scene *scene, const struct source *source, const struct value *cells);
/* Some changes, and no run. */
void scene_move(struct scene *scene);
/* So many moves, with runs between them. */
void scene_play(struct scene *scene, size_t count);

/* scene_groups.c. The moves say whether they could be made. */
struct actor scene_pick_sibling(struct scene *scene, struct actor actor);
bool scene_correct_and_cancel(struct scene *scene, struct actor actor);
bool scene_swap_between_rows(struct scene *scene, struct actor actor);
bool scene_top_up(struct scene *scene, struct actor actor);

/* scene_values.c */
/* About half of the ways get no weight, and some get three times the usual. */
struct odds odds_draw(const unsigned *usual, size_t count, struct random *random);
size_t odds_pick(const struct odds *odds, struct random *random);
void scene_draw_value_odds(struct scene *scene);
/* Sets one cell of a draft of the row, or all of a link's. */
void scene_vary(struct scene *scene, const struct source *source, struct value *cells, size_t index);
/* A time that has some bearing on `from`, or on the actors. */
int64_t scene_time(struct scene *scene, const struct time_style *style, int64_t from);

#endif
