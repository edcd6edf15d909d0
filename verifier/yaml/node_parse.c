/* From YAML text to a tree, within the limits on its size and depth. */
#include "common/base/map.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/os/file.h"
#include "verifier/yaml/node.h"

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

    const yaml_char_t *name;
    if (event->type == YAML_SCALAR_EVENT) {
        node->kind = NODE_TEXT;
        name = event->data.scalar.anchor;
    } else if (event->type == YAML_SEQUENCE_START_EVENT) {
        node->kind = NODE_LIST;
        name = event->data.sequence_start.anchor;
    } else {
        node->kind = NODE_MAP;
        name = event->data.mapping_start.anchor;
    }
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
    if (file_read_text(arena, path, LIMIT_YAML_BYTES, &text, err) != 0)
        return -1;
    return node_parse(arena, path, text, out, err);
}
