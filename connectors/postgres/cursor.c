/* Rows stream through COPY in CSV format, which is already a clean block: NULL is an empty cell, and
 * empty text is "". A comparison may ask for binary format instead. */
#include "connectors/postgres/binary.h"

#include <stdlib.h>

/* The server sends 8 KiB at a time. Waking for each would cost more than reading it. */
#define GATHER_MICROS 1000
#define ROWS_BEFORE_GATHERING 2000

struct postgres_cursor {
    struct cursor base;
    struct postgres_connection *connection;
    const char *query, *copy;
    struct binary_reader binary;
    Oid *types;
    bool started, ended;
    uint64_t rows;
};

void postgres_type_column(Oid type, struct column *column)
{
    static const struct {
        Oid oid;
        enum value_type type;
        unsigned char float_bytes;
    } types[] = {
        {OID_BOOL, TYPE_BOOLEAN, 0},
        {OID_BYTEA, TYPE_BYTES, 0},
        {OID_INT8, TYPE_NUMBER, 0},
        {OID_INT2, TYPE_NUMBER, 0},
        {OID_INT4, TYPE_NUMBER, 0},
        {OID_OID, TYPE_NUMBER, 0},
        {OID_JSON, TYPE_JSON, 0},
        {OID_FLOAT4, TYPE_NUMBER, 4},
        {OID_FLOAT8, TYPE_NUMBER, 8},
        {OID_DATE, TYPE_TIMESTAMP, 0},
        {OID_TIME, TYPE_TIME, 0},
        {OID_TIMESTAMP, TYPE_TIMESTAMP, 0},
        {OID_TIMESTAMPTZ, TYPE_TIMESTAMP, 0},
        {OID_NUMERIC, TYPE_NUMBER, 0},
        {OID_UUID, TYPE_UUID, 0},
        {OID_JSONB, TYPE_JSON, 0},
    };
    column->type = TYPE_TEXT;
    column->is_integer = type == OID_INT2 || type == OID_INT4 || type == OID_INT8;
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (types[i].oid == type) {
            column->type = types[i].type;
            column->float_bytes = types[i].float_bytes;
        }
    }
}

Oid postgres_column_oid(const struct cursor *cursor, size_t column)
{
    return ((const struct postgres_cursor *)cursor)->types[column];
}

static int start_copy(struct postgres_cursor *cursor, struct error *err)
{
    PGresult *result;
    cursor->started = true;
    cursor->connection->cursor = &cursor->base;
    if (postgres_run(cursor->connection, cursor->copy, &result, err) != 0)
        return -1;
    bool as_described =
        PQresultStatus(result) == PGRES_COPY_OUT && (size_t)PQnfields(result) == cursor->base.format.width;
    PQclear(result);
    return as_described ? 0 : cursor_columns_changed(err);
}

/* The end of the data is not success: only the result after it says so. */
static int finish_copy(struct postgres_cursor *cursor, struct error *err)
{
    PGresult *result;
    cursor->ended = true;
    if (postgres_finish(cursor->connection, true, &result, err) != 0)
        return -1;
    bool complete =
        PQresultStatus(result) == PGRES_COMMAND_OK && strtoull(PQcmdTuples(result), NULL, 10) == cursor->rows;
    PQclear(result);
    if (!complete)
        return FAIL(err, "Run the comparison again.", "fewer or more rows arrived than the server sent");
    struct postgres_connection *connection = cursor->connection;
    bool in_snapshot = connection->keeps_snapshot && connection->side;
    return in_snapshot ? postgres_note_late_changes(connection, connection->side, err) : 0;
}

/* `rows` counts those in the block. */
static int add_message(struct postgres_cursor *cursor, const char *message, size_t size,
                       struct record_block *block, size_t *rows, struct error *err)
{
    const struct record_format *format = &cursor->base.format;
    enum binary_step step = BINARY_ROW;
    if (size > 4 * LIMIT_RECORD_BYTES)
        return records_too_long(err);
    if (format->packed)
        step = binary_read(&cursor->binary, message, size, &block->bytes,
                           records_start_packed(format, block, *rows + 1) + *rows * format->width);
    else
        buffer_add(&block->bytes, message, size);
    *rows += step == BINARY_ROW;
    cursor->rows += step == BINARY_ROW;
    return step == BINARY_DAMAGED ? cursor_columns_changed(err) : 0;
}

static int fill_block(struct postgres_cursor *cursor, struct record_block *block, size_t *rows,
                      struct error *err)
{
    uint64_t bytes = 0;
    int status = 0;
    while (status == 0 && !cursor->ended && block->bytes.size < RECORD_BLOCK_SIZE) {
        char *message;
        int size = PQgetCopyData(cursor->connection->link, &message, 1);
        if (size > 0) {
            status = add_message(cursor, message, (size_t)size, block, rows, err);
            bytes += (size_t)size;
            PQfreemem(message);
        } else if (size < 0) {
            status = finish_copy(cursor, err);
        } else {
            status = postgres_await(cursor->connection,
                                    cursor->rows > ROWS_BEFORE_GATHERING ? GATHER_MICROS : 0, err);
        }
    }
    cursor->base.bytes_read += bytes;
    return status;
}

static enum cursor_step next_block(struct cursor *base, struct record_block *block, struct error *err)
{
    struct postgres_cursor *cursor = (struct postgres_cursor *)base;
    size_t rows = 0;
    block->bytes.size = 0;
    if ((!cursor->started && start_copy(cursor, err) != 0) || fill_block(cursor, block, &rows, err) != 0)
        return CURSOR_ERROR;
    if (!rows)
        return CURSOR_END;
    int status = base->format.packed ? records_end_packed(&base->format, block, rows, err)
                                     : records_split_all(&base->format, block, err);
    return status == 0 ? CURSOR_ROW : CURSOR_ERROR;
}

/* Columns go by their places, since a query may give two of them one name. Describing the query has locked
 * its tables, so their types stay as they were. */
static void select_columns(struct cursor *base, const struct selection *selection)
{
    struct postgres_cursor *cursor = (struct postgres_cursor *)base;
    struct arena *arena = &base->arena;
    struct strings names = {0}, selected = {0};
    Oid *sent_types = ARENA_ARRAY(arena, Oid, selection->count);
    for (size_t i = 0; i < base->column_count; i++)
        LIST_ADD(arena, &names, arena_printf(arena, "c%zu", i + 1));
    for (size_t i = 0; i < selection->count; i++) {
        const struct selected_column *column = &selection->items[i];
        Oid type = cursor->types[column->position];
        bool needs_printing = selection->packed && (column->as_printed || !binary_is_known(type));
        sent_types[i] = needs_printing ? OID_TEXT : type;
        const char *name = arena_printf(arena, "c%zu", column->position + 1);
        LIST_ADD(arena, &selected, needs_printing ? text_fill(arena, AS_PRINTED, name) : name);
    }
    cursor->copy = arena_printf(arena, "COPY (SELECT %s FROM (%s\n) side (%s)) TO STDOUT (FORMAT %s)",
                                strings_join(arena, &selected, ", "), cursor->query,
                                strings_join(arena, &names, ", "), selection->packed ? "binary" : "csv");
    cursor->binary = (struct binary_reader){sent_types, selection->count};
    base->format.width = selection->count;
    base->format.packed = selection->packed;
}

static void close_cursor(struct cursor *base)
{
    struct postgres_cursor *cursor = (struct postgres_cursor *)base;
    cursor->connection->cursor = NULL;
    if (cursor->connection->side == base)
        cursor->connection->side = NULL;
    postgres_cancel(cursor->connection);
}

/* Preparing also proves that the text is one whole statement, before it goes inside COPY's parentheses. */
static int describe(struct postgres_cursor *cursor, const char *sql, struct error *err)
{
    struct postgres_connection *connection = cursor->connection;
    struct cursor *base = &cursor->base;
    PGresult *result;
    if (postgres_finish(connection, PQsendPrepare(connection->link, "", sql, 0, NULL), NULL, err) != 0 ||
        postgres_finish(connection, PQsendDescribePrepared(connection->link, ""), &result, err) != 0)
        return -1;
    int status = cursor_set_width(base, (size_t)PQnfields(result), err);
    cursor->types = ARENA_ARRAY(&base->arena, Oid, base->column_count);
    for (size_t i = 0; i < base->column_count; i++) {
        cursor->types[i] = PQftype(result, (int)i);
        base->columns[i].name = arena_text(&base->arena, PQfname(result, (int)i));
        postgres_type_column(cursor->types[i], &base->columns[i]);
    }
    PQclear(result);
    return status;
}

static int estimate_rows(struct postgres_cursor *cursor, const char *sql, struct error *err)
{
    struct arena *arena = &cursor->base.arena;
    struct rows plan;
    if (postgres_ask(cursor->connection, arena_printf(arena, "EXPLAIN %s", sql), NULL, arena, &plan, err) !=
        0)
        return -1;
    const char *estimate = plan.count ? strstr(rows_text(&plan, 0, 0), " rows=") : NULL;
    cursor->base.expected_rows = estimate ? strtoull(estimate + strlen(" rows="), NULL, 10) : 0;
    return 0;
}

static void become_side(struct postgres_cursor *cursor)
{
    struct postgres_connection *connection = cursor->connection;
    struct arena *arena = &cursor->base.arena;
    connection->side = &cursor->base;
    connection->side_query = cursor->query;
    if (connection->foreign_tables)
        LIST_ADD(arena, &cursor->base.notices,
                 arena_printf(arena,
                              "the sides share no snapshot of foreign tables (%s), so a write to one during "
                              "the comparison can show as a difference",
                              connection->foreign_tables));
}

int postgres_query(struct connection *connection, const char *sql, struct cursor **out, struct error *err)
{
    static const struct cursor_ops ops = {
        .next_block = next_block, .select = select_columns, .close = close_cursor};
    struct postgres_cursor *cursor = cursor_new(sizeof *cursor, &ops);
    cursor->connection = (struct postgres_connection *)connection;
    cursor->base.format.tagged = false;
    cursor->query = arena_text(&cursor->base.arena, sql);
    cursor->copy = arena_printf(&cursor->base.arena, "COPY (%s\n) TO STDOUT (FORMAT csv)", sql);
    if (describe(cursor, sql, err) != 0 ||
        (connection->purpose == PURPOSE_READ && estimate_rows(cursor, sql, err) != 0)) {
        cursor_close(&cursor->base);
        return -1;
    }
    if (!cursor->connection->side)
        become_side(cursor);
    *out = &cursor->base;
    return 0;
}
