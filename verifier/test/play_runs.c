/* Playing the steps that run the job or move the clock. */
#include "common/os/interrupt.h"
#include "verifier/test/history/rules.h"
#include "verifier/test/judge/independence.h"
#include "verifier/test/play_state.h"
#include "verifier/test/rig/job.h"

#include <stdlib.h>

static const struct job_spec *job_of(const struct play *play)
{
    return &play->model->project->jobs[INCREMENTAL];
}

void play_owe_date(struct play *play, const struct source *source, const struct value *row)
{
    int64_t time;
    if (job_of(play)->run_dates == DATES_CHANGED && row_event_time(source, row, &time))
        strings_add_once(
            play->arena, &play->owed_dates,
            date_text(play->arena, time_local_day(play->model, source_time_style(source), time)));
}

const char *play_newest_date(struct play *play)
{
    int64_t day = NO_TIME;
    if (job_of(play)->run_dates == DATES_NONE)
        return NULL;
    EACH_SOURCE (source, play->model) {
        int64_t newest = world_state(&play->world, source)->newest;
        if (newest != NO_TIME)
            day = MAX_OF(day, time_local_day(play->model, source_time_style(source), newest));
    }
    return date_text(play->arena, day == NO_TIME ? world_calendar(&play->world).today : day);
}

static int compare_dates(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static struct strings dates_for(struct play *play, const struct step *step)
{
    enum run_dates kind = job_of(play)->run_dates;
    struct strings dates = {0};
    if (step->text) {
        LIST_ADD(play->arena, &dates, step->text);
        return dates;
    }
    if (kind == DATES_NONE)
        return dates;
    bool repeats_last = kind == DATES_CHANGED && !play->owed_dates.count;
    strings_add_copies(play->arena, &dates, repeats_last ? &play->last_dates : &play->owed_dates);
    if (kind == DATES_NEWEST || !dates.count)
        strings_add_once(play->arena, &dates, play_newest_date(play));
    qsort((void *)dates.items, dates.count, sizeof *dates.items, compare_dates);
    return dates;
}

static void note_completed(struct play *play, const struct strings *dates)
{
    struct strings owed = {0};
    LIST_EACH (date, &play->owed_dates)
        if (strings_find(dates, *date) == NOT_FOUND)
            LIST_ADD(play->arena, &owed, *date);
    play->last_dates = *dates;
    play->owed_dates = owed;
    /* While dates are waiting, the result cannot be right yet. */
    play->world.job = owed.count ? JOB_BEHIND : JOB_UP_TO_DATE;
    if (!play_is_holding(play))
        world_job_caught_up(&play->world);
}

/* An engine may not say what a write came to, as where a trigger routes it. It then counts if a table
 * changed, and nothing else could have changed that. */
static hazard_set take_unjudged(struct play *play)
{
    struct unjudged *unjudged = &play->unjudged;
    hazard_set hazards = unjudged->seen;
    if (play->sent.changes > unjudged->changes_before && !unjudged->any_write_confirmed)
        hazards |= unjudged->unconfirmed;
    for (enum hazard hazard = 0; hazard < HAZARDS; hazard++)
        if (hazard_in(hazard, unjudged->unconfirmed & ~hazards))
            play->outcome->obstacles[hazard] =
                "it never reached the job's input: its rows were dropped, or had gone";
    *unjudged = (struct unjudged){.changes_before = play->sent.changes, .last_change = unjudged->last_change};
    return hazards;
}

static enum effect read_job_side(struct play *play, struct checkpoint *checkpoint)
{
    if (play_checkpoint(play, AFTER_RUN, checkpoint) != 0)
        return EFFECT_ERROR;
    checkpoint->hazards = take_unjudged(play);
    checkpoint->seeks_dependence = play->options.seeks_dependence;
    if (checkpoint->seeks_dependence &&
        independence_read_job_tables(play->rig, &checkpoint->input.tables, &checkpoint->arena,
                                     &checkpoint->job_tables, play->err) != 0)
        return EFFECT_ERROR;
    return rig_read_results(play->rig, INCREMENTAL, &checkpoint->arena, &checkpoint->incremental, play->err);
}

/* Its movements show in the other's, and signals of both would only make the search longer. */
static bool feeds_another(const struct project *one)
{
    LIST_EACH (other, &one->result.siblings)
        if (strings_find(&other->result.upstream, one->result.name) != NOT_FOUND)
            return true;
    return false;
}

static int take_signals(struct play *play, const struct checkpoint *checkpoint)
{
    struct signal_site site = {play->arena, &play->outcome->signals, checkpoint->step, checkpoint->hazards};
    const struct judge *judge = &play->judge;
    for (; judge->result_count && site.result < checkpoint->incremental.count; site.result++)
        if (!feeds_another(project_result(play->model->project, site.result)))
            signals_of_result(&site, &judge->shapes[site.result],
                              &judge_last_results(judge)->items[site.result],
                              &checkpoint->incremental.items[site.result]);
    /* SQL has better signals, and this would double what its runs cost. */
    if (!job_is_program(job_of(play)))
        return 0;
    struct table_digests before = play->job_tables;
    if (table_digests_take(play->rig, play->arena, &play->job_tables, play->err) != 0)
        return -1;
    signals_of_tables(&site, &before, &play->job_tables);
    return 0;
}

enum step_fate play_compare(struct play *play)
{
    struct checkpoint checkpoint;
    enum step_fate fate = play_after(play, read_job_side(play, &checkpoint));
    if (fate == FATE_DONE && play->options.takes_signals && take_signals(play, &checkpoint) != 0)
        fate = FATE_ERROR;
    if (fate == FATE_DONE)
        fate = play_after_judging(play, judge_checkpoint(&play->judge, &checkpoint, play->err));
    if (fate == FATE_DONE)
        fate = play_after_judging(play, judge_checks(&play->judge, checkpoint.step, play->err));
    arena_free(&checkpoint.arena);
    return fate;
}

static void note_result(struct play *play, const struct job_result *result)
{
    struct outcome *outcome = play->outcome;
    if (play->world.job == JOB_NEVER_RUN) {
        outcome->commits = result->commits;
        outcome->replies = result->replies;
    }
    if (result->hidden_commits)
        outcome->hidden_commits = result->hidden_commits;
    outcome->escaped_clock |= result->escaped_clock;
    strings_add_copies(play->arena, &outcome->changed_files, &result->changed_files);
}

static enum effect run_job(struct play *play, const struct job_request *request, struct job_result *result)
{
    struct rig *rig = play->rig;
    struct arena scratch = {0};
    *result = (struct job_result){0};
    if (play_catch_up(play) != 0)
        return EFFECT_ERROR;
    rig_clock_start_run(&rig->clock,
                        2 * (rig->jobs[INCREMENTAL].longest_run + rig->jobs[REBUILD].longest_run));
    enum effect effect = job_run(rig, request, &scratch, result, play->err);
    note_result(play, result);
    result->last_statement = arena_text(play->arena, result->last_statement);
    result->where_cut = arena_text(play->arena, result->where_cut);
    arena_free(&scratch);
    play->runs++;
    play->outcome->work += WORK_OF_A_RUN;
    LIST_EACH (table, &play->sent)
        play->outcome->work += table->seen.rows.count;
    play->world.since_run = 0;
    world_close_batch(&play->world);
    sender_new_stamps(&play->sender);
    sender_note_run(&play->sender);
    bool may_have_written = effect == EFFECT_DONE && job_exists(job_of(play)) && !play->held.straggler;
    return may_have_written && sent_tables_after_run(&play->sent, play->err) != 0 ? EFFECT_ERROR : effect;
}

enum effect play_run_unrecorded(struct play *play)
{
    struct job_request request = {INCREMENTAL, dates_for(play, &(struct step){STEP_RUN})};
    struct job_result result;
    return interrupt_check(play->err) == 0 ? run_job(play, &request, &result) : EFFECT_ERROR;
}

static enum step_fate after_run(struct play *play, const struct job_request *request,
                                const struct job_result *result)
{
    enum step_fate fate = FATE_DONE;
    if (result->incomplete) {
        play->world.job = JOB_CUT_OFF;
        strings_add_copies(play->arena, &play->owed_dates, &request->dates); /* the scheduler retries those */
    } else if (play->held.step.hold == HOLD_COMMIT) {
        play->world.job = JOB_BEHIND;
    } else {
        note_completed(play, &request->dates);
    }
    if (play->world.job == JOB_UP_TO_DATE)
        fate = play_drain(play);
    if (fate == FATE_DONE && play->world.job == JOB_UP_TO_DATE &&
        play->options.comparing == COMPARE_EVERY_RUN)
        fate = play_compare(play);
    return fate == FATE_DONE ? play_release(play) : fate;
}

static enum hazard hazard_of_run(const struct step *step)
{
    return step->kind == STEP_CRASH ? HAZARD_CRASH : HAZARD_OVERLAP;
}

enum step_fate play_run(struct play *play, struct step *step)
{
    static const enum interruption interruptions[] = {[STEP_CRASH] = BY_CRASH, [STEP_OVERLAP] = BY_OVERLAP};
    struct job_request request = {INCREMENTAL, dates_for(play, step), interruptions[step->kind], step->point};
    struct job_result result;
    hazard_set allowed = (step->allowed & ~play->world.limits.withheld) | world_allowed_for_job(&play->world);
    bool is_rerun = play->world.job == JOB_UP_TO_DATE;
    if (is_rerun && !(allowed & ONLY(RERUN)))
        return play_skip(play, "the job is never run on nothing new");
    if (step->kind != STEP_RUN && play->model->beyond_rig[hazard_of_run(step)])
        return play_skip_beyond_control(play, play->model->beyond_rig[hazard_of_run(step)]);
    enum effect effect = run_job(play, &request, &result);
    if (effect == EFFECT_ERROR)
        return FATE_ERROR;

    step->hazards = is_rerun && job_exists(job_of(play)) ? ONLY(RERUN) : 0;
    if (result.reached)
        step->hazards |= HAZARD_BIT(hazard_of_run(step));
    else
        step->kind = STEP_RUN;
    step->dates = request.dates.count ? strings_join(play->arena, &request.dates, ", ") : NULL;
    step->last_statement = result.last_statement;
    step->where_cut = result.where_cut;
    play_record(play, step);
    play->unjudged.seen |= step->hazards;
    return effect == EFFECT_DONE ? after_run(play, &request, &result) : play_after(play, effect);
}

/* Skips the step, or returns FATE_DONE. */
static enum step_fate check_clock_may_move(struct play *play, const struct step *step)
{
    hazard_set allowed = world_allowed_for_job(&play->world) | step->allowed;
    hazard_set needed = step->hazards ? step->hazards : ONLY(TIME);
    /* Scheduled runs would only show that fault again, under another name. */
    bool rerun_fails = play->world.limits.known_to_fail & ONLY(RERUN);
    if (play->model->beyond_rig[HAZARD_TIME])
        return play_skip_beyond_control(play, play->model->beyond_rig[HAZARD_TIME]);
    if ((needed & ~allowed) || (rerun_fails && !step->allowed))
        return play_skip(play, RULED_OUT);
    if (play_is_holding(play))
        return play_skip(play, "a change is being held back");
    return FATE_DONE;
}

/* For the last step on record. */
static void move_clock(struct play *play, int64_t span)
{
    struct history *played = &play->outcome->played;
    struct step *step = &played->items[played->count - 1];
    if (step->only_sets_day)
        play->world.head_start += span;
    else
        play->world.passed += span;
    play->world.since_run += span;
    rig_clock_pass(&play->rig->clock, play->world.since_run);
    world_job_falls_behind(&play->world);
    world_close_batch(&play->world);
    sender_new_stamps(&play->sender);
    play->unjudged.seen |= step->hazards;
    step->span += span;
    step->day = world_calendar(&play->world).today;
}

/* It goes on record having taken no time yet, so that it is cut short where the history ends. */
static void record_passing(struct play *play, const struct step *step)
{
    struct step started = *step;
    started.span = 0;
    started.count = 0;
    started.allowed &= step->hazards | ONLY(TIME);
    play_record(play, &started);
}

enum step_fate play_wait(struct play *play, struct step *step)
{
    step->hazards = rules_hazards_of_wait(&play->world, step->span);
    step->only_sets_day = rules_wait_only_sets_day(&play->world);
    step->allowed |= step->only_sets_day ? ONLY(TIME) : 0;
    enum step_fate fate = check_clock_may_move(play, step);
    if (fate != FATE_DONE)
        return fate;
    record_passing(play, step);
    move_clock(play, step->span);
    return FATE_DONE;
}

/* True if the job cannot wait for its next turn: it is overdue, or a change would grow too old. */
static bool must_run_first(const struct play *play, int64_t span)
{
    const struct world *world = &play->world;
    int64_t until_due = job_of(play)->every - world->since_run;
    return world->job == JOB_NEVER_RUN || world->job == JOB_CUT_OFF || until_due <= 0 ||
           !rules_permit_delay(world, MIN_OF(span, until_due));
}

enum step_fate play_run_on_schedule(struct play *play)
{
    struct history *played = &play->outcome->played;
    struct job_request request = {INCREMENTAL, dates_for(play, &(struct step){STEP_RUN})};
    struct job_result result;
    played->items[played->count - 1].count++;
    enum effect effect = interrupt_check(play->err) == 0 ? run_job(play, &request, &result) : EFFECT_ERROR;
    return effect == EFFECT_DONE ? after_run(play, &request, &result) : play_after(play, effect);
}

enum step_fate play_time(struct play *play, struct step *step)
{
    int64_t every = job_of(play)->every;
    step->hazards = ONLY(TIME);
    enum step_fate fate = check_clock_may_move(play, step);
    if (fate == FATE_DONE && must_run_first(play, step->span))
        fate = play_run(play, &(struct step){STEP_RUN});
    if (fate != FATE_DONE)
        return fate;
    record_passing(play, step);
    for (int64_t left = step->span, leg; fate == FATE_DONE && left; left -= leg) {
        leg = MIN_OF(left, every - play->world.since_run);
        move_clock(play, leg);
        if (play->world.since_run == every)
            fate = play_run_on_schedule(play);
    }
    return fate;
}
