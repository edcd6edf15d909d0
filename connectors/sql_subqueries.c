/* Lockstep puts a user's query in parentheses to filter, check or slice it. Transact-SQL refuses three things
 * there that a whole query may have, so the statement is respelled before it is sent:
 *
 *   WITH      its queries move to the front under new names, since one query may be put in several times
 *   OPTION    moves to the end
 *   ORDER BY  gets OFFSET 0 ROWS, which makes it legal and drops no row */
#include "connectors/sql.h"

struct named_query {
    const char *name, *new_name;
};

/* One pair of parentheses, or the whole statement. */
struct level {
    size_t outer_names;
    bool is_query, in_from, in_with;
    bool ordered, limited;
    struct buffer text;
};

struct respelling {
    struct arena *arena;
    const struct dialect *dialect;
    const char *at;
    struct sql_token previous;
    struct {
        LIST_FIELDS(struct level);
    } levels;
    struct {
        LIST_FIELDS(struct named_query);
    } names; /* in force here, the innermost last */
    size_t names_given;
    struct strings definitions;
    const char *option;
    bool needed;
};

static bool ends_from_list(struct sql_token token)
{
    static const char *const words[] = {"select", "values",    "where",  "group", "having", "window", "order",
                                        "union",  "intersect", "except", "for",   "option", NULL};
    return sql_is_any(token, words);
}

static bool starts_alias(struct sql_token token)
{
    static const char *const words[] = {"join",  "inner", "left", "right", "full",    "cross",
                                        "outer", "on",    "with", "pivot", "unpivot", NULL};
    return (token.kind == SQL_WORD || token.kind == SQL_NAME) && !ends_from_list(token) &&
           !sql_is_any(token, words);
}

static struct level *innermost(const struct respelling *state)
{
    return &state->levels.items[state->levels.count - 1];
}

static struct sql_token peek(const struct respelling *state)
{
    const char *at = state->at;
    return sql_next(state->dialect, &at);
}

static void open_level(struct respelling *state, bool in_from)
{
    LIST_ADD(state->arena, &state->levels,
             (struct level){.outer_names = state->names.count, .in_from = in_from});
}

static void close_level(struct respelling *state)
{
    struct level *inner = innermost(state);
    state->levels.count--;
    state->names.count = inner->outer_names;
    if (inner->is_query && inner->ordered && !inner->limited) {
        buffer_add_text(&inner->text, " OFFSET 0 ROWS");
        state->needed = true;
    }
    buffer_printf(&innermost(state)->text, "(%s)", arena_take(state->arena, &inner->text));
}

static bool expects_table(const struct respelling *state)
{
    static const char *const words[] = {"from", "join", ",", "(", NULL};
    return innermost(state)->in_from && sql_is_any(state->previous, words);
}

/* The new name of the WITH query that a token in a table's place stands for, or NULL. */
static const char *new_name_of(const struct respelling *state, struct sql_token token)
{
    if (!expects_table(state) || sql_is(peek(state), ".") || sql_is(peek(state), "("))
        return NULL;
    for (size_t i = state->names.count; i-- > 0;)
        if (text_same_name(state->names.items[i].name, sql_unquote(state->arena, token)))
            return state->names.items[i].new_name;
    return NULL;
}

/* While a WITH clause lasts, the level's text is the definition that is being read. Returns true if the token
 * was the clause's own. */
static bool read_with_clause(struct respelling *state, struct sql_token token)
{
    struct level *level = innermost(state);
    if (sql_is(token, "with") && !level->text.size && !level->in_with) {
        level->in_with = level->is_query = true;
        level->in_from = false;
        state->needed |= state->levels.count > 1;
        return true;
    }
    if (!level->in_with)
        return false;
    if (!level->text.size) {
        const char *new_name = arena_printf(state->arena, "lockstep_with%zu", ++state->names_given);
        LIST_ADD(state->arena, &state->names,
                 (struct named_query){sql_unquote(state->arena, token), new_name});
        buffer_add_text(&level->text, new_name);
        return true;
    }
    if (!sql_is(state->previous, ")") || sql_is(token, "as"))
        return false;
    LIST_ADD(state->arena, &state->definitions, arena_take(state->arena, &level->text));
    level->in_with = sql_is(token, ",");
    return level->in_with;
}

static void read_option(struct respelling *state, struct sql_token option)
{
    size_t depth = 0;
    struct sql_token token;
    do {
        token = sql_next(state->dialect, &state->at);
        depth = depth + sql_is(token, "(") - sql_is(token, ")");
    } while (depth && token.kind != SQL_END);
    state->option = arena_copy(state->arena, option.text, (size_t)(state->at - option.text));
    state->needed |= state->levels.count > 1;
}

static void note_clause(struct level *level, struct sql_token previous, struct sql_token token)
{
    level->is_query |= sql_is(token, "select");
    level->ordered |= sql_is(token, "order");
    level->limited |=
        sql_is(token, "top") || (level->ordered && (sql_is(token, "offset") || sql_is(token, "for")));
    if (sql_is(token, "from") && level->is_query && !sql_is(previous, "distinct"))
        level->in_from = true;
    else if (ends_from_list(token) && !sql_is(token, "for")) /* FOR SYSTEM_TIME follows a table */
        level->in_from = false;
}

/* `space` is the blanks and comments before the token. */
static void read_token(struct respelling *state, const char *space, struct sql_token token)
{
    if (read_with_clause(state, token))
        return;
    struct level *level = innermost(state);
    if (level->text.size)
        buffer_add(&level->text, space, (size_t)(token.text - space));
    const char *new_name = new_name_of(state, token);
    if (sql_is(token, "("))
        open_level(state, expects_table(state));
    else if (sql_is(token, ")") && state->levels.count > 1)
        close_level(state);
    else if (sql_is(token, "option") && sql_is(peek(state), "("))
        read_option(state, token);
    else if (new_name && starts_alias(peek(state)))
        buffer_add_text(&level->text, new_name);
    else if (new_name)
        buffer_printf(&level->text, "%s %.*s", new_name, (int)token.size, token.text);
    else
        buffer_add(&level->text, token.text, token.size);
    note_clause(innermost(state), state->previous, token);
}

const char *sql_plain_subqueries(struct arena *arena, const struct dialect *dialect, const char *query)
{
    struct respelling state = {arena, dialect, query};
    open_level(&state, false);
    for (;;) {
        const char *space = state.at;
        struct sql_token token = sql_next(dialect, &state.at);
        if (token.kind == SQL_END)
            break;
        read_token(&state, space, token);
        state.previous = token;
    }
    /* A query whose parentheses do not match is left for the engine to refuse. */
    bool whole = state.levels.count == 1;
    const char *body = NULL;
    LIST_EACH (level, &state.levels)
        body = arena_take(arena, &level->text);
    if (!whole || !state.needed)
        return query;
    if (state.definitions.count)
        body = arena_printf(arena, "WITH %s\n%s", strings_join(arena, &state.definitions, ",\n"), body);
    return state.option ? arena_printf(arena, "%s\n%s", body, state.option) : body;
}
