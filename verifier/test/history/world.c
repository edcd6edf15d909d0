#include "verifier/test/history/world.h"

#include "verifier/test/history/rules.h"
#include "verifier/test/model/values.h"

static bool names_rows(const struct field *field)
{
    return field->is_key || field->is_unique || field->is_referred;
}

static void start_source(struct world *world, const struct source *source)
{
    struct source_state *state = &world->sources[source->index];
    state->newest = NO_TIME;
    state->links = ARENA_ARRAY(world->arena, struct link_state, source->links.count);
    state->highest = ARENA_ARRAY(world->arena, int64_t, source->width);
    for (size_t i = 0; i < source->width; i++) {
        const struct field *field = &source->fields[i];
        state->highest[i] = INT64_MIN;
        if (field->use == FIELD_DATA && !field->is_key && !field->is_unique)
            LIST_ADD(world->arena, &state->plain_fields, i);
    }
}

static uint64_t usage_hash(const struct source *source, size_t field, const struct value *row)
{
    return row_hash(source, &(struct indexes){&field, 1}, row) + field;
}

static void note_used(struct world *world, const struct source *source, const struct value *row)
{
    struct source_state *state = &world->sources[source->index];
    for (size_t i = 0; i < source->width; i++) {
        int64_t number;
        if (!names_rows(&source->fields[i]))
            continue;
        if (values_scaled(&source->fields[i], &row[i], &number))
            state->highest[i] = MAX_OF(state->highest[i], number);
        else
            tally_add(world->arena, &state->used, usage_hash(source, i, row), 1);
    }
}

void world_start(struct world *world, const struct model *model, struct hazard_limits limits,
                 struct arena *arena)
{
    *world = (struct world){model, arena, limits, ARENA_ARRAY(arena, struct source_state, model->count)};
    EACH_SOURCE (source, model) {
        start_source(world, source);
        LIST_EACH (row, &source->seed) /* it may be sent later */
            note_used(world, source, *row);
    }
    world_job_caught_up(world);
}

bool world_has_used(const struct world *world, const struct source *source, size_t field,
                    const struct value *value)
{
    const struct source_state *state = world_state(world, source);
    int64_t number;
    if (values_scaled(&source->fields[field], value, &number))
        return number <= state->highest[field];
    struct source alone = {.fields = &source->fields[field]};
    return tally_count(&state->used, usage_hash(&alone, 0, value) + field) > 0;
}

hazard_set world_allowed(const struct world *world, const struct source *source)
{
    hazard_set opted_in = world->limits.opted_in & source->delivered & ~source->spec->never;
    return (source->allowed | opted_in) & ~world->limits.withheld;
}

hazard_set world_allowed_for_job(const struct world *world)
{
    return model_job_hazards(world->model, world->limits.opted_in) & ~world->limits.withheld;
}

struct calendar world_calendar(const struct world *world)
{
    return (struct calendar){
        world->model,
        time_floor(world->model->today + CLOCK_STARTS_AT + world->head_start + world->passed, DAY)};
}

int64_t world_present(const struct world *world, const struct source *source)
{
    if (!(world->head_start + world->passed) || !source->on_calendar)
        return source->present;
    const struct time_style *style = source_time_style(source);
    int64_t local = world->model->today + CLOCK_STARTS_AT + world->head_start + world->passed;
    return MAX_OF(source->present, time_floor(time_from_local(world->model, style, local), style->unit));
}

int64_t world_front(const struct world *world, const struct source *source)
{
    int64_t newest = world_state(world, source)->newest;
    return world->passed && source->on_calendar ? MAX_OF(newest, world_present(world, source)) : newest;
}

bool world_has_parent(const struct world *world, const struct source *source, const struct link *link,
                      const struct value *child)
{
    const struct link_state *state = &world_state(world, source)->links[link - source->links.items];
    return !link_is_null(link, child) &&
           tally_count(&state->live.parents, link_hash(&link->fields, child)) > 0;
}

const struct live_row *world_parent(const struct world *world, const struct link *link,
                                    const struct value *child)
{
    LIST_EACH (parent, &world_state(world, link->parent)->live)
        if (link_joins(link, child, parent->cells))
            return parent;
    return NULL;
}

const struct live_row *world_child(const struct world *world, const struct source *source,
                                   const struct value *row, const struct source **child_source)
{
    EACH_SOURCE (other, world->model) {
        const struct source_state *state = world_state(world, other);
        *child_source = other;
        for (size_t i = 0; i < other->links.count; i++) {
            const struct link *link = &other->links.items[i];
            if (link->parent != source || !link->enforced ||
                !tally_count(&state->links[i].live.children, link_hash(&link->parent_fields, row)))
                continue;
            LIST_EACH (child, &state->live)
                if (child->cells != row && link_joins(link, child->cells, row))
                    return child;
        }
    }
    return NULL;
}

enum row_event { ROW_COMES, ROW_GOES, ROW_CHANGES };

static void count_link_ends(struct world *world, const struct source *source, const struct value *row,
                            enum row_event event)
{
    int64_t change = event == ROW_GOES ? -1 : 1;
    EACH_SOURCE (child, world->model) {
        for (size_t i = 0; i < child->links.count; i++) {
            const struct link *link = &child->links.items[i];
            struct link_state *state = &world->sources[child->index].links[i];
            struct link_ends *ends = event == ROW_CHANGES ? &state->changed : &state->live;
            if (child == source && link->parent && !link_is_null(link, row))
                tally_add(world->arena, &ends->children, link_hash(&link->fields, row), change);
            if (link->parent == source)
                tally_add(world->arena, &ends->parents, link_hash(&link->parent_fields, row), change);
        }
    }
}

static void count_row(struct world *world, const struct source *source, const struct value *row,
                      enum row_event event)
{
    struct source_state *state = &world->sources[source->index];
    int64_t change = event == ROW_GOES ? -1 : 1, time;
    tally_add(world->arena, &state->twins, row_hash(source, &state->plain_fields, row), change);
    if (row_event_time(source, row, &time))
        tally_add(world->arena, &state->event_times, (uint64_t)time, change);
    count_link_ends(world, source, row, event);
}

/* Returns when the row had arrived. */
static size_t take_out(struct world *world, const struct step *step)
{
    const struct source *source = step->source;
    struct source_state *state = &world->sources[source->index];
    const struct live_row *row = live_rows_find(&state->live, source, step->before);
    size_t arrival = row->arrival;
    if (step->hazards & (ONLY(DELETE) | ONLY(REKEY))) {
        struct live_row gone = *row;
        gone.was_deleted = step->kind == STEP_DELETE;
        live_rows_add(world->arena, &state->gone, source, gone);
        state->last_gone = row->cells;
    }
    live_rows_remove(&state->live, source, row);
    count_row(world, source, step->before, ROW_GOES);
    return arrival;
}

static void put_in(struct world *world, const struct step *step, size_t arrival)
{
    const struct source *source = step->source;
    struct source_state *state = &world->sources[source->index];
    int64_t time;
    if (step->hazards & ONLY(RESURRECT)) {
        live_rows_remove(&state->gone, source, live_rows_find(&state->gone, source, step->after));
        state->last_gone = state->gone.count ? state->gone.items[state->gone.count - 1].cells : NULL;
    }
    live_rows_add(world->arena, &state->live, source, (struct live_row){step->after, step->before, arrival});
    count_row(world, source, step->after, ROW_COMES);
    note_used(world, source, step->after);
    /* Ordinary rows that follow one from the future are not late. */
    if (row_event_time(source, step->after, &time) && time <= world_present(world, source))
        state->newest = MAX_OF(state->newest, time);
}

void world_await_job(struct world *world, const struct source *source, const struct value *row, int64_t bound)
{
    struct source_state *state = &world->sources[source->index];
    int64_t time;
    if (bound != UNBOUNDED && row_event_time(source, row, &time))
        state->furthest = MIN_OF(state->furthest, time + bound);
}

void world_apply(struct world *world, const struct step *step)
{
    size_t arrival = step->before ? take_out(world, step) : ++world->arrivals;
    if (step->after)
        put_in(world, step, arrival);
    if (step->in_seed) {
        world->sources[step->source->index].seeded = true;
        return;
    }
    world->sources[step->source->index].in_batch++;
    const struct value *ends[] = {step->before, step->after};
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        if (!ends[i])
            continue;
        world_await_job(world, step->source, ends[i], rules_bound_of(step));
        count_link_ends(world, step->source, ends[i], ROW_CHANGES);
    }
}

void world_close_batch(struct world *world)
{
    world->batches.last_is_open = false;
    EACH_SOURCE (source, world->model)
        world->sources[source->index].in_batch = 0;
}

void world_job_falls_behind(struct world *world)
{
    if (world->job == JOB_UP_TO_DATE)
        world->job = JOB_BEHIND;
}

void world_job_caught_up(struct world *world)
{
    EACH_SOURCE (source, world->model) {
        struct source_state *state = &world->sources[source->index];
        state->furthest = INT64_MAX;
        for (size_t i = 0; i < source->links.count; i++)
            state->links[i].changed = (struct link_ends){0};
    }
}
