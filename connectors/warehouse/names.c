#include "connectors/warehouse/names.h"

#include "common/base/text.h"
#include "connectors/scratch_name.h"

struct words words_of(const struct dialect *dialect, const char *sql, struct arena *arena)
{
    struct words words = {.arena = arena};
    for (struct sql_token token; (token = sql_next(dialect, &sql)).kind != SQL_END;)
        LIST_ADD(arena, &words, token);
    return words;
}

struct sql_token word_at(const struct words *words, size_t at)
{
    return at < words->count ? words->items[at] : (struct sql_token){SQL_END, ""};
}

bool word_is(const struct words *words, size_t at, const char *choices)
{
    struct sql_token token = word_at(words, at);
    if (token.kind != SQL_WORD && token.kind != SQL_SYMBOL)
        return false;
    for (size_t size; *choices; choices += size + (choices[size] == ' ')) {
        size = strcspn(choices, " ");
        if (size == token.size && strncasecmp(choices, token.text, size) == 0)
            return true;
    }
    return false;
}

size_t words_closing(const struct words *words, size_t at)
{
    for (size_t depth = 0; at < words->count; at++) {
        depth = depth + word_is(words, at, "(") - word_is(words, at, ")");
        if (!depth)
            break;
    }
    return at;
}

static bool is_name(struct sql_token token)
{
    return token.kind == SQL_WORD || token.kind == SQL_NAME;
}

struct dotted_name name_at(const struct words *words, size_t at)
{
    struct dotted_name name = {.end = at};
    const char *start = word_at(words, at).text;
    for (; is_name(word_at(words, at)); at += 2) {
        LIST_ADD(words->arena, &name.parts, sql_unquote(words->arena, words->items[at]));
        name.end = at + 1;
        if (!word_is(words, at + 1, "."))
            break;
    }
    struct sql_token last = word_at(words, name.parts.count ? name.end - 1 : at);
    name.text = arena_copy(words->arena, start, (size_t)(last.text - start) + last.size);
    return name;
}

/* What follows may show that the name is only the start of one: my-project.sales.t, db..t, IDENTIFIER('t').
 */
static bool is_whole(const struct words *words, const struct dotted_name *name)
{
    struct sql_token next = word_at(words, name->end), last = word_at(words, name->end - 1);
    if (word_is(words, name->end, "("))
        return !word_is(words, name->end - 1, "identifier table") && *last.text != '$';
    if (word_is(words, name->end, "."))
        return word_is(words, name->end + 1, "*");
    bool touches = next.kind != SQL_END && next.text == last.text + last.size;
    return *last.text != '$' && (word_is(words, name->end, ", ) ;") || (next.kind != SQL_SYMBOL && !touches));
}

bool name_is_inside(const struct words *words, const struct dotted_name *table)
{
    const struct strings *parts = &table->parts;
    if (!parts->count || parts->count > 3 || !is_whole(words, table))
        return false;
    LIST_EACH (part, parts)
        if (strpbrk(*part, "./\\:")) /* some engines take those in quotes for a path */
            return false;
    return parts->count == 1 || is_scratch_name(parts->items[parts->count - 2]);
}

/* What one pair of parentheses holds. */
enum level { LEVEL_TABLES, LEVEL_QUERY, LEVEL_EXPRESSION };

#define STARTS_QUERY "select with values"
#define ENDS_TABLES                                                                                          \
    "select where group having order limit union except intersect window qualify set returning"

const char *table_outside(const struct words *words, size_t from, size_t to, enum subqueries subqueries)
{
    struct indexes outer = {0};
    enum level level = LEVEL_TABLES;
    bool expects_table = true;
    for (size_t at = from; at < to; at++) {
        if (word_is(words, at, "(") && word_is(words, at + 1, STARTS_QUERY) &&
            subqueries == SKIP_SUBQUERIES) {
            at = words_closing(words, at);
            expects_table = false;
        } else if (word_is(words, at, "(")) {
            LIST_ADD(words->arena, &outer, level);
            level = expects_table ? LEVEL_TABLES : LEVEL_EXPRESSION;
        } else if (word_is(words, at, ")")) {
            level = outer.count ? (enum level)outer.items[--outer.count] : level;
            expects_table = false;
        } else if (word_is(words, at - 1, ".")) {
            continue;
        } else if (word_is(words, at, STARTS_QUERY) ||
                   (level != LEVEL_EXPRESSION && word_is(words, at, ENDS_TABLES))) {
            level = LEVEL_QUERY;
            expects_table = false;
        } else if (word_is(words, at, "from join straight_join using table")) {
            expects_table = level != LEVEL_EXPRESSION && !word_is(words, at - 1, "distinct");
            level = expects_table ? LEVEL_TABLES : level;
        } else if (word_is(words, at, ",")) {
            expects_table = level == LEVEL_TABLES;
        } else if (expects_table && !word_is(words, at, "low_priority quick ignore only lateral")) {
            struct dotted_name name = name_at(words, at);
            if (!name_is_inside(words, &name))
                return name.text;
            expects_table = false;
        }
    }
    return NULL;
}

const char *with_real_names(const struct dialect *dialect, const char *sql, const char *schema,
                            struct arena *arena)
{
    struct buffer out = {0};
    const char *copied = sql;
    for (struct sql_token token; (token = sql_next(dialect, &sql)).kind != SQL_END;) {
        if (!is_name(token) || !is_scratch_name(sql_unquote(arena, token)))
            continue;
        const char *start = token.text + (token.kind == SQL_NAME);
        buffer_add(&out, copied, (size_t)(start - copied));
        for (const char *c = schema; *c; c++)
            buffer_add_char(&out, (char)(dialect->fold_name ? dialect->fold_name(*c) : *c));
        copied = start + SCRATCH_NAME_SIZE;
    }
    buffer_add_text(&out, copied);
    return arena_take(arena, &out);
}
