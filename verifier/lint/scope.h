/* What a name stands for: through aliases, subqueries, WITH, views, variables and the job's own scratch
 * tables. */
#ifndef LOCKSTEP_LINT_SCOPE_H
#define LOCKSTEP_LINT_SCOPE_H

#include "verifier/lint/job.h"

/* A value in a query: a column of an item of a FROM list, or else an expression. */
struct term {
    const struct tree *at;   /* where it is used */
    const struct tree *item; /* NULL for an expression, and for a name that nothing defines */
    const char *column;      /* NULL for an expression */
};

struct terms {
    LIST_FIELDS(struct term);
};

struct term term_of(struct lint_job *job, const struct tree *expression);
/* The column of that name among some items. */
struct term term_among(struct lint_job *job, const struct trees *items, const char *column,
                       const struct tree *at);
/* Adds what a column is computed from, one for each branch of a UNION. False for a stored table's column. */
bool term_definitions(struct lint_job *job, struct term term, struct terms *out);
/* Adds a query's output at that position, one for each branch. Of an INSERT, the same for what it inserts. */
void query_column(struct lint_job *job, const struct tree *query, size_t position, struct terms *out);
void query_column_named(struct lint_job *job, const struct tree *query, const char *column,
                        struct terms *out);
/* Those that are known: a `*` may cover more. */
struct strings query_column_names(struct lint_job *job, const struct tree *query);
/* Adds the values that an INSERT, UPDATE or MERGE puts in a column. */
void written_values(struct lint_job *job, const struct tree *write, const char *column, struct terms *out);
/* The column that an item of a SET list assigns, and its value. */
NEVER_NULL const char *assigned_column(const struct tree *assignment);
const struct tree *assigned_value(const struct tree *assignment);

/* Adds the items of a FROM entry, with its joins taken apart. */
void from_items(struct lint_job *job, const struct tree *entry, struct trees *out);
/* Adds the queries that fill an item, if it is not a stored table. */
void item_queries(struct lint_job *job, const struct tree *item, struct trees *out);
/* The name by which its columns are qualified. */
NEVER_NULL const char *item_name(const struct tree *item);
/* "alias.column", for messages. */
NEVER_NULL const char *term_label(struct lint_job *job, struct term term);
/* A name as SQL needs it. */
NEVER_NULL const char *quoted_name(struct lint_job *job, const char *name);

#endif
