/* A where condition must take a key in whole or not at all. Otherwise a row that meets it on one side only
 * looks missing or extra, and would be doubled or deleted. */
#include "verifier/explain/repair/plan.h"
#include "verifier/sql/words.h"

#define NARROW_BY_KEY                                                                                        \
    "Keep `where` and --where to the key's columns, or add that column to the key. "                         \
    "With a project, name the two sides as for diff to leave its `where` out."

/* Words that name what no SELECT * shows. */
#define SYSTEM_COLUMNS "rowid _rowid_ _rowid oid ctid tableoid xmin xmax cmin cmax row_start row_end"

static const struct column *find_in(const struct repair *repair, enum side side, const char *name,
                                    size_t *position)
{
    const struct cursor *cursor = repair->sides->inputs[side].cursor;
    *position = columns_find(cursor->columns, cursor->column_count, name);
    return *position == NOT_FOUND ? NULL : &cursor->columns[*position];
}

static const struct diff_column *key_column_at(const struct diff_result *result,
                                               const size_t positions[SIDES])
{
    for (size_t i = 0; !result->whole_row_key && i < result->key_count; i++)
        if (memcmp(result->columns[i].position, positions, sizeof result->columns[i].position) == 0)
            return &result->columns[i];
    return NULL;
}

static bool is_text_beside_other(const struct column *own, const struct column *other)
{
    return own->type != other->type && (own->type == TYPE_TEXT || other->type == TYPE_TEXT) &&
           own->type != TYPE_AUTO && other->type != TYPE_AUTO;
}

static int check_name(const struct repair *repair, const char *name, struct error *err)
{
    const struct diff_result *result = repair->wrong->result;
    size_t positions[SIDES];
    const struct column *own = find_in(repair, INCREMENTAL, name, &positions[INCREMENTAL]),
                        *other = find_in(repair, REBUILD, name, &positions[REBUILD]);
    if (!own && !other && !write_effects_column(&repair->table, name) && !word_among(name, SYSTEM_COLUMNS))
        return 0;
    const struct diff_column *key = key_column_at(result, positions);
    const char *hint =
        result->whole_row_key ? "Give a key with -k, and keep the condition to its columns." : NARROW_BY_KEY;
    if (!key || !own || !other)
        return FAIL(
            err, hint,
            "the where condition uses %s, which is outside the key, so a row that meets it on one side "
            "only would be deleted or doubled",
            name);
    if (repair->request.result && result_through(repair->request.result, name))
        return FAIL(err, "Keep the condition to the key's other columns.",
                    "the where condition uses %s, whose numbers stand for other rows on each side", name);
    const struct reading *reading = &key->readings[INCREMENTAL];
    bool is_loosened = reading->trim || reading->fold_case || reading->empty_is_null;
    bool may_be_text = own->type == TYPE_TEXT || own->type == TYPE_AUTO;
    if ((is_loosened && may_be_text) || is_text_beside_other(own, other))
        return FAIL(
            err, "Leave the condition out, or keep it to the key's other columns.",
            "the where condition uses %s, which the two sides may spell differently for one key, so a row "
            "that meets it on one side only would be deleted or doubled",
            name);
    return 0;
}

/* False for a function, a qualifier, a type, a unit or a part of a date. */
static bool may_be_column(struct sql_token before, struct sql_token token, struct sql_token after)
{
    if (token.kind != SQL_WORD && token.kind != SQL_NAME)
        return false;
    if (sql_is(after, "(") || sql_is(after, ".") || sql_is(before, "::") || sql_is(before, "as"))
        return false;
    bool has_literal_beside =
        after.kind == SQL_STRING || before.kind == SQL_STRING || before.kind == SQL_NUMBER;
    return token.kind == SQL_NAME || !has_literal_beside;
}

/* As in to_jsonb(orders). */
static bool is_whole_row(const struct repair *repair, struct sql_token before, struct sql_token token,
                         struct sql_token after)
{
    if (!may_be_column(before, token, after) || sql_is(before, "from") || sql_is(before, "join") ||
        sql_is(before, "."))
        return false;
    const char *name = sql_unquote(repair->arena, token);
    return text_same_name(name, repair->table.name) && !write_effects_column(&repair->table, name);
}

static int check_tokens(const struct repair *repair, const char *at, struct error *err)
{
    struct sql_token earlier = {0}, before = {0}, token = sql_next(repair->dialect, &at);
    while (token.kind != SQL_END) {
        struct sql_token after = sql_next(repair->dialect, &at);
        bool is_random = (sql_is(token, "random") || sql_is(token, "rand")) && sql_is(after, "(");
        bool asks_two_databases = sql_is(token, "select") && !repair->sides->one_database;
        if (is_random || asks_two_databases || is_whole_row(repair, before, token, after))
            return FAIL(
                err, "List the keys themselves in the condition, or give a range of them.",
                "the where condition rests on more than the key, and may take in other rows on each side");
        if (may_be_column(before, token, after) && !sql_is(earlier, "extract") &&
            check_name(repair, sql_unquote(repair->arena, token), err) != 0)
            return -1;
        earlier = before;
        before = token;
        token = after;
    }
    return 0;
}

int repair_check_condition(struct repair *repair, struct error *err)
{
    const char *where = repair->request.spec->where;
    return where && check_tokens(repair, where, err) != 0 ? FAIL_IN(err, "no repair is written") : 0;
}
