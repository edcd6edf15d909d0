#include "verifier/test/reach/place.h"

#include "verifier/sql/tables.h"
#include "verifier/sql/words.h"

const char *place_name_at(const struct place *place, size_t index)
{
    return sql_unquote(place->arena, tokens_at(place->tokens, index));
}

const char *place_bare_name(const struct place *place, const char *sql_name)
{
    return sql_bare_name(place->arena, place->pieces->model->dialect, sql_name);
}

const struct table *place_find_table(const struct place *place, const char *name)
{
    LIST_EACH (table, place->pieces->tables)
        if (name && text_same_name(place_bare_name(place, table->sql_name), name))
            return table;
    return NULL;
}

const struct table_column *column_called(const struct table *table, const char *name)
{
    LIST_EACH (column, &table->columns)
        if (text_same_name(column->name, name))
            return column;
    return NULL;
}

bool table_has_key_among(const struct table *table, const struct strings *columns)
{
    LIST_EACH (key, &table->unique_keys) {
        size_t found = 0;
        LIST_EACH (part, key)
            found += *part && names_find(columns, *part) != NOT_FOUND;
        if (found == key->count)
            return true;
    }
    return false;
}

const char *table_known_as(const struct outline_table *table)
{
    const char *name = table->alias ? table->alias : table->name;
    return name ? name : "";
}

bool model_sends_null_in(const struct model *model, const char *name)
{
    EACH_SOURCE (source, model)
        for (size_t i = 0; i < source->width; i++)
            if (text_same_name(source->fields[i].name, name) && hazard_in(HAZARD_NULL, source->allowed) &&
                source_field_is_in(source, i, FIELDS_NULLABLE))
                return true;
    return false;
}

bool site_is_equality(const struct sql_tokens *tokens, const struct site *site)
{
    return site->kind == SITE_COMPARISON && token_among(tokens_at(tokens, site->word), "= ==");
}
