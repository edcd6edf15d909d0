/* The gate's condition on the runs under --rotate that follow the row of whole ones. They are no evidence for
 * opening it. They keep it open, for as long as it has been open all along and they still show something. */
#include "verifier/ledger/clean_row.h"

#define REOPEN                                                                                               \
    "Run `lockstep shadow` without --rotate: runs that rotate keep a gate open, and never open one."

static int find_lapse(struct checklist *checklist, const char **out)
{
    struct arena *arena = checklist->arena;
    const struct gate *gate = checklist->gate;
    const struct run *runs = gate->shadow_runs.items;
    int64_t most = gate->project->gate.max_age;
    bool was_tested;
    if (test_had_passed(checklist, gate->row->at + most, &was_tested) != 0)
        return -1;
    if (gate->test && !was_tested && runs->at - gate->row->at > most)
        *out = "no test had passed while the last whole run was recent";
    for (size_t i = 0; i < gate->rotated_runs; i++) {
        if (runs[i].at - runs[i + 1].at > most)
            *out = arena_printf(arena, "there was no run for %s before %s",
                                duration_roughly(arena, runs[i].at - runs[i + 1].at),
                                instant_words(arena, runs[i].at));
        else if (!runs[i].agreed_rows)
            *out = arena_printf(arena, "a result was empty at %s", instant_words(arena, runs[i].at));
    }
    return 0;
}

static bool is_overdue(const struct checklist *checklist, const char *since)
{
    const struct gate *gate = checklist->gate;
    int64_t at;
    return instant_parse(since, &at) && gate->shadow_runs.items->at - at > gate->project->gate.max_lag;
}

static bool pulse_has_moved(const struct recorded_comparison *now, const struct recorded_comparison *then)
{
    return text_same(now->digest_kind, then->digest_kind) &&
           !text_same(now->rotation.pulse, then->rotation.pulse);
}

/* Whether the result has stood still for more than max_lag since its sources changed. */
static int find_stall(struct checklist *checklist, const struct run_record *last, bool *out)
{
    const struct gate *gate = checklist->gate;
    struct clean_row row = {checklist, gate->shadow_runs.items};
    const struct run_record *newer = last, *older;
    int status = 0;
    *out = false;
    for (size_t run = 1; !*out && run < gate->rotated_runs; run++, newer = older) {
        status = clean_row_record(&row, run, &older);
        if (status != 0 || pulse_has_moved(&newer->comparison, &older->comparison))
            break;
        *out = movement_of_sources(gate->project, newer, older) == MOVED && is_overdue(checklist, newer->at);
    }
    clean_row_free(&row);
    return status;
}

/* What the conditions on lag and stillness ask of whole runs. */
static int check_result(struct checklist *checklist, const struct run_record *last,
                        struct condition condition)
{
    const struct recorded_comparison *comparison = &last->comparison;
    const char *const *waivers = checklist->gate->project->gate.rule_waivers;
    bool may_stall = !comparison->rebuild_reads_sources && !waivers[RULE_STILLNESS], has_stalled = false;
    if (may_stall && find_stall(checklist, last, &has_stalled) != 0)
        return -1;
    has_stalled |= may_stall && comparison->rebuild_standing == STANDING_BEHIND &&
                   is_overdue(checklist, comparison->rebuild_built_at);
    if (has_stalled) {
        condition.status = CONDITION_MISSING;
        condition.finding = "the rebuild has stood still, while the sources changed";
        condition.remedy =
            "Check that the job still runs. With the nightly rebuild off, give the rebuild as a "
            "query on the sources.";
    } else if (!waivers[RULE_LAG] && is_overdue(checklist, comparison->owed.since)) {
        condition.status = CONDITION_MISSING;
        condition.finding =
            arena_printf(checklist->arena, "a key has been left out since %s", comparison->owed.since);
        condition.remedy =
            "Run `lockstep shadow` once the job has caught up, with --recheck in place of --settle.";
    }
    checklist_add(checklist, condition);
    return 0;
}

int check_rotation(struct checklist *checklist)
{
    const struct gate *gate = checklist->gate;
    struct condition condition = {"rotation", "Nothing lapsed under --rotate", CONDITION_MISSING,
                                  .remedy = REOPEN};
    const struct run_record *last;
    if (!gate->rotated_runs)
        return 0;
    if (!gate->clean_runs)
        condition.finding = "no whole run before them counts";
    else if (find_lapse(checklist, &condition.finding) != 0)
        return -1;
    if (condition.finding) {
        checklist_add(checklist, condition);
        return 0;
    }
    condition.status = CONDITION_MET;
    condition.finding = arena_printf(checklist->arena, "%s since %s",
                                     text_counted(checklist->arena, gate->rotated_runs, "clean run"),
                                     instant_words(checklist->arena, gate->row->at));
    if (ledger_record(checklist->ledger, gate->shadow_runs.items, &last, checklist->err) != 0)
        return -1;
    EACH_RESULT (one, gate->project) {
        checklist->result = one->result.name;
        if (check_result(checklist, record_for(checklist, last), condition) != 0)
            return -1;
    }
    checklist_fold_results(checklist);
    return 0;
}
