/* The gate's condition on live changes that the project rules out. No test tried them, so one that is seen
 * stands for as long as the project says the same of its sources. */
#include "verifier/ledger/clean_row.h"

#define COUNTED_HAZARDS (ONLY(CORRECT) | ONLY(DELETE) | ONLY(REPLAY))

struct review {
    struct checklist *checklist;
    struct condition condition;
    struct strings warned; /* a source and a hazard each */
};

static void review_contradiction(struct review *review, const struct contradiction *found, int64_t at)
{
    struct checklist *checklist = review->checklist;
    struct arena *arena = checklist->arena;
    const char *name = hazard_names[found->hazard];
    const char *subject = arena_printf(arena, "%s %s", found->source, name);
    bool shuts = found->proved && !checklist->gate->project->gate.waivers[found->hazard];
    if (shuts ? review->condition.status != CONDITION_MET
              : strings_find(&review->warned, subject) != NOT_FOUND)
        return;
    const char *words =
        arena_printf(arena, "by %s, %s", instant_words(arena, at), contradiction_words(arena, found));
    LIST_ADD(arena, &review->warned, subject);
    if (shuts) {
        review->condition.status = CONDITION_MISSING;
        review->condition.finding = words;
        review->condition.remedy = "List under never only what cannot happen, and run `lockstep test` again.";
    } else {
        LIST_ADD(arena, &checklist->gate->warnings,
                 arena_printf(arena, "%s, so no test has tried one", words));
    }
}

static int review_records(struct review *review)
{
    struct checklist *checklist = review->checklist;
    const struct gate *gate = checklist->gate;
    struct held_record held = {0};
    struct runs runs;
    if (ledger_list(checklist->ledger,
                    (struct run_filter){gate->project->name, RUN_SHADOW, .contradicting = true},
                    checklist->arena, &runs, checklist->err) != 0)
        return -1;
    LIST_EACH (run, &runs) {
        if (ledger_read(checklist->ledger, run, &held, checklist->err) != 0)
            return -1;
        if (!fingerprints_share_part(&held.record->fingerprint, &gate->fingerprint, PART_SOURCES))
            continue;
        LIST_EACH (found, &held.record->contradictions)
            review_contradiction(review, found, run->at);
    }
    held_record_free(&held);
    return 0;
}

/* Runs that were recorded apart, or by an older lockstep, name no contradiction. Their totals may show one.
 */
static int review_totals(struct review *review)
{
    struct checklist *checklist = review->checklist;
    const struct gate *gate = checklist->gate;
    const struct run *runs = gate->shadow_runs.items;
    const struct run_record *first, *last;
    struct contradictions found = {0};
    if (ledger_record(checklist->ledger, &gate->row[gate->clean_runs - 1], &first, checklist->err) != 0 ||
        ledger_record(checklist->ledger, &runs[0], &last, checklist->err) != 0)
        return -1;
    LIST_EACH (spec, &gate->project->sources) {
        const struct source_counts *now = record_source(last, spec->name);
        int64_t growth[TOTALS], events[EVENTS] = {0};
        if (!now && (spec->never & COUNTED_HAZARDS))
            checklist_except(
                checklist, EXCEPTION_NOT_RECORDED,
                arena_printf(checklist->arena, "what reached %s", spec->name),
                "the last shadow run did not count it, so a change listed under never would go unseen");
        if (!now || !counts_growth(record_source(first, spec->name), now, growth))
            continue;
        counts_interpret(spec, growth, events);
        counts_find_contradictions(spec, SPAN_OF_RUNS, growth, events, checklist->arena, &found);
    }
    LIST_EACH (contradiction, &found) {
        contradiction->proved &= record_tells_progress(first); /* older evidence keeps its own rules */
        review_contradiction(review, contradiction, runs[0].at);
    }
    return 0;
}

int check_never(struct checklist *checklist)
{
    const struct gate *gate = checklist->gate;
    struct review review = {
        checklist, {.title = "Nothing listed under never was seen live", .finding = "none is proved"}};
    hazard_set never = 0;
    LIST_EACH (source, &gate->project->sources)
        never |= source->never;
    if (!(never & COUNTED_HAZARDS) || !gate->shadow_runs.count)
        return 0;
    if (review_records(&review) != 0 || (gate->clean_runs && review_totals(&review) != 0))
        return -1;
    checklist_add_rule(checklist, RULE_NEVER, review.condition);
    return 0;
}
