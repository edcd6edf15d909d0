#include "verifier/project/node.h"

#include "common/clock.h"
#include "common/file.h"
#include "common/map.h"
#include "common/memory.h"
#include "common/text.h"

#include <yaml.h>

#define DEEPEST 64

struct reader {
    yaml_parser_t parser;
    yaml_event_t event;
    struct arena *arena;
    const char *file;
    struct map anchors; /* of pointers to nodes */
    struct error *err;
};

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

static int advance(struct reader *reader)
{
    const yaml_parser_t *parser = &reader->parser;
    yaml_event_delete(&reader->event);
    if (yaml_parser_parse(&reader->parser, &reader->event))
        return 0;
    if (parser->error == YAML_MEMORY_ERROR)
        memory_exhausted();
    error_set(reader->err,
              "Check the indentation (spaces, not tabs), and quote any value that holds \": \", \" #\" or, "
              "within brackets, \"${\".",
              "%s, line %zu: this is not valid YAML: %s", reader->file, parser->problem_mark.line + 1,
              parser->problem);
    if (parser->context)
        error_detail(reader->err, "That was %s, which starts on line %zu.", parser->context,
                     parser->context_mark.line + 1);
    return -1;
}

/* Returns false if it was there already. */
static bool add_key(struct reader *reader, struct map *keys, const struct node *key)
{
    size_t count = keys->count;
    map_enter(reader->arena, keys, key->text, strlen(key->text), 0);
    return keys->count > count;
}

/* "<<: *defaults" adds the keys that the map does not set itself. */
static int merge(struct reader *reader, struct node *map, struct map *keys, const struct node *from)
{
    if (from->kind == NODE_TEXT)
        return FAIL_AT(from, reader->err, "Give it an alias of a map.", "<< cannot merge \"%s\"", from->text);
    LIST_EACH (entry, from) {
        if (!entry->key && merge(reader, map, keys, entry->value) != 0)
            return -1;
        if (entry->key && add_key(reader, keys, entry->key))
            LIST_ADD(reader->arena, map, *entry);
    }
    return 0;
}

static int read_node(struct reader *reader, size_t depth, const struct node **out);

static int read_entries(struct reader *reader, size_t depth, struct node *node)
{
    enum { MOST_KEYS = 2 * LIMIT_COLUMNS };
    const struct node *merged = NULL;
    struct map keys = {0};
    while (advance(reader) == 0) {
        struct node_entry entry = {0};
        if (reader->event.type == YAML_SEQUENCE_END_EVENT || reader->event.type == YAML_MAPPING_END_EVENT)
            return merged ? merge(reader, node, &keys, merged) : 0;
        if (node->kind == NODE_MAP) {
            if (read_node(reader, depth + 1, &entry.key) != 0 ||
                node_expect(entry.key, NODE_TEXT, "a key", reader->err) != 0 || advance(reader) != 0)
                return -1;
            if (node->count == MOST_KEYS)
                return FAIL_AT(entry.key, reader->err, "Split the project.",
                               "a map has more keys than the limit of %d", MOST_KEYS);
            if (!add_key(reader, &keys, entry.key))
                return FAIL_AT(entry.key, reader->err, "Keep one of the two.", "%s is given twice",
                               entry.key->text);
        }
        if (read_node(reader, depth + 1, &entry.value) != 0)
            return -1;
        node->expanded_size += entry.value->expanded_size + (entry.key ? entry.key->expanded_size : 0);
        if (node->expanded_size > LIMIT_YAML_BYTES)
            return FAIL_AT(node, reader->err, "Use fewer aliases.",
                           "with its aliases expanded, the file is larger than the limit of %zu MiB",
                           LIMIT_YAML_BYTES / MIB);
        if (entry.key && entry.key->plain && text_same(entry.key->text, "<<"))
            merged = entry.value;
        else
            LIST_ADD(reader->arena, node, entry);
    }
    return -1;
}

static int read_node(struct reader *reader, size_t depth, const struct node **out)
{
    const yaml_event_t *event = &reader->event;
    struct node *node = ARENA_NEW(reader->arena, struct node);
    *node = (struct node){
        .text = "", .file = reader->file, .line = event->start_mark.line + 1, .expanded_size = 1};
    *out = node;
    if (depth > DEEPEST)
        return FAIL_AT(node, reader->err, "Flatten it.",
                       "the file is nested deeper than the limit of %d levels", DEEPEST);
    if (event->type == YAML_ALIAS_EVENT) {
        const char *alias = (const char *)event->data.alias.anchor;
        const struct node **anchored = (const struct node **)map_find(&reader->anchors, alias, strlen(alias));
        if (!anchored)
            return FAIL_AT(node, reader->err, "Quote a value that starts with *.",
                           "nothing before this is anchored as &%s", alias);
        *out = *anchored;
        return 0;
    }

    node->kind = event->type == YAML_SCALAR_EVENT           ? NODE_TEXT
                 : event->type == YAML_SEQUENCE_START_EVENT ? NODE_LIST
                                                            : NODE_MAP;
    const yaml_char_t *name = node->kind == NODE_TEXT   ? event->data.scalar.anchor
                              : node->kind == NODE_LIST ? event->data.sequence_start.anchor
                                                        : event->data.mapping_start.anchor;
    const char *anchor = arena_text(reader->arena, (const char *)name);
    if (node->kind == NODE_TEXT) {
        node->text = arena_copy(reader->arena, event->data.scalar.value, event->data.scalar.length);
        node->plain = event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
        node->expanded_size += event->data.scalar.length;
    } else if (read_entries(reader, depth, node) != 0) {
        return -1;
    }
    if (anchor) /* only now, so that no node can hold itself */
        *(const struct node **)map_enter(reader->arena, &reader->anchors, anchor, strlen(anchor),
                                         sizeof node) = node;
    return 0;
}

static int read_document(struct reader *reader, const struct node **out)
{
    for (int events = 0; events < 2; events++) /* the starts of the stream and of the document */
        if (advance(reader) != 0)
            return -1;
    if (reader->event.type == YAML_STREAM_END_EVENT)
        return FAIL(reader->err, "The manual shows what it should hold.", "%s is empty", reader->file);
    if (advance(reader) != 0 || read_node(reader, 0, out) != 0)
        return -1;
    for (int events = 0; events < 2; events++)
        if (advance(reader) != 0)
            return -1;
    if (reader->event.type != YAML_STREAM_END_EVENT)
        return FAIL(reader->err, "Put each in a file of its own.",
                    "%s, line %zu: a second document starts here", reader->file,
                    reader->event.start_mark.line + 1);
    return 0;
}

int node_parse(struct arena *arena, const char *file, const char *text, const struct node **out,
               struct error *err)
{
    struct reader reader = {.arena = arena, .file = file, .err = err};
    if (!yaml_parser_initialize(&reader.parser))
        memory_exhausted();
    yaml_parser_set_input_string(&reader.parser, (const unsigned char *)text, strlen(text));
    int status = read_document(&reader, out);
    yaml_event_delete(&reader.event);
    yaml_parser_delete(&reader.parser);
    return status;
}

int node_load(struct arena *arena, const char *path, const struct node **out, struct error *err)
{
    const char *text;
    return file_read_text(arena, path, LIMIT_YAML_BYTES, &text, err) == 0
               ? node_parse(arena, path, text, out, err)
               : -1;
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
    return !node || node->kind == kind ? 0
                                       : FAIL_AT(node, err, hints[kind], "%s must be %s, not %s", what,
                                                 names[kind], names[node->kind]);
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
    if (!node || node_expect(node, NODE_MAP, what, err) != 0)
        return node ? -1 : 0;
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
    if (node_read_text(map, key, &text, err) != 0 || !text)
        return node_get(map, key) ? -1 : 0;
    *out = strtoul(text, NULL, 10);
    if (!*text || strlen(text) > 9 || text[strspn(text, "0123456789")] || *out < least)
        return FAIL_AT(node_get(map, key), err,
                       least ? "Give a whole number from 1 up." : "Give a whole number.",
                       "%s cannot be \"%s\"", key, text);
    return 0;
}

int node_read_flag(const struct node *map, const char *key, bool *out, struct error *err)
{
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
