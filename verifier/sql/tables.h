/* The tables that a query names, and the query with some of them replaced. */
#ifndef LOCKSTEP_SQL_TABLES_H
#define LOCKSTEP_SQL_TABLES_H

#include "connectors/sql.h"

/* A name where a table may stand: after FROM or JOIN, or after a comma in a FROM list. */
struct table_reference {
    const char *name;        /* as written, with its schema and quotes */
    const char *start, *end; /* in the query */
    struct sql_token last;   /* the name without its schema */
    bool aliased;
    const char *replacement; /* a query, for sql_replace_tables */
};

struct table_references {
    LIST_FIELDS(struct table_reference);
};

/* Leaves out functions, and the names that the query's own WITH clauses give. */
void sql_find_tables(struct arena *arena, const struct dialect *dialect, const char *sql,
                     struct table_references *out);
/* Adds, as they are written, the names of the tables that some SQL creates or writes to. */
void sql_find_written(struct arena *arena, const struct dialect *dialect, const char *sql,
                      struct strings *out);
/* Adds, as they are written, the names that have a parenthesis after them. */
void sql_find_calls(struct arena *arena, const struct dialect *dialect, const char *sql, struct strings *out);
/* Puts each replacement in parentheses where its reference stood, under the same name. */
const char *sql_replace_tables(struct arena *arena, const char *sql,
                               const struct table_references *references);

/* The last part of a name, without its schema and quotes. */
const char *sql_bare_name(struct arena *arena, const struct dialect *dialect, const char *name);
/* A quoted name as a person would write it, where it needs no quotes. */
const char *sql_plain_name(struct arena *arena, const struct dialect *dialect, const char *name);

/* The query without the HAVING clauses that are outside all parentheses. */
const char *sql_without_having(struct arena *arena, const struct dialect *dialect, const char *sql);

#endif
