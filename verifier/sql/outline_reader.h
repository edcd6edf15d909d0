/* What the files that read an outline share. */
#ifndef LOCKSTEP_SQL_OUTLINE_READER_H
#define LOCKSTEP_SQL_OUTLINE_READER_H

#include "verifier/sql/outline.h"

/* What lies deeper is passed over. */
#define DEEPEST_OUTLINE 100

/* Reads one run of tokens. What is in brackets is read by a copy. */
struct outline_reader {
    struct outline *outline;
    struct arena *arena;
    const struct dialect *dialect;
    size_t at, end;
    size_t depth;
    /* For the sites that it finds. */
    size_t query;
    enum clause clause;
    enum host host;
};

/* outline.c */
struct sql_token reader_peek(const struct outline_reader *reader, size_t ahead);
bool reader_sees(const struct outline_reader *reader, const char *words);
/* Moves past the next token if it is one of the words. */
bool reader_takes(struct outline_reader *reader, const char *words);
/* Moves past a token, or a pair of brackets. */
void reader_skip(struct outline_reader *reader);
/* These two return a reader for a part, and move past it: up to one of the words, and within brackets. */
struct outline_reader reader_until(struct outline_reader *reader, const char *words);
struct outline_reader reader_inside(struct outline_reader *reader);
/* The last part of a name that may have qualifiers, or NULL. */
const char *reader_take_name(struct outline_reader *reader);
struct token_span reader_since(const struct outline_reader *reader, size_t first);
/* Fills in where the site stands. Returns its index. */
size_t reader_add_site(struct outline_reader *reader, struct site site);
/* Borrowed until more is read. */
struct outline_query *reader_query(const struct outline_reader *reader);

/* outline_expressions.c. Each returns what it read, which may be nothing. */
struct token_span read_value(struct outline_reader *reader);
struct token_span read_condition(struct outline_reader *reader);
/* After WHEN. `operand` is what stands after CASE. */
void read_case_test(struct outline_reader *reader, struct token_span operand);
/* Reads every expression up to the end. */
void read_all_values(struct outline_reader *reader);
bool is_clause_word(struct sql_token token);

/* outline_queries.c */
bool reader_sees_query(const struct outline_reader *reader);
/* Reads a query or a write to the end. Returns the index of its first query, or NOT_FOUND. */
size_t read_query(struct outline_reader *reader);
/* The same, and a write becomes a site. */
void read_data_statement(struct outline_reader *reader);

/* outline_statements.c */
void read_statement(struct outline_reader *reader);

#endif
