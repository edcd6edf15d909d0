/* Counting, and stopping at, the commits inside a MariaDB procedure or compound statement, where each write
 * outside a transaction commits by itself.
 *
 * The sandbox's copy of the code gets a hook after each statement that can commit. The hook counts down in a
 * variable of the session, and at zero the session kills itself, which no handler can catch. It is a bare IF,
 * so it leaves ROW_COUNT() as it was.
 *
 * It stops at a function that writes, a handler that is one write, and a change of autocommit. */
#include "connectors/odbc/internal.h"

#include <stdlib.h>

#define COMMITS_LEFT "@lockstep_commits_left"
#define NEVER_ZERO 1000000000L
#define COUNT_DOWN                                                                                           \
    "IF (" COMMITS_LEFT " := " COMMITS_LEFT " - 1) = 0 THEN KILL CONNECTION CONNECTION_ID(); END IF;"

static const char after_rows[] = " IF @@in_transaction = 0 AND ROW_COUNT() <> 0 THEN " COUNT_DOWN " END IF;";
static const char after_commit[] = " IF @@in_transaction = 0 THEN " COUNT_DOWN " END IF;";
static const char before_start[] = "IF @@in_transaction THEN COMMIT; " COUNT_DOWN " END IF; ";

static const char routines_sql[] =
    "SELECT routine_type, routine_name, routine_definition, @@in_transaction AS is_open "
    "FROM information_schema.routines WHERE routine_schema = DATABASE() "
    "AND LOCATE('" COMMITS_LEFT "', routine_definition) = 0";
enum { ROUTINE_TYPE, ROUTINE_NAME, ROUTINE_BODY, IN_TRANSACTION };
enum { SHOWN_MODE = 1, SHOWN_DEFINITION };

static const char not_hooked[] = "the job may commit inside a routine that could not be prepared for a crash";

static const char *const row_writes[] = {"insert", "update", "delete", "replace", "load", NULL};
static const char *const commits[] = {"commit", "truncate", "create",  "drop",
                                      "alter",  "rename",   "execute", NULL};
static const char *const before_statements[] = {";",  "begin", "atomic", "then", "else",
                                                "do", "loop",  "repeat", NULL};

bool mariadb_starts_compound(struct sql_token first)
{
    return sql_is_any(first, (const char *const[]){"if", "case", "loop", "while", "repeat", "for", NULL});
}

struct hooked {
    const char *sql;
    bool writes, ends_transactions;
};

/* The hook to follow a statement that starts so, or NULL. INSERT, REPLACE and TRUNCATE are functions too. */
static const char *hook_for(const struct dialect *dialect, struct sql_token first, const char *rest)
{
    struct sql_token second = sql_next(dialect, &rest);
    if (sql_is(second, "(") || sql_is(second, "temporary"))
        return NULL;
    if (sql_is_any(first, row_writes))
        return after_rows;
    return sql_is_any(first, commits) ? after_commit : NULL;
}

static struct hooked add_hooks(const struct dialect *dialect, const char *sql, struct arena *arena,
                               const char **hidden)
{
    struct hooked hooked = {0};
    struct buffer out = {0};
    struct sql_token before = {SQL_END}, token;
    const char *copied_to = sql, *pending = NULL;
    bool in_handler = false;
    for (; (token = sql_next(dialect, &sql)).kind != SQL_END; before = token) {
        const char *hook = hook_for(dialect, token, sql);
        bool starts_statement = !pending && sql_is_any(before, before_statements);
        in_handler = sql_is(token, "handler") || (in_handler && !sql_is_any(token, before_statements));
        if ((in_handler && hook) || sql_is(token, "autocommit"))
            *hidden = not_hooked;
        buffer_add(&out, copied_to, (size_t)(token.text - copied_to));
        copied_to = token.text;
        if (starts_statement && sql_is(token, "start")) {
            buffer_add_text(&out, before_start);
            hooked.ends_transactions = true;
        } else if (starts_statement && hook) {
            pending = hook;
            hooked.writes = true;
            hooked.ends_transactions |= hook == after_commit;
        } else if (pending && sql_is(token, ";")) {
            buffer_printf(&out, ";%s", pending);
            copied_to = sql;
            pending = NULL;
        }
    }
    buffer_add_text(&out, copied_to);
    hooked.sql = arena_take(arena, &out);
    return hooked;
}

/* In a definition as the server prints it, the body follows the parameters and the characteristics. */
static const char *find_body(const struct dialect *dialect, const char *definition)
{
    static const char *const characteristics[] = {
        "language", "sql",  "not",      "deterministic", "contains", "no",      "reads",
        "modifies", "data", "security", "definer",       "invoker",  "comment", NULL};
    struct sql_token token;
    size_t depth = 0;
    while ((token = sql_next(dialect, &definition)).kind != SQL_END) {
        depth += sql_is(token, "(");
        if (sql_is(token, ")") && --depth == 0)
            break;
    }
    do
        token = sql_next(dialect, &definition);
    while (token.kind == SQL_STRING || sql_is_any(token, characteristics));
    return token.text;
}

static struct hooked hook_body(const struct dialect *dialect, const char *body, struct arena *arena,
                               const char **hidden)
{
    return add_hooks(dialect, arena_printf(arena, "BEGIN %s\n; END", body), arena, hidden);
}

static int hook_procedure(struct connection *connection, const char *name, struct arena *arena,
                          const char **hidden, struct error *err)
{
    const struct dialect *dialect = connection->dialect;
    struct rows shown;
    if (connection_fetch(
            connection, arena_printf(arena, "SHOW CREATE PROCEDURE %s", sql_quote_name(arena, dialect, name)),
            arena, &shown, err) != 0 ||
        !rows_text(&shown, 0, SHOWN_DEFINITION))
        return -1;
    const char *head = rows_text(&shown, 0, SHOWN_DEFINITION) + strlen("CREATE"),
               *body = find_body(dialect, head);
    struct strings statements = {0};
    mariadb_add_in_mode(arena, &statements, rows_text(&shown, 0, SHOWN_MODE),
                        arena_printf(arena, "CREATE OR REPLACE%.*s%s", (int)(body - head), head,
                                     hook_body(dialect, body, arena, hidden).sql));
    int status = 0;
    LIST_EACH (statement, &statements)
        status |= odbc_execute(connection, *statement, err);
    return status;
}

/* Replacing a procedure would commit an open transaction; but inside one, only some statements commit. */
static void hook_routines(struct connection *connection, struct arena *arena, const char **hidden)
{
    struct rows routines = {0};
    struct error ignored;
    if (connection_fetch(connection, routines_sql, arena, &routines, &ignored) != 0)
        *hidden = not_hooked;
    for (size_t i = 0; i < routines.count; i++) {
        const char *body = rows_text(&routines, i, ROUTINE_BODY);
        struct hooked hooked = hook_body(connection->dialect, body, arena, hidden);
        bool is_procedure = text_same(rows_text(&routines, i, ROUTINE_TYPE), "PROCEDURE");
        bool stays_unhooked;
        if (rows_integer(&routines, i, IN_TRANSACTION))
            stays_unhooked = hooked.ends_transactions;
        else if (!is_procedure)
            stays_unhooked = hooked.writes;
        else
            stays_unhooked = (hooked.writes || hooked.ends_transactions) &&
                             hook_procedure(connection, rows_text(&routines, i, ROUTINE_NAME), arena, hidden,
                                            &ignored) != 0;
        if (stays_unhooked)
            *hidden = not_hooked;
    }
}

static int execute_counted(struct connection *connection, const char *sql, struct arena *arena,
                           struct inner_commits *inner, struct error *err)
{
    long allowed = inner->cut_after ? (long)inner->cut_after : NEVER_ZERO;
    struct rows left = {0};
    struct error ignored;
    hook_routines(connection, arena, &inner->hidden);
    if (odbc_execute(connection, arena_printf(arena, "SET " COMMITS_LEFT " = %ld", allowed), err) != 0)
        return -1;
    int status =
        odbc_execute(connection, add_hooks(connection->dialect, sql, arena, &inner->hidden).sql, err);
    if (status != 0 && inner->cut_after && text_mentions(err->message, "Connection was killed")) {
        inner->seen = inner->cut_after;
        inner->cut = true;
        return 0;
    }
    enum connection_failure failure = connection->failure;
    if (connection_fetch(connection, "SELECT " COMMITS_LEFT " + 0 AS n", arena, &left, &ignored) == 0)
        inner->seen = (size_t)(allowed - rows_integer(&left, 0, 0));
    /* A trigger may call a procedure during a later statement. */
    odbc_execute(connection, "SET " COMMITS_LEFT " = NULL", &ignored);
    connection->failure = failure;
    return status;
}

int mariadb_execute_with_cut(struct connection *connection, const char *sql, struct inner_commits *inner,
                             struct error *err)
{
    const char *at = sql;
    struct sql_token first = sql_next(connection->dialect, &at), second = sql_next(connection->dialect, &at);
    bool is_block = mariadb_starts_compound(first) || (sql_is(first, "begin") && sql_is(second, "not"));
    if (!is_block && !sql_is(first, "call") && !sql_is(first, "execute"))
        return connection_execute(connection, sql, err);
    struct arena arena = {0};
    int status = execute_counted(connection, sql, &arena, inner, err);
    arena_free(&arena);
    return status;
}
