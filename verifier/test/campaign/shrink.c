#include "verifier/test/campaign/shrink.h"

#include "verifier/test/history/bulk.h"
#include "verifier/test/model/values.h"

#define MOST_TRIALS 600
/* A history longer than this has its inserts moved into the seed where it can. */
#define SHORT_ENOUGH 8

struct shrinker {
    const struct shrinking *shrinking;
    struct hazard_limits limits;
    struct failure_mark mark;
    struct history history;
    struct arena history_arena;
    struct arena *arena;  /* for cells that candidates are given */
    struct step *drafted; /* room for one candidate; none is longer than the first history */
    size_t trials;
    bool improved, broken;
    struct error *err;
};

static bool is_spent(const struct shrinker *shrinker)
{
    int64_t deadline = shrinker->shrinking->deadline;
    return shrinker->shrinking->is_off || shrinker->broken || shrinker->trials >= MOST_TRIALS ||
           (deadline && clock_elapsed() > deadline);
}

/* The history may be part of the one that it replaces. */
static void adopt(struct shrinker *shrinker, const struct history *history)
{
    struct arena arena = {0};
    shrinker->history = history_copy(&arena, history);
    arena_free(&shrinker->history_arena);
    shrinker->history_arena = arena;
}

/* True if it fails, and is no longer. Free the outcome either way. */
static bool play_candidate(struct shrinker *shrinker, const struct history *candidate,
                           struct outcome *outcome)
{
    const struct shrinking *shrinking = shrinker->shrinking;
    shrinker->trials++;
    shrinker->broken =
        shrinking->play(shrinking->context, candidate, shrinker->limits, outcome, shrinker->err) != 0;
    return !shrinker->broken && outcome->verdict.ending == ENDING_FAILURE &&
           outcome->played.count <= shrinker->history.count;
}

/* Adopts the candidate, as it was really played, if it fails in the same way. */
static bool try_candidate(struct shrinker *shrinker, const struct history *candidate)
{
    struct outcome outcome = {0};
    bool fails = !is_spent(shrinker) && play_candidate(shrinker, candidate, &outcome) &&
                 failures_alike(outcome.mark, shrinker->mark);
    if (fails)
        adopt(shrinker, &outcome.played);
    shrinker->improved |= fails;
    outcome_free(&outcome);
    return fails;
}

/* A copy whose steps may be changed, until the next is made; the rows are shared. */
static struct history draft(const struct shrinker *shrinker)
{
    struct history copy = shrinker->history;
    copy.items = memcpy(shrinker->drafted, copy.items, copy.count * sizeof *copy.items);
    copy.capacity = copy.count;
    return copy;
}

/* With relative dates the seed's newest event is today, and distances mean nothing once that is gone. */
static bool holds_anchor(const struct history *history, size_t first, size_t end)
{
    const struct step *steps = history->items;
    for (size_t i = first; i < end; i++) {
        const struct source *source = steps[i].source;
        if (!steps[i].in_seed || !source->spec->relative_dates ||
            (i > first && steps[i - 1].source == source))
            continue;
        size_t anchor = NOT_FOUND;
        int64_t newest = NO_TIME, time;
        for (size_t other = 0; other < history->count; other++) {
            if (steps[other].in_seed && steps[other].source == source &&
                row_event_time(source, steps[other].set, &time) && time > newest) {
                anchor = other;
                newest = time;
            }
        }
        if (anchor >= first && anchor < end)
            return true;
    }
    return false;
}

static bool try_without(struct shrinker *shrinker, size_t first, size_t count)
{
    if (holds_anchor(&shrinker->history, first, first + count))
        return false;
    struct history candidate = draft(shrinker);
    size_t before = candidate.count;
    bool improved = shrinker->improved;
    memmove(candidate.items + first, candidate.items + first + count,
            (before - first - count) * sizeof *candidate.items);
    candidate.count -= count;
    /* A final run is put back by playing, which is no progress. */
    bool shorter = try_candidate(shrinker, &candidate) && shrinker->history.count < before;
    shrinker->improved = improved || shorter;
    return shorter;
}

enum part { SEED_ROWS, OTHER_STEPS };

/* The last step is where it fails, so that stays. */
static void remove_steps(struct shrinker *shrinker, enum part part)
{
    for (size_t size = shrinker->history.count; size; size = size == 1 ? 0 : (size + 1) / 2) {
        for (size_t end = shrinker->history.count - 1; end && !is_spent(shrinker);) {
            const struct step *steps = shrinker->history.items;
            size_t first = end;
            while (first && end - first < size && steps[first - 1].in_seed == (part == SEED_ROWS))
                first--;
            if (first < end && (end - first > size / 2 || size == 1))
                try_without(shrinker, first, end - first);
            end = MIN_OF(first < end ? first : end - 1, shrinker->history.count - 1);
        }
    }
}

static bool try_step(struct shrinker *shrinker, size_t index, struct step step)
{
    struct history candidate = draft(shrinker);
    candidate.items[index] = step;
    return try_candidate(shrinker, &candidate);
}

static bool try_cell(struct shrinker *shrinker, size_t index, size_t field, struct value value)
{
    struct step step = shrinker->history.items[index];
    struct value *set = row_copy(shrinker->arena, step.source, step.set);
    set[field] = value;
    step.set = set;
    return try_step(shrinker, index, step);
}

/* A reader takes a NULL or a zero in a story for its cause. */
static bool is_striking(const struct value *cell)
{
    return cell->kind == VALUE_NULL || (cell->kind == VALUE_NUMBER && text_same(cell->data, "0"));
}

static bool try_ordinary_value(struct shrinker *shrinker, size_t index, const struct step *step,
                               size_t field_index)
{
    const struct field *field = &step->source->fields[field_index];
    if (!is_striking(&step->set[field_index]) || field->is_link)
        return false;
    LIST_EACH (value, &field->pool)
        if (!is_striking(value))
            return try_cell(shrinker, index, field_index, *value);
    return false;
}

/* Takes from a change whatever the failure does not need, so that only the hazards at fault are named. */
static bool simplify_change(struct shrinker *shrinker, size_t index)
{
    struct step step = shrinker->history.items[index];
    const struct source *source = step.source;
    if (step.in_seed || step.bulk.kind)
        return false;
    size_t set_count = 0, event = source->roles[ROLE_EVENT_TIME];
    for (size_t i = 0; step.set && i < source->width; i++)
        set_count += !step.set[i].unset;
    for (size_t i = 0; step.set && i < source->width; i++) {
        if (step.set[i].unset)
            continue;
        if ((step.kind == STEP_UPDATE && set_count > 1 && try_cell(shrinker, index, i, VALUE_UNSET)) ||
            try_ordinary_value(shrinker, index, &step, i))
            return true;
    }
    int64_t newest = history_newest_before(&shrinker->history, index), time;
    if (step.kind != STEP_INSERT || newest == NO_TIME || !row_event_time(source, step.set, &time) ||
        (time > newest && !(step.hazards & ONLY(FUTURE))))
        return false;
    const struct time_style *style = source_time_style(source);
    return try_cell(shrinker, index, event, time_spell(shrinker->arena, style, newest + style->unit)) &&
           index < shrinker->history.count && !(shrinker->history.items[index].hazards & ONLY(FUTURE));
}

/* Two stretches of time in a row make one. */
static bool try_joining_time(struct shrinker *shrinker, size_t index)
{
    struct history candidate = draft(shrinker);
    struct step *step = &candidate.items[index];
    if (index + 1 >= candidate.count || !step_moves_clock(step) || step[1].kind != step->kind)
        return false;
    step->span += step[1].span;
    memmove(step + 1, step + 2, (--candidate.count - index - 1) * sizeof *step);
    return try_candidate(shrinker, &candidate);
}

/* Gives the step without its hold, its declared hazard or its interruption. False if it has none. */
static bool plain_form_of(const struct step *step, struct step *out)
{
    *out = *step;
    out->hold = HOLD_NONE;
    out->declared = 0;
    if (step->kind == STEP_CRASH || step->kind == STEP_OVERLAP || step->kind == STEP_TIME)
        *out = (struct step){STEP_RUN, .text = step->text};
    return out->kind != step->kind || step->hold != HOLD_NONE || step->declared;
}

static bool try_count(struct shrinker *shrinker, size_t index, size_t count)
{
    struct step step = shrinker->history.items[index];
    step.bulk.count = count;
    if (count == 1)
        step.bulk = (struct bulk){0};
    return try_step(shrinker, index, step);
}

static bool is_bulk_at(const struct shrinker *shrinker, size_t index)
{
    return index < shrinker->history.count && shrinker->history.items[index].bulk.kind;
}

/* A job mostly breaks at a number in its SQL, so the count just below is tried before any halving. */
static void shrink_count(struct shrinker *shrinker, size_t index)
{
    enum { NEAR = 6 };
    size_t failing = shrinker->history.items[index].bulk.count, passing = 1;
    if (try_count(shrinker, index, 1))
        return;
    for (size_t count = failing > NEAR + 1 ? failing - NEAR : failing / 2;
         failing - passing > 1 && is_bulk_at(shrinker, index) && !is_spent(shrinker);
         count = (failing + passing) / 2) {
        count = MAX_OF(count, 2);
        if (try_count(shrinker, index, count))
            failing = count;
        else
            passing = count;
    }
}

/* It may be the values of the last row that matter, and not how many came before. */
static void try_last_row_alone(struct shrinker *shrinker, size_t index)
{
    struct step step = shrinker->history.items[index];
    if (step.kind != STEP_INSERT || !step.bulk.spread)
        return;
    struct value *last = row_copy(shrinker->arena, step.source, step.set);
    for (size_t i = 0; i < step.source->width; i++)
        if ((step.bulk.spread & spread_bit(i)) && !step.source->fields[i].is_link)
            last[i] = bulk_value_at(shrinker->arena, &step, i, step.bulk.count - 1);
    step.set = last;
    step.bulk = (struct bulk){0};
    try_step(shrinker, index, step);
}

static void simplify_bulk(struct shrinker *shrinker, size_t index)
{
    shrink_count(shrinker, index);
    if (is_bulk_at(shrinker, index))
        try_last_row_alone(shrinker, index);
    for (size_t field = 0; field < SPREAD_FIELDS && is_bulk_at(shrinker, index); field++) {
        struct step step = shrinker->history.items[index];
        step.bulk.spread &= ~spread_bit(field);
        if (!step.bulk.spread)
            step.bulk.apart = 0;
        if (step.bulk.spread != shrinker->history.items[index].bulk.spread)
            try_step(shrinker, index, step);
    }
}

static void simplify_steps(struct shrinker *shrinker)
{
    if (shrinker->history.sending == SEND_STATEMENTS) {
        struct history candidate = draft(shrinker);
        candidate.sending = SEND_ROWS;
        try_candidate(shrinker, &candidate);
    }
    for (size_t index = 0; index < shrinker->history.count && !is_spent(shrinker); index++) {
        struct step plain;
        if (plain_form_of(&shrinker->history.items[index], &plain))
            try_step(shrinker, index, plain);
        while (index < shrinker->history.count && try_joining_time(shrinker, index))
            continue;
        if (is_bulk_at(shrinker, index))
            simplify_bulk(shrinker, index);
        while (index < shrinker->history.count && step_is_change(&shrinker->history.items[index]) &&
               simplify_change(shrinker, index))
            continue;
    }
}

static void fold_into_seed(struct shrinker *shrinker)
{
    for (size_t index = 0; index < shrinker->history.count && !is_spent(shrinker); index++) {
        struct step step = shrinker->history.items[index];
        if (step.kind != STEP_INSERT || step.in_seed || step.bulk.kind || step.hold != HOLD_NONE ||
            (step.hazards & (ONLY(RESURRECT) | ONLY(FUTURE))))
            continue;
        if (history_length(&shrinker->history) <= SHORT_ENOUGH)
            return;
        struct history candidate = draft(shrinker);
        size_t end = 0;
        while (end < index && (candidate.items[end].in_seed || candidate.items[end].kind == STEP_WAIT))
            end++;
        step.in_seed = true;
        step.allowed = 0;
        memmove(candidate.items + end + 1, candidate.items + end, (index - end) * sizeof step);
        candidate.items[end] = step;
        try_candidate(shrinker, &candidate);
    }
}

/* A history may hold an accepted bug beside a new one. If it still fails without the accepted hazards, that
 * is the failure to keep. This is tried whatever the deadline. */
static void leave_out_acceptable(struct shrinker *shrinker)
{
    hazard_set acceptable = shrinker->shrinking->acceptable;
    struct history candidate = draft(shrinker);
    struct outcome outcome = {0};
    candidate.count = 0;
    LIST_EACH (step, &shrinker->history)
        if (!(step->hazards & acceptable))
            candidate.items[candidate.count++] = *step;
    if (candidate.count == shrinker->history.count)
        return;
    struct hazard_limits limits = shrinker->limits;
    shrinker->limits.withheld |= acceptable;
    if (play_candidate(shrinker, &candidate, &outcome)) {
        adopt(shrinker, &outcome.played);
        shrinker->mark = outcome.mark;
    } else {
        shrinker->limits = limits;
    }
    outcome_free(&outcome);
}

static struct hazard_limits limits_for(const struct shrinking *shrinking, const struct history *history)
{
    /* These come of steps drawing together, and shrinking could hardly do without them. */
    hazard_set harmless = (ONLY(TIE) | ONLY(TOGETHER)) & ~shrinking->known & ~shrinking->acceptable;
    /* The rows of one step tie with each other, though it is not told so. */
    if (history_hazards(history) & ONLY(VOLUME))
        harmless |= ONLY(TIE) & ~shrinking->known;
    return (struct hazard_limits){.withheld =
                                      ALL_HAZARDS & ~history_hazards(history) & ~harmless & ~ONLY(INSERT),
                                  .opted_in = shrinking->opted_in};
}

int shrink_history(const struct shrinking *shrinking, const struct outcome *failure, struct arena *arena,
                   struct shrunk *out, struct error *err)
{
    struct arena scratch = {0};
    struct shrinker shrinker = {
        shrinking,         limits_for(shrinking, &failure->played),
        failure->mark,     failure->played,
        .arena = &scratch, .drafted = ARENA_ARRAY(&scratch, struct step, failure->played.count),
        .improved = true,  .err = err};
    leave_out_acceptable(&shrinker);
    while (shrinker.improved && !is_spent(&shrinker)) {
        remove_steps(&shrinker, OTHER_STEPS);
        shrinker.improved = false; /* only what follows can make more steps removable */
        remove_steps(&shrinker, SEED_ROWS);
        shrinker.improved &= history_length(&shrinker.history) > 4;
        simplify_steps(&shrinker);
        fold_into_seed(&shrinker);
    }
    *out =
        (struct shrunk){.mark = shrinker.mark, .limits = shrinker.limits, .cut_short = is_spent(&shrinker)};
    out->history = history_copy(arena, &shrinker.history);
    arena_free(&shrinker.history_arena);
    arena_free(&scratch);
    return shrinker.broken ? -1 : 0;
}
