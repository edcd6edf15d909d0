#include "verifier/ledger/checklist.h"

void checklist_add(struct checklist *checklist, const char *name, const char *title,
                   enum condition_status status, const char *remedy, const char *finding, ...)
{
    struct buffer text = {0};
    va_list values;
    va_start(values, finding);
    buffer_vprintf(&text, finding, values);
    va_end(values);
    LIST_ADD(checklist->arena, &checklist->gate->conditions,
             (struct condition){name, title, status, arena_take(checklist->arena, &text),
                                status == CONDITION_MET ? NULL : remedy});
}

void checklist_except(struct checklist *checklist, const char *kind, const char *subject, const char *reason)
{
    struct arena *arena = checklist->arena;
    LIST_ADD(arena, &checklist->gate->exceptions,
             (struct exception){kind, arena_text(arena, subject), arena_text(arena, reason ? reason : "")});
}

void checklist_except_clock(struct checklist *checklist, const json_t *record, const char *subject)
{
    if (json_is_true(record_get(record, "injected_clock")))
        checklist_except(checklist, "injected_clock", subject, "it took its time from LOCKSTEP_NOW");
}

const char *checklist_changes_since(struct checklist *checklist, const json_t *record)
{
    struct strings parts = record_changed_parts(checklist->arena, record, checklist->gate->fingerprint.parts);
    return arena_printf(checklist->arena, "the %s changed",
                        parts.count ? strings_join(checklist->arena, &parts, " and the ") : "project");
}

/* A fingerprint that misses some of the job would let an edit through. */
static void check_fingerprint(struct checklist *checklist)
{
    static const char title[] = "An edit would be noticed";
    const struct gate *gate = checklist->gate;
    const struct project *project = gate->project;
    if (gate->fingerprint.unread.count)
        checklist_add(checklist, "watch", title, CONDITION_MISSING,
                      "Run the gate where the project's files are.", "cannot read %s",
                      strings_join(checklist->arena, &gate->fingerprint.unread, ", "));
    else if (project->jobs[INCREMENTAL].command || project->jobs[REBUILD].command)
        checklist_add(checklist, "watch", title, met_if(project->watch.count),
                      "List the command's files under watch in the project file.", "%s",
                      project->watch.count
                          ? arena_printf(checklist->arena, "watching %s",
                                         strings_join(checklist->arena, &project->watch, ", "))
                          : "a command's files are not known");
}

int gate_judge(const struct project *project, struct ledger *ledger, int64_t now, struct arena *arena,
               struct gate *out, struct error *err)
{
    struct checklist checklist = {out, ledger, now, arena, err};
    *out = (struct gate){.project = project};
    project_fingerprint(project, arena, &out->fingerprint);
    check_fingerprint(&checklist);
    if (check_test_evidence(&checklist) != 0 || check_shadow_evidence(&checklist) != 0)
        return -1;
    LIST_EACH (condition, &out->conditions)
        if (condition->status != CONDITION_MET && out->outcome != VERDICT_WRONG)
            out->outcome = condition->status == CONDITION_FAILED ? VERDICT_WRONG : VERDICT_INCONCLUSIVE;
    return 0;
}
