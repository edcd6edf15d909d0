/* The gate, for the person who signs the switch-off and has never read the project file. */
#ifndef LOCKSTEP_REPORT_VIEWS_GATE_PAGE_H
#define LOCKSTEP_REPORT_VIEWS_GATE_PAGE_H

#include "verifier/report/document/report.h"
#include "verifier/status/standing.h"

/* The ledger must still be open. `savings` is a sentence, or NULL if nothing was measured. */
void report_of_gate_page(struct report *report, struct arena *arena, const struct standing *standing,
                         const char *savings);

/* What an open gate does not vouch for. */
void report_remaining_risk(struct report *report, const struct standing *standing);
/* "A batch is sent twice" */
const char *hazard_in_words(enum hazard hazard);

#endif
