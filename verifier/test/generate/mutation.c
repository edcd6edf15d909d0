/* A history that reached something new, played again with a change, and then carried on as a scene. */
#include "verifier/test/generate/scene.h"

#include <math.h>

/* A miss is put down to one of so many changes before it. */
#define RECENT_CHANGES 5

enum mutation {
    ONLY_GO_ON,
    STEER_A_STEP,
    STEER_AFTERWARDS,
    VARY_A_CELL,
    DROP_A_STEP,
    RUN_IN_BETWEEN,
    CRASH_FIRST,
    MOVE_IN_BETWEEN
};

struct renaming {
    struct field_place place;
    struct value from, to;
};

struct mutating {
    struct scene scene;
    struct miss miss;
    struct {
        LIST_FIELDS(struct renaming);
    } renamings;
};

static struct value renamed(const struct mutating *mutating, struct field_place place, struct value value)
{
    LIST_EACH (renaming, &mutating->renamings)
        if (renaming->place.source == place.source && renaming->place.field == place.field &&
            value_equal(&renaming->from, &value))
            return renaming->to;
    return value;
}

static struct value *renamed_row(const struct mutating *mutating, const struct source *source,
                                 const struct value *row)
{
    struct value *cells = row_copy(mutating->scene.generator->arena, source, row);
    for (size_t i = 0; i < source->width; i++)
        cells[i] = renamed(mutating, (struct field_place){source->index, i}, row[i]);
    LIST_EACH (link, &source->links)
        for (size_t i = 0; link->parent && i < link->fields.count; i++)
            cells[link->fields.items[i]] =
                renamed(mutating, (struct field_place){link->parent->index, link->parent_fields.items[i]},
                        row[link->fields.items[i]]);
    return cells;
}

/* A row that was put in may have taken the key. Keys only ever rise, so this one gets the next. */
static void take_fresh_keys(struct mutating *mutating, const struct step *original, struct value *cells)
{
    struct generator *generator = mutating->scene.generator;
    const struct source *source = original->source;
    for (size_t i = 0; i < source->width; i++) {
        const struct field *field = &source->fields[i];
        bool names_row = field->is_unique || (field->is_key && source->key.count == 1);
        if (!names_row || field->is_link || field->time.form || cells[i].kind == VALUE_NULL ||
            !world_has_used(generator->world, source, i, &cells[i]))
            continue;
        cells[i] = pick_fresh(generator, source, i);
        LIST_ADD(generator->arena, &mutating->renamings,
                 (struct renaming){{source->index, i}, original->set[i], cells[i]});
    }
}

static struct step step_as_given(struct mutating *mutating, const struct step *original)
{
    struct step step = *original;
    if (step.kind == STEP_REPLAY)
        step.batch = batches_find(&mutating->scene.generator->world->batches, step.batch);
    if (!step_is_change(&step) || step.in_seed)
        return step;
    if (step.key)
        step.key = renamed_row(mutating, step.source, step.key);
    if (!step.set)
        return step;
    struct value *cells = renamed_row(mutating, step.source, step.set);
    if (step.kind == STEP_INSERT && !(step.hazards & ONLY(RESURRECT)))
        take_fresh_keys(mutating, original, cells);
    step.set = cells;
    return step;
}

/* The compared value may be the cell's own, a sum with it, or its product with another. */
static bool steer_amount(struct mutating *mutating, const struct source *source, struct value *cells,
                         size_t index, double distance)
{
    static const int64_t sides[] = {0, 0, 0, 0, -1, 1};
    struct generator *generator = mutating->scene.generator;
    const struct field *field = &source->fields[index];
    const struct value *factor = &cells[random_below(&generator->random, source->width)];
    int64_t amount;
    if (factor != &cells[index] && value_is_finite_number(factor) && random_percent(&generator->random, 30))
        distance /= number_to_double(factor->data, factor->size);
    double steps = round(distance * pow(10, field->scale) / (double)field->step);
    int64_t farthest = MAX_OF(field->most, field->step);
    LIST_EACH (threshold, &field->thresholds)
        farthest = MAX_OF(farthest, *threshold);
    if (!(fabs(steps) * (double)field->step <= 100 * (double)farthest && fabs(steps) < 1e15) ||
        !values_scaled(field, &cells[index], &amount))
        return false;
    amount += ((int64_t)steps + RANDOM_OF(&generator->random, sides)) * field->step;
    cells[index] = values_number(generator->arena, field, amount);
    return values_fits(field, amount);
}

/* A number that comes of times may count any unit. */
static bool steer_time(struct mutating *mutating, const struct field *field, struct value *cell,
                       double distance)
{
    static const int64_t units[] = {DAY, DAY, SECOND, MINUTE, HOUR};
    struct generator *generator = mutating->scene.generator;
    int64_t time;
    if (!mutating->miss.of_times)
        distance *= (double)(field->time.unit == DAY ? DAY : RANDOM_OF(&generator->random, units));
    if (fabs(distance) > (double)(3 * LONGEST_SPAN) || !time_read(&field->time, cell, &time))
        return false;
    *cell = time_spell(generator->arena, &field->time,
                       time + (int64_t)round(distance / (double)field->time.unit) * field->time.unit);
    return true;
}

/* Which cell the comparison depends on, and on which of its sides, is a guess. NULL if none could be moved.
 */
static const struct value *steered(struct mutating *mutating, struct actor actor)
{
    struct generator *generator = mutating->scene.generator;
    const struct source *source = actor.source;
    for (size_t tries = 0; actor.cells && tries < 2 * source->width; tries++) {
        struct value *cells = row_copy(generator->arena, source, actor.cells);
        size_t index = random_below(&generator->random, source->width);
        const struct field *field = &source->fields[index];
        double distance =
            random_percent(&generator->random, 65) ? -mutating->miss.distance : mutating->miss.distance;
        if (field_is_amount(field) && !mutating->miss.of_times &&
            steer_amount(mutating, source, cells, index, distance))
            return cells;
        if (field->time.form && field->use == FIELD_DATA && !field->is_link &&
            steer_time(mutating, field, &cells[index], distance))
            return cells;
    }
    return NULL;
}

static void steer_afterwards(struct mutating *mutating)
{
    struct scene *scene = &mutating->scene;
    struct generator *generator = scene->generator;
    struct actor actor = scene_actor(scene);
    if (actor.cells && random_percent(&generator->random, 30))
        actor = actor_any(generator, actor.source);
    const struct value *cells = steered(mutating, actor);
    if (cells && !act_update(generator, &actor, cells))
        actor = act_insert(generator, (struct actor){actor.source, cells}, ONLY_AS_DATED);
    scene_join(scene, actor);
    act_run(generator);
}

/* Gives the step those of the cells that it does not leave as they were. */
static void alter_step(struct mutating *mutating, struct step *step, const struct value *original,
                       const struct value *altered)
{
    const struct source *source = step->source;
    struct value *set = row_copy(mutating->scene.generator->arena, source, step->set);
    for (size_t i = 0; altered && i < source->width; i++)
        if (!cells_same(&source->fields[i], &original[i], &altered[i]) &&
            (step->kind == STEP_INSERT || !source->fields[i].is_key))
            set[i] = altered[i];
    step->set = set;
}

/* False if the step is not to be played. */
static bool mutate_at(struct mutating *mutating, enum mutation mutation, struct step *step)
{
    struct scene *scene = &mutating->scene;
    struct generator *generator = scene->generator;
    if (mutation == STEER_A_STEP && step->set)
        alter_step(mutating, step, step->after, steered(mutating, (struct actor){step->source, step->after}));
    size_t field =
        mutation == VARY_A_CELL && step->set ? pick_field(generator, step->source, FIELDS_ANY) : NOT_FOUND;
    if (field != NOT_FOUND) {
        struct value *cells = row_copy(generator->arena, step->source, step->after);
        scene_vary(scene, step->source, cells, field);
        alter_step(mutating, step, step->after, cells);
    }
    return mutation != DROP_A_STEP;
}

static void put_in_before(struct scene *scene, enum mutation mutation)
{
    if (mutation == RUN_IN_BETWEEN)
        act_run(scene->generator);
    if (mutation == CRASH_FIRST)
        act_crash(scene->generator, (struct job_point){0});
    if (mutation == MOVE_IN_BETWEEN)
        scene_move(scene);
}

static bool suits(enum mutation mutation, const struct step *step)
{
    if (step->in_seed || step->kind == STEP_WAIT)
        return false;
    if (mutation == STEER_A_STEP || mutation == VARY_A_CELL)
        return step->set && !step->bulk.kind;
    return mutation != CRASH_FIRST || step->kind == STEP_RUN;
}

/* One of the last few that suit it, since the history is kept for its end. */
static size_t pick_step(const struct history *parent, enum mutation mutation, struct random *random)
{
    size_t chosen = NOT_FOUND;
    size_t skip = random_below(random, 1 + random_below(random, RECENT_CHANGES));
    for (size_t i = parent->count; i--;) {
        if (!suits(mutation, &parent->items[i]))
            continue;
        chosen = i;
        if (!skip--)
            break;
    }
    return chosen;
}

static enum mutation pick_mutation(struct miss miss, struct random *random)
{
    static const enum mutation blind[] = {ONLY_GO_ON,  ONLY_GO_ON,      ONLY_GO_ON,     ONLY_GO_ON,
                                          VARY_A_CELL, VARY_A_CELL,     DROP_A_STEP,    RUN_IN_BETWEEN,
                                          CRASH_FIRST, MOVE_IN_BETWEEN, MOVE_IN_BETWEEN};
    if (miss.distance != 0)
        return random_percent(random, 60) ? STEER_A_STEP : STEER_AFTERWARDS;
    return RANDOM_OF(random, blind);
}

void make_mutation(struct generator *generator, const struct history *parent, struct miss miss)
{
    struct mutating mutating = {scene_start(generator), miss};
    struct scene *scene = &mutating.scene;
    enum mutation mutation = pick_mutation(miss, &generator->random);
    size_t place = pick_step(parent, mutation, &generator->random);
    for (size_t i = 0; i < parent->count && is_going(generator); i++) {
        if (i == place)
            put_in_before(scene, mutation);
        struct step step = step_as_given(&mutating, &parent->items[i]);
        if (i == place && !mutate_at(&mutating, mutation, &step))
            continue;
        if (step.kind == STEP_RUN && generator->world->job == JOB_UP_TO_DATE && !(step.hazards & ONLY(RERUN)))
            continue;
        const struct step *played = &generator->last.step;
        if (offer_step(generator, &step) == FATE_DONE && step_is_change(played) && !played->in_seed)
            scene_join(scene, (struct actor){played->source, played->after ? played->after : played->before});
    }
    if (mutation == STEER_AFTERWARDS)
        steer_afterwards(&mutating);
    /* What was reached may hold only until the next change, so that is tried several ways. */
    for (size_t left = random_below(&generator->random, 4); left && is_going(generator); left--) {
        size_t first = generator->changes;
        scene_move(scene);
        act_run(generator);
        struct actor last = scene->actors[0];
        if (generator->changes == first + 1 && generator->last.step.kind == STEP_RUN &&
            act_revert(generator, &last))
            act_run(generator);
    }
    scene_play(scene, 2 + random_below(&generator->random, 6));
}
