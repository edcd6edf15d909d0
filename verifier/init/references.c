/* References that no foreign key declares. Without them, made-up rows would never meet in a join. */
#include "verifier/init/names.h"
#include "verifier/init/plan.h"

static bool is_linked(const struct planned_source *source, const char *column)
{
    LIST_EACH (key, &source->table->table.foreign_keys)
        if (strings_find(&key->columns, column) != NOT_FOUND)
            return true;
    LIST_EACH (reference, &source->references)
        if (text_same(reference->column, column))
            return true;
    return false;
}

static bool is_named_after(struct plan *plan, const char *column, const struct live_table *parent,
                           const char *key)
{
    const char *subject = name_subject(plan->arena, parent->bare);
    if (name_is(column, "id code key name"))
        return false;
    return name_is(column, subject) || name_identifies(column, subject) ||
           (!name_is(key, "id code key name") && name_holds(column, key));
}

/* The child's column for one of the parent's key, or NULL. */
static const char *matching_column(struct plan *plan, const struct planned_source *child,
                                   struct live_table *parent, const char *key, bool is_whole_key)
{
    const struct table_column *wanted = table_find_column(&parent->table, key);
    const struct sample *own = sample_of(&plan->inventory, child->table),
                        *theirs = sample_of(&plan->inventory, parent);
    LIST_EACH (column, &child->table->table.columns) {
        bool is_named_so = is_whole_key ? is_named_after(plan, column->name, parent, key)
                                        : text_same_name(column->name, key);
        bool holds_its_codes = is_whole_key && column->type == TYPE_TEXT &&
                               tables_hold(&plan->lookups, parent) &&
                               sample_values(own, column->name, 2, plan->arena).count == 2 &&
                               sample_is_within(own, column->name, theirs, key);
        if (wanted && column->type == wanted->type && !column_holds_times(column) &&
            !is_linked(child, column->name) && !strchr(column->name, ',') && (is_named_so || holds_its_codes))
            return column->name;
    }
    return NULL;
}

static void add_reference(struct plan *plan, struct planned_source *child, struct live_table *parent,
                          const struct strings *key)
{
    struct strings columns = {0};
    size_t in_own_key = 0;
    LIST_EACH (name, key) {
        const char *column = matching_column(plan, child, parent, *name, key->count == 1);
        if (!column)
            return;
        LIST_ADD(plan->arena, &columns, column);
        in_own_key += strings_find(&child->guess.key, column) != NOT_FOUND;
    }
    /* Of two tables with one key, neither is seen to be the parent. */
    if (columns.count && (in_own_key < child->guess.key.count || !child->guess.key.count))
        LIST_ADD(plan->arena, &child->references,
                 (struct column_setting){strings_join(plan->arena, &columns, ", "), parent->name});
}

void plan_references(struct plan *plan)
{
    LIST_EACH (child, &plan->sources) {
        LIST_EACH (parent, &plan->sources)
            if (parent != child)
                add_reference(plan, child, parent->table, &parent->guess.key);
        LIST_EACH (lookup, &plan->lookups)
            add_reference(plan, child, *lookup, &(*lookup)->table.primary_key);
    }
}
