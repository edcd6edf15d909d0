#include "common/memory.h"
#include "verifier/report/render.h"

#define LONGEST_VALUE ((size_t)48)

const char *const report_format_names[] = {"text", "json",  "markdown", "junit",
                                           "html", "sarif", "github",   NULL};

void report_start(struct report *report, struct arena *arena, const char *title, const char *verdict,
                  enum exit_status status)
{
    *report = (struct report){.arena = arena, .title = title, .status = status, .json = json_object()};
    json_put(report->json, "format", json_integer(1));
    json_put(report->json, "verdict", json_string(verdict));
}

void report_free(struct report *report)
{
    json_decref(report->json);
    *report = (struct report){0};
}

void report_put_error(struct report *report, const char *message, const char *detail, const char *hint)
{
    json_t *error = json_put(report->json, "error", json_object());
    json_put(error, "message", json_of_text(message));
    json_put(error, "detail", json_of_text(*detail ? detail : NULL));
    json_put(error, "hint", json_of_text(*hint ? hint : NULL));
}

void report_of_error(struct report *report, struct arena *arena, const char *title, const struct error *err)
{
    report_start(report, arena, title, "error", EXIT_ERROR);
    report_put_error(report, err->message, err->detail, err->hint);
    report_say(report, BLOCK_VERDICT, TONE_DOUBT, "ERROR: %s", err->message);
    if (*err->detail)
        report_say(report, BLOCK_CODE, TONE_PLAIN, "%s", err->detail);
    if (*err->hint)
        report_say(report, BLOCK_PARAGRAPH, TONE_PLAIN, "%s", err->hint);
    LIST_ADD(
        arena, &report->cases,
        (struct report_case){title, CASE_ERROR, arena_text(arena, err->message), 0, report->blocks.count});
}

void report_say(struct report *report, enum block_kind kind, enum tone tone, const char *format, ...)
{
    struct block *block = report_table(report, kind, NULL);
    struct buffer text = {0};
    va_list values;
    va_start(values, format);
    buffer_vprintf(&text, format, values);
    va_end(values);
    block->tone = tone;
    block->text = arena_take(report->arena, &text);
}

struct block *report_table(struct report *report, enum block_kind kind, const char *header)
{
    struct block *block = ARENA_NEW(report->arena, struct block);
    block->kind = kind;
    LIST_ADD(report->arena, &report->blocks, block);
    struct report_row *row = header ? report_row(report, block) : NULL;
    while (header) {
        size_t size = strcspn(header, "\t");
        report_cell(report, row, TONE_PLAIN, arena_copy(report->arena, header, size));
        header = header[size] ? header + size + 1 : NULL;
    }
    return block;
}

struct report_row *report_row(struct report *report, struct block *table)
{
    struct report_row *row = ARENA_NEW(report->arena, struct report_row);
    LIST_ADD(report->arena, table, row);
    return row;
}

void report_cell(struct report *report, struct report_row *row, enum tone tone, const char *text)
{
    LIST_ADD(report->arena, row, (struct report_cell){text, tone, false});
}

void report_number(struct report *report, struct report_row *row, enum tone tone, const char *text)
{
    LIST_ADD(report->arena, row, (struct report_cell){text, tone, true});
}

bool column_is_numeric(const struct block *table, size_t column)
{
    bool any = false;
    for (size_t i = 1; i < table->count; i++) {
        struct report_cell cell = cell_at(table->items[i], column);
        if (*cell.text && !cell.number && !text_same(cell.text, "NULL"))
            return false;
        any |= cell.number;
    }
    return any;
}

/* Controls, and the characters that reorder or hide the text around them. */
static bool is_invisible(uint32_t point)
{
    return point < ' ' || (point >= 0x7f && point <= 0xa0) || point == 0x200b || point == 0x200e ||
           point == 0x200f || (point >= 0x2028 && point <= 0x202e) || (point >= 0x2066 && point <= 0x2069) ||
           point == 0xfeff || point == 0xfffe || point == 0xffff;
}

void report_add_visible(struct buffer *out, const char *data, size_t size, bool keep_lines)
{
    for (size_t at = 0; at < size;) {
        uint32_t point;
        size_t length = utf8_decode(data + at, size - at, &point);
        if (length && (!is_invisible(point) || (keep_lines && (point == '\n' || point == '\t'))))
            buffer_add(out, data + at, length);
        else if (point == '\n' || point == '\r' || point == '\t')
            buffer_add_text(out, point == '\n' ? "\\n" : point == '\r' ? "\\r" : "\\t");
        else if (length > 1)
            buffer_printf(out, "\\u%04x", point);
        else
            buffer_printf(out, "\\x%02x", point);
        at += length ? length : 1;
    }
}

static size_t character_start(const struct value *value, size_t at)
{
    while (at && at < value->size && (value->data[at] & 0xc0) == 0x80)
        at--;
    return at;
}

const char *report_value(struct arena *arena, const struct value *value, size_t focus)
{
    if (value->kind == VALUE_NULL)
        return "NULL";
    size_t start = 0, end = value->size;
    if (value->size > LONGEST_VALUE) {
        start = character_start(
            value, focus < LONGEST_VALUE * 3 / 4 ? 0 : MIN_OF(focus, value->size) - LONGEST_VALUE / 4);
        end = character_start(value, MIN_OF(start + LONGEST_VALUE, value->size));
    }
    bool quoted = value->kind == VALUE_TEXT &&
                  (!value->size || is_space(value->data[0]) || is_space(value->data[value->size - 1]) ||
                   value->data[0] == '"' || text_is_word(value->data, value->size, "null"));
    struct buffer text = {0};
    buffer_printf(&text, "%s%s", value->kind == VALUE_BYTES ? "0x" : quoted ? "\"" : "", start ? "…" : "");
    report_add_visible(&text, value->data + start, end - start, false);
    buffer_printf(&text, "%s%s", end < value->size ? "…" : "", quoted ? "\"" : "");
    return arena_take(arena, &text);
}

static json_t *allocated(json_t *value)
{
    if (!value)
        memory_exhausted();
    return value;
}

static void add_valid_utf8(struct buffer *out, const char *data, size_t size)
{
    while (data && size) {
        size_t valid = utf8_valid_prefix(data, size);
        buffer_add(out, data, valid);
        if (valid < size)
            buffer_printf(out, "\\x%02x", (unsigned char)data[valid++]);
        data += valid;
        size -= valid;
    }
}

json_t *json_of_value(const struct value *value)
{
    if (value->kind == VALUE_NULL)
        return json_null();
    struct buffer text = {0};
    add_valid_utf8(&text, value->data, value->size);
    json_t *string = json_stringn(buffer_text(&text), text.size);
    buffer_free(&text);
    return allocated(string);
}

json_t *json_of_text(const char *text)
{
    struct value value = value_of_text(text);
    return json_of_value(&value);
}

json_t *json_of_count(uint64_t count)
{
    return allocated(json_integer((json_int_t)count));
}

json_t *json_of_strings(const struct strings *strings)
{
    json_t *array = allocated(json_array());
    LIST_EACH (text, strings)
        json_push(array, json_of_text(*text));
    return array;
}

json_t *json_put(json_t *object, const char *name, json_t *value)
{
    struct buffer valid = {0};
    add_valid_utf8(&valid, name, strlen(name));
    if (json_object_set_new(object, buffer_text(&valid), value) != 0)
        memory_exhausted();
    buffer_free(&valid);
    return value;
}

json_t *json_push(json_t *array, json_t *value)
{
    if (json_array_append_new(array, value) != 0)
        memory_exhausted();
    return value;
}

static int add_json(const char *data, size_t size, void *out)
{
    buffer_add(out, data, size);
    return 0;
}

static void render_json(const json_t *json, struct buffer *out)
{
    if (json_dump_callback(json, add_json, out, JSON_INDENT(2) | JSON_REAL_PRECISION(12)) != 0)
        memory_exhausted();
    buffer_add_char(out, '\n');
}

void report_render(const struct report *report, enum report_format format, bool colour, struct buffer *out)
{
    switch (format) {
    case FORMAT_TEXT:
        render_text(report, 0, report->blocks.count, colour, out);
        break;
    case FORMAT_JSON:
        render_json(report->json, out);
        break;
    case FORMAT_MARKDOWN:
        render_markdown(report, out);
        break;
    case FORMAT_JUNIT:
        render_junit(report, out);
        break;
    case FORMAT_HTML:
        render_html(report, out);
        break;
    case FORMAT_SARIF: {
        json_t *sarif = sarif_of(report);
        render_json(sarif, out);
        json_decref(sarif);
        break;
    }
    case FORMAT_GITHUB:
        render_github(report, out);
        break;
    }
}
