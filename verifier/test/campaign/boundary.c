#include "verifier/test/campaign/boundary.h"

#include "verifier/test/model/times.h"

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

static struct history redated(struct arena *arena, const struct history *history, size_t index, int64_t time)
{
    struct history copy = history_copy(arena, history);
    struct step *step = &copy.items[index];
    size_t event = step->source->roles[ROLE_EVENT_TIME];
    struct value *set = row_copy(arena, step->source, step->set);
    set[event] = time_spell(arena, &step->source->fields[event].time, time);
    step->set = set;
    return copy;
}

int boundary_find(const struct shrinking *shrinking, struct shrunk *shrunk, struct arena *arena,
                  struct boundary *out, struct error *err)
{
    const struct history start = shrunk->history;
    size_t index = furthest_back(&start);
    *out = (struct boundary){0};
    if (index == NOT_FOUND || shrunk->cut_short)
        return 0;
    const struct step *step = &start.items[index];
    int64_t newest = history_newest_before(&start, index), safe = 0, wrong = (step->lag + DAY - 1) / DAY;
    size_t origin = origin_of_lag(&start, index, newest - step->lag);
    for (int64_t days = 1; origin != NOT_FOUND && wrong - safe > 1; days = (safe + wrong) / 2) {
        struct history nearer = redated(arena, &start, origin, newest - days * DAY);
        struct outcome outcome = {0};
        int status = shrinking->play(shrinking->context, &nearer, shrunk->limits, &outcome, err);
        if (status == 0 && outcome.verdict.ending == ENDING_FAILURE &&
            failures_alike(outcome.mark, shrunk->mark)) {
            shrunk->history = history_copy(arena, &outcome.played);
            wrong = days;
        } else {
            safe = days;
        }
        outcome_free(&outcome);
        if (status != 0)
            return -1;
    }
    hazard_set kinds =
        step->kind == STEP_INSERT ? ONLY(LATE) : step->hazards & (ONLY(CORRECT) | ONLY(MOVE) | ONLY(DELETE));
    if (safe && kinds)
        *out = (struct boundary){true, (enum hazard)__builtin_ctz(kinds), safe, wrong};
    return 0;
}
