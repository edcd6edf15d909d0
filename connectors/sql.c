/* Reading SQL: its tokens, and where its statements end. */
#include "connectors/sql.h"

static bool starts_word(char c)
{
    return is_letter(c) || c == '_' || (unsigned char)c >= 0x80;
}

static bool continues_word(char c)
{
    return starts_word(c) || is_digit(c) || c == '$';
}

static const char *end_of_line(const char *at)
{
    return at + strcspn(at, "\r\n");
}

static const char *skip_block_comment(const struct dialect *dialect, const char *at)
{
    at += 2;
    for (size_t depth = 1; *at && depth;) {
        bool opens = dialect->dollar_quotes && text_starts(at, "/*"), closes = text_starts(at, "*/");
        depth = depth + opens - closes;
        at += opens || closes ? 2 : 1;
    }
    return at;
}

static const char *skip_blank(const struct dialect *dialect, const char *at)
{
    for (;;) {
        if (is_space(*at))
            at++;
        else if ((text_starts(at, "--") && (!dialect->backslash_escapes || !at[2] || is_space(at[2]))) ||
                 (*at == '#' && dialect->backslash_escapes))
            at = end_of_line(at);
        else if (text_starts(at, "/*") &&
                 !(dialect->backslash_escapes && at[2] == '!')) /* MariaDB runs those */
            at = skip_block_comment(dialect, at);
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

struct sql_token sql_next(const struct dialect *dialect, const char **at)
{
    const char *start = skip_blank(dialect, *at), *end = start;
    enum sql_token_kind kind = SQL_STRING;
    if (!*start) {
        kind = SQL_END;
    } else if (*start == '\'' || (*start == '"' && dialect->backslash_escapes)) {
        end = skip_quoted(start, *start, dialect->backslash_escapes);
    } else if (dialect->dollar_quotes && to_lower(*start) == 'e' && start[1] == '\'') {
        end = skip_quoted(start + 1, '\'', true);
    } else if (dialect->dollar_quotes && *start == '$' && skip_dollar_quoted(start)) {
        end = skip_dollar_quoted(start);
    } else if (*start == '"' || (*start == '`' && !dialect->dollar_quotes) ||
               (*start == '[' && dialect->bracket_names)) {
        kind = SQL_NAME;
        end = skip_quoted(start, (char)(*start == '[' ? ']' : *start), false);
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
    return sql_is(first, "(") || sql_is(first, "select") || sql_is(first, "with") ||
           sql_is(first, "values") || sql_is(first, "table");
}

/* Follows the BEGIN … END body of a trigger or routine, inside which a semicolon ends nothing. */
struct nesting {
    struct sql_token previous;
    size_t tokens, parentheses, blocks;
    bool creating, routine;
};

static void follow(const struct dialect *dialect, struct nesting *nesting, struct sql_token token,
                   const char *after)
{
    struct sql_token next = sql_next(dialect, &after);
    if (nesting->tokens++ == 0)
        nesting->creating = sql_is(token, "create");
    if (sql_is(token, "table") || sql_is(token, "view") || sql_is(token, "index"))
        nesting->creating = false;
    if (sql_is(token, "trigger") || sql_is(token, "function") || sql_is(token, "procedure") ||
        sql_is(token, "event"))
        nesting->routine |= nesting->creating;

    if (sql_is(token, "(")) {
        nesting->parentheses++;
    } else if (sql_is(token, ")")) {
        nesting->parentheses -= nesting->parentheses > 0;
    } else if (sql_is(token, "begin") && !sql_is(nesting->previous, ".") && !nesting->parentheses) {
        bool opens = dialect->dollar_quotes ? nesting->routine && sql_is(next, "atomic")
                                            : nesting->routine || sql_is(next, "not");
        nesting->blocks += opens && (dialect->backslash_escapes || !nesting->blocks);
    } else if (sql_is(token, "end") && nesting->blocks) {
        /* The END of a CASE expression never follows a semicolon. */
        bool closes = sql_is(nesting->previous, ";") || sql_is(nesting->previous, "begin") ||
                      sql_is(nesting->previous, "atomic");
        nesting->blocks -= closes && !sql_is(next, "if") && !sql_is(next, "loop") && !sql_is(next, "while") &&
                           !sql_is(next, "case");
    }
    nesting->previous = token;
}

/* Moves *at past the statement and its delimiter, and returns the end of its last token. */
static const char *skip_statement(const struct dialect *dialect, const char *delimiter, const char **at)
{
    struct nesting nesting = {0};
    const char *end = *at;
    for (struct sql_token token; (token = sql_next(dialect, at)).kind != SQL_END; end = *at) {
        if (!delimiter && sql_is(token, ";") && !nesting.parentheses && !nesting.blocks)
            break;
        for (size_t i = 0; delimiter && token.kind != SQL_STRING && token.kind != SQL_NAME && i < token.size;
             i++) {
            if (text_starts(token.text + i, delimiter)) {
                *at = token.text + i + strlen(delimiter);
                return i ? token.text + i : end;
            }
        }
        follow(dialect, &nesting, token, *at);
    }
    return end;
}

/* Lines for psql that pg_dump and people write, and that change nothing in the database. */
static bool is_harmless_psql_line(const char *at)
{
    return text_starts(at, "\\restrict") || text_starts(at, "\\unrestrict") || text_starts(at, "\\echo") ||
           text_starts(at, "\\timing") || text_starts(at, "\\set ON_ERROR_STOP");
}

void sql_split(struct arena *arena, const struct dialect *dialect, const char *script, const char *file,
               struct sql_statements *out)
{
    const char *delimiter = NULL, *counted = script;
    size_t line = 1;
    for (const char *at = script; *(at = skip_blank(dialect, at));) {
        const char *start = at, *after_first = at;
        if (dialect->backslash_escapes && sql_is(sql_next(dialect, &after_first), "delimiter")) {
            after_first += strspn(after_first, " \t");
            size_t size = strcspn(after_first, " \t\r\n");
            delimiter = size && *after_first != ';' ? arena_copy(arena, after_first, size) : NULL;
            at = end_of_line(at);
        } else if (dialect->dollar_quotes && is_harmless_psql_line(at)) {
            at = end_of_line(at);
        } else {
            const char *end = skip_statement(dialect, delimiter, &at);
            for (; counted < start; counted++)
                line += *counted == '\n';
            if (end > start)
                LIST_ADD(arena, out,
                         (struct sql_statement){arena_copy(arena, start, (size_t)(end - start)), file, line});
        }
    }
}
