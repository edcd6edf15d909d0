/* How each result is compared: its key, surrogates, partition, and the columns that only one side has. */
#include "verifier/init/names.h"
#include "verifier/init/plan.h"
#include "verifier/sql/words.h"

#define VALID_FROM                                                                                           \
    "valid_from effective_from effective_on effective_date start_date started_at from_date starts_on "       \
    "row_start"

static bool any_source_has(const struct plan *plan, const char *column)
{
    LIST_EACH (source, &plan->sources)
        if (table_find_column(&source->table->table, column))
            return true;
    return false;
}

static bool is_alone_unique(const struct table *table, const char *column)
{
    LIST_EACH (key, &table->unique_keys)
        if (key->count == 1 && text_same(key->items[0], column))
            return true;
    return table->primary_key.count == 1 && text_same(table->primary_key.items[0], column);
}

/* The job adds rows, and gives that column no value. */
static bool is_left_to_engine(const struct plan *plan, const struct planned_result *result,
                              const struct table_column *column)
{
    const struct table_use *use = footprint_use(&plan->jobs[INCREMENTAL].footprint, result->table);
    return use_adds_rows(use) && !use->inserts_whole_rows &&
           names_find(&use->listed, column->name) == NOT_FOUND;
}

static bool is_surrogate_key(const struct plan *plan, const struct planned_result *result,
                             const struct table_column *column)
{
    bool is_unique = is_alone_unique(&result->table->table, column->name);
    if (is_left_to_engine(plan, result, column) &&
        (column->identity || (is_unique && column->has_default && column->type == TYPE_UUID)))
        return true;
    /* date_key = 20250304 is worked out, and not made up. */
    if (column->type != TYPE_NUMBER || any_source_has(plan, column->name) ||
        name_has(column->name, "date day month time"))
        return false;
    bool is_own = name_identifies(column->name, name_subject(plan->arena, result->table->bare)) ||
                  name_is(column->name, "sk");
    return name_ends(column->name, "sk key") && is_own &&
           (is_unique || !result->table->table.primary_key.count);
}

static bool is_compared(const struct planned_result *result, const char *column)
{
    return !text_same(column, result->surrogate) && strings_find(&result->ignore, column) == NOT_FOUND;
}

/* A key that is only guessed must not repeat in the sample. */
enum key_basis { KEY_DECLARED, KEY_GUESSED };

/* Takes it, unless the result has a key already. */
static void try_key(struct plan *plan, struct planned_result *result, const struct strings *key,
                    enum key_basis basis, const char *why)
{
    struct strings own = {0};
    if (!key->count || result->key.count)
        return;
    LIST_EACH (name, key) {
        const struct table_column *column = table_find_column(&result->table->table, *name);
        if (!column || !is_compared(result, column->name))
            return;
        LIST_ADD(plan->arena, &own, column->name);
    }
    if (basis == KEY_GUESSED) {
        const struct sample *sample = sample_of(&plan->inventory, result->table);
        if (sample_distinct(sample, &own) != sample->rows.count)
            return;
    }
    result->key = own;
    result->why_key = why;
}

/* customer_id in dim_customer, with valid_from where the table keeps versions. */
static struct strings natural_key(const struct plan *plan, const struct planned_result *result)
{
    const char *subject = name_subject(plan->arena, result->table->bare);
    struct strings key = {0};
    LIST_EACH (column, &result->table->table.columns)
        if (!key.count && is_compared(result, column->name) && name_identifies(column->name, subject))
            LIST_ADD(plan->arena, &key, column->name);
    LIST_EACH (column, &result->table->table.columns)
        if (key.count == 1 && name_is(column->name, VALID_FROM " line_no line_number line"))
            LIST_ADD(plan->arena, &key, column->name);
    return key;
}

static bool is_measure(const struct table_column *column)
{
    return column->type == TYPE_NUMBER && !column_is_identifier(column) &&
           !name_ends(column->name, "year month week day hour quarter");
}

/* The columns before the first measure, as a GROUP BY leaves them. */
static struct strings grouping(const struct plan *plan, const struct planned_result *result)
{
    struct strings key = {0};
    LIST_EACH (column, &result->table->table.columns) {
        if (is_measure(column) && is_compared(result, column->name))
            return key;
        if (is_compared(result, column->name))
            LIST_ADD(plan->arena, &key, column->name);
    }
    return result->surrogate ? key : (struct strings){0};
}

static bool has_most_columns_from(const struct table *table, const struct planned_source *source)
{
    size_t shared = 0;
    LIST_EACH (column, &source->table->table.columns)
        shared += table_find_column(table, column->name) != NULL;
    return 2 * shared > table->columns.count;
}

static void choose_key(struct plan *plan, struct planned_result *result)
{
    const struct table *table = &result->table->table;
    struct strings natural = natural_key(plan, result), groups = grouping(plan, result);
    try_key(plan, result, &table->primary_key, KEY_DECLARED, "the result's primary key");
    LIST_EACH (key, &table->unique_keys)
        try_key(plan, result, key, KEY_DECLARED, "a unique key of the result");
    if (result->copy)
        try_key(plan, result, &result->copy->table.primary_key, KEY_GUESSED,
                "guess: the primary key of the rebuild's copy");
    try_key(plan, result, &natural, KEY_GUESSED, "guess: it names a row, and no value was seen twice");
    LIST_EACH (source, &plan->sources)
        if (has_most_columns_from(table, source))
            try_key(plan, result, &source->guess.key, KEY_GUESSED,
                    "guess: a source's key, and no value was seen twice");
    try_key(plan, result, &groups, KEY_GUESSED, "guess: what its figures are grouped by");
}

static bool is_write_stamp(const struct plan *plan, const struct planned_result *result,
                           const struct table_column *column)
{
    bool is_stamp = guess_role(column) == ROLE_LOADED_AT || name_is(column->name, "created_at");
    return column_is_audit(column) ||
           (is_stamp && column->has_default && is_left_to_engine(plan, result, column));
}

/* The result's own, where the rebuild's columns are not known. */
static const struct table *rebuilt_shape(const struct planned_result *result)
{
    if (result->query && result->query->shape.columns.count)
        return &result->query->shape;
    return result->copy && result->copy->table.columns.count ? &result->copy->table : &result->table->table;
}

static void leave_out(struct plan *plan, struct planned_result *result, const struct table_column *column,
                      const char *side)
{
    LIST_ADD(plan->arena, &result->ignore, column->name);
    if (!column_is_audit(column))
        inventory_note(&plan->inventory, "Only the %s has the column %s of %s, so that is not compared.",
                       side, column->name, result->table->name);
}

static void match_columns(struct plan *plan, struct planned_result *result)
{
    const struct table *own = &result->table->table, *copy = rebuilt_shape(result);
    struct strings mapped = {0};
    LIST_EACH (column, &own->columns) {
        const struct table_column *facing = own->columns.count == copy->columns.count
                                                ? &copy->columns.items[column - own->columns.items]
                                                : NULL;
        if (is_write_stamp(plan, result, column)) {
            LIST_ADD(plan->arena, &result->ignore, column->name);
        } else if (table_find_column(copy, column->name)) {
            continue;
        } else if (facing && !table_find_column(own, facing->name)) {
            LIST_ADD(plan->arena, &result->map, (struct column_setting){column->name, facing->name});
            LIST_ADD(plan->arena, &mapped, facing->name);
        } else if (!text_same(column->name, result->surrogate)) {
            leave_out(plan, result, column, "job");
        }
    }
    LIST_EACH (column, &copy->columns)
        if (own->columns.count && !table_find_column(own, column->name) &&
            strings_find(&mapped, column->name) == NOT_FOUND)
            leave_out(plan, result, column, "rebuild");
}

static bool has_foreign_key_to(struct plan *plan, const struct table *table, const char *column,
                               const struct planned_result *parent)
{
    LIST_EACH (key, &table->foreign_keys)
        if (key->columns.count == 1 && text_same(key->columns.items[0], column) &&
            text_same(key->parent_columns.items[0], parent->surrogate) &&
            inventory_table(&plan->inventory, key->parent, NULL) == parent->table)
            return true;
    return false;
}

static bool holds_surrogates(struct plan *plan, const struct planned_result *result, const char *column,
                             const struct planned_result *parent)
{
    if (has_foreign_key_to(plan, &result->table->table, column, parent))
        return true;
    bool is_named_so = name_is(parent->surrogate, "id sk key")
                           ? name_identifies(column, name_subject(plan->arena, parent->table->bare)) &&
                                 name_ends(column, parent->surrogate)
                           : name_holds(column, parent->surrogate);
    return is_named_so && !any_source_has(plan, column) &&
           !(parent == result && strings_find(&result->key, column) != NOT_FOUND);
}

static void choose_through(struct plan *plan, struct planned_result *result)
{
    LIST_EACH (column, &result->table->table.columns) {
        LIST_EACH (parent, &plan->results) {
            if (!parent->surrogate || !is_compared(result, column->name) ||
                !holds_surrogates(plan, result, column->name, parent))
                continue;
            LIST_ADD(plan->arena, &result->through,
                     (struct column_setting){column->name, parent->table->name});
            break;
        }
    }
}

static void choose_partition(struct planned_result *result)
{
    LIST_EACH (column, &result->table->table.columns) {
        bool is_day = column->date_only ||
                      (column->type != TYPE_TIMESTAMP && (name_ends(column->name, "day date month week on")));
        bool in_key = strings_find(&result->key, column->name) != NOT_FOUND;
        if (!is_day || !is_compared(result, column->name) || name_is(column->name, VALID_FROM) ||
            name_has(column->name, "to end until first last birth born"))
            continue;
        if (!result->partition || (in_key && strings_find(&result->key, result->partition) == NOT_FOUND))
            result->partition = column->name;
    }
}

void plan_result_keys(struct plan *plan)
{
    LIST_EACH (result, &plan->results) {
        LIST_EACH (column, &result->table->table.columns)
            if (!result->surrogate && is_surrogate_key(plan, result, column))
                result->surrogate = column->name;
        result->numbered = result->surrogate;
        match_columns(plan, result);
        choose_key(plan, result);
        choose_partition(result);
        /* Only `results` knows surrogates, and only where a key names the row. */
        if (result->surrogate && (!result->key.count || plan->results.count == 1)) {
            LIST_ADD(plan->arena, &result->ignore, result->surrogate);
            result->surrogate = NULL;
        }
    }
    LIST_EACH (result, &plan->results)
        choose_through(plan, result);
}
