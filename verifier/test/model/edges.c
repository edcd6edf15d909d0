#include "verifier/test/model/edges.h"

#include <stdlib.h>

/* Enough for a leap day, and for years that start on most days of the week. */
#define YEARS_AROUND 5
#define MOST_YEARS_BACK 40
#define MOST_NAMED_DATES 12

static int64_t midnight_of(struct date date)
{
    return date_to_days(date) * DAY;
}

static int year_of(int64_t time)
{
    return date_from_days(time_floor(time, DAY) / DAY).year;
}

static enum edge_kind kind_of_month_start(int year, int month)
{
    if (month == 1)
        return EDGE_YEAR;
    if (month != 3)
        return EDGE_MONTH;
    return date_month_length(year, 2) == 29 ? EDGE_LEAP_DAY : EDGE_FEBRUARY;
}

static void add_year(struct model *model, struct arena *arena, int year)
{
    for (int month = 1; month <= 12; month++)
        LIST_ADD(arena, &model->edges,
                 (struct edge){kind_of_month_start(year, month), midnight_of((struct date){year, month, 1})});
    LIST_EACH (day, &model->clues.days_of_year)
        LIST_ADD(arena, &model->edges, (struct edge){EDGE_NAMED, time_add_months(*day, 12 * (year - 2000))});
}

static void add_clock_changes(struct model *model, struct arena *arena, const char *zone, int64_t from,
                              int64_t to)
{
    const int64_t stride = 64 * DAY, finest = 15 * MINUTE;
    for (int64_t before = from, offset = clock_zone_offset(zone, from); before < to; before += stride) {
        int64_t same = before, changed = before + stride, next_offset = clock_zone_offset(zone, changed);
        if (next_offset == offset)
            continue;
        while (changed - same > finest) {
            int64_t middle = time_floor((same + changed) / 2, finest);
            if (clock_zone_offset(zone, middle) == offset)
                same = middle;
            else
                changed = middle;
        }
        LIST_ADD(arena, &model->edges, (struct edge){EDGE_CLOCK_CHANGE, changed, zone});
        offset = next_offset;
    }
}

static int compare_instants(const void *a, const void *b)
{
    int64_t first = *(const int64_t *)a, second = *(const int64_t *)b;
    return (first > second) - (first < second);
}

static int compare_edges(const void *a, const void *b)
{
    const struct edge *first = a, *second = b;
    int order = compare_instants(&first->time, &second->time);
    if (order || first->kind != second->kind)
        return order ? order : (int)first->kind - (int)second->kind;
    return first->zone ? strcmp(first->zone, second->zone) : 0;
}

void edges_learn(struct model *model, struct arena *arena)
{
    int this_year = year_of(model->today), first = this_year, last = this_year + YEARS_AROUND;
    EACH_SOURCE (source, model)
        if (source->seed_newest != NO_TIME && source->on_calendar)
            first = MIN_OF(first, year_of(source->seed_newest));
    first = MAX_OF(first - YEARS_AROUND, this_year - MOST_YEARS_BACK);
    int64_t from = midnight_of((struct date){first, 1, 1}), to = midnight_of((struct date){last + 1, 1, 1});
    for (int year = first; year <= last; year++)
        add_year(model, arena, year);
    size_t named = 0;
    /* A date beyond those years stands for "never" or "always". */
    LIST_EACH (date, &model->clues.dates)
        if (*date > from && *date < to && named++ < MOST_NAMED_DATES)
            LIST_ADD(arena, &model->edges, (struct edge){EDGE_NAMED, *date});
    LIST_EACH (zone, &model->clues.zones)
        add_clock_changes(model, arena, *zone, from, to);
    qsort(model->edges.items, model->edges.count, sizeof *model->edges.items, compare_edges);
}

void instants_sort(struct instants *instants)
{
    size_t kept = 0;
    if (instants->count)
        qsort(instants->items, instants->count, sizeof *instants->items, compare_instants);
    for (size_t i = 0; i < instants->count; i++)
        if (!kept || instants->items[kept - 1] != instants->items[i])
            instants->items[kept++] = instants->items[i];
    instants->count = kept;
}

/* The day of the change is 23 or 25 hours long. A time without a zone may be UTC, or the zone's own. */
static void add_around_clock_change(const struct edge *edge, const struct time_style *style,
                                    struct arena *arena, struct instants *out)
{
    static const int64_t near[] = {-30 * MINUTE, -SECOND, 0, 30 * MINUTE, HOUR};
    int64_t local = edge->time + clock_zone_offset(edge->zone, edge->time);
    for (size_t i = 0; i < COUNT_OF(near); i++)
        LIST_ADD(arena, out, edge->time + style->offset + near[i]);
    for (int64_t days = 0; days <= 1; days++) {
        int64_t midnight = clock_from_local(edge->zone, time_floor(local, DAY) + days * DAY) + style->offset;
        LIST_ADD(arena, out, midnight - 30 * MINUTE);
        LIST_ADD(arena, out, midnight + 30 * MINUTE);
    }
}

/* In whole days, before it and after. The first days of a year may belong to the last week of the one before.
 */
static void add_around_midnight(const struct edge *edge, int64_t midnight, int64_t unit, struct arena *arena,
                                struct instants *out)
{
    static const struct {
        int before, after;
    } days[] = {
        [EDGE_FEBRUARY] = {2, 0}, [EDGE_LEAP_DAY] = {2, 0}, [EDGE_YEAR] = {4, 3}, [EDGE_NAMED] = {1, 1}};
    LIST_ADD(arena, out, midnight - unit);
    for (int day = -days[edge->kind].before; day <= days[edge->kind].after; day++)
        LIST_ADD(arena, out, midnight + day * DAY);
    if (edge->kind == EDGE_NAMED)
        LIST_ADD(arena, out, midnight + DAY - unit);
}

struct instants edge_times(const struct model *model, const struct edge *edge, const struct time_style *style,
                           struct arena *arena)
{
    struct instants times = {0};
    if (edge->kind == EDGE_CLOCK_CHANGE)
        add_around_clock_change(edge, style, arena, &times);
    else
        add_around_midnight(edge, time_from_local(model, style, edge->time), style->unit, arena, &times);
    LIST_EACH (time, &times)
        *time = time_floor(*time, style->unit);
    instants_sort(&times);
    return times;
}
