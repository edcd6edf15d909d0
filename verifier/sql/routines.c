#include "verifier/sql/routines.h"

#include "verifier/sql/paste.h"
#include "verifier/sql/statements.h"
#include "verifier/sql/tokens.h"

static size_t count_lines(const char *start, const char *end)
{
    size_t lines = 0;
    for (; start < end; start++)
        lines += *start == '\n';
    return lines;
}

static void read_parameters(struct arena *arena, const struct sql_tokens *tokens, struct token_span list,
                            struct routine *out)
{
    for (size_t at = list.first, end; at < list.end; at = end + 1) {
        end = tokens_find(tokens, (struct token_span){at, list.end}, ",");
        size_t name = at + token_among(tokens_at(tokens, at), "in out inout variadic");
        size_t type_end = tokens_find(tokens, (struct token_span){at, end}, "default =");
        out->least_arguments += type_end == end && !sql_is(tokens_at(tokens, at), "out");
        LIST_ADD(arena, &out->parameters,
                 type_end > name + 1 ? sql_unquote(arena, tokens_at(tokens, name)) : "");
    }
}

static void take_body(struct arena *arena, const struct statement *statement, const char *start,
                      const char *text, struct routine *out)
{
    out->body = (struct script_source){statement->file, arena_text(arena, text),
                                       statement->line + count_lines(statement->text, start)};
}

static void read_clauses(struct arena *arena, const struct statement *statement,
                         const struct sql_tokens *tokens, size_t at, struct routine *out)
{
    for (; at < tokens->count; at = tokens->items[at].after) {
        struct sql_token token = tokens_at(tokens, at), next = tokens_at(tokens, at + 1);
        if (sql_is(token, "language")) {
            const char *name = sql_unquote(arena, next);
            out->language = text_same_name(name, "plpgsql") ? LANGUAGE_PLPGSQL : LANGUAGE_OTHER;
            out->language = text_same_name(name, "sql") ? LANGUAGE_SQL : out->language;
        } else if (sql_is(token, "returns")) {
            out->is_trigger |= token_among(next, "trigger event_trigger");
        } else if (token.kind == SQL_STRING && token_among(tokens_at(tokens, at - 1), "as do plpgsql")) {
            const char *body = sql_body_of(arena, token);
            take_body(arena, statement, token.text, body ? body : sql_unquote(arena, token), out);
        } else if (sql_is(token, "return") || (sql_is(token, "begin") && sql_is(next, "atomic"))) {
            /* Without ATOMIC, either is PL/pgSQL too. */
            const char *rest = sql_is(token, "return") ? token.text : next.text + next.size;
            out->language = LANGUAGE_PLPGSQL;
            take_body(arena, statement, rest, rest, out);
            return;
        }
    }
}

bool routine_read(struct arena *arena, const struct statement *statement, struct routine *out)
{
    struct sql_tokens tokens = {0};
    *out = (struct routine){"", "", .language = LANGUAGE_PLPGSQL};
    if (!statement_starts(statement, "do create"))
        return false;
    struct token_span all = tokens_add(arena, &pasted_sql, statement->text, strlen(statement->text), &tokens);
    size_t kind = sql_is(tokens_at(&tokens, 1), "or") ? 3 : 1, open = tokens_find(&tokens, all, "(");
    if (span_is_empty(all))
        return false;
    if (sql_is(tokens_at(&tokens, 0), "do")) {
        read_clauses(arena, statement, &tokens, 1, out);
    } else if (token_among(tokens_at(&tokens, kind), "function procedure") && open < all.end &&
               open > kind + 1) {
        out->name = sql_unquote(arena, tokens_at(&tokens, open - 1));
        out->schema = open > kind + 3 ? sql_unquote(arena, tokens_at(&tokens, open - 3)) : "";
        read_parameters(arena, &tokens, (struct token_span){open + 1, tokens.items[open].after - 1}, out);
        read_clauses(arena, statement, &tokens, tokens.items[open].after, out);
    } else {
        return false;
    }
    if (!out->body.text)
        out->language = LANGUAGE_OTHER;
    return true;
}

const char *variable_table(struct arena *arena, size_t scope, const char *name)
{
    return scope ? arena_printf(arena, "@%zu:%s", scope, name) : arena_printf(arena, "@%s", name);
}

static const char *quoted_table(struct arena *arena, size_t scope, const char *name)
{
    return sql_quote_name(arena, &pasted_sql, variable_table(arena, scope, name));
}

const char *variable_assignment(struct arena *arena, size_t scope, const char *name, const char *expression)
{
    return arena_printf(arena, "CREATE TEMP TABLE %s AS SELECT %s;", quoted_table(arena, scope, name),
                        expression);
}

struct translator {
    struct arena *arena;
    const struct routine *routine;
    size_t scope;
    struct sql_tokens tokens;
    struct buffer out;
    const char *done; /* the text up to here is in `out`, or dropped */
    size_t at;        /* the first token that is neither */
    size_t branches;  /* that are open, so that an assignment may not happen */
    bool in_declarations, has_returned;
};

static struct sql_token token_at(const struct translator *translator, size_t at)
{
    return tokens_at(&translator->tokens, at);
}

static bool is_among(const struct translator *translator, size_t at, const char *words)
{
    return token_among(token_at(translator, at), words);
}

/* The first of the words from there on, outside brackets and CASE expressions; at the latest, the semicolon.
 */
static size_t find(const struct translator *translator, size_t at, const char *words)
{
    for (size_t cases = 0; at < translator->tokens.count; at = translator->tokens.items[at].after) {
        if (is_among(translator, at, ";") || (!cases && is_among(translator, at, words)))
            break;
        cases = cases + is_among(translator, at, "case") - (cases && is_among(translator, at, "end"));
    }
    return MIN_OF(at, translator->tokens.count);
}

enum fate { KEEP, DROP };

/* Comments and line breaks are kept either way. */
static void pass(struct translator *translator, size_t end, enum fate fate)
{
    for (; translator->at < MIN_OF(end, translator->tokens.count); translator->at++) {
        struct sql_token token = token_at(translator, translator->at);
        buffer_add(&translator->out, translator->done, (size_t)(token.text - translator->done));
        translator->done = token.text + token.size;
        if (fate == KEEP)
            buffer_add(&translator->out, token.text, token.size);
        else
            buffer_repeat(&translator->out, '\n', count_lines(token.text, translator->done));
    }
}

/* Puts text before the next token, on its line. */
static void put(struct translator *translator, const char *text)
{
    const char *next = translator->at < translator->tokens.count ? token_at(translator, translator->at).text
                                                                 : translator->done;
    buffer_add(&translator->out, translator->done, (size_t)(next - translator->done));
    translator->done = next;
    buffer_printf(&translator->out, " %s ", text);
}

static const char *name_at(const struct translator *translator, size_t at)
{
    char *name = arena_text(translator->arena, sql_unquote(translator->arena, token_at(translator, at)));
    for (char *line_end = name; (line_end = strchr(line_end, '\n'));) /* a name may be written out again */
        *line_end = ' ';
    return name;
}

static bool is_record(const struct translator *translator, const char *name)
{
    for (size_t at = 0; at + 1 < translator->tokens.count; at++)
        if (is_among(translator, at + 1, ".") && text_same_name(name_at(translator, at), name))
            return true;
    return false;
}

static void start_variable(struct translator *translator, size_t scope, const char *name)
{
    put(translator, arena_printf(translator->arena, "CREATE TEMP TABLE %s AS",
                                 quoted_table(translator->arena, scope, name)));
}

static void end_variable(struct translator *translator, const char *name)
{
    struct arena *arena = translator->arena;
    buffer_add_text(&translator->out, ";");
    if (is_record(translator, name))
        buffer_add_text(&translator->out,
                        variable_assignment(
                            arena, translator->scope, arena_printf(arena, "%s" FIELDS_OF_VARIABLE, name),
                            arena_printf(arena, "* FROM %s", quoted_table(arena, translator->scope, name))));
}

/* In a branch, the variable may also keep what it had. */
static void assign(struct translator *translator, const char *name, size_t value, size_t end)
{
    start_variable(translator, translator->scope, name);
    pass(translator, value, DROP);
    if (is_record(translator, name) && is_among(translator, value + 1, "select") &&
        is_among(translator, value + 3, "from")) {
        pass(translator, value + 2, KEEP); /* (SELECT t FROM t) is its whole row */
        put(translator, "*");
        pass(translator, value + 3, DROP);
        pass(translator, end, KEEP);
    } else {
        put(translator, "SELECT");
        pass(translator, end, KEEP);
        if (translator->branches && !translator->in_declarations)
            buffer_printf(&translator->out, " UNION ALL SELECT %s",
                          sql_quote_name(translator->arena, &pasted_sql, name));
    }
    end_variable(translator, name);
}

/* Where the value starts after := or =, or NOT_FOUND. */
static size_t after_assignment(const struct translator *translator, size_t at)
{
    return is_among(translator, at, ":= = default") ? at + 1 : NOT_FOUND;
}

static void declare(struct translator *translator, size_t end)
{
    const char *name = name_at(translator, translator->at);
    size_t at = translator->at + 1;
    while (at < end && after_assignment(translator, at) == NOT_FOUND && !is_among(translator, at, "for is"))
        at = translator->tokens.items[at].after;
    if (at >= end) {
        put(translator, variable_assignment(translator->arena, translator->scope, name, "NULL"));
    } else if (!is_among(translator, at, "for is")) {
        assign(translator, name, after_assignment(translator, at), end);
    } else if (is_among(translator, at + 1, "select with (")) { /* a cursor */
        pass(translator, at + 1, DROP);
        pass(translator, end + 1, KEEP);
    } else { /* an alias */
        put(translator, variable_assignment(translator->arena, translator->scope, name, "$1"));
    }
}

/* Of SELECT … INTO a, b, and of RETURNING … INTO a; the end if it has none. */
static size_t find_targets(const struct translator *translator, size_t end)
{
    size_t into = find(translator, translator->at, "into");
    while (into < end && is_among(translator, into - 1, "insert merge"))
        into = find(translator, into + 1, "into");
    return into;
}

static struct strings read_targets(const struct translator *translator, size_t *at)
{
    struct strings names = {0};
    do {
        LIST_ADD(translator->arena, &names, name_at(translator, ++*at));
        for (++*at; is_among(translator, *at, "."); *at += 2)
            continue;
    } while (is_among(translator, *at, ","));
    return names;
}

static void fill_targets(struct translator *translator, const struct strings *names, const char *table)
{
    struct arena *arena = translator->arena;
    LIST_EACH (name, names) {
        const char *value = table ? arena_printf(arena, "c%td FROM %s", name - names->items, table) : "$1";
        buffer_add_text(&translator->out, variable_assignment(arena, translator->scope, *name, value));
    }
}

/* The query starts at the next token, and may have a gap where its INTO stands. */
static void query_into(struct translator *translator, const struct strings *names, struct token_span gap,
                       size_t end)
{
    const char *row = quoted_table(translator->arena, translator->scope, "");
    struct strings columns = {0};
    for (size_t i = 0; i < names->count; i++)
        LIST_ADD(translator->arena, &columns, arena_printf(translator->arena, "c%zu", i));
    if (names->count == 1)
        start_variable(translator, translator->scope, names->items[0]);
    else
        put(translator, arena_printf(translator->arena, "CREATE TEMP TABLE %s (%s) AS", row,
                                     strings_join(translator->arena, &columns, ", ")));
    pass(translator, gap.first, KEEP);
    pass(translator, gap.end, DROP);
    pass(translator, end, KEEP);
    end_variable(translator, names->count == 1 ? names->items[0] : "");
    if (names->count > 1)
        fill_targets(translator, names, row);
}

static void plain_statement(struct translator *translator, size_t end)
{
    size_t into = find_targets(translator, end), after = into + is_among(translator, into + 1, "strict");
    if (into >= end) {
        pass(translator, end + 1, KEEP);
        return;
    }
    struct strings names = read_targets(translator, &after);
    if (find(translator, translator->at, "returning execute") >= end) {
        query_into(translator, &names, (struct token_span){into, MIN_OF(after, end)}, end);
        return;
    }
    pass(translator, into, KEEP);
    pass(translator, end, DROP);
    buffer_add_char(&translator->out, ';');
    fill_targets(translator, &names, NULL);
}

static void start_loop(struct translator *translator)
{
    size_t in = translator->at, loop = find(translator, in, "loop");
    struct strings names = read_targets(translator, &in);
    if (is_among(translator, in + 1, "select with execute") || is_among(translator, in + 2, "select with")) {
        pass(translator, in + 1, DROP);
        query_into(translator, &names, (struct token_span){0}, loop);
    } else {
        put(translator, "");
        fill_targets(translator, &names, NULL);
    }
    pass(translator, loop + 1, DROP);
}

static void return_value(struct translator *translator, size_t end)
{
    const char *name = arena_printf(translator->arena, "%s" RESULT_OF_FUNCTION, translator->routine->name);
    size_t value = translator->at + 1;
    if (value >= end || is_among(translator, value, "next"))
        return;
    if (is_among(translator, value, "query")) {
        pass(translator, value + 1, DROP);
        pass(translator, end + 1, KEEP);
        return;
    }
    start_variable(translator, 0, name);
    pass(translator, value, DROP);
    put(translator, "SELECT");
    pass(translator, end, KEEP);
    if (translator->has_returned)
        buffer_printf(&translator->out, " UNION ALL SELECT * FROM %s",
                      quoted_table(translator->arena, 0, name));
    buffer_add_char(&translator->out, ';');
    translator->has_returned = true;
}

/* A condition may hold a query, or call a function. */
static void start_branch(struct translator *translator, const char *ending)
{
    size_t end = find(translator, translator->at + 1, ending);
    translator->branches += is_among(translator, translator->at, "if case while");
    if (tokens_mention(&translator->tokens, (struct token_span){translator->at, end}, "(")) {
        start_variable(translator, translator->scope, "if");
        pass(translator, translator->at + 1, DROP);
        put(translator, "SELECT");
        pass(translator, end, KEEP);
        buffer_add_char(&translator->out, ';');
    }
    pass(translator, end + !is_among(translator, end, "when"), DROP);
}

static bool take_branching(struct translator *translator)
{
    size_t at = translator->at;
    if (is_among(translator, at, "else exception loop")) {
        translator->branches += is_among(translator, at, "loop exception");
        pass(translator, at + 1, DROP);
    } else if (is_among(translator, at, "if elsif elseif when")) {
        start_branch(translator, "then");
    } else if (is_among(translator, at, "case while")) {
        start_branch(translator, "when loop");
    } else if (is_among(translator, at, "for foreach")) {
        translator->branches++;
        start_loop(translator);
    } else {
        return false;
    }
    return true;
}

/* False if the next token starts a statement, and not a block or a branch. */
static bool take_structure(struct translator *translator)
{
    size_t at = translator->at;
    if (is_among(translator, at, "declare begin")) {
        translator->in_declarations = is_among(translator, at, "declare");
        pass(translator, at + 1, DROP);
    } else if (is_among(translator, at, "<<") || is_among(translator, at, "#")) { /* a label, or an option */
        pass(translator, at + 3, DROP);
    } else {
        return !translator->in_declarations && take_branching(translator);
    }
    return true;
}

static void take_statement(struct translator *translator)
{
    size_t at = translator->at, end = find(translator, at, ";"), value = after_assignment(translator, at + 1);
    if (translator->in_declarations) {
        declare(translator, end);
    } else if (value != NOT_FOUND) {
        assign(translator, name_at(translator, at), value, end);
    } else if (is_among(translator, at, "end")) {
        translator->branches -= translator->branches && is_among(translator, at + 1, "if case loop");
    } else if (is_among(translator, at, "return")) {
        return_value(translator, end);
    } else if (is_among(translator, at, "perform")) {
        put(translator, "SELECT");
        pass(translator, at + 1, DROP);
        pass(translator, end + 1, KEEP);
    } else if (is_among(translator, at, "open") && find(translator, at, "for") < end) {
        pass(translator, find(translator, at, "for") + 1, DROP);
        pass(translator, end + 1, KEEP);
    } else if (!is_among(translator, at, "raise null exit continue get assert open fetch move close") &&
               !is_among(translator, at + 1, ". [")) {
        plain_statement(translator, end);
    }
    pass(translator, end + 1, DROP);
}

/* What a function in SQL returns is its last query. */
static void take_sql(struct translator *translator)
{
    size_t end = find(translator, translator->at, ";");
    if (end + 1 >= translator->tokens.count && is_among(translator, translator->at, "select"))
        start_variable(translator, 0,
                       arena_printf(translator->arena, "%s" RESULT_OF_FUNCTION, translator->routine->name));
    pass(translator, end + 1, KEEP);
}

const char *routine_as_script(struct arena *arena, const struct routine *routine, size_t scope)
{
    const char *body = routine->body.text;
    struct translator translator = {arena, routine, scope, .done = body};
    if (span_is_empty(tokens_add(arena, &pasted_sql, body, strlen(body), &translator.tokens)))
        return body;
    translator.tokens.count--; /* the one that marks the end */
    while (translator.at < translator.tokens.count) {
        if (routine->language == LANGUAGE_SQL)
            take_sql(&translator);
        else if (!take_structure(&translator))
            take_statement(&translator);
    }
    buffer_add_text(&translator.out, translator.done);
    return arena_take(arena, &translator.out);
}
