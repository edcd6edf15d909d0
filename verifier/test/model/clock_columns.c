#include "verifier/test/model/clock_columns.h"

static bool is_load_stamp(const struct model *model, const char *column)
{
    EACH_SOURCE (source, model)
        if (source_has(source, ROLE_LOADED_AT) &&
            text_same_name(source->fields[source->roles[ROLE_LOADED_AT]].name, column))
            return true;
    return false;
}

static bool is_clock_default(const struct model *model, const char *column)
{
    LIST_EACH (known, &model->hints.clock_defaults)
        if (text_same_name(*known, column))
            return true;
    return false;
}

/* As in date(x), date_trunc('day', x) and the like. */
static bool takes_part_of_time(struct sql_token name)
{
    static const char *const functions[] = {"date",       "datetime",  "julianday", "unixepoch",
                                            "date_trunc", "date_part", "strftime",  "substr",
                                            "to_char",    "extract",   "age",       NULL};
    return sql_is_any(name, functions);
}

/* As in `loaded_at - interval '5 days'`, also after max(). */
static bool is_shifted(const struct dialect *dialect, const char *rest)
{
    struct sql_token next = sql_next(dialect, &rest);
    while (sql_is(next, ")"))
        next = sql_next(dialect, &rest);
    return sql_is(next, "-") || sql_is(next, "+");
}

static bool is_cast_to_date(const struct dialect *dialect, const char *rest)
{
    struct sql_token cast = sql_next(dialect, &rest);
    return (sql_is(cast, "::") || sql_is(cast, "as")) && sql_is(sql_next(dialect, &rest), "date");
}

/* As in `loaded_at < (SELECT read_to FROM progress) - interval '5 days'`. */
static bool is_held_against_shifted_time(const struct dialect *dialect, const char *rest)
{
    static const char *const comparisons[] = {"<", "<=", ">", ">=", NULL};
    static const char *const ends[] = {"and", "or", ";", "group", "order", "union", "then", NULL};
    if (!sql_is_any(sql_next(dialect, &rest), comparisons))
        return false;
    int depth = 0;
    for (struct sql_token token; depth >= 0 && (token = sql_next(dialect, &rest)).kind != SQL_END;) {
        depth += sql_is(token, "(") - sql_is(token, ")");
        if (!depth && sql_is_any(token, ends))
            return false;
        if (sql_is(token, "interval") || takes_part_of_time(token) || (!depth && sql_is(token, "-")))
            return true;
    }
    return false;
}

bool reads_clock_from_column(const struct model *model, const char *sql, struct arena *arena)
{
    bool in_date_function = false;
    for (struct sql_token token, previous = {0}; (token = sql_next(model->dialect, &sql)).kind != SQL_END;
         previous = token) {
        if (sql_is(token, "(") && !sql_is(previous, "max") && !sql_is(previous, "min"))
            in_date_function = takes_part_of_time(previous);
        if (sql_is(token, ")"))
            in_date_function = false;
        if (token.kind != SQL_WORD && token.kind != SQL_NAME)
            continue;
        const char *name = sql_unquote(arena, token);
        bool is_measured = in_date_function || is_cast_to_date(model->dialect, sql) ||
                           is_shifted(model->dialect, sql) ||
                           is_held_against_shifted_time(model->dialect, sql);
        if (is_load_stamp(model, name) ? is_measured : is_clock_default(model, name))
            return true;
    }
    return false;
}
