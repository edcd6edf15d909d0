/* What the tables that a SQL job writes, and its result, held after each of its statements. */
#ifndef LOCKSTEP_TEST_JUDGE_TRACE_H
#define LOCKSTEP_TEST_JUDGE_TRACE_H

#include "verifier/test/judge/flow.h"
#include "verifier/test/rig/observer.h"

struct snapshot {
    size_t statements_done; /* in its run */
    /* The flow's tables, and then the result. One that cannot be read has no columns. */
    const struct rows *tables;
};

struct trace {
    struct observer observer; /* for the rig, while a history is played */
    const struct flow *flow;
    const char *result_query;
    struct arena *arena;
    size_t runs_to_skip; /* a long history is followed only towards its end */
    bool is_skipping, is_whole;

    struct {
        LIST_FIELDS(struct snapshot);
    } snapshots;
    size_t compared;   /* how many had been taken at the latest comparison */
    size_t last_start; /* the first of those that were taken for that comparison */

    struct map numbers; /* the job's latest surrogate for each row of a result */
    bool renumbers;     /* a row's surrogate has changed */
};

struct trace trace_make(struct arena *arena, const struct flow *flow, const char *result_query, size_t runs);

/* The index of the result among a snapshot's tables. */
static inline size_t trace_result(const struct trace *trace)
{
    return trace->flow->tables.count;
}

static inline const struct rows *trace_rows(const struct trace *trace, size_t snapshot, size_t table)
{
    return &trace->snapshots.items[snapshot].tables[table];
}

/* The statement that led to the snapshot, or NULL at the start of a run. */
const struct flow_statement *trace_statement(const struct trace *trace, size_t snapshot);

/* The job's own surrogate, for the text that a column through that result was compared as. */
struct value trace_surrogate(const struct trace *trace, const char *result, struct value meaning);

#endif
