/* The course of the search. The library, volume and random scripts are played on the SQL as it is. Exploring
 * follows, on SQL that is watched. */
#include "verifier/test/campaign/phase.h"
#include "verifier/test/campaign/trial.h"
#include "verifier/test/judge/judge.h"

#define EDITS_IN_A_LAST_TRY 16

/* Fixed, so that a seed always means the same histories; and fewer where each run costs more. */
static size_t usual_random_histories(const struct rig *rig)
{
    if (either_side_is_program(rig->project))
        return 8;
    if (rig->sandbox->in_process)
        return 60;
    return job_exists(rig->jobs[REBUILD].spec) ? 8 : 25;
}

static size_t count_random_scripts(const struct campaign *campaign)
{
    size_t asked = campaign->options->histories, usual = usual_random_histories(&campaign->stage.rig);
    if (asked != HISTORIES_BY_COST)
        return MIN_OF(asked, usual);
    return campaign->result->quick ? 0 : usual;
}

/* How the test falls short of one without options, or NULL. */
static const char *shortfall(const struct campaign *campaign)
{
    const struct test_result *result = campaign->result;
    bool is_quick_by_default = test_is_quick_by_default(result->project, campaign->options);
    size_t usual = is_quick_by_default ? 0 : usual_random_histories(&campaign->stage.rig);
    if (result->quick && !is_quick_by_default)
        return "--depth quick";
    if (count_random_scripts(campaign) < usual)
        return arena_printf(campaign->arena, "%zu of the usual %zu random histories",
                            count_random_scripts(campaign), usual);
    /* Where more were asked for than that, the budget may fairly end them. */
    bool only_extra_were_cut =
        campaign->options->histories != HISTORIES_BY_COST && campaign->has_played_all_listed;
    return result->left_out.count && !only_extra_were_cut ? "--budget ran out" : NULL;
}

static void note_left_out(const struct phase *phase, size_t end)
{
    struct campaign *campaign = phase->campaign;
    const struct plan_of_test *plan = &phase->plan;
    struct strings *left_out = &campaign->result->left_out;
    struct task task;
    for (size_t number = phase->next; number < plan->entries.count; number++) {
        const struct plan_entry *entry = &plan->entries.items[number];
        if (!plan_task(plan, number, &campaign->known, &task))
            continue;
        strings_add_once(campaign->arena, left_out, entry->name);
        campaign->coverage.obstacles[entry->hazard] = "--budget ran out first";
        campaign_doubt(campaign, "--budget ran out before the library was played through.");
    }
    size_t random_left = end - MAX_OF(phase->next, plan->entries.count);
    if (random_left)
        LIST_ADD(campaign->arena, left_out,
                 arena_printf(campaign->arena, "%zu of %zu random histories", random_left,
                              end - plan->entries.count));
}

static int play_library(struct campaign *campaign)
{
    struct phase phase = phase_make(campaign, "playing the library");
    enum depth depth = campaign->result->quick ? DEPTH_QUICK : DEPTH_FULL;
    if (plan_add_library(&phase.plan, depth, campaign->arena, campaign->err) != 0)
        return -1;
    plan_add_recipe(&phase.plan, RECIPE_VOLUME, depth, campaign->arena);
    if (campaign->stage.rig.sandbox->is_warehouse)
        plan_put_most_telling_first(&phase.plan, campaign->arena);
    size_t end = phase.plan.entries.count + count_random_scripts(campaign);
    int status = phase_play_until(&phase, end);
    phase_end(&phase);
    if (phase.ran_out_of_time)
        note_left_out(&phase, end);
    return status;
}

static bool wants_another_try(const struct campaign *campaign, enum hazard hazard)
{
    const struct evidence *evidence = &campaign->coverage.total;
    hazard_set unproved =
        EDIT_HAZARDS & ~evidence->moved_rebuild & ~campaign->known.failed & ~campaign->known.accepted;
    return hazard_in(hazard, unproved) && evidence->covered[hazard] && !campaign_is_over(campaign) &&
           !campaign_is_out_of_time(campaign);
}

/* A short plan may by chance edit only rows that the rebuild does not show. Before the hazard is called not
 * covered, each source gets a history of nothing else. */
static int try_edit_again(struct campaign *campaign, enum hazard hazard)
{
    struct stage *stage = &campaign->stage;
    struct script_step run = PLAIN_RUN, body[] = {{.hazard = hazard}, run};
    struct script_step steps[] = {run,
                                  {.action = ACTION_REPEAT,
                                   .hazard = NO_HAZARD,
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
    size_t asked = campaign->options->histories, scripted = count_random_scripts(campaign);
    if (campaign_is_over(campaign))
        return 0;
    int status = play_library(campaign);
    for (enum hazard hazard = 0; status == 0 && hazard < HAZARDS; hazard++)
        status = try_edit_again(campaign, hazard);
    if (status == 0)
        status = campaign_explore(campaign, asked == HISTORIES_BY_COST ? asked : asked - scripted);
    campaign->result->partial = shortfall(campaign);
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
