/* The course of a play: its start, its steps in turn, and its end. */
#include "common/os/clock.h"
#include "common/os/interrupt.h"
#include "verifier/test/play_state.h"
#include "verifier/test/rig/sightings.h"

void outcome_free(struct outcome *outcome)
{
    arena_free(&outcome->arena);
    *outcome = (struct outcome){0};
}

struct play *play_start(const struct play_setting *setting, struct outcome *outcome, struct error *err)
{
    *outcome = (struct outcome){.played.sending = setting->sending};
    struct arena *arena = &outcome->arena;
    struct play *play = ARENA_NEW(arena, struct play);
    *play = (struct play){setting->model,
                          setting->rig,
                          setting->options,
                          outcome,
                          arena,
                          .sender = sender_make(setting->model, &setting->rig->clock, arena),
                          .judge = judge_make(setting->model, setting->rig, arena)};
    play->judge.oracle.undoes = setting->rig->undoes_rebuild && !setting->options.seeks_dependence;
    world_start(&play->world, setting->model, setting->options.limits, arena);
    if (interrupt_check(err) == 0 && rig_reset(play->rig, err) == 0 &&
        sent_tables_start(&play->sent, play->model, play->rig, arena, err) == 0)
        return play;
    play_abandon(play);
    return NULL;
}

/* The sandbox cannot be reset while a connection to it is open. */
static void drop_straggler(struct play *play)
{
    struct error ignored;
    if (play->held.straggler)
        straggler_finish(play->held.straggler, &ignored);
    play->held.straggler = NULL;
}

void play_abandon(struct play *play)
{
    drop_straggler(play);
    sent_tables_free(&play->sent);
    judge_free(&play->judge);
}

const struct world *play_world(const struct play *play)
{
    return &play->world;
}

enum step_fate play_skip(struct play *play, const char *obstacle)
{
    play->receipt->obstacle = obstacle;
    return FATE_SKIPPED;
}

enum step_fate play_skip_beyond_control(struct play *play, const char *obstacle)
{
    play->receipt->beyond_control = true;
    return play_skip(play, obstacle);
}

void play_record(struct play *play, const struct step *step)
{
    if (!play->in_bulk)
        LIST_ADD(play->arena, &play->outcome->played, *step);
    if (step->kind != STEP_RUN)
        world_job_falls_behind(&play->world);
}

enum step_fate play_after(struct play *play, enum effect effect)
{
    if (effect == EFFECT_DONE)
        return FATE_DONE;
    if (effect == EFFECT_ERROR)
        return FATE_ERROR;
    judge_end(&play->judge, effect == EFFECT_FAULT ? ENDING_FAILURE : ENDING_ABANDONED,
              play->outcome->played.count - 1, play->err);
    return FATE_OVER;
}

enum step_fate play_after_judging(const struct play *play, int status)
{
    if (status != 0)
        return FATE_ERROR;
    return play->judge.verdict.ending ? FATE_OVER : FATE_DONE;
}

int play_catch_up(struct play *play)
{
    /* An open transaction commits when it likes, so nothing is read until it is over. */
    if (play->held.straggler)
        return 0;
    bool triggers_are_the_job = !job_exists(&play->model->project->jobs[INCREMENTAL]);
    return sent_tables_catch_up(&play->sent, triggers_are_the_job ? SENDER_AND_JOB : SENDER_ONLY, play->err);
}

int play_checkpoint(struct play *play, enum checkpoint_kind kind, struct checkpoint *out)
{
    *out = (struct checkpoint){.kind = kind,
                               .step = play->outcome->played.count - 1,
                               .last_change = play->unjudged.last_change,
                               .passed = play->world.passed,
                               .run_started = play->rig->clock.run_started,
                               .input.date = play_newest_date(play)};
    if (play_catch_up(play) != 0)
        return -1;
    return sent_tables_gather(&play->sent, &out->arena, &out->input.tables, play->err);
}

int play_rebuild_input(struct play *play, struct arena *arena, struct rebuild_input *out, struct error *err)
{
    struct checkpoint checkpoint = {0};
    play->err = err;
    int status = play_flush(play) == FATE_ERROR ? -1 : play_checkpoint(play, AFTER_EDIT, &checkpoint);
    *out = (struct rebuild_input){table_set_copy(arena, &checkpoint.input.tables),
                                  arena_text(arena, checkpoint.input.date)};
    arena_adopt(arena, &checkpoint.arena); /* it holds the descriptions of borrowed tables */
    return status;
}

static enum step_fate take_step(struct play *play, struct step *step)
{
    if (play->judge.verdict.ending)
        return FATE_OVER;
    if (play->options.deadline && clock_elapsed() > play->options.deadline && play->outcome->played.count) {
        play->outcome->ran_out_of_time = true;
        error_set(play->err, NULL, "--budget ran out");
        judge_end(&play->judge, ENDING_ABANDONED, play->outcome->played.count - 1, play->err);
        return FATE_OVER;
    }
    if (step_is_change(step))
        return step->bulk.kind ? play_bulk(play, step) : play_change(play, step);
    enum step_fate fate = play_flush(play);
    if (fate != FATE_DONE)
        return fate;
    switch (step->kind) {
    case STEP_REPLAY:
        return play_replay(play, step);
    case STEP_RESNAPSHOT:
        return play_resnapshot(play, step);
    case STEP_SQL:
        return play_sql(play, step);
    case STEP_WAIT:
        return play_wait(play, step);
    case STEP_TIME:
        return play_time(play, step);
    default:
        return play_run(play, step);
    }
}

static void take_sightings(struct play *play)
{
    struct outcome *outcome = play->outcome;
    rig_take_sightings(play->rig, MAX_OF(outcome->played.count, 1) - 1, play->arena, &outcome->sightings);
}

enum step_fate play_step(struct play *play, const struct step *step, struct receipt *receipt,
                         struct error *err)
{
    *receipt = (struct receipt){*step};
    play->receipt = receipt;
    play->err = err;
    size_t comparisons = play->judge.evidence.comparisons;
    enum step_fate fate = take_step(play, &receipt->step);
    if (play->judge.evidence.comparisons > comparisons)
        take_sightings(play);
    receipt->rebuild_stood_still = play->judge.stood_still;
    play->receipt = NULL;
    return fate;
}

static enum step_fate play_last_run(struct play *play, struct error *err)
{
    struct receipt receipt;
    enum step_fate fate = play->judge.verdict.ending ? FATE_OVER : play_release(play);
    if (fate == FATE_DONE && play->world.job != JOB_UP_TO_DATE)
        fate = play_step(play, &(struct step){STEP_RUN}, &receipt, err);
    if (fate == FATE_DONE && play->options.comparing == COMPARE_LAST_RUN)
        fate = play_compare(play);
    return fate;
}

/* Input that neither side can take is no fault of the job's. */
static int blame_input_if_both_fail(struct play *play)
{
    struct verdict *verdict = &play->judge.verdict;
    if (!play->options.blames_input || verdict->ending != ENDING_FAILURE ||
        verdict->cause != CAUSE_JOB_FAILS || verdict->diff)
        return 0;
    struct checkpoint checkpoint;
    struct result_set rows;
    enum effect effect =
        play_checkpoint(play, AFTER_EDIT, &checkpoint) == 0
            ? oracle_rebuild(&play->judge.oracle, &checkpoint.input, &checkpoint.arena, &rows, play->err)
            : EFFECT_ERROR;
    if (effect == EFFECT_FAULT)
        judge_end(&play->judge, ENDING_NO_REBUILD, verdict->step, play->err);
    arena_free(&checkpoint.arena);
    return effect == EFFECT_ERROR ? -1 : 0;
}

int play_finish(struct play *play, struct error *err)
{
    struct outcome *outcome = play->outcome;
    struct judge *judge = &play->judge;
    play->err = err;
    enum step_fate fate = play_last_run(play, err);
    drop_straggler(play);
    int status = fate == FATE_ERROR ? -1 : judge_finish(judge, err);
    take_sightings(play);
    rig_take_sightings_of_overlaps(play->rig, play->arena, &outcome->of_overlaps);
    if (status == 0)
        status = blame_input_if_both_fail(play);
    if (judge->verdict.ending)
        outcome->played.count = MIN_OF(outcome->played.count, judge->verdict.step + 1);
    outcome->verdict = judge->verdict;
    outcome->mark = verdict_mark(&judge->verdict);
    outcome->evidence = judge->evidence;
    outcome->dependence = judge->dependence;
    outcome->shapes = judge->shapes;
    outcome->last_digest = judge->last_digest;
    outcome->escaped_clock |= judge->oracle.escaped_clock;
    strings_add_copies(play->arena, &outcome->changed_files, &judge->oracle.changed_files);
    play_abandon(play);
    return status;
}

int play(const struct model *model, struct rig *rig, const struct history *history,
         const struct play_options *options, struct outcome *out, struct error *err)
{
    struct play *playing =
        play_start(&(struct play_setting){model, rig, *options, history->sending}, out, err);
    if (!playing)
        return -1;
    LIST_EACH (original, history) {
        struct step step = *original;
        struct receipt receipt;
        if (step.kind == STEP_REPLAY)
            step.batch = batches_find(&playing->world.batches, step.batch);
        if (play_step(playing, &step, &receipt, err) == FATE_ERROR) {
            play_abandon(playing);
            return -1;
        }
    }
    return play_finish(playing, err);
}
