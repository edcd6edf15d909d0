/* What the two halves of the gate share. */
#ifndef LOCKSTEP_LEDGER_CHECKLIST_H
#define LOCKSTEP_LEDGER_CHECKLIST_H

#include "verifier/ledger/gate.h"

/* Between the machine that recorded a run and this one. */
#define CLOCK_SLACK HOUR
#define CLOCK_REMEDY "Check the clocks, and LOCKSTEP_NOW."

struct checklist {
    struct gate *gate;
    struct ledger *ledger;
    int64_t now;
    struct arena *arena;
    struct error *err;
};

/* The remedy is dropped if the condition is met. */
PRINTF_LIKE(6, 7)
void checklist_add(struct checklist *checklist, const char *name, const char *title,
                   enum condition_status status, const char *remedy, const char *finding, ...);
void checklist_except(struct checklist *checklist, const char *kind, const char *subject, const char *reason);
/* Adds an exception if the run, which `subject` names, took its time from LOCKSTEP_NOW. */
void checklist_except_clock(struct checklist *checklist, const json_t *record, const char *subject);
/* "the job and the setup changed" */
const char *checklist_changes_since(struct checklist *checklist, const json_t *record);

static inline enum condition_status met_if(bool holds)
{
    return holds ? CONDITION_MET : CONDITION_MISSING;
}

int check_test_evidence(struct checklist *checklist);
int check_shadow_evidence(struct checklist *checklist);

#endif
