#include "common/values/json_scan.h"

#include "common/values/json_value.h"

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
        uint32_t point;
        if (!json_take_escape(&text->at, text->end, &point) || is_surrogate(point))
            return false;
        utf8_encode(unescaped, point);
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
