#include "verifier/diff/likeness.h"

#include <math.h>

#define LONGEST_FLAG 5
#define SERIAL_OF_1970 25569 /* spreadsheets count days from 1899-12-30 */

void likener_free(struct likener *likener)
{
    value_scratch_free(&likener->scratch[INCREMENTAL]);
    value_scratch_free(&likener->scratch[REBUILD]);
}

static size_t fraction_digits(const struct value *number)
{
    const char *point = memchr(number->data, '.', number->size);
    return point ? number->size - 1 - (size_t)(point - number->data) : 0;
}

/* Noise has a long tail of digits; a cent lost from a large total does not. */
enum likeness likeness_of_numbers(const struct value *a, const struct value *b)
{
    if (MAX_OF(a->size, b->size) < strlen("0.00001"))
        return NO_LIKENESS;
    size_t fraction = MAX_OF(fraction_digits(a), fraction_digits(b));
    if (fraction < 5 && (!fraction || MAX_OF(a->size, b->size) < 16))
        return NO_LIKENESS;
    double x = number_to_double(a->data, a->size), y = number_to_double(b->data, b->size),
           larger = fmax(fabs(x), fabs(y));
    if (fabs(x - y) <= 1e-9 * larger)
        return LIKENESS_DOUBLE_NOISE;
    if (fabs(x - y) <= 1e-6 * larger)
        return LIKENESS_FLOAT_NOISE;
    return larger <= 1e-9 ? LIKENESS_NEAR_ZERO : NO_LIKENESS;
}

/* True if the smaller would be the larger, had its mark been taken for a thousands separator. */
static bool is_thousandth(const struct planned_cell *planned, const struct value *small,
                          const struct value *large)
{
    if (*small->data != *large->data)
        return false;
    if (!planned->mark_is_open || fraction_digits(small) > 3 || fraction_digits(large))
        return false;
    return round(number_to_double(small->data, small->size) * 1000) ==
               number_to_double(large->data, large->size) &&
           *small->data != '0';
}

/* The cell as if it had been text, read so. */
static struct value reread(struct likener *likener, enum side side, const struct reading *reading,
                           struct value cell)
{
    struct error ignored; /* JSON that is too deep stays text */
    if (cell.kind != VALUE_NULL && cell.kind != VALUE_BYTES)
        cell.kind = VALUE_TEXT;
    value_canonical(reading, &cell, &likener->scratch[side], &ignored);
    return cell;
}

static bool equal_when_read(struct likener *likener, size_t column, struct reading reading,
                            const struct value *a, const struct value *b)
{
    struct value cells[SIDES] = {*a, *b};
    for (enum side side = 0; side < SIDES; side++) {
        reading.bare_hex = likener->plan->cells[side][column].in_file;
        cells[side] = reread(likener, side, &reading, cells[side]);
    }
    return value_equal(&cells[INCREMENTAL], &cells[REBUILD]);
}

static bool is_padded(const struct value *cell)
{
    struct value trimmed = *cell;
    text_trim(&trimmed.data, &trimmed.size);
    return trimmed.size != cell->size;
}

static bool may_be_json(const struct value *cell)
{
    return cell->size && (*cell->data == '{' || *cell->data == '[' || *cell->data == '"');
}

/* A quick look, which spares most text being parsed as every type. */
static bool may_be(enum value_type type, const struct value *cell)
{
    if (cell->kind != VALUE_TEXT || !cell->size)
        return cell->size > 0;
    char first = to_lower(*cell->data);
    switch (type) {
    case TYPE_BOOLEAN:
        return cell->size <= LONGEST_FLAG && strchr("01tfyn", first);
    case TYPE_JSON:
        return may_be_json(cell);
    case TYPE_UUID:
        return cell->size >= 32;
    case TYPE_BYTES:
        return first == '\\' || hex_digit(first) >= 0;
    default:
        return !is_letter(first) || first == 'i' || text_is_word(cell->data, cell->size, "nan");
    }
}

static enum likeness likeness_of_type(struct likener *likener, size_t column, const struct value *a,
                                      const struct value *b)
{
    static const struct {
        enum likeness likeness;
        enum value_type type;
    } types[] = {{LIKENESS_NUMBER, TYPE_NUMBER},       {LIKENESS_BOOLEAN, TYPE_BOOLEAN},
                 {LIKENESS_TIMESTAMP, TYPE_TIMESTAMP}, {LIKENESS_TIME, TYPE_TIME},
                 {LIKENESS_UUID, TYPE_UUID},           {LIKENESS_JSON, TYPE_JSON},
                 {LIKENESS_BYTES, TYPE_BYTES}};
    if (likener->plan->asked[column].type)
        return NO_LIKENESS;
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (!may_be(types[i].type, a) || !may_be(types[i].type, b))
            continue;
        if (equal_when_read(likener, column, (struct reading){.type = types[i].type}, a, b))
            return types[i].likeness;
    }
    return NO_LIKENESS;
}

static bool is_spelling_of(struct likener *likener, const struct value *text, const struct value *typed)
{
    if (text->kind != VALUE_TEXT || typed->kind == VALUE_TEXT)
        return false;
    for (enum spelling_kind kind = SPELLING_GROUPED; kind < SPELLING_PATTERN; kind++) {
        struct value read = reread(likener, INCREMENTAL, &(struct reading){.spelling.kind = kind}, *text);
        if (value_equal(&read, typed))
            return true;
    }
    return false;
}

/* A character, with any combining accents after it. */
struct glyph {
    uint32_t point;
    size_t size;
    bool combined;
};

static struct glyph glyph_at(const struct value *text, size_t at)
{
    struct glyph glyph = {0};
    uint32_t next;
    size_t size = utf8_decode(text->data + at, text->size - at, &glyph.point);
    glyph.size = MAX_OF(size, 1);
    for (at += glyph.size; at < text->size; at += size) {
        size = utf8_decode(text->data + at, text->size - at, &next);
        if (!size || next < 0x300 || next > 0x36f)
            break;
        glyph.size += size;
        glyph.combined = true;
    }
    return glyph;
}

static bool is_blank(struct glyph glyph)
{
    return !glyph.combined && (glyph.point == ' ' || glyph.point == 0xa0 || glyph.point == 0x202f);
}

static enum likeness likeness_of_glyphs(struct glyph a, struct glyph b)
{
    if (is_blank(a) && is_blank(b))
        return LIKENESS_SPACES;
    uint32_t whole = a.combined ? b.point : a.point;
    return a.combined != b.combined && whole >= 0xc0 ? LIKENESS_ACCENTS : NO_LIKENESS;
}

/* For differences that a reader of the report could not see. */
static enum likeness likeness_in_print(const struct value *a, const struct value *b)
{
    enum likeness likeness = NO_LIKENESS;
    size_t in_a = 0, in_b = 0;
    while (in_a < a->size && in_b < b->size) {
        struct glyph first = glyph_at(a, in_a), second = glyph_at(b, in_b);
        if (bytes_compare(a->data + in_a, first.size, b->data + in_b, second.size) != 0 &&
            (likeness = likeness_of_glyphs(first, second)) == NO_LIKENESS)
            break;
        in_a += first.size;
        in_b += second.size;
    }
    return in_a == a->size && in_b == b->size ? likeness : NO_LIKENESS;
}

static bool is_serial_of(const struct value *number, const struct value *date)
{
    struct timestamp time;
    if (date->kind != VALUE_TIMESTAMP || !value_is_finite_number(number) ||
        !timestamp_parse(date->data, date->size, &time))
        return false;
    double seconds = (number_to_double(number->data, number->size) - SERIAL_OF_1970) * (double)DAY / SECOND;
    return fabs(seconds - (double)time.seconds) < 1;
}

/* Words that start with two letters are alike only as flags, such as true and yes, or as UUIDs. */
static bool are_other_words(const struct value *a, const struct value *b)
{
    if (a->kind != b->kind || !is_letter(*a->data) || !is_letter(*b->data) ||
        to_lower(*a->data) == to_lower(*b->data))
        return false;
    bool may_be_flags = may_be(TYPE_BOOLEAN, a) && may_be(TYPE_BOOLEAN, b);
    return !may_be_flags && !may_be(TYPE_UUID, a);
}

/* At least one of them is text. */
static enum likeness likeness_of_text(struct likener *likener, size_t column, const struct value *a,
                                      const struct value *b)
{
    enum value_type type = likener->plan->cells[INCREMENTAL][column].reading.type;
    bool has_bytes = a->kind == VALUE_BYTES || b->kind == VALUE_BYTES;
    if (a->kind == VALUE_NULL || b->kind == VALUE_NULL)
        return a->size || b->size ? NO_LIKENESS : LIKENESS_EMPTY;
    if (a->size && b->size && are_other_words(a, b))
        return NO_LIKENESS;
    if (!has_bytes && bytes_compare(a->data, a->size, b->data, b->size) == 0)
        return LIKENESS_STORAGE;
    if ((is_padded(a) || is_padded(b)) &&
        equal_when_read(likener, column, (struct reading){.type = type, .trim = true}, a, b))
        return LIKENESS_PADDING;
    if (a->kind == b->kind &&
        equal_when_read(likener, column, (struct reading){.type = TYPE_TEXT, .fold_case = true}, a, b))
        return LIKENESS_CASE;
    enum likeness likeness = likeness_of_type(likener, column, a, b);
    if (likeness != NO_LIKENESS)
        return likeness;
    if (is_spelling_of(likener, a, b) || is_spelling_of(likener, b, a))
        return LIKENESS_SPELLING;
    return has_bytes || a->size == b->size ? NO_LIKENESS : likeness_in_print(a, b);
}

enum likeness likeness_of(struct likener *likener, size_t column, const struct value *a,
                          const struct value *b)
{
    struct planned_cell *const *cells = likener->plan->cells;
    if (a->kind == VALUE_TEXT || b->kind == VALUE_TEXT)
        return likeness_of_text(likener, column, a, b);
    if (a->kind != b->kind)
        return is_serial_of(a, b) || is_serial_of(b, a) ? LIKENESS_SERIAL_DATE : NO_LIKENESS;
    if (!value_is_finite_number(a) || !value_is_finite_number(b))
        return NO_LIKENESS;
    if (is_thousandth(&cells[INCREMENTAL][column], a, b) || is_thousandth(&cells[REBUILD][column], b, a))
        return LIKENESS_THOUSANDS;
    return likeness_of_numbers(a, b);
}

/* The type that trimmed text is most likely meant as. */
static enum value_type likely_type(const struct value *text)
{
    if (text->size >= 32 && text->size <= 38 && !memchr(text->data, ':', text->size) && *text->data != '[')
        return TYPE_UUID;
    if (may_be_json(text))
        return TYPE_JSON;
    if (text->size > 2 && text->data[1] == 'x')
        return TYPE_BYTES;
    if (is_letter(*text->data))
        return text->size <= LONGEST_FLAG ? TYPE_BOOLEAN : TYPE_TEXT;
    bool is_moment = text->size > 4 && (text->data[4] == '-' || text->data[2] == ':');
    return is_moment ? TYPE_AUTO : TYPE_NUMBER;
}

struct value likeness_outline(struct likener *likener, struct value cell)
{
    if (cell.kind == VALUE_TEXT)
        text_trim(&cell.data, &cell.size);
    if (cell.kind == VALUE_TEXT && cell.size)
        cell = reread(likener, INCREMENTAL, &(struct reading){.type = likely_type(&cell), .fold_case = true},
                      cell);
    if (cell.kind == VALUE_BOOLEAN)
        return value_of_text(*cell.data == 't' ? "1" : "0");
    return cell;
}
