/* The gate's conditions on `lockstep test`. */
#include "verifier/ledger/checklist.h"

#define REQUIRED_HAZARDS (ONLY(CORRECT) | ONLY(REPLAY) | ONLY(RERUN) | ONLY(CRASH))

static const struct acceptance *acceptance_today(const struct checklist *checklist, const json_t *finding)
{
    const char *today = date_text(checklist->arena, checklist->now);
    const json_t *hazards = record_get(finding, "hazards");
    LIST_EACH (acceptance, &checklist->gate->project->accepted)
        for (size_t i = 0; i < json_array_size(hazards); i++)
            if (text_same(json_string_value(json_array_get(hazards, i)), hazard_names[acceptance->hazard]) &&
                (acceptance->cause == CAUSES ||
                 text_same(record_text(finding, "cause"), cause_names[acceptance->cause])) &&
                strcmp(today, acceptance->expires) <= 0)
                return acceptance;
    return NULL;
}

/* The findings of a test that passed were all accepted then, which they may no longer be. */
static size_t count_lapsed(struct checklist *checklist, const json_t *findings)
{
    size_t lapsed = 0;
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);
        const struct acceptance *acceptance = acceptance_today(checklist, finding);
        lapsed += !acceptance;
        if (acceptance)
            checklist_except(checklist, "accepted", hazard_names[acceptance->hazard],
                             arena_printf(checklist->arena, "%s, until %s: %s", record_text(finding, "cause"),
                                          acceptance->expires, acceptance->reason));
    }
    return lapsed;
}

static void check_verdict(struct checklist *checklist, const struct run *run, const json_t *record)
{
    static const char name[] = "test", title[] = "The last test passed";
    const char *when = instant_words(checklist->arena, run->at);
    size_t lapsed =
        run->outcome == VERDICT_CLEAN ? count_lapsed(checklist, record_get(record, "findings")) : 0;
    if (run->outcome == VERDICT_WRONG)
        checklist_add(checklist, name, title, CONDITION_FAILED,
                      "Mend the job, and run `lockstep test` again.", "it failed at %s", when);
    else if (run->outcome != VERDICT_CLEAN)
        checklist_add(checklist, name, title, CONDITION_MISSING, "Run `lockstep test` to a verdict.",
                      "it %s at %s", run->outcome == VERDICT_ERROR ? "ended in an error" : "was inconclusive",
                      when);
    else if (run->at > checklist->now + CLOCK_SLACK) /* it would hide any test that failed before then */
        checklist_add(checklist, name, title, CONDITION_MISSING, CLOCK_REMEDY, "it is dated %s from now",
                      duration_roughly(checklist->arena, run->at - checklist->now));
    else if (lapsed)
        checklist_add(checklist, name, title, CONDITION_MISSING,
                      "Mend the job and run `lockstep test` again, or renew the acceptance.",
                      "it passed with %s, no longer accepted",
                      text_counted(checklist->arena, lapsed, "finding"));
    else
        checklist_add(checklist, name, title, CONDITION_MET, NULL, "at %s, with %s", when,
                      text_counted(checklist->arena,
                                   (uint64_t)MAX_OF(record_number(record, "comparisons"), 0), "comparison"));
    checklist_except_clock(checklist, record, "the last test");
}

static void check_hazard(struct checklist *checklist, enum hazard hazard, const json_t *record)
{
    struct arena *arena = checklist->arena;
    const char *name = hazard_names[hazard], *waiver = checklist->gate->project->gate.waivers[hazard];
    const json_t *result = record_get(record_get(record, "hazards"), name);
    const char *status = record_text(result, "status"), *reason = record_text(result, "reason");
    bool ruled_out = text_same(status, "ruled_out"), failed = text_same(status, "fail"),
         accepted = json_is_true(record_get(result, "accepted")), passed = text_same(status, "pass"),
         uncovered = text_same(status, "not_covered");
    if (ruled_out && (HAZARD_BIT(hazard) & DEFAULT_HAZARDS))
        checklist_except(checklist, "ruled_out", name, reason);
    if (waiver)
        checklist_except(checklist, "waived", name, waiver);
    else if (uncovered && !(HAZARD_BIT(hazard) & REQUIRED_HAZARDS))
        checklist_except(checklist, "not_covered", name, reason);
    if (!(HAZARD_BIT(hazard) & REQUIRED_HAZARDS) || !record)
        return;
    checklist_add(
        checklist, name, arena_printf(arena, "It covered %s", name),
        failed && !accepted ? CONDITION_FAILED : met_if(passed || failed || ruled_out || waiver),
        failed ? NULL
               : arena_printf(arena, "Let the test reach %s, or write gate: {waive: {%s: WHY}}.", name, name),
        "%s",
        passed      ? text_counted(arena, (uint64_t)MAX_OF(record_number(result, "runs"), 0), "run")
        : failed    ? (accepted ? "with an accepted finding" : "and failed")
        : ruled_out ? "ruled out"
        : waiver    ? "waived"
                    : arena_printf(arena, "not covered: %s", reason ? reason : "no reason is recorded"));
}

int check_test_evidence(struct checklist *checklist)
{
    const struct project *project = checklist->gate->project;
    struct run_filter filter = {project->name, RUN_TEST, checklist->gate->fingerprint.whole, .limit = 1};
    struct runs runs;
    json_t *record = NULL;
    if (ledger_list(checklist->ledger, filter, checklist->arena, &runs, checklist->err) != 0 ||
        (runs.count ? ledger_record(checklist->ledger, &runs.items[0], &record, checklist->err)
                    : ledger_latest(checklist->ledger, (struct run_filter){project->name, RUN_TEST}, &record,
                                    checklist->err)) != 0)
        return -1;
    if (runs.count)
        check_verdict(checklist, &runs.items[0], record);
    else
        checklist_add(checklist, "test", "The last test passed", CONDITION_MISSING, "Run `lockstep test`.",
                      "%s",
                      record ? arena_printf(checklist->arena, "none since %s",
                                            checklist_changes_since(checklist, record))
                             : "none is recorded");
    for (enum hazard hazard = 0; hazard < HAZARDS; hazard++)
        check_hazard(checklist, hazard, runs.count && runs.items[0].outcome != VERDICT_ERROR ? record : NULL);
    LIST_EACH (source, &project->sources) {
        for (enum hazard hazard = 0; hazard < HAZARDS; hazard++) {
            const json_t *result =
                runs.count ? record_get(record_get(record, "hazards"), hazard_names[hazard]) : NULL;
            if (source->within[hazard] != UNBOUNDED)
                checklist_except(checklist, "bounded", hazard_names[hazard],
                                 arena_printf(checklist->arena, "in %s, to %s behind the newest event",
                                              source->name,
                                              duration_words(checklist->arena, source->within[hazard])));
            if ((source->never & HAZARD_BIT(hazard)) &&
                !text_same(record_text(result, "status"), "ruled_out"))
                checklist_except(checklist, "ruled_out", hazard_names[hazard],
                                 arena_printf(checklist->arena, "for %s: listed under never", source->name));
        }
    }
    return 0;
}
