/* Finding the statement at fault in the trace of a failing history. */
#ifndef LOCKSTEP_TEST_JUDGE_SUSPECT_H
#define LOCKSTEP_TEST_JUDGE_SUSPECT_H

#include "verifier/test/judge/diagnosis.h"
#include "verifier/test/judge/trace.h"

struct inquiry {
    const struct model *model;
    const struct trace *trace;
    const struct trace *first_run; /* on the same rows, if that was right; else NULL */
    struct arena *arena;
};

struct suspect suspect_of_rows(const struct inquiry *inquiry, const struct wrong_rows *rows);
/* The statement that the last run did not get through, if there is one. */
struct suspect suspect_of_error(const struct trace *trace);
/* The one statement that took rows out of the job's own records for good, or NULL. */
const struct flow_statement *suspect_find_purge(const struct trace *trace);
struct suspect suspect_at(const struct flow_statement *statement, enum fault fault, const char *why);

#endif
