#include "common/base/memory.h"
#include "connectors/sqlite/internal.h"

struct sqlite_cursor {
    struct cursor base;
    struct sqlite_connection *connection;
    struct prepared query;
    sqlite3_stmt *slices;   /* if there is one, the statement runs for each value that this gives */
    struct buffer *spelled; /* for each column: a float's digits, or a blob's hex */
};

void sqlite_type_column(const char *type_name, struct column *column)
{
    /* The first match wins, as in SQLite's own rules of affinity. */
    static const struct {
        const char *part;
        enum value_type type;
        bool is_float;
    } rules[] = {
        {"bool", TYPE_BOOLEAN, false},  {"timestamp", TYPE_TIMESTAMP, false}, {"date", TYPE_TIMESTAMP, false},
        {"time", TYPE_TIME, false},     {"json", TYPE_JSON, false},           {"uuid", TYPE_UUID, false},
        {"interval", TYPE_AUTO, false}, {"point", TYPE_AUTO, false},          {"int", TYPE_NUMBER, false},
        {"char", TYPE_TEXT, false},     {"clob", TYPE_TEXT, false},           {"text", TYPE_TEXT, false},
        {"blob", TYPE_BYTES, false},    {"real", TYPE_NUMBER, true},          {"floa", TYPE_NUMBER, true},
        {"doub", TYPE_NUMBER, true},    {"numeric", TYPE_NUMBER, false},      {"decimal", TYPE_NUMBER, false},
        {"number", TYPE_NUMBER, false},
    };
    column->typing = TYPING_LOOSE;
    for (size_t i = 0; type_name && i < COUNT_OF(rules); i++) {
        if (text_mentions(type_name, rules[i].part)) {
            column->type = rules[i].type;
            column->float_bytes = rules[i].is_float ? 8 : 0;
            column->is_integer = text_same(rules[i].part, "int");
            return;
        }
    }
}

static struct value read_cell(sqlite3_stmt *statement, int column, struct buffer *spelled)
{
    int stored = sqlite3_column_type(statement, column);
    spelled->size = 0;
    if (stored == SQLITE_NULL)
        return (struct value){0};
    if (stored == SQLITE_FLOAT) { /* its text form loses digits */
        number_from_float(sqlite3_column_double(statement, column), false, spelled);
        return (struct value){spelled->data, spelled->size, VALUE_NUMBER};
    }
    const void *data = stored == SQLITE_BLOB ? sqlite3_column_blob(statement, column)
                                             : sqlite3_column_text(statement, column);
    size_t size = (size_t)sqlite3_column_bytes(statement, column);
    if (!data && (stored != SQLITE_BLOB || sqlite3_errcode(sqlite3_db_handle(statement)) == SQLITE_NOMEM))
        memory_exhausted();
    if (stored != SQLITE_BLOB)
        return (struct value){data, size, stored == SQLITE_INTEGER ? VALUE_NUMBER : VALUE_TEXT};
    buffer_add_hex(spelled, data, size);
    return (struct value){spelled->data, spelled->size, VALUE_BYTES};
}

static int step(struct sqlite_cursor *cursor)
{
    bool between_slices = cursor->slices && !sqlite3_stmt_busy(cursor->query.statement);
    int outcome = between_slices ? SQLITE_DONE : sqlite3_step(cursor->query.statement);
    while (outcome == SQLITE_DONE && cursor->slices &&
           (outcome = sqlite3_step(cursor->slices)) == SQLITE_ROW) {
        sqlite3_reset(cursor->query.statement);
        if ((outcome = sqlite3_bind_value(cursor->query.statement, 1,
                                          sqlite3_column_value(cursor->slices, 0))) == SQLITE_OK)
            outcome = sqlite3_step(cursor->query.statement);
        if (outcome != SQLITE_DONE)
            break;
    }
    return outcome;
}

static enum cursor_step next_row(struct cursor *base, struct value *cells, struct error *err)
{
    struct sqlite_cursor *cursor = (struct sqlite_cursor *)base;
    int outcome = step(cursor);
    if (outcome == SQLITE_DONE)
        return CURSOR_END;
    if (outcome != SQLITE_ROW) {
        sqlite_report(cursor->connection, err);
        return CURSOR_ERROR;
    }
    if ((size_t)sqlite3_column_count(cursor->query.statement) != base->column_count)
        return cursor_columns_changed(err);
    for (size_t i = 0; i < base->column_count; i++)
        cells[i] = read_cell(cursor->query.statement, (int)i, &cursor->spelled[i]);
    return CURSOR_ROW;
}

static void close_cursor(struct cursor *base)
{
    struct sqlite_cursor *cursor = (struct sqlite_cursor *)base;
    prepared_release(&cursor->query);
    sqlite3_finalize(cursor->slices);
    cursor->connection->cursor = NULL;
    sqlite_end_statement(cursor->connection);
    for (size_t i = 0; i < base->column_count; i++)
        buffer_free(&cursor->spelled[i]);
}

static int prepare(struct sqlite_cursor *cursor, const char *sql, struct error *err)
{
    struct cursor *base = &cursor->base;
    if (session_prepare(cursor->connection->session, sql, USE_ROWS, &cursor->query) != SQLITE_OK) {
        sqlite_report(cursor->connection, err);
        return -1;
    }
    if (sqlite3_bind_parameter_count(cursor->query.statement) > (cursor->slices != NULL))
        return FAIL(err, "Write the value into the query.",
                    "the query has a parameter, which SQLite would take as NULL");
    if (cursor_set_width(base, (size_t)sqlite3_column_count(cursor->query.statement), err) != 0)
        return -1;
    cursor->spelled = ARENA_ARRAY(&base->arena, struct buffer, base->column_count);
    for (size_t i = 0; i < base->column_count; i++) {
        base->columns[i].name =
            arena_text(&base->arena, sqlite3_column_name(cursor->query.statement, (int)i));
        if (!base->columns[i].name)
            memory_exhausted();
        sqlite_type_column(sqlite3_column_decltype(cursor->query.statement, (int)i), &base->columns[i]);
    }
    return 0;
}

static int open_cursor(struct connection *connection, const char *slices, const char *sql,
                       struct cursor **out, struct error *err)
{
    static const struct cursor_ops ops = {.next_row = next_row, .close = close_cursor};
    if (sqlite_begin_statement((struct sqlite_connection *)connection, err) != 0)
        return -1;
    struct sqlite_cursor *cursor = cursor_new(sizeof *cursor, &ops);
    cursor->connection = (struct sqlite_connection *)connection;
    bool ready = !slices || sqlite3_prepare_v2(cursor->connection->session->db, slices, -1, &cursor->slices,
                                               NULL) == SQLITE_OK;
    if (!ready)
        sqlite_report(cursor->connection, err);
    if (!ready || prepare(cursor, sql, err) != 0) {
        cursor_close(&cursor->base);
        return -1;
    }
    *out = cursor->connection->cursor = &cursor->base;
    return 0;
}

int sqlite_query(struct connection *connection, const char *sql, struct cursor **out, struct error *err)
{
    return open_cursor(connection, NULL, sql, out, err);
}

static const char *copying_sql(struct arena *arena, const struct slicing *slicing)
{
    const char *copy = arena_printf(arena, "CREATE TEMP TABLE lockstep_rows AS SELECT * FROM %s WHERE %s",
                                    slicing->table, slicing->condition);
    if (!slicing->column)
        return arena_printf(arena, "%s %s", copy, slicing->order);
    return arena_printf(arena, "%s ORDER BY %s; CREATE INDEX temp.lockstep_slices ON lockstep_rows (%s)",
                        copy, slicing->column, slicing->column);
}

/* The rows are copied into a temporary table, which is this process's own: the file stays read-only. */
int sqlite_query_slices(struct connection *connection, const struct slicing *slicing, struct cursor **out,
                        struct error *err)
{
    struct arena *arena = &connection->arena;
    const char *column = slicing->column ? slicing->column : "_rowid_";
    const char *copy =
        arena_printf(arena, "PRAGMA query_only = OFF; DROP TABLE IF EXISTS temp.lockstep_rows; %s",
                     copying_sql(arena, slicing));
    int status = connection->ops->execute(connection, copy, err);
    struct error ignored;
    connection->ops->execute(connection, "PRAGMA query_only = ON", &ignored);
    if (status != 0)
        return -1;
    return open_cursor(connection, arena_printf(arena, "SELECT DISTINCT %s FROM temp.lockstep_rows", column),
                       arena_printf(arena,
                                    "WITH " SLICE_NAME
                                    " AS (SELECT * FROM temp.lockstep_rows WHERE %s IS ?1) "
                                    "SELECT ?1, * FROM (%s\n)",
                                    column, slicing->query),
                       out, err);
}
