/* A token scan is enough here: what it finds only suggests values, and the source's constraints have the
 * last word on each. */
#include "verifier/scenario/values.h"

#include <stdlib.h>

#define MOST_SPANS 8

static void add_span(struct model *model, struct arena *arena, int64_t span)
{
    LIST_EACH (known, &model->spans)
        if (*known == span)
            return;
    if (span > 0 && span <= 400 * DAY && model->spans.count < MOST_SPANS)
        LIST_ADD(arena, &model->spans, span);
}

/* "30 minutes", "-3 days" */
static void find_span(struct model *model, struct arena *arena, const char *text)
{
    static const struct {
        const char *word;
        int64_t micros;
    } units[] = {{"sec", SECOND}, {"min", MINUTE}, {"hour", HOUR}, {"day", DAY}, {"week", 7 * DAY}};
    char *unit;
    long amount = strtol(text, &unit, 10);
    for (size_t i = 0; amount > -100000 && amount < 100000 && *unit == ' ' && i < COUNT_OF(units); i++)
        if (text_mentions(unit, units[i].word))
            add_span(model, arena, labs(amount) * units[i].micros);
}

static bool names_a_field(const struct model *model, const char *name)
{
    for (size_t i = 0; i < model->count; i++)
        if (source_find_field(&model->sources[i], name) != NOT_FOUND)
            return true;
    return false;
}

static bool is_one_of(struct sql_token token, const char *const *words)
{
    for (; *words; words++)
        if (sql_is(token, *words))
            return true;
    return false;
}

void literals_find(struct model *model, const char *sql, bool in_job, struct arena *arena,
                   struct literals *out)
{
    static const char *const clocks[] = {"now",
                                         "current_date",
                                         "current_timestamp",
                                         "localtimestamp",
                                         "clock_timestamp",
                                         "curdate",
                                         "unixepoch",
                                         NULL};
    static const char *const comparisons[] = {"=", "<", ">", "in", "is", "between", "when", NULL};
    static const char *const joiners[] = {"(",     ")",    "[",         ",",       "::",      "not", "any",
                                          "array", "text", "character", "varying", "numeric", "!",   NULL};
    const char *column = NULL;
    bool compared = false;
    struct sql_token previous = {0};
    for (struct sql_token token; (token = sql_next(model->dialect, &sql)).kind != SQL_END; previous = token) {
        const char *text = token.kind == SQL_SYMBOL ? NULL : sql_unquote(arena, token);
        model->reads_clock |=
            in_job && (is_one_of(token, clocks) || (token.kind == SQL_STRING && text_same_name(text, "now")));
        model->sees_statements |= sql_is(token, "trigger") || sql_is(token, "rule");
        if (token.kind == SQL_STRING && *token.text == '$') { /* a function's body */
            size_t tag = strcspn(token.text + 1, "$") + 2;
            literals_find(model,
                          arena_copy(arena, token.text + tag, token.size - MIN_OF(token.size, 2 * tag)), true,
                          arena, out);
        } else if (text && (token.kind == SQL_STRING || token.kind == SQL_NUMBER)) {
            struct value value = value_of_text(text);
            long number = token.kind == SQL_NUMBER ? strtol(text, NULL, 10) : 0;
            value.kind = token.kind == SQL_NUMBER ? VALUE_NUMBER : VALUE_TEXT;
            if (compared)
                LIST_ADD(arena, out, (struct literal){column, value, in_job});
            find_span(model, arena, text);
            if (number % 60 == 0 && number <= 7L * 86400)
                add_span(model, arena, number * SECOND);
            else if (sql_is(previous, "-") && number > 1 && number <= 400)
                add_span(model, arena, number * DAY);
        } else if (is_one_of(token, comparisons)) {
            compared = true;
        } else if (text && names_a_field(model, text)) {
            column = text;
            compared = false;
        } else if (!is_one_of(token, joiners) && !sql_is(previous, "::")) {
            column = NULL;
            compared = false;
        }
    }
}
