#include "connectors/files/writer.h"

#include "common/base/text.h"
#include "common/values/datetime.h"
#include "common/values/json_value.h"
#include "connectors/duckdb/duckdb.h"

const char *const written_format_names[] = {"csv", "jsonl", "parquet", NULL};

struct writer {
    const struct table *table;
    const struct rows *rows;
    struct buffer *out;
    struct value_scratch scratch;
    struct buffer spelled;
};

/* ---- One value as text */

static struct value spelled_value(struct writer *writer, enum value_kind kind)
{
    return (struct value){writer->spelled.data, writer->spelled.size, kind};
}

static struct value with_scale(struct writer *writer, struct value number, int scale)
{
    const char *point = memchr(number.data, '.', number.size);
    size_t digits = point ? (size_t)(number.data + number.size - point - 1) : 0;
    if (scale <= 0 || digits >= (size_t)scale || !value_is_finite_number(&number))
        return number;
    buffer_add(&writer->spelled, number.data, number.size);
    buffer_add_text(&writer->spelled, point ? "" : ".");
    buffer_repeat(&writer->spelled, '0', (size_t)scale - digits);
    return spelled_value(writer, VALUE_NUMBER);
}

/* The canonical form is in UTC, and has no time at midnight. */
static struct value as_iso(struct writer *writer, struct value time, const struct table_column *column)
{
    enum { DATE_SIZE = sizeof "2025-03-04" - 1 };
    if (time.size < DATE_SIZE || !is_digit(*time.data))
        return time;
    buffer_add(&writer->spelled, time.data, DATE_SIZE);
    if (column->date_only)
        return spelled_value(writer, VALUE_TIMESTAMP);
    buffer_add_char(&writer->spelled, 'T');
    if (time.size > DATE_SIZE)
        buffer_add(&writer->spelled, time.data + DATE_SIZE + 1, time.size - DATE_SIZE - 1);
    else
        buffer_add_text(&writer->spelled, "00:00:00");
    buffer_add_text(&writer->spelled, column->zoned ? "+00:00" : "");
    return spelled_value(writer, VALUE_TIMESTAMP);
}

/* Borrowed until the next call. */
static struct value spell(struct writer *writer, size_t row, size_t index)
{
    const struct table_column *column = &writer->table->columns.items[index];
    struct value value = writer->rows->items[row][index];
    struct error ignored; /* JSON that is too deep stays text */
    writer->spelled.size = 0;
    if (value.kind == VALUE_BYTES) {
        buffer_printf(&writer->spelled, "\\x%.*s", (int)value.size, value.data);
        return spelled_value(writer, VALUE_BYTES);
    }
    if (column->type != TYPE_AUTO)
        value_canonical(&(struct reading){column->type}, &value, &writer->scratch, &ignored);
    if (value.kind == VALUE_NUMBER)
        return with_scale(writer, value, column->scale);
    return value.kind == VALUE_TIMESTAMP ? as_iso(writer, value, column) : value;
}

/* ---- The formats */

static void add_csv_cell(struct buffer *out, struct value value)
{
    bool needs_quotes = value.kind != VALUE_NULL && !value.size;
    for (size_t i = 0; i < value.size; i++)
        needs_quotes |= strchr(",\"\r\n", value.data[i]) != NULL;
    if (needs_quotes)
        buffer_add_quoted(out, '"', value.data, value.size);
    else
        buffer_add(out, value.data, value.size);
}

static void write_csv(struct writer *writer)
{
    size_t width = writer->table->columns.count;
    for (size_t i = 0; i < width; i++) {
        add_csv_cell(writer->out, value_of_text(writer->table->columns.items[i].name));
        buffer_add_char(writer->out, i + 1 < width ? ',' : '\n');
    }
    for (size_t row = 0; row < writer->rows->count; row++) {
        for (size_t i = 0; i < width; i++) {
            add_csv_cell(writer->out, spell(writer, row, i));
            buffer_add_char(writer->out, i + 1 < width ? ',' : '\n');
        }
    }
}

static void add_json_value(struct buffer *out, struct value value)
{
    if (value.kind == VALUE_NULL)
        buffer_add_text(out, "null");
    else if (value_is_finite_number(&value) || value.kind == VALUE_BOOLEAN || value.kind == VALUE_JSON)
        buffer_add(out, value.data, value.size);
    else
        json_add_string(out, value.data, value.size);
}

static void write_json_lines(struct writer *writer)
{
    for (size_t row = 0; row < writer->rows->count; row++) {
        for (size_t i = 0; i < writer->table->columns.count; i++) {
            const char *name = writer->table->columns.items[i].name;
            buffer_add_char(writer->out, i ? ',' : '{');
            json_add_string(writer->out, name, strlen(name));
            buffer_add_char(writer->out, ':');
            add_json_value(writer->out, spell(writer, row, i));
        }
        buffer_add_text(writer->out, "}\n");
    }
}

static void add_number_type(struct buffer *sql, const struct table_column *column)
{
    enum { DIGITS_OF_SMALLINT = 4, DIGITS_OF_INTEGER = 9, MOST_DIGITS = 38 };
    int digits = column->whole_digits;
    if (column->scale == SCALE_FREE)
        buffer_add_text(sql, "DOUBLE");
    else if (column->scale > 0 || !text_mentions(column->type_name, "int"))
        buffer_printf(sql, "DECIMAL(%d, %d)",
                      digits ? MIN_OF(digits + column->scale, MOST_DIGITS) : MOST_DIGITS, column->scale);
    else if (digits && digits <= DIGITS_OF_INTEGER)
        buffer_add_text(sql, digits <= DIGITS_OF_SMALLINT ? "SMALLINT" : "INTEGER");
    else
        buffer_add_text(sql, "BIGINT");
}

static void add_type(struct buffer *sql, const struct table_column *column)
{
    static const char *const names[TYPE_STORED + 1] = {[TYPE_BOOLEAN] = "BOOLEAN",
                                                       [TYPE_TIMESTAMP] = "TIMESTAMP",
                                                       [TYPE_TIME] = "TIME",
                                                       [TYPE_BYTES] = "BLOB"};
    if (column->type == TYPE_NUMBER)
        add_number_type(sql, column);
    else if (column->date_only || column->zoned)
        buffer_add_text(sql, column->zoned ? "TIMESTAMPTZ" : "DATE");
    else
        buffer_add_text(sql, names[column->type] ? names[column->type] : "VARCHAR");
}

static void add_literal(struct writer *writer, size_t row, size_t column, struct buffer *sql)
{
    struct value value = row < writer->rows->count ? writer->rows->items[row][column] : (struct value){0};
    if (value.kind != VALUE_NULL && value.kind != VALUE_BYTES) {
        value = spell(writer, row, column);
        value.kind = VALUE_TEXT; /* so that no row is cast to the type of another's */
    }
    sql_add_value(sql, &duck_dialect, &value);
}

/* VALUES cannot be empty, so it has one row more than is kept. */
static int write_parquet(struct writer *writer, struct error *err)
{
    struct buffer sql = {0};
    size_t width = writer->table->columns.count;
    for (size_t i = 0; i < width; i++) {
        buffer_printf(&sql, "%sCAST(#%zu AS ", i ? ", " : "SELECT ", i + 1);
        add_type(&sql, &writer->table->columns.items[i]);
        buffer_add_text(&sql, ") AS ");
        sql_add_name(&sql, &duck_dialect, writer->table->columns.items[i].name);
    }
    for (size_t row = 0; row <= writer->rows->count; row++) {
        buffer_add_text(&sql, row ? "), (" : " FROM (VALUES (");
        for (size_t i = 0; i < width; i++) {
            buffer_add_text(&sql, i ? ", " : "");
            add_literal(writer, row, i, &sql);
        }
    }
    buffer_printf(&sql, ")) LIMIT %zu", writer->rows->count);
    int status = duck_query_as_parquet(buffer_text(&sql), writer->out, err);
    buffer_free(&sql);
    return status;
}

int files_write_rows(enum written_format format, const struct table *table, const struct rows *rows,
                     struct buffer *out, struct error *err)
{
    struct writer writer = {table, rows, out};
    int status = 0;
    if (rows->count && rows->width < table->columns.count)
        return FAIL(err, "Keep a source's columns as they are.", "%s has lost a column", table->sql_name);
    if (format == WRITTEN_PARQUET)
        status = write_parquet(&writer, err);
    else if (format == WRITTEN_JSONL)
        write_json_lines(&writer);
    else
        write_csv(&writer);
    value_scratch_free(&writer.scratch);
    buffer_free(&writer.spelled);
    return status;
}
