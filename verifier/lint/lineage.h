/* The stored columns that a value comes from, and what was done to them on the way. */
#ifndef LOCKSTEP_LINT_LINEAGE_H
#define LOCKSTEP_LINT_LINEAGE_H

#include "verifier/lint/scope.h"

struct origin {
    const char *table, *column;
    const struct tree *item;
    bool newest, oldest; /* through max() or min(), or ORDER BY with LIMIT */
    bool per_key;        /* that extreme is of a group, not of the table */
    bool added;          /* an operand of + or - */
    bool grouped;        /* a GROUP BY column */
    bool rounded;        /* to a day, an hour or the like */
};

struct lineage {
    LIST_FIELDS(struct origin);
    bool clock;       /* it uses the current date or time */
    bool parameter;   /* it uses a value from outside the SQL */
    bool shifted;     /* something is taken off it, as for a lookback */
    int64_t lookback; /* how much, in microseconds; 0 if it cannot be told */
};

void lineage_add(struct lint_job *job, struct term term, struct lineage *out);
struct lineage lineage_of(struct lint_job *job, const struct tree *expression);
/* Of the values that a statement writes to a column. */
struct lineage lineage_written(struct lint_job *job, const struct tree *write, const char *column);
/* Of all that a query groups by. */
struct lineage lineage_of_groups(struct lint_job *job, const struct tree *query);
/* The first origin in that table and column, either of which may be NULL for any; or NULL. */
const struct origin *lineage_find(const struct lineage *lineage, const char *table, const char *column);
bool lineage_has_newest(const struct lineage *lineage);
/* True if it looks back as far as the source says that the hazard reaches. */
bool lineage_covers(const struct lineage *bound, bool strict, const struct source_spec *source,
                    enum hazard hazard);

/* True for a node that cuts a time down to its day, hour or the like. */
bool rounds_time(const struct tree *node);
/* True if it calls an aggregate, outside its subqueries and windows. */
bool has_aggregate(const struct tree *expression);

/* Adds the columns that an expression uses outside its subqueries. */
void direct_columns(struct lint_job *job, const struct tree *expression, struct terms *out);
/* The first of those that is of the item; else it has no item. */
struct term column_of_item(struct lint_job *job, const struct tree *expression, const struct tree *item);
/* Adds the relations that are read under `root`, also by way of scratch tables and views. */
void tables_read(struct lint_job *job, const struct tree *root, struct trees *out);

#endif
