#include "verifier/ledger/changes.h"
#include "verifier/ledger/checklist.h"
#include "verifier/project/narrowing.h"

const char *const exception_names[EXCEPTION_KINDS] = {
    "ruled_out",      "bounded",  "accepted",  "waived",       "not_covered", "unverified",  "left_out",
    "injected_clock", "narrowed", "not_tried", "not_recorded", "not_reached", "not_watched", "unchanged"};

void checklist_add(struct checklist *checklist, struct condition condition)
{
    if (condition.status == CONDITION_MET)
        condition.remedy = NULL;
    if (checklist->result) {
        condition.result = checklist->result;
        LIST_ADD(checklist->arena, &checklist->of_results, condition);
    } else {
        LIST_ADD(checklist->arena, &checklist->gate->conditions, condition);
    }
}

void checklist_add_rule(struct checklist *checklist, enum gate_rule rule, struct condition condition)
{
    struct arena *arena = checklist->arena;
    condition.name = gate_rule_names[rule];
    if (condition.status != CONDITION_MET && checklist->gate->project->gate.rule_waivers[rule]) {
        condition.status = CONDITION_MET;
        condition.finding = arena_printf(arena, "waived: %s", condition.finding);
    } else if (condition.remedy) {
        condition.remedy = arena_printf(arena, "%s To go without, write gate: {waive: {%s: WHY}}.",
                                        condition.remedy, condition.name);
    }
    checklist_add(checklist, condition);
}

void checklist_except(struct checklist *checklist, enum exception_kind kind, const char *subject,
                      const char *reason)
{
    struct arena *arena = checklist->arena;
    reason = reason ? reason : "";
    if (checklist->result)
        subject = arena_printf(arena, "%s: %s", checklist->result, subject);
    LIST_EACH (known, &checklist->gate->exceptions)
        if (known->kind == kind && text_same(known->subject, subject) && text_same(known->reason, reason))
            return;
    LIST_ADD(
        arena, &checklist->gate->exceptions,
        (struct exception){kind, arena_text(arena, subject), arena_text(arena, reason), checklist->result});
}

void checklist_except_clock(struct checklist *checklist, const struct run_record *record, const char *subject)
{
    if (record->injected_clock)
        checklist_except(checklist, EXCEPTION_INJECTED_CLOCK, subject, "it took its time from LOCKSTEP_NOW");
}

const char *checklist_changes_since(struct checklist *checklist, const struct run_record *record)
{
    struct changes changes = changes_since(checklist->arena, record, &checklist->gate->fingerprint, NULL);
    return changes_any(&changes) ? changes_words(checklist->arena, &changes) : "the project changed";
}

const struct acceptance *checklist_accept(struct checklist *checklist, const struct recorded_finding *finding,
                                          const struct recorded_symptom *symptom)
{
    const char *today = date_text(checklist->arena, checklist->now);
    LIST_EACH (acceptance, &checklist->gate->project->accepted) {
        const char *cause = cause_names[acceptance->cause];
        bool same_cause =
            !cause || text_same(symptom->cause, cause) || text_same(symptom->broad_cause, cause);
        if (!hazard_in(acceptance->hazard, symptom->hazards) || !same_cause ||
            strcmp(today, acceptance->expires) > 0)
            continue;
        checklist->result = arena_text(checklist->arena, finding->result);
        checklist_except(checklist, EXCEPTION_ACCEPTED, hazard_names[acceptance->hazard],
                         arena_printf(checklist->arena, "%s, until %s: %s",
                                      symptom->cause ? symptom->cause : "a finding", acceptance->expires,
                                      acceptance->reason));
        checklist->result = NULL;
        return acceptance;
    }
    return NULL;
}

/* A fingerprint that misses some of the job would let an edit through. */
static void check_fingerprint(struct checklist *checklist)
{
    struct arena *arena = checklist->arena;
    const struct project *project = checklist->gate->project;
    const struct strings *unread = &checklist->gate->fingerprint.unread;
    struct condition condition = {"watch", "An edit would be noticed", CONDITION_MISSING};
    if (unread->count) {
        condition.finding = arena_printf(arena, "cannot read %s", strings_join(arena, unread, ", "));
        condition.remedy = "Run the gate where the project's files are.";
    } else if (!project->jobs[INCREMENTAL].command && !project->jobs[REBUILD].command) {
        return;
    } else if (project->watch.count) {
        condition.status = CONDITION_MET;
        condition.finding = arena_printf(arena, "watching %s", strings_join(arena, &project->watch, ", "));
    } else {
        condition.finding = "a command's files are not known";
        condition.remedy = "List the command's files under watch in the project file.";
    }
    checklist_add(checklist, condition);
}

static int note_graph_of_each_run(struct checklist *checklist)
{
    const struct gate *gate = checklist->gate;
    for (int is_same = 0; gate->fingerprint.graph && is_same < 2; is_same++) {
        struct strings ids = {0};
        if (ledger_runs_by_graph(checklist->ledger, gate->project->name, gate->fingerprint.graph, is_same,
                                 checklist->arena, &ids, checklist->err) != 0)
            return -1;
        LIST_EACH (id, &ids)
            *(bool *)map_enter(checklist->arena, &checklist->graph_is_same, *id, strlen(*id), sizeof(bool)) =
                is_same;
    }
    return 0;
}

static void note_settings(struct checklist *checklist)
{
    const struct project *project = checklist->gate->project;
    EACH_RESULT (one, project) {
        struct narrowings narrowings = project_narrowings(one, checklist->arena);
        checklist->result = one->result.name;
        LIST_EACH (narrowing, &narrowings)
            checklist_except(checklist, EXCEPTION_NARROWED, narrowing->setting, narrowing->effect);
    }
    checklist->result = NULL;
    for (enum gate_rule rule = 0; rule < GATE_RULES; rule++)
        if (project->gate.rule_waivers[rule])
            checklist_except(checklist, EXCEPTION_WAIVED, gate_rule_names[rule],
                             project->gate.rule_waivers[rule]);
}

int gate_judge(const struct project *project, struct ledger *ledger, int64_t now, struct arena *arena,
               struct gate *out, struct error *err)
{
    struct checklist checklist = {out, ledger, now, arena, err};
    *out = (struct gate){.project = project};
    project_fingerprint(project, arena, &out->fingerprint);
    LIST_ADD(arena, &checklist.fingerprints, out->fingerprint.exact.whole);
    if (ledger_fingerprints_of_code(ledger, project->name, out->fingerprint.code.whole, arena,
                                    &checklist.fingerprints, err) != 0)
        return -1;
    if (note_graph_of_each_run(&checklist) != 0)
        return -1;
    LIST_EACH (one, &project->results)
        LIST_ADD(arena, &out->results, (struct gate_result){one->result.name, NOT_KNOWN, VERDICTS, true});
    check_fingerprint(&checklist);
    note_settings(&checklist);
    if (check_test_evidence(&checklist) != 0 || check_shadow_evidence(&checklist) != 0 ||
        check_progress(&checklist) != 0 || check_rotation(&checklist) != 0 || check_never(&checklist) != 0)
        return -1;
    LIST_EACH (condition, &out->conditions)
        if (condition->status != CONDITION_MET && out->outcome != VERDICT_WRONG)
            out->outcome = condition->status == CONDITION_FAILED ? VERDICT_WRONG : VERDICT_INCONCLUSIVE;
    return 0;
}
