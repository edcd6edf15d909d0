/* The tokens of SQL, as each dialect reads them. */
#include "connectors/sql.h"

static bool starts_word(char c)
{
    return is_letter(c) || c == '_' || (unsigned char)c >= 0x80;
}

static bool continues_word(char c)
{
    return starts_word(c) || is_digit(c) || c == '$';
}

static bool starts_line_comment(const struct sql_syntax *syntax, const char *at)
{
    if (text_starts(at, "--"))
        return !syntax->dashes_need_space || !at[2] || is_space(at[2]);
    return (*at == '#' && syntax->hash_comments) || (text_starts(at, "//") && syntax->slash_comments);
}

static bool starts_block_comment(const struct sql_syntax *syntax, const char *at)
{
    return text_starts(at, "/*") && !(syntax->executable_comments && at[2] == '!');
}

static const char *skip_block_comment(const struct sql_syntax *syntax, const char *at)
{
    at += 2;
    for (size_t depth = 1; *at && depth;) {
        bool opens = syntax->nested_comments && text_starts(at, "/*"), closes = text_starts(at, "*/");
        depth = depth + opens - closes;
        at += opens || closes ? 2 : 1;
    }
    return at;
}

static const char *skip_blank(const struct sql_syntax *syntax, const char *at)
{
    for (;;) {
        if (is_space(*at))
            at++;
        else if (starts_line_comment(syntax, at))
            at += strcspn(at, "\r\n");
        else if (starts_block_comment(syntax, at))
            at = skip_block_comment(syntax, at);
        else
            return at;
    }
}

static const char *skip_quoted(const char *at, char closing, bool backslashes)
{
    for (at++; *at; at++) {
        if ((backslashes && *at == '\\' && at[1]) || (*at == closing && at[1] == closing))
            at++;
        else if (*at == closing)
            return at + 1;
    }
    return at;
}

/* The end of the dollar-quoted string at `at`, or NULL if none starts there. */
static const char *skip_dollar_quoted(const char *at)
{
    size_t size = 1;
    while (starts_word(at[size]) || (size > 1 && is_digit(at[size])))
        size++;
    if (at[size++] != '$')
        return NULL;
    const char *end = at + size;
    while (*end && strncmp(end, at, size) != 0)
        end++;
    return *end ? end + size : end;
}

static const char *skip_past(const char *at, const char *closing, bool backslashes)
{
    while (*at && !text_starts(at, closing))
        at += backslashes && *at == '\\' && at[1] ? 2 : 1;
    return *at ? at + strlen(closing) : at;
}

/* The end of a string in a form that only some engines have, or NULL if none starts at `at`. */
static const char *skip_special_string(const struct sql_syntax *syntax, const char *at)
{
    static const char openers[] = "([{<", closers[] = ")]}>";
    if (syntax->triple_quotes && (text_starts(at, "'''") || text_starts(at, "\"\"\"")))
        return skip_past(at + 3, (char[]){*at, *at, *at, '\0'}, true);
    if (syntax->raw_strings && to_lower(*at) == 'r' && (at[1] == '\'' || at[1] == '"'))
        return skip_past(at + 2, (char[]){at[1], '\0'}, false);
    const char *q = at + (to_lower(*at) == 'n'); /* nq'…' is in the national character set */
    if (syntax->delimited_strings && to_lower(*q) == 'q' && q[1] == '\'' && q[2]) {
        const char *opener = strchr(openers, q[2]);
        const char *closer = opener ? &closers[opener - openers] : &q[2];
        return skip_past(q + 3, (char[]){*closer, '\'', '\0'}, false);
    }
    if (syntax->escape_strings && to_lower(*at) == 'e' && at[1] == '\'')
        return skip_quoted(at + 1, '\'', true);
    return syntax->dollar_quotes && *at == '$' ? skip_dollar_quoted(at) : NULL;
}

struct sql_token sql_next(const struct dialect *dialect, const char **at)
{
    const struct sql_syntax *syntax = &dialect->syntax;
    const char *start = skip_blank(syntax, *at), *end = start;
    const char *special = skip_special_string(syntax, start);
    enum sql_token_kind kind = SQL_STRING;
    if (!*start) {
        kind = SQL_END;
    } else if (special) {
        end = special;
    } else if (*start == '\'' || (*start == '"' && syntax->double_quoted_strings)) {
        end = skip_quoted(start, *start, syntax->backslash_escapes);

    } else if (*start == '"' || (*start == '`' && !syntax->backtick_is_symbol) ||
               (*start == '[' && syntax->bracket_names)) {
        kind = SQL_NAME;
        end = skip_quoted(start, (char)(*start == '[' ? ']' : *start), syntax->escaped_names);
    } else if (starts_word(*start)) {
        kind = SQL_WORD;
        while (continues_word(*end))
            end++;
    } else if (is_digit(*start)) {
        kind = SQL_NUMBER;
        while (is_digit(*end) || *end == '.')
            end++;
    } else {
        kind = SQL_SYMBOL;
        end += text_starts(start, "::") ? 2 : 1;
    }
    *at = end;
    return (struct sql_token){kind, start, (size_t)(end - start)};
}

bool sql_is(struct sql_token token, const char *text)
{
    return (token.kind == SQL_WORD || token.kind == SQL_SYMBOL) && text_is_word(token.text, token.size, text);
}

bool sql_is_any(struct sql_token token, const char *const *texts)
{
    while (*texts && !sql_is(token, *texts))
        texts++;
    return *texts;
}

const char *sql_unquote(struct arena *arena, struct sql_token token)
{
    if ((token.kind != SQL_NAME && token.kind != SQL_STRING) || token.size < 2 ||
        !strchr("'\"`[", *token.text))
        return arena_copy(arena, token.text, token.size);
    struct buffer text = {0};
    char closing = token.text[token.size - 1];
    for (size_t i = 1; i + 1 < token.size; i++) {
        buffer_add_char(&text, token.text[i]);
        i += token.text[i] == closing;
    }
    return arena_take(arena, &text);
}

bool sql_is_query(const struct dialect *dialect, const char *text)
{
    struct sql_token first = sql_next(dialect, &text), second = sql_next(dialect, &text);
    if (second.kind == SQL_END || sql_is(second, "."))
        return false;
    if (dialect->syntax.from_first &&
        sql_is_any(first, (const char *const[]){"from", "pivot", "unpivot", NULL}))
        return true;
    return sql_is(first, "(") || sql_is(first, "select") || sql_is(first, "with") ||
           sql_is(first, "values") || sql_is(first, "table");
}
