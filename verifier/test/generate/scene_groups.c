/* The moves of a scene that concern the rows of one group together. */
#include "verifier/test/generate/scene.h"

#include <stdlib.h>

static size_t pick_amount(struct generator *generator, const struct source *source)
{
    size_t chosen = NOT_FOUND;
    for (size_t i = 0, total = 0; i < source->width; i++) {
        size_t weight = source->fields[i].thresholds.count ? 3 : 1;
        if (field_is_amount(&source->fields[i]) && random_below(&generator->random, total += weight) < weight)
            chosen = i;
    }
    return chosen;
}

/* Drawn anew for each move, since it is only a guess. */
static struct grouping draw_grouping(struct random *random)
{
    uint64_t half = random_next(random);
    uint64_t quarter = half & random_next(random);
    return (struct grouping){quarter, (enum grouping_period)random_below(random, PERIODS)};
}

struct actor scene_pick_sibling(struct scene *scene, struct actor actor)
{
    struct generator *generator = scene->generator;
    struct grouping grouping = draw_grouping(&generator->random);
    struct actor sibling = {actor.source};
    size_t seen = 0;
    LIST_EACH (row, &state_of(generator, actor.source)->live)
        if (row->cells != actor.cells && in_one_group(actor.source, grouping, actor.cells, row->cells) &&
            !random_below(&generator->random, ++seen))
            sibling.cells = row->cells;
    return sibling;
}

static bool set_amount(struct scene *scene, struct actor actor, size_t index, int64_t amount)
{
    const struct field *field = &actor.source->fields[index];
    return values_fits(field, amount) &&
           act_set(scene->generator, &actor, index, values_number(scene->generator->arena, field, amount));
}

/* One row gains what another of its group loses. */
bool scene_correct_and_cancel(struct scene *scene, struct actor actor)
{
    struct generator *generator = scene->generator;
    size_t index = pick_amount(generator, actor.source);
    struct actor sibling = scene_pick_sibling(scene, actor);
    if (index == NOT_FOUND || !sibling.cells)
        return false;
    const struct field *field = &actor.source->fields[index];
    struct value *cells = row_copy(generator->arena, actor.source, actor.cells);
    int64_t before, after, theirs;
    scene_vary(scene, actor.source, cells, index);
    if (!values_scaled(field, &actor.cells[index], &before) || !values_scaled(field, &cells[index], &after) ||
        !values_scaled(field, &sibling.cells[index], &theirs))
        return false;
    if (after == before || random_percent(&generator->random, 30))
        after = before + (random_percent(&generator->random, 50) ? field->step : -field->step);
    scene_join(scene, sibling);
    return values_fits(field, theirs + before - after) && set_amount(scene, actor, index, after) &&
           set_amount(scene, sibling, index, theirs + before - after);
}

/* Two rows trade the values of a field, which leaves every count as it was. */
bool scene_swap_between_rows(struct scene *scene, struct actor actor)
{
    struct generator *generator = scene->generator;
    struct actor other = random_percent(&generator->random, 60) ? scene_pick_sibling(scene, actor)
                                                                : actor_any(generator, actor.source);
    size_t field = pick_field(generator, actor.source, FIELDS_ANY);
    if (!other.cells || field == NOT_FOUND)
        return false;
    struct value own = actor.cells[field], theirs = other.cells[field];
    if (actor.source->fields[field].is_unique) /* it must be given up first */
        return act_edit(generator, &other, field) && act_set(generator, &actor, field, theirs) &&
               act_set(generator, &other, field, own);
    return act_set(generator, &actor, field, theirs) && act_set(generator, &other, field, own);
}

/* Brings the group's sum to a threshold, to a related row's amount, or to nothing. */
bool scene_top_up(struct scene *scene, struct actor actor)
{
    static const int64_t sides[] = {0, 0, 0, -1, 1};
    struct generator *generator = scene->generator;
    const struct source *source = actor.source;
    size_t index = pick_amount(generator, source);
    if (index == NOT_FOUND)
        return false;
    const struct field *field = &source->fields[index];
    struct grouping grouping = draw_grouping(&generator->random);
    struct actor relative = actor_relative(generator, actor);
    size_t theirs = relative.cells ? pick_amount(generator, relative.source) : NOT_FOUND;
    int64_t lacking = 0, amount, own = 0;
    if (field->thresholds.count && random_percent(&generator->random, 70))
        lacking = field->thresholds.items[random_below(&generator->random, field->thresholds.count)];
    else if (theirs != NOT_FOUND)
        values_scaled(field, &relative.cells[theirs], &lacking);
    lacking += RANDOM_OF(&generator->random, sides) * field->step;
    LIST_EACH (row, &state_of(generator, source)->live)
        if (in_one_group(source, grouping, actor.cells, row->cells) &&
            values_scaled(field, &row->cells[index], &amount) &&
            (__builtin_sub_overflow(lacking, amount, &lacking) || llabs(lacking) > INT64_MAX / 4))
            return false;
    if (!values_fits(field, lacking) || random_percent(&generator->random, 35))
        return values_scaled(field, &actor.cells[index], &own) &&
               set_amount(scene, actor, index, own + lacking);
    struct value *cells = row_copy(generator->arena, source, actor.cells);
    cells[index] = values_number(generator->arena, field, lacking);
    return scene_insert(scene, source, cells);
}
