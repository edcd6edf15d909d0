#include "verifier/sql/outline_reader.h"

#include <stdlib.h>

struct sql_token reader_peek(const struct outline_reader *reader, size_t ahead)
{
    size_t index = reader->at + ahead;
    return tokens_at(&reader->outline->tokens, index < reader->end ? index : NOT_FOUND);
}

bool reader_sees(const struct outline_reader *reader, const char *words)
{
    return token_among(reader_peek(reader, 0), words);
}

bool reader_takes(struct outline_reader *reader, const char *words)
{
    bool is_there = reader_sees(reader, words);
    reader->at += is_there;
    return is_there;
}

void reader_skip(struct outline_reader *reader)
{
    if (reader->at < reader->end)
        reader->at = MIN_OF(reader->outline->tokens.items[reader->at].after, reader->end);
}

static struct outline_reader part_of(const struct outline_reader *reader, size_t first, size_t end)
{
    struct outline_reader part = *reader;
    part.end = end;
    part.at = ++part.depth > DEEPEST_OUTLINE ? end : MIN_OF(first, end);
    return part;
}

struct outline_reader reader_until(struct outline_reader *reader, const char *words)
{
    size_t first = reader->at;
    reader->at = tokens_find(&reader->outline->tokens, (struct token_span){first, reader->end}, words);
    return part_of(reader, first, reader->at);
}

struct outline_reader reader_inside(struct outline_reader *reader)
{
    size_t opening = reader->at;
    if (!reader_sees(reader, "( ["))
        return part_of(reader, opening, opening);
    reader_skip(reader);
    return part_of(reader, opening + 1, reader->at - 1);
}

const char *reader_take_name(struct outline_reader *reader)
{
    if (!token_is_name(reader_peek(reader, 0)))
        return NULL;
    while (sql_is(reader_peek(reader, 1), ".") && token_is_name(reader_peek(reader, 2)))
        reader->at += 2;
    return sql_unquote(reader->arena, tokens_at(&reader->outline->tokens, reader->at++));
}

struct token_span reader_since(const struct outline_reader *reader, size_t first)
{
    return (struct token_span){first, reader->at};
}

size_t reader_add_site(struct outline_reader *reader, struct site site)
{
    site.query = reader->query;
    site.clause = reader->clause;
    site.host = reader->host;
    LIST_ADD(reader->arena, &reader->outline->sites, site);
    return reader->outline->sites.count - 1;
}

struct outline_query *reader_query(const struct outline_reader *reader)
{
    return reader->query == NOT_FOUND ? NULL : &reader->outline->queries.items[reader->query];
}

/* A body's tokens come after all those of its statement, so indexes do not give the order of the text. */
static int compare_sites(const void *first, const void *second, void *tokens)
{
    const struct site *a = first, *b = second;
    const char *a_start = tokens_start(tokens, a->span), *b_start = tokens_start(tokens, b->span);
    if (a_start != b_start)
        return a_start < b_start ? -1 : 1;
    if (a->span.end != b->span.end)
        return a->span.end > b->span.end ? -1 : 1;
    return (a->kind > b->kind) - (a->kind < b->kind);
}

struct outline sql_outline(struct arena *arena, const struct dialect *dialect, const char *statement)
{
    struct outline outline = {0};
    struct token_span all = tokens_add(arena, dialect, statement, strlen(statement), &outline.tokens);
    read_statement(
        &(struct outline_reader){&outline, arena, dialect, all.first, all.end, .query = NOT_FOUND});
    if (outline.sites.count)
        qsort_r(outline.sites.items, outline.sites.count, sizeof(struct site), compare_sites,
                &outline.tokens);
    return outline;
}

bool site_is_ordering(const struct outline *outline, const struct site *site)
{
    if (site->kind == SITE_COMPARISON)
        return token_among(tokens_at(&outline->tokens, site->word), "< <= > >=");
    return site->kind == SITE_LOWER_END || site->kind == SITE_UPPER_END || site->kind == SITE_CLAMP;
}

bool outline_is_constant(const struct outline *outline, struct token_span span)
{
    for (size_t i = span.first; i < span.end; i++) {
        struct sql_token token = tokens_at(&outline->tokens, i);
        bool is_type = sql_is(tokens_at(&outline->tokens, i - 1), "::") ||
                       (token_among(token, "date timestamp timestamptz interval") &&
                        tokens_at(&outline->tokens, i + 1).kind == SQL_STRING);
        if (token_among(token, "$ :") ||
            (token_is_name(token) && !is_type && !token_among(token, "true false null is not in")))
            return false;
    }
    return true;
}
