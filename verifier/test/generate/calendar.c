/* Rows on either side of each edge of the calendar, wherever the seed lies. */
#include "verifier/test/generate/acts.h"
#include "verifier/test/model/edges.h"

#define NEAR (430 * DAY)
#define FAR (5 * 366 * DAY)
#define DAYS_WATCHED 5

enum tour {
    TOUR_NEAR_EDGES, /* all of a year's, in one group */
    TOUR_YEARS_APART,
    TOUR_FAR_EDGES, /* the ends of years and of February, in a new group each */
    TOUR_DAYS_AND_HOURS,
    TOURS
};

static size_t count_tours(enum run_cost cost)
{
    return cost == RUNS_A_PROGRAM ? TOUR_FAR_EDGES : TOURS;
}

/* The nth edge after today that the clock is taken over. The library has the next ends of a month and a year.
 */
static const struct edge *edge_for_clock(const struct model *model, size_t nth)
{
    size_t left[] = {
        [EDGE_FEBRUARY] = 1, [EDGE_LEAP_DAY] = 1, [EDGE_YEAR] = 3, [EDGE_NAMED] = 3, [EDGE_CLOCK_CHANGE] = 2};
    LIST_EACH (edge, &model->edges) {
        if (edge->time <= model->today + DAYS_WATCHED * DAY || !left[edge->kind])
            continue;
        if (nth == 0)
            return edge;
        nth--;
        left[edge->kind]--;
    }
    return NULL;
}

size_t count_calendar_parts(const struct model *model, const struct source *source, enum run_cost cost)
{
    struct arena arena = {0};
    size_t tours = dated_fields(source, &arena).count * count_tours(cost), watched = 0;
    arena_free(&arena);
    bool has_times = tours || source_has(source, ROLE_LOADED_AT);
    while (has_times && model->hints.reads_clock && (model_possible_hazards(model) & ONLY(TIME)) &&
           cost != RUNS_A_PROGRAM && edge_for_clock(model, watched))
        watched++;
    return source->allowed & ONLY(INSERT) ? tours + watched : 0;
}

struct tour_row {
    struct generator *generator;
    struct actor like;
    size_t field;
    const struct time_style *style;
};

static struct actor visit(const struct tour_row *tour_row, int64_t time)
{
    struct actor row = {tour_row->like.source,
                        cells_redated(tour_row->generator, tour_row->like, tour_row->field,
                                      time_floor(time, tour_row->style->unit))};
    return act_insert(tour_row->generator, row, ONLY_AS_DATED);
}

static void visit_and_run(const struct tour_row *tour_row, int64_t time)
{
    visit(tour_row, time);
    act_run(tour_row->generator);
}

/* A row comes at each time. Then one from before the edge is edited, and one goes back over it. */
static void cross(const struct tour_row *tour_row, const struct edge *edge)
{
    struct generator *generator = tour_row->generator;
    struct instants times = edge_times(generator->world->model, edge, tour_row->style, generator->arena);
    struct actor middle = {0}, last = {0};
    bool is_costly = generator->cost == RUNS_A_PROGRAM;
    if (is_costly && edge->kind == EDGE_MONTH)
        return;
    for (size_t i = 0; i < times.count; i++) {
        last = visit(tour_row, times.items[i]);
        if (i == (times.count - 1) / 2)
            middle = last;
        if (!is_costly || last.cells == middle.cells)
            act_run(generator);
    }
    act_run(generator);
    if (edge->kind == EDGE_MONTH || is_costly)
        return;
    if (act_edit(generator, &middle, NOT_FOUND))
        act_run(generator);
    if (last.cells &&
        act_update(generator, &last, cells_redated(generator, last, tour_row->field, times.items[0])))
        act_run(generator);
}

static void tour_near_edges(const struct tour_row *tour_row, int64_t start)
{
    LIST_EACH (edge, &tour_row->generator->world->model->edges) {
        bool is_named_before = edge->kind == EDGE_NAMED && edge->time <= start && start - edge->time < NEAR;
        if (is_named_before || (edge->time > start && edge->time < start + NEAR))
            cross(tour_row, edge);
    }
}

static void tour_far_edges(struct tour_row tour_row, int64_t start)
{
    struct generator *generator = tour_row.generator;
    struct actor first = tour_row.like;
    size_t clock_changes = 0;
    LIST_EACH (edge, &generator->world->model->edges) {
        bool is_common = edge->kind == EDGE_MONTH || edge->kind == EDGE_FEBRUARY;
        if (is_common || edge->time < start || edge->time > start + FAR ||
            (edge->kind == EDGE_CLOCK_CHANGE && clock_changes++ >= 2))
            continue;
        tour_row.like.cells = cells_of_stranger(generator, first);
        cross(&tour_row, edge);
    }
}

/* The same week, the same date and the same month of another year; and a return after more than a year. */
static void tour_years_apart(const struct tour_row *tour_row, int64_t start)
{
    struct generator *generator = tour_row->generator;
    struct actor first = visit(tour_row, start + tour_row->style->unit);
    act_run(generator);
    visit_and_run(tour_row, start + 52 * 7 * DAY);
    visit_and_run(tour_row, time_add_months(start, 12));
    act_edit(generator, &first, NOT_FOUND);
    act_run(generator);
    visit_and_run(tour_row, time_add_months(start, 27));
    visit_and_run(tour_row, time_add_months(start, -12));
    act_delete(generator, &first);
    act_run(generator);
}

static bool holds_text(struct actor actor, const char *text)
{
    for (size_t i = 0; actor.cells && i < actor.source->width; i++)
        if (actor.cells[i].kind == VALUE_TEXT && text_same(actor.cells[i].data, text))
            return true;
    return false;
}

/* Each row, or its parent, may name its own zone. */
static struct tour_row tour_row_in(struct tour_row tour_row, const char *zone)
{
    const struct source *source = tour_row.like.source;
    LIST_EACH (row, &state_of(tour_row.generator, source)->live) {
        struct actor actor = {source, row->cells};
        if (holds_text(actor, zone) || holds_text(actor_parent(tour_row.generator, actor), zone))
            tour_row.like = actor;
    }
    return tour_row;
}

/* A zone may be half an hour off, so that its days begin within others' hours. */
static void visit_local_midnights(const struct tour_row *tour_rows, int64_t day)
{
    const struct strings *zones = &tour_rows->generator->world->model->clues.zones;
    for (size_t i = 0; i < zones->count; i++) {
        int64_t midnight = clock_from_local(zones->items[i], time_floor(day, DAY)) + tour_rows->style->offset;
        visit(&tour_rows[i], midnight - SECOND);
        visit(&tour_rows[i], midnight);
    }
}

/* Weeks, streaks and billing days need no naming, nor do shifts and business days. */
static void tour_days_and_hours(const struct tour_row *tour_row, int64_t start)
{
    enum { DAYS = 32, HOURS = 24 };
    const struct model *model = tour_row->generator->world->model;
    int64_t day = time_from_local(model, tour_row->style, time_local_day(model, tour_row->style, start));
    size_t zones = tour_row->style->unit == DAY ? 0 : model->clues.zones.count;
    struct tour_row *in_zones = ARENA_ARRAY(tour_row->generator->arena, struct tour_row, zones + 1);
    for (size_t i = 0; i < zones; i++)
        in_zones[i] = tour_row_in(*tour_row, model->clues.zones.items[i]);
    for (int i = 0; i < DAYS; i++) {
        day += DAY;
        if (zones)
            visit_local_midnights(in_zones, day + DAY / 2);
        visit_and_run(tour_row, day + DAY / 2);
    }
    if (tour_row->style->unit == DAY)
        return;
    struct instants times = {0};
    for (int64_t hour = 0; hour < HOURS; hour++)
        LIST_ADD(tour_row->generator->arena, &times, hour * HOUR);
    LIST_EACH (named, &model->clues.times_of_day)
        LIST_ADD(tour_row->generator->arena, &times, *named);
    instants_sort(&times);
    LIST_EACH (time, &times) {
        visit(tour_row, day + DAY + *time - SECOND);
        visit_and_run(tour_row, day + DAY + *time);
    }
}

static void take_tour(struct generator *generator, size_t field, enum tour tour)
{
    static const int64_t lengths[TOURS] = {NEAR, 2 * NEAR, FAR, 40 * DAY};
    const struct source *source = generator->at.source;
    int64_t start = act_begin_with_room(generator, field, lengths[tour]);
    struct tour_row tour_row = {generator, actor_any(generator, source), field, &source->fields[field].time};
    if (!tour_row.like.cells || !is_going(generator))
        return;
    if (tour == TOUR_NEAR_EDGES)
        tour_near_edges(&tour_row, start);
    else if (tour == TOUR_YEARS_APART)
        tour_years_apart(&tour_row, start);
    else if (tour == TOUR_FAR_EDGES)
        tour_far_edges(tour_row, start);
    else
        tour_days_and_hours(&tour_row, start);
}

/* The job runs on its schedule while the edge goes by, with rows of each day. */
static void watch_edge_pass(struct generator *generator, const struct edge *edge)
{
    const struct source *source = generator->at.source;
    int64_t wait = time_floor(edge->time, DAY) - (DAYS_WATCHED / 2) * DAY - generator->world->model->today;
    if (offer_step(generator, &(struct step){STEP_WAIT, .span = wait}) != FATE_DONE)
        return;
    send_small_seed(generator);
    for (int day = 0; day < DAYS_WATCHED; day++) {
        act_scripted(generator, source,
                     (struct script_step){.hazard = HAZARD_INSERT, .row = ROW_SAME, .at = LANDMARK_TODAY});
        act_scripted(generator, source,
                     (struct script_step){
                         .hazard = HAZARD_LATE, .row = ROW_SAME, .by = BY_SPAN, .distance = 35 * MINUTE});
        act_run(generator);
        act_scripted(generator, NULL,
                     (struct script_step){.hazard = HAZARD_TIME, .by = BY_SPAN, .distance = DAY});
    }
}

void make_calendar(struct generator *generator)
{
    struct indexes fields = dated_fields(generator->at.source, generator->arena);
    size_t tours = count_tours(generator->cost), part = generator->part;
    if (part < fields.count * tours)
        take_tour(generator, fields.items[part / tours], (enum tour)(part % tours));
    else
        watch_edge_pass(generator, edge_for_clock(generator->world->model, part - fields.count * tours));
}
