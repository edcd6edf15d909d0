/* An aggregate of only the new rows that replaces a stored total.
 *
 * The search starts at each column that replaces a stored one, and goes down to an aggregate and on to the
 * filters on that aggregate's own rows. A filter does no harm if it keeps or drops each group whole. */
#include "verifier/dbt/model_script.h"
#include "verifier/lint/loads.h"
#include "verifier/lint/rules.h"

#include <strings.h>

#define TOTALS                                                                                               \
    "sum count countif count_if avg min median array_agg string_agg listagg approx_distinct "                \
    "approx_count_distinct"

struct search {
    struct load load;
    struct strings keys;
    const char *column;        /* that is being followed */
    struct statements rebuild; /* of a model */
};

/* The greatest time or id of the new rows is that of all, and max() of a name only picks one. */
static bool is_total(const struct tree *node)
{
    const char *column = tree_name(tree_first(node, "args"), "fields");
    bool is_measure = mentions_any(column, "amount total price cents cost revenue quantity score");
    return !tree_get(node, "over") && (tree_calls(node, TOTALS) || (is_measure && tree_calls(node, "max")));
}

static bool is_in_rebuild(const struct search *search, const struct tree *test)
{
    if (!search->load.model || search->load.model->is_compiled) /* there is nothing like it to compare with */
        return true;
    LIST_EACH (statement, &search->rebuild) {
        if (!(*statement)->tree)
            return true;
        TREE_WALK (node, (*statement)->tree)
            if (tree_same(node, test))
                return true;
    }
    return !search->rebuild.count;
}

/* As now() does, and current_date does not. */
static bool falls_within_day(const struct tree *bound)
{
    TREE_WALK (node, bound)
        if (rounds_time(node) || tree_is(node, "ColumnRef") || tree_has(node, "op", "SVFOP_CURRENT_DATE") ||
            tree_calls(node, "curdate today"))
            return false;
    return true;
}

enum cut { CUTS_NOTHING, CUTS_AT_ROUND_TIME, CUTS_ANYWHERE };

/* Where a bound parts new rows from old ones. A window that the rebuild has too is what the user wants. */
static enum cut cut_of(struct lint_job *job, const struct search *search, const struct comparison *bound)
{
    struct watermark watermark;
    if (watermark_of(job, &search->load, bound, &watermark)) {
        struct lineage stored = load_lineage(job, &search->load, watermark.stored);
        bool is_exact = stored.count && stored.items[0].newest && !stored.items[0].rounded;
        return is_exact && !watermark.is_rounded ? CUTS_ANYWHERE : CUTS_AT_ROUND_TIME;
    }
    struct lineage limit = lineage_of(job, bound->right);
    if (limit.count || !limit.clock || is_in_rebuild(search, bound->at))
        return CUTS_NOTHING;
    return falls_within_day(bound->right) ? CUTS_ANYWHERE : CUTS_AT_ROUND_TIME;
}

/* The rows of one transaction, block, batch or file arrive together. */
static bool is_named_for_deliveries(const char *column)
{
    static const char *const units[] = {"tx_", "txn_", "transaction_", "block_", "batch_", "file_", "load_"};
    column += *column == '_';
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (text_starts(column, units[i]) &&
            word_among(column + strlen(units[i]), "id hash number name height"))
            return true;
    return false;
}

/* As `id` and `order_id` are of `orders`: each group then has one row of that table. */
static bool is_own_key(const struct origin *origin)
{
    size_t size = strlen(origin->table), stem = strlen(origin->column);
    if (!text_ends(origin->column, "_id"))
        return text_same_name(origin->column, "id");
    stem -= strlen("_id");
    size -= text_ends(origin->table, "s");
    return stem <= size && strncasecmp(origin->table + size - stem, origin->column, stem) == 0;
}

static bool keeps_groups_whole(const struct origin *tested, enum cut cut, const struct origin *key)
{
    if (text_same(key->table, tested->table) && text_same_name(key->column, tested->column))
        return !key->rounded || tested->rounded || cut == CUTS_AT_ROUND_TIME;
    if (is_named_for_deliveries(key->column) || (key->item == tested->item && is_own_key(key)))
        return true;
    /* The one may well be the day of the other. */
    return is_named_for_events(key->column) && is_named_for_events(tested->column);
}

static bool splits_groups(const struct origin *tested, enum cut cut, const struct lineage *groups)
{
    LIST_EACH (key, groups)
        if (keeps_groups_whole(tested, cut, key))
            return false;
    return true;
}

/* True if a later run gives the same group the same key. */
static bool is_keyed_by_groups(struct lint_job *job, const struct search *search,
                               const struct lineage *groups)
{
    LIST_EACH (name, &search->keys) {
        struct terms values = {0};
        struct lineage key = load_lineage(job, &search->load, *name);
        load_values(job, &search->load, *name, &values);
        if (!values.count || key.clock || key.parameter)
            return false;
        LIST_EACH (origin, &key)
            if (origin->newest || origin->oldest || !lineage_find(groups, NULL, origin->column))
                return false;
    }
    return true;
}

/* The parts of one row arrive together. */
static bool flattens(const struct tree *query)
{
    TREE_WALK (node, tree_get(query, "fromClause"))
        if (tree_is(node, "RangeFunction"))
            return true;
    return false;
}

/* The bounds on the rows that a query reads through that item, and through the first item of each query
 * below. Gives the stored table at the end, or NULL. */
static const struct tree *add_bounds_below(struct lint_job *job, const struct tree *query,
                                           const struct tree *item, struct comparisons *out)
{
    for (;;) {
        struct comparisons bounds = lower_bounds(job, query);
        struct trees queries = {0}, items = {0};
        LIST_EACH (bound, &bounds)
            LIST_ADD(job->arena, out, *bound);
        item_queries(job, item, &queries);
        if (queries.count != 1)
            return queries.count ? NULL : item;
        query = queries.items[0];
        from_items(job, tree_first(query, "fromClause"), &items);
        if (!items.count || flattens(query) || !job_enter(job, query))
            return NULL;
        job_leave(job);
        item = items.items[0];
    }
}

/* The item whose rows are aggregated, or NULL if that cannot be told. */
static const struct tree *aggregated_item(struct lint_job *job, const struct tree *query,
                                          const struct tree *call)
{
    struct trees items = {0};
    struct terms columns = {0};
    TREE_EACH (entry, query, "fromClause")
        from_items(job, entry, &items);
    direct_columns(job, tree_get(call, "args"), &columns);
    if (items.count == 1)
        return items.items[0];
    return columns.count && tree_count(columns.items[0].at, "fields") > 1 ? columns.items[0].item : NULL;
}

static void report(struct lint_job *job, const struct search *search, const struct tree *call,
                   const struct origin *tested, const struct lineage *groups)
{
    const char *column = quoted_name(job, tested->column);
    bool is_one_column = groups->count == 1 && !groups->items[0].rounded;
    const char *group = is_one_column ? quoted_name(job, groups->items[0].column) : "GROUP_KEY";
    job_find(
        job, call, HAZARD_INSERT,
        SAY(job,
            "%s is computed from only the rows with a new %s, and replaces the stored value. When a group "
            "gets rows in two runs, the earlier ones are lost from it.",
            quoted_name(job, search->column), column),
        "Find the groups that have new rows, and compute those from all their rows.",
        SAY(job, "WHERE %s IN (SELECT %s FROM %s WHERE %s > …)", group, group, tested->table, column));
}

static bool judge(struct lint_job *job, const struct search *search, const struct tree *call)
{
    const struct tree *query = tree_above(call, "SelectStmt"), *item = aggregated_item(job, query, call);
    struct comparisons bounds = {0};
    struct lineage groups = lineage_of_groups(job, query), summed = lineage_of(job, call);
    const struct tree *table = item ? add_bounds_below(job, query, item, &bounds) : NULL;
    if (!table || flattens(query) || groups.parameter ||
        (summed.count && !lineage_find(&summed, job_table(job, table), NULL)))
        return false;
    LIST_EACH (bound, &bounds) {
        struct lineage tested = lineage_of(job, bound->left);
        const struct origin *origin = tested.items;
        if (!tested.count || origin->newest || origin->oldest)
            continue;
        bool is_own = true;
        LIST_EACH (each, &tested)
            is_own &= each->item == table;
        enum cut cut = is_own ? cut_of(job, search, bound) : CUTS_NOTHING;
        if (cut && splits_groups(origin, cut, &groups) && is_keyed_by_groups(job, search, &groups)) {
            report(job, search, call, origin, &groups);
            return true;
        }
    }
    return false;
}

/* True once a fault is reported. */
static bool follow(struct lint_job *job, const struct search *search, struct term term)
{
    struct terms parts = {0};
    bool found = false;
    if (!term.at || !job_enter(job, term.at))
        return false;
    if (term.column)
        term_definitions(job, term, &parts);
    else if (is_total(term.at))
        found = judge(job, search, term.at);
    if (!term.column && !tree_is(term.at, "SubLink"))
        for (const struct tree *child = term.at->first; child; child = child->next)
            if (child->first && !text_same(child->field, "over"))
                LIST_ADD(job->arena, &parts, term_of(job, child));
    for (size_t i = 0; !found && i < parts.count; i++)
        found = follow(job, search, parts.items[i]);
    job_leave(job);
    return found;
}

static void search_model(struct lint_job *job, struct search *search)
{
    const struct dbt_model *model = search->load.model;
    const struct statement *statement = search->load.write->statement;
    if (statement->generated != NOT_FOUND)
        search->keys = model->unique_key;
    else if (text_same(model->strategy, "insert_overwrite") && model->partition)
        LIST_ADD(job->arena, &search->keys, model->partition);
    if (!search->keys.count)
        return;
    dbt_read_script(job->arena, &(struct script_source){statement->file, "", 1}, model->rebuild,
                    &search->rebuild);
    struct strings columns = query_column_names(job, search->load.query);
    LIST_EACH (column, &columns) {
        struct terms values = {0};
        if (names_find(&model->kept_columns, *column) != NOT_FOUND ||
            (model->updated_columns.count && names_find(&model->updated_columns, *column) == NOT_FOUND))
            continue;
        search->column = *column;
        load_values(job, &search->load, *column, &values);
        LIST_EACH (value, &values)
            if (follow(job, search, *value))
                return;
    }
}

/* An assignment that uses the stored row may well add to it. */
static void search_assignments(struct lint_job *job, struct search *search, const struct tree *owner)
{
    TREE_EACH (assignment, owner, "targetList") {
        const struct tree *value = assigned_value(assignment);
        struct lineage lineage = lineage_of(job, value);
        search->column = assigned_column(assignment);
        if (!lineage_find(&lineage, search->load.table, NULL) && follow(job, search, term_of(job, value)))
            return;
    }
}

static void search_upsert(struct lint_job *job, struct search *search)
{
    const struct tree *write = search->load.write, *conflict = tree_get(write, "onConflictClause");
    struct terms columns = {0};
    TREE_EACH (element, tree_get(conflict, "infer"), "indexElems")
        LIST_ADD(job->arena, &search->keys, tree_text(element, "name"));
    direct_columns(job, tree_get(write, "joinCondition"), &columns);
    LIST_EACH (column, &columns)
        if (column->item == tree_get(write, "relation"))
            LIST_ADD(job->arena, &search->keys, column->column);
    if (!search->keys.count)
        return;
    search_assignments(job, search, conflict);
    TREE_EACH (clause, write, "mergeWhenClauses")
        if (tree_has(clause, "commandType", "CMD_UPDATE"))
            search_assignments(job, search, clause);
}

static bool has_total(const struct tree *root)
{
    TREE_WALK (node, root)
        if (is_total(node))
            return true;
    return false;
}

static void visit(struct lint_job *job, const struct tree *node)
{
    struct search search = {0};
    if (!load_at(job, node, &search.load) || !has_total(node) || load_may_read_stored_rows(job, &search.load))
        return;
    if (search.load.model)
        search_model(job, &search);
    else
        search_upsert(job, &search);
}

void check_partial_aggregate(struct lint_job *job)
{
    job_visit(job, visit);
}
