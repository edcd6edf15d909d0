/* Writing SQL: names and values, quoted for the dialect. */
#include "connectors/sql.h"

void sql_add_name(struct buffer *out, const struct dialect *dialect, const char *name)
{
    if (!dialect->syntax.escaped_names) {
        buffer_add_quoted(out, dialect->name_quote, name, strlen(name));
        return;
    }
    buffer_add_char(out, dialect->name_quote);
    for (; *name; name++) {
        if (*name == dialect->name_quote || *name == '\\')
            buffer_add_char(out, '\\');
        buffer_add_char(out, *name);
    }
    buffer_add_char(out, dialect->name_quote);
}

const char *sql_quote_name(struct arena *arena, const struct dialect *dialect, const char *name)
{
    struct buffer quoted = {0};
    sql_add_name(&quoted, dialect, name);
    return arena_take(arena, &quoted);
}

/* Adds the spelling of what starts at `data`, and returns how many bytes that took. */
static size_t add_escaped(struct buffer *out, const struct string_dialect *strings, const char *data,
                          size_t size)
{
    for (size_t i = 0; i < COUNT_OF(strings->escapes) && strings->escapes[i].text; i++) {
        size_t length = strlen(strings->escapes[i].text);
        if (length <= size && memcmp(data, strings->escapes[i].text, length) == 0) {
            buffer_add_text(out, strings->escapes[i].spelling);
            return length;
        }
    }
    if (*data)
        buffer_add_char(out, *data);
    else
        buffer_add_text(out, strings->nul);
    return 1;
}

void sql_add_string(struct buffer *out, const struct dialect *dialect, const char *data, size_t size)
{
    if (dialect->strings) {
        buffer_add_text(out, dialect->strings->opening);
        for (size_t done = 0; done < size;)
            done += add_escaped(out, dialect->strings, data + done, size - done);
        buffer_add_char(out, '\'');
        return;
    }
    /* An E string means the same whatever standard_conforming_strings says. */
    bool escape_string = dialect->syntax.escape_strings && size && memchr(data, '\\', size);
    buffer_add_text(out, escape_string ? "E'" : "'");
    for (size_t i = 0; i < size; i++) {
        if (data[i] == '\'' || (data[i] == '\\' && (escape_string || dialect->syntax.backslash_escapes)))
            buffer_add_char(out, data[i]);
        if (data[i])
            buffer_add_char(out, data[i]);
        else /* a NUL would end the statement early */
            buffer_add_text(out, dialect->syntax.backslash_escapes ? "\\0" : "' || char(0) || '");
    }
    buffer_add_char(out, '\'');
}

const char *sql_quote_string(struct arena *arena, const struct dialect *dialect, const char *text)
{
    struct buffer quoted = {0};
    sql_add_string(&quoted, dialect, text, strlen(text));
    return arena_take(arena, &quoted);
}

void sql_add_value(struct buffer *out, const struct dialect *dialect, const struct value *value)
{
    if (value->kind == VALUE_NULL)
        buffer_add_text(out, "NULL");
    else if (value_is_finite_number(value) || (value->kind == VALUE_BOOLEAN && dialect->boolean_literals))
        buffer_add(out, value->data, value->size);
    else if (value->kind == VALUE_BOOLEAN)
        buffer_add_char(out, *value->data == 't' ? '1' : '0');
    else if (value->kind == VALUE_BYTES)
        buffer_printf(out, "%s%.*s%s", dialect->bytes_before, (int)value->size, value->data,
                      dialect->bytes_after);
    else
        sql_add_string(out, dialect, value->data, value->size);
}

void sql_add_value_for(struct buffer *out, const struct dialect *dialect, const struct table_column *column,
                       const struct value *value)
{
    if (dialect->add_typed_literal && column && value->kind != VALUE_NULL && value->kind != VALUE_BYTES &&
        value->kind != VALUE_BOOLEAN)
        dialect->add_typed_literal(out, column, value->data, value->size);
    else
        sql_add_value(out, dialect, value);
}
