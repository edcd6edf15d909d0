/* Playing the steps that write to a source. */
#include "verifier/test/history/rules.h"
#include "verifier/test/play_state.h"
#include "verifier/test/rig/landing.h"

/* In one history, to see whether edits move the rebuild. */
#define MOST_EDITS_TRIED 12

/* In a warehouse, a statement for each row would cost too much, unless each edit is to be judged alone. */
static enum sending sending_of(const struct play *play)
{
    return play->rig->sandbox->is_warehouse && !play->options.proves_edits ? SEND_STATEMENTS
                                                                           : play->outcome->played.sending;
}

static void note_arrival(struct play *play, const struct shipment *shipment, bool arrived)
{
    LIST_EACH (write, &shipment->writes)
        sent_tables_note_write(&play->sent, (struct sent_write){*write, arrived});
    play->backlog += shipment->writes.count;
    play->backlog_is_large |= hazard_in(HAZARD_VOLUME, shipment->hazards);
    if (arrived)
        play->unjudged.seen |= shipment->hazards;
    else
        play->unjudged.unconfirmed |= shipment->hazards;
}

static enum effect ship(struct play *play, const struct shipment *shipment, enum sending sending)
{
    if (landing_note_batch(play->rig, play->sender.batches_ended, play->err) != 0)
        return EFFECT_ERROR;
    struct connection *connection = rig_session(play->rig, SESSION_SENDER, play->err);
    struct arena scratch = {0};
    struct parcel parcel = {delivery_statements(play->model->dialect, &shipment->writes, sending, &scratch)};
    enum effect effect = connection ? delivery_send(play->rig, connection, &parcel, play->err) : EFFECT_ERROR;
    if (effect == EFFECT_DONE) {
        note_arrival(play, shipment, parcel.rows_written >= shipment->writes.count);
        play->unjudged.any_write_confirmed |= parcel.rows_written > 0;
    }
    arena_free(&scratch);
    return effect;
}

/* For a step that is not on record yet, and can still be forgotten. An error from a trigger is the job's. */
static enum step_fate record_unless_refused(struct play *play, const struct step *step, enum effect effect)
{
    if (effect == EFFECT_REFUSED) {
        const char *words = arena_printf(play->arena, "the source refuses it: %s", play->err->message);
        for (enum hazard hazard = 0; hazard < HAZARDS; hazard++)
            if (hazard_in(hazard, step->hazards))
                play->outcome->obstacles[hazard] = words;
        return play_skip_beyond_control(play, words);
    }
    if (effect != EFFECT_ERROR)
        play_record(play, step);
    return play_after(play, effect);
}

static void close_batch(struct play *play)
{
    world_close_batch(&play->world);
    sender_new_stamps(&play->sender);
}

static void add_to_batch(struct play *play, const struct writes *writes, size_t label)
{
    batches_record(play->arena, &play->world.batches, writes, label)->sent_at = play->world.passed;
}

enum step_fate play_flush(struct play *play)
{
    if (!play->buffered.writes.count)
        return FATE_DONE;
    /* The seed goes row by row only where that could make a difference. */
    enum sending sending = play->model->sees_statements ? sending_of(play) : SEND_STATEMENTS;
    enum effect effect = ship(play, &play->buffered, sending);
    play->buffered = (struct shipment){0};
    if (play->buffer_is_seed)
        close_batch(play);
    return play_after(play, effect);
}

static enum effect commit_straggler(struct play *play, const struct held_change *held)
{
    enum effect effect = straggler_finish(held->straggler, play->err);
    if (effect != EFFECT_DONE)
        return effect;
    note_arrival(play, &(struct shipment){held->writes, held->step.hazards}, held->arrived);
    /* The job has run since the tables were last read. */
    return sent_tables_catch_up(&play->sent, SENDER_AND_JOB, play->err) == 0 ? EFFECT_DONE : EFFECT_ERROR;
}

enum step_fate play_release(struct play *play)
{
    struct held_change held = play->held;
    enum step_fate fate = play_flush(play);
    if (held.step.hold == HOLD_NONE || fate != FATE_DONE)
        return fate;
    play->held = (struct held_change){0};
    if (held.step.hold != HOLD_COMMIT)
        sender_stamp(&play->sender, &held.writes);
    enum effect effect = held.straggler
                             ? commit_straggler(play, &held)
                             : ship(play, &(struct shipment){held.writes, held.step.hazards}, SEND_ROWS);
    add_to_batch(play, &held.writes, 0);
    play_owe_date(play, held.step.source, held.step.before);
    play_owe_date(play, held.step.source, held.step.after);
    world_job_falls_behind(&play->world);
    return play_after(play, effect);
}

/* An engine with one writer at a time cannot hold a transaction open, so there the row is only stamped early.
 */
static enum effect hold_back(struct play *play, const struct step *step, struct writes writes)
{
    struct held_change held = {*step, writes};
    enum effect effect = EFFECT_DONE;
    if (step->hold == HOLD_COMMIT) {
        sender_stamp(&play->sender, &held.writes);
        sender_new_stamps(&play->sender);
    }
    if (step->hold == HOLD_COMMIT && play->rig->sandbox->concurrent_writes) {
        struct parcel parcel = {
            delivery_statements(play->model->dialect, &held.writes, SEND_ROWS, play->arena)};
        effect = play_catch_up(play) == 0 ? straggler_start(play->rig, &parcel, &held.straggler, play->err)
                                          : EFFECT_ERROR;
        held.arrived = parcel.rows_written >= writes.count;
    }
    if (effect == EFFECT_DONE)
        play->held = held;
    return effect;
}

static const char *obstacle_to(const struct play *play, struct step *step)
{
    const struct step *held = &play->held.step;
    const char *obstacle = rules_assess_change(&play->world, step);
    if (obstacle)
        return obstacle;
    bool concerns_held_row = step->before && (step->before == held->after || step->before == held->before);
    if (held->hold == HOLD_COMMIT && concerns_held_row)
        return "that row is still waiting to commit";
    if (step->hold != HOLD_NONE && held->hold != HOLD_NONE)
        return "another change is being held back";
    return NULL;
}

/* The rebuild's input before something is sent, in an arena that the checkpoint after it takes over. */
static int look_before(struct play *play, struct checkpoint *out)
{
    int status = play_checkpoint(play, AFTER_EDIT, out);
    out->input.tables = table_set_copy(&out->arena, &out->input.tables);
    return status;
}

/* `after` says what is to be judged. Frees both checkpoints. */
static enum step_fate judge_against(struct play *play, struct checkpoint *before, struct checkpoint after)
{
    struct checkpoint checkpoint;
    int status = play_checkpoint(play, after.kind, &checkpoint);
    checkpoint.before = before->input;
    checkpoint.hazards = after.hazards;
    checkpoint.batch_is_older = after.batch_is_older;
    arena_adopt(&checkpoint.arena, &before->arena);
    if (status == 0)
        status = judge_checkpoint(&play->judge, &checkpoint, play->err);
    arena_free(&checkpoint.arena);
    return play_after_judging(play, status);
}

static bool should_prove(const struct play *play, const struct step *step)
{
    return play->options.proves_edits && !play->in_bulk &&
           (step->hazards & EDIT_HAZARDS & ~play->judge.evidence.moved_rebuild) &&
           play->edits_tried < MOST_EDITS_TRIED && step->hold == HOLD_NONE && !play_is_holding(play) &&
           play->outcome->played.sending == SEND_ROWS;
}

static bool is_buffered(const struct play *play, const struct step *step)
{
    return step->in_seed || play->bulk_was_taken ||
           (sending_of(play) == SEND_STATEMENTS && step->hold == HOLD_NONE);
}

static void buffer_writes(struct play *play, const struct step *step, const struct writes *writes)
{
    LIST_EACH (write, writes)
        LIST_ADD(play->arena, &play->buffered.writes, *write);
    play->buffered.hazards |= step->in_seed ? ONLY(INSERT) & step->source->allowed : step->hazards;
    play->buffer_is_seed = step->in_seed;
}

static enum step_fate send_change(struct play *play, struct step *step)
{
    size_t label = step->batch;
    step->batch = batches_next_number(&play->world.batches);
    step->allowed &= step->hazards | ONLY(INSERT); /* so that shrinking cannot make it anything else */
    struct writes writes = sender_express(&play->sender, step);
    bool reuses_stamp = step->declared & ONLY(SAME_STAMP);
    if (reuses_stamp && !sender_stamp_as_last_read(&play->sender, &writes))
        return play_skip(play, "the job's last run did not read the source's latest stamp");
    if (!reuses_stamp && step->hold == HOLD_NONE)
        sender_stamp(&play->sender, &writes);

    enum effect effect = EFFECT_DONE;
    if (step->hold != HOLD_NONE)
        effect = hold_back(play, step, writes);
    else if (is_buffered(play, step))
        buffer_writes(play, step, &writes);
    else
        effect = ship(play, &(struct shipment){writes, step->hazards}, SEND_ROWS);
    enum step_fate fate = record_unless_refused(play, step, effect);
    if (fate != FATE_DONE)
        return fate;

    world_apply(&play->world, step);
    play->unjudged.last_change = step->kind;
    if (step->hold != HOLD_NONE)
        return FATE_DONE;
    add_to_batch(play, &writes, label);
    play_owe_date(play, step->source, step->before);
    play_owe_date(play, step->source, step->after);
    return play->held.step.hold == HOLD_PAST_CHANGE ? play_release(play) : FATE_DONE;
}

enum step_fate play_change(struct play *play, struct step *step)
{
    const char *obstacle = obstacle_to(play, step);
    if (obstacle)
        return play_skip(play, obstacle);
    bool joins_buffer = is_buffered(play, step) && play->buffer_is_seed == step->in_seed;
    enum step_fate fate = joins_buffer ? FATE_DONE : play_flush(play);
    if (fate != FATE_DONE)
        return fate;
    if (!should_prove(play, step))
        return send_change(play, step);
    struct checkpoint before;
    play->edits_tried++;
    fate = look_before(play, &before) == 0 ? send_change(play, step) : FATE_ERROR;
    if (fate == FATE_DONE)
        fate = judge_against(play, &before, (struct checkpoint){AFTER_EDIT, .hazards = step->hazards});
    arena_free(&before.arena);
    return fate;
}

static const char *obstacle_to_replay(struct play *play, const struct step *step)
{
    struct indexes repeatable = batches_repeatable(play->arena, &play->world.batches, step->source);
    if (!step->allowed && !(world_allowed(&play->world, step->source) & ONLY(REPLAY)))
        return RULED_OUT;
    if (!indexes_contain(&repeatable, step->batch))
        return "the source has no such batch that it could send again";
    if (!step->allowed && !rules_permit_replay(&play->world, step->source, step->batch))
        return "that batch is older than `within` lets a replay be";
    /* A retry would bring the change that is held back, or wait for it. */
    return play_is_holding(play) ? "a change is being held back" : NULL;
}

static enum step_fate send_again(struct play *play, struct step *step, struct writes *writes)
{
    const struct source *source = step->source;
    const struct live_rows *live = &world_state(&play->world, source)->live;
    step->count = writes->count;
    sender_stamp(&play->sender, writes);
    enum effect effect = ship(play, &(struct shipment){*writes, step->hazards}, sending_of(play));
    enum step_fate fate = record_unless_refused(play, step, effect);
    for (size_t i = 0; fate == FATE_DONE && i < writes->count; i++) {
        const struct write *write = &writes->items[i];
        const struct live_row *now =
            write->kind == WRITE_UPDATE ? live_rows_find(live, source, write->key) : NULL;
        const struct value *row = now ? now->cells : write->key;
        play_owe_date(play, source, row);
        if (step->kind == STEP_REPLAY)
            world_await_job(&play->world, source, row, source->spec->within[HAZARD_REPLAY]);
    }
    return fate;
}

enum step_fate play_replay(struct play *play, struct step *step)
{
    const char *obstacle = obstacle_to_replay(play, step);
    if (obstacle)
        return play_skip(play, obstacle);
    const struct batch *batch = &play->world.batches.items[step->batch - 1];
    struct checkpoint before, after = {AFTER_REPLAY, .batch_is_older = batch->sent_at != play->world.passed};
    struct writes writes = batch_repeat(play->arena, batch, step->source);
    if (!writes.count)
        return play_skip(play, "that batch left no rows to send again");
    close_batch(play);
    step->hazards = ONLY(REPLAY);
    enum step_fate fate = look_before(play, &before) == 0 ? send_again(play, step, &writes) : FATE_ERROR;
    sender_new_stamps(&play->sender);
    if (fate == FATE_DONE && play->options.comparing != COMPARE_NEVER)
        fate = judge_against(play, &before, after);
    arena_free(&before.arena);
    return fate;
}

enum step_fate play_resnapshot(struct play *play, struct step *step)
{
    const struct live_rows *live = &world_state(&play->world, step->source)->live;
    struct writes writes = {0};
    size_t label = step->batch;
    if (!live->count || play_is_holding(play) || !(step->source->delivered & ONLY(RESNAPSHOT)))
        return play_skip(play, "the source has no rows that it could send afresh");
    step->hazards = ONLY(RESNAPSHOT);
    step->batch = batches_next_number(&play->world.batches);
    LIST_EACH (row, live)
        LIST_ADD(play->arena, &writes, sender_express_again(&play->sender, step, row->cells));
    enum step_fate fate = send_again(play, step, &writes);
    if (fate == FATE_DONE)
        add_to_batch(play, &writes, label);
    return fate;
}

enum step_fate play_sql(struct play *play, struct step *step)
{
    struct sql_statements statements = {0};
    struct connection *connection =
        play_catch_up(play) == 0 ? rig_session(play->rig, SESSION_SENDER, play->err) : NULL;
    enum effect effect = connection ? EFFECT_DONE : EFFECT_ERROR;
    sql_split(play->arena, play->model->dialect, step->text, NULL, &statements);
    for (size_t i = 0; effect == EFFECT_DONE && i < statements.count; i++) {
        struct parcel parcel = {{&statements.items[i].text, 1}};
        effect = delivery_send(play->rig, connection, &parcel, play->err);
        play->backlog += parcel.rows_written;
        sent_tables_note_sql(&play->sent, statements.items[i].text);
    }
    /* Whatever it did to a source is the sender's doing, though no write of ours accounts for it. */
    if (effect == EFFECT_ERROR ||
        (!play->held.straggler && sent_tables_catch_up(&play->sent, SENDER_ONLY, play->err) != 0))
        return FATE_ERROR;
    if (effect != EFFECT_DONE)
        return play_skip(play, arena_text(play->arena, play->err->message));
    play->judge.has_digest = false; /* it may be what moves the rebuild */
    play_record(play, step);
    return FATE_DONE;
}
