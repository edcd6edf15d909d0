/* Numbers keep their digits, and never pass through a double unless they are one. An array, a map or a row
 * becomes JSON whose leaves are canonical, so that it compares by value whatever its declared precision. */
#include "common/values/json_value.h"
#include "connectors/trino/internal.h"

static bool is_word(struct scan text, const char *word)
{
    return text_is_word(text.at, scan_size(text), word);
}

static struct scan contents(struct buffer *buffer)
{
    const char *text = buffer_text(buffer);
    return (struct scan){text, text + buffer->size};
}

static bool take_null(struct scan *scan)
{
    bool found = scan_peek(scan) == 'n' && scan_size(*scan) >= 4 && memcmp(scan->at, "null", 4) == 0;
    scan->at += found ? 4 : 0;
    return found;
}

static bool add_base64_as_hex(struct scan text, struct buffer *out)
{
    static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    unsigned bits = 0, count = 0;
    if (scan_size(text) % 4)
        return false;
    for (int padding = 0; padding < 2 && text.at < text.end && text.end[-1] == '='; padding++)
        text.end--;
    buffer_add_text(out, "\\x");
    for (; text.at < text.end; text.at++) {
        const char *digit = memchr(alphabet, *text.at, sizeof alphabet - 1);
        if (!digit)
            return false;
        bits = (bits & 0xff) << 6 | (unsigned)(digit - alphabet);
        if ((count += 6) >= 8)
            buffer_add_hex(out, &(unsigned char){(unsigned char)(bits >> (count -= 8))}, 1);
    }
    return true;
}

/* Trino signs a year past 9999, and calls 1 BC the year 0. */
static void add_far_date(struct scan text, struct buffer *out)
{
    bool after_christ = *text.at == '+';
    unsigned long year = 0;
    for (text.at += !is_digit(*text.at); text.at < text.end && is_digit(*text.at); text.at++)
        year = year * 10 + (unsigned long)(*text.at - '0');
    buffer_printf(out, "%04lu%.*s%s", year + !after_christ, (int)scan_size(text), text.at,
                  after_christ ? "" : " BC");
}

/* As PostgreSQL prints it, so that neither the precision nor the engine matters. */
static bool add_zoned_time(struct scan text, struct buffer *out)
{
    size_t offset_size = strlen("+00:00");
    if (scan_size(text) < offset_size || !time_canonical(text.at, scan_size(text) - offset_size, out))
        return false;
    buffer_add(out, text.end - offset_size, memcmp(text.end - 3, ":00", 3) == 0 ? 3 : offset_size);
    return true;
}

/* Spells a string as lockstep reads its type. */
static bool respell(enum trino_kind kind, struct scan *text, struct buffer *out)
{
    out->size = 0;
    if (kind == TRINO_VARBINARY) {
        if (!add_base64_as_hex(*text, out))
            return false;
    } else if (kind == TRINO_ZONED_TIME) {
        if (!add_zoned_time(*text, out))
            return false;
    } else if (kind == TRINO_DATE || kind == TRINO_TIMESTAMP || kind == TRINO_ZONED_TIMESTAMP) {
        if (scan_size(*text) < strlen("0001-01-01") ||
            (kind == TRINO_ZONED_TIMESTAMP && memcmp(text->end - 4, " UTC", 4) != 0))
            return false;
        if (is_digit(*text->at) && memcmp(text->at, "0000", 4) != 0)
            return true;
        add_far_date(*text, out);
    } else {
        return true;
    }
    *text = contents(out);
    return true;
}

static bool is_numeric(enum trino_kind kind)
{
    return kind == TRINO_INTEGER || kind == TRINO_DECIMAL || kind == TRINO_NUMBER || kind == TRINO_REAL ||
           kind == TRINO_DOUBLE;
}

/* *text is borrowed from the page or the scratch. A decimal, NaN and a map's key all come as strings. */
static bool take_scalar(struct scan *scan, enum trino_kind kind, struct trino_scratch *scratch,
                        struct scan *text)
{
    if (scan_peek(scan) == '"')
        return scan_string(scan, &scratch->text, text) && respell(kind, text, &scratch->scalar);
    if (kind == TRINO_OTHER)
        return scan_value(scan, text);
    if (!scan_word(scan, text))
        return false;
    return kind == TRINO_BOOLEAN ? is_word(*text, "true") || is_word(*text, "false")
                                 : is_numeric(kind) && is_digit(text->end[-1]);
}

/* Leaves as it is what has no other form. */
static struct scan canonical_leaf(enum trino_kind kind, struct scan text, struct buffer *out)
{
    struct column column;
    size_t size = scan_size(text);
    trino_type_column(kind, &column);
    out->size = 0;
    bool changed = false;
    if (column.type == TYPE_NUMBER)
        changed = number_canonical(text.at, size, NUMBER_DECLARED, out);
    else if (column.type == TYPE_TIMESTAMP)
        changed = timestamp_canonical(text.at, size, out);
    else if (column.type == TYPE_TIME)
        changed = time_canonical(text.at, size, out);
    else if (column.type == TYPE_JSON)
        changed = json_value_canonical(text.at, size, out) == JSON_VALUE_OK;
    if (changed && column.float_bytes)
        number_as_float(out, 0, column.float_bytes == 4, true);
    return changed ? contents(out) : text;
}

/* JSON inside stays a string, or its null would pass for SQL's. */
static bool add_leaf(struct scan *scan, enum trino_kind kind, bool is_key, struct trino_scratch *scratch)
{
    struct buffer *out = &scratch->nested;
    struct scan text;
    if (!take_scalar(scan, kind, scratch, &text))
        return false;
    text = canonical_leaf(kind, text, &scratch->canonical);
    if (!is_key &&
        (kind == TRINO_BOOLEAN || (is_numeric(kind) && scan_size(text) && is_digit(text.end[-1])))) {
        buffer_add(out, text.at, scan_size(text));
        return true;
    }
    buffer_add_char(out, '"');
    for (; text.at < text.end; text.at++) {
        if ((unsigned char)*text.at < ' ' || *text.at == '"' || *text.at == '\\')
            buffer_printf(out, "\\u%04x", (unsigned)*text.at);
        else
            buffer_add_char(out, *text.at);
    }
    buffer_add_char(out, '"');
    return true;
}

static bool copy_mark(struct scan *scan, char mark, struct buffer *out)
{
    bool found = scan_take(scan, mark);
    if (found)
        buffer_add_char(out, mark);
    return found;
}

static bool add_nested(struct scan *scan, const struct trino_type *type, struct trino_scratch *scratch)
{
    struct buffer *out = &scratch->nested;
    bool is_map = type->kind == TRINO_MAP, is_row = type->kind == TRINO_ROW;
    size_t count = 0;
    if (take_null(scan)) {
        buffer_add_text(out, "null");
        return true;
    }
    if (type->kind < TRINO_ARRAY)
        return add_leaf(scan, type->kind, false, scratch);
    if (!copy_mark(scan, is_map ? '{' : '[', out))
        return false;
    for (; !copy_mark(scan, is_map ? '}' : ']', out); count++) {
        if ((count && !copy_mark(scan, ',', out)) || (is_row && count == type->part_count))
            return false;
        if (is_map && (!add_leaf(scan, type->parts[0].kind, true, scratch) || !copy_mark(scan, ':', out)))
            return false;
        if (!add_nested(scan, &type->parts[is_row ? count : is_map], scratch))
            return false;
    }
    return !is_row || count == type->part_count;
}

static bool add_cell(struct scan *scan, const struct trino_type *type, struct trino_scratch *scratch,
                     struct buffer *out)
{
    struct scan text;
    if (take_null(scan))
        return true;
    bool bare = scan_peek(scan) != '"' && type->kind != TRINO_OTHER && type->kind < TRINO_ARRAY;
    if (type->kind >= TRINO_ARRAY) {
        scratch->nested.size = 0;
        if (!add_nested(scan, type, scratch))
            return false;
        text = contents(&scratch->nested);
    } else if (!take_scalar(scan, type->kind, scratch, &text)) {
        return false;
    }
    if (bare)
        buffer_add(out, text.at, scan_size(text));
    else
        buffer_add_quoted(out, '"', text.at, scan_size(text));
    return true;
}

bool trino_add_record(struct scan *row, const struct trino_columns *columns, struct trino_scratch *scratch,
                      struct buffer *out)
{
    if (!scan_take(row, '['))
        return false;
    for (size_t i = 0; i < columns->count; i++) {
        bool last = i + 1 == columns->count;
        if (!add_cell(row, &columns->items[i].type, scratch, out) || !scan_take(row, last ? ']' : ','))
            return false;
        buffer_add_char(out, last ? '\n' : ',');
    }
    return true;
}

void trino_scratch_free(struct trino_scratch *scratch)
{
    buffer_free(&scratch->text);
    buffer_free(&scratch->scalar);
    buffer_free(&scratch->canonical);
    buffer_free(&scratch->nested);
}
