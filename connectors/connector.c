#include "connectors/connector.h"

#include "common/base/memory.h"
#include "common/base/secret.h"
#include "common/os/interrupt.h"

#include <stdio.h>

void *connection_new(size_t size, const struct connection_ops *ops, const struct dialect *dialect,
                     enum connection_purpose purpose)
{
    struct connection *connection = memory_zeroed(1, size);
    *connection = (struct connection){.ops = ops, .dialect = dialect, .purpose = purpose, .database = ""};
    return connection;
}

int connection_open(const char *url, const char *folder, struct connection **out, struct error *err)
{
    const struct connector *connector;
    *out = NULL;
    if (connector_require(url, &connector, err) == 0 && connector->connect(url, folder, out, err) == 0) {
        (*out)->url = arena_text(&(*out)->arena, url);
        return 0;
    }
    secret_scrub(err, url);
    return -1;
}

void connection_close(struct connection *connection)
{
    if (!connection)
        return;
    connection->ops->close(connection);
    arena_free(&connection->arena);
    free(connection);
}

int connection_check_wanted(struct connection *connection, struct error *err)
{
    if (interrupt_check(err) != 0) {
        connection->failure = FAILURE_LINK;
        return -1;
    }
    if (!connection->deadline || clock_elapsed() < connection->deadline)
        return 0;
    connection->failure = FAILURE_STATEMENT;
    return FAIL(err, "Raise `timeout` in the project file if it needs longer.", "the statement timed out");
}

int connection_query(struct connection *connection, const char *sql, struct cursor **out, struct error *err)
{
    *out = NULL;
    connection->failure = FAILURE_STATEMENT;
    return connection->ops->query(connection, sql, out, err);
}

int connection_fetch_by_cursor(struct connection *connection, const char *sql, struct arena *arena,
                               struct rows *out, struct error *err)
{
    struct cursor *cursor;
    if (connection_query(connection, sql, &cursor, err) != 0)
        return -1;
    int status = rows_collect(arena, cursor, out, err);
    cursor_close(cursor);
    return status;
}

int connection_fetch(struct connection *connection, const char *sql, struct arena *arena, struct rows *out,
                     struct error *err)
{
    connection->failure = FAILURE_STATEMENT;
    return connection->ops->fetch ? connection->ops->fetch(connection, sql, arena, out, err)
                                  : connection_fetch_by_cursor(connection, sql, arena, out, err);
}

static int begin_writing(struct connection *connection, struct error *err)
{
    connection->failure = FAILURE_STATEMENT;
    connection->rows_written = 0;
    return connection->purpose == PURPOSE_READ ? FAIL(err, NULL, "a live database is only ever read") : 0;
}

int connection_execute(struct connection *connection, const char *sql, struct error *err)
{
    return begin_writing(connection, err) == 0 ? connection->ops->execute(connection, sql, err) : -1;
}

int connection_execute_each(struct connection *connection, const struct strings *statements,
                            struct error *err)
{
    if (connection_execute(connection, connection->dialect->begin, err) != 0)
        return -1;
    int status = 0;
    for (size_t i = 0; status == 0 && i < statements->count; i++)
        status = connection_execute(connection, statements->items[i], err);
    if (status == 0 && connection_execute(connection, "COMMIT", err) == 0)
        return 0;
    enum connection_failure failure = connection->failure;
    struct error ignored;
    if (!connection->ops->in_transaction || connection->ops->in_transaction(connection))
        connection_execute(connection, "ROLLBACK", &ignored);
    connection->failure = failure;
    return -1;
}

int connection_execute_all(struct connection *connection, const struct strings *statements, struct error *err)
{
    if (begin_writing(connection, err) != 0)
        return -1;
    if (connection->ops->execute_all)
        return connection->ops->execute_all(connection, statements, err);
    return connection_execute_each(connection, statements, err);
}

/* Reads a.b."c d". Returns false if the text is anything else. */
static bool parse_name(struct arena *arena, const struct dialect *dialect, const char *text, bool fold,
                       struct table_name *name)
{
    struct sql_token token;
    do {
        token = sql_next(dialect, &text);
        if ((token.kind != SQL_WORD && token.kind != SQL_NAME) || name->count == COUNT_OF(name->parts))
            return false;
        char *part = arena_text(arena, sql_unquote(arena, token));
        for (char *c = part; fold && token.kind == SQL_WORD && *c; c++)
            *c = dialect->fold_name(*c);
        name->parts[name->count++] = part;
    } while (*text == '.' && text++);
    return !*text;
}

static int describe_as(struct connection *connection, struct table_name *name, struct arena *arena,
                       struct table *out, struct error *err)
{
    struct buffer sql = {0};
    for (size_t i = 0; i < name->count; i++) {
        buffer_add_text(&sql, i ? "." : "");
        sql_add_name(&sql, connection->dialect, name->parts[i]);
    }
    name->sql = arena_take(arena, &sql);
    *out = (struct table){.sql_name = name->sql, .identity = name->sql};
    return connection->ops->describe(connection, name, arena, out, err);
}

int connection_describe(struct connection *connection, const char *name, struct arena *arena,
                        struct table *out, struct error *err)
{
    const struct dialect *dialect = connection->dialect;
    struct table_name folded = {0}, exact = {0}, whole = {.parts = {name}, .count = 1};
    int found = 0;
    connection->failure = FAILURE_STATEMENT;
    if (dialect->fold_name && parse_name(arena, dialect, name, true, &folded))
        found = describe_as(connection, &folded, arena, out, err);
    if (!found && parse_name(arena, dialect, name, false, &exact))
        found = describe_as(connection, &exact, arena, out, err);
    if (!found && *name)
        found = describe_as(connection, &whole, arena, out, err);
    if (found)
        return found < 0 ? -1 : 0;

    struct strings tables = {0};
    const char *nearest = connection->ops->list_tables(connection, arena, &tables, err) == 0
                              ? text_nearest(name, &tables)
                              : NULL;
    error_set(err, "Check its name and schema, or give a query that starts with SELECT or WITH.",
              "there is no table named %s", name);
    if (nearest)
        error_hint(err, "Did you mean %s?", nearest);
    return -1;
}

int connection_find_snapshot(struct connection *connection, const char *name, struct table_snapshot *out,
                             struct error *err)
{
    struct table_name parsed = {0};
    *out = (struct table_snapshot){0};
    if (!connection->ops->find_snapshot ||
        !parse_name(&connection->arena, connection->dialect, name, false, &parsed))
        return 0;
    return connection->ops->find_snapshot(connection, &parsed, &connection->arena, out, err);
}

void connection_withhold_values(struct error *err)
{
    if (*err->speaker)
        error_set(err, "Run it without --no-values to see the text.",
                  "%s raised an error, whose text is withheld", err->speaker);
    *err->detail = '\0';
}
