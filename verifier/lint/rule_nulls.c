/* Tests that are neither true nor false beside a NULL. */
#include "verifier/lint/nulls.h"
#include "verifier/lint/rules.h"

/* The subquery of NOT IN, NOT … = ANY or <> ALL; else NULL. */
static const struct tree *excluded_query(const struct tree *node)
{
    bool link = tree_is(node, "SubLink");
    const char *kind = tree_text(node, link ? "subLinkType" : "kind");
    const char *sign = tree_name(node, link ? "operName" : "name");
    bool any = word_among(kind, "ANY_SUBLINK AEXPR_OP_ANY") && (!*sign || text_same(sign, "="));
    bool all = word_among(kind, "ALL_SUBLINK AEXPR_OP_ALL") && text_same(sign, "<>");
    /* IS NOT TRUE settles the unknown, which is the cure. */
    if ((!any && !all) || is_negated(node) != any || tree_has(node->parent, "booltesttype", "IS_NOT_TRUE"))
        return NULL;
    return tree_get(link ? node : without_casts(tree_get(node, "rexpr")), "subselect");
}

static void visit_not_in(struct lint_job *job, const struct tree *node)
{
    const struct tree *query =
        tree_is(node, "SubLink") || tree_is(node, "A_Expr") ? excluded_query(node) : NULL;
    if (!query)
        return;
    const struct tree *left = tree_get(node, tree_is(node, "SubLink") ? "testexpr" : "lexpr");
    bool row = tree_is(left, "RowExpr");
    const char *nullable = NULL;
    struct strings tests = {0};
    size_t position = 0;
    enum null_basis basis = node->statement->model ? AS_FULLY_JOINED : AS_DECLARED;
    const struct tree *first = row ? tree_first(left, "args") : left;
    for (const struct tree *part = first; part; part = row ? part->next : NULL) {
        struct terms inner = {0};
        struct term outer = term_of(job, without_casts(part));
        query_column(job, query, position++, &inner);
        const char *inner_label = inner.count ? term_label(job, inner.items[0]) : "the expression";
        const char *outer_label = term_label(job, outer);
        bool inner_null = nullness_of_any(job, &inner, basis) == MAY_BE_NULL;
        bool outer_null = nullness_of(job, outer, basis) == MAY_BE_NULL;
        if (outer_null)
            nullable = outer_label;
        else if (inner_null && !nullable)
            nullable = inner_label;
        LIST_ADD(job->arena, &tests,
                 SAY(job, "%s %s %s", inner_label, outer_null ? "IS NOT DISTINCT FROM" : "=", outer_label));
    }
    const struct tree *from = tree_first(query, "fromClause");
    const char *table = tree_is(from, "RangeVar") ? job_table(job, from) : "…";
    const char *alias = tree_get(from, "alias") ? SAY(job, " %s", item_name(from)) : "";
    const char *rewrite = SAY(job, "NOT EXISTS (SELECT 1 FROM %s%s WHERE %s)", table, alias,
                              strings_join(job->arena, &tests, " AND "));
    const char *reason = "NOT IN over a subquery cannot be planned as an anti-join, and drops rows if either "
                         "side is ever NULL.";
    if (nullable)
        reason = SAY(
            job, "%s can be NULL, and beside a NULL, NOT IN is never true, so rows are dropped in silence.",
            nullable);
    job_find(job, node, nullable ? HAZARD_NULL : ONLY_A_WARNING, reason,
             "Use NOT EXISTS, keeping the subquery's own conditions, or EXCEPT.", rewrite);
}

void check_not_in(struct lint_job *job)
{
    job_visit(job, visit_not_in);
}

/* A NULL does harm only if it can both arrive and be stored. */
static void judge_pair(struct lint_job *job, const struct match *match, const struct tree *at,
                       struct term stored, struct term arriving)
{
    enum nullness incoming = nullness_of(job, arriving, AS_FILLED),
                  kept = nullness_of(job, stored, AS_DECLARED);
    if (incoming == NULL_UNKNOWN && kept == MAY_BE_NULL)
        job_note(job,
                 "%s:%zu: %s is nullable, and the schema does not say whether a NULL can arrive to be "
                 "matched with it.",
                 at->statement->file, script_line(at), term_label(job, stored));
    if (incoming != MAY_BE_NULL || kept == NEVER_IS_NULL)
        return;
    const char *label = term_label(job, arriving);
    bool by_dbt = tree_start(at) >= at->statement->generated;
    const char *reason = SAY(job,
                             "%s can be NULL, and NULL = NULL is not true, so the %s never finds such a row "
                             "and it is stored again.",
                             label, match->name);
    /* Models often join with LEFT what is always there. */
    bool is_shown = !at->statement->model || nullness_of(job, arriving, AS_FULLY_JOINED) == MAY_BE_NULL;
    enum hazard hazard = is_shown ? HAZARD_NULL : ONLY_A_WARNING;
    if (!is_shown)
        reason = SAY(job, "If an outer join finds no row, %s", reason);
    if (by_dbt)
        job_find(job, at, hazard, reason, "Give `unique_key` a column that is never NULL.",
                 SAY(job, "coalesce(CAST(%s AS text), '') AS %s_key", label,
                     arriving.column ? arriving.column : "match"));
    else
        job_find(job, at, hazard, reason,
                 "Compare so that NULL matches NULL, or declare the column NOT NULL.",
                 SAY(job, "%s IS NOT DISTINCT FROM %s", term_label(job, stored), label));
}

/* A unique index takes NULLs as different, so they never conflict. */
static void visit_upsert(struct lint_job *job, const struct tree *insert)
{
    const struct tree *relation = tree_get(insert, "relation"),
                      *on = tree_get(tree_get(insert, "onConflictClause"), "infer");
    const struct schema_table *table = schema_table_of(job->schema, relation);
    if (!table || table->nulls_not_distinct || tree_get(on, "whereClause"))
        return;
    TREE_EACH (element, on, "indexElems") {
        const char *column = tree_text(element, "name");
        if (*column && nullness_of(job, (struct term){on, relation, column}, AS_DECLARED) == MAY_BE_NULL &&
            nullness_of(job, (struct term){on, insert, column}, AS_FILLED) == MAY_BE_NULL)
            job_find(
                job, on, HAZARD_NULL,
                SAY(job,
                    "%s can be NULL, and NULLs never conflict, so such a row is inserted again each time.",
                    column),
                "Make the unique index take NULLs as equal, or declare the column NOT NULL.",
                SAY(job, "UNIQUE NULLS NOT DISTINCT (…, %s)", quoted_name(job, column)));
    }
}

/* A model's anti-join with another table stores nothing twice. */
static bool is_mere_filter(struct lint_job *job, const struct match *match)
{
    struct trees tables = {0};
    if (!match->at->statement->model || tree_is(match->at, "MergeStmt"))
        return false;
    LIST_EACH (item, &match->stored)
        tables_read(job, *item, &tables);
    LIST_EACH (table, &tables)
        if (job_writes(job, job_table(job, *table)))
            return false;
    return true;
}

static void visit_match(struct lint_job *job, const struct tree *node)
{
    struct match match;
    struct comparisons comparisons = {0};
    if (tree_is(node, "InsertStmt"))
        visit_upsert(job, node);
    if (!match_at(job, node, &match) || is_mere_filter(job, &match))
        return;
    LIST_EACH (test, &match.tests)
        add_comparisons(job, *test, &comparisons);
    LIST_EACH (pair, &comparisons)
        if (pair->comparator == IS_EQUAL && match_relates(job, &match, pair))
            judge_pair(job, &match, pair->at, term_of(job, without_casts(pair->left)),
                       term_of(job, without_casts(pair->right)));
    LIST_EACH (column, &match.using)
        judge_pair(job, &match, match.at, term_among(job, &match.stored, *column, match.at),
                   term_among(job, &match.arriving, *column, match.at));
}

void check_nullable_match(struct lint_job *job)
{
    job_visit(job, visit_match);
}
