/* Playing the plan through, and leaving out of later histories what earlier ones showed to fail. */
#include "common/os/workers.h"
#include "verifier/test/campaign/campaign.h"
#include "verifier/test/campaign/crew.h"
#include "verifier/test/campaign/trial.h"
#include "verifier/test/judge/judge.h"

#define EDITS_IN_A_LAST_TRY 16

struct search {
    struct campaign *campaign;
    struct plan_of_test plan;
    struct test_crew *crew;
    size_t next; /* the first history that has not been handed out */
};

static bool runs_programs(const struct project *project)
{
    return job_is_program(&project->jobs[INCREMENTAL]) || job_is_program(&project->jobs[REBUILD]);
}

/* Fixed, so that a seed always means the same histories; and fewer where each run costs more. */
static size_t usual_random_histories(const struct rig *rig)
{
    if (runs_programs(rig->project))
        return 8;
    if (rig->sandbox->in_process)
        return 60;
    return job_exists(rig->jobs[REBUILD].spec) ? 8 : 25;
}

static size_t count_random_histories(const struct campaign *campaign)
{
    if (campaign->options->histories != HISTORIES_BY_COST)
        return MIN_OF(campaign->options->histories, SIZE_MAX / 2);
    return campaign->result->quick ? 0 : usual_random_histories(&campaign->stage.rig);
}

/* How the test falls short of one without options, or NULL. */
static const char *shortfall(const struct campaign *campaign, size_t random_histories)
{
    const struct test_result *result = campaign->result;
    bool is_quick_by_default = result->project->jobs[INCREMENTAL].dbt.select;
    size_t usual = is_quick_by_default ? 0 : usual_random_histories(&campaign->stage.rig);
    if (result->quick && !is_quick_by_default)
        return "--depth quick";
    if (random_histories < usual)
        return arena_printf(campaign->arena, "%zu of the usual %zu random histories", random_histories,
                            usual);
    if (result->left_out.count && result->random_histories < usual)
        return "--budget ran out";
    return NULL;
}

/* A program may keep state where no workspace can give it a copy of its own. */
static size_t count_workers(const struct campaign *campaign)
{
    const struct rig *rig = &campaign->stage.rig;
    size_t asked = campaign->options->jobs;
    if (!rig->sandbox->has_siblings && asked > 1)
        LIST_ADD(campaign->arena, &campaign->result->warnings,
                 "this sandbox is one database, so --jobs was left at 1");
    if (!rig->sandbox->has_siblings)
        return 1;
    if (asked != JOBS_BY_SANDBOX)
        return asked;
    return runs_programs(rig->project) ? 1 : workers_available();
}

static void hand_out_more(struct search *search)
{
    for (; search->next < plan_count(&search->plan) && crew_has_room(search->crew); search->next++) {
        struct task task;
        if (plan_task(&search->plan, search->next, &search->campaign->known, &task))
            crew_hand_out(search->crew, task);
    }
}

static void note_left_out(struct search *search, size_t first)
{
    struct campaign *campaign = search->campaign;
    const struct plan_of_test *plan = &search->plan;
    struct strings *left_out = &campaign->result->left_out;
    struct task task;
    for (size_t number = first; number < plan->library.count; number++) {
        const struct script *script = plan->library.items[number].script;
        if (!plan_task(plan, number, &campaign->known, &task))
            continue;
        strings_add_once(campaign->arena, left_out, script->name);
        campaign->coverage.obstacles[script->hazard] = "--budget ran out first";
        campaign_doubt(campaign, "--budget ran out before the library was played through.");
    }
    size_t random_left = plan_count(plan) - MAX_OF(first, plan->library.count);
    if (random_left)
        LIST_ADD(campaign->arena, left_out,
                 arena_printf(campaign->arena, "%zu of %zu random histories", random_left,
                              plan->random_histories));
}

/* If another hazard was at fault, the script's own has not had its turn. */
static bool deserves_another_turn(const struct search *search, size_t number,
                                  const struct known_failures *before)
{
    const struct known_failures *known = &search->campaign->known;
    return number < search->plan.library.count &&
           (known->failed | known->accepted) != (before->failed | before->accepted) &&
           !hazard_in(search->plan.library.items[number].script->hazard, known->accepted);
}

static int take_outcome(struct search *search, size_t number)
{
    struct campaign *campaign = search->campaign;
    struct known_failures before = campaign->known;
    size_t in_library = search->plan.library.count;
    struct outcome outcome;
    if (number < in_library) {
        campaign_show_progress(campaign, "playing the library", number, in_library);
        campaign->result->scripts++;
    } else {
        campaign_show_progress(campaign, "exploring", number - in_library, search->plan.random_histories);
        campaign->result->random_histories++;
    }
    if (crew_take_first(search->crew, &outcome, campaign->err) != 0) {
        outcome_free(&outcome);
        return -1;
    }
    /* What follows a failure may have to be played otherwise, and shrinking has better use for the cores. */
    bool failed = outcome.verdict.ending == ENDING_FAILURE;
    if (failed)
        crew_drop_tasks(search->crew);
    if (campaign_take_in(campaign, &outcome) != 0)
        return -1;
    if (failed)
        search->next = deserves_another_turn(search, number, &before) ? number : number + 1;
    return 0;
}

static int play_plan(struct search *search)
{
    struct campaign *campaign = search->campaign;
    while (campaign->repeats < MOST_REPEATS) {
        hand_out_more(search);
        const struct task *first = crew_first_task(search->crew);
        if (!first)
            break;
        if (campaign_is_out_of_time(campaign)) {
            note_left_out(search, first->number);
            break;
        }
        if (take_outcome(search, first->number) != 0)
            return -1;
    }
    return 0;
}

static bool wants_another_try(const struct campaign *campaign, enum hazard hazard)
{
    const struct evidence *evidence = &campaign->coverage.total;
    hazard_set unproved =
        EDIT_HAZARDS & ~evidence->moved_rebuild & ~campaign->known.failed & ~campaign->known.accepted;
    return hazard_in(hazard, unproved) && evidence->covered[hazard] && campaign->repeats < MOST_REPEATS &&
           !campaign_is_out_of_time(campaign);
}

/* A short plan may by chance edit only rows that the rebuild does not show. Before the hazard is called not
 * covered, each source gets a history of nothing else. */
static int try_edit_again(struct campaign *campaign, enum hazard hazard)
{
    struct stage *stage = &campaign->stage;
    struct script_step run = {.action = ACTION_RUN, .hazard = HAZARDS}, body[] = {{.hazard = hazard}, run};
    struct script_step steps[] = {run,
                                  {.action = ACTION_REPEAT,
                                   .hazard = HAZARDS,
                                   .times = EDITS_IN_A_LAST_TRY,
                                   .body = {body, COUNT_OF(body)}}};
    const struct script script = {.steps = {steps, COUNT_OF(steps)}, .hazard = hazard};
    hazard_set withheld = campaign->known.failed | campaign->known.accepted;
    EACH_SOURCE (source, stage->model) {
        if (!wants_another_try(campaign, hazard) || !hazard_in(hazard, source->allowed) ||
            source_obstacle(source, hazard))
            continue;
        struct trial trial = {{&script, campaign->options->seed, source},
                              {.limits = {.withheld = withheld, .known_to_fail = withheld}}};
        struct outcome outcome;
        if (trial_play(stage->model, &stage->rig, &trial, &outcome, campaign->err) != 0) {
            outcome_free(&outcome);
            return -1;
        }
        campaign->result->scripts++;
        if (campaign_take_in(campaign, &outcome) != 0)
            return -1;
    }
    return 0;
}

int campaign_search(struct campaign *campaign)
{
    struct search search = {campaign, {campaign->stage.model, campaign->options->seed}};
    if (campaign->repeats >= MOST_REPEATS)
        return 0;
    search.plan.random_histories = count_random_histories(campaign);
    if (plan_add_library(&search.plan, campaign->result->quick ? DEPTH_QUICK : DEPTH_FULL, campaign->arena,
                         campaign->err) != 0 ||
        crew_start(&search.plan, &campaign->stage.rig,
                   MIN_OF(count_workers(campaign), plan_count(&search.plan)), &search.crew,
                   campaign->err) != 0)
        return -1;
    int status = play_plan(&search);
    crew_stop(search.crew);
    for (enum hazard hazard = 0; status == 0 && hazard < HAZARDS; hazard++)
        status = try_edit_again(campaign, hazard);
    campaign->result->partial = shortfall(campaign, search.plan.random_histories);
    return status;
}

int campaign_seek_failure(struct campaign *campaign, const struct model *model, hazard_set withheld,
                          struct outcome *out)
{
    struct test_options options = *campaign->options;
    struct test_result result = {.project = model->project, .quick = campaign->result->quick};
    struct campaign seeking = {&options,
                               &result,
                               campaign->arena,
                               campaign->err,
                               campaign->deadline,
                               .stage = {campaign->stage.rig, model},
                               .known.failed = withheld,
                               .first_failure = out};
    options.strength = false;
    *out = (struct outcome){0};
    int status = campaign_search(&seeking);
    campaign->stage.rig = seeking.stage.rig; /* it was only lent */
    return status == 0 && result.left_out.count ? 1 : status;
}
