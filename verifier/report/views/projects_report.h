/* Several projects' reports as one. */
#ifndef LOCKSTEP_REPORT_VIEWS_PROJECTS_REPORT_H
#define LOCKSTEP_REPORT_VIEWS_PROJECTS_REPORT_H

#include "verifier/report/document/report.h"

/* One of several in a call. */
struct project_run {
    struct report report;
    const char *name;
    const char *place; /* tells it from another of that name; NULL if there is none */
};

/* The higher, the graver: an error, then a difference, then a doubt. */
int exit_gravity(enum exit_status status);

enum tone exit_tone(enum exit_status status);
/* "DIFFERENT" */
const char *verdict_in_capitals(const struct report *report);
/* It opens with the gravest verdict, and borrows from the parts' arena. */
void report_of_projects(struct report *report, struct arena *arena, const char *title,
                        const struct project_run *parts, size_t count);
/* Names the files that a search did not take for projects, since others include them. */
void report_fragments(struct report *report, const struct strings *paths);

#endif
