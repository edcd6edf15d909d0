/* The outline of a statement: where its conditions, joins, groups, limits and writes stand, down into the
 * bodies of routines and triggers. It reads SQLite's SQL, PostgreSQL's and PL/pgSQL by their tokens, passes
 * over what it does not know, and never fails. It leaves out constraints, index predicates and the targets of
 * ON CONFLICT, which say what the data is, not what is done with it. */
#ifndef LOCKSTEP_SQL_OUTLINE_H
#define LOCKSTEP_SQL_OUTLINE_H

#include "verifier/sql/tokens.h"

enum site_kind {
    SITE_TEST,       /* a condition that is none of those below, and has no AND, OR or NOT around it */
    SITE_COMPARISON, /* left, the word, right */
    SITE_LOWER_END,  /* of a BETWEEN: left is the value, and right that end */
    SITE_UPPER_END,
    SITE_CHOICE, /* CASE left … WHEN right; it spans only right */
    SITE_CLAMP,  /* least(left, right), or greatest, min or max */
    SITE_JOIN,   /* the word is JOIN, left the table that it brings, and right its condition or USING list */
    SITE_GROUP,
    SITE_LIMIT,  /* left is the whole query before its ORDER BY, and right the count */
    SITE_WRITE,  /* INSERT, UPDATE, DELETE or MERGE as a statement; the word is that verb */
    SITE_ACTION, /* another statement that has an effect: CALL, PERFORM, TRUNCATE, REFRESH */
    SITE_HIDDEN, /* code that cannot be read: EXECUTE, or a body in plain quotes or another language */
};

enum clause {
    CLAUSE_OTHER,
    CLAUSE_FILTER, /* WHERE */
    CLAUSE_LINK,   /* ON */
    CLAUSE_KEY,    /* GROUP BY, ORDER BY, DISTINCT ON */
};

/* What a condition is a part of. */
enum connective { AS_VALUE, AS_WHOLE_CONDITION, UNDER_AND, UNDER_OR };

/* What a statement stands in. */
enum host { HOST_SCRIPT, HOST_TRIGGER, HOST_PLPGSQL, HOST_SQL_ROUTINE };

enum join_kind { JOIN_INNER, JOIN_LEFT, JOIN_RIGHT_OR_FULL };

struct site {
    enum site_kind kind;
    struct token_span span, left, right;
    size_t word;
    size_t query; /* the innermost around it, or NOT_FOUND */
    enum clause clause;
    enum host host;

    /* Of a condition. */
    enum connective connective;
    struct token_span negated; /* with the NOTs before it, if there are any */
    bool is_never_null;
    bool is_last_choice; /* of a CASE without ELSE */

    /* Of a join. */
    enum join_kind join;
    size_t table; /* among its query's */
    bool has_using;
};

struct outline_table {
    const char *name;        /* without its schema; NULL for a subquery or a function */
    const char *alias;       /* or NULL */
    size_t query;            /* of a subquery, or NOT_FOUND */
    struct token_span label; /* in a FROM list: its alias, or else the last part of its name */
};

/* One SELECT, or what a write has of its own. Spans leave out the clause's keywords. */
struct outline_query {
    size_t leader; /* the first that is part of the same query or write: itself, or one before */
    bool writes;   /* to the first of its tables */
    struct {
        LIST_FIELDS(struct outline_table);
    } tables;
    struct token_span items, from, where, group, having, order;
    struct token_span into; /* with its keyword */
    size_t key_width;       /* of GROUP BY, DISTINCT or UNION, or 0: so many columns tell its rows apart */
    bool is_distinct, is_compound;
    bool is_aggregate, is_ranked; /* it calls an aggregate; it calls row_number or the like */
    bool has_one_row_at_most;     /* by LIMIT 1 */
    bool locks_rows;
    bool has_plain_joins; /* none is RIGHT, FULL or in parentheses */
};

/* A name for a query: by WITH, CREATE VIEW or CREATE TABLE AS. */
struct named_query {
    const char *name;
    size_t query; /* the first in it */
    struct token_span span;
    bool is_local; /* by WITH */
};

enum defined_kind { DEFINES_NOTHING, DEFINES_VIEW, DEFINES_ROUTINE, DEFINES_TRIGGER };

struct outline {
    struct sql_tokens tokens;
    struct {
        LIST_FIELDS(struct site);
    } sites; /* in the order of the text */
    struct {
        LIST_FIELDS(struct outline_query);
    } queries;
    struct {
        LIST_FIELDS(struct named_query);
    } names;

    /* Of the statement as a whole. */
    enum defined_kind defines;
    const char *name; /* of the view or the routine, or of the trigger's table */
    bool is_volatile; /* a routine that is not declared otherwise */
};

/* The outline points into the statement. */
struct outline sql_outline(struct arena *arena, const struct dialect *dialect, const char *statement);

static inline bool site_is_condition(const struct site *site)
{
    return site->kind <= SITE_CLAMP;
}

/* True for <, <=, > and >=, and for what stands for one. */
bool site_is_ordering(const struct outline *outline, const struct site *site);
/* True if the span has nothing but literals and operators. */
bool outline_is_constant(const struct outline *outline, struct token_span span);

#endif
