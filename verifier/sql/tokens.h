/* A statement as an array of tokens, for readers that look ahead and back. An operator is one token. */
#ifndef LOCKSTEP_SQL_TOKENS_H
#define LOCKSTEP_SQL_TOKENS_H

#include "connectors/sql.h"

/* From the first token to before the end one. A zeroed struct is an absent one. */
struct token_span {
    size_t first, end;
};

struct placed_token {
    struct sql_token token;
    size_t after; /* the next token; for an opening bracket, the one after its partner */
};

struct sql_tokens {
    LIST_FIELDS(struct placed_token);
};

/* Adds the tokens of that run of text, which they point into. Returns an absent span if its brackets do not
 * pair up. */
struct token_span tokens_add(struct arena *arena, const struct dialect *dialect, const char *text,
                             size_t size, struct sql_tokens *tokens);

static inline bool span_is_empty(struct token_span span)
{
    return span.first >= span.end;
}

static inline bool span_holds(struct token_span outer, struct token_span inner)
{
    return outer.first <= inner.first && inner.end <= outer.end;
}

static inline bool token_is_name(struct sql_token token)
{
    return token.kind == SQL_WORD || token.kind == SQL_NAME;
}

/* Of kind SQL_END, if there is none. */
struct sql_token tokens_at(const struct sql_tokens *tokens, size_t index);
/* The words and symbols have a space between. */
bool token_among(struct sql_token token, const char *words);
/* The first of those outside brackets, or the span's end. */
size_t tokens_find(const struct sql_tokens *tokens, struct token_span span, const char *words);
/* These two look inside brackets too. */
bool tokens_mention(const struct sql_tokens *tokens, struct token_span span, const char *words);
bool tokens_mention_name(const struct sql_tokens *tokens, struct token_span span, const char *name);
bool tokens_same(const struct sql_tokens *tokens, struct token_span a, struct token_span b);
/* True for a name, with or without qualifiers. */
bool tokens_are_column(const struct sql_tokens *tokens, struct token_span span);

/* Where a span that is not empty lies in the text. */
const char *tokens_start(const struct sql_tokens *tokens, struct token_span span);
const char *tokens_end(const struct sql_tokens *tokens, struct token_span span);
/* Its text on one line, without comments. */
const char *tokens_text(struct arena *arena, const struct sql_tokens *tokens, struct token_span span);

#endif
