#include "verifier/sql/statements.h"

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
        bool opens = dialect->syntax.atomic_bodies ? nesting->routine && sql_is(next, "atomic")
                                                   : nesting->routine || sql_is(next, "not");
        nesting->blocks += opens && (dialect->syntax.nested_blocks || !nesting->blocks);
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
    for (const char *at = script;;) {
        struct sql_token first = sql_next(dialect, &at);
        if (first.kind == SQL_END)
            return;
        const char *start = first.text, *after_first = at;
        at = start;
        if (dialect->syntax.delimiter_lines && sql_is(first, "delimiter")) {
            after_first += strspn(after_first, " \t");
            size_t size = strcspn(after_first, " \t\r\n");
            delimiter = size && *after_first != ';' ? arena_copy(arena, after_first, size) : NULL;
            at += strcspn(at, "\r\n");
        } else if (dialect->syntax.backslash_commands && is_harmless_psql_line(at)) {
            at += strcspn(at, "\r\n");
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

const char *sql_bind_literal(struct arena *arena, const struct dialect *dialect, const char *sql,
                             const char *name, const char *literal)
{
    struct buffer bound = {0};
    const char *at = sql;
    for (struct sql_token token; (token = sql_next(dialect, &at)).kind != SQL_END;) {
        const char *after = at;
        struct sql_token next = sql_next(dialect, &after);
        if (!sql_is(token, ":") || next.text != at || strcmp(sql_unquote(arena, next), name) != 0)
            continue;
        buffer_add(&bound, sql, (size_t)(token.text - sql));
        buffer_add_text(&bound, literal);
        sql = at = after;
    }
    buffer_add_text(&bound, sql);
    return arena_take(arena, &bound);
}

const char *sql_bind(struct arena *arena, const struct dialect *dialect, const char *sql, const char *name,
                     const char *value)
{
    return sql_bind_literal(arena, dialect, sql, name, sql_quote_string(arena, dialect, value));
}

bool sql_runs_procedure(const struct dialect *dialect, const char *statement)
{
    struct sql_token first = sql_next(dialect, &statement), second = sql_next(dialect, &statement);
    return sql_is(first, "call") || sql_is(first, "do") || sql_is(first, "exec") ||
           sql_is(first, "execute") || (sql_is(first, "begin") && sql_is(second, "not"));
}

bool sql_is_definition(const struct dialect *dialect, const char *statement)
{
    struct sql_token first = sql_next(dialect, &statement);
    return sql_is(first, "create") || sql_is(first, "alter") || sql_is(first, "drop");
}

const char *sql_body_of(struct arena *arena, struct sql_token token)
{
    if (token.kind != SQL_STRING || *token.text != '$')
        return NULL;
    size_t quote = strcspn(token.text + 1, "$") + 2;
    bool is_closed =
        token.size >= 2 * quote && memcmp(token.text, token.text + token.size - quote, quote) == 0;
    return arena_copy(arena, token.text + quote, token.size - (is_closed ? 2 * quote : quote));
}
