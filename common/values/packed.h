/* Cells in binary, for sources whose values are typed already. Two such sides are hashed as they are, and a
 * cell is spelled out only if its text is asked for.
 *
 * A cell says what it is, so equal bytes are equal values. Its first byte is one of these:
 *
 *     0                  NULL
 *     0x80 + size        text of up to 127 bytes
 *     kind * 16 + size   a number of that many bytes, lowest first, with its sign in the lowest bit
 *     0x70 + value_kind  any other value as it is spelled, after its size in 32 bits */
#ifndef LOCKSTEP_VALUES_PACKED_H
#define LOCKSTEP_VALUES_PACKED_H

#include "common/values/value.h"

enum packed_kind {
    PACKED_INTEGER,
    PACKED_DECIMAL, /* its scale is in a byte before the number */
    PACKED_DATE,    /* days since 1970 */
    PACKED_MICROS,  /* since 1970, on a clock with no zone */
    PACKED_NANOS,
    PACKED_INSTANT, /* microseconds since 1970 in UTC */
    PACKED_FLOAT,   /* its own 4 or 8 bytes */
    PACKED_SPELLED,
};

#define PACKED_SHORT_TEXT 0x80
/* The room that writing a number, or the start of any other cell, may take. */
#define PACKED_ROOM ((size_t)16)
/* The longest text of a number: the smallest double has 323 zeros after its point. */
#define PACKED_LONGEST_TEXT ((size_t)352)

/* The packed_put functions write one cell, and return its end. */

ALWAYS_INLINE char *packed_put_number(char *out, enum packed_kind kind, size_t skipped, int64_t number)
{
    uint64_t bits = (uint64_t)number << 1 ^ (number < 0 ? UINT64_MAX : 0);
    size_t size = skipped + 8 - (size_t)__builtin_clzll(bits | 1) / 8;
    *out = (char)((size_t)kind << 4 | size);
    memcpy(out + 1 + skipped, &bits, sizeof bits);
    return out + 1 + size;
}

ALWAYS_INLINE char *packed_put_whole(char *out, enum packed_kind kind, int64_t number)
{
    return packed_put_number(out, kind, 0, number);
}

/* The scale is at most 18. */
ALWAYS_INLINE char *packed_put_decimal(char *out, int64_t unscaled, unsigned char scale)
{
    out[1] = (char)scale;
    return packed_put_number(out, PACKED_DECIMAL, 1, unscaled);
}

ALWAYS_INLINE char *packed_put_float(char *out, const void *number, size_t size)
{
    *out = (char)(PACKED_FLOAT << 4 | size);
    memcpy(out + 1, number, size);
    return out + 1 + size;
}

/* NULL, or a number, text or bytes as a connector spells them. */
void packed_add(struct buffer *out, const struct value *value);

/* Of the cell that starts there. Its first PACKED_ROOM bytes must be readable. */
static inline size_t packed_size(const char *cell)
{
    unsigned char first = (unsigned char)*cell;
    uint32_t size;
    if (first >= PACKED_SHORT_TEXT)
        return (size_t)1 + first - PACKED_SHORT_TEXT;
    if (first >> 4 != PACKED_SPELLED)
        return (size_t)1 + (first & 15);
    memcpy(&size, cell + 1, sizeof size);
    return 1 + sizeof size + size;
}

static inline int64_t packed_number(const char *bytes, size_t size)
{
    uint64_t bits;
    memcpy(&bits, bytes, sizeof bits);
    bits &= UINT64_MAX >> (64 - 8 * size);
    return (int64_t)(bits >> 1 ^ (0 - (bits & 1)));
}

static inline bool packed_is_integer(const char *cell)
{
    return *cell && (unsigned char)*cell >> 4 == PACKED_INTEGER;
}

/* Of a cell that packed_put_whole wrote. */
static inline int64_t packed_whole(const char *cell)
{
    return packed_number(cell + 1, *cell & 15);
}

/* The cell as a connector would deliver it. A number is spelled at *room, which is then moved on by at most
 * PACKED_LONGEST_TEXT. */
struct value packed_read(const char *cell, char **room);

#endif
