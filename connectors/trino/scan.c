#include "connectors/trino/scan.h"

bool scan_word(struct scan *scan, struct scan *word)
{
    scan_peek(scan);
    const char *at = scan->at;
    while (at < scan->end && (is_digit(*at) || *at == '.' || *at == '-' || *at == '+' || is_letter(*at)))
        at++;
    *word = (struct scan){scan->at, at};
    scan->at = at;
    return at > word->at;
}

/* The quote that closes a string whose contents start at `start`, or NULL. */
static const char *closing_quote(const char *start, const char *end)
{
    for (const char *at = start; (at = memchr(at, '"', (size_t)(end - at))); at++) {
        const char *backslashes = at;
        while (backslashes > start && backslashes[-1] == '\\')
            backslashes--;
        if ((at - backslashes) % 2 == 0)
            return at;
    }
    return NULL;
}

/* The code unit of a \uXXXX, or -1. */
static int take_unit(struct scan *text)
{
    int unit = 0;
    if (scan_size(*text) < 6 || text->at[0] != '\\' || text->at[1] != 'u')
        return -1;
    for (size_t i = 2; i < 6; i++) {
        if (hex_digit(text->at[i]) < 0)
            return -1;
        unit = unit << 4 | hex_digit(text->at[i]);
    }
    text->at += 6;
    return unit;
}

static bool add_escaped(struct scan *text, struct buffer *out)
{
    static const char letters[] = "bfnrt\"/\\", meanings[] = "\b\f\n\r\t\"/\\";
    const char *letter = memchr(letters, text->at[1], sizeof letters - 1);
    if (letter) {
        buffer_add_char(out, meanings[letter - letters]);
        text->at += 2;
        return true;
    }
    int point = take_unit(text);
    if (point >= 0xd800 && point < 0xe000) {
        int low = take_unit(text);
        if (point >= 0xdc00 || low < 0xdc00 || low >= 0xe000)
            return false;
        point = 0x10000 + (point - 0xd800) * 0x400 + low - 0xdc00;
    }
    if (point >= 0)
        utf8_encode(out, (uint32_t)point);
    return point >= 0;
}

bool scan_string(struct scan *scan, struct buffer *unescaped, struct scan *text)
{
    const char *close = scan_take(scan, '"') ? closing_quote(scan->at, scan->end) : NULL;
    if (!close)
        return false;
    *text = (struct scan){scan->at, close};
    scan->at = close + 1;
    const char *escape = memchr(text->at, '\\', scan_size(*text));
    if (!escape)
        return true;
    for (unescaped->size = 0; escape; escape = memchr(text->at, '\\', scan_size(*text))) {
        buffer_add(unescaped, text->at, (size_t)(escape - text->at));
        text->at = escape;
        if (!add_escaped(text, unescaped))
            return false;
    }
    buffer_add(unescaped, text->at, scan_size(*text));
    *text = (struct scan){unescaped->data, unescaped->data + unescaped->size};
    return true;
}

bool scan_value(struct scan *scan, struct scan *value)
{
    char first = scan_peek(scan);
    if (first != '"' && first != '[' && first != '{')
        return scan_word(scan, value);
    const char *at = scan->at;
    size_t depth = 0;
    do {
        if (*at == '"' && !(at = closing_quote(at + 1, scan->end)))
            return false;
        depth += *at == '[' || *at == '{';
        depth -= *at == ']' || *at == '}';
    } while (++at < scan->end && depth);
    *value = (struct scan){scan->at, at};
    scan->at = at;
    return !depth;
}
