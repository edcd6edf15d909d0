#include "verifier/sql/paste.h"

#include "verifier/sql/tokens.h"

const struct dialect pasted_sql = {.name_quote = '"', .syntax = POSTGRES_SYNTAX};
/* Where names are in backticks, strings are in either quote and take backslashes. */
static const struct dialect backticked = {.syntax = MARIADB_SYNTAX};

struct paster {
    struct arena *arena;
    struct buffer out;
    const char *start, *at;
    struct sql_token previous, token;
    bool backticks, is_schema, having;
};

/* Forms that become fixed words. A pattern's tokens have a space between. */
static const struct {
    const char *pattern, *replacement;
} phrases[] = {
    {"current_date ( )", "current_date"},
    {"current_time ( )", "current_time"},
    {"current_timestamp ( )", "current_timestamp"},
    {"not matched by target", "NOT MATCHED"},
    {"not matched by source", "MATCHED AND " BY_SOURCE "()"},
    {"then insert row", "THEN INSERT DEFAULT VALUES"},
    {"then insert *", "THEN INSERT DEFAULT VALUES"},
    {"update set *", "UPDATE SET \"*\" = DEFAULT"},
    {"not in unnest", "<> ALL"},
    {"in unnest", "= ANY"},
    {"safe_cast (", "CAST("},
    {"try_cast (", "CAST("},
    {"or replace table", "TABLE"},
    {"or replace temp table", "TEMP TABLE"},
    {"or replace temporary table", "TEMP TABLE"},
    {"ignore nulls", ""},
    {", from", " FROM"},
};

static struct sql_token peek(const struct paster *paster, size_t ahead)
{
    const char *at = paster->at;
    struct sql_token token = paster->token;
    while (ahead--)
        token = sql_next(&pasted_sql, &at);
    return token;
}

/* Puts text for all from the current token up to `end`, keeping the line breaks. */
static bool replace(struct paster *paster, const char *end, const char *text)
{
    buffer_add_text(&paster->out, text);
    for (const char *at = paster->token.text; at < end; at++)
        if (*at == '\n')
            buffer_add_char(&paster->out, '\n');
    paster->at = end;
    return true;
}

static const char *end_of(struct sql_token token)
{
    return token.text + token.size;
}

static bool replace_phrase(struct paster *paster, const char *pattern, const char *replacement)
{
    const char *at = paster->token.text;
    if (to_lower(*at) != *pattern)
        return false;
    for (size_t size; (size = strcspn(pattern, " ")); pattern += size + (pattern[size] == ' ')) {
        struct sql_token token = sql_next(&pasted_sql, &at);
        if (token.size != size || strncasecmp(token.text, pattern, size) != 0)
            return false;
    }
    return replace(paster, at, replacement);
}

/* The end of the parentheses that open at `at`, or NULL. */
static const char *skip_parentheses(const char *at)
{
    size_t depth = 0;
    for (struct sql_token token; (token = sql_next(&pasted_sql, &at)).kind != SQL_END;) {
        depth += sql_is(token, "(");
        if (!depth)
            break;
        if (sql_is(token, ")") && --depth == 0)
            return at;
    }
    return NULL;
}

static bool respell_quoted(struct paster *paster)
{
    const char *start = paster->token.text, *end = start;
    if (!paster->backticks || !strchr("`'\"", *start))
        return false;
    struct sql_token token = sql_next(&backticked, &end);
    if (token.size < 2 || end[-1] != *start)
        return false;
    char quote = *start == '`' ? '"' : '\'';
    buffer_add_char(&paster->out, quote);
    for (const char *at = start + 1; at < end - 1; at++) {
        if (*start == '`' && *at == '.')
            buffer_add_text(&paster->out, "\".\"");
        else
            buffer_add_char(&paster->out, (char)(*at == quote ? '_' : *at));
    }
    buffer_add_char(&paster->out, quote);
    paster->at = end;
    return true;
}

static bool starts_line(const struct paster *paster)
{
    const char *at = paster->token.text;
    while (at > paster->start && (at[-1] == ' ' || at[-1] == '\t'))
        at--;
    return at == paster->start || at[-1] == '\n';
}

static bool respell_symbol(struct paster *paster)
{
    struct sql_token token = paster->token, next = peek(paster, 1);
    bool joined = next.text == paster->at;
    if (sql_is(token, "#") && (paster->backticks || (starts_line(paster) && !strchr(">-", *paster->at)))) {
        size_t size = strcspn(paster->at, "\n");
        buffer_printf(&paster->out, "--%.*s", (int)size, paster->at);
        paster->at += size;
        return true;
    }
    /* Parameters: :name, :'name', @name, %(name)s and ${name}. A slice, a[1:n], has no gap before it. */
    bool slice = end_of(paster->previous) == token.text && paster->previous.kind != SQL_SYMBOL;
    if (joined && !slice && sql_is(token, ":") && (next.kind == SQL_WORD || next.kind == SQL_STRING))
        return replace(paster, end_of(next), " $1 ");
    if (joined && !slice && sql_is(token, "@") && next.kind == SQL_WORD && !sql_is(paster->previous, "<"))
        return replace(paster, end_of(next),
                       arena_printf(paster->arena, " \"@%.*s\"", (int)next.size, next.text));
    if (joined && sql_is(token, "%") && sql_is(next, "(") && text_starts(peek(paster, 3).text, ")s"))
        return replace(paster, peek(paster, 3).text + 2, " $1 ");
    if (joined && sql_is(token, "$") && sql_is(next, "{") && sql_is(peek(paster, 3), "}"))
        return replace(paster, end_of(peek(paster, 3)), sql_unquote(paster->arena, peek(paster, 2)));
    return false;
}

/* A script's variable becomes a table of one value, so that it can be traced as one. */
static bool respell_variable(struct paster *paster)
{
    bool declares = sql_is(paster->token, "declare");
    const char *at = paster->at;
    struct sql_token name = sql_next(&pasted_sql, &at), token = sql_next(&pasted_sql, &at);
    bool marked = sql_is(name, "@");
    if (marked) {
        name = token;
        token = sql_next(&pasted_sql, &at);
    }
    if (name.kind != SQL_WORD || token_among(token, "cursor binary scroll no insensitive"))
        return false;
    while (declares && token.kind != SQL_END && !sql_is(token, ";") && !sql_is(token, "default") &&
           !sql_is(token, "="))
        token = sql_next(&pasted_sql, &at);
    if (declares && (token.kind == SQL_END || sql_is(token, ";")))
        return replace(paster, token.text, "");
    /* SET name = value is PostgreSQL's too, but takes no expression. */
    const char *after = at;
    struct sql_token first = sql_next(&pasted_sql, &after), second = sql_next(&pasted_sql, &after);
    bool computed = marked || sql_is(first, "(") || sql_is(second, "(") || sql_is(first, "current_date");
    if (!declares && !(sql_is(token, "=") && computed))
        return false;
    return replace(
        paster, at,
        arena_printf(paster->arena, "CREATE TEMP TABLE \"@%.*s\" AS SELECT ", (int)name.size, name.text));
}

/* INTERVAL 7 DAY */
static bool respell_interval(struct paster *paster)
{
    size_t sign = sql_is(peek(paster, 1), "-"), marked = sql_is(peek(paster, 1 + sign), "@");
    struct sql_token amount = peek(paster, 1 + sign + marked), unit = peek(paster, 2 + sign + marked);
    if ((amount.kind != SQL_NUMBER && amount.kind != SQL_WORD) ||
        !token_among(unit, "second minute hour day week month quarter year seconds minutes hours days"))
        return false;
    return replace(paster, end_of(unit),
                   arena_printf(paster->arena, "INTERVAL '%s%.*s %.*s'", sign ? "-" : "", (int)amount.size,
                                amount.text, (int)unit.size, unit.text));
}

/* FROM my-project.dataset.table */
static bool respell_dashed_name(struct paster *paster)
{
    const char *start = paster->token.text, *end = paster->at;
    if (*end != '-' || !token_among(paster->previous, "from join merge into using update"))
        return false;
    while (is_letter(*end) || is_digit(*end) || (*end == '-' && end[1] != '-'))
        end++;
    return *end == '.' &&
           replace(paster, end, arena_printf(paster->arena, "\"%.*s\"", (int)(end - start), start));
}

static bool respell_word(struct paster *paster)
{
    struct sql_token token = paster->token, next = peek(paster, 1);
    bool first = paster->previous.kind == SQL_END || sql_is(paster->previous, ";");
    bool named = next.kind == SQL_WORD || next.kind == SQL_NAME || sql_is(next, "`");
    if (token_among(token, "select having"))
        paster->having = sql_is(token, "having");
    if (named && !token_among(next, "into or ignore overwrite") &&
        ((first && sql_is(token, "insert")) ||
         ((first || sql_is(paster->previous, ")")) && sql_is(token, "merge"))))
        return replace(paster, paster->at, sql_is(token, "merge") ? "MERGE INTO" : "INSERT INTO");
    if (first && named && sql_is(token, "delete") && !sql_is(next, "from"))
        return replace(paster, paster->at, "DELETE FROM");
    if (first && token_among(token, "declare set"))
        return respell_variable(paster);
    if (respell_dashed_name(paster))
        return true;
    if (sql_is(token, "interval"))
        return respell_interval(paster);
    if (sql_is(token, "qualify") && !sql_is(paster->previous, ".") && (named || sql_is(next, "(")) &&
        !sql_is(next, "from"))
        return replace(paster, paster->at, paster->having ? "AND" : "HAVING");
    if (sql_is(paster->previous, "*") && token_among(token, "except exclude") && sql_is(next, "(") &&
        !sql_is(peek(paster, 2), "select") && skip_parentheses(paster->at))
        return replace(paster, skip_parentheses(paster->at), "");
    if (token_among(token, "timestamp time") && sql_is(next, "(") && peek(paster, 2).kind != SQL_NUMBER)
        return replace(paster, paster->at, "\"timestamp\"");
    if (!paster->is_schema)
        return false;
    if (token_among(token, "autoincrement auto_increment unsigned") ||
        (sql_is(token, "strict") && sql_is(paster->previous, ")")))
        return replace(paster, paster->at, "");
    return replace_phrase(paster, "without rowid", "") || replace_phrase(paster, "not enforced", "");
}

static bool respell(struct paster *paster)
{
    if (respell_quoted(paster))
        return true;
    for (size_t i = 0; i < COUNT_OF(phrases); i++)
        if (replace_phrase(paster, phrases[i].pattern, phrases[i].replacement))
            return true;
    return paster->token.kind == SQL_SYMBOL ? respell_symbol(paster)
                                            : paster->token.kind == SQL_WORD && respell_word(paster);
}

const char *paste_respell(struct arena *arena, const char *sql, enum pasted_kind kind)
{
    struct paster paster = {arena, .start = sql, .at = sql, .previous = {SQL_END, sql},
                            .is_schema = kind == PASTED_SCHEMA};
    for (struct sql_token token; (token = sql_next(&pasted_sql, &sql)).kind != SQL_END;) {
        paster.backticks |= sql_is(token, "`");
        if (sql_is(token, "#")) /* perhaps a comment, with an apostrophe in it */
            sql += strcspn(sql, "\n");
    }
    for (;;) {
        const char *gap = paster.at;
        paster.token = sql_next(&pasted_sql, &paster.at);
        buffer_add(&paster.out, gap, (size_t)(paster.token.text - gap));
        if (paster.token.kind == SQL_END)
            return arena_take(arena, &paster.out);
        bool respelled = respell(&paster);
        if (!respelled)
            buffer_add(&paster.out, paster.token.text, paster.token.size);
        if (!respelled || !sql_is(paster.token, "#"))
            paster.previous = paster.token;
    }
}

const char *paste_name_subquery(struct arena *arena, const char *sql, size_t offset)
{
    const char *end = skip_parentheses(sql + offset);
    return end ? arena_printf(arena, "%.*s subquery_%zu %s", (int)(end - sql), sql, offset, end) : NULL;
}
