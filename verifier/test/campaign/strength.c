/* --strength: playing the histories that passed on mutants of the job, each until one fails.
 *
 * Most mutants fall to one of a few histories, so each first meets only the most telling ones: those that
 * have caught another, and then one for each mix of hazards. The survivors share what remains of the effort.
 */
#include "common/base/map.h"
#include "common/os/interrupt.h"
#include "verifier/test/campaign/campaign.h"
#include "verifier/test/reach/mutants.h"

#include <stdlib.h>

#define FIRST_ROUND ((size_t)24)
/* The second round plays at most so many times the histories that passed. */
#define MOST_EFFORT ((size_t)8)
#define LEAST_EFFORT ((size_t)400)
/* A mutant may loop for ever. It is stopped after this long, or so many times the job's longest run. */
#define LEAST_PATIENCE (2 * SECOND)
#define PATIENCE_IN_RUNS 20

enum mutant_fate { UNTRIED, INVALID, ALIVE, CAUGHT };

struct candidate {
    const struct history *history;
    size_t rank; /* among those with the same hazards */
    size_t catches;
    bool was_checked;
    bool is_fair;  /* it passes again on the job itself */
    bool is_quick; /* there, so that a mutant which runs out of time is not merely slower */
};

struct subject {
    const struct mutant *mutant;
    enum mutant_fate fate;
    bool *has_met; /* for each of the campaign's histories */
    bool has_met_all;
};

struct assay {
    struct campaign *campaign;
    struct rig_sql plain;
    struct rig sibling;      /* for mutants of the setup */
    struct job_spec hurried; /* the job's, with a shorter timeout */
    struct {
        LIST_FIELDS(struct candidate);
    } candidates;
    size_t plays;
};

static int compare_candidates(const void *first, const void *second)
{
    const struct candidate *a = first, *b = second;
    if (a->catches != b->catches)
        return a->catches > b->catches ? -1 : 1;
    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    return (a->history > b->history) - (a->history < b->history);
}

/* A scenario of another day was played on a stage of its own. */
static bool is_of_model(const struct model *model, const struct history *history)
{
    LIST_EACH (step, history)
        if (step->source && step->source != &model->sources[step->source->index])
            return false;
    return true;
}

static void gather_candidates(struct assay *assay)
{
    struct campaign *campaign = assay->campaign;
    struct map counts = {0};
    LIST_EACH (history, &campaign->passed) {
        hazard_set hazards = history_hazards(history);
        size_t *count =
            map_enter(campaign->arena, &counts, (const char *)&hazards, sizeof hazards, sizeof *count);
        size_t rank = (*count)++;
        if (is_of_model(campaign->stage.model, history))
            LIST_ADD(campaign->arena, &assay->candidates, (struct candidate){history, rank});
    }
}

/* Gives the rig that is to run the mutant. Returns 1 if its setup fails. */
static int prepare_rig(struct assay *assay, const struct mutant *mutant, struct rig **out)
{
    struct rig *rig = &assay->campaign->stage.rig;
    *out = mutant->changes_setup && rig->sandbox->ops->copy ? &assay->sibling : rig;
    return rig_open_variant(rig, &mutant->sql, *out, assay->campaign->err);
}

/* Plays it on a mutant, or else on the job itself. Returns 1 if it could not be played. */
static int play_on(struct assay *assay, const struct mutant *mutant, const struct history *history,
                   struct verdict *out)
{
    struct campaign *campaign = assay->campaign;
    const struct job_spec *spec = campaign->stage.rig.jobs[INCREMENTAL].spec;
    struct rig *rig = &campaign->stage.rig;
    struct outcome outcome = {0};
    int status = mutant ? prepare_rig(assay, mutant, &rig) : 0;
    if (status == 0) {
        int64_t longest_run = rig->jobs[INCREMENTAL].longest_run;
        rig->jobs[INCREMENTAL].spec = &assay->hurried;
        status = play(campaign->stage.model, rig, history,
                      &(struct play_options){.limits.opted_in = campaign->opted_in}, &outcome, campaign->err);
        rig->jobs[INCREMENTAL].spec = spec;
        rig->jobs[INCREMENTAL].longest_run = longest_run;
    }
    *out = (struct verdict){outcome.verdict.ending, .cause = outcome.verdict.cause};
    outcome_free(&outcome);
    assay->plays++;
    rig = &campaign->stage.rig;
    rig_open_variant(rig, &assay->plain, rig, campaign->err); /* which only swaps the SQL back */
    return status < 0 && !interrupt_pending() ? 1 : status;
}

/* A history that fails on the job too, if only by the shorter timeout, would seem to catch anything. */
static int check_candidate(struct assay *assay, struct candidate *candidate)
{
    struct verdict verdict;
    if (candidate->was_checked)
        return 0;
    int64_t started = clock_elapsed();
    int status = play_on(assay, NULL, candidate->history, &verdict);
    candidate->is_quick = clock_elapsed() - started < assay->hurried.timeout / 4;
    candidate->was_checked = true;
    candidate->is_fair = status == 0 && !verdict.ending;
    return status < 0 ? -1 : 0;
}

static bool can_tell(const struct mutant *mutant, const struct candidate *candidate)
{
    if (candidate->was_checked && !candidate->is_fair)
        return false;
    return !mutant->needs_interruption || history_hazards(candidate->history) & (ONLY(CRASH) | ONLY(OVERLAP));
}

/* Plays up to so many more histories on it. */
static int hunt(struct assay *assay, struct subject *subject, size_t most)
{
    struct campaign *campaign = assay->campaign;
    qsort(assay->candidates.items, assay->candidates.count, sizeof(struct candidate), compare_candidates);
    LIST_EACH (candidate, &assay->candidates) {
        bool *has_met = &subject->has_met[candidate->history - campaign->passed.items];
        struct verdict verdict;
        if (*has_met || !can_tell(subject->mutant, candidate))
            continue;
        if (!most-- || campaign_is_out_of_time(campaign))
            return 0;
        *has_met = true;
        int64_t patient_until = clock_elapsed() + assay->hurried.timeout;
        if (play_on(assay, subject->mutant, candidate->history, &verdict) < 0)
            return -1;
        if (verdict.ending != ENDING_FAILURE)
            continue;
        bool may_have_timed_out = verdict.cause == CAUSE_JOB_FAILS && clock_elapsed() > patient_until;
        if (check_candidate(assay, candidate) != 0)
            return -1;
        if (candidate->is_fair && (candidate->is_quick || !may_have_timed_out)) {
            candidate->catches++;
            subject->fate = CAUGHT;
            return 0;
        }
    }
    subject->has_met_all = true;
    return 0;
}

/* The first history that passed, cut off after its first run: the seed, as a rule. */
static struct history first_run_of(const struct assay *assay)
{
    const struct history *first = assay->campaign->passed.items;
    while (!is_of_model(assay->campaign->stage.model, first))
        first++;
    struct history start = *first;
    for (start.count = 0; start.count < first->count && !step_is_run(&first->items[start.count]);)
        start.count++;
    return start;
}

static int meet(struct assay *assay, struct subject *subject)
{
    struct history start = first_run_of(assay);
    struct verdict verdict;
    int status = play_on(assay, subject->mutant, &start, &verdict);
    if (status < 0)
        return -1;
    bool is_wrong = verdict.ending == ENDING_FAILURE && verdict.cause != CAUSE_JOB_FAILS;
    if (status > 0 || (verdict.ending && !is_wrong)) {
        subject->fate = INVALID;
        return 0;
    }
    subject->fate = ALIVE;
    subject->has_met = ARENA_ARRAY(assay->campaign->arena, bool, assay->campaign->passed.count);
    return hunt(assay, subject, FIRST_ROUND);
}

static size_t count_fated(const struct subject *subjects, size_t count, enum mutant_fate fate)
{
    size_t found = 0;
    for (size_t i = 0; i < count; i++)
        found += subjects[i].fate == fate;
    return found;
}

static int play_rounds(struct assay *assay, struct subject *subjects, size_t count)
{
    struct campaign *campaign = assay->campaign;
    for (size_t i = 0; i < count && !campaign_is_out_of_time(campaign); i++) {
        campaign_show_progress(campaign, "breaking the job on purpose", i, count);
        if (meet(assay, &subjects[i]) != 0)
            return -1;
    }
    size_t last_play = assay->plays + MAX_OF(MOST_EFFORT * assay->candidates.count, LEAST_EFFORT);
    for (size_t i = 0; i < count; i++) {
        size_t waiting = count_fated(subjects + i, count - i, ALIVE);
        if (subjects[i].fate != ALIVE)
            continue;
        campaign_show_progress(campaign, "hunting the surviving faults", i, count);
        if (hunt(assay, &subjects[i], (last_play - MIN_OF(assay->plays, last_play)) / waiting) != 0)
            return -1;
    }
    return 0;
}

static void sum_up(const struct subject *subjects, const struct mutants *mutants, struct arena *arena,
                   struct strength *out)
{
    for (const struct subject *each = subjects; each < subjects + mutants->count; each++)
        if (each->fate == ALIVE)
            LIST_ADD(arena, &out->survivors,
                     (struct survivor){each->mutant->file, each->mutant->line, each->mutant->change,
                                       each->mutant->text, !each->has_met_all});
    out->mutants = out->survivors.count + count_fated(subjects, mutants->count, CAUGHT);
    out->invalid = count_fated(subjects, mutants->count, INVALID);
    out->untried = count_fated(subjects, mutants->count, UNTRIED);
    if (!out->mutants)
        out->gap = out->untried ? "--budget ran out" : "the job's SQL has nothing to change and still run";
    else if (mutants->shared.count)
        out->gap = arena_printf(arena, "no fault was put in %s, since the rebuild would have it too",
                                strings_join(arena, &mutants->shared, ", "));
}

static const char *find_obstacle(const struct assay *assay)
{
    const struct test_result *result = assay->campaign->result;
    if (job_is_program(&result->project->jobs[INCREMENTAL]))
        return "the job is a command or a dbt model, and only SQL that Lockstep runs itself can be changed";
    if (result->verdict == TEST_FAIL)
        return "the job fails as it is";
    return assay->candidates.count ? NULL : "no history passed";
}

int campaign_measure_strength(struct campaign *campaign)
{
    const struct rig_job *job = &campaign->stage.rig.jobs[INCREMENTAL];
    struct strength *strength = &campaign->result->strength;
    struct assay assay = {campaign, rig_sql_of(&campaign->stage.rig), .hurried = *job->spec};
    gather_candidates(&assay);
    *strength = (struct strength){.was_asked = true, .gap = find_obstacle(&assay)};
    if (strength->gap)
        return 0;
    assay.hurried.timeout =
        MIN_OF(job->spec->timeout, MAX_OF(LEAST_PATIENCE, PATIENCE_IN_RUNS * job->longest_run));
    struct mutants mutants = mutants_make(stage_read_pieces(&campaign->stage), campaign->arena);
    struct subject *subjects = ARENA_ARRAY(campaign->arena, struct subject, mutants.count);
    for (size_t i = 0; i < mutants.count; i++)
        subjects[i].mutant = &mutants.items[i];
    int status = play_rounds(&assay, subjects, mutants.count);
    rig_close(&assay.sibling);
    campaign->stage.rig.options.sql = NULL;
    sum_up(subjects, &mutants, campaign->arena, strength);
    return status;
}
