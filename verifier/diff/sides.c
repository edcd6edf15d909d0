#include "verifier/diff/sides.h"

#include "common/base/secret.h"
#include "common/os/file.h"
#include "verifier/diff/table_snapshots.h"
#include "verifier/sql/statements.h"
#include "verifier/sql/tables.h"

#define LONGEST_LABEL 48

/* A query on one line, cut short. */
static const char *label_for(struct arena *arena, const char *query)
{
    struct buffer label = {0};
    for (; *query && (label.size < LONGEST_LABEL || (*query & 0xc0) == 0x80); query++)
        if (!is_space(*query) || (label.size && label.data[label.size - 1] != ' '))
            buffer_add_char(&label, (char)(is_space(*query) ? ' ' : *query));
    buffer_add_text(&label, *query ? "…" : "");
    return arena_take(arena, &label);
}

static int single_query(const struct dialect *dialect, const char *script, struct arena *arena,
                        struct relation *out, struct error *err)
{
    struct sql_statements statements = {0};
    sql_split(arena, dialect, script, NULL, &statements);
    if (statements.count != 1 || !sql_is_query(dialect, statements.items[0].text))
        return FAIL(err, "Give one SELECT, and nothing else.", "it is %s",
                    statements.count > 1 ? "several statements, not one query" : "not a query");
    out->query = statements.items[0].text;
    struct buffer tokens = {0};
    const char *at = out->query;
    for (struct sql_token token; (token = sql_next(dialect, &at)).kind != SQL_END;
         buffer_add_char(&tokens, ' '))
        for (size_t i = 0; i < token.size; i++)
            buffer_add_char(&tokens,
                            (char)(token.kind == SQL_WORD ? to_lower(token.text[i]) : token.text[i]));
    out->identity = arena_take(arena, &tokens);
    return 0;
}

/* The table in "SELECT * FROM table" or "TABLE table", or NULL for any other query. */
static const char *whole_table_in(struct arena *arena, const struct dialect *dialect, const char *query)
{
    struct table_references references = {0};
    const char *at = query;
    struct sql_token first = sql_next(dialect, &at);
    if (sql_is(first, "table"))
        at = query = arena_printf(arena, "SELECT * FROM %s", at);
    else
        at = query;
    sql_find_tables(arena, dialect, query, &references);
    if (references.count != 1 || !sql_is(sql_next(dialect, &at), "select") ||
        !sql_is(sql_next(dialect, &at), "*") || !sql_is(sql_next(dialect, &at), "from") ||
        sql_next(dialect, &at).text != references.items[0].start)
        return NULL;
    at = references.items[0].end;
    struct sql_token rest = sql_next(dialect, &at);
    if (references.items[0].aliased) {
        if (sql_is(rest, "as"))
            sql_next(dialect, &at);
        rest = sql_next(dialect, &at);
    }
    return rest.kind == SQL_END || sql_is(rest, "order") ? references.items[0].name : NULL;
}

static int resolve_table(struct connection *connection, const char *name, struct arena *arena,
                         struct relation *out, struct error *err)
{
    *out = (struct relation){.label = name, .kind = SIDE_TABLE};
    if (connection_describe(connection, name, arena, &out->table, err) != 0)
        return -1;
    out->identity = out->table.identity;
    out->query = arena_printf(arena, "SELECT * FROM %s", out->table.sql_name);
    return 0;
}

static int resolve_query(struct connection *connection, const struct side_spec *side, const char *folder,
                         struct arena *arena, struct relation *out, struct error *err)
{
    const char *sql = side->query.text;
    *out = (struct relation){.label = side->query.in_file ? sql : label_for(arena, sql), .kind = SIDE_QUERY};
    if (side->query.in_file &&
        file_read_text(arena, path_join(arena, folder, side->query.text), LIMIT_RECORD_BYTES, &sql, err) != 0)
        return -1;
    if (single_query(connection->dialect, sql, arena, out, err) != 0)
        return -1;
    const char *whole = whole_table_in(arena, connection->dialect, out->query);
    struct table table;
    struct error ignored; /* it comes up again when the query runs */
    if (whole && connection_describe(connection, whole, arena, &table, &ignored) == 0)
        out->identity = table.identity;
    return 0;
}

static int resolve(struct connection *connection, const struct side_spec *side, const char *folder,
                   struct arena *arena, struct relation *out, struct error *err)
{
    if (side->kind == SIDE_TABLE)
        return resolve_table(connection, side->table, arena, out, err);
    return resolve_query(connection, side, folder, arena, out, err);
}

int side_blame(enum side side, const char *label, struct error *err)
{
    return FAIL_IN(err, "%s side (%s)", side_names[side], label);
}

const char *query_where(struct arena *arena, const char *query, const char *condition)
{
    return arena_printf(arena, "SELECT * FROM (%s\n) side WHERE %s", query, condition);
}

static int narrow(const struct dialect *dialect, const char *where, struct arena *arena,
                  struct relation *relation, struct error *err)
{
    if (where && relation->kind == SIDE_TABLE)
        relation->query = arena_printf(arena, "%s WHERE (%s\n)", relation->query, where);
    else if (where)
        relation->query = query_where(arena, relation->query, arena_printf(arena, "(%s\n)", where));
    struct sql_statements statements = {0};
    sql_split(arena, dialect, relation->query, NULL, &statements);
    if (statements.count != 1)
        return FAIL(err, "Give a condition, with no semicolon.", "the where condition ends the query early");
    return 0;
}

int relation_resolve(struct connection *connection, const char *text, const char *folder, const char *where,
                     struct arena *arena, struct relation *out, struct error *err)
{
    struct side_spec side = side_in_database(NULL, text);
    if (resolve(connection, &side, folder, arena, out, err) != 0)
        return -1;
    return narrow(connection->dialect, where, arena, out, err);
}

static int open_file(const struct sides_spec *spec, enum side side, struct arena *arena,
                     struct diff_input *input, struct error *err)
{
    const char *path = spec->sides[side].file.path;
    bool standard_input = spec->sides[side].file.standard_input;
    input->label = standard_input ? "standard input" : path;
    if (spec->where)
        return FAIL(err, "Filter the file first, or query it: duckdb: \"SELECT * FROM 'FILE'\".",
                    "--where is SQL, and cannot filter a file");
    struct csv_options options = spec->csv;
    options.keeps_unnamed = true;
    const char *located = standard_input ? path : path_join(arena, spec->folder, path);
    return files_open(located, &options, &input->cursor, err) == 0 ? 0 : -1;
}

int sides_resolve_one(const struct sides_spec *spec, enum side side, struct arena *arena, struct sides *out,
                      struct error *err)
{
    const struct side_spec *own = &spec->sides[side];
    struct diff_input *input = &out->inputs[side];
    struct relation *relation = &out->relations[side];
    if (own->kind == SIDE_FILE)
        return open_file(spec, side, arena, input, err);
    input->label = secret_hide(arena, own->url);
    out->connections[side] = spec->lent[side];
    out->is_lent[side] = spec->lent[side];
    if (!spec->lent[side] && connection_open(own->url, spec->folder, &out->connections[side], err) != 0)
        return -1;
    int status = resolve(out->connections[side], own, spec->folder, arena, relation, err);
    input->label = relation->label;
    input->primary_key = relation->table.primary_key;
    return status == 0 ? narrow(out->connections[side]->dialect, spec->where, arena, relation, err) : -1;
}

static int blame(const struct sides *sides, enum side side, struct error *err)
{
    return side_blame(side, sides->inputs[side].label, err);
}

int sides_resolve(const struct sides_spec *spec, struct arena *arena, struct sides *out, struct error *err)
{
    const struct side_spec *first = &spec->sides[INCREMENTAL], *second = &spec->sides[REBUILD];
    bool two_files = first->kind == SIDE_FILE && second->kind == SIDE_FILE;
    *out = (struct sides){0};
    if (two_files && first->file.standard_input && second->file.standard_input)
        return FAIL(err, "Save one side to a file, or use <(COMMAND).",
                    "only one side can be standard input");
    for (enum side side = 0; side < SIDES; side++)
        if (sides_resolve_one(spec, side, arena, out, err) != 0)
            return blame(out, side, err);

    struct connection **pair = out->connections;
    out->one_database =
        pair[INCREMENTAL] && pair[REBUILD] && text_same(pair[INCREMENTAL]->database, pair[REBUILD]->database);
    if (two_files)
        out->identical = text_same(first->file.path, second->file.path) ||
                         file_same(path_join(arena, spec->folder, first->file.path),
                                   path_join(arena, spec->folder, second->file.path));
    else
        out->identical = out->one_database &&
                         text_same(out->relations[INCREMENTAL].identity, out->relations[REBUILD].identity);
    return 0;
}

int sides_start(struct sides *sides, struct error *err)
{
    struct connection **pair = sides->connections;
    const char *queries[SIDES] = {sides->relations[INCREMENTAL].query, sides->relations[REBUILD].query};
    bool shares =
        sides->one_database && !sides->is_lent[INCREMENTAL] && pair[INCREMENTAL]->ops->share_snapshot;
    int outcome = shares ? pair[INCREMENTAL]->ops->share_snapshot(pair, queries, err) : 0;
    if (outcome != 0)
        return outcome < 0 ? -1 : blame(sides, (enum side)(outcome - 1), err);
    /* Both sides' snapshots are chosen first, so that little time lies between them. */
    for (enum side side = 0; side < SIDES; side++) {
        sides->inputs[side].connection = pair[side];
        sides->inputs[side].query = queries[side];
        if (pair[side] && table_snapshots_hold(&sides->inputs[side], pair[!side], err) != 0)
            return blame(sides, side, err);
    }
    for (enum side side = 0; side < SIDES; side++) {
        struct diff_input *input = &sides->inputs[side];
        if (pair[side] && connection_query(pair[side], input->query, &input->cursor, err) != 0)
            return blame(sides, side, err);
    }
    return 0;
}

int sides_open(const struct sides_spec *spec, struct arena *arena, struct sides *out, struct error *err)
{
    return sides_resolve(spec, arena, out, err) == 0 ? sides_start(out, err) : -1;
}

void sides_warn_if_identical(const struct sides *sides, struct arena *arena, struct diff_result *result)
{
    if (sides->identical)
        LIST_ADD(arena, &result->warnings,
                 arena_printf(arena,
                              "both sides are the same: %s is compared with itself, which proves nothing",
                              result->labels[REBUILD]));
}

void sides_close(struct sides *sides)
{
    for (enum side side = 0; side < SIDES; side++) {
        cursor_close(sides->inputs[side].cursor);
        if (!sides->is_lent[side])
            connection_close(sides->connections[side]);
        sides->inputs[side].cursor = NULL;
        sides->connections[side] = NULL;
    }
}
