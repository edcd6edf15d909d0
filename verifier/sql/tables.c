#include "verifier/sql/tables.h"

#include "verifier/sql/tokens.h"

/* One pair of parentheses, or the whole query. */
struct level {
    bool is_query;  /* FROM means something else in EXTRACT(… FROM …) */
    bool in_from;   /* a comma brings another table */
    bool recursive; /* its WITH clause is */
    size_t outer_names;
    const char *pending_name; /* of the WITH query that the next parentheses hold */
};

struct scan {
    struct arena *arena;
    const struct dialect *dialect;
    const char *at;
    struct {
        LIST_FIELDS(struct level);
    } levels;
    struct strings own_names; /* given by WITH clauses that are in force */
};

static bool ends_from_list(struct sql_token token)
{
    static const char *const words[] = {"where",  "group", "having",  "order", "limit",     "offset",
                                        "window", "union", "except",  "minus", "intersect", "fetch",
                                        "select", "for",   "qualify", NULL};
    return sql_is_any(token, words);
}

static bool is_alias(struct sql_token token)
{
    static const char *const words[] = {"join",  "inner",   "left", "right", "full",
                                        "cross", "natural", "on",   "using", NULL};
    return token_is_name(token) && !ends_from_list(token) && !sql_is_any(token, words);
}

static struct sql_token peek(const struct scan *scan)
{
    const char *at = scan->at;
    return sql_next(scan->dialect, &at);
}

/* True before "AS (", "(columns) AS (" or "AS MATERIALIZED". */
static bool names_a_query(const struct scan *scan)
{
    const char *at = scan->at;
    struct sql_token token = sql_next(scan->dialect, &at);
    if (sql_is(token, "(")) {
        do
            token = sql_next(scan->dialect, &at);
        while (token_is_name(token) || sql_is(token, ","));
        token = sql_next(scan->dialect, &at);
    }
    struct sql_token next = sql_next(scan->dialect, &at);
    return sql_is(token, "as") && (sql_is(next, "(") || sql_is(next, "materialized") || sql_is(next, "not"));
}

static void take_reference(struct scan *scan, struct sql_token first, struct table_references *out)
{
    struct sql_token last = first;
    while (sql_is(peek(scan), ".")) {
        sql_next(scan->dialect, &scan->at);
        last = sql_next(scan->dialect, &scan->at);
    }
    bool own = false;
    LIST_EACH (name, &scan->own_names)
        own |= last.text == first.text && text_same_name(*name, sql_unquote(scan->arena, last));
    if (!own && !sql_is(peek(scan), "("))
        LIST_ADD(
            scan->arena, out,
            (struct table_reference){arena_copy(scan->arena, first.text, (size_t)(scan->at - first.text)),
                                     first.text, scan->at, last, is_alias(peek(scan))});
}

static void close_level(struct scan *scan)
{
    const struct level *inner = &scan->levels.items[--scan->levels.count];
    struct level *outer = &scan->levels.items[scan->levels.count - 1];
    scan->own_names.count = inner->outer_names;
    if (outer->pending_name && inner->is_query) {
        LIST_ADD(scan->arena, &scan->own_names, outer->pending_name);
        outer->pending_name = NULL;
    }
}

void sql_find_tables(struct arena *arena, const struct dialect *dialect, const char *sql,
                     struct table_references *out)
{
    struct scan scan = {arena, dialect, sql};
    struct sql_token previous = {0}, token;
    bool table_next = false;
    LIST_ADD(arena, &scan.levels, (struct level){0});
    for (; (token = sql_next(dialect, &scan.at)).kind != SQL_END; previous = token) {
        struct level *level = &scan.levels.items[scan.levels.count - 1];
        bool expected = table_next;
        table_next = false;
        if (sql_is(token, "(")) {
            LIST_ADD(arena, &scan.levels,
                     (struct level){.in_from = expected, .outer_names = scan.own_names.count});
            table_next = expected;
        } else if (sql_is(token, ")") && scan.levels.count > 1) {
            close_level(&scan);
        } else if (sql_is(token, "select") || sql_is(token, "values") || sql_is(token, "with")) {
            level->is_query = true;
            level->in_from &= !expected && !sql_is(token, "select");
        } else if (sql_is(token, "recursive")) {
            level->recursive = true;
        } else if ((sql_is(token, "from") && level->is_query && !sql_is(previous, "distinct")) ||
                   sql_is(token, "join") || (sql_is(token, ",") && level->in_from) ||
                   (expected && (sql_is(token, "lateral") || sql_is(token, "only")))) {
            table_next = level->in_from = true;
        } else if (ends_from_list(token)) {
            level->in_from = false;
        } else if (token_is_name(token) && expected) {
            take_reference(&scan, token, out);
        } else if (token_is_name(token) && !level->in_from && names_a_query(&scan)) {
            /* Within its own body, the name is the table's unless the query is recursive. */
            level->pending_name = sql_unquote(arena, token);
            if (level->recursive)
                LIST_ADD(arena, &scan.own_names, level->pending_name);
        }
    }
}

/* The name that starts with that token, with all its parts. */
static const char *take_name(struct scan *scan, struct sql_token first)
{
    while (sql_is(peek(scan), ".")) {
        sql_next(scan->dialect, &scan->at);
        sql_next(scan->dialect, &scan->at);
    }
    return arena_copy(scan->arena, first.text, (size_t)(scan->at - first.text));
}

void sql_find_written(struct arena *arena, const struct dialect *dialect, const char *sql,
                      struct strings *out)
{
    static const char *const verbs[] = {"into", "update", "delete", "truncate", "refresh", NULL};
    static const char *const fillers[] = {"from",         "only", "table", "materialized", "view",
                                          "concurrently", "if",   "not",   "exists",       NULL};
    struct scan scan = {arena, dialect, sql};
    bool name_next = false, creates = false;
    for (struct sql_token token; (token = sql_next(dialect, &scan.at)).kind != SQL_END;) {
        if (name_next && sql_is_any(token, fillers))
            continue;
        if (name_next && token_is_name(token))
            strings_add_once(arena, out, take_name(&scan, token));
        name_next = sql_is_any(token, verbs) || (creates && sql_is(token, "table"));
        creates = sql_is(token, "create") || (creates && !name_next && !sql_is(token, ";"));
    }
}

void sql_find_calls(struct arena *arena, const struct dialect *dialect, const char *sql, struct strings *out)
{
    struct scan scan = {arena, dialect, sql};
    for (struct sql_token token; (token = sql_next(dialect, &scan.at)).kind != SQL_END;) {
        const char *name = token_is_name(token) ? take_name(&scan, token) : NULL;
        if (name && sql_is(peek(&scan), "("))
            strings_add_once(arena, out, name);
    }
}

const char *sql_replace_tables(struct arena *arena, const char *sql,
                               const struct table_references *references)
{
    struct buffer out = {0};
    LIST_EACH (reference, references) {
        if (!reference->replacement)
            continue;
        buffer_add(&out, sql, (size_t)(reference->start - sql));
        buffer_printf(&out, "(%s\n) %.*s", reference->replacement,
                      reference->aliased ? 0 : (int)reference->last.size, reference->last.text);
        sql = reference->end;
    }
    buffer_add_text(&out, sql);
    return arena_take(arena, &out);
}

const char *sql_without_having(struct arena *arena, const struct dialect *dialect, const char *sql)
{
    struct buffer out = {0};
    const char *at = sql, *kept_from = sql;
    size_t depth = 0;
    for (struct sql_token token; (token = sql_next(dialect, &at)).kind != SQL_END;) {
        depth = depth + sql_is(token, "(") - (depth && sql_is(token, ")"));
        if (!depth && kept_from && sql_is(token, "having")) {
            buffer_add(&out, kept_from, (size_t)(token.text - kept_from));
            kept_from = NULL;
        } else if (!depth && !kept_from && ends_from_list(token)) {
            kept_from = token.text;
        }
    }
    buffer_add_text(&out, kept_from ? kept_from : "");
    return arena_take(arena, &out);
}

const char *sql_bare_name(struct arena *arena, const struct dialect *dialect, const char *name)
{
    struct sql_token last = {SQL_END, ""};
    for (struct sql_token token; (token = sql_next(dialect, &name)).kind != SQL_END;)
        last = token;
    return sql_unquote(arena, last);
}

const char *sql_plain_name(struct arena *arena, const struct dialect *dialect, const char *name)
{
    struct buffer plain = {0};
    for (struct sql_token token; (token = sql_next(dialect, &name)).kind != SQL_END;) {
        const char *text = sql_unquote(arena, token);
        if (text[strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789_")])
            buffer_add(&plain, token.text, token.size);
        else
            buffer_add_text(&plain, text);
    }
    return arena_take(arena, &plain);
}
