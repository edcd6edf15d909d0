/* Literals, names, types, paths and calls. */
#include "verifier/sql/paste.h"
#include "verifier/sql/warehouse.h"
#include "verifier/sql/words.h"

#include <strings.h>

#define UNITS                                                                                                \
    "microsecond millisecond second minute hour day week month quarter year seconds minutes hours days "     \
    "weeks months years"
/* PostgreSQL reserves these, and a warehouse takes them for names. */
#define RESERVED                                                                                             \
    "analyse analyze array authorization binary both check collation column concurrently constraint "        \
    "default deferrable do foreign freeze grant initially isnull leading limit notnull offset only "         \
    "overlaps placing primary references returning similar symmetric table to trailing unique user "         \
    "variadic verbose window"
/* These are functions in a warehouse, and grammar in PostgreSQL. */
#define SPECIAL_CALLS                                                                                        \
    "char character current_date current_time current_user current_schema current_role dec decimal float "   \
    "int integer isnull nchar normalize numeric offset table time timestamp user varchar"

static const char *text_at(const struct sheet *sheet, size_t at)
{
    return sql_unquote(sheet->arena, sheet_at(sheet, at)->token);
}

static enum sql_token_kind kind_at(const struct sheet *sheet, size_t at)
{
    return sheet_at(sheet, at)->token.kind;
}

static void quote_word(struct sheet *sheet, size_t at)
{
    char *name = arena_printf(sheet->arena, "\"%s\"", text_at(sheet, at));
    for (char *c = name; *c; c++)
        *c = to_lower(*c);
    sheet_replace(sheet, at, at, name);
}

/* What is inside matters only for a date or an interval, which have no quotes or line breaks. */
static void make_string(struct sheet *sheet, size_t at)
{
    struct sql_token token = sheet_at(sheet, at)->token;
    struct buffer text = {0};
    buffer_add_text(&text, " '");
    for (size_t i = 0; i < token.size; i++)
        if (!strchr("'\"\\\n", token.text[i]))
            buffer_add_char(&text, token.text[i]);
    buffer_add_char(&text, '\'');
    sheet_replace(sheet, at, at, arena_take(sheet->arena, &text));
}

/* `project.dataset.table` is three names, and PostgreSQL takes no more. */
static void respell_backticks(struct sheet *sheet, size_t at)
{
    struct buffer name = {0};
    size_t dots = 0;
    buffer_add_char(&name, '"');
    for (const char *c = text_at(sheet, at); *c; c++) {
        if (*c == '.' && ++dots < 3)
            buffer_add_text(&name, "\".\"");
        else if (!strchr("\"\n", *c))
            buffer_add_char(&name, *c);
    }
    buffer_add_char(&name, '"');
    sheet_replace(sheet, at, at, arena_take(sheet->arena, &name));
}

/* Double quotes make a string in BigQuery. Where it could be a name, it is left as one. */
static void respell_quoted(struct sheet *sheet, size_t at)
{
    struct sql_token token = sheet_at(sheet, at)->token;
    bool is_odd = token.size == 2 || memchr(token.text, '\\', token.size) || is_digit(token.text[1]);
    bool is_name = sheet_is(sheet, at - 1, "as . from join") || sheet_is(sheet, at + 1, ".");
    bool is_typed = sheet_is(sheet, at - 1, "date datetime time timestamp interval zone");
    if (*token.text == '`')
        respell_backticks(sheet, at);
    else if (token.kind == SQL_STRING || is_typed || (is_odd && !is_name))
        make_string(sheet, at);
}

/* The last token of a type, such as ARRAY<STRUCT<a INT64>> or row(a bigint). */
static size_t end_of_type(const struct sheet *sheet, size_t at)
{
    if (sheet_is(sheet, at + 1, "("))
        return sheet_last(sheet, at + 1);
    size_t depth = sheet_is(sheet, at + 1, "<"), end = at + depth;
    while (depth && end + 1 < sheet->count) {
        end++;
        depth = depth + sheet_is(sheet, end, "<") - sheet_is(sheet, end, ">");
    }
    return end;
}

static void respell_nested_type(struct sheet *sheet, size_t at)
{
    size_t opener = sheet_at(sheet, at)->opener;
    bool is_cast = sheet_is(sheet, at - 1, "as") && sheet_is(sheet, opener - 1, "cast try_cast safe_cast");
    if (is_cast || sheet_is(sheet, at - 1, "::"))
        sheet_replace(sheet, at, end_of_type(sheet, at), "json");
    else if (sheet_is(sheet, at + 1, "<") && sheet_is(sheet, at, "array struct"))
        sheet_replace(sheet, at + 1, end_of_type(sheet, at), "");
    else if (sheet_is(sheet, at, "array") && !sheet_is(sheet, at + 1, "[") &&
             !sheet_is(sheet, at + 2, "select with"))
        quote_word(sheet, at);
}

/* A part of a value is taken for an operator on it: v:a.b, f(x).a, f(x)[0]. */
static void respell_path(struct sheet *sheet, size_t at)
{
    size_t end = at + 1;
    if (kind_at(sheet, end) != SQL_WORD && kind_at(sheet, end) != SQL_NAME)
        return;
    while (sheet_is(sheet, end + 1, ". :") && token_is_name(sheet_at(sheet, end + 2)->token))
        end += 2;
    sheet_replace(sheet, at, end - 1, " ->");
    make_string(sheet, end);
}

static void respell_bracket(struct sheet *sheet, size_t at)
{
    size_t last = sheet_last(sheet, at);
    /* Past a type that was dropped, as in ARRAY<INT64>[1]. */
    bool is_array = sheet_is(sheet, at - 1, "array") || text_same(sheet_at(sheet, at - 1)->text, "");
    if (sheet_is(sheet, at, "{")) {
        sheet_replace(sheet, at, at, " object(");
        sheet_replace(sheet, last, last, ")");
    } else if (sheet_is(sheet, at - 1, "in")) { /* a template's tuple */
        sheet_replace(sheet, at, at, "(");
        sheet_replace(sheet, last, last, ")");
    } else if (!is_array && !sheet_ends_operand(sheet, at - 1)) {
        sheet_put_before(sheet, at, "ARRAY");
    } else if (!is_array && last > at + 1) {
        sheet_replace(sheet, at, at, " -> (");
        sheet_replace(sheet, last, last, ")");
    }
}

static void respell_symbol(struct sheet *sheet, size_t at)
{
    bool in_object = sheet_is(sheet, sheet_at(sheet, at)->opener, "{");
    bool is_field = sheet_is(sheet, at, ".") && sheet_is(sheet, at - 1, ") ]");
    if (sheet_is(sheet, at, "[ {"))
        respell_bracket(sheet, at);
    else if (sheet_is(sheet, at, ":") && kind_at(sheet, at - 1) == SQL_STRING)
        sheet_replace(sheet, at, at, in_object ? ", " : " || ");
    else if (is_field && sheet_is(sheet, at + 1, "*"))
        sheet_replace(sheet, at, at + 1, "");
    else if (is_field || (sheet_is(sheet, at, ":") && sheet_ends_operand(sheet, at - 1)))
        respell_path(sheet, at);
    else if (sheet_is(sheet, at, ",") && sheet_is(sheet, at + 1, "] }"))
        sheet_replace(sheet, at, at, " ");
}

/* INTERVAL amount UNIT, where the amount may be any expression. */
static void respell_interval(struct sheet *sheet, size_t at)
{
    size_t unit =
        sheet_find(sheet, sheet_last(sheet, at + 1) + 1, UNITS " , as and or from then when else end");
    if (is_made_up(text_at(sheet, at + 2)) && kind_at(sheet, at + 2) == SQL_WORD)
        unit = at + 2;
    else if (!sheet_is(sheet, unit, UNITS))
        return;
    bool is_literal = kind_at(sheet, at + 1) == SQL_STRING || kind_at(sheet, at + 1) == SQL_NUMBER;
    if (is_literal && unit == at + 2) {
        const char *amount = is_made_up(text_at(sheet, unit)) ? "" : text_at(sheet, at + 1);
        sheet_replace(sheet, at, unit,
                      arena_printf(sheet->arena, "INTERVAL '%.*s %s'", (int)strcspn(amount, "'\n"), amount,
                                   text_at(sheet, unit)));
    } else if (kind_at(sheet, at + 1) != SQL_STRING && !sheet_is(sheet, at + 1, ", ) as")) {
        sheet_replace(sheet, at, at, "((");
        sheet_replace(sheet, unit, unit,
                      arena_printf(sheet->arena, ") * INTERVAL '1 %s')", text_at(sheet, unit)));
    }
}

/* Words among a call's arguments that say nothing of the columns that it reads. */
static void respell_argument(struct sheet *sheet, size_t at)
{
    size_t opener = sheet_at(sheet, at)->opener, last = sheet_last(sheet, opener) - 1;
    if (!sheet_is(sheet, opener, "(") || !sheet_is_operand(sheet, opener - 1) ||
        sheet_is(sheet, opener + 1, "select with (") || !sheet_ends_operand(sheet, at - 1))
        return;
    bool is_json = strncasecmp(text_at(sheet, opener - 1), "json_", strlen("json_")) == 0;
    bool names_field = sheet_is(sheet, at, "as") && sheet_is(sheet, opener - 1, "struct row");
    bool starts_options =
        sheet_is(sheet, at, "limit having format") ||
        (sheet_is(sheet, at, "on") && sheet_is(sheet, at + 1, "overflow")) ||
        (is_json && sheet_is(sheet, at, "omit keep with without returning null default error"));
    if (names_field)
        sheet_replace(sheet, at, at + 1, "");
    else if (starts_options)
        sheet_replace(sheet, at, last, "");
    else if (is_json && sheet_is(sheet, at, "value"))
        sheet_replace(sheet, at, at, ",");
}

static bool has_commas(const struct sheet *sheet, size_t call)
{
    return sheet_find(sheet, call + 2, ",") < sheet_last(sheet, call + 1);
}

/* True for a plain function whose name PostgreSQL takes for grammar. */
static bool needs_quotes(const struct sheet *sheet, size_t at)
{
    if (sheet_is(sheet, at, "position overlay"))
        return has_commas(sheet, at);
    if (sheet_is(sheet, at, "any all"))
        return sheet_is(sheet, at - 1, "like ilike");
    return sheet_is(sheet, at, SPECIAL_CALLS) && !sheet_is(sheet, at - 1, "as ::");
}

static void respell_extract(struct sheet *sheet, size_t at)
{
    if (sheet_is(sheet, at + 3, "(")) /* WEEK(MONDAY) */
        sheet_replace(sheet, at + 3, sheet_last(sheet, at + 3), "");
    else if (sheet_is(sheet, at + 2, "time"))
        make_string(sheet, at + 2);
    sheet_replace(sheet, at, at, has_commas(sheet, at) ? "date_part" : "extract");
}

static void respell_call(struct sheet *sheet, size_t at)
{
    size_t last = sheet_last(sheet, at + 1);
    if (sheet_is(sheet, at, "current_date current_time current_timestamp"))
        sheet_replace(sheet, at + 1, last, "");
    else if (sheet_is(sheet, at, "table") && sheet_is(sheet, at + 2, "select with"))
        sheet_replace(sheet, at, at, "");
    else if (sheet_is(sheet, at, "extract date_part"))
        respell_extract(sheet, at);
    else if (needs_quotes(sheet, at))
        quote_word(sheet, at);
    if (sheet_is(sheet, last + 1, "within") && sheet_is(sheet, at + 2, "distinct"))
        sheet_replace(sheet, last + 1, sheet_last(sheet, last + 3), "");
}

static bool is_plain_name(const struct sheet *sheet, size_t at)
{
    if (sheet_is(sheet, at - 1, "interval") || sheet_is(sheet, at + 1, "on"))
        return true;
    if (sheet_is(sheet, at - 1, "as") && sheet_at(sheet, at)->clause == IN_FROM)
        return true;
    bool is_listed =
        sheet_is(sheet, at + 1, ", ) . : :: = < > ! + - * / as from is in and or desc asc then end");
    return is_listed && !sheet_is(sheet, at - 1, "with");
}

static void respell_word(struct sheet *sheet, size_t at)
{
    bool follows_operand = sheet_ends_operand(sheet, at - 1);
    bool is_bare_alias =
        follows_operand && sheet_at(sheet, at)->clause == IN_SELECT && sheet_is(sheet, at + 1, ", from");
    respell_argument(sheet, at);
    if (sheet_at(sheet, at)->text)
        return;
    if (sheet_is(sheet, at, "array struct row map object"))
        respell_nested_type(sheet, at);
    else if (sheet_is(sheet, at, "interval"))
        respell_interval(sheet, at);
    else if (sheet_is(sheet, at, "rlike regexp") && sheet_is(sheet, at - 1, "not"))
        sheet_replace(sheet, at - 1, at, " !~ ");
    else if (sheet_is(sheet, at, "rlike regexp div") && follows_operand)
        sheet_replace(sheet, at, at, " ~ ");
    else if (sheet_is(sheet, at, "ignore respect") && sheet_is(sheet, at + 1, "nulls"))
        sheet_replace(sheet, at, at + 1, "");
    else if (sheet_is(sheet, at + 1, "("))
        respell_call(sheet, at);
    else if ((sheet_is(sheet, at, RESERVED) && is_plain_name(sheet, at)) ||
             (is_bare_alias && sheet_is(sheet, at, UNITS " filter precision")))
        quote_word(sheet, at);
}

void warehouse_respell_value(struct sheet *sheet, size_t at)
{
    struct sql_token token = sheet_at(sheet, at)->token;
    if (token.kind == SQL_STRING || token.kind == SQL_NAME)
        respell_quoted(sheet, at);
    else if (token.kind == SQL_NUMBER && to_lower(token.text[1]) == 'x')
        make_string(sheet, at);
    else if (token.kind == SQL_SYMBOL)
        respell_symbol(sheet, at);
    else if (token.kind == SQL_WORD)
        respell_word(sheet, at);
}
