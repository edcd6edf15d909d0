#include "verifier/lint/loads.h"

#include "verifier/sql/paste.h"

#define MOVERS "dateadd timestampadd date_add timestamp_add datetime_add date_sub timestamp_sub datetime_sub"
#define CONVERTERS "timestamp datetime to_timestamp to_timestamp_ntz timezone convert_timezone"

bool load_at(struct lint_job *job, const struct tree *node, struct load *out)
{
    const struct dbt_model *model = node->statement->model;
    const struct tree *source = tree_get(node, "sourceRelation");
    bool is_generated = node->statement->generated != NOT_FOUND;
    if (model && !node->parent && (is_generated || tree_is(node, "SelectStmt"))) {
        *out = (struct load){node, is_generated ? tree_get(source, "subquery") : node, THIS_TABLE, model};
        return dbt_may_be_incremental(model);
    }
    struct trees queries = {0};
    if (tree_is(node, "MergeStmt"))
        item_queries(job, source, &queries);
    const struct tree *query = tree_is(node, "InsertStmt") ? tree_get(node, "selectStmt") : NULL;
    query = queries.count == 1 ? queries.items[0] : query;
    if (!tree_is(query, "SelectStmt"))
        return false;
    *out = (struct load){node, query, job_table(job, tree_get(node, "relation"))};
    return true;
}

void load_values(struct lint_job *job, const struct load *load, const char *column, struct terms *out)
{
    if (load->model)
        query_column_named(job, load->query, column, out);
    else
        written_values(job, load->write, column, out);
}

struct lineage load_lineage(struct lint_job *job, const struct load *load, const char *column)
{
    struct terms values = {0};
    struct lineage lineage = {0};
    load_values(job, load, column, &values);
    LIST_EACH (value, &values)
        lineage_add(job, *value, &lineage);
    return lineage;
}

static bool takes_first_row(const struct tree *query)
{
    return tree_get(query, "sortClause") &&
           tree_has(tree_get(tree_get(query, "limitCount"), "ival"), "ival", "1");
}

static bool gives_only_extremes(const struct tree *query)
{
    if (takes_first_row(query))
        return true;
    TREE_WALK (node, tree_get(query, "targetList"))
        if (tree_calls(node, "max min") && !tree_get(node, "over"))
            return !tree_get(query, "groupClause");
    return false;
}

bool load_may_read_stored_rows(struct lint_job *job, const struct load *load)
{
    struct trees tables = {0};
    tables_read(job, load->write, &tables);
    LIST_EACH (table, &tables) {
        const char *name = job_table(job, *table);
        if (is_made_up(name) ||
            (text_same(name, load->table) && !gives_only_extremes(tree_above(*table, "SelectStmt"))))
            return true;
    }
    TREE_WALK (node, load->write) {
        const struct tree *filter = tree_get(node, "whereClause");
        if (tree_is(node, "SelectStmt") &&
            (has_opaque_test(filter) || has_opaque_test(tree_get(node, "havingClause"))))
            return true;
    }
    return false;
}

static void add_join_tests(struct lint_job *job, const struct tree *entry, struct trees *out)
{
    if (!tree_has(entry, "jointype", "JOIN_INNER") && !tree_has(entry, "jointype", "JOIN_LEFT"))
        return;
    add_join_tests(job, tree_get(entry, "larg"), out);
    if (tree_has(entry, "jointype", "JOIN_INNER"))
        add_conjuncts(job, tree_get(entry, "quals"), out);
}

struct comparisons lower_bounds(struct lint_job *job, const struct tree *query)
{
    struct trees tests = {0};
    struct comparisons all = {0}, bounds = {0};
    add_conjuncts(job, tree_get(query, "whereClause"), &tests);
    TREE_EACH (entry, query, "fromClause")
        add_join_tests(job, entry, &tests);
    LIST_EACH (test, &tests)
        add_comparisons(job, *test, &all);
    LIST_EACH (comparison, &all)
        if (comparison->comparator == IS_ABOVE)
            LIST_ADD(job->arena, &bounds, *comparison);
    return bounds;
}

static const struct tree *only_definition(struct lint_job *job, const struct tree *node)
{
    struct terms values = {0};
    if (tree_is(node, "SubLink"))
        query_column(job, tree_get(node, "subselect"), 0, &values);
    else
        LIST_ADD(job->arena, &values, term_of(job, node));
    while (values.count == 1 && values.items[0].column) {
        struct term column = values.items[0];
        values = (struct terms){0};
        term_definitions(job, column, &values);
    }
    return values.count == 1 ? values.items[0].at : NULL;
}

/* The operand that comes from the load's table. */
static const struct tree *stored_operand(struct lint_job *job, const struct load *load,
                                         const struct tree *node)
{
    struct trees operands = {0};
    TREE_EACH (argument, node, "args")
        LIST_ADD(job->arena, &operands, argument);
    for (const struct tree *child = node->first; child; child = child->next)
        if (word_among(child->field, "arg lexpr rexpr"))
            LIST_ADD(job->arena, &operands, child);
    LIST_EACH (operand, &operands) {
        struct lineage lineage = lineage_of(job, *operand);
        if (lineage_find(&lineage, load->table, NULL))
            return *operand;
    }
    return NULL;
}

/* One step from a bound towards its max(), or NULL where the effect of a step is not known. */
static const struct tree *step_inwards(struct lint_job *job, const struct load *load, const struct tree *node,
                                       struct watermark *out)
{
    const char *sign = tree_has(node, "kind", "AEXPR_OP") ? tree_name(node, "name") : "";
    if (tree_is(node, "ColumnRef") || tree_has(node, "subLinkType", "EXPR_SUBLINK"))
        return only_definition(job, node);
    if (tree_is(node, "CoalesceExpr") || tree_has(node, "op", "IS_GREATEST") ||
        tree_calls(node, "ifnull nvl isnull " FETCHED))
        out->has_fallback = true; /* a template sees a NULL that it fetched, and can deal with it */
    else if (word_among(sign, "+ -") || tree_calls(node, MOVERS))
        out->is_moved = true;
    else if (rounds_time(node))
        out->is_rounded = true;
    else if (!tree_is(node, "TypeCast") && !tree_calls(node, CONVERTERS) && !text_same(sign, "||"))
        return NULL;
    return stored_operand(job, load, node);
}

/* By max(), or by ORDER BY with LIMIT. */
static bool finds_greatest(const struct tree *node)
{
    return tree_calls(node, "max") ? !tree_get(node, "over") : takes_first_row(tree_get(node, "subselect"));
}

bool watermark_of(struct lint_job *job, const struct load *load, const struct comparison *bound,
                  struct watermark *out)
{
    const struct tree *node = bound->right;
    struct lineage limit = lineage_of(job, node);
    const struct origin *stored = lineage_find(&limit, load->table, NULL);
    if (!stored || !stored->newest || stored->per_key)
        return false;
    *out =
        (struct watermark){*bound, stored->column, .is_rounded = stored->rounded, .lookback = limit.lookback};
    while (node && !finds_greatest(node))
        node = step_inwards(job, load, node, out);
    if (!node)
        return false;
    const struct tree *query =
        tree_is(node, "SubLink") ? tree_get(node, "subselect") : tree_above(node, "SelectStmt");
    /* A query in between may add a row of its own. */
    out->has_fallback |= tree_first(query, "fromClause") != stored->item;
    out->is_moved |= stored->added;
    return true;
}

static void add_required(struct lint_job *job, const struct tree *entry, struct trees *out)
{
    if (!tree_is(entry, "JoinExpr")) {
        item_queries(job, entry, out);
        return;
    }
    if (word_among(tree_text(entry, "jointype"), "JOIN_INNER JOIN_LEFT"))
        add_required(job, tree_get(entry, "larg"), out);
    if (word_among(tree_text(entry, "jointype"), "JOIN_INNER JOIN_RIGHT"))
        add_required(job, tree_get(entry, "rarg"), out);
}

struct trees required_queries(struct lint_job *job, const struct tree *query)
{
    struct trees queries = {0};
    TREE_EACH (entry, query, "fromClause")
        add_required(job, entry, &queries);
    return queries;
}
