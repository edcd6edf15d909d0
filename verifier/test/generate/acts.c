#include "verifier/test/generate/acts.h"

#include "verifier/test/history/bulk.h"
#include "verifier/test/history/rules.h"

#include <stdlib.h>

#define MOST_NEW_ANCESTORS 2
#define MOST_OTHER_DATES 3

static const struct script_step plain = {.value = PICK_SAME}, any_value = {0};

const struct live_row *actor_find(const struct generator *generator, struct actor *actor)
{
    if (!actor->cells)
        return NULL;
    const struct live_row *row =
        live_rows_find(&state_of(generator, actor->source)->live, actor->source, actor->cells);
    if (row)
        actor->cells = row->cells;
    return row;
}

struct actor actor_any(struct generator *generator, const struct source *source)
{
    const struct live_row *row = pick_any_row(generator, &state_of(generator, source)->live);
    if (row || !source->seed.count)
        return (struct actor){source, row ? row->cells : NULL};
    return (struct actor){source, source->seed.items[random_below(&generator->random, source->seed.count)]};
}

struct actor actor_latest(struct generator *generator, const struct source *source)
{
    static const struct script_step latest = {.row = ROW_LATEST};
    const struct live_row *row =
        pick_row(generator, &(struct change_request){HAZARD_INSERT, source, &latest});
    return row ? (struct actor){source, row->cells} : actor_any(generator, source);
}

/* Leaves each of the candidates so far equally likely. */
struct draw {
    struct actor chosen;
    size_t candidates;
};

static void consider(struct generator *generator, struct draw *draw, const struct source *source,
                     const struct value *row)
{
    if (!random_below(&generator->random, ++draw->candidates))
        draw->chosen = (struct actor){source, row};
}

static void consider_parents(struct generator *generator, struct actor child, struct draw *draw)
{
    LIST_EACH (link, &child.source->links) {
        const struct live_row *parent =
            link->parent ? world_parent(generator->world, link, child.cells) : NULL;
        if (parent)
            consider(generator, draw, link->parent, parent->cells);
    }
    for (size_t i = 0; i < child.source->width; i++) {
        const struct field *field = &child.source->fields[i];
        LIST_EACH (place, &field->joined_to) {
            const struct source *other = &generator->world->model->sources[place->source];
            LIST_EACH (row, &state_of(generator, other)->live)
                if (row->cells != child.cells && child.cells[i].kind != VALUE_NULL &&
                    cells_same(field, &child.cells[i], &row->cells[place->field]))
                    consider(generator, draw, other, row->cells);
        }
    }
}

struct actor actor_parent(struct generator *generator, struct actor child)
{
    struct draw draw = {0};
    if (child.cells)
        consider_parents(generator, child, &draw);
    return draw.chosen;
}

struct actor actor_relative(struct generator *generator, struct actor actor)
{
    struct draw draw = {0};
    if (!actor.cells)
        return actor;
    consider_parents(generator, actor, &draw);
    EACH_SOURCE (other, generator->world->model)
        LIST_EACH (link, &other->links)
            LIST_EACH (row, &state_of(generator, other)->live)
                if (link->parent == actor.source && link_joins(link, row->cells, actor.cells))
                    consider(generator, &draw, other, row->cells);
    return draw.chosen;
}

struct indexes dated_fields(const struct source *source, struct arena *arena)
{
    struct indexes fields = {0};
    if (source_has(source, ROLE_EVENT_TIME) && source->on_calendar)
        LIST_ADD(arena, &fields, source->roles[ROLE_EVENT_TIME]);
    for (size_t i = 0, others = 0; i < source->width; i++)
        if (source_field_is_in(source, i, FIELDS_DATE) && others++ < MOST_OTHER_DATES)
            LIST_ADD(arena, &fields, i);
    return fields;
}

struct value *cells_redated(struct generator *generator, struct actor like, size_t field, int64_t time)
{
    const struct source *source = like.source;
    struct value *cells = row_copy(generator->arena, source, like.cells);
    int64_t old, other;
    bool was_dated = time_read(&source->fields[field].time, &cells[field], &old);
    for (size_t i = 0; was_dated && i < source->width; i++) {
        const struct time_style *style = &source->fields[i].time;
        if (source_field_is_in(source, i, FIELDS_DATE) && time_read(style, &cells[i], &other) &&
            llabs(other - old) < LONGEST_SPAN)
            cells[i] = time_spell(generator->arena, style, other + time - old);
    }
    cells[field] = time_spell(generator->arena, &source->fields[field].time, time);
    return cells;
}

static struct value *stranger_like(struct generator *generator, struct actor like, int ancestors)
{
    const struct source *source = like.source;
    struct value *cells = row_copy(generator->arena, source, like.cells);
    size_t group = NOT_FOUND, candidates = 0;
    bool has_new_parent = false;
    LIST_EACH (link, &source->links) {
        if (!link->parent || link->parent == source || !ancestors)
            continue;
        const struct live_row *known = world_parent(generator->world, link, cells);
        struct actor parent =
            known ? (struct actor){link->parent, known->cells} : actor_any(generator, link->parent);
        if (!parent.cells)
            continue;
        parent.cells = stranger_like(generator, parent, ancestors - 1);
        parent = act_insert(generator, parent, LATER_IF_NEED_BE);
        if (parent.cells)
            link_point_at(link, cells, parent.cells);
        has_new_parent |= parent.cells != NULL;
    }
    /* A value that no table or label knows could take the row out of the result. */
    for (size_t i = 0; !has_new_parent && i < source->width; i++) {
        const struct field *field = &source->fields[i];
        bool is_open = field_is_free_text(field) || field_is_number(field);
        if (field->grouping && is_open && !field->is_link && !field->joined_to.count &&
            !random_below(&generator->random, ++candidates))
            group = i;
    }
    if (group != NOT_FOUND)
        pick_value_of_copy(generator, source, cells, group, PICK_NEW);
    return cells;
}

struct value *cells_of_stranger(struct generator *generator, struct actor like)
{
    return stranger_like(generator, like, MOST_NEW_ANCESTORS);
}

/* What must be left to the generator for a copy to be a new row that the sender could send. */
static struct value *cells_to_give(struct generator *generator, struct actor like)
{
    const struct source *source = like.source;
    const struct source_state *state = state_of(generator, source);
    struct value *cells = row_copy(generator->arena, source, like.cells);
    bool takes_null = may_send(generator, source, HAZARD_NULL);
    for (size_t i = 0; i < source->width; i++) {
        const struct field *field = &source->fields[i];
        bool is_whole_key = field->is_key && source->key.count == 1 && i != source->roles[ROLE_EVENT_TIME];
        if (field->use != FIELD_DATA || (!field->is_link && (field->is_unique || is_whole_key)) ||
            (!takes_null && cells[i].kind == VALUE_NULL))
            cells[i] = VALUE_UNSET;
    }
    LIST_EACH (link, &source->links)
        if (link->parent && !link_is_null(link, cells) &&
            !world_has_parent(generator->world, source, link, cells) &&
            (link->enforced || !may_send(generator, source, HAZARD_LATE)))
            LIST_EACH (field, &link->fields)
                cells[*field] = VALUE_UNSET;
    /* Relative dates start from today. */
    if (source_has(source, ROLE_EVENT_TIME) && state->newest == NO_TIME && source->spec->relative_dates)
        cells[source->roles[ROLE_EVENT_TIME]] = VALUE_UNSET;
    return cells;
}

/* Leaves one part of a key that is taken to the generator: a plain one, if there is any. */
static void free_key(const struct generator *generator, const struct source *source, enum dating dating,
                     struct value *cells)
{
    const struct source_state *state = state_of(generator, source);
    size_t freed = NOT_FOUND, event = source->roles[ROLE_EVENT_TIME];
    if (source->keyless ||
        !(live_rows_find(&state->live, source, cells) || live_rows_find(&state->gone, source, cells)))
        return;
    LIST_EACH (index, &source->key) {
        bool is_plain = !source->fields[*index].is_link && *index != event;
        if (is_plain || (freed == NOT_FOUND && *index != event))
            freed = *index;
    }
    if (event != NOT_FOUND && source->fields[event].is_key && dating == LATER_IF_NEED_BE)
        freed = event;
    if (freed != NOT_FOUND)
        cells[freed] = VALUE_UNSET;
}

struct actor act_insert(struct generator *generator, struct actor like, enum dating dating)
{
    const struct source *source = like.source;
    if (!is_going(generator) || !like.cells || !may_send(generator, source, HAZARD_INSERT))
        return (struct actor){source};
    struct value *cells = cells_to_give(generator, like);
    free_key(generator, source, dating, cells);
    struct change_request request = {HAZARD_INSERT,      source,    &plain, .set = cells,
                                     .field = NOT_FOUND, .tries = 2};
    enum step_fate fate = make_change(generator, request);
    if (fate == FATE_SKIPPED && dating == LATER_IF_NEED_BE) {
        if (source_has(source, ROLE_EVENT_TIME))
            cells[source->roles[ROLE_EVENT_TIME]] = VALUE_UNSET;
        request.step = &any_value;
        fate = make_change(generator, request);
    }
    return (struct actor){source, fate == FATE_DONE ? generator->last.step.after : NULL};
}

/* A value from which the field can be counted on without meeting a live row's. */
static struct value beyond_live_values(struct generator *generator, const struct source *source, size_t index)
{
    const struct live_rows *live = &state_of(generator, source)->live;
    const struct field *field = &source->fields[index];
    const struct value *greatest = NULL;
    int64_t most = 0, number;
    LIST_EACH (row, live) {
        const struct value *cell = &row->cells[index];
        bool is_read = time_read(&field->time, cell, &number) || values_scaled(field, cell, &number);
        if (!is_read || (greatest && number <= most))
            continue;
        most = number;
        greatest = cell;
    }
    return greatest ? values_count_on(generator->arena, field, *greatest, 1)
                    : values_fresh(generator->arena, field, live->count + 1);
}

/* The first of many rows, where none may tie with a live row or repeat it. */
static struct actor insert_apart(struct generator *generator, struct actor like, uint64_t spread)
{
    const struct source *source = like.source;
    struct value *cells = row_copy(generator->arena, source, like.cells);
    for (size_t i = 0; i < source->width; i++)
        if (spread & spread_bit(i))
            cells[i] = beyond_live_values(generator, source, i);
    return act_insert(generator, (struct actor){source, cells}, LATER_IF_NEED_BE);
}

struct actor act_insert_many(struct generator *generator, struct actor like, struct bulk bulk)
{
    const struct source *source = like.source;
    bool must_differ =
        like.cells && (rules_forbid_repeats(generator->world, source) || (source->spec->never & ONLY(TIE)));
    uint64_t least_spread = must_differ ? volume_least_spread(generator, source) : 0;
    struct actor first = must_differ ? insert_apart(generator, like, least_spread) : (struct actor){source};
    if (!first.cells)
        first = act_insert(generator, like, LATER_IF_NEED_BE);
    if (!first.cells)
        return first;
    struct step probe = {STEP_INSERT, source, .set = first.cells, .bulk = bulk};
    probe.bulk.kind = BULK_ROWS;
    probe.bulk.spread |= must_differ ? least_spread : volume_least_spread(generator, source);
    struct bulk_changes changes = bulk_start(generator->world, &probe);
    struct step second;
    bulk_next(&changes, 0, &second);
    if (bulk_next(&changes, 1, &second)) {
        probe.set = second.set;
        probe.bulk.count--;
        offer_step(generator, &probe);
    }
    return first;
}

static bool follow(struct generator *generator, struct actor *actor, enum step_fate fate)
{
    if (fate == FATE_DONE && generator->last.step.after)
        actor->cells = generator->last.step.after;
    return fate == FATE_DONE;
}

bool act_update(struct generator *generator, struct actor *actor, const struct value *set)
{
    const struct source *source = actor->source;
    if (!actor_find(generator, actor))
        return false;
    struct value *changed = row_blank(generator->arena, source);
    for (size_t i = 0; i < source->width; i++)
        if (source_field_is_in(source, i, FIELDS_ANY) &&
            !cells_same(&source->fields[i], &set[i], &actor->cells[i]))
            changed[i] = set[i];
    struct change_request request = {HAZARD_CORRECT, source,    &plain,    actor->cells,
                                     changed,        NOT_FOUND, .tries = 1};
    return follow(generator, actor, make_change(generator, request));
}

bool act_set(struct generator *generator, struct actor *actor, size_t field, struct value value)
{
    if (!actor->cells)
        return false;
    struct value *set = row_blank(generator->arena, actor->source);
    set[field] = value;
    return act_update(generator, actor, set);
}

bool act_edit(struct generator *generator, struct actor *actor, size_t field)
{
    static const struct script_step one_field = {.sets_one_column = true};
    if (!actor_find(generator, actor))
        return false;
    if (field == NOT_FOUND)
        field = pick_field(generator, actor->source,
                           source_count_fields(actor->source, FIELDS_VALUE) ? FIELDS_VALUE : FIELDS_ANY);
    struct change_request request = {HAZARD_CORRECT, actor->source,  &one_field,
                                     actor->cells,   .field = field, .tries = 4};
    return field != NOT_FOUND && follow(generator, actor, make_change(generator, request));
}

bool act_revert(struct generator *generator, struct actor *actor)
{
    const struct live_row *row = actor_find(generator, actor);
    return row && row->previous && act_update(generator, actor, row->previous);
}

bool act_delete(struct generator *generator, struct actor *actor)
{
    if (!actor_find(generator, actor) || delete_children(generator, actor->source, actor->cells) != FATE_DONE)
        return false;
    struct change_request request = {HAZARD_DELETE, actor->source,      &plain,
                                     actor->cells,  .field = NOT_FOUND, .tries = 1};
    return make_change(generator, request) == FATE_DONE;
}

bool act_resurrect(struct generator *generator, struct actor *actor)
{
    if (!actor->cells ||
        !live_rows_find(&state_of(generator, actor->source)->gone, actor->source, actor->cells))
        return false;
    return follow(generator, actor,
                  offer_step(generator, &(struct step){STEP_INSERT, actor->source, .set = actor->cells}));
}

bool act_scripted(struct generator *generator, const struct source *source, struct script_step step)
{
    if (hazard_in(step.hazard, JOB_HAZARDS))
        return make_run(generator, &step) == FATE_DONE;
    if (hazard_in(step.hazard, CLOCK_HAZARDS))
        return make_time_pass(generator, &step) == FATE_DONE;
    return make_source_hazard(generator, &step, source) == FATE_DONE;
}

void act_run(struct generator *generator)
{
    make_run(generator, &PLAIN_RUN);
}

void act_crash(struct generator *generator, struct job_point point)
{
    if (generator->world->job != JOB_UP_TO_DATE && (world_allowed_for_job(generator->world) & ONLY(CRASH)))
        make_run(generator, &(struct script_step){.hazard = HAZARD_CRASH, .point = point});
}

void act_replay(struct generator *generator, const struct source *source, size_t batch)
{
    offer_step(generator, &(struct step){STEP_REPLAY, source, .batch = batch});
}

bool act_start_later(struct generator *generator, int64_t span)
{
    return span > 0 && rules_wait_only_sets_day(generator->world) &&
           offer_step(generator, &(struct step){STEP_WAIT, .span = time_floor(span, DAY) + DAY}) == FATE_DONE;
}

/* Where the history cannot start on a later day, the room lies in the past, and rows there come late. */
int64_t act_begin_with_room(struct generator *generator, size_t field, int64_t length)
{
    const struct source *source = generator->at.source;
    bool is_event_time = field == source->roles[ROLE_EVENT_TIME];
    int64_t start = generator->world->model->today;
    if (is_event_time && source->seed_newest != NO_TIME)
        start = source->seed_newest;
    else
        time_read(&source->fields[field].time, &source->fields[field].pool.items[0], &start);
    start = MIN_OF(start, generator->world->model->today + LONGEST_SPAN); /* that may be a date for "never" */
    int64_t lacking = is_event_time ? start + length - source->present : 0;
    if (lacking > 0 && !act_start_later(generator, lacking) && may_send(generator, source, HAZARD_LATE) &&
        source->spec->within[HAZARD_LATE] == UNBOUNDED)
        start -= lacking;
    send_small_seed(generator);
    act_run(generator);
    return start;
}
