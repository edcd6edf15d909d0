#include "verifier/cost/advice.h"

#include "verifier/diff/partitions.h"
#include "verifier/live/live.h"

#define FEW_PARTITIONS 31

const char *advice_guard(const struct dialect *dialect, const struct write_meter *meter,
                         const struct table *table, const struct diff_result *diff, struct arena *arena)
{
    struct strings old = {0}, new = {0};
    for (size_t i = diff->whole_row_key ? 0 : diff->key_count; i < diff->column_count; i++) {
        const struct table_column *column = table_find_column(table, diff->columns[i].name);
        if (!column || column->generated)
            continue;
        const char *template = meter->comparable(column),
                   *name = sql_quote_name(arena, dialect, column->name);
        LIST_ADD(arena, &old, text_fill(arena, template, arena_printf(arena, "t.%s", name)));
        LIST_ADD(arena, &new, text_fill(arena, template, arena_printf(arena, "s.%s", name)));
    }
    return old.count ? arena_printf(arena, "(%s) IS DISTINCT FROM (%s)", strings_join(arena, &old, ", "),
                                    strings_join(arena, &new, ", "))
                     : NULL;
}

static const char *literal(struct arena *arena, const struct dialect *dialect,
                           const struct table_column *column, struct value value)
{
    struct buffer sql = {0};
    sql_add_value_for(&sql, dialect, column, &value);
    return arena_take(arena, &sql);
}

/* Days are those of UTC. */
static const char *midnight(struct arena *arena, const struct dialect *dialect,
                            const struct table_column *column, int64_t instant)
{
    const char *day = date_text(arena, instant);
    return column && column->zoned && *dialect->instant_before
               ? arena_printf(arena, "%s'%s 00:00:00+00'", dialect->instant_before, day)
               : literal(arena, dialect, column, value_of_text(day));
}

const char *advice_narrowing(const struct dialect *dialect, const struct table *table,
                             const struct diff_result *diff, struct arena *arena)
{
    if (!diff->partition)
        return NULL;
    const struct table_column *column = table_find_column(table, diff->partition);
    const char *name = sql_quote_name(arena, dialect, diff->partition);
    struct strings values = {0}, terms = {0};
    LIST_EACH (each, &diff->partitions) {
        struct value value = (*each)->value;
        int64_t day;
        if (!(*each)->keys)
            continue;
        if ((*each)->is_rest || values.count + terms.count == FEW_PARTITIONS)
            return NULL;
        if (value.kind == VALUE_NULL)
            LIST_ADD(arena, &terms, arena_printf(arena, "%s IS NULL", name));
        else if (value.kind == VALUE_TIMESTAMP && !(column && column->date_only) &&
                 instant_parse(value.data, &day))
            LIST_ADD(arena, &terms,
                     arena_printf(arena, "(%s >= %s AND %s < %s)", name,
                                  midnight(arena, dialect, column, day), name,
                                  midnight(arena, dialect, column, day + DAY)));
        else
            LIST_ADD(arena, &values, literal(arena, dialect, column, value));
    }
    if (!(values.count + terms.count) || values.count + terms.count == diff->partitions.count)
        return NULL;
    if (values.count)
        LIST_ADD(arena, &terms, arena_printf(arena, "%s IN (%s)", name, strings_join(arena, &values, ", ")));
    return strings_join(arena, &terms, "\n   OR ");
}
