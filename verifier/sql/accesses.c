#include "verifier/sql/accesses.h"

#include "verifier/sql/statements.h"
#include "verifier/sql/tables.h"
#include "verifier/sql/tokens.h"

#define DEEPEST_QUOTING 8
#define LONGEST_WORD 128

/* One statement: the tokens up to a semicolon. */
struct reader {
    struct arena *arena;
    const struct dialect *dialect;
    struct sql_accesses *out;
    size_t depth;
    struct {
        LIST_FIELDS(struct sql_token);
    } tokens;
    size_t target; /* the write that a later SET or INSERT of this statement belongs to, or NOT_FOUND */
};

static void read_script(struct reader reader, const char *sql);

static struct sql_token token_at(const struct reader *reader, size_t at)
{
    return at < reader->tokens.count ? reader->tokens.items[at] : (struct sql_token){.text = ""};
}

static bool is_among(const struct reader *reader, size_t at, const char *words)
{
    return token_among(token_at(reader, at), words);
}

static size_t skip(const struct reader *reader, size_t at, const char *words)
{
    while (is_among(reader, at, words))
        at++;
    return at;
}

/* With all its parts; moves *at past it. NULL if no name stands there. */
static const char *take_name(const struct reader *reader, size_t *at)
{
    struct sql_token first = token_at(reader, *at);
    if (!token_is_name(first))
        return NULL;
    while (is_among(reader, *at + 1, ".") && token_is_name(token_at(reader, *at + 2)))
        *at += 2;
    struct sql_token last = token_at(reader, (*at)++);
    return arena_copy(reader->arena, first.text, (size_t)(last.text + last.size - first.text));
}

static struct sql_write *add_write(struct reader *reader, size_t *at, unsigned kinds)
{
    *at = skip(reader, *at, "only table materialized view concurrently if not exists");
    const char *name = take_name(reader, at);
    if (!name)
        return NULL;
    reader->target = reader->out->writes.count;
    LIST_ADD(reader->arena, &reader->out->writes, (struct sql_write){name, kinds});
    return &reader->out->writes.items[reader->target];
}

static struct sql_write *current_write(const struct reader *reader)
{
    return reader->target == NOT_FOUND ? NULL : &reader->out->writes.items[reader->target];
}

static void read_column_list(const struct reader *reader, size_t at, struct strings *out)
{
    if (!is_among(reader, at, "(") || is_among(reader, at + 1, "select with values"))
        return;
    for (at++; token_is_name(token_at(reader, at)); at = skip(reader, at + 1, ","))
        strings_add_once(reader->arena, out, sql_unquote(reader->arena, token_at(reader, at)));
}

static void read_assignments(const struct reader *reader, size_t at, struct strings *out)
{
    size_t depth = 0;
    for (bool starts = true; at < reader->tokens.count; at++) {
        if (!depth && is_among(reader, at, "where returning )"))
            return;
        if (starts && is_among(reader, at, "("))
            read_column_list(reader, at, out);
        else if (starts)
            strings_add_once(
                reader->arena, out,
                sql_unquote(reader->arena, token_at(reader, is_among(reader, at + 1, ".") ? at + 2 : at)));
        depth = depth + is_among(reader, at, "(") - is_among(reader, at, ")");
        starts = !depth && is_among(reader, at, ",");
    }
}

static void read_insert(struct reader *reader, size_t at)
{
    bool replaces = is_among(reader, at, "replace") || is_among(reader, at + 2, "replace");
    size_t next = skip(reader, at + 1, "or replace ignore abort fail rollback");
    struct sql_write *write = NULL;
    if (is_among(reader, next++, "into")) {
        write = add_write(reader, &next, WRITE_INSERT | (replaces ? WRITE_UPDATE : 0));
        next += is_among(reader, next, "as") ? 2 : 0;
    } else if (is_among(reader, at - 1, "then") && (write = current_write(reader))) { /* in a MERGE */
        write->kinds |= WRITE_INSERT;
        next = at + 1;
    }
    if (write)
        read_column_list(reader, next, &write->listed);
}

static void read_update(struct reader *reader, size_t at)
{
    struct sql_write *write = current_write(reader);
    bool is_upsert = is_among(reader, at + 1, "set") ||
                     (is_among(reader, at - 1, "key") && is_among(reader, at - 2, "duplicate"));
    if (!is_upsert) {
        if (is_among(reader, at - 1, "for key on before after of or , grant"))
            return;
        at += is_among(reader, at + 1, "or") ? 3 : 1;
        write = add_write(reader, &at, 0);
        while (at < reader->tokens.count && !is_among(reader, at, "set"))
            at++;
    }
    if (!write)
        return;
    write->kinds |= WRITE_UPDATE;
    read_assignments(reader, skip(reader, at, "update set"), &write->assigned);
}

static void read_create(struct reader *reader, size_t at)
{
    size_t kind = skip(reader, at + 1, "or replace global local temp temporary unlogged materialized");
    if (!is_among(reader, kind, "table view"))
        return;
    size_t next = kind;
    if (!add_write(reader, &next, WRITE_CREATE) || !is_among(reader, kind - 1, "temp temporary"))
        return;
    strings_add_once(reader->arena, &reader->out->temporary,
                     sql_unquote(reader->arena, token_at(reader, next - 1)));
}

/* A table that is built aside and then takes another's place writes that one. */
static void read_rename(struct reader *reader, size_t at)
{
    size_t next = skip(reader, at + 1, "table if exists only");
    const char *old = take_name(reader, &next);
    if (!old || !is_among(reader, next, "rename") || !is_among(reader, next + 1, "to"))
        return;
    size_t schema = strlen(old) - token_at(reader, next - 1).size;
    next += 2;
    struct sql_write *write = add_write(reader, &next, WRITE_CREATE);
    if (write)
        write->table = arena_printf(reader->arena, "%.*s%s", (int)schema, old, write->table);
}

static void read_write(struct reader *reader, size_t at)
{
    size_t next = at + 1;
    if (is_among(reader, at, "insert") ||
        (is_among(reader, at, "replace") && !is_among(reader, at - 1, "or"))) {
        read_insert(reader, at);
    } else if (is_among(reader, at, "update")) {
        read_update(reader, at);
    } else if (is_among(reader, at, "create")) {
        read_create(reader, at);
    } else if (is_among(reader, at, "alter")) {
        read_rename(reader, at);
    } else if (is_among(reader, at, "merge")) {
        next = skip(reader, next, "into");
        add_write(reader, &next, 0);
    } else if (is_among(reader, at, "refresh")) {
        add_write(reader, &next, WRITE_INSERT | WRITE_DELETE);
    } else if (is_among(reader, at, "delete") && is_among(reader, next++, "from")) {
        add_write(reader, &next, WRITE_DELETE);
    } else if (is_among(reader, at, "truncate")) {
        while (add_write(reader, &next, WRITE_DELETE) && is_among(reader, next, ","))
            next++;
    }
}

static void read_call(const struct reader *reader, size_t at)
{
    size_t next = at;
    const char *name = is_among(reader, at - 1, ".") ? NULL : take_name(reader, &next);
    bool is_procedure = is_among(reader, at - 1, "call exec");
    if (name && is_procedure)
        strings_add_once(reader->arena, &reader->out->procedures, name);
    if (name && (is_procedure || is_among(reader, next, "(")))
        strings_add_once(reader->arena, &reader->out->calls, name);
    if (is_among(reader, at, "execute") && !is_among(reader, at + 1, "function procedure on"))
        reader->out->builds_sql = true;
}

static void read_search_path(const struct reader *reader, size_t at)
{
    if (!is_among(reader, at, "search_path") || !is_among(reader, at + 1, "to ="))
        return;
    do {
        struct sql_token schema = token_at(reader, at += 2);
        const char *name = sql_unquote(reader->arena, schema);
        if (*name)
            strings_add_once(reader->arena, &reader->out->search_path,
                             schema.kind == SQL_WORD ? name
                                                     : sql_quote_name(reader->arena, reader->dialect, name));
    } while (is_among(reader, at + 1, ","));
}

static void add_word(const struct reader *reader, struct sql_token token)
{
    char *word = arena_text(reader->arena, sql_unquote(reader->arena, token));
    for (char *at = word; *at && token.kind == SQL_WORD && reader->dialect->fold_name; at++)
        *at = reader->dialect->fold_name(*at);
    if (*word && token.size <= LONGEST_WORD)
        strings_add_once(reader->arena, &reader->out->words, word);
}

/* A short one may name a sequence, as in nextval('dw.ids'). */
static void read_string(const struct reader *reader, struct sql_token token)
{
    const char *body = sql_body_of(reader->arena, token);
    const char *text = body ? body : sql_unquote(reader->arena, token), *rest = text;
    struct sql_token first = sql_next(reader->dialect, &rest);
    if (body ||
        (token_among(first,
                     "select insert update delete merge truncate with call create refresh begin declare") &&
         sql_next(reader->dialect, &rest).kind != SQL_END)) {
        read_script(*reader, text);
        return;
    }
    for (struct sql_token part;
         !strchr(text, ' ') && (part = sql_next(reader->dialect, &text)).kind != SQL_END;)
        if (token_is_name(part))
            add_word(reader, part);
}

/* sql_find_tables knows queries, so the other verbs that have a FROM list are respelled as one. */
static void read_tables(const struct reader *reader)
{
    struct buffer query = {0};
    struct table_references references = {0};
    for (size_t i = 0; i < reader->tokens.count; i++) {
        struct sql_token token = token_at(reader, i);
        if (token_among(token, "update perform"))
            buffer_add_text(&query, "select");
        else if (sql_is(token, "using") && token_is_name(token_at(reader, i + 1)))
            buffer_add_text(&query, "join");
        else if (sql_is(token, "table") &&
                 !is_among(reader, i - 1, "create temp temporary unlogged alter drop truncate lock returns"))
            buffer_add_text(&query, "select * from");
        else
            buffer_add(&query, token.text, token.size);
        buffer_add_text(&query, sql_is(token, ".") || is_among(reader, i + 1, ".") ? "" : " ");
    }
    sql_find_tables(reader->arena, reader->dialect, arena_take(reader->arena, &query), &references);
    LIST_EACH (reference, &references)
        strings_add_once(reader->arena, &reader->out->reads, reference->name);
}

static void read_statement(struct reader *reader)
{
    reader->target = NOT_FOUND;
    for (size_t i = 0; i < reader->tokens.count; i++) {
        struct sql_token token = token_at(reader, i);
        if (token.kind == SQL_STRING)
            read_string(reader, token);
        if (!token_is_name(token))
            continue;
        add_word(reader, token);
        read_call(reader, i);
        read_search_path(reader, i);
        if (!is_among(reader, i - 1, "."))
            read_write(reader, i);
    }
    read_tables(reader);
}

static void read_script(struct reader reader, const char *sql)
{
    struct sql_token token;
    if (reader.depth++ == DEEPEST_QUOTING)
        return;
    reader.tokens.items = NULL;
    reader.tokens.count = reader.tokens.capacity = 0;
    do {
        token = sql_next(reader.dialect, &sql);
        if (token.kind != SQL_END && !sql_is(token, ";")) {
            LIST_ADD(reader.arena, &reader.tokens, token);
            continue;
        }
        read_statement(&reader);
        reader.tokens.count = 0;
    } while (token.kind != SQL_END);
}

void sql_find_accesses(struct arena *arena, const struct dialect *dialect, const char *sql,
                       struct sql_accesses *out)
{
    *out = (struct sql_accesses){0};
    read_script((struct reader){arena, dialect, out}, sql);
}
