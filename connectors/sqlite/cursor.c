#include "common/memory.h"
#include "connectors/sqlite/internal.h"

struct sqlite_cursor {
    struct cursor base;
    struct sqlite_connection *connection;
    sqlite3_stmt *statement;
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

static enum cursor_step next_row(struct cursor *base, struct value *cells, struct error *err)
{
    struct sqlite_cursor *cursor = (struct sqlite_cursor *)base;
    int outcome = sqlite3_step(cursor->statement);
    if (outcome == SQLITE_DONE)
        return CURSOR_END;
    if (outcome != SQLITE_ROW) {
        sqlite_report(cursor->connection, err);
        return CURSOR_ERROR;
    }
    if ((size_t)sqlite3_column_count(cursor->statement) != base->column_count)
        return FAIL(err, "Run the comparison again.", "its columns changed while it was being read");
    for (size_t i = 0; i < base->column_count; i++)
        cells[i] = read_cell(cursor->statement, (int)i, &cursor->spelled[i]);
    return CURSOR_ROW;
}

static void close_cursor(struct cursor *base)
{
    struct sqlite_cursor *cursor = (struct sqlite_cursor *)base;
    sqlite3_finalize(cursor->statement);
    cursor->connection->cursor = NULL;
    for (size_t i = 0; i < base->column_count; i++)
        buffer_free(&cursor->spelled[i]);
}

static int prepare(struct sqlite_cursor *cursor, const char *sql, struct error *err)
{
    struct cursor *base = &cursor->base;
    if (sqlite3_prepare_v2(cursor->connection->db, sql, -1, &cursor->statement, NULL) != SQLITE_OK) {
        sqlite_report(cursor->connection, err);
        return -1;
    }
    if (sqlite3_bind_parameter_count(cursor->statement))
        return FAIL(err, "Write the value into the query.",
                    "the query has a parameter, which SQLite would take as NULL");
    if (cursor_set_width(base, (size_t)sqlite3_column_count(cursor->statement), err) != 0)
        return -1;
    cursor->spelled = ARENA_ARRAY(&base->arena, struct buffer, base->column_count);
    for (size_t i = 0; i < base->column_count; i++) {
        if (!(base->columns[i].name =
                  arena_text(&base->arena, sqlite3_column_name(cursor->statement, (int)i))))
            memory_exhausted();
        sqlite_type_column(sqlite3_column_decltype(cursor->statement, (int)i), &base->columns[i]);
    }
    return 0;
}

int sqlite_query(struct connection *connection, const char *sql, struct cursor **out, struct error *err)
{
    static const struct cursor_ops ops = {.next_row = next_row, .close = close_cursor};
    struct sqlite_cursor *cursor = cursor_new(sizeof *cursor, &ops);
    cursor->connection = (struct sqlite_connection *)connection;
    if (prepare(cursor, sql, err) != 0) {
        cursor_close(&cursor->base);
        return -1;
    }
    *out = cursor->connection->cursor = &cursor->base;
    return 0;
}
