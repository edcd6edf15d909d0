#include "verifier/test/model/json_parts.h"

#include "common/values/json_value.h"

/* The text is valid, so nothing here checks it. */
struct reader {
    struct arena *arena;
    const char *text;
    size_t at;
    struct json_parts parts;
};

static void skip_over(struct reader *reader, const char *characters)
{
    reader->at += strspn(reader->text + reader->at, characters);
}

static void skip_string(struct reader *reader)
{
    for (reader->at++; reader->text[reader->at] != '"'; reader->at++)
        reader->at += reader->text[reader->at] == '\\';
    reader->at++;
}

static void read_value(struct reader *reader, const struct json_part *outer);

static void read_part(struct reader *reader, const struct json_part *outer, bool is_element)
{
    struct json_part part = {outer->name, .start = reader->at, .is_element = is_element};
    if (!is_element) {
        skip_string(reader);
        part.name = arena_copy(reader->arena, reader->text + part.start + 1, reader->at - part.start - 2);
        skip_over(reader, ": \t\r\n");
    }
    part.path = arena_printf(reader->arena, "%s.%s", outer->path, is_element ? "" : part.name);
    part.value = reader->at;
    read_value(reader, &part);
    part.end = reader->at;
    LIST_ADD(reader->arena, &reader->parts, part);
}

static void read_value(struct reader *reader, const struct json_part *outer)
{
    char first = reader->text[reader->at];
    if (first == '"') {
        skip_string(reader);
    } else if (first == '{' || first == '[') {
        reader->at++;
        for (skip_over(reader, " \t\r\n"); !strchr("}]", reader->text[reader->at]);
             skip_over(reader, ", \t\r\n"))
            read_part(reader, outer, first == '[');
        reader->at++;
    } else {
        reader->at += strcspn(reader->text + reader->at, ",}] \t\r\n");
    }
}

struct json_parts json_parts_of(struct arena *arena, const struct value *document)
{
    struct buffer canonical = {0};
    bool has_parts = document->size && strchr("{[", *document->data) &&
                     json_value_canonical(document->data, document->size, &canonical) == JSON_VALUE_OK;
    buffer_free(&canonical);
    if (!has_parts)
        return (struct json_parts){0};
    struct reader reader = {arena, arena_copy(arena, document->data, document->size)};
    read_value(&reader, &(struct json_part){"", ""});
    return reader.parts;
}
