/* Reading short cells sixteen bytes at a time, with no branch on their length or their digits.
 *
 * Each function reads past the end of the cell, so that must lie in a buffer: see BUFFER_SLACK. Each gives
 * just what the plain function that it names would. */
#ifndef LOCKSTEP_VALUES_SHORT_CELLS_H
#define LOCKSTEP_VALUES_SHORT_CELLS_H

#include "common/values/value.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#define SHORT_CELL ((size_t)16)

ALWAYS_INLINE uint64_t eight_at(const char *data)
{
    uint64_t word;
    memcpy(&word, data, sizeof word);
    return word;
}

/* The first `size` bytes, and zeros after them. */
struct short_cell {
    uint64_t low, high;
};

ALWAYS_INLINE struct short_cell short_cell_at(const char *data, size_t size)
{
    static const char ones_then_zeros[2 * SHORT_CELL] =
        "\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff";
    const char *mask = ones_then_zeros + SHORT_CELL - size;
    return (struct short_cell){eight_at(data) & eight_at(mask), eight_at(data + 8) & eight_at(mask + 8)};
}

/* value_equal */
ALWAYS_INLINE bool short_values_equal(const struct value *a, const struct value *b)
{
    if (UNLIKELY(a->size > SHORT_CELL))
        return a->size == b->size && eight_at(a->data + 8) == eight_at(b->data + 8) && value_equal(a, b);
    const struct short_cell first = short_cell_at(a->data, a->size), second = short_cell_at(b->data, a->size);
    return !((a->size ^ b->size) | (a->kind ^ b->kind) | (first.low ^ second.low) |
             (first.high ^ second.high));
}

#ifdef __SSE2__

ALWAYS_INLINE __m128i sixteen_at(const char *data)
{
    return _mm_loadu_si128((const __m128i *)(const void *)data);
}

/* These two give a bit for each byte. */
ALWAYS_INLINE unsigned bytes_equal_to(__m128i bytes, char wanted)
{
    return (unsigned)_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8(wanted)));
}

ALWAYS_INLINE unsigned bytes_between(__m128i bytes, __m128i lowest, __m128i highest)
{
    return (unsigned)_mm_movemask_epi8(
        _mm_cmpeq_epi8(_mm_min_epu8(_mm_max_epu8(bytes, lowest), highest), bytes));
}

ALWAYS_INLINE unsigned digits_among(__m128i bytes)
{
    return bytes_between(bytes, _mm_set1_epi8('0'), _mm_set1_epi8('9'));
}

/* True only for digits that are a number in canonical form, though not for all such. */
ALWAYS_INLINE bool is_short_whole_number(const char *data, size_t size)
{
    size_t digits = (size_t)__builtin_ctz(~digits_among(sixteen_at(data)));
    return size && digits >= size && *data != '0';
}

/* number_canonical_prefix */
ALWAYS_INLINE size_t short_number_prefix(const char *data, size_t size)
{
    if (UNLIKELY(size > SHORT_CELL || !size || *data == '-'))
        return number_canonical_prefix(data, size);
    const __m128i bytes = sixteen_at(data);
    unsigned all = (1U << size) - 1, digits = digits_among(bytes) & all, zeros = bytes_equal_to(bytes, '0');
    unsigned others = all & ~digits, has_leading_zero = zeros & digits >> 1 & 1;
    if (!others)
        return has_leading_zero ? 0 : size;
    unsigned inner_points = bytes_equal_to(bytes, '.') & all >> 1 & ~1U;
    if (others != inner_points || (others & (others - 1)) || has_leading_zero)
        return 0;
    unsigned last_kept = 31U - (unsigned)__builtin_clz(all & ~zeros);
    return last_kept + (digits >> last_kept & 1);
}

/* timestamp_canonical_prefix */
ALWAYS_INLINE size_t short_timestamp_prefix(const char *data, size_t size)
{
    unsigned wanted = size == 10 ? 0x3ff : 0xffff;
    unsigned fitting =
        bytes_between(sixteen_at(data), sixteen_at("1000-00-00 00:00"), sixteen_at("9999-19-39 29:59"));
    unsigned month = (unsigned)((data[5] & 15) * 10 + (data[6] & 15)),
             day = (unsigned)((data[8] & 15) * 10 + (data[9] & 15));
    static const unsigned char days_in_any_year[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    if (UNLIKELY((fitting & wanted) != wanted || month - 1 >= 12 || day - 1 >= days_in_any_year[month - 1]))
        return timestamp_canonical_prefix(data, size);
    if (size == 10)
        return size;
    unsigned hour = (unsigned)((data[11] & 15) * 10 + (data[12] & 15));
    bool has_seconds = data[16] == ':' && (unsigned char)(data[17] - '0') < 6 && is_digit(data[18]);
    if (size != 19 || hour > 23 || !has_seconds)
        return 0;
    return eight_at(data + 11) == eight_at("00:00:00") ? 10 : size;
}

ALWAYS_INLINE bool short_has_point(const char *data, size_t size)
{
    if (UNLIKELY(size > SHORT_CELL))
        return memchr(data, '.', size);
    return bytes_equal_to(sixteen_at(data), '.') & ((1U << size) - 1);
}

/* True only if the cell has no digit, though not for every such cell. */
ALWAYS_INLINE bool is_short_word(const char *data, size_t size)
{
    return size <= SHORT_CELL && !(digits_among(sixteen_at(data)) & ((1U << size) - 1));
}

#else

#define short_number_prefix number_canonical_prefix
#define short_timestamp_prefix timestamp_canonical_prefix

static inline bool is_short_whole_number(const char *data, size_t size)
{
    return size == 1 && is_digit(*data);
}

static inline bool short_has_point(const char *data, size_t size)
{
    return memchr(data, '.', size);
}

static inline bool is_short_word(const char *data, size_t size)
{
    return !size || (size == 1 && !is_digit(*data));
}

#endif

/* Makes the commonest cells canonical under a simple reading, as value_canonical would; or returns false and
 * changes nothing. */
ALWAYS_INLINE bool short_value_canonical(enum value_type type, struct value *value)
{
    size_t size;
    if (value->kind != VALUE_TEXT && value->kind != VALUE_NUMBER)
        return true;
    if (type == TYPE_TEXT || !value->size)
        return value->kind == VALUE_TEXT;
    if (type == TYPE_AUTO && (unsigned char)value->data[0] > '9')
        return value->kind == VALUE_TEXT;
    if (value->size >= 10 && value->data[4] == '-') {
        if ((type != TYPE_AUTO && type != TYPE_TIMESTAMP) ||
            !(size = short_timestamp_prefix(value->data, value->size)))
            return false;
        value->kind = VALUE_TIMESTAMP;
    } else {
        if ((type != TYPE_AUTO && type != TYPE_NUMBER) ||
            !(size = short_number_prefix(value->data, value->size)))
            return false;
        value->kind = VALUE_NUMBER;
    }
    value->size = size;
    return true;
}

/* A canonical number of at most eight characters, with its point taken out. */
struct short_decimal {
    int64_t unscaled;
    size_t scale;
};

#define SHORT_DECIMAL ((size_t)8)

/* Of a finite one. */
ALWAYS_INLINE struct short_decimal short_decimal_at(const char *data, size_t size)
{
    bool is_negative = *data == '-';
    size_t characters = size - is_negative;
    /* The last character goes to the highest byte. A point is the only one without the bit 0x10. */
    uint64_t word = eight_at(data + is_negative) << 8 * (8 - characters);
    uint64_t point = (word >> 1 & ~word & 0x1010101010101010U) >> 4;
    uint64_t before_point = point ? point - 1 : 0;
    uint64_t after_point = point ? ~(point * 256 - 1) : UINT64_MAX;
    uint64_t digits = ((word & before_point) << 8 | (word & after_point)) & 0x0f0f0f0f0f0f0f0fU;
    uint64_t twos = (digits * 10 + (digits >> 8)) & 0x00ff00ff00ff00ffU;
    uint64_t fours = (twos * 100 + (twos >> 16)) & 0x0000ffff0000ffffU;
    int64_t magnitude = (int64_t)((fours * 10000 + (fours >> 32)) & 0xffffffffU);
    size_t scale = point ? (size_t)__builtin_clzll(point) / 8 : 0;
    return (struct short_decimal){is_negative ? -magnitude : magnitude, scale};
}

#endif
