/* A statement that puts a query's rows in a table, and the filters by which it reads only new ones. */
#ifndef LOCKSTEP_LINT_LOADS_H
#define LOCKSTEP_LINT_LOADS_H

#include "verifier/lint/conditions.h"

struct load {
    const struct tree *write, *query;
    const char *table;
    const struct dbt_model *model; /* if dbt does the writing */
};

/* A condition that lets in only rows past the greatest value in the load's table. */
struct watermark {
    struct comparison comparison; /* the row's value is on the left */
    const char *stored;           /* the table's column */
    bool has_fallback;            /* it is not NULL for an empty table */
    bool is_moved;                /* something is added or taken off */
    bool is_rounded;
    int64_t lookback; /* what is taken off, in microseconds; 0 if that cannot be told */
};

/* False unless the node is an INSERT or a MERGE, or the query of an incremental model. */
bool load_at(struct lint_job *job, const struct tree *node, struct load *out);
/* Adds what the load puts in a column. */
void load_values(struct lint_job *job, const struct load *load, const char *column, struct terms *out);
struct lineage load_lineage(struct lint_job *job, const struct load *load, const char *column);
/* True if it may use stored rows for more than their greatest or least values, or if a macro could. */
bool load_may_read_stored_rows(struct lint_job *job, const struct load *load);

/* The lower bounds that each row of one SELECT must pass. */
struct comparisons lower_bounds(struct lint_job *job, const struct tree *query);
bool watermark_of(struct lint_job *job, const struct load *load, const struct comparison *bound,
                  struct watermark *out);
/* The queries of the items without which a SELECT gives no row. */
struct trees required_queries(struct lint_job *job, const struct tree *query);

#endif
