#include "verifier/sql/tokens.h"

#include <strings.h>

/* The lexer gives a symbol at a time. A sign is left out of an operator, as in a>-1. */
static size_t operator_size(const char *at)
{
    static const char parts[] = "<>=!~@#&|^?";
    if (text_starts(at, "<->"))
        return 3;
    if (text_starts(at, ":=") || text_starts(at, "::"))
        return 2;
    if (text_starts(at, "->"))
        return 1 + strspn(at + 1, ">");
    return MAX_OF(strspn(at, parts), 1);
}

struct token_span tokens_add(struct arena *arena, const struct dialect *dialect, const char *text,
                             size_t size, struct sql_tokens *tokens)
{
    const char *copy = arena_copy(arena, text, size), *at = copy;
    struct indexes open = {0};
    size_t first = tokens->count;
    for (struct sql_token token; (token = sql_next(dialect, &at)).kind != SQL_END;) {
        if (token.kind == SQL_SYMBOL) {
            token.size = operator_size(token.text);
            at = token.text + token.size;
        }
        token.text = text + (token.text - copy);
        struct placed_token placed = {token, tokens->count + 1};
        if (token_among(token, "( ["))
            LIST_ADD(arena, &open, placed.after - 1);
        LIST_ADD(arena, tokens, placed);
        if (!token_among(token, ") ]"))
            continue;
        if (!open.count)
            return (struct token_span){0};
        tokens->items[open.items[--open.count]].after = placed.after;
    }
    struct token_span span = {first, tokens->count};
    /* So that a look past either end never meets another run's tokens. */
    LIST_ADD(arena, tokens, (struct placed_token){{SQL_END, text + size, 0}, span.end + 1});
    return open.count ? (struct token_span){0} : span;
}

struct sql_token tokens_at(const struct sql_tokens *tokens, size_t index)
{
    return index < tokens->count ? tokens->items[index].token : (struct sql_token){SQL_END, "", 0};
}

bool token_among(struct sql_token token, const char *words)
{
    if (token.kind != SQL_WORD && token.kind != SQL_SYMBOL)
        return false;
    for (size_t size; (size = strcspn(words, " ")); words += size + (words[size] == ' '))
        if (size == token.size && strncasecmp(words, token.text, size) == 0)
            return true;
    return false;
}

size_t tokens_find(const struct sql_tokens *tokens, struct token_span span, const char *words)
{
    for (size_t i = span.first; i < span.end; i = tokens->items[i].after)
        if (token_among(tokens->items[i].token, words))
            return i;
    return span.end;
}

bool tokens_mention(const struct sql_tokens *tokens, struct token_span span, const char *words)
{
    for (size_t i = span.first; i < span.end; i++)
        if (token_among(tokens->items[i].token, words))
            return true;
    return false;
}

bool tokens_mention_name(const struct sql_tokens *tokens, struct token_span span, const char *name)
{
    size_t size = strlen(name);
    for (size_t i = span.first; i < span.end; i++) {
        struct sql_token token = tokens->items[i].token;
        size_t quote = token.kind == SQL_NAME;
        if (token_is_name(token) && token.size == size + 2 * quote &&
            strncasecmp(token.text + quote, name, size) == 0)
            return true;
    }
    return false;
}

static bool token_same(struct sql_token a, struct sql_token b)
{
    if (a.kind != b.kind || a.size != b.size)
        return false;
    return a.kind == SQL_WORD ? strncasecmp(a.text, b.text, a.size) == 0
                              : memcmp(a.text, b.text, a.size) == 0;
}

bool tokens_same(const struct sql_tokens *tokens, struct token_span a, struct token_span b)
{
    if (a.end - a.first != b.end - b.first)
        return false;
    for (size_t i = 0; a.first + i < a.end; i++)
        if (!token_same(tokens->items[a.first + i].token, tokens->items[b.first + i].token))
            return false;
    return true;
}

bool tokens_are_column(const struct sql_tokens *tokens, struct token_span span)
{
    for (size_t i = span.first; i < span.end; i++) {
        struct sql_token token = tokens->items[i].token;
        bool wants_name = (i - span.first) % 2 == 0;
        if (wants_name ? !token_is_name(token) || token_among(token, "true false null") : !sql_is(token, "."))
            return false;
    }
    return !span_is_empty(span);
}

const char *tokens_start(const struct sql_tokens *tokens, struct token_span span)
{
    return tokens->items[span.first].token.text;
}

const char *tokens_end(const struct sql_tokens *tokens, struct token_span span)
{
    struct sql_token last = tokens->items[span.end - 1].token;
    return last.text + last.size;
}

const char *tokens_text(struct arena *arena, const struct sql_tokens *tokens, struct token_span span)
{
    struct buffer text = {0};
    for (size_t i = span.first; i < span.end; i++) {
        struct sql_token token = tokens->items[i].token;
        if (i > span.first && tokens_end(tokens, (struct token_span){span.first, i}) != token.text)
            buffer_add_char(&text, ' ');
        buffer_add(&text, token.text, token.size);
    }
    return arena_take(arena, &text);
}
