/* What the parts of the gate share. */
#ifndef LOCKSTEP_LEDGER_CHECKLIST_H
#define LOCKSTEP_LEDGER_CHECKLIST_H

#include "common/base/map.h"
#include "verifier/ledger/gate.h"
#include <string.h>

/* Between the machine that recorded a run and this one. */
#define CLOCK_SLACK HOUR
#define CLOCK_REMEDY "Check the clocks, and LOCKSTEP_NOW."

struct checklist {
    struct gate *gate;
    struct ledger *ledger;
    int64_t now;
    struct arena *arena;
    struct error *err;
    struct strings fingerprints; /* under which runs count */
    struct map graph_is_same;    /* of bool, by the id of each run that recorded dbt's graph */
    const char *result;          /* that conditions and exceptions are now added about, or NULL */
    struct {
        LIST_FIELDS(struct condition);
    } of_results; /* yet to be folded */
};

static inline bool checklist_is_current(const struct checklist *checklist, const struct run *run)
{
    const bool *by_graph = map_find(&checklist->graph_is_same, run->id, strlen(run->id));
    return by_graph ? *by_graph : strings_find(&checklist->fingerprints, run->fingerprint) != NOT_FOUND;
}

/* The remedy is dropped if the condition is met. */
void checklist_add(struct checklist *checklist, struct condition condition);
/* The same for a rule that can be waived. It fills in the condition's name. */
void checklist_add_rule(struct checklist *checklist, enum gate_rule rule, struct condition condition);
/* Makes one condition of those of each name that were added about results, and ends adding about them. */
void checklist_fold_results(struct checklist *checklist);
/* Unless it is there already. */
void checklist_except(struct checklist *checklist, enum exception_kind kind, const char *subject,
                      const char *reason);
/* Adds an exception if the run, which `subject` names, took its time from LOCKSTEP_NOW. */
void checklist_except_clock(struct checklist *checklist, const struct run_record *record,
                            const char *subject);
/* "the job and the setup changed" */
const char *checklist_changes_since(struct checklist *checklist, const struct run_record *record);

/* The one that holds today for that history, or NULL. It is added to the exceptions. */
const struct acceptance *checklist_accept(struct checklist *checklist, const struct recorded_finding *finding,
                                          const struct recorded_symptom *symptom);

static inline enum condition_status met_if(bool holds)
{
    return holds ? CONDITION_MET : CONDITION_MISSING;
}

int check_test_evidence(struct checklist *checklist);
/* Leaves out the findings of `judged`, which may be NULL. */
int check_standing_failures(struct checklist *checklist, const struct run *judged);
int check_shadow_evidence(struct checklist *checklist);
/* Whether a whole test of the present fingerprint had passed by then. */
int test_had_passed(struct checklist *checklist, int64_t by, bool *out);
/* These need the row of clean runs. */
int check_progress(struct checklist *checklist);
int check_rotation(struct checklist *checklist);
int check_never(struct checklist *checklist);

#endif
