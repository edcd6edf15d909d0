/* Clauses, joins and select lists. */
#include "verifier/sql/warehouse.h"

#include "verifier/sql/paste.h"

#define AFTER_TABLE                                                                                          \
    ", on using join inner cross left right full natural asof where group having qualify window order "      \
    "limit union intersect except minus"

/* A join with a flattened array needs no condition. */
static void respell_join(struct sheet *sheet, size_t at)
{
    size_t end = sheet_find(sheet, at + 1, AFTER_TABLE);
    bool needs_none = sheet_is(sheet, at - 1, "cross natural") || sheet_is(sheet, at - 2, "natural");
    if (sheet_is(sheet, end, "on") && sheet_is(sheet, at - 1, "cross"))
        sheet_replace(sheet, at - 1, at - 1, "");
    else if (!needs_none && !sheet_is(sheet, end, "on using"))
        sheet_put_after(sheet, end - 1, "ON true");
}

/* * EXCLUDE a, * EXCEPT (a), * RENAME (a AS b). What REPLACE gives is listed before the star, so that its
 * names are found first. */
static void respell_star(struct sheet *sheet, size_t star)
{
    size_t first = star;
    while (sheet_is(sheet, first - 1, "."))
        first -= 2;
    for (size_t at = star + 1; sheet_is(sheet, at, "except exclude rename replace");) {
        size_t last = sheet_last(sheet, at + 1);
        bool is_listed = sheet_is(sheet, at + 1, "(");
        if (sheet_is(sheet, at + 1, "select distinct") || sheet_is(sheet, at + 2, "select") ||
            (sheet_is(sheet, at, "replace") && !sheet_is(sheet, last - 2, "as")))
            return;
        if (sheet_is(sheet, at, "replace") && is_listed) {
            struct sql_token owner = sheet_at(sheet, star - 2)->token;
            int size = first == star || memchr(owner.text, '\n', owner.size) ? 0 : (int)owner.size;
            sheet_replace(sheet, first, star, "");
            sheet_replace(sheet, at, at + 1, "");
            sheet_replace(sheet, last, last,
                          arena_printf(sheet->arena, ", %.*s%s*", size, owner.text, size ? "." : ""));
        } else {
            last += !is_listed && sheet_is(sheet, last + 1, "as") ? 2 : 0;
            sheet_replace(sheet, at, last, "");
        }
        at = last + 1;
    }
}

/* Trino's rows of one value need no brackets, and Snowflake's list in FROM needs none around it. */
static void respell_values(struct sheet *sheet, size_t at)
{
    size_t end = at;
    do {
        size_t first = end + 1;
        end = sheet_is(sheet, first, "(") ? sheet_last(sheet, first) + 1 : sheet_find(sheet, first, ",");
        if (!sheet_is(sheet, first, "(") && end > first) {
            sheet_put_before(sheet, first, "(");
            sheet_put_after(sheet, end - 1, ")");
        }
    } while (sheet_is(sheet, end, ",") && !sheet_is(sheet, end + 1, ")"));
    if (!sheet_is(sheet, at - 1, "from"))
        return;
    sheet_put_before(sheet, at, "(");
    sheet_put_after(sheet, end - 1, ")");
}

static void respell_qualify(struct sheet *sheet, size_t at)
{
    if (sheet_is(sheet, at, "having")) {
        size_t next = sheet_find(sheet, at + 1, "qualify select");
        if (sheet_is(sheet, next, "qualify"))
            sheet_replace(sheet, next, next, "AND");
    } else {
        sheet_replace(sheet, at, at, "HAVING");
    }
}

/* What a pivot makes of a table is not followed, so it gets an unknown table beside it. */
static void respell_table_suffix(struct sheet *sheet, size_t at)
{
    if (sheet_is(sheet, at, "pivot unpivot match_recognize")) {
        size_t list = sheet_is(sheet, at + 2, "nulls") ? at + 3 : at + 1;
        if (sheet_is(sheet, list, "("))
            sheet_replace(sheet, at, sheet_last(sheet, list), "CROSS JOIN " UNKNOWN_VALUE);
    } else if (sheet_is(sheet, at, "with") && sheet_is(sheet, at + 1, "offset")) {
        sheet_replace(sheet, at, sheet_find(sheet, at + 1, AFTER_TABLE) - 1, "");
    } else if (sheet_is(sheet, at, "match_condition")) {
        sheet_replace(sheet, at, sheet_last(sheet, at + 1), "");
    } else if (sheet_is(sheet, at, "asof") && sheet_is(sheet, at + 1, "join")) {
        sheet_replace(sheet, at, at, "LEFT");
    }
}

static void respell_clause(struct sheet *sheet, size_t at)
{
    if (sheet_is(sheet, at, "join"))
        respell_join(sheet, at);
    else if (sheet_is(sheet, at, "*"))
        respell_star(sheet, at);
    else if (sheet_is(sheet, at, "values") && sheet_is(sheet, at - 1, "( from"))
        respell_values(sheet, at);
    else if (sheet_is(sheet, at, "having qualify"))
        respell_qualify(sheet, at);
    else if (sheet_is(sheet, at, "all") && sheet_is(sheet, at - 1, "by"))
        sheet_replace(sheet, at, at, ALL_COLUMNS);
    else if (sheet_is(sheet, at, "minus") && sheet_is(sheet, at + 1, "select ("))
        sheet_replace(sheet, at, at, "EXCEPT");
    else if (sheet_is(sheet, at, "select") && sheet_is(sheet, at + 1, "as top"))
        sheet_replace(sheet, at + 1, sheet_is(sheet, at + 2, ", from as") ? at : at + 2, "");
    else if (sheet_is(sheet, at, "as") && sheet_is(sheet, at - 1, "distinct"))
        sheet_replace(sheet, at, at + 1, "");
    else if (sheet_is(sheet, at, ",") && sheet_ends_clause(sheet, at + 1) &&
             !sheet_is(sheet, at + 1, "window limit"))
        sheet_replace(sheet, at, at, " ");
    else
        respell_table_suffix(sheet, at);
}

const char *warehouse_respell(struct arena *arena, const char *sql, enum sheet_lexis lexis)
{
    struct sheet sheet = sheet_read(arena, sql, lexis);
    for (size_t i = 0; i + 1 < sheet.count; i++) {
        if (!sheet.items[i].text)
            respell_clause(&sheet, i);
        if (!sheet.items[i].text)
            warehouse_respell_value(&sheet, i);
    }
    return sheet_write(&sheet);
}
