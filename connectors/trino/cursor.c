/* One page is held at a time, and its rows are rewritten as clean blocks. */
#include "connectors/trino/internal.h"

#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"

struct trino_cursor {
    struct cursor base;
    struct trino_columns columns;
    struct trino_statement statement;
    struct trino_scratch scratch;
    bool columns_checked;
};

/* A row that was taken apart to reach its instants has lost the names of its fields. */
static int check_columns(struct trino_cursor *cursor, struct error *err)
{
    struct trino_columns sent;
    if (trino_read_columns(cursor->statement.columns, &cursor->base.arena, &sent, err) != 0)
        return -1;
    bool same = sent.count == cursor->columns.count, rewritten = false;
    LIST_EACH (column, &cursor->columns)
        rewritten |= trino_holds_instants(&column->type);
    for (size_t i = 0; same && i < sent.count; i++) {
        const struct trino_column *own = &cursor->columns.items[i];
        same = (rewritten || text_same(own->name, sent.items[i].name)) &&
               (trino_holds_instants(&own->type) ? own->type.kind == sent.items[i].type.kind
                                                 : text_same(own->type_name, sent.items[i].type_name));
    }
    cursor->columns_checked = true;
    return same ? 0 : cursor_columns_changed(err);
}

/* Returns 1 once there is a row to read, or 0 at the end, or -1. */
static int await_rows(struct trino_cursor *cursor, struct error *err)
{
    struct trino_statement *statement = &cursor->statement;
    while (statement->rows.at == statement->rows.end) {
        int status = trino_statement_advance(statement, err);
        if (status <= 0)
            return status;
        if (statement->columns && !cursor->columns_checked && check_columns(cursor, err) != 0)
            return -1;
        if (scan_peek(&statement->rows) && !cursor->base.notices.count &&
            memmem(statement->rows.at, scan_size(statement->rows), REPLACEMENT_CHARACTER, 3))
            LIST_ADD(&cursor->base.arena, &cursor->base.notices,
                     "some text holds U+FFFD, which Trino also sends for any byte that is not UTF-8; "
                     "to_utf8(COLUMN) compares the bytes themselves");
    }
    return 1;
}

static enum cursor_step next_block(struct cursor *base, struct record_block *block, struct error *err)
{
    struct trino_cursor *cursor = (struct trino_cursor *)base;
    struct scan *rows = &cursor->statement.rows;
    int status = await_rows(cursor, err);
    if (status <= 0)
        return status < 0 ? CURSOR_ERROR : CURSOR_END;
    for (block->bytes.size = 0; block->bytes.size < RECORD_BLOCK_SIZE && rows->at < rows->end;) {
        if (!trino_add_record(rows, &cursor->columns, &cursor->scratch, &block->bytes) ||
            (scan_take(rows, ',') ? scan_peek(rows) != '[' : rows->at < rows->end))
            return trino_malformed(err);
    }
    return records_split_all(&base->format, block, err) == 0 ? CURSOR_ROW : CURSOR_ERROR;
}

static void close_cursor(struct cursor *base)
{
    struct trino_cursor *cursor = (struct trino_cursor *)base;
    trino_statement_close(&cursor->statement);
    trino_scratch_free(&cursor->scratch);
}

const struct trino_column *trino_cursor_column(const struct cursor *cursor, size_t column)
{
    return &((const struct trino_cursor *)cursor)->columns.items[column];
}

static struct trino_cursor *cursor_on(struct connection *connection)
{
    static const struct cursor_ops ops = {.next_block = next_block, .close = close_cursor};
    struct trino_cursor *cursor = cursor_new(sizeof *cursor, &ops);
    cursor->base.format.tagged = false;
    cursor->statement = (struct trino_statement){(struct trino_connection *)connection, &cursor->base};
    return cursor;
}

static int take_columns(struct trino_cursor *cursor, struct error *err)
{
    struct cursor *base = &cursor->base;
    if (cursor_set_width(base, cursor->columns.count, err) != 0)
        return -1;
    for (size_t i = 0; i < base->column_count; i++) {
        base->columns[i].name = cursor->columns.items[i].name;
        trino_type_column(cursor->columns.items[i].type.kind, &base->columns[i]);
    }
    return 0;
}

int trino_query(struct connection *connection, const char *sql, struct cursor **out, struct error *err)
{
    struct trino_cursor *cursor = cursor_on(connection);
    struct cursor *base = &cursor->base;
    if (trino_describe_query(cursor->statement.connection, sql, &base->arena, &cursor->columns, err) != 0 ||
        take_columns(cursor, err) != 0) {
        cursor_close(base);
        return -1;
    }
    cursor->statement.sql = arena_text(&base->arena, trino_exact_query(&base->arena, sql, &cursor->columns));
    *out = base;
    return 0;
}

/* Returns 1 if the query must be changed for its values to arrive exactly. */
static int start_undescribed(struct trino_cursor *cursor, struct error *err)
{
    struct trino_statement *statement = &cursor->statement;
    int status = 1;
    while (status > 0 && !statement->columns)
        status = trino_statement_advance(statement, err);
    if (status < 0 || trino_read_columns(statement->columns, &cursor->base.arena, &cursor->columns, err) != 0)
        return -1;
    LIST_EACH (column, &cursor->columns)
        if (trino_holds_instants(&column->type))
            return 1;
    scan_peek(&statement->rows);
    return take_columns(cursor, err);
}

int trino_fetch(struct connection *connection, const char *sql, struct arena *arena, struct rows *out,
                struct error *err)
{
    struct trino_cursor *cursor = cursor_on(connection);
    cursor->statement.sql = sql;
    int status = start_undescribed(cursor, err);
    if (status == 0)
        status = rows_collect(arena, &cursor->base, out, err);
    cursor_close(&cursor->base);
    return status > 0 ? connection_fetch_by_cursor(connection, sql, arena, out, err) : status;
}
