/* One job as the rules see it: its statements, what they write, and what the project says of its tables. */
#ifndef LOCKSTEP_LINT_JOB_H
#define LOCKSTEP_LINT_JOB_H

#include "verifier/lint/schema.h"

/* A table that a statement changes. */
struct table_write {
    const struct tree *node; /* an INSERT, UPDATE, DELETE, MERGE or TRUNCATE, perhaps inside a WITH */
    const struct tree *relation;
    const char *table;
    bool scratch; /* the job makes the table afresh on each run */
};

struct lint_job {
    struct arena *arena;
    const struct lint_request *request;
    struct lint_result *result;
    struct schema *schema;
    struct statements statements;
    struct {
        LIST_FIELDS(struct table_write);
    } writes;
    bool one_transaction; /* whatever runs it opens one */
    const struct lint_rule *rule;
    size_t steps, depth; /* spent on following names */
    bool gave_up;
    struct map outputs; /* of each query and FROM item, once worked out */
};

/* Adds it to the job and to the schema. */
void job_add(struct lint_job *job, struct statement *statement);
/* Lists the writes of its statements. */
void job_prepare(struct lint_job *job);
/* Calls `visit` on each node of each statement. */
void job_visit(struct lint_job *job, void (*visit)(struct lint_job *job, const struct tree *node));
/* Guards a recursion that follows names, which nested WITH queries can make exponential. When it refuses, the
 * statement is reported as not analysed. Pair each success with job_leave. */
bool job_enter(struct lint_job *job, const struct tree *at);
void job_leave(struct lint_job *job);

/* One spelling for each table. */
NEVER_NULL const char *job_table(struct lint_job *job, const struct tree *relation);
bool job_writes(const struct lint_job *job, const char *table);
/* The result that the job keeps in that table, or NULL. */
const struct project *job_result(struct lint_job *job, const char *table);
/* These give NULL where nothing says. */
const char *job_partition(struct lint_job *job, const struct tree *relation);
const struct source_spec *job_source(struct lint_job *job, const char *table);
/* False if the project rules the hazard out for that source. */
bool source_may(const struct source_spec *source, enum hazard hazard);

/* Records a finding of the rule that is running. `hazard` may be ONLY_A_WARNING. */
void job_find(struct lint_job *job, const struct tree *at, enum hazard hazard, const char *reason,
              const char *advice, const char *rewrite);
/* True if that rule has a finding on the node's line. */
bool job_has_found(const struct lint_job *job, const struct tree *at, const char *rule);
PRINTF_LIKE(2, 3) void job_note(struct lint_job *job, const char *format, ...);
void result_add_gap(struct arena *arena, struct lint_result *result, struct sql_gap gap);

#define SAY(job, ...) arena_printf((job)->arena, __VA_ARGS__)

#endif
