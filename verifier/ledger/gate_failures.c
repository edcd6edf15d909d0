/* The gate's condition on failures that a later test did not meet again.
 *
 * Another seed, day or depth plays other histories, and passing those mends nothing. So a failure stands,
 * while the fingerprint does, until its own history has passed or it is accepted. */
#include "common/base/map.h"
#include "verifier/ledger/checklist.h"

#include <stdlib.h>

struct review {
    struct checklist *checklist;
    struct map passed;       /* digests of histories, in the runs gone through so far */
    struct strings standing; /* their scenarios */
    struct condition condition;
};

static bool has_passed(const struct review *review, const struct recorded_symptom *symptom)
{
    LIST_EACH (digest, &symptom->histories)
        if (map_find(&review->passed, *digest, strlen(*digest)))
            return true;
    return false;
}

static const struct recorded_symptom *standing_symptom(struct review *review,
                                                       const struct recorded_finding *finding)
{
    LIST_EACH (symptom, finding)
        if (!has_passed(review, symptom) && !checklist_accept(review->checklist, finding, symptom))
            return symptom;
    return NULL;
}

static void review_finding(struct review *review, const struct run *run,
                           const struct recorded_finding *finding)
{
    struct arena *arena = review->checklist->arena;
    struct condition *condition = &review->condition;
    const struct recorded_symptom *symptom = standing_symptom(review, finding);
    if (!symptom)
        return;
    const char *scenario = arena_text(arena, finding->scenario ? finding->scenario : "SCENARIO.yml");
    strings_add_once(arena, &review->standing, scenario);
    if (condition->status == CONDITION_MET) {
        struct strings hazards = hazard_set_names(arena, symptom->hazards);
        condition->status = CONDITION_MISSING; /* as for any acceptance that has lapsed */
        condition->finding =
            arena_printf(arena, "%s after %s, found at %s", symptom->cause ? symptom->cause : "a fault",
                         strings_join(arena, &hazards, " and "), instant_words(arena, run->at));
        condition->result = arena_text(arena, finding->result);
        if (finding->result)
            condition->finding = arena_printf(arena, "%s: %s", finding->result, condition->finding);
        condition->remedy = arena_printf(arena,
                                         "Mend the job, or list the finding under accept. If the fault lay "
                                         "elsewhere, let its scenario pass: `lockstep test %s`.",
                                         text_for_shell(arena, scenario));
    }
    if (!finding->accepted)
        condition->status = CONDITION_FAILED;
}

static void review_test(struct review *review, const struct run *run, const struct run_record *record)
{
    struct checklist *checklist = review->checklist;
    if (record->test.names_histories) {
        LIST_EACH (finding, &record->test.findings)
            review_finding(review, run, finding);
    } else if (run->outcome == VERDICT_WRONG) {
        checklist_except(checklist, EXCEPTION_NOT_RECORDED,
                         arena_printf(checklist->arena, "a %s that failed", record->kind),
                         "an older lockstep ran it, so whether that history has passed since is not known");
    }
}

static void note_passes(struct review *review, const struct run *run, const struct recorded_test *test)
{
    /* It would clear every failure until that date. */
    if (run->at > review->checklist->now + CLOCK_SLACK)
        return;
    LIST_EACH (digest, &test->passed)
        map_enter(review->checklist->arena, &review->passed, *digest, strlen(*digest), 1);
}

static int newest_first(const void *first, const void *second)
{
    const struct run *a = first, *b = second;
    return a->at != b->at ? (a->at < b->at) - (a->at > b->at) : strcmp(b->id, a->id);
}

static int list_tests(struct checklist *checklist, struct runs *out)
{
    static const char *const kinds[] = {RUN_TEST, RUN_SCENARIO};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        struct runs runs;
        if (ledger_list(checklist->ledger, (struct run_filter){checklist->gate->project->name, kinds[i]},
                        checklist->arena, &runs, checklist->err) != 0)
            return -1;
        LIST_EACH (run, &runs)
            if (checklist_is_current(checklist, run))
                LIST_ADD(checklist->arena, out, *run);
    }
    if (out->count)
        qsort(out->items, out->count, sizeof *out->items, newest_first);
    return 0;
}

int check_standing_failures(struct checklist *checklist, const struct run *judged)
{
    struct review review = {checklist,
                            .condition = {"failures", "No other failure stands", CONDITION_MET, "none"}};
    struct held_record held = {0};
    struct runs tests = {0};
    if (list_tests(checklist, &tests) != 0)
        return -1;
    LIST_EACH (run, &tests) {
        if (ledger_read(checklist->ledger, run, &held, checklist->err) != 0)
            return -1;
        if (!judged || !text_same(run->id, judged->id))
            review_test(&review, run, held.record);
        note_passes(&review, run, &held.record->test);
    }
    held_record_free(&held);
    if (review.standing.count > 1)
        review.condition.finding = arena_printf(checklist->arena, "%s, and %zu more",
                                                review.condition.finding, review.standing.count - 1);
    if (tests.count)
        checklist_add(checklist, review.condition);
    return 0;
}
