/* The result of `lockstep explain`, in every format. */
#ifndef LOCKSTEP_REPORT_VIEWS_EXPLAIN_REPORT_H
#define LOCKSTEP_REPORT_VIEWS_EXPLAIN_REPORT_H

#include "verifier/explain/explain.h"
#include "verifier/ledger/history.h"
#include "verifier/report/document/report.h"

/* What the ledger says of the difference. */
struct onset {
    struct episode episode;       /* it has no runs unless the last conclusive one found a difference */
    const struct run *last_clean; /* otherwise that one, or NULL */
    struct changes changed_since;
};

/* `onset` and `repair_path` may be NULL. */
void report_of_explanation(struct report *report, struct arena *arena, const struct explanation *explanation,
                           const struct onset *onset, const char *repair_path);
/* From explain_results_report.c. There is an onset for each explanation, unless `onsets` is NULL. */
void report_of_explanations(struct report *report, struct arena *arena,
                            const struct explanations *explanations, const struct onset *onsets,
                            const char *repair_path);

/* The parts that both have. */
const char *diagnosis_headline(struct arena *arena, const struct diagnosis *diagnosis);
void report_repair(struct report *report, const struct written_repair *repair, uint64_t keys,
                   const char *path);
json_t *json_of_repair_rows(const struct written_repair *repair);

/* From reproduction.c. A scenario that shows such a fault in the job, or NULL if it is no hazard's. */
const char *scenario_for(struct arena *arena, const struct diagnosis *diagnosis, enum hazard *hazard);

#endif
