#include "verifier/test/reach/mutants.h"

#include "verifier/sql/edits.h"
#include "verifier/sql/words.h"
#include "verifier/test/reach/goals.h"

#include <stdlib.h>

#define NO_STATEMENT "SELECT 1"
#define LONGEST_NUMBER 15

struct mutator {
    const struct pieces *pieces;
    const struct piece *piece;
    struct arena *arena;
    struct mutants mutants;
};

/* What to put in the place of a span, and how to tell of it. */
struct change {
    struct token_span span;
    const char *replacement;
    const char *name, *text;
};

static const struct sql_tokens *tokens_of(const struct mutator *mutator)
{
    return &mutator->piece->outline.tokens;
}

static const char **new_texts(const struct mutator *mutator)
{
    return ARENA_ARRAY(mutator->arena, const char *, mutator->pieces->count);
}

static void add_mutant(struct mutator *mutator, struct change change)
{
    const struct piece *piece = mutator->piece;
    struct arena *arena = mutator->arena;
    struct text_edit edit = {tokens_start(tokens_of(mutator), change.span),
                             tokens_end(tokens_of(mutator), change.span), change.replacement, "",
                             .removes = true};
    const char **texts = new_texts(mutator);
    texts[piece - mutator->pieces->items] = edits_apply(arena, piece->text, &(struct text_edits){&edit, 1});
    LIST_ADD(arena, &mutator->mutants,
             (struct mutant){piece->file, piece_line_of(piece, change.span.first), change.name, change.text,
                             pieces_rewrite(mutator->pieces, texts, arena), piece->role == PIECE_OF_SETUP});
}

static void drop_statement(struct mutator *mutator, const struct site *site)
{
    add_mutant(mutator,
               (struct change){site->span, site->host == HOST_PLPGSQL ? "NULL" : NO_STATEMENT,
                               "statement dropped", piece_describe(mutator->piece, site, mutator->arena)});
}

static void drop_condition(struct mutator *mutator, const struct site *site)
{
    struct token_span span = span_is_empty(site->negated) ? site->span : site->negated;
    if (site->connective != AS_VALUE)
        add_mutant(mutator,
                   (struct change){span, site->connective == UNDER_OR ? " (1 = 0) " : " (1 = 1) ",
                                   "condition dropped", piece_excerpt(mutator->piece, span, mutator->arena)});
}

static void swap_operator(struct mutator *mutator, const struct site *site)
{
    struct sql_token old = tokens_at(tokens_of(mutator), site->word);
    const char *new = arena_printf(mutator->arena, "%c%s", *old.text, old.size == 1 ? "=" : "");
    add_mutant(mutator,
               (struct change){{site->word, site->word + 1},
                               new,
                               arena_printf(mutator->arena, "%s for %.*s", new, (int)old.size, old.text),
                               piece_describe(mutator->piece, site, mutator->arena)});
}

/* Of the whole numbers in an operand, outside any brackets. */
static void shift_numbers(struct mutator *mutator, const struct site *site, struct token_span operand, int by)
{
    const struct sql_tokens *tokens = tokens_of(mutator);
    for (size_t i = operand.first; i < operand.end; i = tokens->items[i].after) {
        struct sql_token token = tokens_at(tokens, i);
        if (!token_is_plain_number(tokens, i) || memchr(token.text, '.', token.size) ||
            token.size > LONGEST_NUMBER)
            continue;
        long long old = strtoll(token.text, NULL, 10), new = old + by;
        add_mutant(mutator, (struct change){{i, i + 1},
                                            arena_printf(mutator->arena, " %lld", new),
                                            arena_printf(mutator->arena, "%lld for %lld", new, old),
                                            piece_describe(mutator->piece, site, mutator->arena)});
    }
}

/* Between whole numbers, > 3 for >= 3 is >= 4. So the number goes the other way. */
static void shift_comparison(struct mutator *mutator, const struct site *site)
{
    int by = token_among(tokens_at(tokens_of(mutator), site->word), ">= <") ? -1 : 1;
    if (site_is_ordering(&mutator->piece->outline, site))
        swap_operator(mutator, site);
    shift_numbers(mutator, site, site->left, -by);
    shift_numbers(mutator, site, site->right, by);
}

/* BETWEEN cannot leave an end out, so another test does. */
static void exclude_end(struct mutator *mutator, const struct site *site)
{
    const struct sql_tokens *tokens = tokens_of(mutator);
    struct arena *arena = mutator->arena;
    if (sql_is(tokens_at(tokens, site->word), "not"))
        return;
    const char *test =
        arena_printf(arena, " (%s AND %s <> %s) ", tokens_text(arena, tokens, site->span),
                     tokens_text(arena, tokens, site->left), tokens_text(arena, tokens, site->right));
    add_mutant(mutator,
               (struct change){site->span, test,
                               site->kind == SITE_LOWER_END ? "lower end left out" : "upper end left out",
                               piece_describe(mutator->piece, site, arena)});
}

static void mutate_site(struct mutator *mutator, const struct site *site)
{
    const struct outline *outline = &mutator->piece->outline;
    if (site_is_condition(site) && (outline_is_constant(outline, site->span) ||
                                    looks_up_own_row(mutator->pieces, outline, site, mutator->arena)))
        return;
    if (site_is_condition(site))
        drop_condition(mutator, site);
    if (site->kind == SITE_WRITE || site->kind == SITE_ACTION) {
        drop_statement(mutator, site);
    } else if (site->kind == SITE_COMPARISON) {
        shift_comparison(mutator, site);
    } else if (site->kind == SITE_LOWER_END || site->kind == SITE_UPPER_END) {
        exclude_end(mutator, site);
    } else if (site->kind == SITE_CLAMP || site->kind == SITE_LIMIT) {
        shift_numbers(mutator, site, site->right, 1);
    }
}

/* Such as '3 days' and '-1 month', each made shorter by one. */
static void shorten_spans(struct mutator *mutator)
{
    const struct sql_tokens *tokens = tokens_of(mutator);
    const struct piece *piece = mutator->piece;
    for (size_t i = 0; i < tokens->count; i++) {
        struct sql_token token = tokens_at(tokens, i);
        if (token.kind != SQL_STRING || *token.text != '\'' || token.text < piece->own_start ||
            token.text >= piece->own_end)
            continue;
        const char *old = arena_copy(mutator->arena, token.text, token.size),
                   *digits = old + 1 + strspn(old + 1, "+-");
        char *unit;
        long long count = is_digit(*digits) ? strtoll(digits, &unit, 10) : 0;
        if (!count || *unit != ' ' || !mentions_any(unit, "second minute hour day week month year"))
            continue;
        const char *new =
            arena_printf(mutator->arena, "%.*s%lld%s", (int)(digits - old), old, count - 1, unit);
        add_mutant(mutator, (struct change){
                                {i, i + 1}, new, arena_printf(mutator->arena, "%s for %s", new, old), old});
    }
}

static bool starts_with(const struct piece *piece, const char *words)
{
    return piece->role == PIECE_OF_RUN && piece->side == INCREMENTAL &&
           token_among(tokens_at(&piece->outline.tokens, 0), words);
}

static void drop_transaction(struct mutator *mutator)
{
    const struct pieces *pieces = mutator->pieces;
    const struct piece *begin = mutator->piece, *commit = begin;
    while (commit < pieces->items + pieces->count && !starts_with(commit, "commit end"))
        commit++;
    if (commit == pieces->items + pieces->count)
        return;
    const char **texts = new_texts(mutator);
    texts[begin - pieces->items] = texts[commit - pieces->items] = NO_STATEMENT;
    LIST_ADD(mutator->arena, &mutator->mutants,
             (struct mutant){begin->file, begin->line, "transaction dropped", "BEGIN … COMMIT",
                             pieces_rewrite(pieces, texts, mutator->arena), .needs_interruption = true});
}

struct mutants mutants_make(const struct pieces *pieces, struct arena *arena)
{
    struct mutator mutator = {pieces, .arena = arena};
    LIST_EACH (piece, pieces) {
        mutator.piece = piece;
        if (piece->serves[INCREMENTAL] && piece->serves[REBUILD] && piece->outline.sites.count)
            strings_add_once(arena, &mutator.mutants.shared, piece->outline.name);
        if (!piece->serves[INCREMENTAL] || piece->serves[REBUILD] || !piece->own_start)
            continue;
        if (starts_with(piece, "begin start"))
            drop_transaction(&mutator);
        LIST_EACH (site, &piece->outline.sites)
            if (piece_owns(piece, site))
                mutate_site(&mutator, site);
        shorten_spans(&mutator);
    }
    return mutator.mutants;
}
