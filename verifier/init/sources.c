/* Which tables the sender writes to, and which are fixed lookups. */
#include "verifier/init/names.h"
#include "verifier/init/plan.h"

#define MOST_GUESSED_SOURCES 4
#define MOST_TABLES_LOOKED_AT 500
#define MOST_TRIGGERS_READ 2000
#define MOST_ROWS_OF_UNNAMED_LOOKUP 300

#define LOOKUP_WORDS                                                                                         \
    "lookup lkp ref reference codes types kinds statuses categories countries currencies regions rates fx "  \
    "config settings "                                                                                       \
    "params parameters calendar holidays map mapping tiers bands units country currency region category"

struct planned_source *plan_source_of(const struct plan *plan, const struct live_table *table)
{
    LIST_EACH (source, &plan->sources)
        if (source->table == table)
            return source;
    return NULL;
}

static void add_source(struct plan *plan, struct live_table *table, const char *why)
{
    if (plan_source_of(plan, table))
        return;
    struct planned_source source = {table, why, guess_source(&plan->inventory, table)};
    LIST_ADD(plan->arena, &plan->sources, source);
    footprint_add_triggers(&plan->inventory, &plan->sending, table);
}

/* Something other than the sender puts its rows there. */
static bool cannot_be_source(const struct plan *plan, const struct live_table *table)
{
    for (enum side side = 0; side < SIDES; side++)
        if (use_adds_rows(footprint_use(&plan->jobs[side].footprint, table)))
            return true;
    return table->table.is_view || table->table.is_materialized || !table->exists ||
           plan_result_of(plan, table) || tables_hold(&plan->copies, table) ||
           tables_hold(&plan->positions, table) || tables_hold(&plan->lookups, table) ||
           use_adds_rows(footprint_use(&plan->sending, table));
}

/* A job that keeps dim_customer exists to follow the changes of customers. */
static bool is_mirrored(const struct plan *plan, const struct live_table *table)
{
    const char *subject = name_subject(plan->arena, table->bare);
    LIST_EACH (result, &plan->results)
        if (text_same(name_subject(plan->arena, result->table->bare), subject))
            return true;
    return false;
}

static bool is_lookup(struct plan *plan, struct live_table *table)
{
    const struct table *shape = &table->table;
    bool is_named_so = name_has(table->bare, LOOKUP_WORDS) || name_is(table->bare, "dim_date dim_time dates");
    if (!plan_has_job(plan) || footprint_use(&plan->jobs[INCREMENTAL].footprint, table)->writes ||
        is_mirrored(plan, table))
        return false;
    LIST_EACH (column, &shape->columns) {
        enum role role = guess_role(column);
        bool is_personal = name_has(column->name, "email phone address birth ssn iban surname");
        if (is_personal ||
            (role != ROLES && role != ROLE_WEIGHT && (role != ROLE_EVENT_TIME || !is_named_so)))
            return false;
    }
    const struct sample *sample = sample_of(&plan->inventory, table);
    if (!sample->is_whole || !sample->rows.count)
        return false;
    const struct table_column *key =
        shape->primary_key.count == 1 ? table_find_column(shape, shape->primary_key.items[0]) : NULL;
    bool is_keyed_by_code = key && key->type == TYPE_TEXT && shape->columns.count <= 4;
    return is_named_so || (sample->rows.count <= MOST_ROWS_OF_UNNAMED_LOOKUP && is_keyed_by_code) ||
           (sample->rows.count == 1 && !shape->primary_key.count);
}

static void add_input(struct plan *plan, struct live_table *table, const char *why)
{
    if (cannot_be_source(plan, table) || plan_source_of(plan, table))
        return;
    if (is_lookup(plan, table))
        LIST_ADD(plan->arena, &plan->lookups, table);
    else if (!plan->options->sources.count)
        add_source(plan, table, why);
    else if (plan_has_job(plan))
        inventory_note(&plan->inventory,
                       "%s is read, but you did not name it with --source, so it stays empty.", table->name);
}

static bool is_wanted(const struct plan *plan, const struct live_table *table)
{
    return footprint_use(&plan->jobs[INCREMENTAL].footprint, table)->is_read ||
           footprint_use(&plan->jobs[REBUILD].footprint, table)->is_read || plan_result_of(plan, table);
}

/* Where a trigger fills a queue that the job reads, the source is the trigger's own table. */
static void add_tables_with_triggers(struct plan *plan)
{
    size_t read = 0;
    LIST_EACH (code, &plan->inventory.code) {
        struct footprint fired = {0};
        bool feeds = false;
        if ((*code)->kind != CODE_TRIGGER || read++ >= MOST_TRIGGERS_READ)
            continue;
        footprint_add_code(&plan->inventory, &fired, *code);
        LIST_EACH (use, &fired)
            feeds |= use_adds_rows(*use) && is_wanted(plan, (*use)->table);
        struct live_table *table = feeds ? inventory_table_of(&plan->inventory, *code) : NULL;
        if (table && !cannot_be_source(plan, table))
            add_source(plan, table, "a trigger passes its changes on");
    }
    size_t kept = 0;
    LIST_EACH (source, &plan->sources)
        if (!use_adds_rows(footprint_use(&plan->sending, source->table)))
            plan->sources.items[kept++] = *source;
    plan->sources.count = kept;
}

static void add_read_by(struct plan *plan, const struct footprint *footprint, const char *why)
{
    for (size_t i = 0; i < footprint->count; i++) { /* a source's triggers may add to it */
        const struct table_use *use = footprint->items[i];
        bool is_position = !plan_has_job(plan) && use->writes;
        if (use->is_read && !is_position)
            add_input(plan, use->table, why);
    }
}

static void guess_from_shapes(struct plan *plan)
{
    struct live_tables tables = {0};
    struct indexes scores = {0};
    size_t best = 0;
    for (size_t i = 0; i < MIN_OF(plan->inventory.listed.count, MOST_TABLES_LOOKED_AT); i++) {
        struct live_table *table = inventory_table(&plan->inventory, plan->inventory.listed.items[i], NULL);
        bool is_copy = !table || plan_result_of(plan, table) || tables_hold(&plan->copies, table);
        int score = 0;
        for (size_t k = 0; !is_copy && k < plan->results.count; k++) {
            is_copy = looks_like_copy(table, plan->results.items[k].table);
            score = MAX_OF(score, guess_feeds(table, &plan->results.items[k].table->table));
        }
        if (is_copy || score <= 0)
            continue;
        LIST_ADD(plan->arena, &tables, table);
        LIST_ADD(plan->arena, &scores, (size_t)score);
        best = MAX_OF(best, (size_t)score);
    }
    for (size_t i = 0; i < scores.count && plan->sources.count < MOST_GUESSED_SOURCES; i++)
        if (2 * scores.items[i] > best)
            add_source(plan, tables.items[i], "guess: it looks as if it feeds the result");
}

static bool must_be_set(const struct table *table, const struct foreign_key *key)
{
    LIST_EACH (name, &key->columns) {
        const struct table_column *column = table_find_column(table, *name);
        if (column && column->nullable)
            return false;
    }
    return true;
}

/* The sandbox starts empty, so a source can get no row until the tables that it refers to have some. */
static void add_parents_of_source(struct plan *plan, size_t child)
{
    const struct table *table = &plan->sources.items[child].table->table;
    LIST_EACH (key, &table->foreign_keys) {
        struct live_table *parent = inventory_table(&plan->inventory, key->parent, NULL);
        bool is_free = parent && !cannot_be_source(plan, parent) && !plan_source_of(plan, parent);
        if (is_free && is_lookup(plan, parent))
            LIST_ADD(plan->arena, &plan->lookups, parent);
        else if (is_free && (must_be_set(table, key) || plan->options->seed_rows))
            add_source(plan, parent, "another source refers to it, so the sandbox needs its rows");
        const struct planned_source *source = plan_source_of(plan, parent);
        size_t at = source ? (size_t)(source - plan->sources.items) : NOT_FOUND;
        LIST_ADD(plan->arena, &plan->sources.items[child].parents, at == child ? NOT_FOUND : at);
    }
}

/* The rows of a lookup or a result cannot go in before those that they refer to. */
static void add_fixed_parents(struct plan *plan, const struct live_table *child, bool is_fixed)
{
    LIST_EACH (key, &child->table.foreign_keys) {
        struct live_table *parent = inventory_table(&plan->inventory, key->parent, NULL);
        if (!parent || cannot_be_source(plan, parent) || plan_source_of(plan, parent))
            continue;
        if (is_lookup(plan, parent) || (is_fixed && sample_of(&plan->inventory, parent)->is_whole))
            LIST_ADD(plan->arena, &plan->lookups, parent);
    }
}

static bool refers_to_source(struct plan *plan, const struct live_table *table)
{
    LIST_EACH (key, &table->table.foreign_keys)
        if (plan_source_of(plan, inventory_table(&plan->inventory, key->parent, NULL)))
            return true;
    return false;
}

/* A job with nothing but lookups has a source among them, and a table that names a source's rows changes with
 * it. */
static void correct_lookups(struct plan *plan)
{
    bool has_no_source = !plan->sources.count;
    size_t kept = 0;
    LIST_EACH (table, &plan->lookups) {
        if (has_no_source || refers_to_source(plan, *table))
            add_source(plan, *table, "the job reads it");
        else
            plan->lookups.items[kept++] = *table;
    }
    plan->lookups.count = kept;
}

int plan_sources(struct plan *plan)
{
    struct live_table *table;
    LIST_EACH (name, &plan->options->sources) {
        if (inventory_require(&plan->inventory, *name, &table) != 0)
            return -1;
        add_source(plan, table, "a table that the sender writes to");
    }
    if (!plan->options->sources.count)
        add_tables_with_triggers(plan);
    add_read_by(plan, &plan->jobs[INCREMENTAL].footprint,
                plan_has_job(plan) ? "the job reads it" : "guess: what writes the result reads it");
    add_read_by(plan, &plan->jobs[REBUILD].footprint, "the rebuild reads it");
    add_read_by(plan, &plan->sending, "a source's trigger reads it");
    correct_lookups(plan);
    if (!plan->sources.count)
        guess_from_shapes(plan);
    for (size_t i = 0; i < plan->sources.count; i++)
        add_parents_of_source(plan, i);
    LIST_EACH (result, &plan->results)
        add_fixed_parents(plan, result->table, false);
    for (size_t i = 0; i < plan->lookups.count; i++)
        add_fixed_parents(plan, plan->lookups.items[i], true);
    LIST_EACH (lookup, &plan->lookups)
        inventory_note(&plan->inventory,
                       "%s is taken as fixed, so no change to it is tested. The setup has its real rows: "
                       "look before you commit them.",
                       (*lookup)->name);
    return plan->inventory.is_lost ? -1 : 0;
}
