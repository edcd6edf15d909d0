/* How a match bounds the stored side: not at all, safely, or so that it misses rows.
 *
 * A bound is safe only if it holds wherever the old row is. The new row cannot say that, and neither can the
 * calendar; the target itself, a table of where each key was put, or a change's before-image can. */
#include "connectors/sql.h"
#include "verifier/lint/loads.h"
#include "verifier/lint/rules.h"

/* In order: of the arms of an OR, the safest counts. */
enum bound_kind { BOUND_NONE, BOUND_BY_NEW_ROW, BOUND_BY_WINDOW, BOUND_SAFE };

struct bound {
    enum bound_kind kind;
    struct comparison comparison;
    struct term column;
    enum hazard hazard;
};

struct search {
    struct match match;
    const struct tree *target, *write;
    const char *table, *partition;
    struct strings keys; /* the columns that are matched */
    struct trees read;
    const struct source_spec *source;
};

/* The declared source whose rows fill the column. */
static const struct source_spec *source_of(struct lint_job *job, const struct search *search)
{
    const struct source_spec *found = NULL;
    LIST_EACH (relation, &search->read) {
        const struct source_spec *source = job_source(job, job_table(job, *relation));
        found = source && (!found || source_may(source, HAZARD_MOVE)) ? source : found;
    }
    return found;
}

static bool start_search(struct lint_job *job, const struct tree *node, struct search *out)
{
    *out = (struct search){0};
    if (!match_at(job, node, &out->match) || out->match.stored.count != 1)
        return false;
    out->target = out->match.stored.items[0];
    out->write = text_ends(node->kind, "Stmt") ? node : tree_above(node, "InsertStmt");
    if (!out->write || !tree_is(out->target, "RangeVar"))
        return false;
    out->table = job_table(job, out->target);
    if (!text_same(out->table, job_table(job, tree_get(out->write, "relation"))))
        return false;
    out->partition = job_partition(job, out->target);
    struct comparisons comparisons = {0};
    LIST_EACH (test, &out->match.tests)
        add_comparisons(job, *test, &comparisons);
    LIST_EACH (comparison, &comparisons) {
        struct term column = column_of_item(job, comparison->left, out->target);
        struct terms others = {0};
        direct_columns(job, comparison->right, &others);
        if (comparison->comparator <= IS_SAME && column.item && others.count)
            LIST_ADD(job->arena, &out->keys, column.column);
    }
    LIST_EACH (name, &out->match.using)
        LIST_ADD(job->arena, &out->keys, *name);
    tables_read(job, out->write, &out->read);
    out->source = source_of(job, out);
    return true;
}

/* True if the column is part of what identifies a row, so that a row with another value is another row. */
static bool identifies_row(struct lint_job *job, const struct search *search, const char *column,
                           const struct lineage *incoming)
{
    const struct dbt_model *model = search->target->statement->model;
    const struct project *result = job_result(job, search->table);
    const struct strings *key = result ? &result->rules.key : NULL;
    if (key && key->count)
        return names_find(key, column) != NOT_FOUND;
    bool other_key = false;
    LIST_EACH (name, &search->keys)
        other_key |= !text_same_name(*name, column);
    LIST_EACH (origin, incoming)
        if (origin->grouped)
            return true;
    return !other_key || (model && names_find(&model->unique_key, column) != NOT_FOUND) ||
           (search->source && names_find(&search->source->key, column) != NOT_FOUND);
}

/* True if the incoming rows are limited by the same bound. */
static bool source_shares(struct lint_job *job, const struct search *search, const struct comparison *bound)
{
    TREE_WALK (node, search->write) {
        struct comparisons comparisons = {0};
        if (tree_is(node, "A_Expr") && node != bound->at)
            add_comparisons(job, node, &comparisons);
        LIST_EACH (other, &comparisons)
            if (other->comparator == bound->comparator && tree_same(other->right, bound->right))
                return true;
    }
    return false;
}

static bool is_new_value(struct lint_job *job, const struct search *search, const struct origin *origin,
                         const struct lineage *written)
{
    if (written->count)
        return lineage_find(written, origin->table, origin->column) != NULL;
    if (text_same(origin->table, search->table) || mentions_any(origin->column, "old prev before prior"))
        return false;
    const struct tree *incoming = tree_get(search->write, "sourceRelation");
    struct trees read = {0};
    tables_read(job, incoming ? incoming : search->write, &read);
    LIST_EACH (relation, &read)
        if (text_same(job_table(job, *relation), origin->table))
            return true;
    return false;
}

static enum bound_kind judge_window(struct lint_job *job, const struct search *search, struct bound *bound,
                                    const struct lineage *limit, bool fixed)
{
    static const enum hazard hazards[] = {HAZARD_CORRECT, HAZARD_MOVE, HAZARD_REPLAY};
    const struct comparison *comparison = &bound->comparison;
    /* "Up to today" leaves out no old row, and a list that the caller gives may well be the right one. */
    if (comparison->comparator == IS_BELOW && !limit->shifted)
        return BOUND_NONE;
    if ((comparison->comparator == IS_AMONG && limit->parameter) ||
        (fixed && source_shares(job, search, comparison)))
        return BOUND_SAFE;
    for (size_t i = 0; i < COUNT_OF(hazards); i++) {
        bool resent = search->source && search->source->delivery == DELIVERY_APPEND;
        bound->hazard = hazards[i];
        if ((hazards[i] != HAZARD_REPLAY || resent) && source_may(search->source, hazards[i]) &&
            !lineage_covers(limit, comparison->strict, search->source, hazards[i]))
            return BOUND_BY_WINDOW;
    }
    return BOUND_SAFE;
}

static enum bound_kind judge(struct lint_job *job, const struct search *search, struct bound *bound,
                             const struct lineage *limit)
{
    const char *column = bound->column.column;
    struct lineage written = lineage_written(job, search->write, column);
    const struct origin *stored = lineage_find(limit, search->table, NULL);
    bool from_newest = stored && stored->newest && !stored->oldest && !stored->per_key &&
                       bound->comparison.comparator != IS_BELOW;
    bool fixed = !source_may(search->source, HAZARD_MOVE) ||
                 identifies_row(job, search, column, written.count ? &written : limit);
    const char *event_time = search->source ? search->source->roles[ROLE_EVENT_TIME] : NULL;
    bool is_partition = search->partition ? text_same_name(search->partition, column)
                                          : event_time && lineage_find(&written, NULL, event_time);
    /* On any column, a lookback from today is a window. */
    if (!is_partition &&
        !((limit->clock || from_newest) && limit->shifted && bound->comparison.comparator == IS_ABOVE))
        return BOUND_NONE;
    /* However the incoming value was made, as from a list of dates, this matches a key and sets no window. */
    if (fixed && bound->comparison.comparator <= IS_SAME &&
        match_relates(job, &search->match, &bound->comparison))
        return BOUND_SAFE;
    if (!limit->count || from_newest)
        return judge_window(job, search, bound, limit, fixed);
    LIST_EACH (origin, limit)
        if (!is_new_value(job, search, origin, &written))
            return BOUND_SAFE;
    bound->hazard = HAZARD_MOVE;
    bool covered =
        limit->shifted && lineage_covers(limit, bound->comparison.strict, search->source, HAZARD_MOVE);
    return fixed || covered ? BOUND_SAFE : BOUND_BY_NEW_ROW;
}

/* The most harmful bound that a test sets. */
static struct bound bound_of(struct lint_job *job, const struct search *search, const struct tree *test)
{
    struct bound found = {0};
    struct comparisons comparisons = {0};
    bool either = tree_has(test, "boolop", "OR_EXPR");
    if (either || tree_has(test, "boolop", "AND_EXPR")) {
        TREE_EACH (part, test, "args") {
            struct bound one = bound_of(job, search, part);
            bool pads = tree_is(part, "NullTest") || tree_is(tree_first(part, "args"), "NullTest");
            if (either && !one.kind && !pads)
                return one;
            if (one.kind && (!found.kind || (either ? one.kind > found.kind : one.kind < found.kind)))
                found = one;
        }
        return found;
    }
    add_comparisons(job, test, &comparisons);
    LIST_EACH (comparison, &comparisons) {
        struct bound one = {BOUND_NONE, *comparison, column_of_item(job, comparison->left, search->target)};
        if (!one.column.item || comparison->comparator == IS_DIFFERENT ||
            column_of_item(job, comparison->right, search->target).item)
            continue;
        struct lineage limit = {0};
        if (tree_is(comparison->left->parent->parent, "RowExpr") && tree_is(comparison->right, "SubLink")) {
            struct terms outputs = {0};
            size_t position = 0;
            for (const struct tree *part = comparison->left->parent->first; part != comparison->left;
                 part = part->next)
                position++;
            query_column(job, tree_get(comparison->right, "subselect"), position, &outputs);
            LIST_EACH (output, &outputs)
                lineage_add(job, *output, &limit);
        } else {
            limit = lineage_of(job, comparison->right);
        }
        one.kind = judge(job, search, &one, &limit);
        if (one.kind && (!found.kind || one.kind < found.kind))
            found = one;
    }
    return found;
}

static struct bound bound_of_using(struct lint_job *job, const struct search *search, const char *column)
{
    const struct tree *at = search->match.at;
    struct bound bound = {BOUND_NONE, {at, at, at, IS_EQUAL}, {at, search->target, column}};
    struct lineage limit = {0};
    lineage_add(job, term_among(job, &search->match.arriving, column, at), &limit);
    bound.kind = limit.count ? judge(job, search, &bound, &limit) : BOUND_NONE;
    return bound;
}

static const char *lookup_test(struct lint_job *job, const struct search *search, const char *column,
                               const char *lookup)
{
    const struct schema_table *table = schema_table_of(job->schema, search->target);
    const char *name =
        SAY(job, "%s.%s", quoted_name(job, item_name(search->target)), quoted_name(job, column));
    const char *test = SAY(job, "%s IN (SELECT %s FROM %s)", name, name, lookup);
    bool never_null = table && names_find(&table->not_null, column) != NOT_FOUND;
    return never_null ? test : SAY(job, "(%s IS NULL OR %s)", name, test);
}

static const char *sketch_lookup(struct lint_job *job, const struct search *search, const char *column)
{
    const char *name = quoted_name(job, column), *key = "KEY";
    LIST_EACH (each, &search->keys)
        key = text_same_name(*each, column) ? key : quoted_name(job, *each);
    return SAY(job, "%s.%s IN (SELECT %s FROM %s WHERE %s IN (SELECT %s FROM CHANGES))",
               quoted_name(job, item_name(search->target)), name, name, search->table, key, key);
}

/* The user's own MERGE, with its match repeated in a subquery that finds the partitions. */
static const char *bounded_merge(struct lint_job *job, const struct search *search)
{
    static const struct dialect any_quotes = {.name_quote = '"'};
    static const char *const words[] = {"merge", "using", "on", "when", ";"};
    const char *starts[COUNT_OF(words)], *ends[COUNT_OF(words)], *after_last = NULL;
    const struct statement *statement = search->write->statement;
    const char *at = statement->written, *start = NULL;
    size_t found = 0, depth = 0;
    while (found < COUNT_OF(words) && statement->generated == NOT_FOUND) {
        struct sql_token token = sql_next(&any_quotes, &at);
        start = start ? start : token.text;
        if ((!depth && sql_is(token, words[found])) || (token.kind == SQL_END && found == 4)) {
            /* Up to the token before, so that no comment can swallow what is put after. */
            starts[found] = after_last ? after_last : token.text;
            ends[found++] = at;
        } else if (token.kind == SQL_END || (!depth && sql_is(token, ";"))) {
            break;
        } else if (found == 1 && sql_is(token, "into")) {
            ends[0] = at;
        }
        depth += (size_t)(sql_is(token, "(") || sql_is(token, "case")) -
                 (depth && (sql_is(token, ")") || sql_is(token, "end")));
        after_last = at;
    }
    if (found < COUNT_OF(words))
        return sketch_lookup(job, search, search->partition);
    const char *parts[COUNT_OF(words) - 1];
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        const char *from = ends[i] + strspn(ends[i], " \t\r\n");
        parts[i] = arena_copy(job->arena, from, from < starts[i + 1] ? (size_t)(starts[i + 1] - from) : 0);
    }
    const char *lookup = SAY(job, "%s\n    JOIN %s\n    ON %s", parts[0], parts[1], parts[2]);
    bool loose = tree_has(tree_get(search->write, "joinCondition"), "boolop", "OR_EXPR");
    const char *condition = loose ? SAY(job, "(%s)", parts[2]) : parts[2];
    return SAY(job, "%.*s %s\n  AND %s\nWHEN %s;", (int)(ends[2] - start), start, condition,
               lookup_test(job, search, search->partition, lookup), parts[3]);
}

static void visit_merge(struct lint_job *job, const struct tree *node)
{
    struct search search;
    const struct dbt_model *model = node->statement->model;
    if (!tree_is(node, "MergeStmt") || !start_search(job, node, &search) ||
        (model && (model->hides_match || text_same(model->strategy, "delete+insert"))))
        return;
    const struct tree *on = tree_get(node, "joinCondition");
    if (!search.partition) {
        if (!job->request->project)
            job_note(job,
                     "The partition column of %s is not known, so the rules on partitions say little. Give "
                     "--partition TABLE=COL.",
                     search.table);
        return;
    }
    LIST_EACH (test, &search.match.tests) {
        struct bound bound = bound_of(job, &search, *test);
        if (has_opaque_test(*test) || (bound.kind && text_same_name(bound.column.column, search.partition)))
            return;
    }
    if (tree_is(on, "A_Const")) /* ON FALSE searches nothing */
        return;
    job_find(job, on, ONLY_A_WARNING,
             SAY(job, "The ON clause does not bound %s, so every partition of %s is read on each run.",
                 search.partition, search.table),
             "Bound the target by the partitions that the changed keys are in now; that lookup reads only "
             "the key and the partition column. Where only constants prune, as on BigQuery, put its result "
             "in a variable first.",
             bounded_merge(job, &search));
}

/* True if a column of that name is read back no further than the target's, though the bounds are spelled
 * apart. */
static bool source_is_narrower(struct lint_job *job, const struct search *search, const struct bound *bound)
{
    struct lineage target = lineage_of(job, bound->comparison.right);
    TREE_WALK (node, tree_get(search->write, "sourceRelation")) {
        struct comparisons bounds =
            tree_is(node, "SelectStmt") ? lower_bounds(job, node) : (struct comparisons){0};
        LIST_EACH (other, &bounds) {
            struct lineage tested = lineage_of(job, other->left), limit = lineage_of(job, other->right);
            if (lineage_find(&tested, NULL, bound->column.column) && limit.clock == target.clock &&
                limit.count == target.count && limit.lookback > 0 && limit.lookback <= target.lookback)
                return true;
        }
    }
    return false;
}

/* Where the model reads the same window of its source, only an event time that changes does harm. Many never
 * do, and with no declared source nothing says. */
static bool needs_changed_time(struct lint_job *job, const struct search *search, const struct bound *bound)
{
    return bound->kind == BOUND_BY_WINDOW && search->write->statement->model && !search->source &&
           is_named_for_events(bound->column.column) &&
           (source_shares(job, search, &bound->comparison) || source_is_narrower(job, search, bound));
}

static void report_bound(struct lint_job *job, const struct search *search, struct bound bound)
{
    const char *label = term_label(job, bound.column), *name = search->match.name;
    if (needs_changed_time(job, search, &bound)) {
        job_find(job, bound.comparison.at, ONLY_A_WARNING,
                 SAY(job,
                     "The %s searches only a window of %s, and the model reads no further back. If a row's "
                     "%s ever moves into the window, its key is stored twice.",
                     name, label, label),
                 "If it can change, bound the target by the partitions that the changed keys are in now.",
                 sketch_lookup(job, search, bound.column.column));
        return;
    }
    const char *reason;
    if (bound.kind == BOUND_BY_NEW_ROW)
        reason = SAY(job,
                     "The %s looks for a row only where the incoming %s says. If that has changed, the "
                     "stored row is not found, and the key is stored twice.",
                     name, quoted_name(job, bound.column.column));
    else
        reason = SAY(job,
                     "The %s searches only a window of %s. A change to a row outside it finds nothing, and "
                     "the key is stored twice.",
                     name, label);
    job_find(
        job, bound.comparison.at, bound.hazard, reason,
        "Match on the key alone, and bound the target by the partitions that the changed keys are in now.",
        sketch_lookup(job, search, bound.column.column));
}

static void visit_match(struct lint_job *job, const struct tree *node, enum bound_kind wanted)
{
    struct search search;
    if (!start_search(job, node, &search) || !search.keys.count)
        return;
    LIST_EACH (test, &search.match.tests) {
        struct bound bound = bound_of(job, &search, *test);
        if (bound.kind == wanted)
            report_bound(job, &search, bound);
    }
    LIST_EACH (column, &search.match.using) {
        struct bound bound = bound_of_using(job, &search, *column);
        if (bound.kind == wanted)
            report_bound(job, &search, bound);
    }
}

static void visit_for_new_row(struct lint_job *job, const struct tree *node)
{
    visit_match(job, node, BOUND_BY_NEW_ROW);
}

static void visit_for_window(struct lint_job *job, const struct tree *node)
{
    visit_match(job, node, BOUND_BY_WINDOW);
}

void check_merge_no_partition(struct lint_job *job)
{
    job_visit(job, visit_merge);
}

void check_partition_in_match(struct lint_job *job)
{
    job_visit(job, visit_for_new_row);
}

void check_target_window(struct lint_job *job)
{
    job_visit(job, visit_for_window);
}
