/* Real rows to seed the sources with. A column that is left out gets made-up values. */
#include "verifier/init/names.h"
#include "verifier/init/plan.h"

#define MOST_GENERATIONS 4 /* references may go round in a circle */

static bool is_filled_by_others(const struct table_column *column, const struct source_guess *guess)
{
    for (enum role role = ROLE_LOADED_AT; role <= ROLE_BATCH; role++)
        if (text_same(guess->roles[role], column->name))
            return true;
    return column->generated || (column->identity && strings_find(&guess->key, column->name) == NOT_FOUND);
}

static void add_csv_cell(struct buffer *out, const struct value *cell, bool last)
{
    if (cell->kind != VALUE_NULL && (!cell->size || strpbrk(cell->data, ",;|\t\"\r\n")))
        buffer_add_quoted(out, '"', cell->data, cell->size);
    else
        buffer_add(out, cell->data, cell->size);
    buffer_add_char(out, last ? '\n' : ',');
}

static struct strings quoted_names(const struct plan *plan, const struct strings *names)
{
    struct strings quoted = {0};
    LIST_EACH (name, names)
        LIST_ADD(plan->arena, &quoted, sql_quote_name(plan->arena, plan->inventory.dialect, *name));
    return quoted;
}

static const char *column_list(const struct plan *plan, const struct strings *names)
{
    struct strings quoted = quoted_names(plan, names);
    return strings_join(plan->arena, &quoted, ", ");
}

/* A query for them. The order is whole enough that a parent's query finds the rows that its child's did. */
static const char *seed_rows(const struct plan *plan, const struct planned_source *source,
                             const char *columns, size_t generation)
{
    struct arena *arena = plan->arena;
    const struct dialect *dialect = plan->inventory.dialect;
    const char *all = arena_printf(arena, "SELECT %s FROM %s", columns, source->table->table.sql_name);
    struct strings needed = {0};
    LIST_EACH (child, &plan->sources) {
        for (size_t i = 0; i < child->parents.count && generation < MOST_GENERATIONS; i++) {
            const struct foreign_key *key = &child->table->table.foreign_keys.items[i];
            if (child->parents.items[i] != (size_t)(source - plan->sources.items))
                continue;
            struct strings own = quoted_names(plan, &key->parent_columns),
                           theirs = quoted_names(plan, &key->columns);
            const char *rows = arena_printf(arena, "(%s) seed", seed_rows(plan, child, "*", generation + 1));
            LIST_ADD(arena, &needed, sql_among(arena, dialect, &own, &theirs, rows));
        }
    }
    if (needed.count)
        return arena_printf(arena, "%s WHERE %s", all, strings_join(arena, &needed, " OR "));
    struct strings order = {0};
    LIST_EACH (name, &source->table->table.primary_key)
        LIST_ADD(arena, &order, *name);
    if (!order.count)
        LIST_ADD(arena, &order, source->table->table.columns.items[0].name);
    LIST_EACH (key, &source->table->table.foreign_keys)
        LIST_EACH (name, &key->columns)
            strings_add_once(arena, &order, *name);
    return sql_first_rows(arena, dialect,
                          arena_printf(arena, "%s ORDER BY %s", all, column_list(plan, &order)),
                          plan->options->seed_rows);
}

int plan_copy_seed(const struct plan *plan, const struct planned_source *source, struct buffer *csv,
                   struct error *err)
{
    struct arena *arena = plan->arena;
    struct strings columns = {0};
    struct rows rows;
    LIST_EACH (column, &source->table->table.columns)
        if (!is_filled_by_others(column, &source->guess) && !name_is_secret(column->name))
            LIST_ADD(arena, &columns, column->name);
    if (connection_fetch(plan->inventory.connection, seed_rows(plan, source, column_list(plan, &columns), 0),
                         arena, &rows, err) != 0)
        return -1;
    for (size_t i = 0; i < columns.count; i++) {
        struct value header = value_of_text(columns.items[i]);
        add_csv_cell(csv, &header, i + 1 == columns.count);
    }
    LIST_EACH (row, &rows)
        for (size_t i = 0; i < rows.width; i++)
            add_csv_cell(csv, &(*row)[i], i + 1 == rows.width);
    return 0;
}
