#include "verifier/lint/upkeep.h"

#include "verifier/lint/scope.h"

#define ALL_ROWS_OR_RESERVE "all rows, or a reserve that is refilled when it runs out"
#define COUNT_OF_EACH_VALUE "all rows, as a count for each distinct value"

static const struct upkeep_part join = {UPKEEP_MIDDLE, "join",
                                        "both tables, indexed on the columns that join them"};

static const struct {
    const char *functions;
    struct upkeep_part part;
} aggregates[] = {
    {"sum count countif count_if total",
     {UPKEEP_CHEAP, "sum or count", "each group's total and its count of rows"}},
    {"avg stddev stddev_pop stddev_samp variance var_pop var_samp corr covar_pop covar_samp bool_and bool_or "
     "every",
     {UPKEEP_CHEAP, "average or the like", "the sums and counts that it is made from"}},
    {"min", {UPKEEP_EXPENSIVE, "minimum", ALL_ROWS_OR_RESERVE}},
    {"max", {UPKEEP_EXPENSIVE, "maximum", ALL_ROWS_OR_RESERVE}},
    {"max_by min_by arg_max arg_min argmax argmin any_value",
     {UPKEEP_EXPENSIVE, "latest per key", ALL_ROWS_OR_RESERVE}},
    {"approx_count_distinct approx_distinct", {UPKEEP_EXPENSIVE, "distinct count", COUNT_OF_EACH_VALUE}},
    {"median percentile percentile_cont percentile_disc approx_percentile approx_quantiles quantile "
     "quantile_cont mode",
     {UPKEEP_EXPENSIVE, "median or percentile", "every value"}},
    {"array_agg string_agg group_concat listagg json_agg jsonb_agg json_group_array",
     {UPKEEP_EXPENSIVE, "list of values", "every value"}},
};

static struct upkeep_part part_of_call(const struct tree *call)
{
    if (tree_get(call, "agg_distinct") && !tree_calls(call, "min max"))
        return (struct upkeep_part){UPKEEP_EXPENSIVE, "distinct count", COUNT_OF_EACH_VALUE};
    if (tree_calls(call, "row_number rank dense_rank first_value last_value"))
        return (struct upkeep_part){UPKEEP_EXPENSIVE, "top k or latest per key", ALL_ROWS_OR_RESERVE};
    struct upkeep_part part = {0};
    for (size_t i = 0; i < COUNT_OF(aggregates); i++)
        if (tree_calls(call, aggregates[i].functions) &&
            !(tree_calls(call, "min max") && tree_count(call, "args") > 1))
            part = aggregates[i].part;
    if (tree_get(call, "over") && part.upkeep != UPKEEP_EXPENSIVE)
        return (struct upkeep_part){UPKEEP_EXPENSIVE, "window function", "all rows of each window, in order"};
    return part;
}

static void add_part(struct lint_job *job, const struct tree *at, struct upkeep_part part)
{
    struct lint_result *result = job->result;
    LIST_EACH (other, &result->rebuild)
        if (text_same(other->operation, part.operation))
            return;
    part.file = at->statement->file;
    part.line = script_line(at);
    LIST_ADD(job->arena, &result->rebuild, part);
    size_t place = result->rebuild.count - 1;
    for (; place && result->rebuild.items[place - 1].upkeep < part.upkeep; place--)
        result->rebuild.items[place] = result->rebuild.items[place - 1];
    result->rebuild.items[place] = part;
}

static bool reads_table(const struct tree *entry)
{
    TREE_WALK (node, entry)
        if (tree_is(node, "RangeVar"))
            return true;
    return false;
}

static void add_query_parts(struct lint_job *job, const struct tree *query)
{
    const struct tree *distinct = tree_first(query, "distinctClause"), *limit = tree_get(query, "limitCount");
    size_t tables = 0;
    TREE_EACH (entry, query, "fromClause")
        tables += reads_table(entry);
    if (tables > 1)
        add_part(job, tree_get(query, "fromClause"), join);
    if (distinct && *distinct->kind)
        add_part(job, distinct,
                 (struct upkeep_part){UPKEEP_EXPENSIVE, "latest per key", ALL_ROWS_OR_RESERVE});
    else if (distinct || (tree_has(query, "op", "SETOP_UNION") && !tree_get(query, "all")))
        add_part(job, query,
                 (struct upkeep_part){UPKEEP_CHEAP, "removal of repeats", "a count for each distinct row"});
    if (limit && !tree_get(limit, "isnull") && !tree_has(query->parent, "subLinkType", "EXISTS_SUBLINK"))
        add_part(job, limit, (struct upkeep_part){UPKEEP_EXPENSIVE, "top k", ALL_ROWS_OR_RESERVE});
    if (tree_has(query, "op", "SETOP_UNION"))
        add_part(job, query, (struct upkeep_part){UPKEEP_CHEAP, "union", "nothing but the result"});
    else if (tree_get(query, "larg"))
        add_part(job, query,
                 (struct upkeep_part){UPKEEP_MIDDLE, "EXCEPT or INTERSECT",
                                      "both tables, indexed on the whole row"});
    if (tree_has(tree_get(query, "withClause"), "recursive", "true"))
        add_part(job, query,
                 (struct upkeep_part){UPKEEP_EXPENSIVE, "recursion", "all rows, and how each was derived"});
}

static void add_parts(struct lint_job *job, const struct tree *query)
{
    if (!job_enter(job, query))
        return;
    TREE_WALK (node, query) {
        struct upkeep_part part = tree_is(node, "FuncCall") ? part_of_call(node) : (struct upkeep_part){0};
        struct trees queries = {0};
        if ((tree_is(node, "JoinExpr") && reads_table(tree_get(node, "rarg"))) ||
            (tree_is(node, "SubLink") && reads_table(tree_get(node, "subselect"))))
            part = join;
        if (part.operation)
            add_part(job, node, part);
        if (tree_is(node, "SelectStmt"))
            add_query_parts(job, node);
        if (tree_is(node, "RangeVar"))
            item_queries(job, node, &queries);
        LIST_EACH (inner, &queries)
            if ((*inner)->statement != query->statement)
                add_parts(job, *inner);
    }
    job_leave(job);
}

void upkeep_add(struct lint_job *job, const struct tree *query)
{
    job->steps = 0;
    add_parts(job, query);
    if (!job->result->rebuild.count)
        add_part(job, query, (struct upkeep_part){UPKEEP_CHEAP, "filter", "nothing but the result"});
}
