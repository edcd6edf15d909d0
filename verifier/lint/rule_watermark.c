/* A filter that reads only past the newest event time that an earlier run stored. */
#include "verifier/dbt/model_script.h"
#include "verifier/lint/rules.h"

bool is_named_for_events(const char *column)
{
    if (mentions_any(column,
                     "load ingest updat modif chang arriv sync insert etl receiv process extract import "
                     "emit writ commit batch captur collect landed refresh lsn seq offset version cdc") ||
        text_ends(column, "_id") || *column == '_')
        return false;
    return mentions_any(column, "date day time month hour week happened occurred created") ||
           word_among(column, "ts dt ds at") || text_ends(column, "_at") || text_ends(column, "_on") ||
           text_ends(column, "_ts") || text_ends(column, "_dt");
}

/* No row of a list of dates is ever late. */
static bool is_named_for_calendar(const char *table)
{
    const char *dot = strrchr(table, '.'), *name = dot ? dot + 1 : table;
    return mentions_any(name, "spine date_dim date_details") || text_ends(name, "dim_date") ||
           text_ends(name, "dim_dates") ||
           word_among(name, "calendar dim_calendar dates days all_dates all_days");
}

static bool has_role(const struct source_spec *source, enum role role, const char *column)
{
    return source->roles[role] && text_same_name(source->roles[role], column);
}

static bool is_event_time(struct lint_job *job, const struct origin *origin)
{
    const struct source_spec *source = job_source(job, origin->table);
    const char *table = dbt_as_written(job->arena, origin->item->statement->model, origin->table);
    if (source)
        return has_role(source, ROLE_EVENT_TIME, origin->column) &&
               !has_role(source, ROLE_LOADED_AT, origin->column);
    return is_named_for_events(origin->column) && !is_named_for_calendar(table);
}

/* True if the bound is how far earlier runs got: the newest value stored, or a position that the job saves.
 */
static bool is_watermark(struct lint_job *job, const struct lineage *bound, const struct origin *read,
                         bool appends)
{
    LIST_EACH (origin, bound) {
        if (text_same(origin->table, read->table) || job_source(job, origin->table) ||
            (origin->per_key && !appends))
            continue;
        bool written = job_writes(job, origin->table) || job_result(job, origin->table);
        if (origin->newest && (written || !job->writes.count))
            return true;
        LIST_EACH (write, &job->writes) {
            if (!text_same(write->table, origin->table) || origin->oldest)
                continue;
            struct lineage saved = lineage_written(job, write->node, origin->column);
            if (lineage_has_newest(&saved) || (saved.clock && !saved.count))
                return true;
        }
    }
    return false;
}

/* True if an OR lets rows in by another of their columns. */
static bool has_other_way_in(struct lint_job *job, const struct tree *test, struct term column)
{
    for (; test->parent && (!*test->parent->kind || tree_is(test->parent, "BoolExpr")); test = test->parent) {
        if (!tree_has(test->parent->parent, "boolop", "OR_EXPR"))
            continue;
        for (const struct tree *arm = test->parent->first; arm; arm = arm->next) {
            struct term other = column_of_item(job, arm, column.item);
            const struct tree *inner = tree_has(arm, "boolop", "NOT_EXPR") ? tree_first(arm, "args") : arm;
            if (arm != test && (tree_is(inner, "SubLink") || has_opaque_test(arm) ||
                                (other.item && !text_same_name(other.column, column.column))))
                return true;
        }
    }
    return false;
}

static bool filters_rows(const struct tree *test)
{
    for (; test->parent; test = test->parent) {
        if (word_among(test->field, "whereClause quals havingClause"))
            return *test->parent->kind; /* ON CONFLICT's WHERE has no kind, and guards one stored row */
        if (*test->parent->kind && !tree_is(test->parent, "BoolExpr"))
            break;
    }
    return false;
}

/* With `against_all`, the row must be past every value that the right side takes. */
static void judge(struct lint_job *job, const struct comparison *comparison, bool against_all)
{
    struct terms columns = {0};
    direct_columns(job, comparison->left, &columns);
    if (!columns.count || column_of_item(job, comparison->right, columns.items[0].item).item)
        return;
    struct lineage read = lineage_of(job, comparison->left);
    const struct origin *origin = lineage_find(&read, NULL, NULL);
    if (!origin || !is_event_time(job, origin) || text_same(columns.items[0].item->field, "relation"))
        return;
    const struct tree *write = comparison->at->statement->tree;
    bool appends = tree_is(write, "InsertStmt") && !tree_get(write, "onConflictClause");
    bool own_table = text_same(origin->table, job_table(job, tree_get(write, "relation"))) ||
                     job_result(job, origin->table);
    struct lineage bound = lineage_of(job, comparison->right);
    LIST_EACH (each, &bound) /* past all of them is past the newest */
        each->newest |= against_all;
    if (own_table || !is_watermark(job, &bound, origin, appends) ||
        has_other_way_in(job, comparison->at, columns.items[0]))
        return;
    const struct source_spec *source = job_source(job, origin->table);
    if (!source && bound.shifted) {
        job_note(job,
                 "%s:%zu: the lookback on %s loses whatever is later than it. Declare `within` in a project "
                 "to have it checked.",
                 write->statement->file, script_line(comparison->at), origin->column);
        return;
    }
    bool late =
        source_may(source, HAZARD_LATE) && !lineage_covers(&bound, comparison->strict, source, HAZARD_LATE);
    if (!late && !(comparison->strict && !bound.shifted && source_may(source, HAZARD_TIE)))
        return;
    const char *stamp = source && source->roles[ROLE_LOADED_AT]
                            ? quoted_name(job, source->roles[ROLE_LOADED_AT])
                            : "loaded_at";
    const char *when = late ? "late" : "with that very time";
    const char *caveat = source ? "" : " Its name suggests an event time; a project can say otherwise.";
    job_find(
        job, comparison->at, late ? HAZARD_LATE : HAZARD_TIE,
        SAY(job,
            "Only rows whose %s is past what earlier runs stored are read, so one that arrives %s is never "
            "read.%s",
            origin->column, when, caveat),
        "Read by when rows were loaded, not by when they happened, and save that position with the result.",
        SAY(job, "%s > (SELECT %s FROM progress)", stamp, stamp));
}

static bool reads_incoming_row(struct lint_job *job, const struct match *match, const struct tree *test)
{
    struct terms columns = {0};
    bool incoming = false;
    direct_columns(job, test, &columns);
    LIST_EACH (column, &columns) {
        bool stored = false;
        LIST_EACH (item, &match->stored)
            stored |= *item == column->item;
        incoming |= !stored;
    }
    return incoming;
}

/* "No stored time is as late as the row's" says that the row is past them all. With any other test of the
 * row, such as one of its key, it is a search for the row itself. */
static void visit_anti_join(struct lint_job *job, const struct match *match)
{
    struct comparisons comparisons = {0};
    size_t tests = match->using.count;
    LIST_EACH (test, &match->tests) {
        if (!reads_incoming_row(job, match, *test))
            continue;
        tests++;
        add_comparisons(job, *test, &comparisons);
    }
    if (tests != 1 || comparisons.count != 2) /* one comparison, in both directions */
        return;
    LIST_EACH (stored, &comparisons)
        if (stored->comparator == IS_ABOVE && match_relates(job, match, stored))
            judge(job,
                  &(struct comparison){match->at, stored->right, stored->left, IS_ABOVE, !stored->strict},
                  true);
}

static void visit(struct lint_job *job, const struct tree *node)
{
    struct comparisons comparisons = {0};
    struct match match;
    bool filters = (tree_is(node, "A_Expr") || tree_is(node, "SubLink")) && filters_rows(node);
    if ((filters || tree_is(node, "JoinExpr")) && match_at(job, node, &match))
        visit_anti_join(job, &match);
    else if (filters)
        add_comparisons(job, node, &comparisons);
    LIST_EACH (comparison, &comparisons)
        if (comparison->comparator == IS_ABOVE)
            judge(job, comparison, tree_has(comparison->right, "subLinkType", "ALL_SUBLINK"));
}

void check_event_time_watermark(struct lint_job *job)
{
    job_visit(job, visit);
}
