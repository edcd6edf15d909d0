/* ODBC calls block, so a second thread watches for an interrupt or the deadline, and cancels them. */
#include "common/os/interrupt.h"
#include "connectors/odbc/internal.h"

#include <time.h>

#define POLLS_BETWEEN_CANCELS 20

static void cancel_from_outside(const struct odbc_connection *connection)
{
    struct arena arena = {0};
    SQLHDBC link;
    SQLHSTMT statement;
    if (!SQL_SUCCEEDED(SQLAllocHandle(SQL_HANDLE_DBC, connection->environment, &link)))
        return;
    SQLSetConnectAttr(link, SQL_ATTR_LOGIN_TIMEOUT, (SQLPOINTER)ODBC_LOGIN_SECONDS, 0);
    if (SQL_SUCCEEDED(SQLDriverConnect(link, NULL, odbc_text(&arena, connection->connection_string), SQL_NTS,
                                       NULL, 0, NULL, SQL_DRIVER_NOPROMPT))) {
        if (SQL_SUCCEEDED(SQLAllocHandle(SQL_HANDLE_STMT, link, &statement))) {
            const char *sql = text_fill(&arena, connection->engine->cancel_session, connection->session_id);
            SQLExecDirect(statement, odbc_text(&arena, sql), SQL_NTS);
            SQLFreeHandle(SQL_HANDLE_STMT, statement);
        }
        SQLDisconnect(link);
    }
    SQLFreeHandle(SQL_HANDLE_DBC, link);
    arena_free(&arena);
}

static void cancel(const struct odbc_watchdog *watchdog)
{
    const struct odbc_connection *connection = watchdog->connection;
    if (!connection->engine->unsafe_cancel)
        SQLCancel(watchdog->statement);
    if (connection->session_id)
        cancel_from_outside(connection);
}

static bool is_unwanted(const struct odbc_watchdog *watchdog)
{
    int64_t deadline = watchdog->connection->base.deadline;
    return interrupt_pending() || (watchdog->cursor && watchdog->cursor->abandoned) ||
           (deadline && clock_elapsed() > deadline);
}

/* Returns false once it has been told to stop. */
static bool wait_one_poll(struct odbc_watchdog *watchdog)
{
    int64_t wake = clock_now() + INTERRUPT_POLL_MS * MILLISECOND;
    pthread_mutex_lock(&watchdog->lock);
    if (!watchdog->done)
        pthread_cond_timedwait(&watchdog->finished, &watchdog->lock,
                               &(struct timespec){wake / SECOND, wake % SECOND * 1000});
    bool done = watchdog->done;
    pthread_mutex_unlock(&watchdog->lock);
    return !done;
}

/* A caller that is not blocked sees `fired` and stops by itself. A cancel that falls between two calls does
 * nothing, so it is repeated. */
static void *watch(void *argument)
{
    struct odbc_watchdog *watchdog = argument;
    for (unsigned polls = 0; wait_one_poll(watchdog);) {
        if (!watchdog->fired)
            watchdog->fired = is_unwanted(watchdog);
        else if (polls++ % POLLS_BETWEEN_CANCELS == 0)
            cancel(watchdog);
    }
    return NULL;
}

void odbc_watchdog_start(struct odbc_watchdog *watchdog, struct odbc_connection *connection,
                         SQLHSTMT statement, const struct cursor *cursor)
{
    *watchdog = (struct odbc_watchdog){.connection = connection,
                                       .statement = statement,
                                       .cursor = cursor,
                                       .lock = PTHREAD_MUTEX_INITIALIZER,
                                       .finished = PTHREAD_COND_INITIALIZER};
    watchdog->has_thread = pthread_create(&watchdog->thread, NULL, watch, watchdog) == 0;
}

void odbc_watchdog_stop(struct odbc_watchdog *watchdog)
{
    if (!watchdog->has_thread)
        return;
    pthread_mutex_lock(&watchdog->lock);
    watchdog->done = true;
    pthread_cond_signal(&watchdog->finished);
    pthread_mutex_unlock(&watchdog->lock);
    pthread_join(watchdog->thread, NULL);
    watchdog->has_thread = false;
}

int odbc_watchdog_check(struct odbc_watchdog *watchdog, SQLRETURN outcome, struct error *err)
{
    struct odbc_connection *connection = watchdog->connection;
    /* A cancelled query may return the rows that it had, as if they were all. */
    if (watchdog->fired)
        return connection_check_wanted(&connection->base, err) != 0
                   ? -1
                   : FAIL(err, NULL, "the query was cancelled");
    return outcome == SQL_NO_DATA
               ? 0
               : odbc_check(connection, outcome, SQL_HANDLE_STMT, watchdog->statement, err);
}
