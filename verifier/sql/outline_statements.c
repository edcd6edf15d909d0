/* Reading statements: those of a script, definitions, and the bodies of routines and triggers. */
#include "verifier/sql/outline_reader.h"

/* A BEGIN or a CASE of PL/pgSQL that has not ended. It decides what a WHEN means. */
struct open_block {
    bool is_case;
    struct token_span operand;
};

struct program {
    struct outline_reader *reader;
    struct {
        LIST_FIELDS(struct open_block);
    } blocks;
};

static void add_whole(struct outline_reader *reader, enum site_kind kind)
{
    if (reader->at < reader->end)
        reader_add_site(reader, (struct site){kind, {reader->at, reader->end}});
}

static void read_each_statement(struct outline_reader *reader, enum host host)
{
    reader->host = host;
    while (reader->at < reader->end) {
        struct outline_reader statement = reader_until(reader, ";");
        read_statement(&statement);
        reader_skip(reader);
    }
}

/* What follows the first of the words, if one is there. */
static void read_after(struct outline_reader *reader, const char *words)
{
    reader_until(reader, words);
    reader_skip(reader);
    if (reader_sees_query(reader))
        read_query(reader);
    else if (reader_sees(reader, "execute"))
        add_whole(reader, SITE_HIDDEN);
    else
        read_all_values(reader);
}

static void read_declarations(struct outline_reader *reader)
{
    while (reader->at < reader->end && !reader_sees(reader, "begin")) {
        struct outline_reader declaration = reader_until(reader, ";");
        read_after(&declaration, ":= = default for");
        reader_skip(reader);
    }
}

static void read_plpgsql_statement(struct outline_reader *statement)
{
    if (reader_takes(statement, "exit continue")) {
        reader_until(statement, "when");
        reader_skip(statement);
        read_condition(statement);
    } else if (reader_sees(statement, "return")) {
        statement->at += token_among(reader_peek(statement, 1), "query next");
        read_after(statement, "return query next");
    } else if (reader_sees(statement, "open")) {
        read_after(statement, "for");
    } else if (token_among(reader_peek(statement, 1), ":= = . [")) {
        read_after(statement, ":= =");
    } else {
        read_statement(statement);
    }
}

/* Reads the head of a branch or a loop, if one comes next. */
static bool read_control(struct program *program)
{
    struct outline_reader *reader = program->reader;
    if (reader_takes(reader, "if elsif elseif while")) {
        read_condition(reader);
    } else if (reader_takes(reader, "for foreach")) {
        struct outline_reader head = reader_until(reader, "loop");
        read_after(&head, "in");
    } else if (reader_takes(reader, "case")) {
        struct open_block block = {true, read_value(reader)};
        LIST_ADD(reader->arena, &program->blocks, block);
    } else if (reader_takes(reader, "when")) {
        size_t count = program->blocks.count;
        if (count && program->blocks.items[count - 1].is_case)
            read_case_test(reader, program->blocks.items[count - 1].operand);
        reader_until(reader, "then");
    } else {
        return reader_takes(reader, "then else loop exception ;");
    }
    return true;
}

static void read_plpgsql(struct outline_reader *reader)
{
    struct program program = {reader};
    reader->host = HOST_PLPGSQL;
    while (reader->at < reader->end) {
        if (reader_takes(reader, "<< #")) { /* a label, or an option for the compiler */
            reader_skip(reader);
            reader_skip(reader);
        } else if (reader_takes(reader, "declare")) {
            read_declarations(reader);
        } else if (reader_takes(reader, "begin")) {
            LIST_ADD(reader->arena, &program.blocks, (struct open_block){0});
        } else if (reader_takes(reader, "end")) {
            program.blocks.count -= program.blocks.count && !reader_sees(reader, "if loop");
            reader_until(reader, ";");
        } else if (!read_control(&program)) {
            struct outline_reader statement = reader_until(reader, ";");
            read_plpgsql_statement(&statement);
        }
    }
}

static void read_quoted_body(struct outline_reader *reader, size_t index, const char *language)
{
    struct sql_token string = tokens_at(&reader->outline->tokens, index);
    size_t quote = *string.text == '$' ? strcspn(string.text + 1, "$") + 2 : string.size;
    bool is_plpgsql = text_same_name(language, "plpgsql");
    if (string.size < 2 * quote || !(is_plpgsql || text_same_name(language, "sql"))) {
        reader_add_site(reader, (struct site){SITE_HIDDEN, {index, index + 1}});
        return;
    }
    struct token_span span = tokens_add(reader->arena, reader->dialect, string.text + quote,
                                        string.size - 2 * quote, &reader->outline->tokens);
    struct outline_reader body = *reader;
    body.at = span.first;
    body.end = span.end;
    if (is_plpgsql)
        read_plpgsql(&body);
    else
        read_each_statement(&body, HOST_SQL_ROUTINE);
}

/* What follows DO, or a routine's name. */
static void read_routine(struct outline_reader *reader, bool is_block)
{
    const char *language = is_block ? "plpgsql" : "sql";
    size_t body = NOT_FOUND;
    while (reader->at < reader->end && !reader_sees(reader, "return atomic")) {
        if (reader_takes(reader, "language"))
            language = sql_unquote(reader->arena, reader_peek(reader, 0));
        else if ((is_block || reader_takes(reader, "as")) && reader_peek(reader, 0).kind == SQL_STRING)
            body = reader->at;
        reader_skip(reader);
    }
    if (body != NOT_FOUND)
        read_quoted_body(reader, body, language);
    else if (reader_takes(reader, "atomic"))
        read_each_statement(reader, HOST_SQL_ROUTINE);
    else
        read_after(reader, "return");
}

/* Returns the name of its table. */
static const char *read_trigger(struct outline_reader *reader)
{
    reader_until(reader, "on");
    reader_skip(reader);
    const char *table = reader_take_name(reader);
    reader_until(reader, "when begin");
    if (reader_takes(reader, "when")) {
        /* PostgreSQL's brackets belong to the statement, and must stay outermost. */
        struct outline_reader past = *reader, inside = reader_inside(&past);
        read_condition(reader_sees(&past, "execute") ? &inside : reader);
    }
    if (reader_takes(reader, "begin"))
        read_each_statement(reader, HOST_TRIGGER);
    return table;
}

static void read_named_query(struct outline_reader *reader, const char *name)
{
    reader_until(reader, "as");
    reader_skip(reader);
    struct named_query named = {name, .span = {reader->at, reader->end}};
    named.query = read_query(reader);
    if (name && named.query != NOT_FOUND)
        LIST_ADD(reader->arena, &reader->outline->names, named);
}

static void read_definition(struct outline_reader *reader)
{
    enum defined_kind defines = DEFINES_NOTHING;
    while (reader_takes(reader,
                        "or replace temp temporary local global unlogged materialized recursive constraint"))
        continue;
    struct sql_token what = reader_peek(reader, 0);
    reader_skip(reader);
    while (reader_takes(reader, "if not exists"))
        continue;
    const char *name = reader_take_name(reader);
    struct token_span rest = {reader->at, reader->end};
    if (token_among(what, "view table")) {
        defines = sql_is(what, "view") ? DEFINES_VIEW : DEFINES_NOTHING;
        read_named_query(reader, name);
    } else if (token_among(what, "function procedure")) {
        defines = DEFINES_ROUTINE;
        read_routine(reader, false);
    } else if (sql_is(what, "trigger")) {
        defines = DEFINES_TRIGGER;
        name = read_trigger(reader);
    }
    if (reader->depth) /* it is not the statement as a whole */
        return;
    struct outline *outline = reader->outline;
    outline->defines = name ? defines : DEFINES_NOTHING;
    outline->name = name;
    outline->is_volatile =
        defines == DEFINES_ROUTINE && tokens_find(&outline->tokens, rest, "immutable stable") == rest.end;
}

static bool is_call_alone(const struct outline_reader *reader)
{
    struct outline_reader rest = *reader;
    if (!reader_takes(&rest, "select") || !reader_take_name(&rest) || !reader_sees(&rest, "("))
        return false;
    reader_skip(&rest);
    return rest.at == rest.end && reader->host != HOST_SQL_ROUTINE;
}

void read_statement(struct outline_reader *reader)
{
    if (reader_sees(reader, "call perform truncate refresh") || is_call_alone(reader))
        add_whole(reader, SITE_ACTION);
    if (reader_takes(reader, "create"))
        read_definition(reader);
    else if (reader_takes(reader, "do"))
        read_routine(reader, true);
    else if (reader_takes(reader, "call"))
        read_all_values(reader);
    else if (reader_sees(reader, "execute"))
        add_whole(reader, SITE_HIDDEN);
    else if (reader_sees_query(reader) || reader_sees(reader, "perform ("))
        read_data_statement(reader);
}
