#include "verifier/init/sample.h"

static const char *sample_query(const struct inventory *inventory, const struct table *table)
{
    struct buffer sql = {0};
    LIST_EACH (column, &table->columns) {
        buffer_add_text(&sql, sql.size ? ", " : "SELECT ");
        if (column->type == TYPE_JSON || column->type == TYPE_BYTES)
            buffer_add_text(&sql, "NULL AS ");
        sql_add_name(&sql, inventory->dialect, column->name);
    }
    buffer_printf(&sql, " FROM %s", table->sql_name);
    /* A key that may be a mere declaration, as a warehouse's is, would cost a sort of the whole table. */
    for (size_t i = 0; inventory->connection->ops->write_schema && i < table->primary_key.count; i++) {
        buffer_add_text(&sql, i ? ", " : " ORDER BY ");
        sql_add_name(&sql, inventory->dialect, table->primary_key.items[i]);
        buffer_add_text(&sql, " DESC");
    }
    return sql_first_rows(inventory->arena, inventory->dialect, arena_take(inventory->arena, &sql),
                          SAMPLE_ROWS);
}

const struct sample *sample_of(struct inventory *inventory, struct live_table *table)
{
    struct error why;
    if (table->sample)
        return table->sample;
    struct sample *sample = ARENA_NEW(inventory->arena, struct sample);
    sample->table = &table->table;
    table->sample = sample;
    if (!table->table.columns.count)
        return sample;
    if (inventory_fetch(inventory, sample_query(inventory, &table->table), &sample->rows, &why)) {
        sample->is_whole = sample->rows.count < SAMPLE_ROWS;
    } else {
        if (!text_mentions(why.message, "denied"))
            connection_withhold_values(&why);
        inventory_note(inventory,
                       "The rows of %s could not be read, so only names and types speak for it: %s",
                       table->name, why.message);
    }
    return sample;
}

const char *sample_text(const struct sample *sample, size_t row, const char *column)
{
    const struct table_column *found = table_find_column(sample->table, column);
    return found ? rows_text(&sample->rows, row, (size_t)(found - sample->table->columns.items)) : NULL;
}

size_t sample_distinct(const struct sample *sample, const struct strings *columns)
{
    struct arena scratch = {0};
    struct buffer key = {0};
    struct map seen = {0};
    struct indexes places = {0};
    LIST_EACH (name, columns) {
        const struct table_column *column = table_find_column(sample->table, *name);
        if (column)
            LIST_ADD(&scratch, &places, (size_t)(column - sample->table->columns.items));
    }
    for (size_t row = 0; row < sample->rows.count; row++) {
        key.size = 0;
        LIST_EACH (place, &places) {
            const struct value *cell = &sample->rows.items[row][*place];
            buffer_printf(&key, "%d %zu:", cell->kind == VALUE_NULL, cell->size);
            buffer_add(&key, cell->data, cell->size);
        }
        map_enter(&scratch, &seen, buffer_text(&key), key.size, 1);
    }
    size_t count = seen.count;
    buffer_free(&key);
    arena_free(&scratch);
    return count;
}

struct strings sample_values(const struct sample *sample, const char *column, size_t most,
                             struct arena *arena)
{
    struct strings values = {0};
    for (size_t row = 0; row < sample->rows.count && values.count < most; row++)
        if (sample_text(sample, row, column))
            strings_add_once(arena, &values, sample_text(sample, row, column));
    return values;
}

bool sample_is_within(const struct sample *child, const char *column, const struct sample *parent,
                      const char *key)
{
    struct arena scratch = {0};
    struct map keys = {0};
    bool is_within = true;
    for (size_t row = 0; row < parent->rows.count; row++) {
        const char *text = sample_text(parent, row, key);
        if (text)
            map_enter(&scratch, &keys, text, strlen(text), 1);
    }
    for (size_t row = 0; parent->is_whole && row < child->rows.count; row++) {
        const char *text = sample_text(child, row, column);
        is_within &= !text || map_find(&keys, text, strlen(text));
    }
    arena_free(&scratch);
    return is_within;
}
