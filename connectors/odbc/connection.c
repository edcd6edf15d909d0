#include "connectors/odbc/internal.h"
#include "connectors/sqlite/sqlite.h"

SQLCHAR *odbc_text(struct arena *arena, const char *text)
{
    return (SQLCHAR *)arena_text(arena, text);
}

/* A session that the server ends does not always fail with a state of class 08. */
static bool is_dead(const struct odbc_connection *connection)
{
    SQLUINTEGER dead = SQL_CD_FALSE;
    return connection->connected &&
           SQL_SUCCEEDED(SQLGetConnectAttr(connection->link, SQL_ATTR_CONNECTION_DEAD, &dead, 0, NULL)) &&
           dead == SQL_CD_TRUE;
}

int odbc_failed(struct odbc_connection *connection, SQLSMALLINT handle_type, SQLHANDLE handle,
                struct error *err)
{
    char state[6] = "", message[768] = "no reason given";
    SQLINTEGER native = 0;
    SQLSMALLINT size;
    if (connection_check_wanted(&connection->base, err) != 0)
        return -1;
    SQLGetDiagRec(handle_type, handle, 1, (SQLCHAR *)state, &native, (SQLCHAR *)message, sizeof message,
                  &size);
    bool refused = text_starts(state, "22") || text_starts(state, "23") || text_starts(state, "01") ||
                   text_mentions(message, "constraint");
    bool lost = text_starts(state, "08") || (!refused && is_dead(connection));
    connection->base.failure = refused ? FAILURE_CONSTRAINT : FAILURE_STATEMENT;
    if (lost)
        connection->base.failure = FAILURE_LINK;
    error_set_engine(err,
                     connection->connected
                         ? "Run the SQL in the engine's own client to see more."
                         : "Check the connection string; `odbcinst -q -d` lists the drivers.",
                     "ODBC", "%s (state %s)", message, state);
    return -1;
}

/* A driver may compute rows only as they are fetched, and a procedure may fail after its first result. */
static int drop_results(struct odbc_watchdog *watchdog, struct error *err)
{
    SQLHSTMT statement = watchdog->statement;
    SQLUSMALLINT may_have_more = SQL_FALSE;
    SQLRETURN outcome;
    SQLGetFunctions(watchdog->connection->link, SQL_API_SQLMORERESULTS, &may_have_more);
    do {
        SQLSMALLINT columns = 0;
        outcome = SQLNumResultCols(statement, &columns);
        while (columns && SQL_SUCCEEDED(outcome) && !watchdog->fired)
            outcome = SQLFetch(statement);
        if (odbc_watchdog_check(watchdog, outcome, err) != 0)
            return -1;
    } while (may_have_more && SQL_SUCCEEDED(outcome = SQLMoreResults(statement)));
    return odbc_watchdog_check(watchdog, outcome, err);
}

int odbc_run(struct odbc_watchdog *watchdog, const char *sql, struct error *err)
{
    struct arena arena = {0};
    SQLRETURN outcome = SQLExecDirect(watchdog->statement, odbc_text(&arena, sql), SQL_NTS);
    arena_free(&arena);
    return odbc_watchdog_check(watchdog, outcome, err);
}

int odbc_execute(struct connection *base, const char *sql, struct error *err)
{
    struct odbc_connection *connection = (struct odbc_connection *)base;
    struct odbc_watchdog watchdog;
    SQLHSTMT statement;
    if (odbc_statement(connection, &statement, err) != 0)
        return -1;
    odbc_watchdog_start(&watchdog, connection, statement, NULL);
    struct arena arena = {0};
    SQLLEN written = 0;
    const char *at = sql;
    struct sql_token first = sql_next(base->dialect, &at), second = sql_next(base->dialect, &at);
    bool splits = connection->engine->splits_at_semicolons;
    if (splits && mariadb_starts_compound(first))
        sql = arena_printf(&arena, "BEGIN NOT ATOMIC %s\n; END", sql);
    int status = odbc_run(&watchdog, sql, err);
    arena_free(&arena);
    if (status == 0 && !(splits && sql_is(first, "create"))) {
        SQLRowCount(statement, &written);
        status = drop_results(&watchdog, err);
    }
    odbc_watchdog_stop(&watchdog);
    odbc_statement_free(connection, statement);
    bool writes = sql_is(first, "insert") || sql_is(first, "update") || sql_is(first, "delete") ||
                  sql_is(first, "merge") || sql_is(first, "replace");
    base->rows_written = status == 0 && writes && written > 0 ? (uint64_t)written : 0;
    if ((sql_is(first, "begin") && !sql_is(second, "not")) || sql_is(first, "start"))
        connection->in_transaction = true;
    else if (sql_is(first, "commit") || (sql_is(first, "rollback") && !sql_is(second, "to")))
        connection->in_transaction = false;
    return status;
}

static bool in_transaction(struct connection *base)
{
    return ((struct odbc_connection *)base)->in_transaction;
}

static void disconnect(struct odbc_connection *connection)
{
    struct error ignored;
    if (!connection->connected)
        return;
    if (connection->in_transaction)
        odbc_execute(&connection->base, "ROLLBACK", &ignored);
    SQLEndTran(SQL_HANDLE_DBC, connection->link, SQL_ROLLBACK);
    SQLDisconnect(connection->link);
    connection->connected = false;
}

static void close_connection(struct connection *base)
{
    struct odbc_connection *connection = (struct odbc_connection *)base;
    disconnect(connection);
    wal_guard_close(connection->wal_guard);
    arena_free(&connection->sent.arena);
    if (connection->link)
        SQLFreeHandle(SQL_HANDLE_DBC, connection->link);
    if (connection->environment)
        SQLFreeHandle(SQL_HANDLE_ENV, connection->environment);
}

static const char *get_info(struct odbc_connection *connection, SQLUSMALLINT what)
{
    char text[256] = "";
    SQLGetInfo(connection->link, what, text, sizeof text, NULL);
    return arena_text(&connection->base.arena, text);
}

static int connect_with(struct odbc_connection *connection, const char *connection_string, struct error *err)
{
    connection->connection_string = connection_string;
    SQLRETURN outcome =
        SQLDriverConnect(connection->link, NULL, odbc_text(&connection->base.arena, connection_string),
                         SQL_NTS, NULL, 0, NULL, SQL_DRIVER_NOPROMPT);
    if (odbc_check(connection, outcome, SQL_HANDLE_DBC, connection->link, err) != 0)
        return FAIL_IN(err, "cannot connect");
    connection->connected = true;
    return 0;
}

static char to_upper(char c)
{
    return (char)(c >= 'a' && c <= 'z' ? c - 'a' + 'A' : c);
}

static void learn_dialect(struct odbc_connection *connection)
{
    struct dialect *dialect = &connection->dialect;
    *dialect = *connection->engine->dialect;
    if (connection->engine->dialect == &sqlite_dialect)
        dialect->checks = &sqlite_checks_without_functions;
    if (dialect->name_quote)
        return;
    SQLUSMALLINT letter_case = SQL_IC_MIXED;
    char quote = *get_info(connection, SQL_IDENTIFIER_QUOTE_CHAR);
    SQLGetInfo(connection->link, SQL_IDENTIFIER_CASE, &letter_case, sizeof letter_case, NULL);
    dialect->name_quote = (char)(quote > ' ' ? quote : '"');
    if (letter_case == SQL_IC_UPPER)
        dialect->fold_name = to_upper;
    if (letter_case == SQL_IC_LOWER)
        dialect->fold_name = to_lower;
}

/* Only a connection tells which engine it is, so one that needs more attributes is made twice. */
static int connect_to_engine(struct odbc_connection *connection, const char *given, struct error *err)
{
    struct arena *arena = &connection->base.arena;
    const char *between = text_ends(given, ";") ? "" : ";";
    bool is_sqlite =
        text_mentions(given, "sqlite") || text_mentions(odbc_attribute(arena, given, "driver"), "sqlite");
    bool reads_file = is_sqlite && connection->base.purpose == PURPOSE_READ;
    if (reads_file &&
        wal_guard_open(odbc_attribute(arena, given, "database"), &connection->wal_guard, err) != 0)
        return -1;
    /* SQLite's driver would create a missing file. */
    const char *added = reads_file ? arena_printf(arena, "%sNoCreat=1;StepAPI=1", between) : "";
    if (connect_with(connection, arena_printf(arena, "%s%s", given, added), err) != 0)
        return -1;
    connection->dbms_name = get_info(connection, SQL_DBMS_NAME);
    connection->engine = odbc_engine_for(connection->dbms_name, get_info(connection, SQL_DBMS_VER));
    learn_dialect(connection);
    odbc_undo_driver_settings(connection);
    const char *attributes = connection->engine->attributes;
    const char *completed = odbc_with_attributes(arena, given, attributes ? attributes : "");
    if (text_same(completed, given))
        return 0;
    disconnect(connection);
    if (connect_with(connection, completed, err) != 0)
        return -1;
    odbc_undo_driver_settings(connection);
    return 0;
}

static int start_session(struct odbc_connection *connection, struct error *err)
{
    struct connection *base = &connection->base;
    const struct odbc_engine *engine = connection->engine;
    struct rows id;
    connection->ops = *base->ops;
    connection->ops.write_schema = engine->write_schema;
    base->ops = &connection->ops;
    connection->catalog = get_info(connection, SQL_DATABASE_NAME);
    base->database = arena_printf(&base->arena, "odbc:%s", connection->connection_string);
    if (base->purpose == PURPOSE_READ && odbc_start_reading(connection, err) != 0)
        return -1;
    if (engine->learn_dialect && engine->learn_dialect(connection, err) != 0)
        return -1;
    if (!engine->session_id)
        return 0;
    if (connection_fetch(base, engine->session_id, &base->arena, &id, err) != 0)
        return -1;
    connection->session_id = id.count ? rows_text(&id, 0, 0) : NULL;
    if (base->purpose == PURPOSE_READ || !engine->name_session || !connection->session_id)
        return 0;
    return odbc_execute(base, text_fill(&base->arena, engine->name_session, connection->session_id), err);
}

int odbc_open(const char *url, enum connection_purpose purpose, struct odbc_connection **out,
              struct error *err)
{
    static const struct connection_ops ops = {
        .query = odbc_query,
        .execute = odbc_write,
        .execute_all = odbc_write_all,
        .execute_with_cut = odbc_write_with_cut,
        .describe = odbc_describe,
        .list_tables = odbc_list_tables,
        .in_transaction = in_transaction,
        .close = close_connection,
    };
    struct odbc_connection *connection = connection_new(sizeof *connection, &ops, NULL, purpose);
    connection->base.dialect = &connection->dialect;
    int status = -1;
    if (!SQL_SUCCEEDED(SQLAllocHandle(SQL_HANDLE_ENV, SQL_NULL_HANDLE, &connection->environment)) ||
        !SQL_SUCCEEDED(
            SQLSetEnvAttr(connection->environment, SQL_ATTR_ODBC_VERSION, (SQLPOINTER)SQL_OV_ODBC3, 0)) ||
        !SQL_SUCCEEDED(SQLAllocHandle(SQL_HANDLE_DBC, connection->environment, &connection->link))) {
        error_set(err, "Check that unixODBC is installed whole.", "the ODBC driver manager did not start");
    } else {
        SQLSetConnectAttr(connection->link, SQL_ATTR_LOGIN_TIMEOUT, (SQLPOINTER)ODBC_LOGIN_SECONDS, 0);
        if (connect_to_engine(connection, url + strlen("odbc:"), err) == 0)
            status = start_session(connection, err);
    }
    if (status != 0)
        connection_close(&connection->base);
    *out = status == 0 ? connection : NULL;
    return status;
}

int odbc_connect(const char *url, const char *folder, struct connection **out, struct error *err)
{
    struct odbc_connection *connection;
    (void)folder;
    if (odbc_open(url, PURPOSE_READ, &connection, err) != 0)
        return -1;
    *out = &connection->base;
    return 0;
}
