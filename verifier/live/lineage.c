#include "verifier/live/lineage.h"

#include "verifier/sql/statements.h"
#include "verifier/sql/tables.h"
#include "verifier/sql/words.h"

bool found_contains(const struct found_tables *tables, const struct table *table)
{
    LIST_EACH (known, tables)
        if (text_same(known->table.identity, table->identity))
            return true;
    return false;
}

/* Returns 1 if there is such a table, 0 if not, or -1. */
static int add_table(const struct lineage *lineage, const char *name, struct found_tables *out)
{
    struct connection *connection = lineage->definitions->connection;
    struct found_table found = {name};
    if (connection_describe(connection, name, lineage->definitions->arena, &found.table, lineage->err) != 0)
        return connection->ops->recover ? connection->ops->recover(connection, lineage->err) : 0;
    if (!found_contains(out, &found.table))
        LIST_ADD(lineage->definitions->arena, out, found);
    return 1;
}

int lineage_add_named(const struct lineage *lineage, const char *name, struct found_tables *out)
{
    return add_table(lineage, name, out) < 0 ? -1 : 0;
}

struct text {
    const char *sql;
    struct strings search_path; /* that it sets, or that the routine around it does */
};

struct texts {
    LIST_FIELDS(struct text);
};

static int add_in_path(const struct lineage *lineage, const struct text *text, const char *name,
                       struct found_tables *out)
{
    if (!text->search_path.count || strchr(name, '.'))
        return lineage_add_named(lineage, name, out);
    int found = 0;
    for (size_t i = 0; !found && i < text->search_path.count; i++)
        found = add_table(
            lineage, arena_printf(lineage->definitions->arena, "%s.%s", text->search_path.items[i], name),
            out);
    return MIN_OF(found, 0);
}

static struct strings search_path_in(struct arena *arena, const struct dialect *dialect, const char *sql)
{
    struct strings schemas = {0};
    struct sql_token token;
    do
        token = sql_next(dialect, &sql);
    while (token.kind != SQL_END && !sql_is(token, "search_path"));
    for (token = sql_next(dialect, &sql); sql_is(token, "to") || sql_is(token, "=") || sql_is(token, ",");
         token = sql_next(dialect, &sql)) {
        struct sql_token schema = sql_next(dialect, &sql);
        const char *name = sql_unquote(arena, schema);
        LIST_ADD(arena, &schemas, schema.kind == SQL_WORD ? name : sql_quote_name(arena, dialect, name));
    }
    return schemas;
}

static void add_text(const struct lineage *lineage, struct text text, struct texts *out)
{
    struct arena *arena = lineage->definitions->arena;
    LIST_EACH (known, out)
        if (text_same(known->sql, text.sql))
            return;
    struct strings own = search_path_in(arena, lineage->definitions->connection->dialect, text.sql);
    if (own.count)
        text.search_path = own;
    LIST_ADD(arena, out, text);
}

static void add_definitions_used(const struct lineage *lineage, const char *sql, struct texts *out)
{
    struct arena *arena = lineage->definitions->arena;
    const struct dialect *dialect = lineage->definitions->connection->dialect;
    struct table_references references = {0};
    struct strings names[] = {[DEFINITION_VIEW] = {0}, [DEFINITION_ROUTINE] = {0}};
    sql_find_tables(arena, dialect, sql, &references);
    LIST_EACH (reference, &references)
        LIST_ADD(arena, &names[DEFINITION_VIEW], reference->name);
    sql_find_calls(arena, dialect, sql, &names[DEFINITION_ROUTINE]);
    LIST_EACH (definition, &lineage->reached)
        LIST_EACH (name, &names[(*definition)->kind])
            if (definition_is_named(lineage->definitions, *definition, *name))
                add_text(lineage, (struct text){(*definition)->text}, out);
}

/* A routine's body, and SQL that it runs from a string. */
static void add_inner_texts(const struct lineage *lineage, struct text text, struct texts *out)
{
    struct arena *arena = lineage->definitions->arena;
    struct sql_token before = {0}, token;
    for (; (token = sql_next(lineage->definitions->connection->dialect, &text.sql)).kind != SQL_END;
         before = token) {
        const char *inner = sql_body_of(arena, token);
        if (!inner && token.kind == SQL_STRING && sql_is(before, "execute"))
            inner = sql_unquote(arena, token);
        if (inner)
            add_text(lineage, (struct text){inner, text.search_path}, out);
    }
}

/* Some SQL, and then all that it leads to. */
static struct texts texts_behind(const struct lineage *lineage, const char *sql)
{
    struct texts texts = {0};
    add_text(lineage, (struct text){sql}, &texts);
    for (size_t i = 0; i < texts.count; i++) {
        add_definitions_used(lineage, texts.items[i].sql, &texts);
        add_inner_texts(lineage, texts.items[i], &texts);
    }
    return texts;
}

int lineage_add_read(const struct lineage *lineage, const char *sql, struct found_tables *out)
{
    struct texts texts = texts_behind(lineage, sql);
    LIST_EACH (text, &texts) {
        struct table_references references = {0};
        sql_find_tables(lineage->definitions->arena, lineage->definitions->connection->dialect, text->sql,
                        &references);
        LIST_EACH (reference, &references)
            if (add_in_path(lineage, text, reference->name, out) != 0)
                return -1;
    }
    return 0;
}

int lineage_add_written(const struct lineage *lineage, const char *sql, struct found_tables *out)
{
    struct texts texts = texts_behind(lineage, sql);
    LIST_EACH (text, &texts) {
        struct strings names = {0};
        sql_find_written(lineage->definitions->arena, lineage->definitions->connection->dialect, text->sql,
                         &names);
        LIST_EACH (name, &names)
            if (add_in_path(lineage, text, *name, out) != 0)
                return -1;
    }
    return 0;
}

int lineage_add_written_by_triggers(const struct lineage *lineage, const struct found_tables *tables,
                                    struct found_tables *out)
{
    LIST_EACH (each, &lineage->reached) {
        const struct definition *definition = *each;
        LIST_EACH (table, tables) {
            bool fires = definition->kind == DEFINITION_TRIGGER &&
                         definition_is_named(lineage->definitions, definition, table->name);
            if (fires && lineage_add_written(lineage, definition->text, out) != 0)
                return -1;
        }
    }
    return 0;
}

static const char *bare_name(const struct lineage *lineage, const char *name)
{
    return sql_bare_name(lineage->definitions->arena, lineage->definitions->connection->dialect, name);
}

static struct strings bare_names_read(const struct lineage *lineage, const char *sql)
{
    struct arena *arena = lineage->definitions->arena;
    struct texts texts = texts_behind(lineage, sql);
    struct strings names = {0};
    LIST_EACH (text, &texts) {
        struct table_references references = {0};
        sql_find_tables(arena, lineage->definitions->connection->dialect, text->sql, &references);
        LIST_EACH (reference, &references)
            strings_add_once(arena, &names, bare_name(lineage, reference->name));
    }
    return names;
}

static void add_flows(const struct lineage *lineage, const char *statement, struct flows *out)
{
    struct arena *arena = lineage->definitions->arena;
    struct strings written = {0};
    sql_find_written(arena, lineage->definitions->connection->dialect, statement, &written);
    if (!written.count)
        return;
    struct strings read = bare_names_read(lineage, statement);
    LIST_EACH (to, &written)
        LIST_EACH (from, &read)
            LIST_ADD(arena, out, (struct flow){*from, bare_name(lineage, *to)});
}

/* It splits at every semicolon, so that the statements of a block stand alone. */
struct flows lineage_flows(const struct lineage *lineage, const char *script)
{
    struct texts texts = texts_behind(lineage, script);
    struct flows flows = {0};
    LIST_EACH (text, &texts) {
        for (const char *start = text->sql, *at = start; *start;) {
            struct sql_token token = sql_next(lineage->definitions->connection->dialect, &at);
            if (token.kind != SQL_END && !sql_is(token, ";"))
                continue;
            add_flows(lineage, arena_copy(lineage->definitions->arena, start, (size_t)(at - start)), &flows);
            start = token.kind == SQL_END ? "" : at;
        }
    }
    return flows;
}

struct strings lineage_upstream(const struct lineage *lineage, const struct flows *flows, const char *query)
{
    struct strings names = bare_names_read(lineage, query);
    for (size_t i = 0; i < names.count; i++)
        LIST_EACH (flow, flows)
            if (text_same_name(flow->to, names.items[i]) && names_find(&names, flow->from) == NOT_FOUND)
                LIST_ADD(lineage->definitions->arena, &names, flow->from);
    return names;
}
