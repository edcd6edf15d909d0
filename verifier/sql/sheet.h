/* SQL as tokens that can each be respelled, with their brackets and clauses known. Every line stays where it
 * was. */
#ifndef LOCKSTEP_SQL_SHEET_H
#define LOCKSTEP_SQL_SHEET_H

#include "verifier/sql/tokens.h"

enum sheet_clause { IN_NO_CLAUSE, IN_WITH, IN_SELECT, IN_FROM, IN_CONDITION, IN_KEYS };

struct sheet_token {
    struct sql_token token;
    size_t opener; /* the bracket around it, or NOT_FOUND */
    size_t last;   /* of an opening bracket, its partner; else the token itself */
    /* That it continues. Brackets take the clause around them, until they start their own. */
    enum sheet_clause clause;
    const char *before, *text, *after; /* NULL where nothing changes */
};

struct sheet {
    struct arena *arena;
    const char *sql;
    LIST_FIELDS(struct sheet_token); /* the last is the end of the text */
};

/* How strings and comments are written. */
enum sheet_lexis {
    LEXIS_BACKSLASHES, /* as in BigQuery and Snowflake */
    LEXIS_STANDARD,    /* as in Trino */
};

struct sheet sheet_read(struct arena *arena, const char *sql, enum sheet_lexis lexis);
/* Of comments, keeps only those that speak to lint. */
const char *sheet_write(const struct sheet *sheet);

/* Past either end, these see the end of the text. */
struct sheet_token *sheet_at(const struct sheet *sheet, size_t index);
/* Of an opening bracket, its partner; else the token itself. */
size_t sheet_last(const struct sheet *sheet, size_t index);
bool sheet_is(const struct sheet *sheet, size_t index, const char *words);
/* True for a name that is no keyword, or a literal. */
bool sheet_is_operand(const struct sheet *sheet, size_t index);
bool sheet_ends_operand(const struct sheet *sheet, size_t index);
/* True for a keyword that starts a clause, and for the end of a query. */
bool sheet_ends_clause(const struct sheet *sheet, size_t index);
/* The first of the words from there on, in the same brackets; else what closes those. */
size_t sheet_find(const struct sheet *sheet, size_t index, const char *words);

/* Puts the text in place of the tokens from the first to the last. */
void sheet_replace(struct sheet *sheet, size_t first, size_t last, const char *text);
void sheet_put_before(struct sheet *sheet, size_t index, const char *text);
void sheet_put_after(struct sheet *sheet, size_t index, const char *text);

#endif
