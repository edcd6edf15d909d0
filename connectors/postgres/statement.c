/* Running a statement without blocking, so that an interrupt or a deadline can cancel it. */
#include "common/os/interrupt.h"
#include "connectors/postgres/internal.h"

#include <poll.h>

#define CANCEL_WAIT (2 * SECOND)

static int link_failed(struct postgres_connection *connection, struct error *err)
{
    const char *message = PQerrorMessage(connection->link);
    connection->base.failure = FAILURE_LINK;
    return FAIL(err, "Check the server and the network, then run it again.",
                "the connection to PostgreSQL was lost: %.*s", (int)strcspn(message, "\n"), message);
}

static void note_origin(struct postgres_connection *connection, const PGresult *result)
{
    struct arena *arena = &connection->sent.arena;
    const char *context = PQresultErrorField(result, PG_DIAG_CONTEXT);
    connection->origin = (struct error_origin){
        .schema = arena_text(arena, PQresultErrorField(result, PG_DIAG_SCHEMA_NAME)),
        .table = arena_text(arena, PQresultErrorField(result, PG_DIAG_TABLE_NAME)),
        /* With a position, the context is that of reading a literal in the statement itself. */
        .is_nested = context && !PQresultErrorField(result, PG_DIAG_STATEMENT_POSITION)};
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
    connection->base.failure = refused ? FAILURE_CONSTRAINT : FAILURE_STATEMENT;
    if (server)
        connection->base.failure = FAILURE_LINK;
    if (refused)
        note_origin(connection, result);
    connection->lock_timed_out = text_same(state, "55P03");
    if (!hint)
        hint = server ? "Check the server's log, then run it again." : "Run the SQL in psql to see more.";
    error_set_engine(err, hint, "PostgreSQL", "%s", PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY));
    if (detail && context)
        error_detail(err, "%s\n%s", detail, context);
    else if (detail || context)
        error_detail(err, "%s", detail ? detail : context);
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
    int64_t deadline = clock_elapsed() + CANCEL_WAIT;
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
    if (connection_check_wanted(&connection->base, err) != 0 ||
        (connection->cursor && cursor_check_wanted(connection->cursor, err) != 0)) {
        postgres_cancel(connection);
        return -1;
    }
    /* It reads even if the socket stays silent: the rest of a long TLS record waits inside OpenSSL. */
    poll(&socket, 1, INTERRUPT_POLL_MS);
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

static void copy_rows(const PGresult *result, struct arena *arena, struct rows *out)
{
    *out = (struct rows){.width = (size_t)PQnfields(result)};
    for (int row = 0; row < PQntuples(result); row++) {
        struct value *cells = ARENA_ARRAY(arena, struct value, out->width);
        for (int i = 0; i < PQnfields(result); i++)
            cells[i] = value_of_text(
                PQgetisnull(result, row, i) ? NULL : arena_text(arena, PQgetvalue(result, row, i)));
        LIST_ADD(arena, out, cells);
    }
}

int postgres_ask(struct postgres_connection *connection, const char *sql, const char *parameter,
                 struct arena *arena, struct rows *out, struct error *err)
{
    PGresult *result;
    int sent = PQsendQueryParams(connection->link, sql, parameter != NULL, NULL, &parameter, NULL, NULL, 0);
    if (postgres_finish(connection, sent, &result, err) != 0)
        return -1;
    copy_rows(result, arena, out);
    PQclear(result);
    return 0;
}

/* One round trip, where a cursor takes three. COPY prints values just as a plain result does. */
int postgres_fetch(struct connection *base, const char *sql, struct arena *arena, struct rows *out,
                   struct error *err)
{
    struct postgres_connection *connection = (struct postgres_connection *)base;
    PGresult *result;
    if (base->purpose == PURPOSE_READ || !sql_is_query(base->dialect, sql))
        return connection_fetch_by_cursor(base, sql, arena, out, err);
    int sent = PQsendQueryParams(connection->link, sql, 0, NULL, NULL, NULL, NULL, 0);
    if (postgres_finish(connection, sent, &result, err) != 0)
        return -1;
    copy_rows(result, arena, out);
    out->columns = ARENA_ARRAY(arena, struct column, out->width);
    for (size_t i = 0; i < out->width; i++) {
        out->columns[i].name = arena_text(arena, PQfname(result, (int)i));
        postgres_type_column(PQftype(result, (int)i), &out->columns[i]);
    }
    PQclear(result);
    return out->width ? 0 : FAIL(err, "Give a table or a SELECT.", "the query returns no columns");
}
