#include "verifier/dbt/holes.h"

#include "verifier/sql/edits.h"
#include "verifier/sql/paste.h"
#include "verifier/sql/sheet.h"

/* In a spelling, @ stands for the made-up name. */
#define QUERY "SELECT * FROM @"
#define WITH_QUERY "@ AS (" QUERY ")"

struct place {
    const struct sheet *sheet;
    size_t at;
    size_t before, after; /* the tokens around it, without the holes that were dropped */
    bool is_macro;
};

static bool is_hole(const struct sheet *sheet, size_t at)
{
    struct sql_token token = sheet_at(sheet, at)->token;
    size_t prefix = strlen(UNKNOWN_VALUE);
    return token.kind == SQL_WORD && text_starts(token.text, UNKNOWN_VALUE) &&
           prefix + strspn(token.text + prefix, "_0123456789") == token.size;
}

static bool names_query(const struct sheet *sheet, size_t at)
{
    return sheet_is_operand(sheet, at) && sheet_is(sheet, at + 1, "as");
}

/* Before the query, a macro gives WITH queries or nothing. */
static const char *spell_at_start(const struct place *place)
{
    if (sheet_is(place->sheet, place->after, ","))
        return "WITH " WITH_QUERY;
    return names_query(place->sheet, place->after) ? "WITH " WITH_QUERY "," : "";
}

static const char *spell_among_queries(const struct place *place)
{
    const struct sheet *sheet = place->sheet;
    bool follows_query = sheet_is(sheet, place->before, ")") || is_hole(sheet, place->before);
    if (sheet_is(sheet, place->after, "as"))
        return "@";
    if (sheet_ends_clause(sheet, place->after) && !sheet_is(sheet, place->after, "select"))
        return follows_query ? QUERY : WITH_QUERY " " QUERY;
    if (names_query(sheet, place->after))
        return follows_query ? ", " WITH_QUERY "," : WITH_QUERY ",";
    return follows_query ? ", " WITH_QUERY : WITH_QUERY;
}

/* After something complete. In a condition it may let rows in or keep them out, and OR promises neither. */
static const char *spell_continuation(const struct place *place, enum sheet_clause clause)
{
    const struct sheet *sheet = place->sheet;
    if (sheet_is(sheet, place->before - 1, "interval"))
        return "@";
    if (clause == IN_CONDITION)
        return "OR @";
    if (!place->is_macro)
        return "@";
    if (clause != IN_FROM)
        return sheet_is_operand(sheet, place->after) ? ", @," : ", @";
    bool from_goes_on = sheet_is(sheet, place->after, ", where join inner cross left right full") ||
                        is_hole(sheet, place->after);
    return from_goes_on ? "CROSS JOIN @" : "WHERE @";
}

static bool stands_for_query(const struct place *place)
{
    const struct sheet *sheet = place->sheet;
    size_t before = place->before;
    if (sheet_is(sheet, before, "union") || sheet_is(sheet, before - 1, "union"))
        return !sheet_is(sheet, before, "select");
    return sheet_is(sheet, before, "(") && sheet_is(sheet, before - 1, "as from join exists");
}

static const char *spell(const struct place *place)
{
    const struct sheet *sheet = place->sheet;
    const struct sheet_token *token = sheet_at(sheet, place->at);
    if (place->before == NOT_FOUND)
        return spell_at_start(place);
    if (stands_for_query(place))
        return sheet_is(sheet, place->after, "select with") ? "" : QUERY;
    if (token->clause == IN_WITH || token->clause == IN_NO_CLAUSE)
        return spell_among_queries(place);
    bool follows_star =
        sheet_is(sheet, place->before, "*") && sheet_is(sheet, place->before - 1, "select , .");
    if (follows_star || sheet_ends_operand(sheet, place->before))
        return spell_continuation(place, token->clause);
    /* Some columns, with their last comma. */
    bool starts_item = token->clause == IN_SELECT && sheet_is(sheet, place->before, "select distinct ,");
    bool has_alias = sheet_is(sheet, place->after + 1, ", from");
    if (starts_item && !has_alias && sheet_is_operand(sheet, place->after) && !is_hole(sheet, place->after))
        return "@,";
    return "@";
}

const char *holes_fill(struct arena *arena, const struct jinja_result *rendered, struct holes *out)
{
    struct sheet sheet = sheet_read(arena, rendered->sql, LEXIS_BACKSLASHES);
    struct text_edits edits = {0};
    struct place place = {&sheet, .before = NOT_FOUND};
    for (; place.at + 1 < sheet.count; place.at++) {
        const struct sheet_token *each = &sheet.items[place.at];
        const char *name = arena_copy(arena, each->token.text, each->token.size), *spelling = "@";
        struct hole hole = {jinja_opaque_in(rendered, name)};
        place.after = place.at + 1;
        place.is_macro = hole.opaque && hole.opaque->is_macro;
        if (hole.opaque && is_hole(&sheet, place.at) && !sheet_is(&sheet, place.after, ". (")) {
            spelling = spell(&place);
            LIST_ADD(arena, &edits,
                     (struct text_edit){each->token.text, each->token.text + each->token.size,
                                        text_fill(arena, spelling, name), "", true});
        }
        hole.is_dropped = !*spelling;
        hole.picks_rows = each->clause != IN_SELECT && each->clause != IN_KEYS;
        if (hole.opaque)
            LIST_ADD(arena, out, hole);
        if (*spelling)
            place.before = place.at;
    }
    LIST_EACH (hole, out)
        hole->is_whole = place.before == NOT_FOUND;
    return edits.count ? edits_apply(arena, rendered->sql, &edits) : rendered->sql;
}
