/* A file of SQL as parsed statements. */
#ifndef LOCKSTEP_SQL_SCRIPT_H
#define LOCKSTEP_SQL_SCRIPT_H

#include "verifier/sql/tree.h"

/* SQL that could not be read. */
struct sql_gap {
    const char *file;
    size_t line;
    const char *reason;
};

struct statement {
    const char *file;
    const char *text;    /* as parsed */
    const char *written; /* the file as the user wrote it, from the start of the statement's line */
    size_t line;
    const struct tree *tree; /* NULL if it cannot be read, and `gap` says why */
    struct sql_gap gap;
    const struct tree *hidden;     /* in place of `tree`, for a statement whose work is in a routine */
    bool is_called;                /* it runs as part of a later statement, and commits with that */
    size_t scope;                  /* the call whose variables it sees, or 0 */
    bool tangled;                  /* following its names was given up */
    struct strings silenced;       /* rules */
    const struct dbt_model *model; /* if it is from a template */
    size_t generated;              /* from this offset on, a tool added the text; or NOT_FOUND */
    size_t generated_line;         /* where the user asked for that */
    const struct indexes *lines;   /* the file's line for each that a template made; or NULL */
    size_t made_line;              /* where it starts among those */
    size_t order;                  /* among all that the schema has seen */
};

struct statements {
    LIST_FIELDS(struct statement *);
};

struct script_source {
    const char *file, *text;
    size_t line; /* of the text's start in the file */
    bool is_schema;
};

/* Adds the statements of `sql`, not yet parsed. That is the source's text, or what a template made of it. */
void script_split(struct arena *arena, const struct script_source *source, const char *sql,
                  struct statements *out);
/* For a statement that a template made, with the template's line for each line that it made. */
void statement_map_lines(struct statement *statement, const struct indexes *lines);
/* Gives it a tree, or else a gap. */
void statement_parse(struct arena *arena, struct statement *statement);
/* Where a node starts in its file. */
size_t script_line(const struct tree *tree);
/* True if the statement starts with one of the words. */
bool statement_starts(const struct statement *statement, const char *words);

#endif
