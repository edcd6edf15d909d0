/* What a condition can come to. */
#include "verifier/sql/words.h"
#include "verifier/test/reach/place.h"

#include <stdlib.h>

#define TRUE_AND_FALSE (GOAL_BIT(GOAL_TRUE) | GOAL_BIT(GOAL_FALSE))

bool token_is_plain_number(const struct sql_tokens *tokens, size_t index)
{
    struct sql_token token = tokens_at(tokens, index), next = tokens_at(tokens, index + 1);
    if (token.kind != SQL_NUMBER || token_among(tokens_at(tokens, index - 1), "$ : ? ."))
        return false;
    return !token_is_name(next) || next.text != token.text + token.size;
}

bool mentions_large_count(const struct sql_tokens *tokens, struct token_span span)
{
    for (size_t i = span.first; i < span.end; i++)
        if (tokens_at(tokens, i).kind == SQL_NUMBER &&
            strtod(tokens_at(tokens, i).text, NULL) > LARGEST_SMALL_COUNT)
            return true;
    return false;
}

bool mentions_clock(const struct sql_tokens *tokens, struct token_span span)
{
    for (size_t i = span.first; i < span.end; i++) {
        struct sql_token token = tokens_at(tokens, i);
        bool is_day = sql_is(tokens_at(tokens, i - 2), "date");
        if ((text_is_word(token.text, token.size, "'now'") && !is_day) ||
            token_among(token, "now current_timestamp localtimestamp clock_timestamp statement_timestamp "
                               "transaction_timestamp"))
            return true;
    }
    return false;
}

static bool is_row(const struct sql_tokens *tokens, struct token_span span)
{
    span.first += sql_is(tokens_at(tokens, span.first), "row");
    if (!sql_is(tokens_at(tokens, span.first), "(") || tokens->items[span.first].after != span.end)
        return false;
    struct token_span inside = {span.first + 1, span.end - 1};
    inside.end = tokens_find(tokens, inside, "from");
    return tokens_find(tokens, inside, ",") < inside.end;
}

bool compares_rows(const struct sql_tokens *tokens, const struct site *site)
{
    return is_row(tokens, site->left) || is_row(tokens, site->right);
}

/* A column is followed by its name alone, unless the query takes it from a table that rules NULL out. */
static bool column_may_be_null(const struct place *place, size_t index)
{
    const char *name = place_name_at(place, index);
    const char *qualifier =
        sql_is(tokens_at(place->tokens, index - 1), ".") ? place_name_at(place, index - 2) : NULL;
    if (!model_sends_null_in(place->pieces->model, name))
        return false;
    for (size_t i = 0; place->query && i < place->query->tables.count; i++) {
        const struct outline_table *used = &place->query->tables.items[i];
        const struct table *table = place_find_table(place, used->name);
        const struct table_column *column = table && !table->is_view ? column_called(table, name) : NULL;
        if (column && (!qualifier || text_same_name(qualifier, table_known_as(used))))
            return column->nullable && names_find(&table->primary_key, name) == NOT_FOUND;
    }
    return true;
}

/* Then a NULL may be dealt with before the site sees it. */
static bool is_tested_for_null(const struct place *place, size_t index)
{
    const char *name = place_name_at(place, index);
    LIST_EACH (other, &place->outline->sites)
        if (other->is_never_null && tokens_mention_name(place->tokens, other->left, name) &&
            tokens_mention(place->tokens, other->span, "null isnull notnull"))
            return true;
    return false;
}

static bool may_be_null(const struct place *place, struct token_span span)
{
    const struct sql_tokens *tokens = place->tokens;
    for (size_t i = span.first; i < span.end; i++) {
        struct sql_token token = tokens_at(tokens, i), next = tokens_at(tokens, i + 1);
        if (token_among(token, "coalesce ifnull count total concat concat_ws least greatest") &&
            sql_is(next, "("))
            i = tokens->items[i + 1].after - 1;
        else if (sql_is(token, "(") && token_among(next, "select with"))
            i = tokens->items[i].after - 1;
        else if (sql_is(token, "case"))
            i = tokens_find(tokens, (struct token_span){i, span.end}, "end");
        else if (token_among(token, "nullif json_extract ->> #>>") ||
                 (token_is_name(token) && !token_among(next, "( .") && column_may_be_null(place, i) &&
                  !is_tested_for_null(place, i)))
            return true;
    }
    return false;
}

/* It is left as it is, for the sake of indexes, and since a FULL JOIN needs one. */
static bool links_tables(const struct place *place)
{
    const struct site *site = place->site;
    if (!site_is_equality(place->tokens, site) || outline_is_constant(place->outline, site->left) ||
        outline_is_constant(place->outline, site->right))
        return false;
    bool are_columns =
        tokens_are_column(place->tokens, site->left) && tokens_are_column(place->tokens, site->right);
    return site->clause == CLAUSE_LINK || (site->clause == CLAUSE_FILTER && are_columns);
}

bool looks_up_own_row(const struct pieces *pieces, const struct outline *outline, const struct site *site,
                      struct arena *scratch)
{
    struct place place = {pieces, outline, &outline->tokens, site, .arena = scratch};
    if (site->clause != CLAUSE_FILTER || site->query == NOT_FOUND || !site_is_equality(place.tokens, site) ||
        !tokens_are_column(place.tokens, site->left) || !outline_is_constant(outline, site->right))
        return false;
    const struct outline_query *query = &outline->queries.items[site->query];
    const struct table *table =
        query->tables.count == 1 ? place_find_table(&place, query->tables.items[0].name) : NULL;
    const char *column = place_name_at(&place, site->left.end - 1);
    return table && !model_source_of_table(pieces->model, table) &&
           table_has_key_among(table, &(struct strings){&column, 1});
}

static bool is_plain_text(const struct place *place, struct token_span span)
{
    int64_t ignored;
    if (span.end != span.first + 1 || tokens_at(place->tokens, span.first).kind != SQL_STRING)
        return false;
    const char *text = place_name_at(place, span.first);
    return !instant_parse(text, &ignored) && !is_digit(*text);
}

static bool has_boundary(const struct place *place)
{
    const struct site *site = place->site;
    return site_is_ordering(place->outline, site) && !compares_rows(place->tokens, site) &&
           !is_plain_text(place, site->left) && !is_plain_text(place, site->right) &&
           !mentions_clock(place->tokens, site->span);
}

goal_set goals_of_condition(const struct place *place)
{
    const struct site *site = place->site;
    struct token_span tested = site->kind == SITE_CHOICE ? site->left : site->span;
    if (outline_is_constant(place->outline, tested) || links_tables(place) ||
        looks_up_own_row(place->pieces, place->outline, site, place->arena))
        return 0;
    goal_set goals = has_boundary(place) ? GOAL_BIT(GOAL_BOUNDARY) : 0;
    if (site->kind == SITE_UPPER_END) /* the rest are its lower end's */
        return goals;
    /* The last of several branches on a trigger's operation is never false. */
    if (site->is_last_choice || tokens_mention(place->tokens, tested, "tg_op tg_table_name"))
        return GOAL_BIT(GOAL_TRUE);
    if (!site->is_never_null && may_be_null(place, site->kind == SITE_CLAMP ? site->left : tested))
        goals |= GOAL_BIT(GOAL_NULL);
    return goals | TRUE_AND_FALSE;
}
