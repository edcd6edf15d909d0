#include "verifier/lint/conditions.h"

#include "verifier/sql/paste.h"

void add_conjuncts(struct lint_job *job, const struct tree *condition, struct trees *out)
{
    if (tree_has(condition, "boolop", "AND_EXPR"))
        TREE_EACH (part, condition, "args")
            add_conjuncts(job, part, out);
    else if (condition)
        LIST_ADD(job->arena, out, condition);
}

const struct tree *without_casts(const struct tree *expression)
{
    while (tree_is(expression, "TypeCast") || tree_is(expression, "CollateClause"))
        expression = tree_get(expression, "arg");
    return expression;
}

bool has_opaque_test(const struct tree *condition)
{
    if (tree_is(condition, "BoolExpr"))
        TREE_EACH (part, condition, "args")
            if (has_opaque_test(part))
                return true;
    return is_made_up(tree_name(condition, "fields"));
}

bool is_negated(const struct tree *test)
{
    bool negated = false;
    for (const struct tree *above = test->parent; above; above = above->parent) {
        if (*above->kind && !tree_is(above, "BoolExpr") && !tree_is(above, "BooleanTest"))
            break;
        negated ^= tree_has(above, "boolop", "NOT_EXPR") ||
                   word_among(tree_text(above, "booltesttype"), "IS_FALSE IS_NOT_TRUE");
    }
    return negated;
}

static enum comparator opposite(enum comparator comparator)
{
    if (comparator == IS_ABOVE)
        return IS_BELOW;
    return comparator == IS_BELOW ? IS_ABOVE : comparator;
}

static void add_pair(struct lint_job *job, struct comparison one, struct comparisons *out)
{
    if (!one.left || !one.right)
        return;
    if (tree_is(one.left, "RowExpr")) {
        bool paired = tree_is(one.right, "RowExpr");
        const struct tree *row = one.left, *other = tree_first(one.right, "args");
        TREE_EACH (part, row, "args") {
            add_pair(
                job,
                (struct comparison){one.at, part, paired ? other : one.right, one.comparator, one.strict},
                out);
            other = other ? other->next : NULL;
            if (opposite(one.comparator) != one.comparator) /* rows are ordered by their first column */
                break;
        }
        return;
    }
    LIST_ADD(job->arena, out, one);
    if (one.comparator != IS_AMONG)
        LIST_ADD(job->arena, out,
                 (struct comparison){one.at, one.right, one.left, opposite(one.comparator), one.strict});
}

void add_comparisons(struct lint_job *job, const struct tree *test, struct comparisons *out)
{
    while (tree_has(test, "boolop", "NOT_EXPR"))
        test = tree_first(test, "args");
    bool link = tree_is(test, "SubLink");
    if (!link && !tree_is(test, "A_Expr"))
        return;
    const char *kind = tree_text(test, "kind"), *sign = tree_name(test, link ? "operName" : "name");
    struct comparison one = link
                                ? (struct comparison){test, tree_get(test, "testexpr"), test}
                                : (struct comparison){test, tree_get(test, "lexpr"), tree_get(test, "rexpr")};
    bool negated = is_negated(test);
    if (text_mentions(kind, "BETWEEN")) {
        if (negated != text_mentions(kind, "NOT_"))
            return;
        add_pair(job, (struct comparison){test, one.left, tree_at(test, "rexpr", 0), IS_ABOVE}, out);
        add_pair(job, (struct comparison){test, one.left, tree_at(test, "rexpr", 1), IS_BELOW}, out);
        return;
    }
    if (word_among(sign, "> >= < <=")) {
        one.comparator = (*sign == '>') != negated ? IS_ABOVE : IS_BELOW;
        one.strict = !sign[1] != negated;
    } else if (!text_same(kind, "AEXPR_NULLIF") && (!*sign || word_among(sign, "= <> <=>"))) {
        bool differs = text_same(kind, "AEXPR_DISTINCT") || text_same(sign, "<>");
        bool safe = text_mentions(kind, "DISTINCT") || text_same(sign, "<=>");
        bool list = link || word_among(kind, "AEXPR_IN AEXPR_OP_ANY");
        if (differs != negated)
            one.comparator = IS_DIFFERENT;
        else if (list)
            one.comparator = IS_AMONG;
        else
            one.comparator = safe ? IS_SAME : IS_EQUAL;
    } else {
        return;
    }
    add_pair(job, one, out);
}

/* True if the query keeps only the rows for which an outer join found none of these items. */
static bool keeps_unmatched(struct lint_job *job, const struct tree *join, const struct trees *items)
{
    const struct tree *query = join;
    while (query && !text_ends(query->kind, "Stmt"))
        query = query->parent;
    const struct tree *filter = tree_get(query, "whereClause");
    TREE_WALK (test, filter) {
        if (!tree_is(test, "NullTest") || tree_has(test, "nulltesttype", "IS_NULL") == is_negated(test))
            continue;
        const struct tree *value = tree_get(test, "arg");
        LIST_EACH (item, items)
            if (tree_is(value, "ColumnRef") && (term_of(job, value).item == *item ||
                                                text_same(tree_name(value, "fields"), item_name(*item))))
                return true;
    }
    return false;
}

static bool match_join(struct lint_job *job, const struct tree *join, struct match *out)
{
    bool left = tree_has(join, "jointype", "JOIN_LEFT");
    if (!left && !tree_has(join, "jointype", "JOIN_RIGHT"))
        return false;
    from_items(job, tree_get(join, left ? "rarg" : "larg"), &out->stored);
    from_items(job, tree_get(join, left ? "larg" : "rarg"), &out->arriving);
    add_conjuncts(job, tree_get(join, "quals"), &out->tests);
    TREE_EACH (name, join, "usingClause")
        LIST_ADD(job->arena, &out->using, name->text);
    if (tree_get(join, "isNatural") && out->stored.count) {
        const struct schema_table *table = schema_table_of(job->schema, out->stored.items[0]);
        out->using = table ? table->columns : out->using;
    }
    out->at = tree_get(join, "rarg");
    return keeps_unmatched(job, join, &out->stored);
}

bool match_at(struct lint_job *job, const struct tree *node, struct match *out)
{
    *out = (struct match){node, "anti-join"};
    if (tree_is(node, "JoinExpr"))
        return match_join(job, node, out);
    if (tree_is(node, "MergeStmt") || (tree_is(node, "DeleteStmt") && tree_get(node, "usingClause"))) {
        bool merges = tree_is(node, "MergeStmt");
        out->name = merges ? "merge" : "delete";
        from_items(job, tree_get(node, "relation"), &out->stored);
        add_conjuncts(job, tree_get(node, merges ? "joinCondition" : "whereClause"), &out->tests);
        return true;
    }
    if (!tree_is(node, "SubLink") || !tree_has(node, "subLinkType", "EXISTS_SUBLINK") || !is_negated(node))
        return false;
    TREE_EACH (entry, tree_get(node, "subselect"), "fromClause")
        from_items(job, entry, &out->stored);
    add_conjuncts(job, tree_get(tree_get(node, "subselect"), "whereClause"), &out->tests);
    return true;
}

static bool uses_any(struct lint_job *job, const struct tree *expression, const struct trees *items)
{
    LIST_EACH (item, items)
        if (column_of_item(job, expression, *item).item)
            return true;
    return false;
}

bool match_relates(struct lint_job *job, const struct match *match, const struct comparison *comparison)
{
    struct terms others = {0};
    direct_columns(job, comparison->right, &others);
    return others.count && uses_any(job, comparison->left, &match->stored) &&
           !uses_any(job, comparison->right, &match->stored);
}
