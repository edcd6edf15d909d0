/* Running a query, and learning the types of its columns. */
#include "connectors/odbc/cursor.h"

enum value_type odbc_value_type(SQLSMALLINT sql_type)
{
    switch (sql_type) {
    case SQL_TINYINT:
    case SQL_SMALLINT:
    case SQL_INTEGER:
    case SQL_BIGINT:
    case SQL_DECIMAL:
    case SQL_NUMERIC:
    case SQL_REAL:
    case SQL_FLOAT:
    case SQL_DOUBLE:
        return TYPE_NUMBER;
    case SQL_BIT:
        return TYPE_BOOLEAN;
    case SQL_TYPE_DATE:
    case SQL_TYPE_TIMESTAMP:
    case SQL_DATE:
    case SQL_TIMESTAMP:
    case -155: /* SQL Server's datetimeoffset */
        return TYPE_TIMESTAMP;
    case SQL_TYPE_TIME:
    case SQL_TIME:
    case -154: /* SQL Server's time */
        return TYPE_TIME;
    case SQL_BINARY:
    case SQL_VARBINARY:
    case SQL_LONGVARBINARY:
        return TYPE_BYTES;
    case SQL_GUID:
        return TYPE_UUID;
    default:
        return TYPE_TEXT;
    }
}

static int run(struct odbc_cursor *cursor, const char *sql, struct error *err)
{
    if (odbc_statement(cursor->connection, &cursor->statement, err) != 0)
        return -1;
    odbc_watchdog_start(&cursor->watchdog, cursor->connection, cursor->statement, &cursor->base);
    return odbc_run(&cursor->watchdog, sql, err);
}

static void free_statement(struct odbc_cursor *cursor)
{
    odbc_watchdog_stop(&cursor->watchdog);
    if (cursor->statement)
        odbc_statement_free(cursor->connection, cursor->statement);
    cursor->statement = NULL;
}

/* The query runs only once a row is asked for. */
static enum cursor_step start_step(struct odbc_cursor *cursor, struct error *err)
{
    const char *sql = cursor->unstarted;
    cursor->unstarted = NULL;
    if (cursor->ended)
        return CURSOR_END;
    return sql && run(cursor, sql, err) != 0 ? CURSOR_ERROR : CURSOR_ROW;
}

static enum cursor_step end_step(struct odbc_cursor *cursor, enum cursor_step step)
{
    cursor->ended = step == CURSOR_END;
    if (cursor->ended) /* which ends its transaction, while the other side may still be read */
        free_statement(cursor);
    else if (step == CURSOR_ERROR)
        odbc_watchdog_stop(&cursor->watchdog);
    return step;
}

static enum cursor_step next_row(struct cursor *base, struct value *cells, struct error *err)
{
    struct odbc_cursor *cursor = (struct odbc_cursor *)base;
    enum cursor_step step = start_step(cursor, err);
    return end_step(cursor, step == CURSOR_ROW ? odbc_fetch_row(cursor, cells, err) : step);
}

static enum cursor_step next_records(struct cursor *base, struct record_block *block, struct error *err)
{
    struct odbc_cursor *cursor = (struct odbc_cursor *)base;
    enum cursor_step step = start_step(cursor, err);
    block->bytes.size = 0;
    while (step == CURSOR_ROW && block->bytes.size < RECORD_BLOCK_SIZE)
        step = odbc_fetch_record(cursor, &block->bytes, err);
    if (end_step(cursor, step) == CURSOR_ERROR || !block->bytes.size)
        return step;
    base->bytes_read += block->bytes.size;
    return records_split_all(&base->format, block, err) == 0 ? CURSOR_ROW : CURSOR_ERROR;
}

static void close_cursor(struct cursor *base)
{
    struct odbc_cursor *cursor = (struct odbc_cursor *)base;
    free_statement(cursor);
    if (cursor->has_converter)
        iconv_close(cursor->from_wide);
    for (size_t i = 0; i < base->column_count; i++)
        buffer_free(&cursor->cells[i]);
    buffer_free(&cursor->raw);
}

/* The size of a true float is its precision: at most 17 decimal digits, or 24 or 53 binary ones. */
static bool is_decimal_in_disguise(const struct odbc_engine *engine, const char *type_name, SQLULEN size)
{
    if (engine->true_floats)
        return !text_starts(type_name, engine->true_floats);
    if (text_mentions(type_name, "dec") || text_mentions(type_name, "num"))
        return true;
    bool named_as_float = text_mentions(type_name, "double") || text_mentions(type_name, "real");
    return engine->dialect == &unknown_dialect && !named_as_float && size > 24 && size != 53;
}

static unsigned char float_bytes_of(SQLSMALLINT sql_type)
{
    if (sql_type == SQL_REAL)
        return 4;
    return sql_type == SQL_FLOAT || sql_type == SQL_DOUBLE ? 8 : 0;
}

static bool is_integer(SQLSMALLINT sql_type)
{
    return sql_type == SQL_TINYINT || sql_type == SQL_SMALLINT || sql_type == SQL_INTEGER ||
           sql_type == SQL_BIGINT;
}

static enum odbc_fetch fetch_for(const struct column *column)
{
    if (column->float_bytes)
        return column->float_bytes == 4 ? FETCH_FLOAT : FETCH_DOUBLE;
    if (column->type == TYPE_BYTES)
        return FETCH_BYTES;
    return column->type == TYPE_TEXT ? FETCH_WIDE_TEXT : FETCH_ASCII;
}

static int describe_columns(struct odbc_cursor *cursor, struct error *err)
{
    struct cursor *base = &cursor->base;
    SQLSMALLINT count = 0;
    if (odbc_cursor_check(cursor, SQLNumResultCols(cursor->statement, &count), err) != 0 ||
        cursor_set_width(base, (size_t)count, err) != 0)
        return -1;
    cursor->columns = ARENA_ARRAY(&base->arena, struct odbc_column, base->column_count);
    cursor->cells = ARENA_ARRAY(&base->arena, struct buffer, base->column_count);
    for (size_t i = 0; i < base->column_count; i++) {
        char name[1024] = "", type_name[128] = "";
        SQLSMALLINT sql_type = 0, ignored;
        SQLULEN size = 0;
        if (odbc_cursor_check(cursor,
                              SQLDescribeCol(cursor->statement, (SQLUSMALLINT)(i + 1), (SQLCHAR *)name,
                                             sizeof name, &ignored, &sql_type, &size, &ignored, &ignored),
                              err) != 0)
            return -1;
        SQLColAttribute(cursor->statement, (SQLUSMALLINT)(i + 1), SQL_DESC_TYPE_NAME, type_name,
                        sizeof type_name, &ignored, NULL);
        struct column *column = &base->columns[i];
        *column = (struct column){.name = arena_text(&base->arena, name),
                                  .type = odbc_value_type(sql_type),
                                  .float_bytes = float_bytes_of(sql_type),
                                  .is_integer = is_integer(sql_type)};
        if (column->float_bytes && is_decimal_in_disguise(cursor->connection->engine, type_name, size))
            column->float_bytes = 0;
        cursor->columns[i] =
            (struct odbc_column){column, arena_text(&base->arena, type_name), fetch_for(column)};
    }
    return 0;
}

/* Asks the engine for the types that the driver does not know, without reading a row of the query. */
static int name_unknown_types(struct odbc_cursor *cursor, const char *sql, struct error *err)
{
    struct odbc_connection *connection = cursor->connection;
    struct arena *arena = &cursor->base.arena;
    struct indexes unknown = {0};
    struct strings asked = {0};
    struct rows names;
    for (size_t i = 0; connection->engine->name_type && i < cursor->base.column_count; i++) {
        if (!text_same(cursor->columns[i].type_name, "unknown"))
            continue;
        const char *name = sql_quote_name(arena, &connection->dialect, cursor->base.columns[i].name);
        LIST_ADD(arena, &unknown, i);
        LIST_ADD(
            arena, &asked,
            arena_printf(arena, "%s AS type%zu", text_fill(arena, connection->engine->name_type, name), i));
    }
    if (!unknown.count)
        return 0;
    const char *query = arena_printf(
        arena,
        "SELECT %s FROM (SELECT) AS one LEFT JOIN (SELECT * FROM (%s\n) AS side LIMIT 0) AS side ON true",
        strings_join(arena, &asked, ", "), sql);
    if (connection_fetch(&connection->base, query, arena, &names, err) != 0)
        return -1;
    for (size_t i = 0; i < unknown.count; i++)
        cursor->columns[unknown.items[i]].type_name = rows_text(&names, 0, i);
    return 0;
}

/* The query again, with each column converted as its engine needs. */
static const char *exact_query(struct odbc_cursor *cursor, const char *sql)
{
    const struct odbc_connection *connection = cursor->connection;
    struct arena *arena = &cursor->base.arena;
    struct strings cells = {0};
    struct text_fields fields = {0};
    for (size_t i = 0; i < cursor->base.column_count; i++) {
        const char *name = sql_quote_name(arena, &connection->dialect, cursor->base.columns[i].name);
        const char *column = arena_printf(arena, "side.%s", name);
        const char *exact = text_fill(arena, connection->engine->exact_column(&cursor->columns[i]), column);
        LIST_ADD(arena, &cells, exact);
        LIST_ADD(arena, &fields, (struct text_field){exact, column});
    }
    const char *selected = connection->engine->record_of ? connection->engine->record_of(arena, &fields)
                                                         : strings_join(arena, &cells, ", ");
    return arena_printf(arena, "SELECT %s FROM (%s\n) AS side", selected, sql);
}

static struct odbc_cursor *new_cursor(struct odbc_connection *connection, SQLHSTMT statement)
{
    static const struct cursor_ops ops = {.next_row = next_row, .close = close_cursor};
    struct odbc_cursor *cursor = cursor_new(sizeof *cursor, &ops);
    cursor->connection = connection;
    cursor->statement = statement;
    cursor->watchdog = (struct odbc_watchdog){.connection = connection, .statement = statement};
    cursor->has_converter = encoding_open(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? "UTF-16LE" : "UTF-16BE",
                                          &cursor->from_wide);
    return cursor;
}

/* ODBC's timestamp has no place for a zone, so two instants can arrive alike. */
static void note_lost_zones(struct odbc_cursor *cursor)
{
    struct arena *arena = &cursor->base.arena;
    for (size_t i = 0; i < cursor->base.column_count; i++) {
        const char *type_name = cursor->columns[i].type_name;
        bool zoned = text_mentions(type_name, "with time zone") || text_ends(type_name, "tz");
        if (zoned && !text_ends(type_name, "ntz") && cursor->base.columns[i].type == TYPE_TIMESTAMP)
            LIST_ADD(
                arena, &cursor->base.notices,
                arena_printf(arena,
                             "the driver gives column %s without its time zone; convert it to UTC in a query",
                             cursor->base.columns[i].name));
    }
}

static void note_doubtful_text(struct odbc_cursor *cursor)
{
    const struct odbc_engine *engine = cursor->connection->engine;
    const char *doubt = engine->doubt_about_text ? engine->doubt_about_text() : NULL;
    bool has_text = false;
    for (size_t i = 0; i < cursor->base.column_count; i++)
        has_text |= cursor->base.columns[i].type == TYPE_TEXT;
    if (doubt && has_text)
        LIST_ADD(&cursor->base.arena, &cursor->base.notices, doubt);
}

static int refuse_chained_statements(const struct odbc_connection *connection, const char *sql,
                                     struct error *err)
{
    struct sql_token previous = {0};
    if (connection->base.purpose != PURPOSE_READ || !connection->engine->chains_statements)
        return 0;
    for (struct sql_token token; (token = sql_next(&connection->dialect, &sql)).kind != SQL_END;
         previous = token) {
        bool pipes = token.kind == SQL_SYMBOL && text_starts(token.text, "->>");
        if (pipes || (sql_is(previous, "as") && sql_is(token, "procedure")))
            return FAIL(err, "Give one SELECT, and nothing else.",
                        "%s could run a statement that writes, and a live database is only ever read",
                        pipes ? "->>" : "a procedure in WITH");
    }
    return 0;
}

static int start(struct odbc_cursor *cursor, const char *sql, struct error *err)
{
    struct odbc_connection *connection = cursor->connection;
    if (refuse_chained_statements(connection, sql, err) != 0)
        return -1;
    if (connection->dialect.plain_subqueries)
        sql = sql_plain_subqueries(&cursor->base.arena, &connection->dialect, sql);
    /* Catalog statements such as SHOW cannot be wrapped, and need no care. */
    bool wrap = connection->engine->exact_column && sql_is_query(&connection->dialect, sql);
    const char *first =
        wrap ? arena_printf(&cursor->base.arena, "SELECT * FROM (%s\n) AS side LIMIT 0", sql) : sql;
    if (!cursor->has_converter)
        return FAIL(err, "Install the C library's character set modules.",
                    "UTF-16 cannot be converted on this system");
    if (run(cursor, first, err) != 0 || describe_columns(cursor, err) != 0)
        return -1;
    if (!connection->engine->exact_column)
        note_lost_zones(cursor);
    note_doubtful_text(cursor);
    if (wrap) {
        free_statement(cursor);
        if (name_unknown_types(cursor, sql, err) != 0)
            return -1;
        cursor->unstarted = exact_query(cursor, sql);
    }
    if (wrap && connection->engine->record_of) {
        static const struct cursor_ops ops = {.next_block = next_records, .close = close_cursor};
        cursor->base.ops = &ops;
        cursor->base.format.tagged = false;
    }
    return 0;
}

int odbc_query(struct connection *connection, const char *sql, struct cursor **out, struct error *err)
{
    struct odbc_cursor *cursor = new_cursor((struct odbc_connection *)connection, NULL);
    if (start(cursor, sql, err) != 0) {
        cursor_close(&cursor->base);
        return -1;
    }
    *out = &cursor->base;
    return 0;
}

int odbc_collect(struct odbc_connection *connection, SQLHSTMT statement, SQLRETURN outcome,
                 struct arena *arena, struct rows *out, struct error *err)
{
    struct odbc_cursor *cursor = new_cursor(connection, statement);
    int status = odbc_cursor_check(cursor, outcome, err) == 0 ? describe_columns(cursor, err) : -1;
    /* Names come back as the bytes that SQL is sent in. */
    for (size_t i = 0; status == 0 && i < cursor->base.column_count; i++)
        cursor->columns[i].fetch = FETCH_ASCII;
    if (status == 0)
        status = rows_collect(arena, &cursor->base, out, err);
    cursor_close(&cursor->base);
    return status;
}
