/* What cursor.c, which runs a query, shares with fetch.c, which reads its rows. */
#ifndef LOCKSTEP_ODBC_CURSOR_H
#define LOCKSTEP_ODBC_CURSOR_H

#include "common/base/encoding.h"
#include "connectors/odbc/internal.h"

struct odbc_cursor {
    struct cursor base;
    struct odbc_connection *connection;
    SQLHSTMT statement;
    struct odbc_watchdog watchdog; /* a fetch may be when the engine does the work */
    const char *unstarted;         /* the SQL, until it runs */
    struct odbc_column *columns;
    struct buffer *cells, raw;
    iconv_t from_wide;
    bool has_converter, ended;
};

static inline int odbc_cursor_check(struct odbc_cursor *cursor, SQLRETURN outcome, struct error *err)
{
    return odbc_check(cursor->connection, outcome, SQL_HANDLE_STMT, cursor->statement, err);
}

enum cursor_step odbc_fetch_row(struct odbc_cursor *cursor, struct value *cells, struct error *err);
/* For a query whose one column is a CSV record. Adds that to `out`, with a line feed. */
enum cursor_step odbc_fetch_record(struct odbc_cursor *cursor, struct buffer *out, struct error *err);

#endif
