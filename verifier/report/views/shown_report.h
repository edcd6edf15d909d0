/* How much a test has shown, as a part of its report. */
#ifndef LOCKSTEP_REPORT_VIEWS_SHOWN_REPORT_H
#define LOCKSTEP_REPORT_VIEWS_SHOWN_REPORT_H

#include "verifier/report/document/report.h"
#include "verifier/test/campaign/test.h"

/* Adds `reach` to the JSON, and `strength` if it was asked for; and blocks for them. */
void report_what_was_shown(struct report *report, const struct test_result *result);

#endif
