/* Exploring: the histories that are worked out from the model, and then scenes and mutations that aim at what
 * has not been reached. Effort is counted in work, and never in seconds, so a seed always gives the same. */
#include "verifier/test/campaign/phase.h"

/* Probes that break the SQL this often are more hindrance than help. */
#define MOST_FALSE_ALARMS 12
/* As against a rebuild that is only a query. */
#define PRICE_OF_A_REBUILD_THAT_IS_RUN 3

struct effort {
    size_t round; /* histories that are drawn at once, from what was reached before them */
    size_t most_work;
    size_t patience; /* the work after which it stops, if that has reached nothing new */
};

static const struct effort efforts[] = {
    [RUNS_IN_PROCESS] = {32, 600000, 200000},
    [RUNS_ON_A_SERVER] = {16, 150000, 50000},
    [RUNS_A_PROGRAM] = {4, 6000, 3000},
};

static int plan_exploring(struct phase *phase)
{
    struct campaign *campaign = phase->campaign;
    if (campaign->result->quick)
        return 0;
    /* They have passed already. They are played again only to see what they reach. */
    if (phase_is_watched(phase) &&
        plan_add_library(&phase->plan, DEPTH_QUICK, campaign->arena, campaign->err) != 0)
        return -1;
    for (enum recipe recipe = RECIPE_EDITS; recipe <= RECIPE_COMBINATIONS; recipe++)
        plan_add_recipe(&phase->plan, recipe, DEPTH_FULL, campaign->arena);
    return 0;
}

static bool is_worth_going_on(const struct phase *phase, size_t work_before)
{
    const struct effort *effort = &efforts[phase->plan.cost];
    /* With a finding the verdict stands, and the job is better mended before the search goes deep. */
    if (phase->campaign->known.failed || phase->campaign->empty_start_fails || phase->campaign->result->quick)
        return false;
    size_t price = phase->campaign->stage.rig.undoes_rebuild ? PRICE_OF_A_REBUILD_THAT_IS_RUN : 1;
    size_t spent = price * (phase->work - work_before);
    size_t spent_in_vain = price * (phase->work - MAX_OF(phase->work_at_last_news, work_before));
    return spent < effort->most_work && spent_in_vain < effort->patience;
}

static void stop_watching_if_unreliable(struct phase *phase)
{
    struct campaign *campaign = phase->campaign;
    if (phase->false_alarms < MOST_FALSE_ALARMS || !phase_is_watched(phase))
        return;
    phase_end(phase);
    phase->rig = &campaign->stage.rig;
    LIST_ADD(campaign->arena, &campaign->result->warnings,
             "the SQL fails while it is watched, so it was explored unwatched: more goals may have been "
             "reached than are counted");
}

static int play_in_rounds(struct phase *phase, size_t end)
{
    while (phase_can_go_on(phase) && phase->next < end) {
        size_t round = efforts[phase->plan.cost].round;
        if (phase_play_until(phase, phase->next + MIN_OF(round, end - phase->next)) != 0)
            return -1;
        stop_watching_if_unreliable(phase);
    }
    return 0;
}

static int play_exploring(struct phase *phase, size_t histories)
{
    size_t listed = phase->plan.entries.count;
    if (play_in_rounds(phase, listed) != 0)
        return -1;
    phase->campaign->has_played_all_listed = !phase->ran_out_of_time;
    if (histories != HISTORIES_BY_COST)
        return play_in_rounds(phase, listed + MIN_OF(histories, SIZE_MAX / 2));
    for (size_t work_before = phase->work; phase_can_go_on(phase) && is_worth_going_on(phase, work_before);)
        if (play_in_rounds(phase, phase->next + efforts[phase->plan.cost].round) != 0)
            return -1;
    return 0;
}

static void note_left_out(const struct phase *phase)
{
    struct campaign *campaign = phase->campaign;
    for (size_t number = phase->next; number < phase->plan.entries.count; number++)
        if (phase->plan.entries.items[number].generation.recipe != RECIPE_SCRIPT)
            strings_add_once(campaign->arena, &campaign->result->left_out,
                             phase->plan.entries.items[number].name);
    LIST_ADD(campaign->arena, &campaign->result->left_out, "the rest of the guided search");
}

static int explore_on(struct phase *phase, size_t histories)
{
    struct campaign *campaign = phase->campaign;
    struct corpus corpus = {0};
    phase->corpus = &corpus;
    phase->plan.shelf = &corpus.shelf;
    int status = shelf_open(&corpus.shelf, campaign->err);
    if (status == 0)
        status = plan_exploring(phase);
    if (status == 0)
        status = play_exploring(phase, histories);
    phase_end(phase);
    if (phase->ran_out_of_time)
        note_left_out(phase);
    corpus_free(&corpus);
    return status;
}

static bool lacks_large_counts(const struct watching *watching)
{
    for (size_t i = 0; i < watching->points.count; i++)
        if (watching->points.items[i].is_about_large_count && watching_unreached(watching, i))
            return true;
    return false;
}

/* Volume has passed already. It is played again to see which limits it fills. */
static int watch_volume(struct campaign *campaign)
{
    struct phase phase = phase_make(campaign, "exploring");
    struct rig watched = {0};
    if (!campaign->stage.model->counts.count || !lacks_large_counts(&campaign->watching) ||
        campaign->known.failed)
        return 0;
    int opened = watching_open_rig(campaign, WATCH_LARGE_COUNTS, &watched), status = MIN_OF(opened, 0);
    phase.rig = &watched;
    plan_add_recipe(&phase.plan, RECIPE_VOLUME, DEPTH_FULL, campaign->arena);
    while (opened > 0 && status == 0 && phase.next < phase.plan.entries.count && phase_can_go_on(&phase) &&
           lacks_large_counts(&campaign->watching))
        status = phase_play_until(&phase, phase.next + 1);
    phase_end(&phase);
    rig_close(&watched);
    return status;
}

int campaign_explore(struct campaign *campaign, size_t histories)
{
    struct phase phase = phase_make(campaign, "exploring");
    struct rig watched = {0};
    bool has_work = !campaign->result->quick || (histories && histories != HISTORIES_BY_COST);
    campaign->has_played_all_listed = !has_work && !campaign->result->left_out.count;
    if (!has_work || !phase_can_go_on(&phase))
        return 0;
    /* Probes serve the guided search and a pass, and a job that has failed gets neither. */
    bool wants_probes = !campaign->known.failed && !campaign_is_out_of_time(campaign);
    int opened = wants_probes ? watching_open_rig(campaign, WATCH_ALL, &watched) : 0;
    if (opened > 0)
        phase.rig = &watched;
    int status = opened < 0 ? -1 : explore_on(&phase, histories);
    rig_close(&watched);
    return status == 0 && phase_can_go_on(&phase) ? watch_volume(campaign) : status;
}
