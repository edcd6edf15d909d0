/* The results of `lockstep shadow`, in every format and as metrics. */
#ifndef LOCKSTEP_REPORT_VIEWS_SHADOW_REPORT_H
#define LOCKSTEP_REPORT_VIEWS_SHADOW_REPORT_H

#include "verifier/report/views/projects_report.h"
#include "verifier/shadow/shadow.h"

void report_of_shadow(struct report *report, struct arena *arena, const struct shadow_run *run);

struct project_metrics {
    const char *place; /* as in a project_run */
    const struct run_record *run;
    int64_t last_clean; /* or NOT_KNOWN */
};

/* Adds Prometheus text. */
void metrics_write(const struct project_metrics *projects, size_t count, struct buffer *out);

#endif
