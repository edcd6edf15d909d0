/* The steps that concern the job and the clock. */
#include "verifier/test/generate/generator.h"
#include "verifier/test/history/rules.h"

/* A loop in a procedure may commit once for each row. */
#define MOST_INNER_COMMITS 12
#define USUAL_PERIODS 3

static bool may_commit_inside(const struct model *model, size_t statement)
{
    const struct job_shape *job = &model->job;
    if (job->changes_files)
        return statement == 1;
    return job->statement_count && job->may_commit_inside[(statement - 1) % job->statement_count];
}

static struct job_point first_point_in(const struct model *model, enum hazard hazard, size_t statement)
{
    if (hazard == HAZARD_OVERLAP)
        return (struct job_point){MOMENT_DURING, statement};
    if (may_commit_inside(model, statement))
        return (struct job_point){MOMENT_DURING, statement, 1};
    return (struct job_point){MOMENT_AFTER, statement};
}

struct job_point first_point(const struct model *model, enum hazard hazard)
{
    return first_point_in(model, hazard, 1);
}

struct job_point next_point(const struct model *model, enum hazard hazard, struct job_point point,
                            bool reached)
{
    if (point.commit && reached && point.commit < MOST_INNER_COMMITS)
        return (struct job_point){MOMENT_DURING, point.statement, point.commit + 1};
    /* A statement may have fewer commits, and the job still more statements. */
    if (!reached && !point.commit)
        return (struct job_point){0};
    if (point.moment == MOMENT_DURING)
        return (struct job_point){MOMENT_AFTER, point.statement};
    return first_point_in(model, hazard, point.statement + 1);
}

static struct job_point pick_point(struct generator *generator, const struct script_step *step)
{
    const struct model *model = generator->world->model;
    if (step->point.moment != MOMENT_NONE)
        return step->point;
    if (generator->at.point.moment != MOMENT_NONE)
        return generator->at.point;
    size_t count = step->hazard == HAZARD_CRASH ? model->job.crash_points : model->job.overlap_points;
    size_t statement = 1 + random_below(&generator->random, count);
    /* In a user's script it must surely be reached, which a commit within a statement may not be. */
    if (is_users_script(generator) || random_percent(&generator->random, 50))
        return (struct job_point){MOMENT_AFTER, statement};
    return first_point_in(model, step->hazard, statement);
}

static enum step_fate make_interrupted_run(struct generator *generator, const struct script_step *step,
                                           struct step run)
{
    run.kind = step->hazard == HAZARD_CRASH ? STEP_CRASH : STEP_OVERLAP;
    run.point = pick_point(generator, step);
    enum step_fate fate = offer_step(generator, &run);
    generator->point_reached = fate == FATE_DONE && generator->last.step.kind != STEP_RUN;
    if (fate == FATE_DONE && !generator->point_reached && !generator->script->is_saved)
        return skip_step(generator, "the job ended before that point");
    return fate;
}

enum step_fate make_run(struct generator *generator, const struct script_step *step)
{
    const struct world *world = generator->world;
    struct step run = {.kind = STEP_RUN,
                       .text = read_run_date(generator, step->text),
                       .allowed = is_users_script(generator) ? ONLY(RERUN) : 0};
    if (step->action == ACTION_RUN) {
        /* A made-up script wastes no run where its changes were all skipped. */
        bool wasted = world->job == JOB_UP_TO_DATE && !is_users_script(generator);
        generator->last.rebuild_stood_still = false;
        return wasted ? FATE_DONE : offer_step(generator, &run);
    }
    if (!job_exists(&world->model->project->jobs[INCREMENTAL]))
        return skip_step(generator, "there is no job to run");
    if (!hazard_in(step->hazard, world_allowed_for_job(world)) && step->point.moment == MOMENT_NONE)
        return skip_step(generator, RULED_OUT);
    if (step->hazard != HAZARD_RERUN)
        return make_interrupted_run(generator, step, run);
    enum step_fate fate = world->job == JOB_UP_TO_DATE ? FATE_DONE : offer_step(generator, &run);
    return fate == FATE_DONE ? offer_step(generator, &run) : fate;
}

static int64_t span_asked_for(struct generator *generator, const struct script_step *step)
{
    const struct world *world = generator->world;
    const struct model *model = world->model;
    struct calendar calendar = world_calendar(world);
    int64_t every = model->project->jobs[INCREMENTAL].every;
    if (step->at) /* the same time of day, on the day that it falls on */
        return time_floor(time_local_landmark(calendar, calendar.today, SECOND, step->at), DAY) -
               calendar.today;
    switch (step->by) {
    case BY_SPAN:
        return step->distance;
    case BY_MONTHS:
        return time_add_months(calendar.today, (int)step->distance) - calendar.today;
    case BY_LONGEST:
        return model->longest_span + MAX_OF(every, DAY);
    default:
        if (step->hazard == HAZARD_TIME)
            return every * (int64_t)(1 + random_below(&generator->random, USUAL_PERIODS));
        return USUAL_PERIODS * MAX_OF(every, DAY);
    }
}

enum step_fate make_time_pass(struct generator *generator, const struct script_step *step)
{
    struct step passing = {.kind = step->hazard == HAZARD_TIME ? STEP_TIME : STEP_WAIT,
                           .span = span_asked_for(generator, step)};
    if (!passing.span)
        return FATE_DONE;
    if (is_users_script(generator))
        passing.allowed = CLOCK_HAZARDS;
    else if (passing.kind == STEP_TIME)
        passing.span = MIN_OF(passing.span, generator->world->model->most_passing);
    enum step_fate fate = offer_step(generator, &passing);
    generator->changes += fate == FATE_DONE;
    return fate;
}
