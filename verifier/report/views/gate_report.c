#include "verifier/report/views/ledger_report.h"

#include "common/values/datetime.h"

static const char *const status_names[] = {"met", "failed", "missing"};

static json_t *json_of_results(const struct gate *gate)
{
    json_t *list = json_array();
    LIST_EACH (result, &gate->results) {
        json_t *entry = json_push(list, json_object());
        json_put(entry, "name", json_of_text(result->name));
        json_put(entry, "agreed_rows", json_of_known(result->agreed_rows));
    }
    return list;
}

static void add_json(struct report *report, const struct gate *gate)
{
    json_t *object = report->json;
    json_put(object, "project", json_of_text(gate->project->name));
    json_put(object, "fingerprint", json_of_text(gate->fingerprint.exact.whole));
    json_put(object, "code_fingerprint", json_of_text(gate->fingerprint.code.whole));
    if (gate->fingerprint.graph)
        json_put(object, "graph_fingerprint", json_of_text(gate->fingerprint.graph));
    json_put(object, "clean_runs", json_of_count(gate->clean_runs));
    json_put(object, "days", json_real((double)gate->span / DAY));
    json_t *checklist = json_put(object, "checklist", json_array()),
           *exceptions = json_put(object, "exceptions", json_array());
    LIST_EACH (condition, &gate->conditions) {
        json_t *entry = json_push(checklist, json_object());
        json_put(entry, "name", json_of_text(condition->name));
        json_put(entry, "status", json_of_text(status_names[condition->status]));
        json_put(entry, "title", json_of_text(condition->title));
        json_put(entry, "finding", json_of_text(condition->finding));
        json_put(entry, "remedy", json_of_text(condition->remedy));
        if (condition->result)
            json_put(entry, "result", json_of_text(condition->result));
    }
    LIST_EACH (exception, &gate->exceptions) {
        json_t *entry = json_push(exceptions, json_object());
        json_put(entry, "kind", json_of_text(exception_names[exception->kind]));
        json_put(entry, "subject", json_of_text(exception->subject));
        json_put(entry, "reason", json_of_text(exception->reason));
        if (exception->result)
            json_put(entry, "result", json_of_text(exception->result));
    }
    json_put(object, "warnings", json_of_strings(&gate->warnings));
    json_put(object, "rotated_runs", json_of_count(gate->rotated_runs));
    json_put(object, "oldest_comparison",
             json_of_text(gate->oldest_comparison == NOT_KNOWN
                              ? NULL
                              : instant_text(report->arena, gate->oldest_comparison)));
    if (gate->results.count)
        json_put(object, "results", json_of_results(gate));
}

void report_gate_checklist(struct report *report, const struct gate *gate)
{
    static const char *const marks[] = {"yes", "NO", "not yet"};
    static const enum tone tones[] = {TONE_GOOD, TONE_BAD, TONE_DOUBT};
    static const enum case_outcome outcomes[] = {CASE_PASSED, CASE_FAILED, CASE_ERROR};
    struct block *table = report_table(report, BLOCK_TABLE, "holds\tcondition\tevidence");
    LIST_EACH (condition, &gate->conditions) {
        struct report_row *row = report_row(report, table);
        report_cell(report, row, tones[condition->status], marks[condition->status]);
        report_cell(report, row, TONE_PLAIN, condition->title);
        report_cell(report, row, TONE_QUIET, condition->finding);
        LIST_ADD(report->arena, &report->cases,
                 (struct report_case){condition->title, outcomes[condition->status], condition->finding});
    }
    struct block *steps = NULL;
    LIST_EACH (condition, &gate->conditions) {
        if (condition->remedy && !steps) {
            report_say(report, BLOCK_HEADING, TONE_PLAIN, "To open it");
            steps = report_table(report, BLOCK_STEPS, NULL);
        }
        if (condition->remedy)
            report_cell(report, report_row(report, steps), TONE_PLAIN, condition->remedy);
    }
}

static bool are_alike(const struct exception *a, const struct exception *b)
{
    return a->kind == b->kind && text_same(a->reason, b->reason);
}

/* The subjects of all that are like this one, or NULL if it is not the first of them. */
static const char *subjects_like(struct arena *arena, const struct gate *gate,
                                 const struct exception *exception)
{
    struct strings subjects = {0};
    LIST_EACH (other, &gate->exceptions) {
        if (other < exception && are_alike(other, exception))
            return NULL;
        if (are_alike(other, exception))
            LIST_ADD(arena, &subjects, other->subject);
    }
    return strings_join(arena, &subjects, ", ");
}

static void add_exceptions(struct report *report, const struct gate *gate)
{
    if (!gate->exceptions.count)
        return;
    LIST_EACH (exception, &gate->exceptions)
        LIST_ADD(
            report->arena, &report->cases,
            (struct report_case){arena_printf(report->arena, "%s: %s: %s", exception_names[exception->kind],
                                              exception->subject, exception->reason),
                                 CASE_SKIPPED, "outside the evidence"});
    report_say(report, BLOCK_HEADING, TONE_PLAIN, "Outside the evidence");
    struct block *table = report_table(report, BLOCK_TABLE, "how\twhat\twhy");
    LIST_EACH (exception, &gate->exceptions) {
        const char *subjects = subjects_like(report->arena, gate, exception);
        if (!subjects)
            continue;
        struct report_row *row = report_row(report, table);
        char *words = arena_text(report->arena, exception_names[exception->kind]),
             *underscore = strchr(words, '_');
        if (underscore)
            *underscore = ' ';
        report_cell(report, row, TONE_DOUBT, words);
        report_cell(report, row, TONE_PLAIN, subjects);
        report_cell(report, row, TONE_QUIET, exception->reason);
    }
}

void report_start_gate(struct report *report, struct arena *arena, const struct gate *gate)
{
    static const char *const verdicts[] = {"pass", "fail", "error", "inconclusive"};
    const char *name = gate->project->name;
    report_start(report, arena, arena_printf(arena, "lockstep gate: %s", name), verdicts[gate->outcome],
                 (enum exit_status)gate->outcome);
    add_json(report, gate);
    if (gate->outcome == VERDICT_CLEAN)
        report_say(report, BLOCK_VERDICT, TONE_GOOD, "OPEN: the rebuild of %s may be switched off", name);
    else if (gate->outcome == VERDICT_WRONG)
        report_say(report, BLOCK_VERDICT, TONE_BAD, "CLOSED: a test or the latest shadow run of %s failed",
                   name);
    else
        report_say(report, BLOCK_VERDICT, TONE_DOUBT, "CLOSED: not enough evidence for %s", name);
}

void report_of_gate(struct report *report, struct arena *arena, const struct gate *gate)
{
    struct strings names = {0};
    LIST_EACH (result, &gate->results)
        LIST_ADD(arena, &names, result->name);
    report_start_gate(report, arena, gate);
    if (names.count)
        report_say(report, BLOCK_PARAGRAPH, TONE_PLAIN, "Results: %s", strings_join(arena, &names, ", "));
    report_say(report, BLOCK_PARAGRAPH, TONE_QUIET, "Only runs with the project's fingerprint count: %s",
               gate->fingerprint.exact.whole);
    LIST_EACH (warning, &gate->warnings)
        report_say(report, BLOCK_PARAGRAPH, TONE_DOUBT, "Warning: %s.", *warning);
    report_timeline(report, &gate->shadow_runs);
    report_gate_checklist(report, gate);
    add_exceptions(report, gate);
}
