#include "common/os/interrupt.h"
#include "verifier/test/rig/landing.h"
#include "verifier/test/rig/run.h"
#include "verifier/test/rig/sightings.h"

#include <pthread.h>

/* The second of two overlapping runs, on a thread of its own, since it may wait for the first's locks. */
struct rival {
    struct job_run run;
    struct job_request request;
    struct job_result result;
    struct arena arena;
    pthread_t thread;
    atomic_bool finished;
    enum effect effect;
    struct error err;
};

static enum effect run_alone(struct job_run *run, struct error *err)
{
    return job_is_program(run->rig->jobs[run->request->side].spec) ? run_program(run, err)
                                                                   : run_sql(run, err);
}

static void *run_rival(void *context)
{
    struct rival *rival = context;
    rival->effect = run_alone(&rival->run, &rival->err);
    rival->finished = true;
    return NULL;
}

void run_start_rival(struct job_run *run)
{
    struct rival *rival = ARENA_NEW(run->arena, struct rival);
    rival->request.side = run->request->side;
    rival->run = (struct job_run){run->rig,      &rival->request, run->date,
                                  &rival->arena, &rival->result,  .is_rival = true};
    if (pthread_create(&rival->thread, NULL, run_rival, rival) != 0)
        return;
    run->rival = rival;
    int64_t deadline = clock_elapsed() + 3 * run->rig->jobs[INCREMENTAL].longest_run + 10 * MILLISECOND;
    while (!rival->finished && clock_elapsed() < deadline)
        clock_sleep(200);
}

void run_start_rival_in_pause(void *run)
{
    run_start_rival(run);
}

static enum effect await_rival(struct job_run *run, enum effect own, struct error *err)
{
    struct rival *rival = run->rival;
    pthread_join(rival->thread, NULL);
    arena_free(&rival->arena);
    if (rival->effect == EFFECT_ERROR)
        *err = rival->err;
    /* One of two runs may fairly lose to the other, so long as the next puts things right. */
    run->result->reached = true;
    run->result->incomplete = own != EFFECT_DONE || rival->effect != EFFECT_DONE;
    return own == EFFECT_ERROR || rival->effect == EFFECT_ERROR ? EFFECT_ERROR : EFFECT_DONE;
}

static enum effect run_for_date(struct job_run run, struct error *err)
{
    struct rig_job *job = &run.rig->jobs[run.request->side];
    int64_t started = clock_elapsed();
    enum effect effect = interrupt_check(err) == 0 ? run_alone(&run, err) : EFFECT_ERROR;
    if (run.rival)
        return await_rival(&run, effect, err);
    job->longest_run = MAX_OF(job->longest_run, clock_elapsed() - started);
    job->has_run = true;
    return effect;
}

enum effect job_run(struct rig *rig, const struct job_request *request, struct arena *arena,
                    struct job_result *result, struct error *err)
{
    const struct rig_job *job = &rig->jobs[request->side];
    const struct strings *dates = &request->dates;
    enum effect effect = EFFECT_DONE;
    *result = (struct job_result){0};
    if (!job_exists(job->spec))
        return EFFECT_DONE;
    if (request->side == REBUILD)
        rig->rebuild.is_known = false;
    if (request->side == REBUILD && job->workspace && workspace_reset(job->workspace, err) != 0)
        return EFFECT_ERROR;
    if (job->workspace && (effect = landing_deliver(rig, request->side, err)) != EFFECT_DONE)
        return effect;
    if (job->workspace) /* a program may replace its database's file */
        rig_disconnect(rig, rig_slot_of(rig, request->side));
    if (request->interruption == BY_OVERLAP)
        rig_switch_sightings(rig);
    for (size_t i = 0; effect == EFFECT_DONE && !result->incomplete && i < MAX_OF(dates->count, 1); i++)
        effect = run_for_date(
            (struct job_run){rig, request, dates->count ? dates->items[i] : NULL, arena, result}, err);
    if (request->interruption == BY_OVERLAP)
        rig_switch_sightings(rig);
    if (job->workspace && effect != EFFECT_ERROR &&
        workspace_list_changes(job->workspace, arena, &result->changed_files, err) != 0)
        return EFFECT_ERROR;
    return effect;
}
