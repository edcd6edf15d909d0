#include "verifier/test/reach/goals.h"

#include "verifier/sql/words.h"

#include <stdlib.h>

#define TRUE_AND_FALSE (GOAL_BIT(GOAL_TRUE) | GOAL_BIT(GOAL_FALSE))
/* Views and WITH queries are looked through so many deep. */
#define DEEPEST_DEFINITION 8

/* A site, and all that is known around it. */
struct place {
    const struct pieces *pieces;
    const struct outline *outline;
    const struct sql_tokens *tokens;
    const struct site *site;
    const struct outline_query *query; /* or NULL */
    struct arena *arena;
};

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

static const char *name_at(const struct place *place, size_t index)
{
    return sql_unquote(place->arena, tokens_at(place->tokens, index));
}

static const struct table *find_table(const struct place *place, const char *name)
{
    LIST_EACH (table, place->pieces->tables)
        if (table_is_called(table, place->pieces->model->dialect, name))
            return table;
    return NULL;
}

static const struct table_column *find_column(const struct table *table, const char *name)
{
    LIST_EACH (column, &table->columns)
        if (text_same_name(column->name, name))
            return column;
    return NULL;
}

static bool is_key_among(const struct table *table, const struct strings *columns)
{
    LIST_EACH (key, &table->unique_keys) {
        size_t found = 0;
        LIST_EACH (part, key)
            found += *part && names_find(columns, *part) != NOT_FOUND;
        if (found == key->count)
            return true;
    }
    return false;
}

static const char *known_as(const struct outline_table *table)
{
    const char *name = table->alias ? table->alias : table->name;
    return name ? name : "";
}

static bool is_sent_null(const struct model *model, const char *name)
{
    EACH_SOURCE (source, model)
        for (size_t i = 0; i < source->width; i++)
            if (text_same_name(source->fields[i].name, name) && hazard_in(HAZARD_NULL, source->allowed) &&
                source_field_is_in(source, i, FIELDS_NULLABLE))
                return true;
    return false;
}

/* A column is followed by its name alone, unless the query takes it from a table that rules NULL out. */
static bool column_may_be_null(const struct place *place, size_t index)
{
    const char *name = name_at(place, index);
    const char *qualifier =
        sql_is(tokens_at(place->tokens, index - 1), ".") ? name_at(place, index - 2) : NULL;
    if (!is_sent_null(place->pieces->model, name))
        return false;
    for (size_t i = 0; place->query && i < place->query->tables.count; i++) {
        const struct outline_table *used = &place->query->tables.items[i];
        const struct table *table = find_table(place, used->name);
        const struct table_column *column = table && !table->is_view ? find_column(table, name) : NULL;
        if (column && (!qualifier || text_same_name(qualifier, known_as(used))))
            return column->nullable && names_find(&table->primary_key, name) == NOT_FOUND;
    }
    return true;
}

/* Then a NULL may be dealt with before the site sees it. */
static bool is_tested_for_null(const struct place *place, size_t index)
{
    const char *name = name_at(place, index);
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

static bool is_equality(const struct sql_tokens *tokens, const struct site *site)
{
    return site->kind == SITE_COMPARISON && token_among(tokens_at(tokens, site->word), "= ==");
}

/* It is left as it is, for the sake of indexes, and since a FULL JOIN needs one. */
static bool links_tables(const struct place *place)
{
    const struct site *site = place->site;
    if (!is_equality(place->tokens, site) || outline_is_constant(place->outline, site->left) ||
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
    if (site->clause != CLAUSE_FILTER || site->query == NOT_FOUND || !is_equality(place.tokens, site) ||
        !tokens_are_column(place.tokens, site->left) || !outline_is_constant(outline, site->right))
        return false;
    const struct outline_query *query = &outline->queries.items[site->query];
    const struct table *table =
        query->tables.count == 1 ? find_table(&place, query->tables.items[0].name) : NULL;
    const char *column = name_at(&place, site->left.end - 1);
    return table && !model_source_of_table(pieces->model, table) &&
           is_key_among(table, &(struct strings){&column, 1});
}

static bool is_plain_text(const struct place *place, struct token_span span)
{
    int64_t ignored;
    if (span.end != span.first + 1 || tokens_at(place->tokens, span.first).kind != SQL_STRING)
        return false;
    const char *text = name_at(place, span.first);
    return !instant_parse(text, &ignored) && !is_digit(*text);
}

static bool has_boundary(const struct place *place)
{
    const struct site *site = place->site;
    return site_is_ordering(place->outline, site) && !compares_rows(place->tokens, site) &&
           !is_plain_text(place, site->left) && !is_plain_text(place, site->right) &&
           !mentions_clock(place->tokens, site->span);
}

static goal_set goals_of_condition(const struct place *place)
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

/* What a join's condition holds fixed for each row on its left. */
struct join_keys {
    struct strings columns; /* of the joined table */
    bool has_more;          /* than equalities between columns */
};

static void add_join_key(const struct place *place, struct token_span side, struct join_keys *keys)
{
    const char *table = known_as(&place->query->tables.items[place->site->table]);
    if (!tokens_are_column(place->tokens, side))
        keys->has_more = true;
    else if (side.end - side.first == 1 || text_same_name(name_at(place, side.end - 3), table))
        LIST_ADD(place->arena, &keys->columns, name_at(place, side.end - 1));
}

static struct join_keys keys_of_join(const struct place *place)
{
    const struct site *join = place->site;
    struct join_keys keys = {0};
    for (size_t i = join->right.first; join->has_using && i < join->right.end; i += 2)
        LIST_ADD(place->arena, &keys.columns, name_at(place, i));
    LIST_EACH (site, &place->outline->sites) {
        if (site->query != join->query || !site_is_condition(site) || !span_holds(join->right, site->span))
            continue;
        if (site->connective == UNDER_OR || !(is_equality(place->tokens, site) || site->is_never_null)) {
            keys.has_more = true;
        } else {
            add_join_key(place, site->left, &keys);
            add_join_key(place, site->right, &keys);
        }
    }
    return keys;
}

/* A WITH query of the statement's own, or else a view or a table that any statement makes from a query. */
static const struct outline_query *find_definition(const struct place *place, const char *name,
                                                   const struct outline **outline)
{
    LIST_EACH (named, &(*outline)->names)
        if (named->query != NOT_FOUND && text_same_name(named->name, name))
            return &(*outline)->queries.items[named->query];
    LIST_EACH (piece, place->pieces) {
        LIST_EACH (named, &piece->outline.names) {
            if (named->is_local || !text_same_name(named->name, name))
                continue;
            *outline = &piece->outline;
            return &piece->outline.queries.items[named->query];
        }
    }
    return NULL;
}

/* Whether two rows of the table may agree in those columns. */
static bool may_repeat(const struct place *place, const struct outline_table *used,
                       const struct strings *columns)
{
    const struct outline *outline = place->outline;
    for (int depth = 0; depth < DEEPEST_DEFINITION; depth++) {
        const struct outline_query *query =
            used->query == NOT_FOUND ? NULL : &outline->queries.items[used->query];
        if (used->name)
            query = find_definition(place, used->name, &outline);
        if (!query) {
            const struct table *table = find_table(place, used->name);
            return table && !is_key_among(table, columns);
        }
        if (query->has_one_row_at_most || query->is_ranked || !query->tables.count)
            return false;
        if (query->key_width || query->is_aggregate)
            return query->key_width > columns->count;
        if (query->is_compound || query->tables.count > 1)
            return false; /* too little is known */
        used = &query->tables.items[0];
    }
    return false;
}

static bool always_refers_to(const struct place *place, const struct table *child, const struct table *parent,
                             const struct strings *columns)
{
    LIST_EACH (key, &child->foreign_keys) {
        bool is_required = text_same(key->parent, parent->sql_name) && key->columns.count == columns->count;
        LIST_EACH (column, &key->columns)
            is_required &= !is_sent_null(place->pieces->model, *column);
        if (is_required && is_key_among(parent, columns))
            return true;
    }
    return false;
}

static bool may_lack_match(const struct place *place, const struct join_keys *keys)
{
    const struct site *join = place->site;
    const struct table *parent = find_table(place, place->query->tables.items[join->table].name);
    if (join->join == JOIN_INNER && (!place->query->has_plain_joins || place->query->locks_rows))
        return false; /* its probe sees only the rows that it keeps */
    for (size_t i = 0; parent && !keys->has_more && join->join != JOIN_RIGHT_OR_FULL && i < join->table;
         i++) {
        const struct table *child = find_table(place, place->query->tables.items[i].name);
        if (child && always_refers_to(place, child, parent, &keys->columns))
            return false;
    }
    return true;
}

static goal_set goals_of_join(const struct place *place)
{
    struct join_keys keys = keys_of_join(place);
    const struct outline_table *joined = &place->query->tables.items[place->site->table];
    if (!place->site->has_using && outline_is_constant(place->outline, place->site->right) && joined->name)
        return 0;
    goal_set goals = GOAL_BIT(GOAL_ONE_MATCH);
    if (may_lack_match(place, &keys) && !outline_is_constant(place->outline, place->site->right))
        goals |= GOAL_BIT(GOAL_NO_MATCH);
    if (may_repeat(place, joined, &keys.columns))
        goals |= GOAL_BIT(GOAL_SEVERAL_MATCHES);
    return goals;
}

static goal_set goals_of_group(const struct place *place)
{
    const struct outline_query *query = place->query;
    const struct table *table =
        query->tables.count == 1 ? find_table(place, query->tables.items[0].name) : NULL;
    struct strings columns = {0};
    for (size_t i = query->group.first; i < query->group.end; i = place->tokens->items[i].after)
        LIST_ADD(place->arena, &columns, name_at(place, i));
    bool is_by_key = table && is_key_among(table, &columns);
    return GOAL_BIT(GOAL_ONE_ROW) | (is_by_key ? 0 : GOAL_BIT(GOAL_MANY_ROWS));
}

static goal_set goals_of_limit(const struct place *place)
{
    const char *count = tokens_text(place->arena, place->tokens, place->site->right);
    bool asks_if_any = place->query->has_one_row_at_most && span_is_empty(place->query->order);
    return asks_if_any || text_same(count, "0") || *count == '-' ? 0 : GOAL_BIT(GOAL_FILLED);
}

static bool has_real_filter(const struct place *place, size_t query)
{
    struct token_span where = place->outline->queries.items[query].where;
    LIST_EACH (site, &place->outline->sites)
        if (site->query == query && site_is_condition(site) && span_holds(where, site->span) &&
            !outline_is_constant(place->outline, site->span) &&
            !looks_up_own_row(place->pieces, place->outline, site, place->arena))
            return true;
    return false;
}

/* One that takes all of a table of the setup's, such as a source, or that sets a position, always has rows.
 */
static bool may_lack_rows(const struct place *place, size_t index)
{
    const struct outline_query *query = &place->outline->queries.items[index];
    if (query->is_aggregate && span_is_empty(query->group) && span_is_empty(query->having))
        return false;
    for (size_t i = query->writes; i < query->tables.count; i++)
        if (!find_table(place, query->tables.items[i].name))
            return true;
    return has_real_filter(place, index);
}

static bool may_write_nothing(const struct place *place)
{
    const struct site *site = place->site;
    if (tokens_find(place->tokens, site->span, "ignore nothing merge") < site->span.end)
        return true;
    /* Its own queries are the write, the SELECTs of an INSERT, and what it does on a conflict. */
    for (size_t i = site->query; i < place->outline->queries.count; i++)
        if (place->outline->queries.items[i].leader == site->query && may_lack_rows(place, i))
            return true;
    return false;
}

static goal_set goals_of_write(const struct place *place)
{
    const struct table *target = find_table(place, place->query->tables.items[0].name);
    if (target && target->is_view) /* a trigger writes in its stead */
        return 0;
    return GOAL_BIT(GOAL_SOME_ROWS) | (may_write_nothing(place) ? GOAL_BIT(GOAL_NO_ROW) : 0);
}

goal_set goals_of(const struct pieces *pieces, const struct piece *piece, const struct site *site,
                  struct arena *scratch)
{
    const struct outline *outline = &piece->outline;
    struct place place = {pieces,
                          outline,
                          &outline->tokens,
                          site,
                          site->query == NOT_FOUND ? NULL : &outline->queries.items[site->query],
                          scratch};
    if (site_is_condition(site))
        return goals_of_condition(&place);
    switch (site->kind) {
    case SITE_JOIN:
        return goals_of_join(&place);
    case SITE_GROUP:
        return goals_of_group(&place);
    case SITE_LIMIT:
        return goals_of_limit(&place);
    case SITE_WRITE:
        return goals_of_write(&place);
    default:
        return 0;
    }
}
