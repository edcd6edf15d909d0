#include "verifier/lint/nulls.h"

#include "verifier/lint/loads.h"
#include "verifier/sql/paste.h"

#include <stdlib.h>

#define NULL_FOR_NULL                                                                                        \
    "lower upper trim btrim ltrim rtrim substr substring left right replace md5 abs round floor ceil "       \
    "length "                                                                                                \
    "date date_trunc timezone to_char to_date extract date_part min max sum avg any_value"

static bool is_term(struct lint_job *job, const struct tree *expression, struct term term)
{
    struct term other = term_of(job, without_casts(expression));
    return other.item == term.item && other.column && text_same_name(other.column, term.column);
}

/* True if the condition cannot hold where the column is NULL. The test that is being judged does not count.
 */
static bool rejects_null(struct lint_job *job, const struct tree *condition, struct term term)
{
    struct trees tests = {0};
    add_conjuncts(job, condition, &tests);
    LIST_EACH (each, &tests) {
        const struct tree *test = tree_has(*each, "boolop", "NOT_EXPR") ? tree_first(*each, "args") : *each;
        struct comparisons comparisons = {0};
        if (tree_within(term.at, test))
            continue;
        if (tree_is(test, "NullTest") && tree_has(test, "nulltesttype", "IS_NULL") == is_negated(test) &&
            is_term(job, tree_get(test, "arg"), term))
            return true;
        if (!text_mentions(tree_text(test, "kind"), "DISTINCT"))
            add_comparisons(job, test, &comparisons);
        LIST_EACH (comparison, &comparisons)
            if (comparison->comparator != IS_SAME && is_term(job, comparison->left, term))
                return true;
    }
    return false;
}

/* What the query around a column's table does to it: a filter keeps NULL out, and an outer join brings it in.
 */
static enum nullness in_its_query(struct lint_job *job, struct term term)
{
    bool padded = false;
    const struct tree *side = term.item;
    for (; tree_is(side->parent, "JoinExpr"); side = side->parent) {
        const struct tree *join = side->parent;
        if (tree_within(term.at, tree_get(join, "quals")) || term.at == tree_get(join, "rarg"))
            continue;
        bool left = text_same(side->field, "larg");
        bool merged = tree_count(term.at, "fields") == 1 && tree_get(join, "usingClause");
        padded |= (tree_has(join, "jointype", "JOIN_FULL") && !merged) ||
                  tree_has(join, "jointype", left ? "JOIN_RIGHT" : "JOIN_LEFT");
        if (padded || !tree_has(join, "jointype", "JOIN_INNER"))
            continue;
        TREE_EACH (name, join, "usingClause")
            if (text_same_name(name->text, term.column))
                return NEVER_IS_NULL;
        if (rejects_null(job, tree_get(join, "quals"), term))
            return NEVER_IS_NULL;
    }
    while (side && !text_ends(side->kind, "Stmt"))
        side = side->parent;
    if (side != term.item && (rejects_null(job, tree_get(side, "whereClause"), term) ||
                              rejects_null(job, tree_get(side, "havingClause"), term)))
        return NEVER_IS_NULL;
    return padded ? MAY_BE_NULL : NULL_UNKNOWN;
}

/* Lockstep's senders fill these whatever the type allows. */
static bool is_always_sent(const struct source_spec *source, const char *column)
{
    for (enum role role = 0; role < ROLES; role++)
        if (role != ROLE_EVENT_TIME && role != ROLE_DELETED && source->roles[role] &&
            text_same_name(source->roles[role], column))
            return true;
    return names_find(&source->key, column) != NOT_FOUND || !source_may(source, HAZARD_NULL);
}

static enum nullness of_stored(struct lint_job *job, struct term term, enum null_basis basis)
{
    const struct schema_table *table = schema_table_of(job->schema, term.item);
    if (!table)
        return NULL_UNKNOWN;
    const char *name = job_table(job, term.item);
    const struct source_spec *source = job_source(job, name);
    if (names_find(&table->not_null, term.column) != NOT_FOUND ||
        (source && is_always_sent(source, term.column)))
        return NEVER_IS_NULL;
    struct terms values = {0};
    LIST_EACH (write, &job->writes)
        if (basis != AS_DECLARED && !source && write->node->statement->order < term.item->statement->order &&
            text_same(write->table, name))
            written_values(job, write->node, term.column, &values);
    if (values.count)
        return nullness_of_any(job, &values, basis);
    return names_find(&table->columns, term.column) == NOT_FOUND ? NULL_UNKNOWN : MAY_BE_NULL;
}

static enum nullness of_column(struct lint_job *job, struct term term, enum null_basis basis)
{
    struct terms definitions = {0};
    enum nullness around = term.item ? in_its_query(job, term) : NULL_UNKNOWN;
    if (around == MAY_BE_NULL && basis == AS_FULLY_JOINED)
        around = NULL_UNKNOWN;
    if (!term.item || around != NULL_UNKNOWN)
        return around;
    const struct schema_table *table = schema_table_of(job->schema, term.item);
    if (term_definitions(job, term, &definitions) && (definitions.count || !table))
        return table && names_find(&table->not_null, term.column) != NOT_FOUND
                   ? NEVER_IS_NULL
                   : nullness_of_any(job, &definitions, basis);
    return of_stored(job, term, basis);
}

static enum nullness of_expression(struct lint_job *job, const struct tree *node, enum null_basis basis)
{
    struct terms parts = {0};
    if (tree_is(node, "A_Const"))
        return tree_get(node, "isnull") ? MAY_BE_NULL : NEVER_IS_NULL;
    if (tree_has(node, "kind", "AEXPR_NULLIF"))
        return MAY_BE_NULL;
    if (tree_is(node, "SQLValueFunction") || tree_is(node, "NullTest") ||
        tree_calls(node, "count row_number now"))
        return NEVER_IS_NULL;
    if (tree_is(node, "CoalesceExpr") || tree_calls(node, "ifnull nvl")) {
        enum nullness least = MAY_BE_NULL;
        TREE_EACH (argument, node, "args") {
            enum nullness one = nullness_of(job, term_of(job, argument), basis);
            least = MIN_OF(least, one);
        }
        /* The two sides of a full join are each padded, but never both. */
        const struct tree *from = tree_first(tree_above(node, "SelectStmt"), "fromClause");
        return tree_has(from, "jointype", "JOIN_FULL") ? MIN_OF(least, NULL_UNKNOWN) : least;
    }
    if (tree_is(node, "RowExpr") || tree_calls(node, NULL_FOR_NULL))
        TREE_EACH (argument, node, "args")
            LIST_ADD(job->arena, &parts, term_of(job, argument));
    for (const struct tree *child = node->first; child; child = child->next)
        if ((tree_has(node, "kind", "AEXPR_OP") && word_among(child->field, "lexpr rexpr")) ||
            (without_casts(node) != node && text_same(child->field, "arg")))
            LIST_ADD(job->arena, &parts, term_of(job, child));
    return nullness_of_any(job, &parts, basis);
}

/* As `false` and `1 = 0` are. */
static bool is_never_true(const struct tree *test)
{
    const struct tree *left = tree_get(test, "lexpr"), *right = tree_get(test, "rexpr");
    if (tree_has(test, "boolop", "NOT_EXPR"))
        return tree_get(tree_get(tree_first(test, "args"), "boolval"), "boolval") != NULL;
    if (tree_is(test, "A_Const"))
        return tree_get(test, "isnull") || !test->first->first; /* false and 0 are written out as nothing */
    if (!tree_has(test, "kind", "AEXPR_OP") || !tree_is(left, "A_Const") || !tree_is(right, "A_Const") ||
        !text_same(left->first->field, right->first->field))
        return false;
    const char *sign = tree_name(test, "name");
    if (tree_same(left, right))
        return word_among(sign, "<> < >");
    if (!tree_get(left, "ival"))
        return text_same(sign, "=");
    bool is_less =
        strtol(tree_text(left->first, "ival"), NULL, 10) < strtol(tree_text(right->first, "ival"), NULL, 10);
    return word_among(sign, is_less ? "= > >=" : "= < <=");
}

/* As a model does that only declares its columns. */
static bool gives_no_rows(struct lint_job *job, const struct tree *query)
{
    const struct tree *limit = tree_get(query, "limitCount");
    struct trees tests = {0}, inner = required_queries(job, query);
    if (tree_get(limit, "ival") && is_never_true(limit))
        return true;
    if (!tree_get(query, "groupClause") && has_aggregate(tree_get(query, "targetList")))
        return false;
    add_conjuncts(job, tree_get(query, "whereClause"), &tests);
    LIST_EACH (test, &tests)
        if (is_never_true(*test))
            return true;
    if (inner.count != 1 || !job_enter(job, query))
        return false;
    bool is_empty = gives_no_rows(job, inner.items[0]);
    job_leave(job);
    return is_empty;
}

/* A macro in a filter or a join may keep NULL out. */
static bool has_opaque_filter(const struct tree *query)
{
    TREE_WALK (node, tree_get(query, "fromClause"))
        if (is_made_up(tree_text(node, "relname")))
            return true;
    return has_opaque_test(tree_get(query, "whereClause")) ||
           has_opaque_test(tree_get(query, "havingClause"));
}

enum nullness nullness_of(struct lint_job *job, struct term term, enum null_basis basis)
{
    if (!term.at || !job_enter(job, term.at))
        return NULL_UNKNOWN;
    enum nullness nullness = term.column ? of_column(job, term, basis) : of_expression(job, term.at, basis);
    job_leave(job);
    const struct tree *query = tree_above(term.at, "SelectStmt");
    if (nullness != MAY_BE_NULL || !query)
        return nullness;
    if (gives_no_rows(job, query) || gives_no_rows(job, query->parent))
        return NEVER_IS_NULL;
    return has_opaque_filter(query) ? NULL_UNKNOWN : nullness;
}

enum nullness nullness_of_any(struct lint_job *job, const struct terms *terms, enum null_basis basis)
{
    enum nullness greatest = terms->count ? NEVER_IS_NULL : NULL_UNKNOWN;
    LIST_EACH (term, terms) {
        enum nullness one = nullness_of(job, *term, basis);
        greatest = MAX_OF(greatest, one);
    }
    return greatest;
}
