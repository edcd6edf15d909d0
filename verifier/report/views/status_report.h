/* The result of `lockstep status`, in every format. */
#ifndef LOCKSTEP_REPORT_VIEWS_STATUS_REPORT_H
#define LOCKSTEP_REPORT_VIEWS_STATUS_REPORT_H

#include "verifier/report/document/report.h"
#include "verifier/status/standing.h"

struct project_status {
    const char *path;
    struct project project;      /* as far as it was read */
    const struct error *trouble; /* if it is not NULL, there is no standing */
    struct standing standing;
};

/* There must be at least one. The gravest gives its verdict. */
void report_of_status(struct report *report, struct arena *arena, const struct project_status *projects,
                      size_t count);

#endif
