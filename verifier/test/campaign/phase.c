#include "verifier/test/campaign/phase.h"

#include "common/os/workers.h"

static enum run_cost run_cost_of(const struct rig *rig)
{
    /* Setting one database up for each rebuild costs as much as a program. */
    if (either_side_is_program(rig->project) || !rig->sandbox->ops->copy)
        return RUNS_A_PROGRAM;
    if (rig->sandbox->in_process)
        return RUNS_IN_PROCESS;
    bool copies_database = job_exists(rig->jobs[REBUILD].spec) && !rig->undoes_rebuild;
    return copies_database ? RUNS_A_PROGRAM : RUNS_ON_A_SERVER;
}

struct phase phase_make(struct campaign *campaign, const char *activity)
{
    struct stage *stage = &campaign->stage;
    uint64_t seed = campaign->options->seed;
    struct plan_of_test plan = {stage->model, seed, run_cost_of(&stage->rig)};
    if (stage->rig.sandbox->is_warehouse)
        plan.deadline = campaign->deadline;
    return (struct phase){campaign, plan, &stage->rig, activity, .random = {seed}};
}

/* A program may keep state where no workspace can give it a copy of its own. */
static size_t count_workers(const struct campaign *campaign)
{
    const struct rig *rig = &campaign->stage.rig;
    size_t asked = campaign->options->jobs;
    if (!rig->sandbox->has_siblings && asked > 1)
        strings_add_once(campaign->arena, &campaign->result->warnings,
                         "this sandbox is one database, so --jobs was left at 1");
    if (!rig->sandbox->has_siblings)
        return 1;
    if (asked != JOBS_BY_SANDBOX)
        return asked;
    return either_side_is_program(rig->project) && !rig_is_warm(rig) ? 1 : workers_available();
}

void phase_end(struct phase *phase)
{
    crew_stop(phase->crew);
    phase->crew = NULL;
}

/* Leads are picked before any of their outcomes is taken, so that they do not depend on the workers. */
struct stretch {
    size_t first, end;
    struct lead *leads;
};

static void hand_out_more(struct phase *phase, const struct stretch *stretch)
{
    for (; phase->next < stretch->end && crew_has_room(phase->crew); phase->next++) {
        struct task task;
        if (!plan_task(&phase->plan, phase->next, &phase->campaign->known, &task))
            continue;
        if (stretch->leads)
            task.lead = stretch->leads[phase->next - stretch->first];
        crew_hand_out(phase->crew, task);
    }
}

/* If another hazard was at fault, the script's own has not had its turn. */
static bool deserves_another_turn(const struct phase *phase, size_t number,
                                  const struct known_failures *before)
{
    const struct known_failures *known = &phase->campaign->known;
    return number < phase->plan.entries.count &&
           (known->failed | known->accepted) != (before->failed | before->accepted) &&
           !hazard_in(phase->plan.entries.items[number].hazard, known->accepted);
}

/* Only what the unmodified SQL does counts. */
static int confirm(struct phase *phase, const struct task *task, struct outcome *outcome)
{
    struct stage *stage = &phase->campaign->stage;
    struct play_options options = plan_options(&phase->plan, task);
    struct outcome watched = *outcome;
    int status = play(stage->model, &stage->rig, &watched.played, &options, outcome, phase->campaign->err);
    phase->false_alarms += !outcome->verdict.ending;
    arena_adopt(&outcome->arena, &watched.arena);
    return status;
}

/* The sources took a value beyond the seed's that the rebuild cannot. That says nothing of the job. */
static void abandon_for_rebuild(struct campaign *campaign, struct outcome *outcome)
{
    if (!campaign->has_warned_of_rebuild)
        LIST_ADD(
            campaign->arena, &campaign->result->warnings,
            arena_printf(
                campaign->arena,
                "some histories ended early, since the rebuild fails on input that the sources accept: %s",
                outcome->verdict.error->message));
    campaign->has_warned_of_rebuild = true;
    outcome->verdict.ending = ENDING_ABANDONED;
}

static int examine_outcome(struct phase *phase, const struct task *task, struct outcome *outcome)
{
    struct campaign *campaign = phase->campaign;
    bool is_watched = phase_is_watched(phase);
    phase->work += outcome->work;
    if (is_watched)
        watching_add(&campaign->watching, outcome);
    if (phase->corpus && !outcome->verdict.ending && corpus_add(phase->corpus, outcome, &phase->random))
        phase->work_at_last_news = phase->work;
    if (is_watched && outcome->verdict.ending && confirm(phase, task, outcome) != 0)
        return -1;
    if (outcome->verdict.ending == ENDING_NO_REBUILD && plan_options(&phase->plan, task).blames_input)
        abandon_for_rebuild(campaign, outcome);
    return 0;
}

static int take_outcome(struct phase *phase, struct task task, size_t end)
{
    struct campaign *campaign = phase->campaign;
    struct known_failures before = campaign->known;
    bool is_listed = task.number < phase->plan.entries.count;
    struct outcome outcome;
    campaign_show_progress(campaign, phase->activity, task.number, phase->corpus && !is_listed ? 0 : end);
    if (is_listed)
        campaign->result->scripts++;
    else
        campaign->result->random_histories++;
    if (crew_take_first(phase->crew, &outcome, campaign->err) != 0 ||
        examine_outcome(phase, &task, &outcome) != 0) {
        outcome_free(&outcome);
        return -1;
    }
    /* What follows a failure may have to be played otherwise, and shrinking has better use for the cores. */
    bool failed = outcome.verdict.ending == ENDING_FAILURE;
    if (failed)
        crew_drop_tasks(phase->crew);
    if (outcome.ran_out_of_time) {
        crew_drop_tasks(phase->crew);
        phase->ran_out_of_time = true;
        phase->next = task.number;
    }
    if (campaign_take_in(campaign, &outcome) != 0)
        return -1;
    if (failed)
        phase->next = deserves_another_turn(phase, task.number, &before) ? task.number : task.number + 1;
    return 0;
}

static int play_stretch(struct phase *phase, const struct stretch *stretch)
{
    while (phase_can_go_on(phase)) {
        hand_out_more(phase, stretch);
        const struct task *first = crew_first_task(phase->crew);
        if (!first)
            break;
        if (campaign_is_out_of_time(phase->campaign)) {
            phase->ran_out_of_time = true;
            phase->next = first->number;
        } else if (take_outcome(phase, *first, stretch->end) != 0) {
            return -1;
        }
    }
    return 0;
}

int phase_play_until(struct phase *phase, size_t end)
{
    struct stretch stretch = {phase->next, end};
    struct arena arena = {0};
    if (end <= phase->next || !phase_can_go_on(phase))
        return 0;
    size_t workers = MIN_OF(count_workers(phase->campaign), phase->corpus ? SIZE_MAX : end);
    if (!phase->crew &&
        crew_start(&phase->plan, phase->rig, workers, &phase->crew, phase->campaign->err) != 0)
        return -1;
    if (phase->corpus && phase->next >= phase->plan.entries.count) {
        stretch.leads = ARENA_ARRAY(&arena, struct lead, end - phase->next);
        for (size_t i = 0; i < end - phase->next; i++)
            stretch.leads[i] = corpus_pick(phase->corpus, &phase->random);
    }
    int status = play_stretch(phase, &stretch);
    arena_free(&arena);
    return status;
}
