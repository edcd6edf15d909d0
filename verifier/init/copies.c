/* Which table is the rebuild's copy of which result, and which routine is the rebuild. */
#include "common/os/file.h"
#include "verifier/init/names.h"
#include "verifier/init/plan.h"
#include "verifier/sql/words.h"

#define REBUILD_WORDS "rb rebuild rebuilt full reload recomputed recompute scratch expected backfill"
#define BACKUP_WORDS "bak backup old archive archived snapshot tmp temp prev previous"

/* In hundredths, of the columns of whichever has more. */
static size_t shared_columns(const struct table *a, const struct table *b)
{
    size_t shared = 0, counts[2] = {0, 0};
    LIST_EACH (column, &a->columns) {
        if (column_is_audit(column))
            continue;
        counts[0]++;
        shared += table_find_column(b, column->name) != NULL;
    }
    LIST_EACH (column, &b->columns)
        counts[1] += !column_is_audit(column);
    size_t most = MAX_OF(counts[0], counts[1]);
    return most ? 100 * shared / most : 0;
}

/* 0 if it cannot be the copy. The same name counts most, then a name that holds the result's, then shape. */
static size_t likeness(const struct live_table *table, const struct live_table *result)
{
    size_t shape = table->exists && result->exists ? shared_columns(&table->table, &result->table) : 50;
    if (table == result)
        return 1000;
    if (text_same_name(table->bare, result->bare))
        return shape ? 300 + shape : 0;
    if (name_holds(table->bare, result->bare) && shape >= 50)
        return 100 + shape + MIN_OF(strlen(result->bare), 50);
    return shape >= 75 ? shape : 0;
}

bool looks_like_copy(const struct live_table *table, const struct live_table *result)
{
    return table != result && name_holds(table->bare, result->bare) &&
           shared_columns(&table->table, &result->table) >= (name_has(table->name, REBUILD_WORDS) ? 50 : 100);
}

/* The most alike pair first, so that x_full goes to x, and x_y_full to x_y. Fills in a copy for each result
 * that has none, and returns how many. */
static size_t pair_up(const struct plan *plan, struct live_tables candidates, struct live_table **copies)
{
    for (size_t pairs = 0;; pairs++) {
        size_t best = 0, result = 0;
        struct live_table *copy = NULL;
        LIST_EACH (candidate, &candidates) {
            bool is_taken = tables_hold(&(struct live_tables){copies, plan->results.count}, *candidate);
            for (size_t i = 0; !is_taken && i < plan->results.count; i++) {
                const struct live_table *table = plan->results.items[i].table;
                bool is_free = !copies[i] && (*candidate == table || !plan_result_of(plan, *candidate));
                size_t score = is_free ? likeness(*candidate, table) : 0;
                if (score > best) {
                    best = score;
                    result = i;
                    copy = *candidate;
                }
            }
        }
        if (!copy)
            return pairs;
        copies[result] = copy;
    }
}

/* Where a rebuild has tables of its own, one that it shares with the job is scratch. */
static struct live_tables filled_by(const struct plan *plan, const struct footprint *rebuild)
{
    struct live_tables own = {0}, all = {0};
    LIST_EACH (use, rebuild) {
        if (!use_adds_rows(*use))
            continue;
        LIST_ADD(plan->arena, &all, (*use)->table);
        if (!footprint_use(&plan->jobs[INCREMENTAL].footprint, (*use)->table)->writes &&
            !plan_result_of(plan, (*use)->table))
            LIST_ADD(plan->arena, &own, (*use)->table);
    }
    struct live_tables lasting = {0};
    LIST_EACH (table, &own)
        if ((*table)->exists)
            LIST_ADD(plan->arena, &lasting, *table);
    struct live_table **copies = ARENA_ARRAY(plan->arena, struct live_table *, plan->results.count + 1);
    return pair_up(plan, lasting, copies) ? own : all;
}

/* False for a backup of the results, the job under another name, or a sender. */
static bool may_be_rebuild(const struct plan *plan, const struct footprint *footprint, bool is_named_so)
{
    const struct footprint *job = &plan->jobs[INCREMENTAL].footprint;
    bool reads_source = false;
    if (job->code.count && plan->jobs[INCREMENTAL].items[0].statement &&
        footprint_runs(footprint, job->code.items[0]))
        return false;
    LIST_EACH (each, footprint) {
        const struct table_use *use = *each, *by_job = footprint_use(job, use->table);
        bool is_result = plan_result_of(plan, use->table),
             is_source = by_job->is_read && !use_adds_rows(by_job);
        if ((is_result && !is_named_so) || (is_source && !by_job->writes && use_adds_rows(use)))
            return false;
        reads_source |= use->is_read && !is_result && !use->writes;
    }
    return reads_source;
}

struct candidate {
    struct live_code *routine;
    struct footprint footprint;
    struct live_tables filled;
    bool is_chosen;
};

struct candidates {
    LIST_FIELDS(struct candidate);
};

static struct candidates find_candidates(struct plan *plan)
{
    struct candidates found = {0};
    size_t read = 0;
    LIST_EACH (code, &plan->inventory.code) {
        struct candidate candidate = {*code};
        if ((*code)->kind != CODE_ROUTINE || footprint_runs(&plan->jobs[INCREMENTAL].footprint, *code))
            continue;
        if (read++ == MOST_ROUTINES_READ) {
            inventory_note(&plan->inventory,
                           "Only %d routines were searched for the rebuild; name it with --rebuild.",
                           MOST_ROUTINES_READ);
            break;
        }
        if (!plan_is_callable(plan, *code))
            continue;
        footprint_add_code(&plan->inventory, &candidate.footprint, *code);
        candidate.filled = filled_by(plan, &candidate.footprint);
        if (candidate.filled.count &&
            may_be_rebuild(plan, &candidate.footprint, name_has((*code)->name, REBUILD_WORDS)))
            LIST_ADD(plan->arena, &found, candidate);
    }
    return found;
}

/* The one that makes most of the copies that are still missing, or NULL. */
static struct candidate *best_candidate(const struct plan *plan, const struct candidates *candidates,
                                        struct live_table **copies)
{
    size_t size = (plan->results.count + 1) * sizeof(struct live_table *), best = 0;
    struct candidate *chosen = NULL;
    LIST_EACH (candidate, candidates) {
        size_t pairs = pair_up(plan, candidate->filled, arena_copy(plan->arena, (const void *)copies, size));
        bool is_named_so = name_has(candidate->routine->name, REBUILD_WORDS);
        size_t score = pairs ? (2 * pairs + is_named_so) * 1024 + MIN_OF(candidate->filled.count, 1023) : 0;
        if (score > best && !candidate->is_chosen) {
            best = score;
            chosen = candidate;
        }
    }
    return chosen;
}

static bool waits_for_another(const struct candidates *candidates, const struct candidate *one)
{
    LIST_EACH (other, candidates)
        LIST_EACH (table, &other->filled)
            if (other != one && other->is_chosen && footprint_use(&one->footprint, *table)->is_read)
                return true;
    return false;
}

/* It may take several, as where each table has its own. */
static void find_rebuild(struct plan *plan)
{
    struct candidates candidates = find_candidates(plan);
    struct live_table **copies = ARENA_ARRAY(plan->arena, struct live_table *, plan->results.count + 1);
    size_t count = 0;
    for (struct candidate *next; (next = best_candidate(plan, &candidates, copies)); count++) {
        pair_up(plan, next->filled, copies);
        next->is_chosen = true;
    }
    plan->jobs[REBUILD].is_guess = true;
    while (count--) {
        struct candidate *next = NULL;
        LIST_EACH (candidate, &candidates)
            if (candidate->is_chosen && (!next || waits_for_another(&candidates, next)))
                next = candidate;
        if (!next)
            return;
        next->is_chosen = false;
        plan_add_routine(plan, REBUILD, next->routine);
    }
}

static bool reads_a_result(struct plan *plan, struct live_table *view)
{
    struct footprint footprint = {0};
    footprint_add_read(&plan->inventory, &footprint, view);
    LIST_EACH (use, &footprint)
        if (plan_result_of(plan, (*use)->table))
            return true;
    return false;
}

/* Tables and views that the job has nothing to do with, and that are named and shaped as a result is. */
static struct live_tables find_by_name(struct plan *plan)
{
    struct live_tables found = {0};
    LIST_EACH (name, &plan->inventory.listed) {
        LIST_EACH (result, &plan->results) {
            bool is_backup = name_has(*name, BACKUP_WORDS) && !name_has(result->table->name, BACKUP_WORDS);
            if (is_backup || !text_mentions(*name, result->table->bare))
                continue;
            struct live_table *table = inventory_table(&plan->inventory, *name, NULL);
            if (table && !footprint_use(&plan->jobs[INCREMENTAL].footprint, table)->table &&
                looks_like_copy(table, result->table) && !reads_a_result(plan, table))
                tables_add_once(plan->arena, &found, table);
        }
    }
    return found;
}

static void take_copy(struct plan *plan, struct planned_result *result, struct live_table *copy)
{
    struct planned_job *rebuild = &plan->jobs[REBUILD];
    result->copy = copy;
    tables_add_once(plan->arena, &plan->copies, copy);
    if (footprint_use(&rebuild->footprint, copy)->writes)
        return;
    footprint_add_read(&plan->inventory, &rebuild->footprint, copy);
    if (copy->table.is_materialized)
        LIST_ADD(plan->arena, rebuild,
                 (struct job_step){
                     .statement = arena_printf(plan->arena, "REFRESH MATERIALIZED VIEW %s", copy->name)});
}

/* In hundredths. The words of a query that cannot be run stand in for its columns. */
static size_t fit_of_query(const struct rebuild_query *query, const struct table *table)
{
    size_t mentioned = 0;
    if (query->shape.columns.count)
        return shared_columns(&query->shape, table);
    LIST_EACH (column, &table->columns)
        mentioned += names_find(&query->words, column->name) != NOT_FOUND;
    return mentioned ? 100 * mentioned / table->columns.count : 0;
}

/* A job that keeps tombstones has a view without them, and it is that which the rebuild gives. */
static void add_view_like(struct plan *plan, const struct rebuild_query *query)
{
    struct live_table *chosen = NULL;
    size_t best = 0;
    LIST_EACH (result, &plan->results)
        best = MAX_OF(best, fit_of_query(query, &result->table->table));
    LIST_EACH (code, &plan->inventory.code) {
        struct live_table *view =
            best < 100 && (*code)->kind == CODE_VIEW ? inventory_table_of(&plan->inventory, *code) : NULL;
        if (view && !view->table.is_materialized && fit_of_query(query, &view->table) > best &&
            reads_a_result(plan, view)) {
            best = fit_of_query(query, &view->table);
            chosen = view;
        }
    }
    if (chosen)
        LIST_ADD(plan->arena, &plan->results, (struct planned_result){chosen});
}

/* The result that has its columns, or that it is named after. Of equals, the last that the job writes. */
static void pair_query(struct plan *plan, const struct rebuild_query *query)
{
    const char *name = query->file ? path_name(query->file) : query->sql;
    struct planned_result *chosen = NULL;
    size_t best = 0;
    LIST_EACH (result, &plan->results) {
        bool was_named_by_user = (size_t)(result - plan->results.items) < plan->options->tables.count;
        size_t score = fit_of_query(query, &result->table->table);
        score += text_mentions(name, result->table->bare) ? 30 : 0;
        score += was_named_by_user ? 200 : 0;
        if (!result->copy && !result->query && score >= best) {
            best = score;
            chosen = result;
        }
    }
    if (chosen)
        chosen->query = query;
}

void plan_copies(struct plan *plan)
{
    struct planned_job *rebuild = &plan->jobs[REBUILD];
    struct live_table **copies = ARENA_ARRAY(plan->arena, struct live_table *, plan->results.count + 1);
    if (!rebuild->count && !plan->queries.count && !plan->copies.count)
        find_rebuild(plan);
    struct live_tables filled = filled_by(plan, &rebuild->footprint), by_name = find_by_name(plan),
                       views = {0};
    pair_up(plan, plan->copies, copies);
    pair_up(plan, filled, copies);
    /* A table that the rebuild is not seen to fill is its copy only if it may do so unseen. */
    bool may_fill_more =
        !rebuild->count || rebuild->footprint.dynamic.count || rebuild->footprint.unknown.count;
    LIST_EACH (table, &by_name)
        if (may_fill_more || (*table)->table.is_view)
            LIST_ADD(plan->arena, &views, *table);
    if (!plan->queries.count)
        pair_up(plan, views, copies);
    for (size_t i = 0; i < plan->results.count; i++)
        if (copies[i])
            take_copy(plan, &plan->results.items[i], copies[i]);
    LIST_EACH (table, &filled)
        tables_add_once(plan->arena, &plan->copies, *table);
    LIST_EACH (query, &plan->queries) {
        if (!plan->options->tables.count)
            add_view_like(plan, query);
        pair_query(plan, query);
    }
}
