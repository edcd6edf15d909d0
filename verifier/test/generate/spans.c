/* Rows that are placed by the spans of time in the SQL: long trains at a steady pace, and one of each age. */
#include "verifier/test/generate/acts.h"
#include "verifier/test/history/bulk.h"

#include <stdlib.h>

#define MOST_PACES 6
#define MOST_AGES 16
#define SHORTEST_TRAIN 40
#define LONGEST_TRAIN 400
/* Where the SQL names no span of under a day. */
#define USUAL_PACE (10 * MINUTE)

static void add_once(struct arena *arena, struct instants *spans, int64_t span)
{
    LIST_EACH (known, spans)
        if (*known == span)
            return;
    LIST_ADD(arena, spans, span);
}

struct likely_unit {
    int64_t unit;
    int64_t least, most; /* of the numbers that are likely to count that unit */
};

static void add_numbers(const struct model *model, struct likely_unit likely, struct arena *arena,
                        struct instants *spans)
{
    LIST_EACH (number, &model->clues.numbers) {
        char *rest;
        int64_t amount = strtoll(number->text, &rest, 10);
        if (!*rest && amount >= likely.least && amount <= likely.most)
            add_once(arena, spans, amount * likely.unit);
    }
}

/* The surest first. */
static struct instants spans_in_sql(const struct model *model, int64_t unit, struct arena *arena)
{
    struct instants spans = {0};
    LIST_EACH (span, &model->hints.spans)
        if (*span > unit && *span <= LONGEST_SPAN)
            add_once(arena, &spans, *span);
    if (unit < DAY) {
        add_numbers(model, (struct likely_unit){SECOND, 120, 43200}, arena, &spans);
        add_numbers(model, (struct likely_unit){MINUTE, 5, 119}, arena, &spans);
    }
    add_numbers(model, (struct likely_unit){DAY, 3, LONGEST_SPAN / DAY}, arena, &spans);
    return spans;
}

/* Just within each span, so that the rows of a train make one session, streak or episode. */
static struct instants list_paces(const struct model *model, const struct source *source, enum run_cost cost,
                                  struct arena *arena)
{
    struct instants paces = {0};
    if (!source_has(source, ROLE_EVENT_TIME) || !source->on_calendar || !(source->allowed & ONLY(VOLUME)))
        return paces;
    int64_t unit = source_time_style(source)->unit;
    struct instants spans = spans_in_sql(model, unit, arena);
    add_once(arena, &paces, DAY);
    if (unit < DAY)
        add_once(arena, &paces, USUAL_PACE);
    LIST_EACH (span, &spans)
        if (paces.count < MOST_PACES && cost != RUNS_A_PROGRAM && *span * 4 <= LONGEST_SPAN)
            add_once(arena, &paces, time_floor(*span - unit, unit));
    return paces;
}

/* Ages matter only to SQL that reads the clock. */
static struct indexes list_ageing_fields(const struct model *model, const struct source *source,
                                         enum run_cost cost, struct arena *arena)
{
    bool time_passes = model->hints.reads_clock && (model_possible_hazards(model) & ONLY(TIME));
    return time_passes && cost != RUNS_A_PROGRAM ? dated_fields(source, arena) : (struct indexes){0};
}

/* A job that forgets rows by the age of their load stamps forgets nothing until days have passed. */
static bool may_forget_by_age(const struct model *model, const struct source *source, enum run_cost cost)
{
    return (model_possible_hazards(model) & ONLY(TIME)) && (source->allowed & ONLY(REPLAY)) &&
           cost != RUNS_A_PROGRAM;
}

size_t count_spans_parts(const struct model *model, const struct source *source, enum run_cost cost)
{
    struct arena arena = {0};
    size_t count = list_paces(model, source, cost, &arena).count +
                   list_ageing_fields(model, source, cost, &arena).count +
                   may_forget_by_age(model, source, cost);
    arena_free(&arena);
    return source->allowed & ONLY(INSERT) ? count : 0;
}

/* Past a day, or past the longest span. */
static size_t length_of_train(const struct model *model, int64_t pace)
{
    int64_t covered =
        pace < DAY ? DAY + DAY / 4 : MAX_OF(model->hints.longest_span, 2 * SHORTEST_TRAIN * DAY);
    size_t length = (size_t)(covered / pace) + 2;
    size_t least = MIN_OF(SHORTEST_TRAIN, (size_t)(2 * LONGEST_SPAN / pace));
    return MIN_OF(MAX_OF(length, least), LONGEST_TRAIN);
}

static struct actor row_at(struct generator *generator, const struct source *source, int64_t wanted)
{
    struct actor found = {source};
    int64_t time;
    LIST_EACH (row, &state_of(generator, source)->live)
        if (row_event_time(source, row->cells, &time) && time == wanted)
            found.cells = row->cells;
    return found;
}

static struct actor dated_copy(struct generator *generator, struct actor like, size_t field, int64_t time)
{
    int64_t unit = like.source->fields[field].time.unit;
    return (struct actor){like.source, cells_redated(generator, like, field, time_floor(time, unit))};
}

/* The train grows at its end, is edited at its start, and is cut in the middle and joined again. */
static void send_train(struct generator *generator, int64_t pace)
{
    const struct source *source = generator->at.source;
    size_t event = source->roles[ROLE_EVENT_TIME], length = length_of_train(generator->world->model, pace);
    int64_t start = act_begin_with_room(generator, event, (int64_t)(length + 2) * pace) + pace;
    struct actor like = actor_any(generator, source);
    if (!like.cells || !is_going(generator))
        return;
    struct actor first =
        act_insert_many(generator, dated_copy(generator, like, event, start),
                        (struct bulk){.count = length, .spread = spread_bit(event), .apart = pace});
    if (!first.cells || !row_event_time(source, first.cells, &start))
        return;
    act_run(generator);
    act_insert(generator, dated_copy(generator, first, event, start + (int64_t)length * pace), ONLY_AS_DATED);
    act_run(generator);
    if (act_edit(generator, &first, NOT_FOUND))
        act_run(generator);
    struct actor middle = row_at(generator, source, start + (int64_t)(length / 2) * pace);
    if (act_delete(generator, &middle))
        act_run(generator);
    act_insert(generator, middle, ONLY_AS_DATED);
    act_run(generator);
    act_insert(generator, dated_copy(generator, first, event, start - pace), ONLY_AS_DATED);
    act_run(generator);
    if (act_delete(generator, &first))
        act_run(generator);
}

/* A little to either side of each span. A date other than the event's may also lie ahead, as an expiry does.
 */
static struct instants list_ages(struct generator *generator, size_t field)
{
    struct instants ages = {0}, spans = spans_in_sql(generator->world->model, DAY, generator->arena);
    bool may_lie_ahead = field != generator->at.source->roles[ROLE_EVENT_TIME];
    for (size_t i = 0; i < spans.count && ages.count < MOST_AGES; i++) {
        add_once(generator->arena, &ages, MAX_OF(spans.items[i] - 2 * DAY, DAY));
        add_once(generator->arena, &ages, spans.items[i] + 2 * DAY);
        if (may_lie_ahead)
            add_once(generator->arena, &ages, -spans.items[i] - 2 * DAY);
    }
    return ages;
}

/* Rows of each age, in groups of their own: one that arrives so, and one that is redated. Then time passes,
 * since a job may work out wrongly when it must next look at a row that it did not see grow old. */
static void send_all_ages(struct generator *generator, size_t field)
{
    const struct source *source = generator->at.source;
    int64_t today =
        time_from_local(generator->world->model, &source->fields[field].time, generator->world->model->today);
    struct instants ages = list_ages(generator, field);
    struct actor *redated = ARENA_ARRAY(generator->arena, struct actor, ages.count);
    send_small_seed(generator);
    struct actor like = actor_any(generator, source);
    if (!like.cells || !ages.count)
        return;
    for (size_t i = 0; i < ages.count; i++) {
        struct actor stranger = {source, cells_of_stranger(generator, like)};
        redated[i] = act_insert(generator, dated_copy(generator, stranger, field, today), LATER_IF_NEED_BE);
    }
    act_run(generator);
    for (size_t i = 0; i < ages.count; i++) {
        struct actor stranger = {source, cells_of_stranger(generator, like)};
        act_insert(generator, dated_copy(generator, stranger, field, today - ages.items[i]), ONLY_AS_DATED);
        if (redated[i].cells)
            act_update(generator, &redated[i],
                       dated_copy(generator, redated[i], field, today - ages.items[i]).cells);
    }
    act_run(generator);
    act_scripted(generator, NULL, (struct script_step){.hazard = HAZARD_TIME, .by = BY_LONGEST});
}

static void insert_today(struct generator *generator)
{
    act_scripted(generator, generator->at.source,
                 (struct script_step){.hazard = HAZARD_INSERT, .at = LANDMARK_TODAY});
}

static void retry_after(struct generator *generator, int64_t wait)
{
    insert_today(generator);
    size_t batch = generator->last.step.batch;
    act_run(generator);
    if (!batch || !act_scripted(generator, NULL,
                                (struct script_step){.hazard = HAZARD_TIME, .by = BY_SPAN, .distance = wait}))
        return;
    insert_today(generator);
    act_run(generator);
    act_replay(generator, generator->at.source, batch);
    act_run(generator);
}

/* As late as the sender may, or else past the longest span. */
static void retry_late(struct generator *generator)
{
    const struct model *model = generator->world->model;
    int64_t bound = generator->at.source->spec->within[HAZARD_REPLAY];
    send_small_seed(generator);
    act_run(generator);
    if (bound == UNBOUNDED) {
        retry_after(generator, MIN_OF(model->longest_span + 2 * DAY, model->most_passing));
        return;
    }
    retry_after(generator, MIN_OF(bound, model->most_passing));
    if (bound > DAY) /* the batch's events may be a little older than it is */
        retry_after(generator, MIN_OF(bound - DAY, model->most_passing));
}

void make_spans(struct generator *generator)
{
    const struct model *model = generator->world->model;
    const struct source *source = generator->at.source;
    struct instants paces = list_paces(model, source, generator->cost, generator->arena);
    struct indexes fields = list_ageing_fields(model, source, generator->cost, generator->arena);
    if (generator->part < paces.count)
        send_train(generator, paces.items[generator->part]);
    else if (generator->part - paces.count < fields.count)
        send_all_ages(generator, fields.items[generator->part - paces.count]);
    else
        retry_late(generator);
}
