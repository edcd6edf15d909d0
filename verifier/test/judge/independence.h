/* Finding out whether the rebuild reads what the job writes.
 *
 * It cannot do so in a test, where it has a database of its own. But it would live, and here it would then
 * only seem to find the job wrong. So it is run once more with the job's copies of the other tables: if that
 * changes its rows, it reads them, and leaving each out in turn shows which. That needs no names, and so sees
 * through views, routines and programs. A table that the rebuild writes is its own copy, and does not count.
 */
#ifndef LOCKSTEP_TEST_JUDGE_INDEPENDENCE_H
#define LOCKSTEP_TEST_JUDGE_INDEPENDENCE_H

#include "verifier/test/judge/oracle.h"
#include "verifier/test/judge/verdict.h"

/* Whether a side's result is read from the table, by the catalog of the job's database: one of READS_*, or
 * -1. */
int independence_side_reads(struct rig *rig, enum side side, const struct table *table, struct error *err);

/* The job's database at one moment, but for the sources. */
struct job_tables {
    struct table_set copies;      /* of those that the rebuild is not given */
    struct strings result_tables; /* of those, the ones that the job's result is read from */
    struct strings surely_rebuilt_from;
    bool result_is_lent; /* in part or in whole */
};

int independence_read_job_tables(struct rig *rig, const struct table_set *given, struct arena *arena,
                                 struct job_tables *out, struct error *err);

struct dependence_question {
    const struct model *model;
    const struct result_shape *shapes;
    const struct rebuild_input *input;
    const struct job_tables *job_tables;
};

int independence_find(struct oracle *oracle, const struct dependence_question *question, struct arena *arena,
                      struct dependence *out, struct error *err);

#endif
