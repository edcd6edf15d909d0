/* Where the numbers in the table's foreign keys come from, and whether the rebuild takes its own from there.
 */
#include "verifier/explain/repair/plan.h"
#include "verifier/sql/tables.h"
#include "verifier/sql/words.h"

#define MOST_ANCESTORS 8
#define NUMBERING_FUNCTIONS "row_number rank dense_rank nextval gen_random_uuid uuid random"

struct origins {
    LIST_FIELDS(const struct write_effects *);
};

/* A table that this user may not look at is given with no columns. */
static int inspect(struct repair *repair, enum side side, const char *sql_name,
                   const struct write_effects **out, struct error *err)
{
    struct connection *connection = repair->sides->connections[side];
    struct write_effects *effects = ARENA_NEW(repair->arena, struct write_effects);
    *out = effects;
    if (connection->dialect->script->read_effects(connection, sql_name, repair->arena, effects, err) == 0)
        return 0;
    if (connection->failure == FAILURE_LINK)
        return -1;
    *effects = (struct write_effects){.full_name = sql_name};
    return connection->ops->recover ? connection->ops->recover(connection, err) : 0;
}

/* True for `row_number() OVER (…) AS column`, and the like. */
static bool query_makes_up(const struct repair *repair, const struct doubtful_link *doubt)
{
    const struct dialect *dialect = repair->sides->connections[REBUILD]->dialect;
    const char *at = repair->sides->relations[REBUILD].query;
    int depth = 0, depth_of_call = -1;
    for (struct sql_token token; (token = sql_next(dialect, &at)).kind != SQL_END;) {
        const char *word =
            token.kind == SQL_WORD || token.kind == SQL_NAME ? sql_unquote(repair->arena, token) : "";
        depth += sql_is(token, "(") - sql_is(token, ")");
        if (word_among(word, NUMBERING_FUNCTIONS))
            depth_of_call = depth;
        else if (depth < depth_of_call ||
                 (depth == depth_of_call && (sql_is(token, ",") || sql_is(token, "from"))))
            depth_of_call = -1;
        else if (depth == depth_of_call &&
                 (text_same_name(word, doubt->column) || text_same_name(word, doubt->parent_column)))
            return true;
    }
    return false;
}

/* The tables that the rebuild's numbers come from, as far as can be told. */
static int find_origins(struct repair *repair, struct origins *out, struct error *err)
{
    const struct relation *relation = &repair->sides->relations[REBUILD];
    struct connection *connection = repair->sides->connections[REBUILD];
    struct table_references references = {0};
    if (!connection || !connection->dialect->script)
        return 0;
    if (relation->kind == SIDE_TABLE)
        LIST_ADD(repair->arena, &references, (struct table_reference){relation->table.sql_name});
    else
        sql_find_tables(repair->arena, connection->dialect, relation->query, &references);
    LIST_EACH (reference, &references) {
        struct table table;
        struct error ignored; /* it comes up again when the query runs */
        const struct write_effects *origin;
        if (connection_describe(connection, reference->name, repair->arena, &table, &ignored) != 0)
            continue;
        if (inspect(repair, REBUILD, table.sql_name, &origin, err) != 0)
            return -1;
        LIST_ADD(repair->arena, out, origin);
    }
    return 0;
}

static bool is_among(const struct origins *origins, const struct write_effects *table)
{
    LIST_EACH (origin, origins)
        if (text_same((*origin)->full_name, table->full_name))
            return true;
    return false;
}

static bool is_shared(const struct repair *repair, const struct origins *origins,
                      const struct doubtful_link *doubt)
{
    const char *parent = doubt->parent->full_name;
    if (!repair->sides->one_database)
        return false;
    /* A query that reads both parents goes from the numbers of one to those of the other. */
    if (doubt->other_parent)
        return text_same(doubt->other_parent->full_name, parent) ||
               (is_among(origins, doubt->parent) && is_among(origins, doubt->other_parent));
    LIST_EACH (origin, origins)
        LIST_EACH (link, &(*origin)->parents)
            if (text_same(link->other, parent))
                return true;
    return is_among(origins, doubt->parent);
}

/* The table's foreign key that has the column, and in *place its position there; or NULL. */
static const struct link *link_with(const struct write_effects *table, const char *column, size_t *place)
{
    LIST_EACH (link, &table->parents)
        if ((*place = names_find(&link->columns, column)) != NOT_FOUND)
            return link;
    return NULL;
}

/* Follows the parent's column to where its numbers begin, which may be in a parent of its own. */
static int find_counter(struct repair *repair, struct doubtful_link *doubt, struct error *err)
{
    const struct write_effects *table = doubt->parent;
    const char *name = doubt->parent_column;
    const struct link *link;
    size_t place;
    for (size_t depth = 0; depth < MOST_ANCESTORS && (link = link_with(table, name, &place)); depth++) {
        name = link->other_columns.items[place];
        if (inspect(repair, INCREMENTAL, link->other, &table, err) != 0)
            return -1;
    }
    const struct written_column *column = write_effects_column(table, name);
    if (!column)
        doubt->numbering = NUMBERING_UNSEEN;
    else if (column->numbered)
        doubt->numbering = NUMBERING_SURE;
    else if (column->may_be_numbered)
        doubt->numbering = NUMBERING_POSSIBLE;
    return 0;
}

static const char *name_in_rebuild(const struct repair *repair, const char *name)
{
    LIST_EACH (pair, &repair->request.rules->map)
        if (text_same_name(pair->column, name))
            return pair->value;
    return name;
}

static int find_other_parent(struct repair *repair, const struct origins *origins,
                             struct doubtful_link *doubt, struct error *err)
{
    LIST_EACH (origin, origins) {
        size_t place;
        const struct link *link = link_with(*origin, name_in_rebuild(repair, doubt->column), &place);
        if (link) {
            doubt->other_parent_column = link->other_columns.items[place];
            return inspect(repair, REBUILD, link->other, &doubt->other_parent, err);
        }
    }
    return 0;
}

static int doubt_column(struct repair *repair, const struct origins *origins, const struct link *link,
                        size_t place, struct error *err)
{
    struct doubtful_link doubt = {link->columns.items[place], link->other_columns.items[place]};
    const struct project *result = repair->request.result;
    if (repair_trusts(repair, doubt.column) || (result && result_through(result, doubt.column)))
        return 0;
    if (inspect(repair, INCREMENTAL, link->other, &doubt.parent, err) != 0 ||
        find_counter(repair, &doubt, err) != 0)
        return -1;
    if (repair->sides->relations[REBUILD].kind == SIDE_QUERY && query_makes_up(repair, &doubt)) {
        doubt.numbering = NUMBERING_SURE;
        LIST_ADD(repair->arena, &repair->doubts, doubt);
        return 0;
    }
    if (find_other_parent(repair, origins, &doubt, err) != 0)
        return -1;
    if ((doubt.numbering != NUMBERING_NONE || doubt.other_parent) && !is_shared(repair, origins, &doubt))
        LIST_ADD(repair->arena, &repair->doubts, doubt);
    return 0;
}

int repair_find_doubtful_links(struct repair *repair, struct error *err)
{
    struct origins origins = {0};
    if (repair->table.parents.count && find_origins(repair, &origins, err) != 0)
        return -1;
    LIST_EACH (link, &repair->table.parents)
        for (size_t place = 0; place < link->columns.count; place++)
            if (doubt_column(repair, &origins, link, place, err) != 0)
                return -1;
    return 0;
}
