/* The results of `lockstep gate` and `lockstep history`, in every format. */
#ifndef LOCKSTEP_REPORT_VIEWS_LEDGER_REPORT_H
#define LOCKSTEP_REPORT_VIEWS_LEDGER_REPORT_H

#include "verifier/ledger/gate.h"
#include "verifier/ledger/history.h"
#include "verifier/ledger/import.h"
#include "verifier/report/document/report.h"

void report_of_gate(struct report *report, struct arena *arena, const struct gate *gate);
void report_of_history(struct report *report, struct arena *arena, const struct run_history *history);
void report_of_import(struct report *report, struct arena *arena, const char *ledger,
                      const struct import_result *result);

/* The parts, for other reports. */
/* The gate's verdict, its JSON and nothing else. */
void report_start_gate(struct report *report, struct arena *arena, const struct gate *gate);
/* Its conditions, and their remedies. */
void report_gate_checklist(struct report *report, const struct gate *gate);
enum tone outcome_tone(enum run_verdict outcome);
/* NULL if there are no runs. */
const struct block *timeline_of_runs(struct arena *arena, const struct runs *shadow_runs);
void report_timeline(struct report *report, const struct runs *shadow_runs);
/* When it began, and whether the project changed then. */
void report_episode_start(struct report *report, const struct episode *episode);
/* Adds `changed` and `redeployed`. */
void json_put_changes(json_t *object, const struct changes *changes);
json_t *json_of_episode(struct arena *arena, const struct episode *episode);

#endif
