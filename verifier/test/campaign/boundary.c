/* Many failures vanish when a change is brought nearer: one that needs two rows in a certain order, or in the
 * same week of two years. So the edge that halving finds is put to three more tests. Every nearer distance
 * must pass, and further ones fail. It must not move with the other rows' dates. And it must not move with
 * the calendar. */
#include "verifier/test/campaign/boundary.h"

#include "verifier/test/model/times.h"

#define MOST_NEARER_TRIED 16

/* The change that reaches furthest back, if that is over a day. */
static size_t furthest_back(const struct history *history)
{
    size_t index = NOT_FOUND;
    int64_t furthest = DAY;
    for (size_t i = 0; i < history->count; i++) {
        const struct step *step = &history->items[i];
        if (step_moves_clock(step)) /* then the row's age matters, and not its lag */
            return NOT_FOUND;
        if (step_is_change(step) && step->lag > furthest) {
            index = i;
            furthest = step->lag;
        }
    }
    return index;
}

/* The step that gave the lagging change its old event time. */
static size_t origin_of_lag(const struct history *history, size_t index, int64_t old_time)
{
    const struct step *lagging = &history->items[index];
    const struct source *source = lagging->source;
    int64_t time;
    for (size_t i = index + 1; i--;) {
        const struct step *step = &history->items[i];
        if (step->source == source && step->set && step->after && row_event_time(source, step->set, &time) &&
            time == old_time &&
            (i == index ||
             (lagging->before && rows_agree(source, &source->key, step->after, lagging->before))))
            return i;
    }
    return NOT_FOUND;
}

struct edge_search {
    const struct shrinking *shrinking;
    struct shrunk *shrunk;
    struct arena *arena, scratch;
    struct history start;
    size_t origin;  /* the step whose event time sets the distance */
    int64_t newest; /* the event time from which it is measured */
    int64_t safe, wrong;
    bool broken;
    struct error *err;
};

enum trial_result { PASSES, FAILS, NOT_PLAYED };

static void set_time(struct edge_search *search, struct step *step, int64_t time)
{
    struct value *set = row_copy(&search->scratch, step->source, step->set);
    set[step->source->roles[ROLE_EVENT_TIME]] =
        time_spell(&search->scratch, source_time_style(step->source), time);
    step->set = set;
}

static struct history at_distance(struct edge_search *search, int64_t days)
{
    struct history copy = history_copy(&search->scratch, &search->start);
    set_time(search, &copy.items[search->origin], search->newest - days * DAY);
    return copy;
}

/* If it fails in the same way and `kept` is not NULL, that gets it as it was played. */
static enum trial_result try_history(struct edge_search *search, const struct history *history,
                                     struct history *kept)
{
    const struct shrinking *shrinking = search->shrinking;
    struct outcome outcome = {0};
    enum trial_result result = NOT_PLAYED;
    if (search->broken || (shrinking->deadline && clock_elapsed() > shrinking->deadline))
        return NOT_PLAYED;
    search->broken =
        shrinking->play(shrinking->context, history, search->shrunk->limits, &outcome, search->err) != 0;
    if (!search->broken && outcome.verdict.ending == ENDING_FAILURE)
        result = FAILS;
    else if (!search->broken && !outcome.verdict.ending && outcome.played.count >= history->count)
        result = PASSES;
    if (result == FAILS && kept && failures_alike(outcome.mark, search->shrunk->mark))
        *kept = history_copy(search->arena, &outcome.played);
    outcome_free(&outcome);
    return result;
}

static enum trial_result try_distance(struct edge_search *search, int64_t days, struct history *kept)
{
    struct history history = at_distance(search, days);
    return try_history(search, &history, kept);
}

/* True if it ends at a distance that passes. */
static bool halve(struct edge_search *search)
{
    bool has_passed = false;
    for (int64_t days = 1; search->wrong - search->safe > 1; days = (search->safe + search->wrong) / 2) {
        enum trial_result result = try_distance(search, days, &search->shrunk->history);
        if (result == FAILS) {
            search->wrong = days;
        } else {
            search->safe = days;
            has_passed = result == PASSES;
        }
    }
    return has_passed;
}

static bool is_only_edge(struct edge_search *search)
{
    int64_t wrong = search->wrong, further[] = {wrong + 1, wrong + 7, wrong + 40, 2 * wrong + 100};
    for (size_t i = 0; i < COUNT_OF(further); i++)
        if (try_distance(search, further[i], NULL) == PASSES)
            return false;
    for (int64_t days = search->safe - 1; days > 1; days -= 1 + search->safe / MOST_NEARER_TRIED)
        if (try_distance(search, days, NULL) == FAILS)
            return false;
    return true;
}

/* The other old rows come a day nearer too, so all stay in their order. */
static bool is_free_of_other_rows(struct edge_search *search)
{
    struct history history = at_distance(search, search->safe);
    int64_t time;
    for (size_t i = 0; i < history.count; i++) {
        struct step *step = &history.items[i];
        if (i != search->origin && step_is_change(step) && row_event_time(step->source, step->set, &time) &&
            time < search->newest - DAY)
            set_time(search, step, time + DAY);
    }
    return try_history(search, &history, NULL) != FAILS;
}

static bool fails_earlier_by(struct edge_search *search, int64_t span)
{
    struct history history = at_distance(search, search->safe);
    int64_t time;
    LIST_EACH (step, &history)
        if (step_is_change(step) && row_event_time(step->source, step->set, &time))
            set_time(search, step, time - span);
    return try_history(search, &history, NULL) == FAILS;
}

/* A window of weeks or months is shortest on the day that a new one starts. */
static bool is_free_of_calendar(struct edge_search *search)
{
    int64_t day = time_floor(search->newest, DAY);
    int64_t month = time_month_start(day);
    for (int days = 1; days < 7; days++)
        if (fails_earlier_by(search, days * DAY))
            return false;
    for (int months = 0; months < 12; months++)
        if (fails_earlier_by(search, day - time_add_months(month, -months)))
            return false;
    return true;
}

static bool is_edge_of_distance(struct edge_search *search, const struct source *source)
{
    /* Dates that go by the clock cannot be shifted: that would change the distance. */
    return halve(search) && is_only_edge(search) && is_free_of_other_rows(search) &&
           (source->spec->relative_dates || is_free_of_calendar(search));
}

int boundary_find(const struct shrinking *shrinking, struct shrunk *shrunk, struct arena *arena,
                  struct boundary *out, struct error *err)
{
    struct edge_search search = {shrinking, shrunk, arena, .start = shrunk->history, .err = err};
    size_t index = furthest_back(&search.start);
    *out = (struct boundary){0};
    if (index == NOT_FOUND || shrunk->cut_short)
        return 0;
    const struct step *step = &search.start.items[index];
    hazard_set kinds = step->kind == STEP_INSERT ? ONLY(LATE) : step->hazards & DISTANT_HAZARDS & ~ONLY(LATE);
    search.newest = history_newest_before(&search.start, index);
    search.origin = origin_of_lag(&search.start, index, search.newest - step->lag);
    search.wrong = (step->lag + DAY - 1) / DAY;
    if (search.origin != NOT_FOUND && is_edge_of_distance(&search, step->source) && kinds)
        *out = (struct boundary){true, step->source, (enum hazard)__builtin_ctz(kinds), search.safe,
                                 search.wrong};
    arena_free(&search.scratch);
    return search.broken ? -1 : 0;
}
