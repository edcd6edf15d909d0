/* The moves of a scene. */
#include "verifier/test/generate/scene.h"

#define ROOM_AHEAD (900 * DAY)

void scene_join(struct scene *scene, struct actor actor)
{
    size_t place = 0;
    if (!actor.cells)
        return;
    while (place < scene->actor_count &&
           !(scene->actors[place].source == actor.source &&
             rows_agree(actor.source, &actor.source->key, scene->actors[place].cells, actor.cells)))
        place++;
    if (place == scene->actor_count && place < scene->most_actors)
        scene->actor_count++;
    memmove(scene->actors + 1, scene->actors, MIN_OF(place, scene->actor_count - 1) * sizeof *scene->actors);
    scene->actors[0] = actor;
}

static const struct source *any_source(struct generator *generator)
{
    const struct model *model = generator->world->model;
    return &model->sources[random_below(&generator->random, model->count)];
}

struct actor scene_actor(struct scene *scene)
{
    struct generator *generator = scene->generator;
    if (!scene->actor_count)
        return actor_any(generator, any_source(generator));
    size_t place =
        random_percent(&generator->random, 35) ? 0 : random_below(&generator->random, scene->actor_count);
    actor_find(generator, &scene->actors[place]);
    return scene->actors[place];
}

static bool may_vary(const struct source *source, size_t index)
{
    const struct field *field = &source->fields[index];
    return field->use == FIELD_DATA && index != source->roles[ROLE_EVENT_TIME] &&
           (!field->is_key || source->key.count > 1);
}

/* A near copy, at a time that has some bearing on the original's. */
static struct value *draft_like(struct scene *scene, struct actor like)
{
    struct generator *generator = scene->generator;
    const struct source *source = like.source;
    struct value *cells = row_copy(generator->arena, source, like.cells);
    int64_t time, front = world_front(generator->world, source);
    if (row_event_time(source, cells, &time)) {
        if (front != NO_TIME &&
            random_percent(&generator->random, may_send(generator, source, HAZARD_LATE) ? 15 : 100))
            time = front;
        cells = cells_redated(generator, like, source->roles[ROLE_EVENT_TIME],
                              scene_time(scene, source_time_style(source), time));
    }
    for (size_t i = 0; i < source->width; i++) {
        unsigned percent = source->fields[i].grouping || source->fields[i].joined_to.count
                               ? scene->vary_percent / 4
                               : scene->vary_percent;
        if (may_vary(source, i) && random_percent(&generator->random, percent))
            scene_vary(scene, source, cells, i);
    }
    return cells;
}

bool scene_insert(struct scene *scene, const struct source *source, const struct value *cells)
{
    struct actor added = act_insert(scene->generator, (struct actor){source, cells}, LATER_IF_NEED_BE);
    scene_join(scene, added);
    return added.cells;
}

static bool update(struct scene *scene, struct actor actor, const struct value *cells)
{
    bool done = act_update(scene->generator, &actor, cells);
    if (done)
        scene_join(scene, actor);
    return done;
}

static bool add_sibling(struct scene *scene, struct actor like)
{
    return scene_insert(scene, like.source, draft_like(scene, like));
}

static bool add_near_twin(struct scene *scene, struct actor like)
{
    struct value *cells = row_copy(scene->generator->arena, like.source, like.cells);
    size_t field = pick_field(scene->generator, like.source, FIELDS_VALUE);
    if (field != NOT_FOUND)
        scene_vary(scene, like.source, cells, field);
    return scene_insert(scene, like.source, cells);
}

/* A count in the SQL may need several. */
static bool add_siblings(struct scene *scene, struct actor like)
{
    bool done = true;
    for (size_t left = 2 + random_below(&scene->generator->random, 4); done && left; left--) {
        done = add_sibling(scene, like);
        like = scene->actors[0];
    }
    return done;
}

static bool add_stranger(struct scene *scene, struct actor like)
{
    like.cells = draft_like(scene, like);
    return scene_insert(scene, like.source, cells_of_stranger(scene->generator, like));
}

/* Makes the row refer to the other, or share what the SQL may join them by. False if nothing could join them.
 */
static bool join_to(struct scene *scene, struct actor other, const struct source *source, struct value *cells)
{
    struct generator *generator = scene->generator;
    bool is_joined = false;
    int64_t time;
    LIST_EACH (link, &source->links) {
        if (link->parent == other.source && (!is_joined || random_percent(&generator->random, 30)))
            link_point_at(link, cells, other.cells);
        is_joined |= link->parent == other.source;
        LIST_EACH (theirs, &other.source->links) { /* two children of one parent */
            const struct live_row *shared =
                link->parent && link->parent == theirs->parent && source != other.source
                    ? world_parent(generator->world, theirs, other.cells)
                    : NULL;
            if (shared)
                link_point_at(link, cells, shared->cells);
            is_joined |= shared != NULL;
        }
    }
    for (size_t i = 0; i < source->width; i++) {
        const struct field *field = &source->fields[i];
        LIST_EACH (place, &field->joined_to) {
            const struct value *theirs = &other.cells[place->field];
            if (place->source != other.source->index || field->time.form || !may_vary(source, i) ||
                theirs->kind == VALUE_NULL)
                continue;
            if (random_percent(&generator->random, 85))
                cells[i] = field_read(generator->arena, field, *theirs);
            is_joined = true;
        }
    }
    if (source_has(source, ROLE_EVENT_TIME) && row_event_time(other.source, other.cells, &time) &&
        other.source->on_calendar == source->on_calendar) {
        time = scene_time(scene, source_time_style(source), time);
        memcpy(cells,
               cells_redated(generator, (struct actor){source, cells}, source->roles[ROLE_EVENT_TIME], time),
               source->width * sizeof *cells);
    }
    return is_joined;
}

/* In any source, its own too: there it makes a chain. */
static bool add_joined(struct scene *scene, struct actor other)
{
    struct actor like = actor_any(scene->generator, any_source(scene->generator));
    if (!like.cells)
        return false;
    struct value *cells = draft_like(scene, like);
    return (join_to(scene, other, like.source, cells) || like.source != other.source) &&
           scene_insert(scene, like.source, cells);
}

static bool edit_fields(struct scene *scene, struct actor actor, size_t count)
{
    struct value *cells = row_copy(scene->generator->arena, actor.source, actor.cells);
    while (count--) {
        size_t field = pick_field(scene->generator, actor.source, FIELDS_ANY);
        if (field != NOT_FOUND)
            scene_vary(scene, actor.source, cells, field);
    }
    return update(scene, actor, cells);
}

static bool edit_one_field(struct scene *scene, struct actor actor)
{
    return edit_fields(scene, actor, 1);
}

static bool edit_several_fields(struct scene *scene, struct actor actor)
{
    return edit_fields(scene, actor, 2 + random_below(&scene->generator->random, 2));
}

static bool redate(struct scene *scene, struct actor actor)
{
    const struct source *source = actor.source;
    int64_t time;
    return row_event_time(source, actor.cells, &time) &&
           update(scene, actor,
                  cells_redated(scene->generator, actor, source->roles[ROLE_EVENT_TIME],
                                scene_time(scene, source_time_style(source), time)));
}

static bool revert(struct scene *scene, struct actor actor)
{
    return act_revert(scene->generator, &actor) || act_resurrect(scene->generator, &actor);
}

static bool remove_row(struct scene *scene, struct actor actor)
{
    return act_delete(scene->generator, &actor);
}

/* A sender may mend a row by sending another in its place. */
static bool replace_row(struct scene *scene, struct actor actor)
{
    struct value *cells = row_copy(scene->generator->arena, actor.source, actor.cells);
    size_t field = pick_field(scene->generator, actor.source, FIELDS_ANY);
    if (field != NOT_FOUND && random_percent(&scene->generator->random, 70))
        scene_vary(scene, actor.source, cells, field);
    return act_delete(scene->generator, &actor) && scene_insert(scene, actor.source, cells);
}

static bool move_on(struct scene *scene, struct actor next)
{
    scene_join(scene, next);
    if (!next.cells)
        return false;
    return random_percent(&scene->generator->random, 80) ? edit_one_field(scene, next)
                                                         : remove_row(scene, next);
}

static bool turn_to_relative(struct scene *scene, struct actor actor)
{
    return move_on(scene, actor_relative(scene->generator, actor));
}

static bool turn_to_sibling(struct scene *scene, struct actor actor)
{
    return move_on(scene, scene_pick_sibling(scene, actor));
}

static bool turn_to_any(struct scene *scene, struct actor actor)
{
    (void)actor;
    return move_on(scene, actor_any(scene->generator, any_source(scene->generator)));
}

static bool make_hazard_among(struct scene *scene, struct actor actor, hazard_set among)
{
    struct generator *generator = scene->generator;
    hazard_set allowed =
        among & (world_allowed(generator->world, actor.source) | world_allowed_for_job(generator->world));
    struct script_step step = {.hazard = NO_HAZARD, .row = ROW_SAME};
    size_t seen = 0, changes = generator->changes;
    for (enum hazard hazard = 0; hazard < HAZARDS; hazard++)
        if (hazard_in(hazard, allowed) && !random_below(&generator->random, ++seen))
            step.hazard = hazard;
    generator->focus = actor.cells;
    generator->focus_source = actor.source;
    bool done = seen && act_scripted(generator, actor.source, step);
    if (done && generator->changes != changes)
        scene_join(scene, (struct actor){generator->focus_source, generator->focus});
    return done;
}

static bool replay(struct scene *scene, struct actor actor)
{
    return make_hazard_among(scene, actor, ONLY(REPLAY));
}

static bool crash(struct scene *scene, struct actor actor)
{
    return scene->generator->world->job != JOB_UP_TO_DATE && make_hazard_among(scene, actor, ONLY(CRASH));
}

static bool pass_time(struct scene *scene, struct actor actor)
{
    return make_hazard_among(scene, actor, CLOCK_HAZARDS);
}

static bool make_rare_hazard(struct scene *scene, struct actor actor)
{
    return make_hazard_among(scene, actor,
                             ~DEFAULT_HAZARDS | ONLY(RERUN) | ONLY(LATE) | ONLY(TOGETHER) | ONLY(NULL));
}

static const struct move {
    bool (*make)(struct scene *scene, struct actor actor);
    unsigned weight;
} moves[] = {
    {add_sibling, 8},
    {add_siblings, 2},
    {add_near_twin, 2},
    {add_stranger, 2},
    {add_joined, 5},
    {edit_one_field, 8},
    {edit_several_fields, 2},
    {redate, 2},
    {revert, 3},
    {remove_row, 3},
    {replace_row, 1},
    {scene_correct_and_cancel, 3},
    {scene_swap_between_rows, 1},
    {scene_top_up, 3},
    {turn_to_relative, 4},
    {turn_to_sibling, 3},
    {turn_to_any, 1},
    {replay, 2},
    {crash, 2},
    {pass_time, 3},
    {make_rare_hazard, 2},
};

struct scene scene_start(struct generator *generator)
{
    static const unsigned run_percents[] = {25, 50, 70, 100}, vary_percents[] = {20, 50, 90};
    static const size_t palette_sizes[] = {0, 0, 1, 2, 3, 4};
    const struct model *model = generator->world->model;
    struct random *random = &generator->random;
    struct scene scene = {generator,
                          .palettes = ARENA_ARRAY(generator->arena, struct values *, model->count)};
    unsigned weights[COUNT_OF(moves)];
    for (size_t i = 0; i < COUNT_OF(moves); i++)
        weights[i] = moves[i].weight;
    scene.most_actors = 2 + random_below(random, MOST_ACTORS - 1);
    scene.moves = odds_draw(weights, COUNT_OF(moves), random);
    scene.run_percent = RANDOM_OF(random, run_percents);
    scene.vary_percent = RANDOM_OF(random, vary_percents);
    scene.palette_size = RANDOM_OF(random, palette_sizes);
    scene_draw_value_odds(&scene);
    EACH_SOURCE (source, model)
        scene.palettes[source->index] = ARENA_ARRAY(generator->arena, struct values, source->width);
    return scene;
}

void scene_move(struct scene *scene)
{
    enum { TRIES_BY_ODDS = 4, TRIES = 8 };
    struct generator *generator = scene->generator;
    for (int tries = 0; tries < TRIES && is_going(generator); tries++) {
        struct actor actor = scene_actor(scene);
        size_t move = tries < TRIES_BY_ODDS ? odds_pick(&scene->moves, &generator->random)
                                            : random_below(&generator->random, COUNT_OF(moves));
        if (actor.cells && moves[move].make(scene, actor))
            return;
    }
}

void scene_play(struct scene *scene, size_t count)
{
    while (count--) {
        scene_move(scene);
        if (random_percent(&scene->generator->random, scene->run_percent))
            act_run(scene->generator);
    }
    /* Whatever the scene has built up, an old batch must not disturb it. */
    if (random_percent(&scene->generator->random, 40)) {
        act_run(scene->generator);
        replay(scene, scene_actor(scene));
    }
}

/* With little else in the sources, a group is soon empty, and a join soon has no match. */
static void start_almost_empty(struct scene *scene)
{
    struct generator *generator = scene->generator;
    send_seed(generator, SOURCES_WITHOUT_INSERTS);
    LIST_EACH (index, &generator->world->model->parents_first) {
        struct actor like = actor_any(generator, &generator->world->model->sources[*index]);
        if (!like.cells || random_percent(&generator->random, 15))
            continue;
        struct value *cells = row_copy(generator->arena, like.source, like.cells);
        for (size_t i = 0; i < scene->actor_count; i++)
            join_to(scene, scene->actors[i], like.source, cells);
        scene_insert(scene, like.source, cells);
    }
}

void make_scene(struct generator *generator)
{
    struct scene scene = scene_start(generator);
    struct random *random = &generator->random;
    bool is_short_of_room = false;
    EACH_SOURCE (source, generator->world->model)
        is_short_of_room |=
            source->seed_newest != NO_TIME && source->present - source->seed_newest < LONGEST_SPAN / 2;
    if (is_short_of_room && random_percent(random, 60))
        act_start_later(generator, ROOM_AHEAD);
    if (random_percent(random, 25)) {
        start_almost_empty(&scene);
    } else {
        send_small_seed(generator);
        const struct source *source = any_source(generator);
        scene_join(&scene, random_percent(random, 30) ? actor_latest(generator, source)
                                                      : actor_any(generator, source));
    }
    if (scene.actor_count && random_percent(random, 30)) {
        scene.actor_count = 0;
        add_stranger(&scene, scene.actors[0]);
    }
    if (random_percent(random, 85))
        act_run(generator);
    scene_play(&scene, 6 + random_below(random, 12));
}
