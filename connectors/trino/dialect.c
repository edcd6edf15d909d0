/* Trino compares a string only with text, so every other literal must say its type. */
#include "connectors/trino/internal.h"

#define MOST_BIGINT_DIGITS 18

static void add_string(struct buffer *out, const char *data, size_t size)
{
    if (!size || !memchr(data, '\0', size)) {
        buffer_add_quoted(out, '\'', data, size);
        return;
    }
    buffer_add_text(out, "from_utf8(X'");
    buffer_add_hex(out, data, size);
    buffer_add_text(out, "')");
}

/* The type to put before a canonical number, or NULL if it needs none. */
static const char *number_type(const struct table_column *column, const char *data, size_t size)
{
    if (text_same(column->type_name, "number"))
        return "NUMBER";
    if (!number_is_finite(data, size))
        return "DOUBLE";
    return size > MOST_BIGINT_DIGITS ? "DECIMAL" : NULL;
}

static void add_typed_literal(struct buffer *out, const struct table_column *column, const char *data,
                              size_t size)
{
    struct buffer canonical = {0};
    if (column->type == TYPE_TIMESTAMP && timestamp_canonical(data, size, &canonical)) {
        bool is_date = canonical.size == strlen("0001-01-01");
        const char *type = is_date && column->date_only ? "DATE" : "TIMESTAMP";
        if (is_date && !column->date_only)
            buffer_add_text(&canonical, " 00:00:00");
        buffer_printf(out, "%s '%s%s'", type, buffer_text(&canonical), column->zoned ? " UTC" : "");
    } else if (column->type == TYPE_NUMBER && number_canonical(data, size, NUMBER_DECLARED, &canonical)) {
        const char *type = number_type(column, canonical.data, canonical.size);
        if (type)
            buffer_printf(out, "%s '%s'", type, buffer_text(&canonical));
        else
            buffer_add(out, canonical.data, canonical.size);
    } else if (column->type == TYPE_BYTES && size >= 2 && memcmp(data, "\\x", 2) == 0) {
        buffer_add_char(out, 'X');
        buffer_add_quoted(out, '\'', data + 2, size - 2);
    } else if (column->type == TYPE_UUID || (column->type != TYPE_TEXT && column->type_name)) {
        buffer_add_text(out, "CAST(");
        add_string(out, data, size);
        buffer_printf(out, " AS %s)", column->type == TYPE_UUID ? "uuid" : column->type_name);
    } else {
        add_string(out, data, size);
    }
    buffer_free(&canonical);
}

const struct dialect trino_dialect = {
    .name_quote = '"',
    .boolean_literals = true,
    .bytes_before = "X'",
    .bytes_after = "'",
    .instant_before = "",
    .write_identity = "",
    .deployed_query = "SELECT 'view', table_schema || '.' || table_name, table_schema, table_name, "
                      "IF(table_schema = current_schema, 1, 0), view_definition, CAST(NULL AS varchar) "
                      "FROM information_schema.views WHERE table_schema IN (current_schema, @)",
    .checks = &(const struct check_dialect){.as_text = "CAST(@ AS varchar)",
                                            .as_double = "CAST(@ AS double)",
                                            .row = "ROW(@)",
                                            .matches = {"regexp_like(", ", ", ")"},
                                            .hash = "crc32(to_utf8(@))",
                                            .most_columns = 1000},
    .add_typed_literal = add_typed_literal,
    .casts_written_numbers = true,
    /* A query may have 150 stages, and each branch takes a few. */
    .most_branches = 32,
};
