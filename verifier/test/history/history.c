#include "verifier/test/history/history.h"

#include "verifier/test/model/times.h"

const char *const hold_names[] = {"none", "commit", "change", "run", NULL};

size_t history_length(const struct history *history)
{
    size_t length = 0;
    bool seeded = false;
    LIST_EACH (step, history) {
        length += !step->in_seed;
        seeded |= step->in_seed;
    }
    return length + seeded;
}

hazard_set history_hazards(const struct history *history)
{
    hazard_set hazards = 0;
    LIST_EACH (step, history) {
        hazards |= step->hazards;
        /* A wait before the first run is no hazard in itself, but the day that it leads to may be. */
        if (step_moves_clock(step) && !step->hazards && !step->only_sets_day)
            hazards |= ONLY(TIME);
    }
    /* Nearly every history inserts something; that is worth naming only when it is all there is. */
    return hazards & ~ONLY(INSERT) ? hazards & ~ONLY(INSERT) : ONLY(INSERT);
}

int64_t history_newest_before(const struct history *history, size_t index)
{
    const struct source *source = history->items[index].source;
    int64_t newest = NO_TIME, time;
    for (const struct step *step = history->items; step < history->items + index; step++)
        if (step->source == source && !(step->hazards & ONLY(FUTURE)) &&
            row_event_time(source, step->after, &time))
            newest = MAX_OF(newest, time);
    return newest;
}

static const struct value *copy_row(struct arena *arena, const struct source *source, const struct value *row)
{
    return row ? cells_copy(arena, row, source->width) : NULL;
}

struct history history_copy(struct arena *arena, const struct history *history)
{
    struct history copy = {.sending = history->sending};
    LIST_EACH (original, history) {
        struct step step = *original;
        step.key = copy_row(arena, step.source, step.key);
        step.set = copy_row(arena, step.source, step.set);
        step.before = copy_row(arena, step.source, step.before);
        step.after = step.kind == STEP_INSERT ? step.set : copy_row(arena, step.source, step.after);
        step.text = arena_text(arena, step.text);
        step.dates = arena_text(arena, step.dates);
        step.where_cut = arena_text(arena, step.where_cut);
        step.last_statement = arena_text(arena, step.last_statement);
        LIST_ADD(arena, &copy, step);
    }
    return copy;
}
