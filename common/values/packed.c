#include "common/values/packed.h"

#include "common/values/datetime.h"

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "packed cells take a number's lowest byte to be its first"
#endif

#define EIGHT_DIGITS 100000000U
#define DAY_SECONDS 86400

void packed_add(struct buffer *out, const struct value *value)
{
    uint32_t size = (uint32_t)MIN_OF(value->size, UINT32_MAX);
    if (value->kind == VALUE_NULL) {
        buffer_add_char(out, 0);
        return;
    }
    if (value->kind == VALUE_TEXT && size < PACKED_SHORT_TEXT) {
        buffer_add_char(out, (char)(PACKED_SHORT_TEXT + size));
    } else {
        buffer_add_char(out, (char)(PACKED_SPELLED << 4 | value->kind));
        buffer_add(out, &size, sizeof size);
    }
    buffer_add(out, value->data, size);
}

/* A digit in each byte, the first in the lowest. Each step splits every part in two, with one multiplication
 * for all of them. */
static inline uint64_t eight_digits(uint64_t number)
{
    uint64_t fours = number / 10000 | (number % 10000) << 32;
    uint64_t hundreds = (fours * 10486 >> 20) & 0x7f0000007fU;
    uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
    uint64_t tens = (twos * 103 >> 10) & 0x000f000f000f000fU;
    return tens | (twos - 10 * tens) << 8;
}

/* With zeros in front, up to `least` digits. Overwrites a few bytes past its end. */
static char *put_digits(char *out, uint64_t number, size_t least)
{
    if (number >= EIGHT_DIGITS || least > 8) {
        out = put_digits(out, number / EIGHT_DIGITS, least > 8 ? least - 8 : 1);
        number %= EIGHT_DIGITS;
        least = 8;
    }
    uint64_t digits = eight_digits(number);
    size_t zeros = (size_t)__builtin_ctzll(digits | (uint64_t)1 << 8 * (8 - least)) / 8;
    digits = (digits | 0x3030303030303030U) >> 8 * zeros;
    memcpy(out, &digits, sizeof digits);
    return out + 8 - zeros;
}

static char *put_two(char *out, char before, int number)
{
    out[0] = before;
    out[1] = (char)('0' + number / 10);
    out[2] = (char)('0' + number % 10);
    return out + 3;
}

static char *put_decimal(char *out, int64_t unscaled, size_t scale)
{
    *out = '-';
    out = put_digits(out + (unscaled < 0), unscaled < 0 ? 0 - (uint64_t)unscaled : (uint64_t)unscaled,
                     scale + 1);
    if (!scale)
        return out;
    for (size_t i = 0; i < scale; i++)
        *(out - i) = *(out - i - 1);
    *(out - scale) = '.';
    return out + 1;
}

static char *put_date(char *out, struct date date)
{
    out = put_digits(out, (uint64_t)(date.year < 1 ? 1 - date.year : date.year), 4);
    return put_two(put_two(out, '-', date.month), '-', date.day);
}

static char *put_era(char *out, struct date date)
{
    return date.year < 1 ? stpcpy(out, " BC") : out;
}

ALWAYS_INLINE char *put_timestamp(char *out, int64_t ticks, int64_t in_second, const char *zone)
{
    int64_t in_day = DAY_SECONDS * in_second, days = ticks / in_day, rest = ticks % in_day;
    if (rest < 0) {
        days--;
        rest += in_day;
    }
    struct date date = date_from_days(days);
    int seconds = (int)(rest / in_second);
    out = put_two(put_date(out, date), ' ', seconds / 3600);
    out = put_two(put_two(out, ':', seconds / 60 % 60), ':', seconds % 60);
    if (rest % in_second) {
        *out = '.';
        out = put_digits(out + 1, (uint64_t)(rest % in_second * (1000 * SECOND / in_second)), 9);
        while (out[-1] == '0')
            out--;
    }
    return put_era(stpcpy(out, zone), date);
}

static char *put_float(char *out, const char *bytes, size_t size)
{
    struct buffer text = {0};
    float single = 0;
    double number = 0;
    bool is_single = size == sizeof single;
    if (is_single)
        memcpy(&single, bytes, sizeof single);
    else
        memcpy(&number, bytes, sizeof number);
    number_from_float(is_single ? (double)single : number, is_single, &text);
    out = mempcpy(out, text.data, text.size);
    buffer_free(&text);
    return out;
}

static char *put_text_of(char *out, enum packed_kind kind, const char *bytes, size_t size)
{
    switch (kind) {
    case PACKED_INTEGER:
        return put_decimal(out, packed_number(bytes, size), 0);
    case PACKED_DECIMAL:
        return put_decimal(out, packed_number(bytes + 1, size - 1), (unsigned char)*bytes);
    case PACKED_DATE: {
        struct date date = date_from_days(packed_number(bytes, size));
        return put_era(put_date(out, date), date);
    }
    case PACKED_MICROS:
        return put_timestamp(out, packed_number(bytes, size), SECOND, "");
    case PACKED_NANOS:
        return put_timestamp(out, packed_number(bytes, size), 1000 * SECOND, "");
    case PACKED_INSTANT:
        return put_timestamp(out, packed_number(bytes, size), SECOND, "+00");
    default:
        return put_float(out, bytes, size);
    }
}

struct value packed_read(const char *cell, char **room)
{
    enum { SPELLED_HEADER = 1 + sizeof(uint32_t) };
    unsigned char first = (unsigned char)*cell;
    enum packed_kind kind = (enum packed_kind)(first >> 4);
    if (!first)
        return (struct value){cell, 0, VALUE_NULL};
    if (first >= PACKED_SHORT_TEXT)
        return (struct value){cell + 1, (size_t)first - PACKED_SHORT_TEXT, VALUE_TEXT};
    if (kind == PACKED_SPELLED)
        return (struct value){cell + SPELLED_HEADER, packed_size(cell) - SPELLED_HEADER,
                              (enum value_kind)(first & 15)};
    char *text = *room;
    *room = put_text_of(text, kind, cell + 1, first & 15);
    bool is_number = kind == PACKED_INTEGER || kind == PACKED_DECIMAL || kind == PACKED_FLOAT;
    return (struct value){text, (size_t)(*room - text), is_number ? VALUE_NUMBER : VALUE_TEXT};
}
