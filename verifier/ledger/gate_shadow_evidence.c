/* The gate's conditions on shadow runs. */
#include "verifier/ledger/checklist.h"

static bool is_current(const struct gate *gate, size_t index)
{
    return index < gate->shadow_runs.count &&
           text_same(gate->shadow_runs.items[index].fingerprint, gate->fingerprint.whole);
}

/* Runs on empty results at the start of the row show nothing. */
static void count_clean_runs(struct gate *gate)
{
    const struct run *runs = gate->shadow_runs.items;
    size_t count = 0, with_rows = 0;
    for (; is_current(gate, count) && runs[count].outcome == VERDICT_CLEAN; count++)
        with_rows = runs[count].agreed_rows ? count + 1 : with_rows;
    gate->clean_runs = with_rows ? with_rows : count;
    gate->span = count ? runs[0].at - runs[gate->clean_runs - 1].at : 0;
}

/* What came before the row of clean runs, as " since …". */
static int describe_start(struct checklist *checklist, const char **out)
{
    static const char *const endings[VERDICTS] = {"a run on empty results", "a difference", "an error",
                                                  "an inconclusive run"};
    const struct gate *gate = checklist->gate;
    json_t *record;
    *out = "";
    if (gate->clean_runs == gate->shadow_runs.count)
        return 0;
    const struct run *before = &gate->shadow_runs.items[gate->clean_runs];
    if (ledger_record(checklist->ledger, before, &record, checklist->err) != 0)
        return -1;
    *out = is_current(gate, gate->clean_runs)
               ? arena_printf(checklist->arena, " since %s at %s",
                              before->comparison == before->outcome ? endings[before->outcome]
                                                                    : "a failed check",
                              instant_words(checklist->arena, before->at))
               : arena_printf(checklist->arena, " since %s", checklist_changes_since(checklist, record));
    return 0;
}

static void check_row(struct checklist *checklist, const char *since)
{
    struct arena *arena = checklist->arena;
    const struct gate *gate = checklist->gate;
    const struct gate_spec *spec = &gate->project->gate;
    const char *title =
        arena_printf(arena, "%s in a row", text_counted(arena, spec->runs, "clean shadow run"));
    int64_t wanted = (int64_t)spec->days * DAY;
    if (is_current(gate, 0) && gate->shadow_runs.items[0].outcome == VERDICT_WRONG)
        checklist_add(checklist, "runs", title, CONDITION_FAILED, "`lockstep history` shows what is wrong.",
                      "the last, at %s, %s", instant_words(arena, gate->shadow_runs.items[0].at),
                      gate->shadow_runs.items[0].comparison == VERDICT_WRONG ? "found a difference"
                                                                             : "failed a check");
    else
        checklist_add(
            checklist, "runs", title, met_if(gate->clean_runs >= spec->runs),
            arena_printf(arena, "Run `lockstep shadow` %s.",
                         text_counted(arena, spec->runs - MIN_OF(gate->clean_runs, spec->runs), "more time")),
            "%s%s", gate->clean_runs ? text_count(arena, gate->clean_runs) : "none", since);
    checklist_add(checklist, "days",
                  arena_printf(arena, "They span %s", text_counted(arena, spec->days, "day")),
                  met_if(gate->clean_runs && gate->span >= wanted),
                  gate->clean_runs ? arena_printf(arena, "Keep it running until %s.",
                                                  instant_words(arena, gate->shadow_runs.items[0].at -
                                                                           gate->span + wanted + SECOND - 1))
                                   : NULL,
                  "%s", gate->clean_runs > 1 ? duration_roughly(arena, gate->span) : "no time so far");
}

static void check_age(struct checklist *checklist)
{
    struct arena *arena = checklist->arena;
    const struct gate *gate = checklist->gate;
    int64_t most = gate->project->gate.max_age,
            age = gate->clean_runs ? checklist->now - gate->shadow_runs.items[0].at : 0;
    const char *title = arena_printf(arena, "The last is at most %s old", duration_words(arena, most));
    if (!gate->clean_runs)
        checklist_add(checklist, "recent", title, CONDITION_MISSING, NULL, "no clean run counts");
    else if (age < -CLOCK_SLACK)
        checklist_add(checklist, "recent", title, CONDITION_MISSING, CLOCK_REMEDY, "it is dated %s from now",
                      duration_roughly(arena, -age));
    else
        checklist_add(checklist, "recent", title, met_if(age <= most), "Run `lockstep shadow` again.",
                      "%s old", duration_roughly(arena, age));
}

static void check_results(struct checklist *checklist)
{
    const struct gate *gate = checklist->gate;
    const struct run *runs = gate->shadow_runs.items, *later = NULL;
    int64_t rows = gate->clean_runs ? runs[0].agreed_rows : 0;
    size_t changes = 0;
    for (size_t i = 0; i < gate->clean_runs; i++) {
        changes += later && runs[i].agreed_rows && !text_same(runs[i].digest, later->digest);
        later = runs[i].agreed_rows ? &runs[i] : later;
    }
    checklist_add(checklist, "not_empty", "The results were not empty", met_if(rows),
                  gate->clean_runs ? "Check that both sides name the live results." : NULL, "%s",
                  gate->clean_runs ? arena_printf(checklist->arena, "%s agreed",
                                                  text_counted(checklist->arena, (uint64_t)rows, "row"))
                                   : "no clean run counts");
    checklist_add(checklist, "changed", "They changed meanwhile", met_if(changes),
                  gate->clean_runs ? "Wait until the job has had new data to apply." : NULL, "%s",
                  changes ? text_counted(checklist->arena, changes, "time") : "not once");
}

static bool can_be_corrected(const struct source_spec *source)
{
    return source->delivery != DELIVERY_APPEND && (~source->never & (ONLY(CORRECT) | ONLY(MOVE)));
}

/* What the first run of the row noted happened before it. The totals serve where runs were recorded apart,
 * and so knew of no run before. */
static int64_t count_corrections(const struct gate *gate)
{
    int64_t noted = NOT_KNOWN, newest_total = NOT_KNOWN, oldest_total = NOT_KNOWN;
    for (size_t i = 0; i < gate->clean_runs; i++) {
        const struct run *run = &gate->shadow_runs.items[i];
        if (run->corrections != NOT_KNOWN && i + 1 < gate->clean_runs)
            noted = MAX_OF(noted, 0) + MIN_OF(run->corrections, (int64_t)UINT32_MAX);
        if (run->corrections_total != NOT_KNOWN) {
            newest_total = newest_total == NOT_KNOWN ? run->corrections_total : newest_total;
            oldest_total = run->corrections_total;
        }
    }
    return newest_total == NOT_KNOWN ? noted : MAX_OF(noted, MAX_OF(newest_total - oldest_total, 0));
}

static void check_corrections(struct checklist *checklist)
{
    static const char name[] = "correction", title[] = "A correction was seen live";
    const struct gate *gate = checklist->gate;
    bool possible = !gate->project->sources.count;
    LIST_EACH (source, &gate->project->sources)
        possible |= can_be_corrected(source);
    int64_t count = count_corrections(gate);
    if (count > 0) {
        checklist_add(checklist, name, title, CONDITION_MET, NULL, "%s",
                      text_counted(checklist->arena, (uint64_t)count, "correction"));
    } else if (!possible || !gate->project->gate.require_correction) {
        const char *reason = possible ? "gate.require_correction is false" : "no source can have one";
        checklist_add(checklist, name, title, CONDITION_MET, NULL, "not needed: %s", reason);
        checklist_except(checklist, possible ? "waived" : "ruled_out", "a live correction", reason);
    } else if (count == NOT_KNOWN && gate->clean_runs > 1) {
        checklist_add(checklist, name, title, CONDITION_MISSING,
                      "Give a source the roles that show one, such as loaded_at, or write gate: "
                      "{require_correction: false}.",
                      "the runs could not tell");
    } else {
        checklist_add(checklist, name, title, CONDITION_MISSING,
                      gate->clean_runs ? "Wait until a source row has been corrected." : NULL, "none yet");
    }
}

static int note_exceptions(struct checklist *checklist)
{
    static const char *const reasons[][2] = {{"left_out.unsettled", "too recent to have settled"},
                                             {"left_out.changed_since_rebuild", "changed since the rebuild"}};
    const struct run *runs = checklist->gate->shadow_runs.items;
    size_t count = checklist->gate->clean_runs;
    json_t *first, *last;
    if (!count)
        return 0;
    if (ledger_record(checklist->ledger, &runs[count - 1], &first, checklist->err) != 0 ||
        ledger_record(checklist->ledger, &runs[0], &last, checklist->err) != 0)
        return -1;
    for (size_t i = 0; i < COUNT_OF(reasons); i++) {
        int64_t keys = record_number(last, reasons[i][0]);
        if (keys > 0)
            checklist_except(checklist, "left_out",
                             text_counted(checklist->arena, (uint64_t)keys, "differing key"),
                             arena_printf(checklist->arena, "in the last shadow run: %s", reasons[i][1]));
    }
    /* The days are counted between these two. */
    if (count > 1)
        checklist_except_clock(checklist, first, "the first shadow run");
    checklist_except_clock(checklist, last, "the last shadow run");
    return 0;
}

int check_shadow_evidence(struct checklist *checklist)
{
    struct gate *gate = checklist->gate;
    const char *since;
    if (ledger_list(checklist->ledger, (struct run_filter){gate->project->name, RUN_SHADOW}, checklist->arena,
                    &gate->shadow_runs, checklist->err) != 0)
        return -1;
    count_clean_runs(gate);
    if (describe_start(checklist, &since) != 0)
        return -1;
    check_row(checklist, since);
    check_age(checklist);
    check_results(checklist);
    check_corrections(checklist);
    return note_exceptions(checklist);
}
