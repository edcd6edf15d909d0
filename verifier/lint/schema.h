/* The tables, views and variables that the statements read so far have made. */
#ifndef LOCKSTEP_LINT_SCHEMA_H
#define LOCKSTEP_LINT_SCHEMA_H

#include "common/base/map.h"
#include "verifier/dbt/model.h"
#include "verifier/lint/lint.h"

struct schema_table {
    const char *schema, *name; /* the schema is "" if it is the default */
    const struct statement *made_by;
    struct strings columns, not_null;
    bool open; /* it may have more columns */
    bool temporary, view, nulls_not_distinct;
    const char *partition;
    const struct tree *query, *column_names; /* of a view, or of a table made from a query */
    struct schema_table *earlier;            /* of the same name */
};

struct schema {
    struct arena *arena;
    struct map names;
    size_t statements;
};

/* Gives the statement its order, and takes in what it defines. */
void schema_learn(struct schema *schema, struct statement *statement);
/* As of that statement; NULL if it is not known. */
struct schema_table *schema_find(const struct schema *schema, const char *qualifier, const char *name,
                                 const struct statement *when);
struct schema_table *schema_table_of(const struct schema *schema, const struct tree *relation);
/* A relation's schema, or "" for the default. */
NEVER_NULL const char *relation_schema(const struct tree *relation);

#endif
