/* The gate's conditions on `lockstep test`. */
#include "verifier/ledger/checklist.h"

/* The hazards that keep the gate shut until they are tested, each with its line in the checklist. */
static const char *const required[HAZARDS] = {
    [HAZARD_CORRECT] = "Corrections were tested",
    [HAZARD_REPLAY] = "Replays were tested",
    [HAZARD_RERUN] = "Reruns were tested",
    [HAZARD_CRASH] = "Crashes were tested",
};

static const struct condition test_passed = {"test", "The last test passed", CONDITION_MISSING};

/* The findings of a test that passed were all accepted then, which they may no longer be. */
static size_t count_lapsed(struct checklist *checklist, const struct recorded_test *test)
{
    size_t lapsed = 0;
    LIST_EACH (finding, &test->findings)
        lapsed += !checklist_accept(checklist, finding, &finding->whole);
    return lapsed;
}

static const char *first_wrong_in(struct arena *arena, const struct recorded_test *test)
{
    LIST_EACH (finding, &test->findings)
        if (!finding->accepted)
            return arena_text(arena, finding->result);
    return NULL;
}

static void check_verdict(struct checklist *checklist, const struct run *run,
                          const struct recorded_test *test)
{
    struct arena *arena = checklist->arena;
    struct condition condition = test_passed;
    const char *when = instant_words(arena, run->at);
    size_t lapsed = run->outcome == VERDICT_CLEAN ? count_lapsed(checklist, test) : 0;
    if (run->outcome == VERDICT_WRONG) {
        condition.status = CONDITION_FAILED;
        condition.finding = arena_printf(arena, "it failed at %s", when);
        condition.remedy = "Mend the job, and run `lockstep test` again.";
        condition.result = first_wrong_in(arena, test);
        if (condition.result)
            condition.finding = arena_printf(arena, "%s, in %s", condition.finding, condition.result);
    } else if (run->outcome != VERDICT_CLEAN) {
        condition.finding =
            arena_printf(arena, "it %s at %s",
                         run->outcome == VERDICT_ERROR ? "ended in an error" : "was inconclusive", when);
        condition.remedy = "Run `lockstep test` to a verdict.";
    } else if (run->at > checklist->now + CLOCK_SLACK) { /* it would hide any test that failed before then */
        condition.finding =
            arena_printf(arena, "it is dated %s from now", duration_roughly(arena, run->at - checklist->now));
        condition.remedy = CLOCK_REMEDY;
    } else if (lapsed) {
        condition.finding = arena_printf(arena, "it passed with %s, no longer accepted",
                                         text_counted(arena, lapsed, "finding"));
        condition.remedy = "Mend the job and run `lockstep test` again, or renew the acceptance.";
    } else {
        condition.status = CONDITION_MET;
        condition.finding =
            arena_printf(arena, "at %s, with %s", when,
                         text_counted(arena, (uint64_t)MAX_OF(test->comparisons, 0), "comparison"));
    }
    checklist_add(checklist, condition);
}

/* No whole test has the project's fingerprint. `partial` says what the latest one there lacked, or is NULL.
 */
static int check_untested(struct checklist *checklist, const char *partial)
{
    struct condition condition = test_passed;
    const struct run_record *older;
    if (ledger_latest(checklist->ledger, (struct run_filter){checklist->gate->project->name, RUN_TEST},
                      &older, checklist->err) != 0)
        return -1;
    condition.finding = "none is recorded";
    condition.remedy = "Run `lockstep test`.";
    if (partial) {
        condition.finding = arena_printf(checklist->arena, "only a part of it was run: %s", partial);
        condition.remedy = "Run `lockstep test` without --depth, --histories or --budget.";
    } else if (older) {
        condition.finding =
            arena_printf(checklist->arena, "none since %s", checklist_changes_since(checklist, older));
    }
    checklist_add(checklist, condition);
    return 0;
}

static void require_hazard(struct checklist *checklist, enum hazard hazard,
                           const struct recorded_hazard *result)
{
    struct arena *arena = checklist->arena;
    const char *name = hazard_names[hazard];
    struct condition condition = {name, required[hazard], CONDITION_MET};
    if (result->outcome == RECORDED_PASS) {
        condition.finding = text_counted(arena, (uint64_t)MAX_OF(result->runs, 0), "run");
    } else if (result->outcome == RECORDED_FAIL && result->accepted) {
        condition.finding = "with an accepted finding";
    } else if (result->outcome == RECORDED_FAIL) {
        condition.status = CONDITION_FAILED;
        condition.finding = "and the job failed";
    } else if (result->outcome == RECORDED_RULED_OUT) {
        condition.finding = "ruled out";
    } else if (checklist->gate->project->gate.waivers[hazard]) {
        condition.finding = "waived";
    } else {
        condition.status = CONDITION_MISSING;
        condition.finding =
            arena_printf(arena, "not covered: %s", result->reason ? result->reason : "no reason is recorded");
        condition.remedy =
            arena_printf(arena, "Let the test reach %s, or write gate: {waive: {%s: WHY}}.", name, name);
    }
    checklist_add(checklist, condition);
}

/* One that is listed under never is told as ruled out. */
static bool is_untried(const struct checklist *checklist, enum hazard hazard,
                       const struct recorded_hazard *result)
{
    LIST_EACH (source, &checklist->gate->project->sources)
        if (hazard_in(hazard, source->never))
            return false;
    return result->outcome == RECORDED_RULED_OUT || result->outcome == RECORDED_ABSENT;
}

/* `test` is NULL if none ran to its end. */
static void check_hazard(struct checklist *checklist, enum hazard hazard, const struct recorded_test *test)
{
    const char *name = hazard_names[hazard], *waiver = checklist->gate->project->gate.waivers[hazard];
    bool by_default = HAZARD_BIT(hazard) & DEFAULT_HAZARDS;
    if (test && by_default && test->hazards[hazard].outcome == RECORDED_RULED_OUT)
        checklist_except(checklist, EXCEPTION_RULED_OUT, name, test->hazards[hazard].reason);
    if (waiver)
        checklist_except(checklist, EXCEPTION_WAIVED, name, waiver);
    if (!test)
        return;
    const struct recorded_hazard *result = &test->hazards[hazard];
    if (required[hazard])
        require_hazard(checklist, hazard, result);
    else if (!waiver && result->outcome == RECORDED_NOT_COVERED)
        checklist_except(checklist, EXCEPTION_NOT_COVERED, name, result->reason);
    else if (!waiver && result->outcome == RECORDED_ABSENT && by_default)
        checklist_except(checklist, EXCEPTION_NOT_COVERED, name,
                         "the last test has no result for it; run `lockstep test` again");
    else if (!waiver && !by_default && is_untried(checklist, hazard, result))
        checklist_except(checklist, EXCEPTION_NOT_TRIED, name,
                         result->reason ? result->reason : "opt-in: list it under also");
}

/* What a source's own settings keep out of every test. */
static void note_source_limits(struct checklist *checklist, const struct source_spec *source,
                               const struct recorded_test *test)
{
    struct arena *arena = checklist->arena;
    if (source->largest_batch)
        checklist_except(checklist, EXCEPTION_BOUNDED, hazard_names[HAZARD_VOLUME],
                         arena_printf(arena, "in %s, to %s a batch", source->name,
                                      text_counted(arena, source->largest_batch, "change")));
    for (enum hazard hazard = 0; hazard < HAZARDS; hazard++) {
        bool noted = test && test->hazards[hazard].outcome == RECORDED_RULED_OUT;
        if (source->within[hazard] != UNBOUNDED)
            checklist_except(checklist, EXCEPTION_BOUNDED, hazard_names[hazard],
                             arena_printf(arena, "in %s, to %s %s", source->name,
                                          duration_words(arena, source->within[hazard]),
                                          hazard_bound_words(hazard)));
        if ((source->never & HAZARD_BIT(hazard)) && !noted)
            checklist_except(checklist, EXCEPTION_RULED_OUT, hazard_names[hazard],
                             arena_printf(arena, "for %s: listed under never", source->name));
    }
}

static void note_goal(struct checklist *checklist, const struct recorded_goal *goal)
{
    struct arena *arena = checklist->arena;
    const char *place = arena_printf(arena, "%s:%lld", goal->file ? goal->file : "", (long long)goal->line);
    const char *text = goal->text ? goal->text : "";
    if (goal->needs)
        checklist_except(checklist, EXCEPTION_NOT_REACHED, place,
                         arena_printf(arena, "never seen: %s, for %s", goal->needs, text));
    else
        checklist_except(checklist, EXCEPTION_NOT_WATCHED, place, text);
}

static void note_reach(struct checklist *checklist, const struct recorded_reach *reach)
{
    LIST_EACH (goal, &reach->unreached)
        note_goal(checklist, goal);
    LIST_EACH (goal, &reach->unwatched)
        note_goal(checklist, goal);
    if (reach->gap)
        checklist_except(checklist, EXCEPTION_NOT_WATCHED, "goals in the SQL", reach->gap);
}

static int check_last_test(struct checklist *checklist, const struct run *run,
                           const struct recorded_test **finished)
{
    const struct run_record *record;
    if (ledger_record(checklist->ledger, run, &record, checklist->err) != 0)
        return -1;
    checklist->gate->test = record;
    check_verdict(checklist, run, &record->test);
    checklist_except_clock(checklist, record, "the last test");
    if (run->outcome == VERDICT_CLEAN && !record->test.names_histories)
        checklist_except(checklist, EXCEPTION_NOT_RECORDED, "the last test's effort",
                         "an older lockstep ran it, so it is taken for the whole test");
    if (run->outcome == VERDICT_CLEAN)
        note_reach(checklist, &record->test.reach);
    LIST_EACH (name, &record->test.unchanged) {
        checklist->result = arena_text(checklist->arena, *name);
        checklist_except(checklist, EXCEPTION_UNCHANGED, "its changes",
                         "no history of the last test changed its rebuild, so a source may be missing");
    }
    checklist->result = NULL;
    LIST_EACH (table, &record->test.unverified)
        checklist_except(
            checklist, EXCEPTION_UNVERIFIED, *table,
            "this table was not verified: the rebuild took it from the job, under rebuild.trusts");
    if (run->outcome != VERDICT_ERROR)
        *finished = &record->test;
    return 0;
}

struct deciding_test {
    const struct run *run; /* or NULL */
    const char *partial;   /* what the latest that was passed over lacked */
};

/* The latest decides, but a part of the test cannot pass for the whole. */
static int find_deciding_test(struct checklist *checklist, struct deciding_test *out)
{
    struct runs runs;
    struct held_record held = {0};
    int status = ledger_list(checklist->ledger, (struct run_filter){checklist->gate->project->name, RUN_TEST},
                             checklist->arena, &runs, checklist->err);
    for (size_t i = 0; status == 0 && !out->run && i < runs.count; i++) {
        const struct run *run = &runs.items[i];
        if (!checklist_is_current(checklist, run))
            continue;
        status = ledger_read(checklist->ledger, run, &held, checklist->err);
        if (status != 0 || run->outcome != VERDICT_CLEAN || !held.record->test.partial)
            out->run = run;
        else if (!out->partial)
            out->partial = arena_text(checklist->arena, held.record->test.partial);
    }
    held_record_free(&held);
    return status;
}

/* Without dbt's graph, a fingerprint covers only the project's own models and macros. */
static void note_missing_graph(struct checklist *checklist, const struct run *test)
{
    const struct dbt_spec *dbt = &checklist->gate->project->jobs[INCREMENTAL].dbt;
    static const char subject[] = "an edit to a dbt package, seed or snapshot";
    if (dbt->why_no_graph)
        checklist_except(checklist, EXCEPTION_NOT_RECORDED, subject,
                         arena_printf(checklist->arena, "dbt gives no graph here: %s", dbt->why_no_graph));
    else if (dbt->graph && test && !map_find(&checklist->graph_is_same, test->id, strlen(test->id)))
        checklist_except(checklist, EXCEPTION_NOT_RECORDED, subject,
                         "the last test did not record dbt's graph; run it again");
}

int check_test_evidence(struct checklist *checklist)
{
    const struct project *project = checklist->gate->project;
    const struct recorded_test *test = NULL;
    struct deciding_test last = {0};
    if (find_deciding_test(checklist, &last) != 0)
        return -1;
    int status =
        last.run ? check_last_test(checklist, last.run, &test) : check_untested(checklist, last.partial);
    if (status != 0 || check_standing_failures(checklist, last.run) != 0)
        return -1;
    note_missing_graph(checklist, last.run);
    for (enum hazard hazard = 0; hazard < HAZARDS; hazard++)
        check_hazard(checklist, hazard, test);
    LIST_EACH (source, &project->sources)
        note_source_limits(checklist, source, test);
    return 0;
}

int test_had_passed(struct checklist *checklist, int64_t by, bool *out)
{
    struct run_filter passed = {checklist->gate->project->name, RUN_TEST, VERDICT_BIT(VERDICT_CLEAN)};
    struct held_record held = {0};
    struct runs runs;
    int status = ledger_list(checklist->ledger, passed, checklist->arena, &runs, checklist->err);
    *out = false;
    for (size_t i = 0; status == 0 && !*out && i < runs.count; i++) {
        if (runs.items[i].at > by || !checklist_is_current(checklist, &runs.items[i]))
            continue;
        status = ledger_read(checklist->ledger, &runs.items[i], &held, checklist->err);
        *out = status == 0 && !held.record->test.partial;
    }
    held_record_free(&held);
    return status;
}
