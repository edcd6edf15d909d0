#include "verifier/status/standing.h"

#include "verifier/status/next_step.h"

static bool is_current(const struct gate *gate, const struct run_record *record)
{
    if (gate->test && text_same(record->id, gate->test->id))
        return true;
    return fingerprints_match(&record->fingerprint, &gate->fingerprint);
}

static void describe(const struct gate *gate, const struct run *run, const struct run_record *record,
                     struct arena *arena, struct last_run *out)
{
    *out = (struct last_run){.exists = true,
                             .at = run->at,
                             .outcome = run->outcome,
                             .is_current = is_current(gate, record),
                             .is_partial = record->test.partial != NULL,
                             .differs = run->comparison == VERDICT_WRONG,
                             .wrong_keys = run->wrong_keys,
                             .first_wrong = arena_text(arena, record->first_wrong),
                             .trouble = arena_text(arena, record->trouble)};
    strings_add_copies(arena, &out->databases, &record->databases);
}

/* `runs` are the newest first. */
static int read_last(const struct gate *gate, struct ledger *ledger, const struct runs *runs,
                     struct arena *arena, struct last_run *out, struct error *err)
{
    const struct run_record *record;
    if (!runs->count)
        return 0;
    if (ledger_record(ledger, runs->items, &record, err) != 0)
        return -1;
    describe(gate, runs->items, record, arena, out);
    return 0;
}

/* An error is when the age of the oldest comparison matters most. */
static bool last_comparison_rotated(const struct runs *shadow_runs)
{
    LIST_EACH (run, shadow_runs)
        if (VERDICT_BIT(run->comparison) & CONCLUSIVE)
            return run->is_rotated;
    return false;
}

int standing_read(const struct project *project, struct ledger *ledger, int64_t now, struct arena *arena,
                  struct standing *out, struct error *err)
{
    const struct gate *gate = &out->gate;
    struct runs tests;
    *out = (struct standing){.now = now};
    if (gate_judge(project, ledger, now, arena, &out->gate, err) != 0 ||
        ledger_list(ledger, (struct run_filter){project->name, RUN_TEST, .limit = 1}, arena, &tests, err) !=
            0 ||
        read_last(gate, ledger, &tests, arena, &out->test, err) != 0 ||
        read_last(gate, ledger, &gate->shadow_runs, arena, &out->shadow, err) != 0)
        return -1;
    out->rotates = last_comparison_rotated(&gate->shadow_runs);
    out->next_step = next_step_of(out, arena);
    return 0;
}
