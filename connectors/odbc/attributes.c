/* What a connection string says, by itself or through its data source. */
#include "connectors/odbc/internal.h"

#include <odbcinst.h>

struct attribute {
    const char *name, *value;
    size_t name_size, value_size;
};

/* Moves past one. A value in braces may hold semicolons. */
static struct attribute next_attribute(const char **at)
{
    struct attribute attribute = {*at, .name_size = strcspn(*at, "=;")};
    *at += attribute.name_size;
    text_trim(&attribute.name, &attribute.name_size);
    if (**at == '=') {
        bool braced = *++*at == '{';
        attribute.value = *at + braced;
        attribute.value_size = strcspn(attribute.value, braced ? "}" : ";");
        *at = attribute.value + attribute.value_size;
        *at += strcspn(*at, ";");
    }
    *at += **at == ';';
    return attribute;
}

static const char *given_value(struct arena *arena, const char *at, const char *key)
{
    while (*at) {
        struct attribute attribute = next_attribute(&at);
        if (attribute.value && text_is_word(attribute.name, attribute.name_size, key))
            return arena_copy(arena, attribute.value, attribute.value_size);
    }
    return NULL;
}

const char *odbc_with_value(struct arena *arena, const char *connection_string, const char *key,
                            const char *value)
{
    struct buffer out = {0};
    for (const char *at = connection_string, *start = at; *at; start = at) {
        struct attribute attribute = next_attribute(&at);
        if (!text_is_word(attribute.name, attribute.name_size, key))
            buffer_printf(&out, "%.*s%s", (int)(at - start), start, at[-1] == ';' ? "" : ";");
    }
    buffer_printf(&out, "%s=%s", key, value);
    return arena_take(arena, &out);
}

const char *odbc_attribute(struct arena *arena, const char *connection_string, const char *key)
{
    const char *given = given_value(arena, connection_string, key);
    const char *source = given_value(arena, connection_string, "dsn");
    char stored[4096] = "";
    if (given)
        return given;
    if (source)
        SQLGetPrivateProfileString(source, key, "", stored, sizeof stored, "odbc.ini");
    return arena_text(arena, stored);
}

const char *odbc_with_attributes(struct arena *arena, const char *connection_string, const char *attributes)
{
    while (*attributes) {
        size_t size = strcspn(attributes, ";");
        if (!given_value(arena, connection_string, arena_copy(arena, attributes, strcspn(attributes, "="))))
            connection_string =
                arena_printf(arena, "%s%s%.*s", connection_string,
                             text_ends(connection_string, ";") ? "" : ";", (int)size, attributes);
        attributes += size + (attributes[size] == ';');
    }
    return connection_string;
}
