/* Cells are read with SQLGetData, in as many parts as they need, so no buffer of ours can cut one short. */
#include "connectors/odbc/cursor.h"

#define FIRST_PART_SIZE (8 * KIB)

static int cut_short(const struct odbc_column *column, struct error *err)
{
    return FAIL(err, "Raise the driver's limit on long values, or cast the column to text in a query.",
                "the driver cut short a value of column %s", column->column->name);
}

static bool warns_of_truncation(struct odbc_cursor *cursor)
{
    char state[6];
    for (SQLSMALLINT i = 1; SQL_SUCCEEDED(
             SQLGetDiagRec(SQL_HANDLE_STMT, cursor->statement, i, (SQLCHAR *)state, NULL, NULL, 0, NULL));
         i++)
        if (text_same(state, "01004") || text_same(state, "01S07"))
            return true;
    return false;
}

static size_t terminator_size(SQLSMALLINT c_type)
{
    if (c_type == SQL_C_WCHAR)
        return sizeof(SQLWCHAR);
    return c_type == SQL_C_CHAR ? 1 : 0;
}

/* Reads a cell into cursor->raw. Returns 1, or 0 for NULL, or -1. */
static int read_raw(struct odbc_cursor *cursor, size_t index, SQLSMALLINT c_type, struct error *err)
{
    size_t terminator = terminator_size(c_type), part = FIRST_PART_SIZE;
    struct buffer *raw = &cursor->raw;
    SQLLEN promised = SQL_NO_TOTAL, left = 0;
    for (raw->size = 0; raw->size <= 4 * LIMIT_RECORD_BYTES;
         part = left == SQL_NO_TOTAL ? part * 2 : (size_t)left - part + 8) {
        SQLRETURN outcome =
            SQLGetData(cursor->statement, (SQLUSMALLINT)(index + 1), c_type,
                       buffer_room(raw, part + terminator), (SQLLEN)(part + terminator), &left);
        if (outcome == SQL_NO_DATA && raw->size)
            return promised == SQL_NO_TOTAL ? 1 : cut_short(&cursor->columns[index], err);
        if (odbc_cursor_check(cursor, outcome, err) != 0)
            return -1;
        if (left == SQL_NULL_DATA)
            return 0;
        if (!raw->size)
            promised = left;
        bool last = left != SQL_NO_TOTAL && (size_t)left <= part;
        raw->size += last ? (size_t)left : part;
        if (last)
            return (promised == SQL_NO_TOTAL || (size_t)promised == raw->size) &&
                           !(outcome == SQL_SUCCESS_WITH_INFO && warns_of_truncation(cursor))
                       ? 1
                       : cut_short(&cursor->columns[index], err);
        if (left > (SQLLEN)(4 * LIMIT_RECORD_BYTES))
            break;
    }
    return records_too_long(err);
}

static int not_unicode(const struct odbc_column *column, struct error *err)
{
    return FAIL(err, "Cast the column to binary in a query.", "a value of column %s is not valid Unicode",
                column->column->name);
}

/* Turns hex into bytes in place, and returns how many. */
static size_t unhex(char *text, size_t size)
{
    for (size_t i = 0; i < size / 2; i++)
        text[i] = (char)(hex_digit(text[2 * i]) * 16 + hex_digit(text[2 * i + 1]));
    return size / 2;
}

/* The tags are n for an integer, f for a float, b for bytes, t for UTF-8, and l and h for UTF-16 with the
 * low or the high byte first. The engine gives ? for text that it cannot convert, and ! for what is too long.
 */
static int read_tagged(const struct odbc_column *column, struct buffer *raw, struct buffer *out,
                       enum value_kind *kind, struct error *err)
{
    char tag = *buffer_text(raw), *body = raw->data + 1;
    size_t size = raw->size - 1;
    if (tag == '?')
        return not_unicode(column, err);
    if (!tag || !strchr("nfbtlh", tag) || (strchr("btlh", tag) && size % 2))
        return cut_short(column, err);
    *kind = tag == 'b' ? VALUE_BYTES : VALUE_TEXT;
    if (tag == 'n' || tag == 'f')
        *kind = VALUE_NUMBER;
    if (tag == 'n')
        buffer_add(out, body, size);
    else if (tag == 'f')
        number_from_float(number_to_double(body, size), false, out);
    else if (tag == 'b')
        buffer_add_hex(out, body, unhex(body, size));
    else if (tag == 't')
        buffer_add(out, body, unhex(body, size));
    else if (encoding_convert(tag == 'l' ? "UTF-16LE" : "UTF-16BE", body, unhex(body, size), out) != 0)
        return not_unicode(column, err);
    return 0;
}

static int read_cell(struct odbc_cursor *cursor, size_t index, struct value *cell, struct error *err)
{
    static const SQLSMALLINT c_types[] = {
        [FETCH_WIDE_TEXT] = SQL_C_WCHAR, [FETCH_ASCII] = SQL_C_CHAR,    [FETCH_BYTES] = SQL_C_BINARY,
        [FETCH_FLOAT] = SQL_C_DOUBLE,    [FETCH_DOUBLE] = SQL_C_DOUBLE, [FETCH_TAGGED] = SQL_C_CHAR};
    const struct odbc_column *column = &cursor->columns[index];
    struct buffer *out = &cursor->cells[index], *raw = &cursor->raw;
    enum value_kind kind = VALUE_TEXT;
    int found = read_raw(cursor, index, c_types[column->fetch], err);
    size_t used;
    double number;
    *cell = (struct value){0};
    out->size = 0;
    if (found <= 0)
        return found;
    switch (column->fetch) {
    case FETCH_WIDE_TEXT:
        if (encoding_feed(cursor->from_wide, raw->data, raw->size, &used, out) != 0 || used != raw->size)
            return not_unicode(column, err);
        break;
    case FETCH_ASCII:
        buffer_add(out, raw->data, raw->size);
        break;
    case FETCH_BYTES:
        buffer_add_hex(out, raw->data, raw->size);
        kind = VALUE_BYTES;
        break;
    case FETCH_FLOAT:
    case FETCH_DOUBLE:
        memcpy(&number, raw->data, sizeof number);
        number_from_float(column->fetch == FETCH_FLOAT ? (double)(float)number : number,
                          column->fetch == FETCH_FLOAT, out);
        kind = VALUE_NUMBER;
        break;
    case FETCH_TAGGED:
        if (read_tagged(column, raw, out, &kind, err) != 0)
            return -1;
        break;
    }
    *cell = (struct value){buffer_text(out), out->size, kind};
    return 0;
}

static enum cursor_step advance(struct odbc_cursor *cursor, struct error *err)
{
    SQLRETURN outcome = SQLFetch(cursor->statement);
    if (odbc_watchdog_check(&cursor->watchdog, outcome, err) != 0)
        return CURSOR_ERROR;
    if (outcome == SQL_NO_DATA)
        return CURSOR_END;
    if (outcome == SQL_SUCCESS_WITH_INFO && warns_of_truncation(cursor))
        return FAIL(err, "Raise the driver's limit on long values.", "the driver cut a value short");
    return CURSOR_ROW;
}

enum cursor_step odbc_fetch_row(struct odbc_cursor *cursor, struct value *cells, struct error *err)
{
    enum cursor_step step = advance(cursor, err);
    for (size_t i = 0; step == CURSOR_ROW && i < cursor->base.column_count; i++)
        if (read_cell(cursor, i, &cells[i], err) != 0)
            return CURSOR_ERROR;
    return step;
}

/* It is fetched as bytes, which the driver hands on as the server sent them. */
enum cursor_step odbc_fetch_record(struct odbc_cursor *cursor, struct buffer *out, struct error *err)
{
    const struct buffer *record = &cursor->raw;
    enum cursor_step step = advance(cursor, err);
    if (step != CURSOR_ROW)
        return step;
    if (read_raw(cursor, 0, SQL_C_BINARY, err) < 0)
        return CURSOR_ERROR;
    size_t size = record->size - strlen(RECORD_END);
    if (record->size < strlen(RECORD_END) || record->data[size] != RECORD_END[0])
        return FAIL(err, "Raise the driver's limit on long values.", "the driver cut a row short");
    if (utf8_valid_prefix(record->data, size) != size)
        return FAIL(err, "Use the Unicode driver, not the ANSI one.",
                    "the driver sent text that is not UTF-8");
    buffer_add(out, record->data, size);
    buffer_add_char(out, '\n');
    return CURSOR_ROW;
}
