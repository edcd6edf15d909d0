#include "verifier/init/lines.h"

#include "common/base/text.h"
#include "verifier/yaml/node.h"

#define COMMENT_COLUMN ((size_t)34)

/* Variables expand in most values of a project file, so ${ is escaped. */
void add_value(struct buffer *out, const char *text)
{
    struct buffer escaped = {0};
    for (; *text; text++) {
        if (text_starts(text, "${"))
            buffer_add_char(&escaped, '$');
        buffer_add_char(&escaped, *text);
    }
    yaml_add_text(out, escaped.data, escaped.size);
    buffer_free(&escaped);
}

void add_comment(struct buffer *out, const char *comment)
{
    size_t column = 0;
    while (column < out->size && out->data[out->size - 1 - column] != '\n')
        column++;
    buffer_repeat(out, ' ', COMMENT_COLUMN - MIN_OF(column, COMMENT_COLUMN - 2));
    buffer_printf(out, "# %s\n", comment);
}

void add_line(struct buffer *out, const char *key, const char *value, const char *comment)
{
    buffer_printf(out, "%s: ", key);
    add_value(out, value);
    add_comment(out, comment);
}

void add_list(struct buffer *out, const char *key, const struct strings *names, const char *comment)
{
    buffer_printf(out, "%s: [", key);
    LIST_EACH (name, names) {
        buffer_add_text(out, name == names->items ? "" : ", ");
        add_value(out, *name);
    }
    buffer_add_char(out, ']');
    add_comment(out, comment);
}

void add_map(struct buffer *out, const char *key, const struct column_settings *pairs, const char *comment)
{
    if (!pairs->count)
        return;
    buffer_printf(out, "%s: {", key);
    LIST_EACH (pair, pairs) {
        buffer_add_text(out, pair == pairs->items ? "" : ", ");
        yaml_add_text(out, pair->column, strlen(pair->column));
        buffer_add_text(out, ": ");
        add_value(out, pair->value);
    }
    buffer_add_char(out, '}');
    add_comment(out, comment);
}

void add_heading(struct buffer *out, const char *name, const char *comment)
{
    buffer_add_text(out, "  ");
    yaml_add_text(out, name, strlen(name));
    buffer_add_char(out, ':');
    add_comment(out, comment);
}
