#include "common/interrupt.h"
#include "connectors/postgres/internal.h"

#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#define DEFAULT_CONNECT_SECONDS 20
#define GOODBYE_MS 2000

/* These change only how values are printed. TimeZone stays, since it changes what a query computes,
 * and so does the day-month order in DateStyle. */
#define OUTPUT_SETTINGS(scope)                                                                               \
    "SET " scope " DateStyle = ISO; SET " scope " IntervalStyle = postgres; SET " scope                      \
    " extra_float_digits = 3; "                                                                              \
    "SET " scope " bytea_output = hex; "

const struct dialect postgres_dialect = {
    .name_quote = '"',
    .fold_name = to_lower,
    .dollar_quotes = true,
    .boolean_literals = true,
    .bytes_before = "decode('",
    .bytes_after = "', 'hex')",
    .instant_before = "TIMESTAMPTZ ",
    .write_identity = " OVERRIDING SYSTEM VALUE",
    .begin = "BEGIN",
    .checks = &(const struct check_dialect){.as_text = "CAST(@ AS text)",
                                            .as_double = "CAST(@ AS float8)",
                                            .row = "ROW(@)",
                                            .matches = {"(", " ~ ", ")"},
                                            .hash = "(hashtext(@) & 65535)",
                                            .most_columns = 1664},
    .after_bulk_load = "VACUUM ANALYZE",
    .script =
        &(const struct script_dialect){
            .client = "psql -v ON_ERROR_STOP=1",
            .start = "SET client_encoding = 'UTF8';\nBEGIN;\nSET LOCAL extra_float_digits = 3;\n"
                     "SET LOCAL IntervalStyle = postgres;\nLOCK TABLE @ IN SHARE ROW EXCLUSIVE MODE;",
            .exact_text = "quote_nullable(@::text)",
            .joining = {"(", " || ", ") COLLATE \"C\""},
            .or_roll_back = "",
            .drop_temporary = "DROP TABLE pg_temp.@",
            .quoted_numbers = true,
        },
};

static int link_failed(struct postgres_connection *connection, struct error *err)
{
    const char *message = PQerrorMessage(connection->link);
    connection->base.failure = FAILURE_LINK;
    return FAIL(err, "Check the server and the network, then run it again.",
                "the connection to PostgreSQL was lost: %.*s", (int)strcspn(message, "\n"), message);
}

static int statement_failed(struct postgres_connection *connection, const PGresult *result, struct error *err)
{
    const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE),
               *hint = PQresultErrorField(result, PG_DIAG_MESSAGE_HINT);
    const char *detail = PQresultErrorField(result, PG_DIAG_MESSAGE_DETAIL),
               *context = PQresultErrorField(result, PG_DIAG_CONTEXT);
    if (!state)
        return link_failed(connection, err);
    bool server = text_starts(state, "08") || text_starts(state, "53") || text_starts(state, "57P") ||
                  text_starts(state, "58");
    /* An error inside a trigger has a context that names the function. */
    bool refused =
        (text_starts(state, "22") || text_starts(state, "23")) && !(context && strstr(context, "function"));
    connection->base.failure = server ? FAILURE_LINK : refused ? FAILURE_CONSTRAINT : FAILURE_STATEMENT;
    connection->lock_timed_out = text_same(state, "55P03");
    error_set(err,
              hint     ? hint
              : server ? "Check the server's log, then run it again."
                       : "Run the SQL in psql to see more.",
              "PostgreSQL says: %s", PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY));
    error_detail(err, "%s%s%s", detail ? detail : "", detail && context ? "\n" : "", context ? context : "");
    return -1;
}

void postgres_cancel(struct postgres_connection *connection)
{
    PGconn *link = connection->link;
    char ignored[256], *row;
    if (PQtransactionStatus(link) != PQTRANS_ACTIVE)
        return;
    /* Closing the socket would leave the query running. */
    PGcancel *cancel = PQgetCancel(link);
    PQcancel(cancel, ignored, sizeof ignored);
    PQfreeCancel(cancel);
    int64_t deadline = clock_elapsed() + GOODBYE_MS * MILLISECOND;
    while (clock_elapsed() < deadline && PQconsumeInput(link)) {
        PGresult *result = PQisBusy(link) ? NULL : PQgetResult(link);
        ExecStatusType status = PQresultStatus(result);
        int size = 0;
        if (PQtransactionStatus(link) != PQTRANS_ACTIVE && !result)
            return;
        PQclear(result);
        if (status == PGRES_COPY_IN)
            PQputCopyEnd(link, "no data");
        while (status == PGRES_COPY_OUT && (size = PQgetCopyData(link, &row, 1)) > 0)
            PQfreemem(row);
        if (size == 0)
            poll(&(struct pollfd){.fd = PQsocket(link), .events = POLLIN}, 1, 1);
    }
}

int postgres_await(struct postgres_connection *connection, int64_t gather, struct error *err)
{
    struct pollfd socket = {.fd = PQsocket(connection->link), .events = POLLIN};
    if (gather && poll(&socket, 1, 0) == 0)
        clock_sleep(gather);
    do {
        if (connection_check_wanted(&connection->base, err) != 0 ||
            (connection->cursor && cursor_check_wanted(connection->cursor, err) != 0)) {
            postgres_cancel(connection);
            return -1;
        }
    } while (socket.fd >= 0 && poll(&socket, 1, INTERRUPT_POLL_MS) <= 0);
    return PQconsumeInput(connection->link) ? 0 : link_failed(connection, err);
}

int postgres_finish(struct postgres_connection *connection, int sent, PGresult **result, struct error *err)
{
    PGresult *last = NULL;
    struct error later;
    int status = sent ? 0 : link_failed(connection, err);
    connection->lock_timed_out = false;
    while (sent) {
        if (PQisBusy(connection->link)) {
            /* A server that ends the session says why first, and that is the message to keep. */
            if (postgres_await(connection, 0, status == 0 ? err : &later) == 0)
                continue;
            status = -1;
            break;
        }
        PGresult *next = PQgetResult(connection->link);
        if (!next)
            break;
        PQclear(last);
        last = next;
        ExecStatusType outcome = PQresultStatus(last);
        if (outcome == PGRES_COPY_OUT && result)
            break;
        if (outcome == PGRES_COPY_IN || outcome == PGRES_COPY_OUT || outcome == PGRES_COPY_BOTH) {
            postgres_cancel(connection);
            status = FAIL(err, "Use INSERT; pg_dump writes that with --inserts.",
                          "COPY from or to the client cannot run here");
            break;
        }
        if (status == 0 && outcome != PGRES_COMMAND_OK && outcome != PGRES_TUPLES_OK &&
            outcome != PGRES_EMPTY_QUERY)
            status = statement_failed(connection, last, err);
    }
    if (status == 0 && !last)
        status = link_failed(connection, err);
    if (result)
        *result = status == 0 ? last : NULL;
    if (!result || status != 0)
        PQclear(last);
    return status;
}

int postgres_run(struct postgres_connection *connection, const char *sql, PGresult **result,
                 struct error *err)
{
    return postgres_finish(connection, PQsendQuery(connection->link, sql), result, err);
}

int postgres_ask(struct postgres_connection *connection, const char *sql, const char *parameter,
                 struct arena *arena, struct rows *out, struct error *err)
{
    PGresult *result;
    int sent = PQsendQueryParams(connection->link, sql, parameter != NULL, NULL, &parameter, NULL, NULL, 0);
    if (postgres_finish(connection, sent, &result, err) != 0)
        return -1;
    *out = (struct rows){.width = (size_t)PQnfields(result)};
    for (int row = 0; row < PQntuples(result); row++) {
        struct value *cells = ARENA_ARRAY(arena, struct value, out->width);
        for (int i = 0; i < PQnfields(result); i++)
            cells[i] = value_of_text(
                PQgetisnull(result, row, i) ? NULL : arena_text(arena, PQgetvalue(result, row, i)));
        LIST_ADD(arena, out, cells);
    }
    PQclear(result);
    return 0;
}

/* The settings are local to the transaction, so that nothing stays behind on a pooled connection.
 * With row_security off, rows that a policy would hide are an error. */
int postgres_begin_reading(struct postgres_connection *connection, const char *isolation, struct error *err)
{
    const char *sql = arena_printf(
        &connection->base.arena,
        "%sBEGIN ISOLATION LEVEL %s READ ONLY; " OUTPUT_SETTINGS(
            "LOCAL") "SET LOCAL row_security = off; SET LOCAL idle_in_transaction_session_timeout = 0",
        PQtransactionStatus(connection->link) == PQTRANS_IDLE ? "" : "ROLLBACK; ", isolation);
    connection->keeps_snapshot = text_same(isolation, "REPEATABLE READ");
    return postgres_run(connection, sql, NULL, err);
}

static int execute(struct connection *base, const char *sql, struct error *err)
{
    return postgres_run((struct postgres_connection *)base, sql, NULL, err);
}

static int recover(struct connection *base, struct error *err)
{
    return base->purpose == PURPOSE_READ
               ? postgres_begin_reading((struct postgres_connection *)base, "READ COMMITTED", err)
               : 0;
}

static bool in_transaction(struct connection *base)
{
    return PQtransactionStatus(((struct postgres_connection *)base)->link) != PQTRANS_IDLE;
}

static void close_connection(struct connection *base)
{
    PGconn *link = ((struct postgres_connection *)base)->link;
    /* In a sandbox the next step must find the session gone, with its locks. The server closes the
     * socket only then. */
    int socket = base->purpose != PURPOSE_READ && PQstatus(link) == CONNECTION_OK
                     ? fcntl(PQsocket(link), F_DUPFD_CLOEXEC, 0)
                     : -1;
    char ignored[256];
    PQfinish(link);
    if (socket < 0)
        return;
    while (poll(&(struct pollfd){.fd = socket, .events = POLLIN}, 1, GOODBYE_MS) > 0 &&
           read(socket, ignored, sizeof ignored) > 0)
        continue;
    close(socket);
}

static void ignore_notice(void *context, const char *message)
{
    (void)context, (void)message;
}

/* libpq leaves connect_timeout to a caller that connects without blocking. */
static int64_t connect_deadline(PGconn *link)
{
    long seconds = 0;
    PQconninfoOption *options = PQconninfo(link);
    for (const PQconninfoOption *option = options; option && option->keyword; option++)
        if (text_same(option->keyword, "connect_timeout") && option->val)
            seconds = strtol(option->val, NULL, 10);
    PQconninfoFree(options);
    return clock_elapsed() + (seconds > 0 && seconds < 86400 ? seconds : DEFAULT_CONNECT_SECONDS) * SECOND;
}

static int finish_connecting(PGconn *link, struct error *err)
{
    static const char hint[] =
        "Check the host, port, user and database in the URL, and that the server is running.";
    int64_t deadline = connect_deadline(link);
    PostgresPollingStatusType step =
        PQstatus(link) == CONNECTION_BAD ? PGRES_POLLING_FAILED : PGRES_POLLING_WRITING;
    while (step != PGRES_POLLING_OK && step != PGRES_POLLING_FAILED) {
        struct pollfd socket = {.fd = PQsocket(link),
                                .events = step == PGRES_POLLING_READING ? POLLIN : POLLOUT};
        if (poll(&socket, 1, INTERRUPT_POLL_MS) > 0)
            step = PQconnectPoll(link);
        else if (interrupt_check(err) != 0)
            return -1;
        else if (clock_elapsed() > deadline)
            return FAIL(err, hint, "cannot connect to PostgreSQL: it did not answer in time");
    }
    const char *message = PQerrorMessage(link);
    return step == PGRES_POLLING_OK
               ? 0
               : FAIL(err, hint, "cannot connect to PostgreSQL: %.*s", (int)strcspn(message, "\n"), message);
}

static int prepare_session(struct postgres_connection *connection, struct error *err)
{
    struct rows rows;
    PQsetNoticeProcessor(connection->link, ignore_notice, NULL);
    if (connection->base.purpose == PURPOSE_JOB)
        return 0;
    if (connection->base.purpose == PURPOSE_SEND)
        return postgres_run(connection, OUTPUT_SETTINGS("SESSION"), NULL, err);
    if (postgres_begin_reading(connection, "READ COMMITTED", err) != 0 ||
        postgres_ask(connection,
                     "SELECT 'postgres:' || extract(epoch FROM pg_catalog.pg_postmaster_start_time()) || '/' "
                     "|| pg_catalog.current_database()",
                     NULL, &connection->base.arena, &rows, err) != 0)
        return -1;
    const char *address = PQhostaddr(connection->link);
    connection->base.database = rows_text(&rows, 0, 0);
    connection->base.is_far =
        address && *address && !text_starts(address, "127.") && !text_same(address, "::1");
    return 0;
}

int postgres_open(const char *url, const char *database, const char *application,
                  enum connection_purpose purpose, struct postgres_connection **out, struct error *err)
{
    static const struct connection_ops ops = {
        .query = postgres_query,
        .execute = execute,
        .describe = postgres_describe,
        .list_tables = postgres_list_tables,
        .write_schema = postgres_write_schema,
        .share_snapshot = postgres_share_snapshot,
        .query_slices = postgres_query_slices,
        .may_read = postgres_may_read,
        .list_slow_functions = postgres_list_slow_functions,
        .recover = recover,
        .in_transaction = in_transaction,
        .close = close_connection,
        .pushdown = &postgres_pushdown,
        .write_meter = &postgres_write_meter,
    };
    static const char *const keywords[] = {
        "dbname", "dbname", "application_name", "fallback_application_name", "client_encoding", NULL};
    const char *values[] = {url, database, application, "lockstep", "UTF8", NULL};
    struct postgres_connection *connection =
        connection_new(sizeof *connection, &ops, &postgres_dialect, purpose);
    connection->link = PQconnectStartParams(keywords, values, 1);
    *out = NULL;
    if (finish_connecting(connection->link, err) != 0 || prepare_session(connection, err) != 0) {
        connection_close(&connection->base);
        return -1;
    }
    *out = connection;
    return 0;
}

int postgres_connect(const char *url, const char *folder, struct connection **out, struct error *err)
{
    struct postgres_connection *connection;
    (void)folder;
    if (postgres_open(url, NULL, NULL, PURPOSE_READ, &connection, err) != 0)
        return -1;
    *out = &connection->base;
    return 0;
}
