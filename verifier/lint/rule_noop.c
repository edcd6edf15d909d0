/* An update that writes a row whether or not it changes. */
#include "verifier/lint/rules.h"

static bool assigns(const struct tree *owner, const char *column)
{
    TREE_EACH (assignment, owner, "targetList")
        if (text_same_name(assigned_column(assignment), column) || tree_has(assignment, "name", "*"))
            return true;
    return false;
}

/* True if a test looks at what the row holds now, in a column that is about to be set or as a whole. */
static bool is_guard(struct lint_job *job, const struct tree *test, const struct tree *target,
                     const struct tree *owner)
{
    struct comparisons comparisons = {0};
    if (tree_is(test, "NullTest") || tree_is(test, "BooleanTest") || tree_is(test, "ColumnRef")) {
        bool stands_alone = !tree_is(test, "ColumnRef") || word_among(test->field, "whereClause condition") ||
                            tree_is(test->parent->parent, "BoolExpr");
        struct term column = column_of_item(job, test, target);
        return stands_alone && column.item && assigns(owner, column.column) &&
               !tree_has(test, "nulltesttype", "IS_NOT_NULL");
    }
    if (tree_is(test, "A_Expr"))
        add_comparisons(job, test, &comparisons);
    LIST_EACH (comparison, &comparisons) {
        struct term column = column_of_item(job, comparison->left, target);
        struct terms others = {0};
        direct_columns(job, comparison->right, &others);
        bool differs = comparison->comparator == IS_DIFFERENT;
        if (column.item && (differs || comparison->strict) &&
            (others.count || (differs && assigns(owner, column.column))))
            return true;
        /* SET state = 'done' WHERE state = 'new' */
        if (column.item && tree_is(comparison->right, "A_Const") && assigns(owner, column.column))
            return true;
        if (differs && text_same(tree_name(comparison->left, "fields"), item_name(target)))
            return true;
    }
    return tree_has(test, "op", "SETOP_EXCEPT") || tree_has(test, "op", "SETOP_INTERSECT");
}

static bool has_guard(struct lint_job *job, const struct tree *condition, const struct tree *target,
                      const struct tree *owner)
{
    TREE_WALK (test, condition)
        if (*test->kind && is_guard(job, test, target, owner))
            return true;
    return false;
}

/* True if the incoming rows were already compared with the stored ones. */
static bool is_filtered_before(struct lint_job *job, const struct tree *write, const struct tree *owner)
{
    const struct tree *target = tree_get(write, "relation");
    const char *table = job_table(job, target);
    struct trees read = {0};
    tables_read(job, write, &read);
    LIST_EACH (relation, &read) {
        const struct tree *query = tree_above(*relation, "SelectStmt");
        if (!query || !text_same(job_table(job, *relation), table))
            continue;
        if ((text_same(query->field, "rarg") && tree_has(query->parent, "op", "SETOP_EXCEPT")) ||
            has_guard(job, tree_get(query, "whereClause"), *relation, owner))
            return true;
    }
    return false;
}

/* A column as the user qualified it, or NULL for any other expression. */
static const char *plain_value(struct lint_job *job, const struct tree *value)
{
    struct strings parts = {0};
    TREE_EACH (part, value, "fields")
        LIST_ADD(job->arena, &parts, part->text ? quoted_name(job, part->text) : "*");
    return parts.count ? strings_join(job->arena, &parts, ".") : NULL;
}

static void judge(struct lint_job *job, const struct tree *write, const struct tree *owner,
                  const char *opening)
{
    const struct tree *target = tree_get(write, "relation");
    if (added_column(job, write, owner) || saves_position(job, write) ||
        is_filtered_before(job, write, owner))
        return;
    struct strings stored = {0}, values = {0};
    TREE_EACH (assignment, owner, "targetList") {
        const char *value = plain_value(job, assigned_value(assignment)),
                   *column = assigned_column(assignment);
        struct lineage lineage = lineage_of(job, assigned_value(assignment));
        if (lineage.clock && !lineage.count) /* a stamp always differs */
            continue;
        LIST_ADD(job->arena, &stored,
                 SAY(job, "%s.%s", quoted_name(job, item_name(target)), quoted_name(job, column)));
        LIST_ADD(job->arena, &values, value ? value : SAY(job, "<new %s>", column));
    }
    if (stored.count)
        job_find(job, owner == write ? target : owner, ONLY_A_WARNING,
                 SAY(job, "Each matched row of %s is written again, even if nothing in it changes.",
                     job_table(job, target)),
                 "Skip the rows that already hold these values.",
                 SAY(job, "%s (%s) IS DISTINCT FROM (%s)", opening, strings_join(job->arena, &stored, ", "),
                     strings_join(job->arena, &values, ", ")));
}

static void visit(struct lint_job *job, const struct tree *node)
{
    const struct tree *target = tree_get(node, "relation"), *conflict = tree_get(node, "onConflictClause");
    const struct tree *owner = tree_is(node, "UpdateStmt") ? node : conflict,
                      *filter = tree_get(owner, "whereClause");
    if (tree_get(owner, "targetList") && !has_guard(job, filter, target, owner))
        judge(job, node, owner, filter ? "AND" : "WHERE");
    TREE_EACH (clause, node, "mergeWhenClauses") {
        if (!tree_has(clause, "commandType", "CMD_UPDATE"))
            continue;
        bool guarded = has_guard(job, tree_get(clause, "condition"), target, clause);
        /* An earlier clause may have taken the unchanged rows. */
        for (const struct tree *earlier = clause->parent->first; earlier != clause; earlier = earlier->next)
            guarded |= tree_has(earlier, "commandType", "CMD_NOTHING") &&
                       column_of_item(job, tree_get(earlier, "condition"), target).item;
        if (!guarded)
            judge(job, node, clause, tree_get(clause, "condition") ? "AND" : "WHEN MATCHED AND");
    }
}

void check_noop_update(struct lint_job *job)
{
    job_visit(job, visit);
}
