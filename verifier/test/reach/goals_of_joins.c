/* How many matches a row can have in a join. */
#include "verifier/test/reach/place.h"

/* Views and WITH queries are looked through so many deep. */
#define DEEPEST_DEFINITION 8

/* What a join's condition holds fixed for each row on its left. */
struct join_keys {
    struct strings columns; /* of the joined table */
    bool has_more;          /* than equalities between columns */
};

static void add_join_key(const struct place *place, struct token_span side, struct join_keys *keys)
{
    const struct outline_table *joined = &place->query->tables.items[place->site->table];
    if (!tokens_are_column(place->tokens, side)) {
        keys->has_more = true;
        return;
    }
    const struct table *table = place_find_table(place, joined->name);
    const char *column = place_name_at(place, side.end - 1);
    bool is_qualified = side.end - side.first > 1;
    if (is_qualified ? text_same_name(place_name_at(place, side.end - 3), table_known_as(joined))
                     : !table || column_called(table, column))
        LIST_ADD(place->arena, &keys->columns, column);
}

static struct join_keys keys_of_join(const struct place *place)
{
    const struct site *join = place->site;
    struct join_keys keys = {0};
    for (size_t i = join->right.first; join->has_using && i < join->right.end; i += 2)
        LIST_ADD(place->arena, &keys.columns, place_name_at(place, i));
    LIST_EACH (site, &place->outline->sites) {
        if (site->query != join->query || !site_is_condition(site) || !span_holds(join->right, site->span))
            continue;
        if (site->connective == UNDER_OR || !(site_is_equality(place->tokens, site) || site->is_never_null)) {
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
            const struct table *table = place_find_table(place, used->name);
            return table && !table_has_key_among(table, columns);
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
        bool is_required = place_find_table(place, place_bare_name(place, key->parent)) == parent &&
                           key->columns.count == columns->count;
        LIST_EACH (column, &key->columns)
            is_required &= !model_sends_null_in(place->pieces->model, *column);
        if (is_required && table_has_key_among(parent, columns))
            return true;
    }
    return false;
}

static bool may_lack_match(const struct place *place, const struct join_keys *keys)
{
    const struct site *join = place->site;
    const struct table *parent = place_find_table(place, place->query->tables.items[join->table].name);
    if (join->join == JOIN_INNER && (!place->query->has_plain_joins || place->query->locks_rows))
        return false; /* its probe sees only the rows that it keeps */
    for (size_t i = 0; parent && !keys->has_more && join->join != JOIN_RIGHT_OR_FULL && i < join->table;
         i++) {
        const struct table *child = place_find_table(place, place->query->tables.items[i].name);
        if (child && always_refers_to(place, child, parent, &keys->columns))
            return false;
    }
    return true;
}

goal_set goals_of_join(const struct place *place)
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
