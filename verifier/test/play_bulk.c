/* Playing a step of many changes. */
#include "verifier/test/history/bulk.h"
#include "verifier/test/history/rules.h"
#include "verifier/test/play_state.h"

static bool is_time_to_run(const struct play *play, const struct step *step, size_t since_run)
{
    return rules_batch_is_full(&play->world, step->source) ||
           (step->bulk.per_run && since_run == step->bulk.per_run);
}

static enum step_fate run_in_between(struct play *play)
{
    enum step_fate fate = play_flush(play);
    return fate == FATE_DONE ? play_run_on_schedule(play) : fate;
}

/* The step on record is told by its first change. */
static void note_change(struct step *whole, const struct step *change, size_t made)
{
    if (!made) {
        whole->before = change->before;
        whole->after = change->after;
        whole->batch = change->batch;
        whole->key = change->key;
    }
    /* Rows that are made alike tie, which says nothing of what a failure needs. */
    whole->hazards |= change->hazards & ~ONLY(TIE);
}

/* A change that cannot be made is passed over, unless it is a new row: the later ones would fare no better.
 */
static enum step_fate play_each_change(struct play *play, struct step *whole, size_t *made)
{
    struct bulk_changes changes = bulk_start(&play->world, whole);
    struct step change;
    size_t since_run = 0;
    for (size_t turn = 0; bulk_next(&changes, turn, &change); turn++) {
        enum step_fate fate = FATE_DONE;
        if (since_run && is_time_to_run(play, whole, since_run)) {
            fate = run_in_between(play);
            since_run = 0;
        }
        if (fate == FATE_DONE)
            fate = play_change(play, &change);
        if (fate == FATE_ERROR || fate == FATE_OVER) {
            whole->bulk.count = turn;
            return fate;
        }
        if (fate == FATE_SKIPPED && whole->kind == STEP_INSERT) {
            whole->bulk.count = turn;
            break;
        }
        if (fate == FATE_DONE)
            note_change(whole, &change, (*made)++);
        since_run += fate == FATE_DONE;
        play->bulk_was_taken = *made > 0;
    }
    return play_flush(play);
}

enum step_fate play_bulk(struct play *play, struct step *step)
{
    struct history *played = &play->outcome->played;
    size_t made = 0;
    enum step_fate fate = play_flush(play);
    if (fate != FATE_DONE)
        return fate;
    if (play_is_holding(play))
        return play_skip(play, "a change is being held back");
    step->hazards = 0;
    step->lag = 0;
    step->count = 0;
    LIST_ADD(play->arena, played, *step);
    play->in_bulk = true;
    play->receipt->obstacle = "there is no row to change";
    fate = play_each_change(play, step, &made);
    play->in_bulk = play->bulk_was_taken = false;
    step->count = made;
    played->items[played->count - 1] = *step;
    if (fate == FATE_OVER && play->judge.verdict.ending == ENDING_ABANDONED)
        play->outcome->obstacles[HAZARD_VOLUME] =
            arena_printf(play->arena, "the source refuses it: %s", play->judge.verdict.error->message);
    if (made || fate != FATE_DONE)
        return fate;
    played->count--;
    return FATE_SKIPPED;
}
