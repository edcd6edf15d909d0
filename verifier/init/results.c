/* Telling the tables that a job writes apart: results, positions, other bookkeeping, and sources that it
 * marks. */
#include "verifier/init/names.h"
#include "verifier/init/plan.h"

#define MOST_POSITION_ROWS 50

struct planned_result *plan_result_of(const struct plan *plan, const struct live_table *table)
{
    LIST_EACH (result, &plan->results)
        if (result->table == table)
            return result;
    return NULL;
}

static void add_result(struct plan *plan, struct live_table *table)
{
    if (!plan_result_of(plan, table))
        LIST_ADD(plan->arena, &plan->results, (struct planned_result){table});
}

static bool is_named_for_positions(const struct live_table *table)
{
    return name_has(table->bare, "progress watermark watermarks checkpoint checkpoints bookmark bookmarks "
                                 "cursor cursors hwm highwater") ||
           name_ends(table->bare, "state position positions offset offsets control mark marks meta metadata");
}

static bool is_log(const struct live_table *table)
{
    return name_has(table->bare, "audit applied processed seen") ||
           name_ends(table->bare, "log logs runs journal errors rejects batches lock locks") ||
           (name_has(table->bare, "job run etl load") && name_ends(table->bare, "history status stats"));
}

static bool has_position_column(const struct live_table *table)
{
    LIST_EACH (column, &table->table.columns)
        if (column_is_position(column))
            return true;
    return false;
}

/* A few rows that the job reads and moves on. Rows that it adds for each key are state of another kind. */
static bool holds_positions(struct plan *plan, const struct table_use *use)
{
    struct live_table *table = use->table;
    if (!use->is_read || !table->exists || table->table.is_view)
        return false;
    const struct sample *sample = sample_of(&plan->inventory, table);
    bool only_updated = use->writes == WRITE_UPDATE;
    if (is_log(table) && !only_updated)
        return false;
    if (sample->rows.count > MOST_POSITION_ROWS)
        return !(use->writes & WRITE_UPDATE) && is_named_for_positions(table) && has_position_column(table);
    if (is_named_for_positions(table))
        return only_updated || has_position_column(table) || table->table.columns.count <= 3;
    if (!only_updated)
        return sample->rows.count == 1 && has_position_column(table) && table->table.columns.count <= 3;
    if (footprint_use(&plan->jobs[REBUILD].footprint, table)->is_read)
        return false;
    LIST_EACH (name, &use->assigned) {
        const struct table_column *column = table_find_column(&table->table, *name);
        if (column && column_is_position(column))
            return true;
    }
    return sample->rows.count == 1;
}

static bool has_own_rebuild(const struct planned_result *result)
{
    return result->query || (result->copy && result->copy != result->table);
}

/* True if it is to stay a result. Otherwise it goes to the list where it belongs, if any. */
static bool classify(struct plan *plan, const struct planned_result *result, bool any_has_rebuild)
{
    struct live_table *table = result->table;
    const struct table_use *use = footprint_use(&plan->jobs[INCREMENTAL].footprint, table);
    struct live_tables *place = NULL;
    if (has_own_rebuild(result) && !(is_named_for_positions(table) && has_position_column(table)))
        return true;
    if (holds_positions(plan, use))
        place = &plan->positions;
    else if (has_own_rebuild(result))
        return true;
    else if (!use_adds_rows(use) && !result->copy && use->is_read) /* it marks or purges a source */
        return false;
    else if (is_log(table) || (!table->exists && !result->copy) || table->table.is_view)
        place = &plan->bookkeeping;
    else if (any_has_rebuild && !result->copy)
        place = &plan->uncompared;
    if (place)
        LIST_ADD(plan->arena, place, table);
    return !place;
}

/* A fact's surrogate keys can be compared only through their dimension. */
static bool is_dimension_of_named(struct plan *plan, const struct planned_result *result, size_t named)
{
    const struct table *table = &result->table->table;
    const struct table_column *key =
        table->primary_key.count == 1 ? table_find_column(table, table->primary_key.items[0]) : NULL;
    if (!key || !has_own_rebuild(result))
        return false;
    for (size_t i = 0; i < named; i++) {
        const struct table *fact = &plan->results.items[i].table->table;
        if (name_ends(key->name, "sk key") && table_find_column(fact, key->name))
            return true;
        LIST_EACH (link, &fact->foreign_keys)
            if (key->identity && inventory_table(&plan->inventory, link->parent, NULL) == result->table)
                return true;
    }
    return false;
}

static void keep_true_results(struct plan *plan, size_t named)
{
    bool any_has_rebuild = false;
    size_t kept = named;
    LIST_EACH (result, &plan->results)
        any_has_rebuild |= result->copy || result->query;
    for (size_t i = named; i < plan->results.count; i++) {
        struct planned_result result = plan->results.items[i];
        if (!classify(plan, &result, any_has_rebuild))
            continue;
        if (!named || is_dimension_of_named(plan, &result, named))
            plan->results.items[kept++] = result;
        else
            inventory_note(&plan->inventory,
                           "The job also keeps %s, which is not compared since you did not name it.",
                           result.table->name);
    }
    plan->results.count = kept;
    LIST_EACH (table, &plan->uncompared)
        inventory_note(&plan->inventory,
                       "The job also writes %s, but no rebuild of it was found, so it is not compared.",
                       (*table)->name);
}

static bool writes_a_result(struct plan *plan, struct live_code *routine)
{
    const struct sql_accesses *accesses = inventory_read(&plan->inventory, routine);
    LIST_EACH (write, &accesses->writes)
        LIST_EACH (result, &plan->results)
            if (text_mentions(write->table, result->table->bare) &&
                inventory_table(&plan->inventory, write->table, &accesses->search_path) == result->table)
                return true;
    return false;
}

/* With no job given, what writes the results is the best sign of what it will need. */
static void find_writers(struct plan *plan)
{
    size_t read = 0;
    LIST_EACH (code, &plan->inventory.code) {
        if ((*code)->kind != CODE_ROUTINE || read++ >= MOST_ROUTINES_READ || !writes_a_result(plan, *code) ||
            !plan_is_callable(plan, *code) || footprint_runs(&plan->jobs[REBUILD].footprint, *code))
            continue;
        LIST_ADD(plan->arena, &plan->writers, *code);
        footprint_add_code(&plan->inventory, &plan->jobs[INCREMENTAL].footprint, *code);
        inventory_note(&plan->inventory, "%s writes the result. If it is the job, name it with --job.",
                       (*code)->label);
    }
}

static int refuse_empty(struct plan *plan, struct error *err)
{
    const struct footprint *job = &plan->jobs[INCREMENTAL].footprint;
    error_set(err, "Name the tables that it keeps after the URL.",
              "%s writes no table that looks like a result", plan->jobs[INCREMENTAL].name);
    if (job->unknown.count)
        error_detail(err, "It calls %s, which could not be read.",
                     strings_join(plan->arena, &job->unknown, ", "));
    else if (job->dynamic.count)
        error_detail(err, "%s builds SQL as it runs.", strings_join(plan->arena, &job->dynamic, ", "));
    return -1;
}

int plan_results(struct plan *plan, struct error *err)
{
    struct live_table *table;
    LIST_EACH (name, &plan->options->tables) {
        if (inventory_require(&plan->inventory, *name, &table) != 0)
            return -1;
        add_result(plan, table);
    }
    size_t named = plan->results.count;
    if (!plan_has_job(plan))
        find_writers(plan);
    LIST_EACH (use, &plan->jobs[INCREMENTAL].footprint)
        if ((*use)->writes && plan_has_job(plan))
            add_result(plan, (*use)->table);
    if (plan_has_job(plan) || plan->options->jobs[REBUILD].count)
        plan_copies(plan);
    keep_true_results(plan, named);
    if (plan->inventory.is_lost)
        return -1;
    return plan->results.count ? 0 : refuse_empty(plan, err);
}
