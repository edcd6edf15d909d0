#include "verifier/cost/timing.h"

#include "verifier/cost/workload.h"
#include "verifier/diff/partitions.h"
#include "verifier/test/campaign/probes.h"
#include "verifier/test/campaign/trial.h"
#include "verifier/test/rig/delivery.h"
#include "verifier/test/rig/job.h"
#include "verifier/test/rig/results.h"

#include <math.h>

#define FIRST_SIZE ((size_t)1000)
#define LAST_SIZE ((size_t)64000)
#define MOST_REPEATS 3
/* A run this long is its own average. */
#define LONG_RUN (500 * MILLISECOND)

struct timer {
    struct rig rig;
    struct model model;
    struct workload workload;
    struct timings *result;
    struct arena *arena;
};

static enum effect run_job(struct timer *timer, enum side side, struct error *err)
{
    struct job_request request = {side, workload_run_dates(&timer->workload, side)};
    struct job_result result;
    enum effect effect = job_run(&timer->rig, &request, &timer->workload.arena, &result, err);
    if (effect != EFFECT_DONE)
        error_place(err, "the %s job failed", side_names[side]);
    return effect;
}

/* With no job, triggers do the work as the changes are written. */
static enum effect time_batch(struct timer *timer, size_t changes, int64_t *spent, struct error *err)
{
    enum effect effect = workload_change(&timer->workload, changes, err);
    int64_t started = clock_elapsed();
    if (effect == EFFECT_DONE)
        effect = run_job(timer, INCREMENTAL, err);
    *spent = job_exists(timer->rig.jobs[INCREMENTAL].spec) ? clock_elapsed() - started
                                                           : timer->workload.sending_time;
    return effect;
}

static int drain(struct connection *connection, const char *query, struct error *err)
{
    struct record_block block = {0};
    struct cursor *cursor;
    enum cursor_step step;
    if (connection_query(connection, query, &cursor, err) != 0)
        return -1;
    while ((step = cursor_next_block(cursor, &block, err)) == CURSOR_ROW)
        continue;
    record_block_free(&block);
    cursor_close(cursor);
    return step == CURSOR_END ? 0 : -1;
}

/* A real rebuild stores its rows, so this one does too, unless the engine will not have it. */
static enum effect time_rebuild_query(struct timer *timer, const struct project *project, int64_t *spent,
                                      struct error *err)
{
    struct sandbox *sandbox = timer->rig.sandbox;
    struct arena *arena = &timer->workload.arena;
    struct connection *connection;
    struct relation relation;
    int64_t started = clock_elapsed();
    if (sandbox->ops->connect(sandbox, SLOT_WORK, PURPOSE_JOB, &connection, err) != 0)
        return EFFECT_ERROR;
    connection->deadline = started + project->jobs[REBUILD].timeout;
    connection->failure = FAILURE_STATEMENT;
    int status = relation_resolve(connection, project->jobs[REBUILD].result, project->folder, NULL, arena,
                                  &relation, err);
    if (status == 0 &&
        connection_execute(
            connection, arena_printf(arena, "CREATE TEMPORARY TABLE lockstep_rebuild AS %s", relation.query),
            err) != 0)
        status = connection_check_wanted(connection, err) == 0 ? drain(connection, relation.query, err) : -1;
    enum effect effect = effect_of(connection, status);
    connection_close(connection);
    *spent += clock_elapsed() - started;
    if (status != 0 && project->result.name)
        error_place(err, "the rebuild of %s", project->result.name);
    else if (status != 0)
        error_place(err, "rebuild.result");
    return effect;
}

static enum effect time_rebuild_queries(struct timer *timer, int64_t *spent, struct error *err)
{
    enum effect effect = EFFECT_DONE;
    *spent = 0;
    EACH_RESULT (result, timer->rig.project)
        if (effect == EFFECT_DONE)
            effect = time_rebuild_query(timer, result, spent, err);
    return effect;
}

static enum effect time_rebuild(struct timer *timer, int64_t *spent, struct error *err)
{
    struct sandbox *sandbox = timer->rig.sandbox;
    if (!job_exists(timer->rig.jobs[REBUILD].spec))
        return time_rebuild_queries(timer, spent, err);
    rig_disconnect(&timer->rig, SLOT_WORK);
    rig_disconnect(&timer->rig, SLOT_REBUILD);
    if (sandbox->ops->copy && sandbox->ops->copy(sandbox, SLOT_WORK, SLOT_REBUILD, err) != 0)
        return EFFECT_ERROR;
    int64_t started = clock_elapsed();
    enum effect effect = run_job(timer, REBUILD, err);
    *spent = clock_elapsed() - started;
    return effect;
}

/* Other work on the machine only ever adds time, so the least of several runs is the truest. */
static enum effect take_timing(struct timer *timer, enum side side, size_t changes, struct error *err)
{
    struct timing best = {.changes = changes, .seconds = INFINITY};
    size_t repeats = changes == SMALL_BATCH ? 2 * MOST_REPEATS : MOST_REPEATS;
    if (side == REBUILD && rig_has_one_database(&timer->rig))
        repeats = 1;
    for (int64_t total = 0, spent = 0; repeats-- && total < LONG_RUN; total += spent) {
        enum effect effect =
            side == REBUILD ? time_rebuild(timer, &spent, err) : time_batch(timer, changes, &spent, err);
        if (effect != EFFECT_DONE)
            return effect;
        spent = MAX_OF(spent, 1); /* a job with nothing to run may take less than the clock can tell */
        if ((double)spent / SECOND < best.seconds)
            best = (struct timing){timer->workload.rows, changes, (double)spent / SECOND};
    }
    LIST_ADD(timer->arena, &timer->result->sides[side], best);
    return EFFECT_DONE;
}

static enum effect tidy_up(struct timer *timer, struct error *err)
{
    const char *sql = timer->model.dialect->after_bulk_load;
    if (!sql)
        return EFFECT_DONE;
    struct connection *connection = rig_session(&timer->rig, SESSION_SENDER, err);
    return connection ? effect_of(connection, connection_execute(connection, sql, err)) : EFFECT_ERROR;
}

static enum effect digest_result(struct timer *timer, uint64_t *digest, struct error *err)
{
    struct result_set results;
    enum effect effect = rig_read_results(&timer->rig, INCREMENTAL, &timer->workload.arena, &results, err);
    *digest = 0;
    for (size_t i = 0; effect == EFFECT_DONE && i < results.count; i++)
        LIST_EACH (row, &results.items[i])
            *digest += row_digest(*row, results.items[i].width);
    return effect;
}

/* A job that finds nothing to do is very fast, so the first size also shows that it does something. */
static enum effect time_batches(struct timer *timer, size_t rows, struct error *err)
{
    const size_t batches[] = {SMALL_BATCH, SMALL_BATCH + rows / 50, SMALL_BATCH + rows / 10};
    bool is_first = !timer->result->sides[INCREMENTAL].count;
    uint64_t before = 0, after = 0;
    enum effect effect = is_first ? digest_result(timer, &before, err) : EFFECT_DONE;
    for (size_t i = 0; effect == EFFECT_DONE && i < COUNT_OF(batches); i++)
        effect = take_timing(timer, INCREMENTAL, batches[i], err);
    if (effect != EFFECT_DONE || !is_first)
        return effect;
    effect = digest_result(timer, &after, err);
    timer->result->job_is_idle = before == after;
    return effect;
}

/* The rebuild comes last, since in some sandboxes it overwrites the job's state. */
static enum effect time_size(struct timer *timer, size_t rows, struct error *err)
{
    enum effect effect = workload_load(&timer->workload, &timer->model, &timer->rig, rows, err);
    if (effect == EFFECT_DONE)
        effect = tidy_up(timer, err);
    if (effect == EFFECT_DONE)
        effect = run_job(timer, INCREMENTAL, err);
    if (effect == EFFECT_DONE)
        effect = tidy_up(timer, err);
    if (effect == EFFECT_DONE)
        effect = time_batches(timer, rows, err);
    if (effect == EFFECT_DONE)
        effect = take_timing(timer, REBUILD, 0, err);
    workload_free(&timer->workload);
    if (effect != EFFECT_DONE)
        error_place(err, "at %s", text_counted(timer->arena, rows, "row"));
    return effect;
}

static int time_sizes(struct timer *timer, const struct timing_options *options, struct error *err)
{
    struct timings *result = timer->result;
    struct indexes sizes = options->sizes;
    for (size_t rows = FIRST_SIZE; !options->sizes.count && rows <= LAST_SIZE; rows *= 2)
        LIST_ADD(timer->arena, &sizes, rows);
    int64_t deadline = clock_elapsed() + options->budget, last_cost = 0;
    for (size_t i = 0; i < sizes.count; i++) {
        size_t rows = sizes.items[i], kept = result->sides[INCREMENTAL].count;
        int64_t started = clock_elapsed();
        if (i >= FEWEST_SIZES &&
            (double)last_cost * (double)rows / (double)sizes.items[i - 1] > (double)(deadline - started)) {
            LIST_ADD(timer->arena, &result->warnings,
                     arena_printf(timer->arena,
                                  "there was no time for sizes from %s up; raise --budget for those",
                                  text_counted(timer->arena, rows, "row")));
            break;
        }
        if (options->on_progress)
            options->on_progress(options->context, (double)i / (double)sizes.count, rows);
        enum effect effect = time_size(timer, rows, err);
        if (effect == EFFECT_ERROR || (effect != EFFECT_DONE && i < FEWEST_SIZES))
            return -1;
        if (effect != EFFECT_DONE) {
            result->sides[INCREMENTAL].count = kept;
            LIST_ADD(timer->arena, &result->warnings,
                     arena_printf(timer->arena, "only smaller sizes were timed: %s", err->message));
            break;
        }
        last_cost = clock_elapsed() - started;
    }
    return 0;
}

int timings_take(const struct project *project, const struct timing_options *options, struct arena *arena,
                 struct timings *out, struct error *err)
{
    struct timer timer = {.result = out, .arena = arena};
    *out = (struct timings){.project = project->name};
    struct rig_options rig_options = {options->sandbox ? options->sandbox : project->sandbox, CLOCK_REAL};
    int status = rig_open(project, &rig_options, arena, &timer.rig, err);
    if (status == 0 && timer.rig.sandbox->is_warehouse)
        status = FAIL(err, "Give the figures from its own job history, with --scan, --merge and --fixed.",
                      "a job is not timed in a warehouse, where that would load many rows");
    if (status == 0)
        status = rig_build_model(&timer.rig, &timer.model, err);
    if (status == 0) {
        out->engine = arena_text(arena, timer.rig.sandbox->engine);
        out->warnings = timer.model.warnings;
        if (!job_exists(&project->jobs[INCREMENTAL]))
            LIST_ADD(arena, &out->warnings,
                     "triggers do the work, so the incremental times include writing the changes themselves");
        grouping_guess(&timer.model);
        status =
            trial_complete_seeds(&timer.model, &timer.rig, err) == 0 ? time_sizes(&timer, options, err) : -1;
    }
    rig_close(&timer.rig);
    return status;
}
