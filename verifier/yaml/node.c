#include "verifier/yaml/node.h"

#include "common/base/text.h"
#include "common/values/datetime.h"

#include <stdlib.h>

void node_error(const struct node *node, struct error *err, const char *hint, const char *format, ...)
{
    struct buffer message = {0};
    va_list values;
    va_start(values, format);
    buffer_vprintf(&message, format, values);
    va_end(values);
    error_set(err, hint, "%s, line %zu: %s", node->file, node->line, buffer_text(&message));
    buffer_free(&message);
}

bool node_is_null(const struct node *node)
{
    return !node || (node->kind == NODE_TEXT && node->plain &&
                     (!*node->text || text_same(node->text, "~") || text_same_name(node->text, "null")));
}

const struct node *node_find(const struct node *map, const char *key)
{
    for (size_t i = 0; map && i < map->count; i++)
        if (map->items[i].key && strcmp(map->items[i].key->text, key) == 0)
            return map->items[i].value;
    return NULL;
}

const struct node *node_get(const struct node *map, const char *key)
{
    const struct node *value = node_find(map, key);
    return node_is_null(value) ? NULL : value;
}

int node_expect(const struct node *node, enum node_kind kind, const char *what, struct error *err)
{
    static const char *const names[] = {
        [NODE_TEXT] = "a single value", [NODE_LIST] = "a list", [NODE_MAP] = "a map"};
    static const char *const hints[] = {
        [NODE_TEXT] = "Write one value, in quotes if it holds punctuation.",
        [NODE_LIST] = "Write it as [a, b], or as lines that start with a dash.",
        [NODE_MAP] = "Write it as {key: value}, or as indented lines of key: value."};
    if (!node || node->kind == kind)
        return 0;
    return FAIL_AT(node, err, hints[kind], "%s must be %s, not %s", what, names[kind], names[node->kind]);
}

static void hint_at_names(const char *typed, const char *const *names, struct error *err)
{
    struct arena arena = {0};
    struct strings known = {0};
    for (; *names; names++)
        LIST_ADD(&arena, &known, *names);
    const char *nearest = text_nearest(typed, &known);
    if (nearest)
        error_hint(err, "Did you mean %s?", nearest);
    else
        error_hint(err, "It can be: %s.", strings_join(&arena, &known, ", "));
    arena_free(&arena);
}

int node_expect_keys(const struct node *node, const char *what, const char *const *keys, struct error *err)
{
    if (!node)
        return 0;
    if (node_expect(node, NODE_MAP, what, err) != 0)
        return -1;
    LIST_EACH (entry, node) {
        if (text_index(keys, entry->key->text) == NOT_FOUND) {
            node_error(entry->key, err, NULL, "unknown key %s in %s", entry->key->text, what);
            hint_at_names(entry->key->text, keys, err);
            return -1;
        }
    }
    return 0;
}

int node_choose(const struct node *node, const char *text, const char *what, const char *const *names,
                size_t *index, struct error *err)
{
    if ((*index = text_index(names, text)) != NOT_FOUND)
        return 0;
    node_error(node, err, NULL, "%s cannot be \"%s\"", what, text);
    hint_at_names(text, names, err);
    return -1;
}

int node_read_text(const struct node *map, const char *key, const char **out, struct error *err)
{
    const struct node *node = node_get(map, key);
    if (node)
        *out = node->text;
    return node_expect(node, NODE_TEXT, key, err);
}

int node_read_choice(const struct node *map, const char *key, const char *const *names, size_t *out,
                     struct error *err)
{
    const char *text = NULL;
    if (node_read_text(map, key, &text, err) != 0)
        return -1;
    return text ? node_choose(node_get(map, key), text, key, names, out, err) : 0;
}

int node_read_count(const struct node *map, const char *key, size_t least, size_t *out, struct error *err)
{
    const char *text = NULL;
    if (node_read_text(map, key, &text, err) != 0)
        return -1;
    if (!text)
        return 0;
    *out = strtoul(text, NULL, 10);
    if (!*text || strlen(text) > 9 || text[strspn(text, "0123456789")] || *out < least)
        return FAIL_AT(node_get(map, key), err,
                       least ? "Give a whole number from 1 up." : "Give a whole number.",
                       "%s cannot be \"%s\"", key, text);
    return 0;
}

int node_read_flag(const struct node *map, const char *key, bool *out, struct error *err)
{
    /* In pairs, the false one first. */
    static const char *const words[] = {"false", "true", "no", "yes", "False", "True", NULL};
    size_t index = *out;
    int status = node_read_choice(map, key, words, &index, err);
    *out = index % 2;
    return status;
}

int node_parse_duration(const struct node *node, const char *text, const char *what, int64_t *out,
                        struct error *err)
{
    if (duration_parse(text, out))
        return 0;
    return FAIL_AT(node, err, "Give a duration with its unit, such as 90s, 15m, 2h or 3d.",
                   "%s cannot be \"%s\"", what, text);
}

int node_expect_date(const struct node *node, const char *text, const char *what, struct error *err)
{
    size_t size = strlen("2025-03-04");
    if (!text || (strlen(text) == size && timestamp_canonical_prefix(text, size)))
        return 0;
    return FAIL_AT(node, err, "Write it as YYYY-MM-DD.", "%s cannot be \"%s\"", what, text);
}

int node_expect_version(const struct node *root, const char *what, size_t known, struct error *err)
{
    size_t version = known;
    if (node_expect(root, NODE_MAP, what, err) != 0 ||
        node_read_count(root, "version", 1, &version, err) != 0)
        return -1;
    if (version == known)
        return 0;
    return FAIL_AT(node_get(root, "version"), err, "Use a newer lockstep.",
                   "this lockstep reads version %zu of %s, not %zu", known, what, version);
}

void yaml_add_text(struct buffer *out, const char *data, size_t size)
{
    bool plain = size &&
                 (is_letter(*data) || is_digit(*data) || *data == '_' ||
                  (*data == '-' && size > 1 && is_digit(data[1]))) &&
                 data[size - 1] != ' ' && !text_is_word(data, size, "null");
    for (size_t i = 0; i < size; i++)
        plain &= is_letter(data[i]) || is_digit(data[i]) || (data[i] && strchr("_-./ ", data[i]));
    if (plain) {
        buffer_add(out, data, size);
        return;
    }
    buffer_add_char(out, '"');
    for (size_t at = 0; at < size;) {
        uint32_t point;
        size_t length = utf8_decode(data + at, size - at, &point);
        if (point == '"' || point == '\\')
            buffer_printf(out, "\\%c", (char)point);
        else if (!length || point < ' ' || (point >= 0x7f && point <= 0xa0) || point == 0x2028 ||
                 point == 0x2029 || (point >= 0xfeff && point <= 0xffff))
            buffer_printf(out, "\\u%04x", point);
        else
            buffer_add(out, data + at, length);
        at += length ? length : 1;
    }
    buffer_add_char(out, '"');
}
