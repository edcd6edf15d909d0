#include "verifier/shadow/alert.h"

#include "common/os/process.h"

#define ALERT_TIMEOUT MINUTE

/* By the verdict of each result, so that a check or a table which stays wrong hides no new difference. */
static const char *state_of(struct arena *arena, const struct run_record *record)
{
    struct buffer state = {0};
    buffer_add_text(&state, record && record->verdict ? record->verdict : "equal");
    for (size_t i = 0; record && i < record->results.count; i++) {
        const struct run_record *one = record->results.items[i];
        if (text_same(one->verdict, "different") || text_same(one->verdict, "fail"))
            buffer_printf(&state, "\n%s %s", one->verdict, one->result);
    }
    return arena_take(arena, &state);
}

/* A clean run that passed over a partition which differed does not show that it is mended. */
static bool tells_state(const struct run *run)
{
    return run->outcome == VERDICT_WRONG || (run->outcome == VERDICT_CLEAN && !run->leaves_difference);
}

static int find_change(const struct project *project, struct ledger *ledger, json_t *record, bool *changed,
                       struct error *err)
{
    struct arena scratch = {0};
    struct runs runs;
    const struct run_record *before = NULL;
    int status = ledger_list(ledger, (struct run_filter){project->name, RUN_SHADOW}, &scratch, &runs, err);
    for (size_t i = 0; status == 0 && !before && i < runs.count; i++)
        if (tells_state(&runs.items[i]))
            status = ledger_record(ledger, &runs.items[i], &before, err);
    *changed = !text_same(state_of(&scratch, before), state_of(&scratch, record_decode(&scratch, record)));
    arena_free(&scratch);
    return status;
}

int alert_record_run(const struct project *project, struct ledger *ledger, json_t *record, bool *due,
                     struct error *err)
{
    struct run run;
    *due = false;
    if (run_of_record(record, &run, err) != 0)
        return -1;
    bool is_heard = project->on_difference && tells_state(&run);
    if ((is_heard && find_change(project, ledger, record, due, err) != 0) ||
        ledger_add(ledger, record, err) < 0)
        return -1;
    if (!is_heard)
        return 0;
    return *due ? ledger_owe_alert(ledger, project->name, true, err)
                : ledger_alert_is_owed(ledger, project->name, due, err);
}

int alert_send(const struct project *project, struct ledger *ledger, const struct run_record *run,
               const char *report, struct error *err)
{
    static const char hint[] = "It will be tried again after the next run.";
    struct arena arena = {0};
    struct process_result result;
    struct process_spec spec = {.arguments = (const char *[]){"/bin/sh", "-c", project->on_difference, NULL},
                                .folder = project->folder,
                                .input = report};
    LIST_ADD(&arena, &spec.environment, arena_printf(&arena, "LOCKSTEP_PROJECT=%s", project->name));
    LIST_ADD(&arena, &spec.environment, arena_printf(&arena, "LOCKSTEP_VERDICT=%s", run->verdict));
    LIST_ADD(&arena, &spec.environment,
             arena_printf(&arena, "LOCKSTEP_RESULT=%s", run->first_wrong ? run->first_wrong : ""));
    int status = process_run(&spec, ALERT_TIMEOUT, &arena, &result, err);
    if (status == 0 && (result.timed_out || result.status)) {
        status = result.timed_out ? FAIL(err, hint, "on_difference did not end within a minute")
                                  : FAIL(err, hint, "on_difference exited %d", result.status);
        error_detail(err, "%s", result.output);
    }
    arena_free(&arena);
    return status == 0 ? ledger_owe_alert(ledger, project->name, false, err) : -1;
}
