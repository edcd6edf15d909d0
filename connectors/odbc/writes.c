/* Statements that change a sandbox, as the session's purpose asks. */
#include "connectors/odbc/internal.h"

int odbc_write(struct connection *base, const char *sql, struct error *err)
{
    struct odbc_connection *connection = (struct odbc_connection *)base;
    if (!base->sources.count || !connection->engine->check_refusal)
        return odbc_execute(base, sql, err);
    sent_transaction_add(&connection->sent, base, sql);
    if (odbc_execute(base, sql, err) == 0)
        return 0;
    if (base->failure == FAILURE_CONSTRAINT)
        connection->engine->check_refusal(connection, err);
    base->rows_written = 0;
    return -1;
}

static int execute_in_turn(struct connection *connection, const struct strings *statements, struct error *err)
{
    LIST_EACH (statement, statements)
        if (odbc_execute(connection, *statement, err) != 0)
            return -1;
    return 0;
}

static int load_between(struct connection *connection, const struct silence *silence,
                        const struct strings *statements, struct error *err)
{
    struct error later;
    if (execute_in_turn(connection, &silence->begin, err) != 0)
        return -1;
    if (connection_execute_each(connection, statements, err) == 0)
        return execute_in_turn(connection, &silence->end, err);
    enum connection_failure failure = connection->failure;
    if (execute_in_turn(connection, &silence->end, &later) == 0)
        connection->failure = failure;
    return -1;
}

int odbc_write_all(struct connection *base, const struct strings *statements, struct error *err)
{
    const struct odbc_engine *engine = ((struct odbc_connection *)base)->engine;
    if (base->purpose != PURPOSE_LOAD || !engine->silence)
        return connection_execute_each(base, statements, err);
    struct arena arena = {0};
    struct silence silence = {0};
    int status = engine->silence(base, &arena, &silence, err);
    if (status == 0 && engine->definitions_commit) {
        status = load_between(base, &silence, statements, err);
    } else if (status == 0) {
        struct strings all = silence_around(&silence, statements, &arena);
        status = connection_execute_each(base, &all, err);
    }
    arena_free(&arena);
    return status;
}

/* Of an engine that is not known, only these are sure to be one step. */
static bool is_plain(const struct dialect *dialect, const char *sql)
{
    static const char *const plain[] = {"select",   "with",     "insert", "update", "delete",
                                        "merge",    "create",   "drop",   "alter",  "set",
                                        "truncate", "rollback", "start",  "commit", NULL};
    struct sql_token first = sql_next(dialect, &sql), second = sql_next(dialect, &sql);
    if (sql_is_any(first, plain))
        return true;
    return sql_is(first, "begin") && (second.kind == SQL_END || sql_is(second, "transaction") ||
                                      sql_is(second, "tran") || sql_is(second, "work"));
}

int odbc_write_with_cut(struct connection *base, const char *sql, struct inner_commits *commits,
                        struct error *err)
{
    const struct odbc_engine *engine = ((struct odbc_connection *)base)->engine;
    *commits = (struct inner_commits){.cut_after = commits->cut_after};
    if (engine->execute_with_cut)
        return engine->execute_with_cut(base, sql, commits, err);
    if (!engine->lacks_procedures && !is_plain(base->dialect, sql))
        commits->hidden =
            "the job runs a procedure or a block, and commits inside it cannot be seen on this engine";
    return connection_execute(base, sql, err);
}
