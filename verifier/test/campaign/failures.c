/* Making a finding of a history that failed. */
#include "verifier/test/campaign/campaign.h"
#include "verifier/test/campaign/diagnose.h"
#include "verifier/test/campaign/findings.h"
#include "verifier/test/campaign/probes.h"

static int play_candidate(void *context, const struct history *history, struct hazard_limits limits,
                          struct outcome *out, struct error *err)
{
    struct stage *stage = context;
    bool rebuild_is_costly = job_exists(stage->rig.jobs[REBUILD].spec);
    struct play_options options = {limits, rebuild_is_costly ? COMPARE_LAST_RUN : COMPARE_EVERY_RUN};
    return play(stage->model, &stage->rig, history, &options, out, err);
}

static int shrink(struct campaign *campaign, const struct outcome *failure, struct shrunk *out,
                  struct boundary *boundary)
{
    struct shrinking shrinking = {play_candidate,
                                  &campaign->stage,
                                  campaign->opted_in,
                                  campaign->known.failed,
                                  .deadline = campaign->deadline,
                                  .is_off = campaign->options->no_shrink};
    LIST_EACH (acceptance, &campaign->result->project->accepted)
        shrinking.acceptable |= HAZARD_BIT(acceptance->hazard);
    campaign_show_progress(campaign, "shrinking", 0, 0);
    if (shrink_history(&shrinking, failure, campaign->arena, out, campaign->err) != 0)
        return -1;
    /* A safe distance takes some 50 more histories and a second search, which few would wait or pay for. */
    *boundary = (struct boundary){0};
    if (campaign->result->quick && test_is_quick_by_default(campaign->result->project, campaign->options))
        return 0;
    return boundary_find(&shrinking, out, campaign->arena, boundary, campaign->err);
}

/* Plays the shrunk history once more in full, and makes that the outcome if it still fails. */
static int play_again_in_full(struct campaign *campaign, struct shrunk *shrunk, struct outcome *outcome)
{
    struct play_options options = {.limits.opted_in = campaign->opted_in, .seeks_dependence = true};
    struct outcome again;
    int status =
        play(campaign->stage.model, &campaign->stage.rig, &shrunk->history, &options, &again, campaign->err);
    if (status == 0 && again.verdict.ending == ENDING_FAILURE) {
        outcome_free(outcome);
        *outcome = again;
        return 0;
    }
    outcome_free(&again);

    shrunk->cut_short = true;
    strings_add_once(
        campaign->arena, &campaign->result->warnings,
        "a failure did not come back when its history was played again: the job depends on timing or "
        "chance");
    return status;
}

static bool starts_empty(const struct history *history)
{
    LIST_EACH (step, history) {
        if (step_is_run(step))
            break;
        if (!step->in_seed || (step->source->allowed & ONLY(INSERT)))
            return false;
    }
    return true;
}

static void learn_from(struct campaign *campaign, const struct finding *finding,
                       const struct symptom *symptom)
{
    struct known_failures *known = &campaign->known;
    hazard_set blamed =
        HAZARD_BIT(finding->accepted ? finding->accepted->hazard : hazard_to_blame(symptom->hazards));
    if (blamed == ONLY(INSERT) && starts_empty(&symptom->history) && !campaign->empty_start_fails) {
        campaign->empty_start_fails = true;
    } else if (finding->accepted) {
        known->accepted_repeats += (known->accepted & blamed) != 0;
        known->accepted |= blamed;
    } else {
        campaign->repeats += (known->failed & blamed) != 0;
        known->failed |= blamed;
    }
}

int campaign_record_failure(struct campaign *campaign, struct outcome *outcome)
{
    struct shrunk shrunk;
    struct boundary boundary;
    if (shrink(campaign, outcome, &shrunk, &boundary) != 0 ||
        play_again_in_full(campaign, &shrunk, outcome) != 0)
        return -1;
    if (outcome->dependence.on_result)
        return refuse_rebuild_of_result(campaign->result->project, campaign->err);
    if (outcome->dependence.tables.count) {
        LIST_EACH (table, &outcome->dependence.tables)
            campaign_doubt_table(campaign, *table);
        campaign->repeats++;
        return 0;
    }
    struct symptom symptom = {
        campaign->stage.model, outcome->played, outcome->verdict, history_hazards(&outcome->played), boundary,
        !shrunk.cut_short};
    symptom.boundary.known &= symptom.is_least;
    if (diagnose(campaign, &symptom) != 0)
        return -1;
    LIST_ADD(campaign->arena, &symptom.histories, campaign->playing);
    struct finding fresh = finding_for(campaign->result->project, &symptom, campaign->options->now);
    /* The accepted hazard may be only a bystander. */
    if (fresh.accepted && shrunk.cut_short && symptom.hazards != HAZARD_BIT(fresh.accepted->hazard)) {
        campaign_doubt(campaign,
                       "A history failed, and could not be shrunk far enough to tell it from the accepted "
                       "finding. Run it without --no-shrink, or with more --budget.");
        return 0;
    }
    arena_adopt(campaign->arena, &outcome->arena); /* the symptom lives in it */
    learn_from(campaign, findings_add(campaign->result, fresh, &symptom, campaign->arena), &symptom);
    return 0;
}
