/* The values of a scene: at and around the SQL's thresholds, and equal to those of the rows nearby. */
#include "verifier/test/generate/scene.h"
#include "verifier/test/model/edges.h"
#include "verifier/test/model/inner_values.h"

#include <stdlib.h>

enum amount_way {
    AMOUNT_OF_POOL,
    AMOUNT_AT_THRESHOLD,
    AMOUNT_PART_OF_THRESHOLD,
    AMOUNT_NUDGED,
    AMOUNT_OF_ACTOR,
    AMOUNT_OF_TWO,
    AMOUNT_ODD,
    AMOUNT_SMALL,
    AMOUNT_SCALED,
    AMOUNT_ROUND,
    AMOUNT_ZERO,
    AMOUNT_WAYS
};

enum pace {
    PACE_SAME,
    PACE_UNIT,
    PACE_DAY,
    PACE_SPAN,
    PACE_NUMBER,
    PACE_USUAL,
    PACE_HOURS,
    PACE_MONTHS,
    PACE_YEAR,
    PACE_TO_EDGE,
    PACE_OF_ACTOR,
    PACE_BACK,
    PACES
};

struct odds odds_draw(const unsigned *usual, size_t count, struct random *random)
{
    static const unsigned factors[] = {0, 0, 0, 1, 1, 1, 3};
    struct odds odds = {0};
    while (!odds.total)
        for (size_t i = 0; i < count; i++)
            odds.total += odds.weights[i] = usual[i] * RANDOM_OF(random, factors);
    return odds;
}

size_t odds_pick(const struct odds *odds, struct random *random)
{
    size_t way = 0;
    for (size_t left = random_below(random, odds->total); left >= odds->weights[way]; way++)
        left -= odds->weights[way];
    return way;
}

void scene_draw_value_odds(struct scene *scene)
{
    static const unsigned amounts[AMOUNT_WAYS] = {4, 4, 3, 2, 3, 2, 3, 2, 1, 2, 1};
    static const unsigned paces[PACES] = {6, 2, 4, 4, 2, 3, 2, 2, 1, 2, 4, 3};
    scene->amounts = odds_draw(amounts, AMOUNT_WAYS, &scene->generator->random);
    scene->paces = odds_draw(paces, PACES, &scene->generator->random);
}

/* Mostly on the mark, or else just to one side. */
static int64_t draw_side(struct random *random)
{
    static const int64_t sides[] = {0, 0, 0, -1, 1};
    return RANDOM_OF(random, sides);
}

/* Any amount of any of the actors, at the field's scale; or `otherwise`. */
static int64_t amount_of_actor(struct scene *scene, const struct field *field, int64_t otherwise)
{
    struct actor actor = scene_actor(scene);
    int64_t number, chosen = otherwise;
    for (size_t i = 0, seen = 0; actor.cells && i < actor.source->width; i++)
        if (field_is_amount(&actor.source->fields[i]) && values_scaled(field, &actor.cells[i], &number) &&
            number / 100 <= field->most && !random_below(&scene->generator->random, ++seen))
            chosen = number;
    return chosen;
}

static int64_t draw_amount(struct scene *scene, const struct field *field, enum amount_way way, int64_t own)
{
    static const int64_t nudges[] = {1, -1, 1, -1, 2, -2, 5, -10}, divisors[] = {2, 2, 3, 4, 5};
    struct random *random = &scene->generator->random;
    int64_t threshold = field->thresholds.count
                            ? field->thresholds.items[random_below(random, field->thresholds.count)]
                            : field->most;
    int64_t size = MAX_OF(llabs(field->most), field->step);
    switch (way) {
    case AMOUNT_AT_THRESHOLD:
        return threshold + draw_side(random) * field->step;
    case AMOUNT_PART_OF_THRESHOLD:
        return threshold / RANDOM_OF(random, divisors) + draw_side(random) * field->step;
    case AMOUNT_NUDGED:
        return own + RANDOM_OF(random, nudges) * field->step;
    case AMOUNT_OF_ACTOR:
        return amount_of_actor(scene, field, own) + draw_side(random) * field->step;
    case AMOUNT_OF_TWO:
        own = amount_of_actor(scene, field, own);
        threshold = amount_of_actor(scene, field, own);
        return random_percent(random, 50) ? own + threshold : llabs(own - threshold);
    case AMOUNT_ODD:
        return field->step + (int64_t)random_below(random, (size_t)size);
    case AMOUNT_SMALL:
        return field->step * (int64_t)(1 + random_below(random, 4));
    case AMOUNT_ROUND:
        return values_rounded(own, random_below(random, 8));
    case AMOUNT_SCALED:
        return random_percent(random, 50) ? own / 2
                                          : MIN_OF(llabs(own), size) * (2 + (int64_t)random_below(random, 9));
    default:
        return 0;
    }
}

static struct value any_amount(struct scene *scene, const struct field *field, const struct value *cell)
{
    struct generator *generator = scene->generator;
    enum amount_way way = (enum amount_way)odds_pick(&scene->amounts, &generator->random);
    int64_t own = field->most;
    values_scaled(field, cell, &own);
    int64_t number = draw_amount(scene, field, way, own);
    number -= number % field->step;
    if (field->least < 0 && random_percent(&generator->random, 30))
        number = -number;
    if (way == AMOUNT_OF_POOL || !values_fits(field, number))
        return values_any(generator->arena, field, &generator->random);
    return values_number(generator->arena, field, number);
}

static int64_t time_of_actor(struct scene *scene, const struct time_style *style, int64_t otherwise)
{
    struct actor actor = scene_actor(scene);
    struct random *random = &scene->generator->random;
    int64_t time, chosen = otherwise;
    if (random_percent(random, 40))
        actor = actor_any(scene->generator,
                          &scene->generator->world->model
                               ->sources[random_below(random, scene->generator->world->model->count)]);
    for (size_t i = 0, seen = 0; actor.cells && i < actor.source->width; i++) {
        const struct time_style *theirs = &actor.source->fields[i].time;
        bool is_alike = (theirs->form == TIME_COUNTER) == (style->form == TIME_COUNTER);
        if (is_alike && time_read(theirs, &actor.cells[i], &time) &&
            llabs(time - otherwise) < 10 * LONGEST_SPAN && !random_below(random, ++seen))
            chosen = time - theirs->offset + style->offset;
    }
    return chosen;
}

static int64_t time_at_edge(struct scene *scene, const struct time_style *style, int64_t from)
{
    const struct model *model = scene->generator->world->model;
    struct random *random = &scene->generator->random;
    const struct edge *chosen = NULL;
    size_t total = 0;
    bool takes_nearest = random_percent(random, 50);
    LIST_EACH (edge, &model->edges) {
        size_t weight = edge->kind == EDGE_MONTH ? 1 : 6;
        if (edge->time < from - 4 * DAY || edge->time > from + LONGEST_SPAN || (takes_nearest && chosen))
            continue;
        if (random_below(random, total += weight) < weight)
            chosen = edge;
    }
    if (!chosen || style->form == TIME_COUNTER)
        return from + DAY;
    struct instants times = edge_times(model, chosen, style, scene->generator->arena);
    return times.items[random_below(random, times.count)];
}

/* A number in the SQL may count days, hours, minutes or seconds. */
static int64_t span_of_a_number(struct scene *scene, const struct time_style *style)
{
    static const int64_t units[] = {DAY, DAY, HOUR, MINUTE, SECOND};
    const struct sql_clues *clues = &scene->generator->world->model->clues;
    struct random *random = &scene->generator->random;
    double number = clues->numbers.count
                        ? strtod(clues->numbers.items[random_below(random, clues->numbers.count)].text, NULL)
                        : 0;
    double span = number * (double)(style->unit == DAY ? DAY : RANDOM_OF(random, units));
    return span >= 1 && span <= (double)LONGEST_SPAN ? (int64_t)span : 2 * DAY;
}

static int64_t time_by_pace(struct scene *scene, const struct time_style *style, int64_t from, enum pace pace)
{
    struct generator *generator = scene->generator;
    struct random *random = &generator->random;
    const struct sql_hints *hints = &generator->world->model->hints;
    int64_t aside = draw_side(random) * style->unit;
    switch (pace) {
    case PACE_UNIT:
        return from + style->unit;
    case PACE_DAY:
        return from + DAY * (random_percent(random, 75) ? 1 : 2 + (int64_t)random_below(random, 6));
    case PACE_SPAN:
        if (hints->spans.count)
            return from +
                   hints->spans.items[random_below(random, hints->spans.count)] /
                       (random_percent(random, 80) ? 1 : 2) +
                   aside;
        return from + span_of_a_number(scene, style) + aside;
    case PACE_NUMBER:
        return from + span_of_a_number(scene, style) + aside;
    case PACE_USUAL:
        return time_after(world_calendar(generator->world), style, from, LANDMARK_ANY, random);
    case PACE_HOURS:
        return time_floor(from, HOUR) + HOUR * (1 + (int64_t)random_below(random, 24)) + aside;
    case PACE_MONTHS:
        return time_add_months(from, random_percent(random, 60) ? 1 : 2 + (int)random_below(random, 3));
    case PACE_YEAR:
        return time_add_months(from, 12 + (int)random_below(random, 3)) + aside;
    case PACE_TO_EDGE:
        return time_at_edge(scene, style, from);
    case PACE_OF_ACTOR:
        return time_of_actor(scene, style, from) + aside;
    case PACE_BACK:
        return 2 * from -
               time_by_pace(scene, style, from, (enum pace)(PACE_UNIT + random_below(random, PACE_YEAR)));
    default:
        return from;
    }
}

int64_t scene_time(struct scene *scene, const struct time_style *style, int64_t from)
{
    enum pace pace = (enum pace)odds_pick(&scene->paces, &scene->generator->random);
    return time_floor(time_by_pace(scene, style, from, pace), style->unit);
}

static struct value any_time(struct scene *scene, const struct source *source, const struct value *cells,
                             size_t index)
{
    struct generator *generator = scene->generator;
    const struct field *field = &source->fields[index];
    int64_t from;
    bool follows_event = random_percent(&generator->random, 50) && row_event_time(source, cells, &from);
    if (!follows_event && !time_read(&field->time, &cells[index], &from))
        return values_any(generator->arena, field, &generator->random);
    /* A date for "never" has no days after it. */
    if (field->time.form != TIME_COUNTER && llabs(from - generator->world->model->today) > 100 * LONGEST_SPAN)
        from = generator->world->model->today;
    return time_spell(generator->arena, &field->time, scene_time(scene, &field->time, from));
}

/* That of a row that the SQL may join this one to: an actor if one fits, or a row that is yet to come. */
static bool value_to_join(struct scene *scene, const struct field *field, struct value *out)
{
    struct generator *generator = scene->generator;
    struct field_place place =
        field->joined_to.items[random_below(&generator->random, field->joined_to.count)];
    const struct source *source = &generator->world->model->sources[place.source];
    struct actor actor = scene_actor(scene);
    if (actor.source != source)
        actor = actor_any(generator, source);
    if (!actor.cells || actor.cells[place.field].kind == VALUE_NULL)
        return false;
    struct value theirs = actor.cells[place.field];
    if (source->fields[place.field].is_key && !field->time.form && random_percent(&generator->random, 10)) {
        size_t serial = generator->serials[source->index];
        theirs = pick_fresh(generator, source, place.field);
        generator->serials[source->index] = serial;
    }
    int64_t time;
    if (time_read(&source->fields[place.field].time, &theirs, &time))
        *out = time_spell(generator->arena, &field->time, time);
    else
        *out = field_read(generator->arena, field, theirs);
    return true;
}

static struct value any_label(struct scene *scene, const struct source *source, const struct value *cells,
                              size_t index)
{
    struct generator *generator = scene->generator;
    const struct field *field = &source->fields[index];
    struct values edits = inner_edits(generator->world->model, field, &cells[index], generator->arena);
    struct actor other = scene_actor(scene);
    if (edits.count && random_percent(&generator->random, 80))
        return edits.items[random_below(&generator->random, edits.count)];
    if (other.source == source && other.cells && random_percent(&generator->random, 25))
        return other.cells[index];
    return values_any(generator->arena, field, &generator->random);
}

static struct value any_value(struct scene *scene, const struct source *source, const struct value *cells,
                              size_t index)
{
    struct generator *generator = scene->generator;
    const struct field *field = &source->fields[index];
    struct value value = {0};
    bool takes_null =
        source_field_is_in(source, index, FIELDS_NULLABLE) && may_send(generator, source, HAZARD_NULL);
    if (takes_null && random_percent(&generator->random, 20))
        return value;
    if (takes_null && random_percent(&generator->random, 8) && values_blank(generator->arena, field, &value))
        return value;
    if (field->joined_to.count && random_percent(&generator->random, field->time.form ? 25 : 65) &&
        value_to_join(scene, field, &value))
        return value;
    if (field->time.form)
        return any_time(scene, source, cells, index);
    return field_is_amount(field) ? any_amount(scene, field, &cells[index])
                                  : any_label(scene, source, cells, index);
}

static void vary_link(struct scene *scene, const struct source *source, const struct link *link,
                      struct value *cells)
{
    struct generator *generator = scene->generator;
    struct actor other = scene_actor(scene);
    size_t first = link->fields.items[0], draw = random_below(&generator->random, 100);
    if (draw < 10 && source_field_is_in(source, first, FIELDS_NULLABLE))
        cells[first] = (struct value){0};
    else if (draw < 70 && other.cells && other.source == link->parent)
        link_point_at(link, cells, other.cells);
    else if (draw < 50 && other.cells && other.source == source)
        LIST_EACH (field, &link->fields)
            cells[*field] = other.cells[*field];
    else
        pick_link(generator, link, cells);
}

void scene_vary(struct scene *scene, const struct source *source, struct value *cells, size_t index)
{
    struct generator *generator = scene->generator;
    const struct field *field = &source->fields[index];
    struct values *palette = &scene->palettes[source->index][index];
    LIST_EACH (link, &source->links) {
        if (indexes_contain(&link->fields, index)) {
            vary_link(scene, source, link, cells);
            return;
        }
    }
    if (field->is_unique) {
        cells[index] = pick_fresh(generator, source, index);
    } else if (scene->palette_size && palette->count >= scene->palette_size && !field->time.form) {
        cells[index] = palette->items[random_below(&generator->random, palette->count)];
    } else {
        cells[index] = any_value(scene, source, cells, index);
        LIST_ADD(generator->arena, palette, cells[index]);
    }
}
