/* Opening rigs with probes. A probe may be put where an engine does not take it, so each rig first plays a
 * few short histories, and the probes that make those end otherwise than on the plain rig are found by
 * halving. */
#include "common/os/interrupt.h"
#include "verifier/test/campaign/campaign.h"
#include "verifier/test/campaign/trial.h"

/* After so many, the probes that are still in doubt are all left out. */
#define MOST_TRIALS 64

/* A history, and how it ended without probes. */
struct control {
    struct history history;
    enum ending ending;
    size_t step, comparisons;
    uint64_t digest;
};

struct controls {
    LIST_FIELDS(struct control);
};

struct opening {
    struct campaign *campaign;
    struct rig *rig;
    bool *is_on; /* for each point */
    size_t trials;
};

static struct control control_of(const struct outcome *outcome, struct history history)
{
    return (struct control){history, outcome->verdict.ending, outcome->verdict.step,
                            outcome->evidence.comparisons, outcome->last_digest};
}

/* Returns 1 if it ends on that rig as it did before, or 0, or -1. */
static int replays_alike(struct campaign *campaign, struct rig *rig, const struct control *before)
{
    struct outcome outcome;
    int status = play(campaign->stage.model, rig, &before->history, &(struct play_options){0}, &outcome,
                      campaign->err);
    struct control now = control_of(&outcome, before->history);
    outcome_free(&outcome);
    if (status != 0)
        return interrupt_pending() ? -1 : 0;
    return now.ending == before->ending && now.step == before->step &&
           now.comparisons == before->comparisons && now.digest == before->digest;
}

/* Each kind of change is sent, since a trigger is not compiled until it fires. */
static int add_control(struct campaign *campaign, const struct source *source, struct controls *out)
{
    struct script_step run = PLAIN_RUN;
    struct script_step steps[] = {run, {.hazard = HAZARD_INSERT}, {.hazard = HAZARD_CORRECT},
                                  run, {.hazard = HAZARD_DELETE}, run};
    const struct script script = {.steps = {steps, COUNT_OF(steps)}};
    struct trial trial = {{&script, campaign->options->seed, source}};
    struct outcome outcome;
    int status = trial_play(campaign->stage.model, &campaign->stage.rig, &trial, &outcome, campaign->err);
    struct control control = control_of(&outcome, history_copy(campaign->arena, &outcome.played));
    outcome_free(&outcome);
    if (status == 0) /* one that does not end alike twice can tell nothing */
        status = replays_alike(campaign, &campaign->stage.rig, &control);
    if (status > 0)
        LIST_ADD(campaign->arena, out, control);
    return status < 0 ? -1 : 0;
}

/* Returns 1 if the rig, with the probes that are on, does as the plain one does; or 0, or -1. */
static int try_probes(struct opening *opening)
{
    struct campaign *campaign = opening->campaign;
    const struct rig *plain = &campaign->stage.rig;
    struct rig_sql *sql = ARENA_NEW(campaign->arena, struct rig_sql);
    *sql = probe_plan_apply(campaign->watching.plan, opening->is_on, plain->sandbox->probe_prefix,
                            campaign->arena);
    opening->trials++;
    int status = rig_open_variant(plain, sql, opening->rig, campaign->err);
    if (status != 0)
        return status < 0 ? -1 : 0;
    LIST_EACH (control, campaign->watching.controls)
        if ((status = replays_alike(campaign, opening->rig, control)) <= 0)
            return status;
    return 1;
}

static void switch_probes(struct opening *opening, const size_t *points, size_t count, bool is_on)
{
    for (size_t i = 0; i < count; i++)
        opening->is_on[points[i]] = is_on;
}

/* Switches on as many of the points' probes as do no harm. Returns 1 if that is all of them, and then the rig
 * has them; or 0, or -1. */
static int add_probes(struct opening *opening, const size_t *points, size_t count)
{
    if (opening->trials == MOST_TRIALS || (opening->trials && campaign_is_out_of_time(opening->campaign)))
        return 0;
    switch_probes(opening, points, count, true);
    int status = try_probes(opening);
    if (status != 0)
        return status;
    switch_probes(opening, points, count, false);
    size_t half = count / 2;
    if (half &&
        (add_probes(opening, points, half) < 0 || add_probes(opening, points + half, count - half) < 0))
        return -1;
    return 0;
}

static int start_watching(struct campaign *campaign)
{
    struct watching *watching = &campaign->watching;
    struct arena *arena = campaign->arena;
    watching->plan = ARENA_NEW(arena, struct probe_plan);
    *watching->plan = probe_plan_make(stage_read_pieces(&campaign->stage), arena);
    watching->points = watching->plan->points;
    watching->reached = ARENA_ARRAY(arena, goal_set, watching->points.count);
    watching->totals = ARENA_ARRAY(arena, struct point_total, watching->points.count);
    watching->controls = ARENA_NEW(arena, struct controls);
    EACH_SOURCE (source, campaign->stage.model)
        if (watching->points.count && add_control(campaign, source, watching->controls) != 0)
            return -1;
    return 0;
}

int watching_open_rig(struct campaign *campaign, enum watch_level level, struct rig *out)
{
    struct watching *watching = &campaign->watching;
    struct indexes wanted = {0};
    *out = (struct rig){0};
    if (!campaign->stage.rig.sandbox->probe_prefix)
        return 0;
    if (!watching->plan && start_watching(campaign) != 0)
        return -1;
    for (size_t i = 0; i < watching->points.count; i++)
        if (watching->points.items[i].goals &&
            (level == WATCH_ALL || watching->points.items[i].is_about_large_count))
            LIST_ADD(campaign->arena, &wanted, i);
    if (!wanted.count)
        return 0;
    struct opening opening = {campaign, out, ARENA_ARRAY(campaign->arena, bool, watching->points.count)};
    int status = add_probes(&opening, wanted.items, wanted.count);
    if (status == 0)
        status = try_probes(&opening);
    bool has_any = false;
    LIST_EACH (point, &wanted) {
        bool is_watched = status > 0 && opening.is_on[*point];
        watching->totals[*point].was_watched |= is_watched;
        if (!watching->totals[*point].was_watched)
            watching->points.items[*point].goals = 0;
        has_any |= is_watched;
    }
    if (!has_any)
        rig_close(out);
    return status < 0 ? -1 : has_any;
}
