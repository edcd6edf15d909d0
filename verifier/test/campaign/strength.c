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
#define LEAST_TIMEOUT (2 * SECOND)
#define TIMEOUT_IN_RUNS 20

enum mutant_fate { UNTRIED, INVALID, ALIVE, CAUGHT };

struct candidate {
    const struct history *history;
    size_t rank; /* among those with the same hazards */
    size_t catches;
    bool was_checked;
    bool passes_on_job; /* when it is played again */
    bool is_quick;      /* on the job, so that a mutant which runs out of time is not merely slower */
};

struct subject {
    const struct mutant *mutant;
    enum mutant_fate fate;
    bool *was_played; /* for each of the campaign's histories */
    bool has_played_all;
};

struct measuring {
    struct campaign *campaign;
    struct rig_sql plain;
    struct rig sibling;            /* for mutants of the setup */
    struct job_spec short_timeout; /* the job's, with a shorter timeout */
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

static void gather_candidates(struct measuring *measuring)
{
    struct campaign *campaign = measuring->campaign;
    struct map counts = {0};
    LIST_EACH (history, &campaign->passed) {
        hazard_set hazards = history_hazards(history);
        size_t *count =
            map_enter(campaign->arena, &counts, (const char *)&hazards, sizeof hazards, sizeof *count);
        size_t rank = (*count)++;
        if (is_of_model(campaign->stage.model, history))
            LIST_ADD(campaign->arena, &measuring->candidates, (struct candidate){history, rank});
    }
}

/* Gives the rig that is to run the mutant. Returns 1 if its setup fails. */
static int prepare_rig(struct measuring *measuring, const struct mutant *mutant, struct rig **out)
{
    struct rig *rig = &measuring->campaign->stage.rig;
    *out = mutant->changes_setup && rig->sandbox->ops->copy ? &measuring->sibling : rig;
    return rig_open_variant(rig, &mutant->sql, *out, measuring->campaign->err);
}

/* Plays it on a mutant, or else on the job itself. Returns 1 if it could not be played. */
static int play_on(struct measuring *measuring, const struct mutant *mutant, const struct history *history,
                   struct verdict *out)
{
    struct campaign *campaign = measuring->campaign;
    const struct job_spec *spec = campaign->stage.rig.jobs[INCREMENTAL].spec;
    struct rig *rig = &campaign->stage.rig;
    struct outcome outcome = {0};
    int status = mutant ? prepare_rig(measuring, mutant, &rig) : 0;
    if (status == 0) {
        int64_t longest_run = rig->jobs[INCREMENTAL].longest_run;
        rig->jobs[INCREMENTAL].spec = &measuring->short_timeout;
        status = play(campaign->stage.model, rig, history,
                      &(struct play_options){.limits.opted_in = campaign->opted_in}, &outcome, campaign->err);
        rig->jobs[INCREMENTAL].spec = spec;
        rig->jobs[INCREMENTAL].longest_run = longest_run;
    }
    *out = (struct verdict){outcome.verdict.ending, .cause = outcome.verdict.cause};
    outcome_free(&outcome);
    measuring->plays++;
    rig = &campaign->stage.rig;
    rig_open_variant(rig, &measuring->plain, rig, campaign->err); /* which only swaps the SQL back */
    return status < 0 && !interrupt_pending() ? 1 : status;
}

/* A history that fails on the job too, if only by the shorter timeout, would seem to catch anything. */
static int check_candidate(struct measuring *measuring, struct candidate *candidate)
{
    struct verdict verdict;
    if (candidate->was_checked)
        return 0;
    int64_t started = clock_elapsed();
    int status = play_on(measuring, NULL, candidate->history, &verdict);
    candidate->is_quick = clock_elapsed() - started < measuring->short_timeout.timeout / 4;
    candidate->was_checked = true;
    candidate->passes_on_job = status == 0 && !verdict.ending;
    return status < 0 ? -1 : 0;
}

static bool can_tell(const struct mutant *mutant, const struct candidate *candidate)
{
    if (candidate->was_checked && !candidate->passes_on_job)
        return false;
    return !mutant->needs_interruption || history_hazards(candidate->history) & (ONLY(CRASH) | ONLY(OVERLAP));
}

/* Plays up to so many more histories on it. */
static int play_until_caught(struct measuring *measuring, struct subject *subject, size_t most)
{
    struct campaign *campaign = measuring->campaign;
    qsort(measuring->candidates.items, measuring->candidates.count, sizeof(struct candidate),
          compare_candidates);
    LIST_EACH (candidate, &measuring->candidates) {
        bool *was_played = &subject->was_played[candidate->history - campaign->passed.items];
        struct verdict verdict;
        if (*was_played || !can_tell(subject->mutant, candidate))
            continue;
        if (!most-- || campaign_is_out_of_time(campaign))
            return 0;
        *was_played = true;
        int64_t timeout_at = clock_elapsed() + measuring->short_timeout.timeout;
        if (play_on(measuring, subject->mutant, candidate->history, &verdict) < 0)
            return -1;
        if (verdict.ending != ENDING_FAILURE)
            continue;
        bool may_have_timed_out = verdict.cause == CAUSE_JOB_FAILS && clock_elapsed() > timeout_at;
        if (check_candidate(measuring, candidate) != 0)
            return -1;
        if (candidate->passes_on_job && (candidate->is_quick || !may_have_timed_out)) {
            candidate->catches++;
            subject->fate = CAUGHT;
            return 0;
        }
    }
    subject->has_played_all = true;
    return 0;
}

/* The first history that passed, cut off after its first run: the seed, as a rule. */
static struct history first_run_of(const struct measuring *measuring)
{
    const struct history *first = measuring->campaign->passed.items;
    while (!is_of_model(measuring->campaign->stage.model, first))
        first++;
    struct history start = *first;
    for (start.count = 0; start.count < first->count && !step_is_run(&first->items[start.count]);)
        start.count++;
    return start;
}

static int play_first_round(struct measuring *measuring, struct subject *subject)
{
    struct history start = first_run_of(measuring);
    struct verdict verdict;
    int status = play_on(measuring, subject->mutant, &start, &verdict);
    if (status < 0)
        return -1;
    bool is_wrong = verdict.ending == ENDING_FAILURE && verdict.cause != CAUSE_JOB_FAILS;
    if (status > 0 || (verdict.ending && !is_wrong)) {
        subject->fate = INVALID;
        return 0;
    }
    subject->fate = ALIVE;
    subject->was_played = ARENA_ARRAY(measuring->campaign->arena, bool, measuring->campaign->passed.count);
    return play_until_caught(measuring, subject, FIRST_ROUND);
}

static size_t count_with_fate(const struct subject *subjects, size_t count, enum mutant_fate fate)
{
    size_t found = 0;
    for (size_t i = 0; i < count; i++)
        found += subjects[i].fate == fate;
    return found;
}

static int play_rounds(struct measuring *measuring, struct subject *subjects, size_t count)
{
    struct campaign *campaign = measuring->campaign;
    for (size_t i = 0; i < count && !campaign_is_out_of_time(campaign); i++) {
        campaign_show_progress(campaign, "breaking the job on purpose", i, count);
        if (play_first_round(measuring, &subjects[i]) != 0)
            return -1;
    }
    size_t last_play = measuring->plays + MAX_OF(MOST_EFFORT * measuring->candidates.count, LEAST_EFFORT);
    for (size_t i = 0; i < count; i++) {
        size_t waiting = count_with_fate(subjects + i, count - i, ALIVE);
        if (subjects[i].fate != ALIVE)
            continue;
        campaign_show_progress(campaign, "hunting the surviving faults", i, count);
        if (play_until_caught(measuring, &subjects[i],
                              (last_play - MIN_OF(measuring->plays, last_play)) / waiting) != 0)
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
                                       each->mutant->text, !each->has_played_all});
    out->mutants = out->survivors.count + count_with_fate(subjects, mutants->count, CAUGHT);
    out->invalid = count_with_fate(subjects, mutants->count, INVALID);
    out->untried = count_with_fate(subjects, mutants->count, UNTRIED);
    if (!out->mutants)
        out->gap = out->untried ? "--budget ran out" : "the job's SQL has nothing to change and still run";
    else if (mutants->shared.count)
        out->gap = arena_printf(arena, "no fault was put in %s, since the rebuild would have it too",
                                strings_join(arena, &mutants->shared, ", "));
}

static const char *find_obstacle(const struct measuring *measuring)
{
    const struct test_result *result = measuring->campaign->result;
    if (job_is_program(&result->project->jobs[INCREMENTAL]))
        return "the job is a command or a dbt model, and only SQL that Lockstep runs itself can be changed";
    if (result->verdict == TEST_FAIL)
        return "the job fails as it is";
    return measuring->candidates.count ? NULL : "no history passed";
}

int campaign_measure_strength(struct campaign *campaign)
{
    const struct rig_job *job = &campaign->stage.rig.jobs[INCREMENTAL];
    struct strength *strength = &campaign->result->strength;
    struct measuring measuring = {campaign, rig_sql_of(&campaign->stage.rig), .short_timeout = *job->spec};
    gather_candidates(&measuring);
    *strength = (struct strength){.was_asked = true, .gap = find_obstacle(&measuring)};
    if (strength->gap)
        return 0;
    measuring.short_timeout.timeout =
        MIN_OF(job->spec->timeout, MAX_OF(LEAST_TIMEOUT, TIMEOUT_IN_RUNS * job->longest_run));
    struct mutants mutants = mutants_make(stage_read_pieces(&campaign->stage), campaign->arena);
    struct subject *subjects = ARENA_ARRAY(campaign->arena, struct subject, mutants.count);
    for (size_t i = 0; i < mutants.count; i++)
        subjects[i].mutant = &mutants.items[i];
    int status = play_rounds(&measuring, subjects, mutants.count);
    rig_close(&measuring.sibling);
    campaign->stage.rig.options.sql = NULL;
    sum_up(subjects, &mutants, campaign->arena, strength);
    return status;
}
