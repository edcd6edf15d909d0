#include "connectors/catalog.h"

void table_add_unique_column(struct arena *arena, struct table *table, bool first, const char *column)
{
    if (first || !table->unique_keys.count)
        LIST_ADD(arena, &table->unique_keys, (struct strings){0});
    if (column)
        LIST_ADD(arena, &table->unique_keys.items[table->unique_keys.count - 1], column);
}

void table_add_foreign_column(struct arena *arena, struct table *table, bool first, const char *column,
                              const char *parent, const char *parent_column)
{
    if (first || !table->foreign_keys.count)
        LIST_ADD(arena, &table->foreign_keys, (struct foreign_key){.parent = parent});
    struct foreign_key *key = &table->foreign_keys.items[table->foreign_keys.count - 1];
    LIST_ADD(arena, &key->columns, column);
    LIST_ADD(arena, &key->parent_columns, parent_column);
}

const struct table_column *table_find_column(const struct table *table, const char *name)
{
    if (!name)
        return NULL;
    LIST_EACH (column, &table->columns)
        if (text_same(column->name, name))
            return column;
    LIST_EACH (column, &table->columns)
        if (text_same_name(column->name, name))
            return column;
    return NULL;
}
