/* From some rows of a source to the rows of the result that they bear on. */
#ifndef LOCKSTEP_LIVE_TRACE_H
#define LOCKSTEP_LIVE_TRACE_H

#include "common/base/map.h"
#include "verifier/live/live.h"

#include <stdatomic.h>

/* What a comparison found in the rows that hold a traced value. */
struct trace_mark {
    atomic_bool is_compared;
    bool is_left_out;
    const struct value *cells; /* the value itself, if the tracer keeps them */
};

/* The values that some columns of the result hold in those rows. */
struct trace {
    struct indexes columns;
    struct map values; /* to struct trace_mark */
};

struct traces {
    LIST_FIELDS(struct trace);
    bool incomplete;          /* rows may have changed that lead to no key */
    bool has_rows;            /* some changed rows were found, traced or not */
    bool has_unplaced_source; /* which of its rows have changed is not known */
};

/* What a tracing works from, and adds to. */
struct tracer {
    const struct project *project;
    const struct diff_result *result;
    struct arena *arena;
    struct traces *traces;
    bool keeps_cells;
};

/* Traces the rows that meet a condition: by the source's `affects`, or else by columns with the same names.
 * `bound` is the literal that `affects` gets as :as_of. Returns 1, or 0 if there is no way to, or -1. */
int traces_add(const struct tracer *tracer, const struct live_source *source, const char *condition,
               const char *bound, struct error *err);
/* NULL if the trace does not lead to that row of the result. */
struct trace_mark *trace_find(const struct trace *trace, const struct value *cells, struct buffer *scratch);
bool traces_cover(const struct traces *traces, const struct value *cells, struct buffer *scratch);

#endif
