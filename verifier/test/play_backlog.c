/* Letting the job work off a backlog that one run does not get through. */
#include "verifier/test/play_state.h"

/* Where the job's page is not known, it is taken to be no smaller. */
#define LEAST_UNKNOWN_PAGE 5
#define SPARE_RUNS 3
/* A job that keeps a log of its runs changes a table in every one. */
#define MOST_IDLE_RUNS 40

static int results_agree(struct play *play, bool *out)
{
    struct checkpoint checkpoint;
    *out = false;
    if (rig_has_one_database(play->rig))
        return 0;
    int status = play_checkpoint(play, AFTER_RUN, &checkpoint);
    enum effect effect = status == 0 ? rig_read_results(play->rig, INCREMENTAL, &checkpoint.arena,
                                                        &checkpoint.incremental, play->err)
                                     : EFFECT_ERROR;
    if (effect == EFFECT_DONE)
        status = judge_peek(&play->judge, &checkpoint, out, play->err);
    arena_free(&checkpoint.arena);
    return effect == EFFECT_ERROR ? -1 : status;
}

static int digest_result(struct play *play, uint64_t *out)
{
    struct arena arena = {0};
    struct result_set results;
    enum effect effect = rig_read_results(play->rig, INCREMENTAL, &arena, &results, play->err);
    *out = 0;
    for (size_t i = 0; effect == EFFECT_DONE && i < results.count; i++) {
        const struct result_shape *shape = &play->judge.shapes[i];
        const struct rows *rows = &results.items[i];
        *out = signal_hash(*out, shape->columns ? compare_digest(shape, rows, INCREMENTAL, ALL_COLUMNS)
                                                : rows_digest_in_any_order(rows));
    }
    arena_free(&arena);
    return effect == EFFECT_ERROR ? -1 : 0;
}

struct job_progress {
    uint64_t result, tables;
};

static int read_progress(struct play *play, struct job_progress *out)
{
    struct arena arena = {0};
    struct table_digests digests;
    int status = table_digests_take(play->rig, &arena, &digests, play->err);
    out->tables = status == 0 ? table_digests_sum(&digests) : 0;
    arena_free(&arena);
    return status == 0 ? digest_result(play, &out->result) : -1;
}

static size_t page_of(const struct play *play)
{
    if (play->model->project->jobs[INCREMENTAL].drains)
        return 1;
    return play->model->page ? play->model->page : LEAST_UNKNOWN_PAGE;
}

static size_t most_further_runs(const struct play *play)
{
    const struct job_spec *job = &play->model->project->jobs[INCREMENTAL];
    bool exceeds_page = play->model->page && play->backlog > play->model->page;
    if (!job_exists(job) || !(job->drains || play->backlog_is_large || exceeds_page))
        return 0;
    return play->backlog / page_of(play) + SPARE_RUNS;
}

/* A job with `drain` is run until nothing changes. Any other only until it agrees, or no longer moves: it may
 * not be safe to run on nothing new. */
static enum step_fate work_off_backlog(struct play *play, size_t most_runs)
{
    bool drains = play->model->project->jobs[INCREMENTAL].drains, agree = false;
    struct job_progress before, after;
    if (!drains && results_agree(play, &agree) != 0)
        return FATE_ERROR;
    if (agree ||
        (!drains && rig_has_one_database(play->rig) && !(world_allowed_for_job(&play->world) & ONLY(RERUN))))
        return play_after_judging(play, 0);
    if (read_progress(play, &before) != 0)
        return FATE_ERROR;
    for (size_t runs = 1, idle = 0; runs <= most_runs && idle < MOST_IDLE_RUNS; runs++, before = after) {
        enum step_fate fate = play_after(play, play_run_unrecorded(play));
        if (fate != FATE_DONE || read_progress(play, &after) != 0)
            return fate == FATE_DONE ? FATE_ERROR : fate;
        bool moved = after.result != before.result;
        idle = moved ? 0 : idle + 1;
        if (moved)
            play->outcome->catch_up_runs = MAX_OF(play->outcome->catch_up_runs, runs);
        if (!moved && after.tables == before.tables)
            break;
        /* A job that drains may have more to do while its result moves. Any other can come to agree only by
         * moving. */
        bool may_be_done = drains ? !moved : moved;
        if (may_be_done && results_agree(play, &agree) != 0)
            return FATE_ERROR;
        if (agree)
            break;
    }
    return play_after_judging(play, 0);
}

enum step_fate play_drain(struct play *play)
{
    size_t most_runs = most_further_runs(play), runs_before = play->runs;
    enum step_fate fate = most_runs ? work_off_backlog(play, most_runs) : FATE_DONE;
    /* Pages that leave the result as it is may still be waiting, and the next change lies behind them. */
    size_t worked_off = (1 + play->runs - runs_before) * page_of(play);
    bool is_clear =
        !most_runs || play->model->project->jobs[INCREMENTAL].drains || worked_off >= play->backlog;
    play->backlog = is_clear ? 0 : play->backlog - worked_off;
    play->backlog_is_large = !is_clear;
    return fate;
}
