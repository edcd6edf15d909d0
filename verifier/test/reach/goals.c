#include "verifier/test/reach/place.h"

static goal_set goals_of_group(const struct place *place)
{
    const struct outline_query *query = place->query;
    const struct table *table =
        query->tables.count == 1 ? place_find_table(place, query->tables.items[0].name) : NULL;
    struct strings columns = {0};
    for (size_t i = query->group.first; i < query->group.end; i = place->tokens->items[i].after)
        LIST_ADD(place->arena, &columns, place_name_at(place, i));
    bool is_by_key = table && table_has_key_among(table, &columns);
    return GOAL_BIT(GOAL_ONE_ROW) | (is_by_key ? 0 : GOAL_BIT(GOAL_MANY_ROWS));
}

static goal_set goals_of_limit(const struct place *place)
{
    const char *count = tokens_text(place->arena, place->tokens, place->site->right);
    bool asks_if_any = place->query->has_one_row_at_most && span_is_empty(place->query->order);
    return asks_if_any || text_same(count, "0") || *count == '-' ? 0 : GOAL_BIT(GOAL_FILLED);
}

/* A trigger finds the row that stands for its own: one that it has just made, or made when that arrived. */
static bool finds_row_of_trigger(const struct place *place, const struct site *site)
{
    return site->host != HOST_SCRIPT && tokens_mention(place->tokens, site->right, "old new") &&
           (site_is_equality(place->tokens, site) || site->is_never_null) &&
           tokens_are_column(place->tokens, site->right) && place->outline->queries.items[site->query].writes;
}

static bool has_real_filter(const struct place *place, size_t query)
{
    struct token_span where = place->outline->queries.items[query].where;
    LIST_EACH (site, &place->outline->sites)
        if (site->query == query && site_is_condition(site) && span_holds(where, site->span) &&
            !outline_is_constant(place->outline, site->span) && !finds_row_of_trigger(place, site) &&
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
        if (!place_find_table(place, query->tables.items[i].name))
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

/* A rebuild starts from the setup, where the tables that it clears are as a rule empty already. */
static bool only_clears_for_rebuild(const struct piece *piece, const struct place *place)
{
    struct token_span span = place->site->span;
    return !piece->serves[INCREMENTAL] && tokens_find(place->tokens, span, "delete") == span.first &&
           tokens_find(place->tokens, span, "where using") >= span.end;
}

static goal_set goals_of_write(const struct piece *piece, const struct place *place)
{
    const struct table *target = place_find_table(place, place->query->tables.items[0].name);
    if (target && target->is_view) /* a trigger writes in its stead */
        return 0;
    if (only_clears_for_rebuild(piece, place))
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
    if (!place.query) /* all else is part of one */
        return 0;
    switch (site->kind) {
    case SITE_JOIN:
        return goals_of_join(&place);
    case SITE_GROUP:
        return goals_of_group(&place);
    case SITE_LIMIT:
        return goals_of_limit(&place);
    case SITE_WRITE:
        return goals_of_write(piece, &place);
    default:
        return 0;
    }
}
