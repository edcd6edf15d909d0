/* The two ends of a watermark's life: it is NULL while the table is empty, and later it may let in rows that
 * are stored already. */
#include "verifier/lint/loads.h"
#include "verifier/lint/rules.h"

struct watermarks {
    LIST_FIELDS(struct watermark);
};

static bool is_new(struct lint_job *job, const struct tree *query, struct trees *seen)
{
    LIST_EACH (other, seen)
        if (*other == query)
            return false;
    LIST_ADD(job->arena, seen, query);
    return true;
}

static void add_own_watermarks(struct lint_job *job, const struct load *load, const struct tree *query,
                               struct watermarks *out)
{
    struct comparisons bounds = lower_bounds(job, query);
    LIST_EACH (bound, &bounds) {
        struct watermark watermark;
        if (watermark_of(job, load, bound, &watermark))
            LIST_ADD(job->arena, out, watermark);
    }
}

/* Of the query and of those that it takes its rows from. Where there are two, they may together let in only
 * new rows, so the search ends at the first. */
static void add_watermarks(struct lint_job *job, const struct load *load, const struct tree *query,
                           struct trees *seen, struct watermarks *out)
{
    if (!is_new(job, query, seen) || !job_enter(job, query))
        return;
    struct watermarks own = {0};
    struct trees inner = required_queries(job, query);
    add_own_watermarks(job, load, query, &own);
    if (tree_has(query, "op", "SETOP_UNION")) {
        add_watermarks(job, load, tree_get(query, "larg"), seen, out);
        add_watermarks(job, load, tree_get(query, "rarg"), seen, out);
    }
    if (own.count == 1)
        LIST_ADD(job->arena, out, own.items[0]);
    for (size_t i = 0; !own.count && i < inner.count; i++)
        add_watermarks(job, load, inner.items[i], seen, out);
    job_leave(job);
}

static bool only_appends(const struct lint_job *job, const struct load *load)
{
    const struct dbt_model *model = load->model;
    if (!model) {
        size_t writes = 0;
        LIST_EACH (write, &job->writes)
            writes += text_same(write->table, load->table);
        return writes == 1 && tree_is(load->write, "InsertStmt") &&
               !tree_get(load->write, "onConflictClause");
    }
    /* A file that does not say that it is incremental has its settings elsewhere. */
    if (!model->materialized || model->hides_match || model->may_delete)
        return false;
    if (text_same(model->strategy, "append"))
        return true;
    return !model->unique_key.count &&
           (!model->strategy || word_among(model->strategy, "merge delete+insert default"));
}

/* True if the table's column holds the value that is tested, rather than, say, when the job ran. */
static bool stores_tested_value(struct lint_job *job, const struct load *load,
                                const struct watermark *watermark)
{
    struct lineage tested = lineage_of(job, watermark->comparison.left);
    struct lineage stored = load_lineage(job, load, watermark->stored);
    if (!stored.count && !load->model && tested.count) /* an INSERT with no list of columns */
        return text_same_name(tested.items[0].column, watermark->stored) && !stored.clock;
    LIST_EACH (origin, &tested)
        if (lineage_find(&stored, origin->table, origin->column))
            return true;
    return false;
}

static void report_overlap(struct lint_job *job, const struct load *load, const struct watermark *watermark)
{
    const char *column = quoted_name(job, watermark->stored);
    const char *rows =
        watermark->is_moved
            ? "The lookback reads stored rows again"
            : SAY(job, "With >=, the rows that have the greatest stored %s are read again", column);
    const char *reason = SAY(job, "%s, and nothing replaces them, so each run appends them once more.", rows);
    if (load->model)
        job_find(job, watermark->comparison.at, HAZARD_RERUN, reason,
                 "Give the model a `unique_key` and a strategy that replaces rows. A plain > would lose rows "
                 "that tie.",
                 "unique_key='KEY', incremental_strategy='merge'");
    else
        job_find(job, watermark->comparison.at, HAZARD_RERUN, reason,
                 "Skip or replace the rows that are stored already. A plain > would lose rows that tie.",
                 "ON CONFLICT (KEY) DO NOTHING");
}

static void visit_append(struct lint_job *job, const struct tree *node)
{
    struct load load;
    struct watermarks watermarks = {0};
    if (!load_at(job, node, &load) || !only_appends(job, &load))
        return;
    add_watermarks(job, &load, load.query, &(struct trees){0}, &watermarks);
    if (!watermarks.count || load_may_read_stored_rows(job, &load))
        return;
    LIST_EACH (watermark, &watermarks) {
        bool overlaps = watermark->is_moved ? watermark->lookback > 0 : !watermark->comparison.strict;
        if (overlaps && stores_tested_value(job, &load, watermark) &&
            (load.model || !job_has_found(job, watermark->comparison.at, "event-time-watermark")))
            report_overlap(job, &load, watermark);
    }
}

void check_append_overlap(struct lint_job *job)
{
    job_visit(job, visit_append);
}

/* True if the query gives no row while the table is empty. Adds the watermarks that see to it. */
static bool stays_empty(struct lint_job *job, const struct load *load, const struct tree *query,
                        struct trees *giving_rows, struct watermarks *out)
{
    LIST_EACH (other, giving_rows)
        if (*other == query)
            return false;
    if (!job_enter(job, query))
        return false;
    size_t before = out->count;
    struct watermarks own = {0};
    struct trees inner = required_queries(job, query);
    add_own_watermarks(job, load, query, &own);
    LIST_EACH (watermark, &own)
        if (!watermark->has_fallback && out->count == before)
            LIST_ADD(job->arena, out, *watermark);
    bool is_empty = out->count > before;
    if (tree_get(query, "larg"))
        is_empty = stays_empty(job, load, tree_get(query, "larg"), giving_rows, out) &&
                   (!tree_has(query, "op", "SETOP_UNION") ||
                    stays_empty(job, load, tree_get(query, "rarg"), giving_rows, out));
    for (size_t i = 0; !is_empty && i < inner.count; i++)
        is_empty = stays_empty(job, load, inner.items[i], giving_rows, out);
    job_leave(job);
    if (is_empty && (tree_get(query, "groupClause") || !has_aggregate(tree_get(query, "targetList"))))
        return true;
    out->count = before;
    LIST_ADD(job->arena, giving_rows, query);
    return false;
}

static void visit_first_build(struct lint_job *job, const struct tree *node)
{
    struct load load;
    struct watermarks watermarks = {0};
    if (!load_at(job, node, &load) || !load.model || load.model->rendered.asks_database ||
        !stays_empty(job, &load, load.query, &(struct trees){0}, &watermarks))
        return;
    LIST_EACH (watermark, &watermarks) {
        const char *column = quoted_name(job, watermark->stored);
        const char *least =
            mentions_any(column, "time date day _at _on _ts") ? "'1900-01-01'" : "LEAST_VALUE";
        if (!job_has_found(job, watermark->comparison.at,
                           "event-time-watermark")) /* whose remedy replaces the test */
            job_find(
                job, watermark->comparison.at, ONLY_A_WARNING,
                SAY(job,
                    "If the first build finds no rows, max(%s) is NULL. No row is past NULL, so the table "
                    "stays empty until a full refresh.",
                    column),
                "Fall back on a value that is below every row's.",
                SAY(job, "coalesce(max(%s), %s)", column, least));
    }
}

void check_empty_watermark(struct lint_job *job)
{
    job_visit(job, visit_first_build);
}
