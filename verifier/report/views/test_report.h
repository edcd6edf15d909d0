/* The result of `lockstep test`, in every format. */
#ifndef LOCKSTEP_REPORT_VIEWS_TEST_REPORT_H
#define LOCKSTEP_REPORT_VIEWS_TEST_REPORT_H

#include "verifier/report/document/report.h"
#include "verifier/test/campaign/test.h"

/* `replay_command` is what replays a saved scenario, less its path; NULL leaves that out. */
void report_of_test(struct report *report, struct arena *arena, const struct test_result *result,
                    const char *replay_command);
/* One finding: its story, the rows that are wrong, and the remedy. */
void report_finding(struct report *report, const struct test_result *result, size_t index,
                    const char *replay_command);

/* What was sent and when the job ran, a step to a line. */
void report_story(struct report *report, const struct symptom *symptom, const struct job_spec *job);

#endif
