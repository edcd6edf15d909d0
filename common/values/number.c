#include "common/values/number.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* Bounds how far a few bytes of input can expand. It is wider than any float, and than the exponents
 * that engines print. */
#define LARGEST_EXPONENT 1000

struct spelled_number {
    bool negative;
    const char *whole, *fraction;
    size_t whole_size, fraction_size;
    long exponent;
};

static const char *skip_digits(const char *at, const char *end)
{
    while (at < end && is_digit(*at))
        at++;
    return at;
}

static bool parse_exponent(const char *at, const char *end, long *exponent)
{
    bool negative = at < end && *at == '-';
    at += at < end && (*at == '-' || *at == '+');
    if (at == end || skip_digits(at, end) != end)
        return false;
    for (; at < end && *exponent <= LARGEST_EXPONENT; at++)
        *exponent = *exponent * 10 + (*at - '0');
    bool fits = *exponent <= LARGEST_EXPONENT;
    *exponent = negative ? -*exponent : *exponent;
    return fits;
}

static bool parse(const char *at, const char *end, enum number_syntax syntax, struct spelled_number *number)
{
    bool plain = syntax == NUMBER_PLAIN;
    number->negative = at < end && *at == '-';
    at += number->negative || (!plain && at < end && *at == '+');
    number->whole = at;
    at = skip_digits(at, end);
    number->whole_size = (size_t)(at - number->whole);
    bool has_point = at < end && *at == '.';
    number->fraction = at += has_point;
    at = skip_digits(at, end);
    number->fraction_size = (size_t)(at - number->fraction);

    if (number->whole_size + number->fraction_size == 0)
        return false;
    if (plain && ((number->whole_size > 1 && *number->whole == '0') || (has_point && !number->fraction_size)))
        return false;
    if (at == end)
        return true;
    if (to_lower(*at++) != 'e' || (plain && !has_point && at < end && is_digit(*at)))
        return false;
    return parse_exponent(at, end, &number->exponent);
}

static char digit_at(const struct spelled_number *number, long position)
{
    if (position < 0 || (size_t)position >= number->whole_size + number->fraction_size)
        return '0';
    if ((size_t)position < number->whole_size)
        return number->whole[position];
    return number->fraction[(size_t)position - number->whole_size];
}

static void print(const struct spelled_number *number, struct buffer *out)
{
    long first = 0, end = (long)(number->whole_size + number->fraction_size);
    long point = (long)number->whole_size + number->exponent;
    while (first < end && digit_at(number, first) == '0')
        first++;
    while (end > first && digit_at(number, end - 1) == '0')
        end--;
    if (first == end) {
        buffer_add_char(out, '0');
        return;
    }
    if (number->negative)
        buffer_add_char(out, '-');
    for (long at = MIN_OF(first, point - 1); at < MAX_OF(end, point); at++) {
        if (at == point)
            buffer_add_char(out, '.');
        buffer_add_char(out, digit_at(number, at));
    }
}

static bool add_special(const char *data, size_t size, struct buffer *out)
{
    size_t sign = size && (*data == '-' || *data == '+');
    if (text_is_word(data + sign, size - sign, "nan"))
        buffer_add_text(out, "NaN");
    else if (text_is_word(data + sign, size - sign, "inf") ||
             text_is_word(data + sign, size - sign, "infinity"))
        buffer_add_text(out, *data == '-' ? "-Infinity" : "Infinity");
    else
        return false;
    return true;
}

bool number_canonical(const char *data, size_t size, enum number_syntax syntax, struct buffer *out)
{
    struct spelled_number number = {0};
    if (!parse(data, data + size, syntax, &number))
        return syntax == NUMBER_DECLARED && add_special(data, size, out);
    print(&number, out);
    return true;
}

/* Most stored doubles are short decimals, which can be found without printing and parsing: below 10^15
 * both integers are exact, so the division rounds just as reading the decimal would. */
static bool add_short_double(double value, struct buffer *out)
{
    double scale = 1;
    for (long places = 0; places <= 6 && fabs(value) * scale < 1e15; places++) {
        int64_t scaled = llround(fabs(value) * scale);
        if ((double)scaled / scale == fabs(value)) {
            char digits[16], *start = digits + sizeof digits;
            for (; scaled; scaled /= 10)
                *--start = (char)('0' + scaled % 10);
            print(&(struct spelled_number){.negative = value < 0,
                                           .whole = start,
                                           .fraction = "",
                                           .whole_size = (size_t)(digits + sizeof digits - start),
                                           .exponent = -places},
                  out);
            return true;
        }
        scale *= 10;
    }
    return false;
}

static bool reads_back(const char *text, double value, bool single)
{
    return single ? strtof(text, NULL) == (float)value : strtod(text, NULL) == value;
}

/* Just above a power of two floats are twice as far apart as just below it, so there the nearest
 * decimal may miss while the next one up reads back. */
static bool next_up_reads_back(char *text, double value, bool single)
{
    char *last = strchr(text, 'e');
    if (!last || *--last == '9')
        return false;
    ++*last;
    return reads_back(text, value, single);
}

static const char *name_of_not_finite(double value)
{
    if (isnan(value))
        return "NaN";
    return value < 0 ? "-Infinity" : "Infinity";
}

void number_from_float(double value, bool single, struct buffer *out)
{
    if (!isfinite(value)) {
        buffer_add_text(out, name_of_not_finite(value));
        return;
    }
    if (!single && add_short_double(value, out))
        return;
    bool subnormal = fabs(value) < (single ? (double)FLT_MIN : DBL_MIN);
    char text[40];
    int always_exact = single ? FLT_DIG : DBL_DIG;
    for (int digits = subnormal ? 1 : always_exact;; digits++) {
        snprintf(text, sizeof text, "%.*e", digits - 1, value);
        if (digits == DBL_DECIMAL_DIG || reads_back(text, value, single) ||
            next_up_reads_back(text, value, single))
            break;
    }
    number_canonical(text, strlen(text), NUMBER_DECLARED, out);
}

double number_to_double(const char *data, size_t size)
{
    char text[64];
    if (size < sizeof text) {
        memcpy(text, data, size);
        text[size] = '\0';
        return strtod(text, NULL);
    }
    struct buffer copy = {0};
    buffer_add(&copy, data, size);
    double value = strtod(buffer_text(&copy), NULL);
    buffer_free(&copy);
    return value;
}

static size_t significant_digits(const char *data, size_t size)
{
    size_t count = 0, zeros = 0;
    for (size_t i = 0; i < size; i++) {
        if (data[i] == '0') {
            zeros += count > 0;
        } else if (is_digit(data[i])) {
            count += zeros + 1;
            zeros = 0;
        }
    }
    return count;
}

static bool is_printing_of(struct buffer *out, size_t start, double value, size_t digits)
{
    char text[KIB]; /* a double has at most 767 significant digits */
    size_t end = out->size;
    if (digits >= sizeof text - 16)
        return false;
    snprintf(text, sizeof text, "%.*e", (int)digits - 1, value);
    number_canonical(text, strlen(text), NUMBER_DECLARED, out);
    bool same = bytes_compare(out->data + start, end - start, out->data + end, out->size - end) == 0;
    out->size = end;
    return same;
}

void number_as_float(struct buffer *out, size_t start, bool single, bool stored)
{
    const char *text = buffer_text(out) + start;
    size_t size = out->size - start, digits = significant_digits(text, size);
    bool moderate = size < (single ? 36 : 300); /* neither subnormal nor too large */
    if (!digits || (moderate && digits <= (single ? FLT_DIG : DBL_DIG)))
        return;
    double value = single ? (double)strtof(text, NULL) : strtod(text, NULL);
    if (stored || is_printing_of(out, start, value, digits)) {
        out->size = start;
        number_from_float(value, single, out);
    }
}

void number_order_key(const char *data, size_t size, struct buffer *out)
{
    enum { MINUS_INFINITY = 1, NEGATIVE, POSITIVE, PLUS_INFINITY, NOT_A_NUMBER };
    bool negative = *data == '-';
    if (!number_is_finite(data, size)) {
        int unsigned_class = *data == 'I' ? PLUS_INFINITY : NOT_A_NUMBER;
        buffer_add_char(out, (char)(negative ? MINUS_INFINITY : unsigned_class));
        return;
    }
    size_t start = out->size + 1, length = size - negative;
    size_t whole = (size_t)(skip_digits(data + negative, data + size) - data) - negative;
    char *room = buffer_room(out, length + 6);
    room[0] = (char)(negative ? NEGATIVE : POSITIVE);
    for (int i = 0; i < 4; i++)
        room[1 + i] = (char)(whole >> (24 - 8 * i));
    memcpy(room + 5, data + negative, length);
    room[5 + length] = '\0';
    out->size += length + 6;
    for (size_t i = start; negative && i < out->size; i++)
        out->data[i] = (char)~out->data[i];
}
