/* The gate's conditions on the row of clean shadow runs: its length, its span and its age. */
#include "verifier/ledger/changes.h"
#include "verifier/ledger/clean_row.h"
#include "verifier/ledger/coverage.h"

static bool is_current(const struct checklist *checklist, size_t index)
{
    const struct runs *runs = &checklist->gate->shadow_runs;
    return index < runs->count && checklist_is_current(checklist, &runs->items[index]);
}

/* The newest run, among the first `count`, to know that something else was deployed. NULL if there is none.
 */
static int find_deployed_unlike(struct checklist *checklist, size_t count, const char *digest,
                                const struct run_record **out)
{
    const struct gate *gate = checklist->gate;
    struct run_filter filter = {gate->project->name, RUN_SHADOW,
                                .oldest = &gate->shadow_runs.items[count - 1], .deployed_unlike = digest};
    return ledger_latest(checklist->ledger, filter, out, checklist->err);
}

/* Shortens *count to the runs since production last changed, and says in *change how it did. */
static int stop_at_redeployment(struct checklist *checklist, size_t *count, const char **change)
{
    const struct gate *gate = checklist->gate;
    const struct run_record *latest, *other = NULL;
    if (find_deployed_unlike(checklist, *count, "", &latest) != 0 ||
        (latest && find_deployed_unlike(checklist, *count, latest->deployment.digest, &other) != 0))
        return -1;
    if (!latest || !text_same(latest->id, gate->shadow_runs.items[0].id))
        checklist_except(checklist, EXCEPTION_NOT_RECORDED, "what is deployed",
                         "the last shadow run has no digest of the live views, triggers and routines");
    else if (latest->deployment.unseen)
        checklist_except(checklist, EXCEPTION_NOT_RECORDED, "some of what is deployed",
                         latest->deployment.unseen);
    for (size_t i = 0; other && i < *count; i++) {
        if (!text_same(gate->shadow_runs.items[i].id, other->id))
            continue;
        struct changes changes =
            changes_since(checklist->arena, other, &latest->fingerprint, &latest->deployment);
        *change =
            changes_any(&changes) ? changes_words(checklist->arena, &changes) : "what is deployed changed";
        *count = i;
    }
    return 0;
}

/* Runs on empty results at the start of the row show nothing. */
static size_t count_from_first_rows(const struct run *runs, size_t count)
{
    size_t with_rows = count;
    while (with_rows && !runs[with_rows - 1].agreed_rows)
        with_rows--;
    return with_rows ? with_rows : count;
}

static const char *ending_of(const struct run *run)
{
    static const char *const endings[VERDICTS] = {"a run on empty results", "a difference", "an error",
                                                  "an inconclusive run"};
    return run->comparison == run->outcome ? endings[run->outcome] : "a failed check";
}

/* What came before the row of clean runs, which is at that place among all the runs, as " since …". */
static int describe_start(struct checklist *checklist, size_t place, const char **out)
{
    struct arena *arena = checklist->arena;
    const struct gate *gate = checklist->gate;
    const struct run_record *record;
    *out = "";
    if (place == gate->shadow_runs.count)
        return 0;
    const struct run *before = &gate->shadow_runs.items[place];
    if (ledger_record(checklist->ledger, before, &record, checklist->err) != 0)
        return -1;
    const char *where = record->first_wrong ? arena_printf(arena, " in %s", record->first_wrong) : "";
    if (is_current(checklist, place))
        *out = arena_printf(arena, " since %s%s at %s", ending_of(before), where,
                            instant_words(arena, before->at));
    else
        *out = arena_printf(arena, " since %s", checklist_changes_since(checklist, record));
    return 0;
}

/* Makes the row of the whole ones among the first `count` runs. Returns the place of the run before it. */
static size_t make_row(struct checklist *checklist, size_t count)
{
    struct gate *gate = checklist->gate;
    const struct run *runs = gate->shadow_runs.items;
    struct run *row = ARENA_ARRAY(checklist->arena, struct run, count);
    size_t whole = 0;
    for (size_t i = 0; i < count; i++) {
        if (!runs[i].is_rotated)
            row[whole++] = runs[i];
        gate->rotated_runs += !whole;
    }
    gate->row = row;
    gate->clean_runs = count_from_first_rows(row, whole);
    gate->span = whole ? row[0].at - row[gate->clean_runs - 1].at : 0;
    for (size_t i = 0; gate->clean_runs < whole && i < count; i++)
        if (text_same(runs[i].id, row[gate->clean_runs].id))
            return i;
    return count;
}

static int count_clean_runs(struct checklist *checklist, const char **since)
{
    struct gate *gate = checklist->gate;
    const struct run *runs = gate->shadow_runs.items;
    const char *redeployment = NULL;
    size_t count = 0;
    while (is_current(checklist, count) && runs[count].outcome == VERDICT_CLEAN)
        count++;
    bool heeds_deployment = count && !gate->project->gate.rule_waivers[RULE_DEPLOYED];
    if (heeds_deployment && stop_at_redeployment(checklist, &count, &redeployment) != 0)
        return -1;
    size_t place = make_row(checklist, count);
    if (!redeployment || place < count)
        return describe_start(checklist, place, since);
    *since = arena_printf(checklist->arena, " since %s", redeployment);
    return 0;
}

/* Takes each result's outcome from the last run, and gives the first that was wrong, or NULL. */
static int read_outcomes(struct checklist *checklist, const char **first_wrong)
{
    struct gate *gate = checklist->gate;
    struct held_record held = {0};
    *first_wrong = NULL;
    if (!gate->results.count || !is_current(checklist, 0))
        return 0;
    if (ledger_read(checklist->ledger, gate->shadow_runs.items, &held, checklist->err) != 0)
        return -1;
    LIST_EACH (result, &gate->results) {
        const struct run_record *own = record_result(held.record, result->name);
        struct run run = {.outcome = VERDICTS};
        if (own)
            run_narrow(&run, own);
        result->outcome = run.outcome;
        result->is_met &= run.outcome != VERDICT_WRONG;
    }
    *first_wrong = arena_text(checklist->arena, held.record->first_wrong);
    held_record_free(&held);
    return 0;
}

static void check_row(struct checklist *checklist, const char *since, const char *first_wrong)
{
    struct arena *arena = checklist->arena;
    const struct gate *gate = checklist->gate;
    const struct run *last = gate->shadow_runs.items;
    size_t wanted = gate->project->gate.runs;
    struct condition condition = {
        "runs", arena_printf(arena, "%s in a row", text_counted(arena, wanted, "clean shadow run"))};
    if (is_current(checklist, 0) && last->outcome == VERDICT_WRONG) {
        condition.status = CONDITION_FAILED;
        condition.finding =
            arena_printf(arena, "the last, at %s, %s", instant_words(arena, last->at),
                         last->comparison == VERDICT_WRONG ? "found a difference" : "failed a check");
        if (first_wrong)
            condition.finding = arena_printf(arena, "%s, first in %s", condition.finding, first_wrong);
        condition.result = first_wrong;
        condition.remedy = "`lockstep history` shows what is wrong.";
    } else {
        size_t lacking = wanted - MIN_OF(gate->clean_runs, wanted);
        condition.status = met_if(!lacking);
        condition.finding = arena_printf(
            arena, "%s%s", gate->clean_runs ? text_count(arena, gate->clean_runs) : "none", since);
        condition.remedy =
            arena_printf(arena, "Run `lockstep shadow` %s%s.", text_counted(arena, lacking, "more time"),
                         gate->rotated_runs ? ", without --rotate" : "");
    }
    checklist_add(checklist, condition);
}

static void check_span(struct checklist *checklist)
{
    struct arena *arena = checklist->arena;
    const struct gate *gate = checklist->gate;
    size_t days = gate->project->gate.days;
    int64_t lacking = (int64_t)days * DAY - gate->span;
    struct condition condition = {"days",
                                  arena_printf(arena, "They span %s", text_counted(arena, days, "day")),
                                  met_if(gate->clean_runs && lacking <= 0)};
    condition.finding = gate->clean_runs > 1 ? duration_roughly(arena, gate->span) : "no time so far";
    if (gate->clean_runs)
        condition.remedy = arena_printf(arena, "Keep it running until %s.",
                                        instant_words(arena, gate->row[0].at + lacking + SECOND - 1));
    checklist_add(checklist, condition);
}

static void check_age(struct checklist *checklist)
{
    struct arena *arena = checklist->arena;
    const struct gate *gate = checklist->gate;
    int64_t most = gate->project->gate.max_age,
            age = gate->clean_runs ? checklist->now - gate->shadow_runs.items[0].at : 0;
    struct condition condition = {
        "recent", arena_printf(arena, "The last is at most %s old", duration_words(arena, most)),
        CONDITION_MISSING};
    if (!gate->clean_runs) {
        condition.finding = "no clean run counts";
    } else if (age < -CLOCK_SLACK) {
        condition.finding = arena_printf(arena, "it is dated %s from now", duration_roughly(arena, -age));
        condition.remedy = CLOCK_REMEDY;
    } else {
        condition.status = met_if(age <= most);
        condition.finding = arena_printf(arena, "%s old", duration_roughly(arena, age));
        condition.remedy = "Run `lockstep shadow` again.";
    }
    checklist_add(checklist, condition);
}

/* `last` is NULL if no run counts. */
static void check_not_empty(struct checklist *checklist, const struct run_record *last)
{
    struct arena *arena = checklist->arena;
    struct condition condition = {"not_empty", "The results were not empty", CONDITION_MISSING,
                                  "no clean run counts"};
    if (last) {
        int64_t rows = last->comparison.agreed_rows;
        condition.status = met_if(rows);
        condition.finding = arena_printf(arena, "%s agreed", text_counted(arena, (uint64_t)rows, "row"));
        condition.remedy = "Check that both sides name the live results.";
    }
    checklist_add(checklist, condition);
}

static void note_left_out(struct checklist *checklist, int64_t keys, const char *reason)
{
    if (keys > 0)
        checklist_except(checklist, EXCEPTION_LEFT_OUT,
                         text_counted(checklist->arena, (uint64_t)keys, "differing key"),
                         arena_printf(checklist->arena, "in the last shadow run: %s", reason));
}

static int check_last_runs(struct checklist *checklist)
{
    struct gate *gate = checklist->gate;
    size_t count = gate->clean_runs;
    const struct run_record *first, *last, *newest;
    if (!count) {
        check_not_empty(checklist, NULL);
        return 0;
    }
    if (ledger_record(checklist->ledger, &gate->row[count - 1], &first, checklist->err) != 0 ||
        ledger_record(checklist->ledger, gate->row, &last, checklist->err) != 0)
        return -1;
    newest = last;
    if (gate->rotated_runs &&
        ledger_record(checklist->ledger, gate->shadow_runs.items, &newest, checklist->err) != 0)
        return -1;
    for (size_t i = 0; i < project_result_count(gate->project); i++) {
        checklist->result = project_result(gate->project, i)->result.name;
        const struct run_record *own = record_for(checklist, last);
        const struct recorded_comparison *latest = &record_for(checklist, newest)->comparison;
        check_not_empty(checklist, own);
        note_left_out(checklist, latest->unsettled, "too recent to have settled");
        note_left_out(checklist, latest->changed_since_rebuild, "changed since the rebuild");
        if (checklist->result)
            gate->results.items[i].agreed_rows = own->comparison.agreed_rows;
    }
    checklist_fold_results(checklist);
    /* The days are counted between these two. */
    if (count > 1)
        checklist_except_clock(checklist, first, "the first shadow run");
    checklist_except_clock(checklist, last, "the last shadow run");
    checklist_except_clock(checklist, newest, "the last shadow run");
    return 0;
}

int check_shadow_evidence(struct checklist *checklist)
{
    struct gate *gate = checklist->gate;
    const char *since, *first_wrong;
    if (ledger_list(checklist->ledger, (struct run_filter){gate->project->name, RUN_SHADOW}, checklist->arena,
                    &gate->shadow_runs, checklist->err) != 0 ||
        runs_oldest_comparison(checklist->ledger, &gate->shadow_runs, &gate->oldest_comparison,
                               checklist->err) != 0)
        return -1;
    if (count_clean_runs(checklist, &since) != 0 || read_outcomes(checklist, &first_wrong) != 0)
        return -1;
    check_row(checklist, since, first_wrong);
    check_span(checklist);
    check_age(checklist);
    return check_last_runs(checklist);
}
