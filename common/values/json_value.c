#include "common/values/json_value.h"

#include "common/values/number.h"

#include <stdlib.h>

/* The top six bits of each half of a UTF-16 pair. */
enum { HIGH_SURROGATES = 0x36, LOW_SURROGATES = 0x37 };

struct parser {
    const char *at, *end;
    struct buffer *out;
    int depth;
    bool too_deep;
};

/* Offsets into the output, and the same as a pointer once the output has stopped growing. */
struct member {
    size_t start, name_size, size;
    const char *text;
};

static bool parse_value(struct parser *parser);

static void skip_space(struct parser *parser)
{
    while (parser->at < parser->end && *parser->at && strchr(" \t\r\n", *parser->at))
        parser->at++;
}

static bool take(struct parser *parser, char c)
{
    skip_space(parser);
    bool found = parser->at < parser->end && *parser->at == c;
    parser->at += found;
    return found;
}

static bool take_code_unit(const char **at, const char *end, uint32_t *unit)
{
    const char *text = *at;
    if (end - text < 6 || text[0] != '\\' || text[1] != 'u')
        return false;
    *unit = 0;
    for (int i = 2; i < 6; i++) {
        if (hex_digit(text[i]) < 0)
            return false;
        *unit = *unit * 16 + (uint32_t)hex_digit(text[i]);
    }
    *at += 6;
    return true;
}

bool json_take_escape(const char **at, const char *end, uint32_t *point)
{
    static const char names[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    const char *name = end - *at > 1 ? memchr(names, (*at)[1], sizeof names - 1) : NULL;
    if (name) {
        *point = (unsigned char)meanings[name - names];
        *at += 2;
        return true;
    }
    if (!take_code_unit(at, end, point))
        return false;
    const char *after = *at;
    uint32_t low;
    if (*point >> 10 == HIGH_SURROGATES && take_code_unit(&after, end, &low) && low >> 10 == LOW_SURROGATES) {
        *point = 0x10000 + ((*point & 0x3ff) << 10) + (low & 0x3ff);
        *at = after;
    }
    return true;
}

void json_add_string(struct buffer *out, const char *data, size_t size)
{
    buffer_add_char(out, '"');
    for (size_t i = 0; i < size; i++) {
        if (data[i] == '"' || data[i] == '\\')
            buffer_add_char(out, '\\');
        if ((unsigned char)data[i] < ' ')
            buffer_printf(out, "\\u%04x", (unsigned)data[i]);
        else
            buffer_add_char(out, data[i]);
    }
    buffer_add_char(out, '"');
}

static bool parse_string(struct parser *parser)
{
    if (!take(parser, '"'))
        return false;
    buffer_add_char(parser->out, '"');
    while (parser->at < parser->end && *parser->at != '"') {
        uint32_t point;
        if ((unsigned char)*parser->at < ' ')
            return false;
        if (*parser->at != '\\')
            buffer_add_char(parser->out, *parser->at++);
        else if (!json_take_escape(&parser->at, parser->end, &point))
            return false;
        else if (point == '"' || point == '\\')
            buffer_printf(parser->out, "\\%c", (char)point);
        else if (point < ' ' || is_surrogate(point))
            buffer_printf(parser->out, "\\u%04x", point);
        else
            utf8_encode(parser->out, point);
    }
    buffer_add_char(parser->out, '"');
    return take(parser, '"');
}

static bool parse_array(struct parser *parser)
{
    buffer_add_char(parser->out, '[');
    for (bool is_first = true; !take(parser, ']'); is_first = false) {
        if (!is_first) {
            if (!take(parser, ','))
                return false;
            buffer_add_char(parser->out, ',');
        }
        if (!parse_value(parser))
            return false;
    }
    buffer_add_char(parser->out, ']');
    return true;
}

static int compare_names(const struct member *a, const struct member *b)
{
    return bytes_compare(a->text, a->name_size, b->text, b->name_size);
}

static int compare_members(const void *first, const void *second)
{
    const struct member *a = first, *b = second;
    int order = compare_names(a, b);
    return order ? order : (a->start > b->start) - (a->start < b->start);
}

/* Rewrites the members, which lie end to end from `start`, as a sorted object. */
static void sort_members(struct buffer *out, size_t start, struct member *members, size_t count)
{
    struct buffer sorted = {0};
    for (size_t i = 0; i < count; i++)
        members[i].text = out->data + members[i].start;
    if (count)
        qsort(members, count, sizeof *members, compare_members);
    for (size_t i = 0; i < count; i++) {
        if (i + 1 < count && compare_names(&members[i], &members[i + 1]) == 0)
            continue;
        if (sorted.size)
            buffer_add_char(&sorted, ',');
        buffer_add(&sorted, members[i].text, members[i].size);
    }
    out->size = start;
    buffer_add_char(out, '{');
    buffer_add(out, sorted.data, sorted.size);
    buffer_add_char(out, '}');
    buffer_free(&sorted);
}

static bool parse_object(struct parser *parser)
{
    struct buffer *out = parser->out, members = {0};
    size_t start = out->size;
    bool valid = take(parser, '}');
    while (!valid) {
        struct member member = {.start = out->size};
        if (!parse_string(parser) || !take(parser, ':'))
            break;
        member.name_size = out->size - member.start;
        buffer_add_char(out, ':');
        if (!parse_value(parser))
            break;
        member.size = out->size - member.start;
        buffer_add(&members, &member, sizeof member);
        valid = take(parser, '}');
        if (!valid && !take(parser, ','))
            break;
    }
    if (valid)
        sort_members(out, start, (struct member *)(void *)members.data, members.size / sizeof(struct member));
    buffer_free(&members);
    return valid;
}

static bool parse_word(struct parser *parser)
{
    const char *word = parser->at;
    while (parser->at < parser->end &&
           (is_letter(*parser->at) || is_digit(*parser->at) || (*parser->at && strchr("+-.", *parser->at))))
        parser->at++;
    size_t size = (size_t)(parser->at - word);
    if ((size == 4 && (!memcmp(word, "true", 4) || !memcmp(word, "null", 4))) ||
        (size == 5 && !memcmp(word, "false", 5))) {
        buffer_add(parser->out, word, size);
        return true;
    }
    size_t first = size && *word == '-';
    if (first == size || !is_digit(word[first]) || !is_digit(word[size - 1]) ||
        (word[first] == '0' && first + 1 < size && is_digit(word[first + 1])))
        return false;
    if (!number_canonical(word, size, NUMBER_DECLARED, parser->out))
        buffer_add(parser->out, word, size); /* an exponent too large to write out: compared as spelled */
    return true;
}

static bool parse_value(struct parser *parser)
{
    bool array = take(parser, '[');
    if (!array && !take(parser, '{'))
        return parser->at < parser->end && *parser->at == '"' ? parse_string(parser) : parse_word(parser);
    if (++parser->depth > LIMIT_JSON_DEPTH) {
        parser->too_deep = true;
        return false;
    }
    bool valid = array ? parse_array(parser) : parse_object(parser);
    parser->depth--;
    return valid;
}

enum json_outcome json_value_canonical(const char *data, size_t size, struct buffer *out)
{
    struct parser parser = {.at = data, .end = data + size, .out = out};
    size_t start = out->size;
    bool valid = parse_value(&parser);
    skip_space(&parser);
    if (valid && parser.at == parser.end)
        return JSON_VALUE_OK;
    out->size = start;
    return parser.too_deep ? JSON_VALUE_TOO_DEEP : JSON_VALUE_INVALID;
}
