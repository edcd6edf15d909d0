#include "connectors/postgres/binary.h"

#include "common/values/packed.h"

#include <endian.h>
#include <inttypes.h>

/* A signature, no flags and no extension. */
#define HEADER "PGCOPY\n\377\r\n\0\0\0\0\0\0\0\0\0"
#define DAYS_FROM_1970_TO_2000 10957
#define ANY_SIZE SIZE_MAX

/* A numeric is four numbers of 16 bits, and then groups of four decimal digits. */
#define NUMERIC_HEADER 8
#define MOST_PACKED_GROUPS 4
enum {
    NUMERIC_NEGATIVE = 0x4000,
    NUMERIC_NAN = 0xc000,
    NUMERIC_INFINITY = 0xd000,
    NUMERIC_MINUS_INFINITY = 0xf000
};

/* 0 for a type that is not known. */
ALWAYS_INLINE size_t size_of_type(Oid type)
{
    switch (type) {
    case OID_BOOL:
        return 1;
    case OID_INT2:
        return 2;
    case OID_INT4:
    case OID_FLOAT4:
    case OID_DATE:
        return 4;
    case OID_INT8:
    case OID_FLOAT8:
    case OID_TIMESTAMP:
    case OID_TIMESTAMPTZ:
        return 8;
    case OID_TEXT:
    case OID_VARCHAR:
    case OID_NUMERIC:
        return ANY_SIZE;
    default:
        return 0;
    }
}

bool binary_is_known(Oid type)
{
    return size_of_type(type) != 0;
}

static uint16_t read_16(const char *data)
{
    return (uint16_t)((unsigned char)data[0] << 8 | (unsigned char)data[1]);
}

static uint64_t read_64(const char *data)
{
    uint64_t word;
    memcpy(&word, data, sizeof word);
    return be64toh(word);
}

static void add_text(struct buffer *out, const char *text)
{
    const struct value value = value_of_text(text);
    packed_add(out, &value);
}

ALWAYS_INLINE void add_whole(struct buffer *out, enum packed_kind kind, int64_t number)
{
    out->size = (size_t)(packed_put_whole(buffer_room(out, PACKED_ROOM), kind, number) - out->data);
}

static void add_float(struct buffer *out, uint64_t bits, size_t size)
{
    out->size = (size_t)(packed_put_float(buffer_room(out, PACKED_ROOM), &bits, size) - out->data);
}

ALWAYS_INLINE void add_date(struct buffer *out, int32_t days)
{
    if (days == INT32_MAX || days == INT32_MIN)
        add_text(out, days > 0 ? "infinity" : "-infinity");
    else
        add_whole(out, PACKED_DATE, (int64_t)days + DAYS_FROM_1970_TO_2000);
}

/* The last thirty years that PostgreSQL can hold do not fit in microseconds since 1970. */
static void add_far_timestamp(struct buffer *out, int64_t micros, const char *zone)
{
    struct date date = date_from_days(micros / DAY + DAYS_FROM_1970_TO_2000);
    int seconds = (int)(micros % DAY / SECOND);
    char text[96];
    snprintf(text, sizeof text, "%d-%02d-%02d %02d:%02d:%02d.%06d%s", date.year, date.month, date.day,
             seconds / 3600, seconds / 60 % 60, seconds % 60, (int)(micros % SECOND), zone);
    add_text(out, text);
}

ALWAYS_INLINE void add_timestamp(struct buffer *out, enum packed_kind kind, int64_t micros)
{
    const int64_t shift = DAYS_FROM_1970_TO_2000 * DAY;
    if (micros == INT64_MAX || micros == INT64_MIN)
        add_text(out, micros > 0 ? "infinity" : "-infinity");
    else if (micros > INT64_MAX - shift)
        add_far_timestamp(out, micros, kind == PACKED_INSTANT ? "+00" : "");
    else
        add_whole(out, kind, micros + shift);
}

struct numeric {
    const char *groups;
    int count;
    int first_power; /* of 10,000, by which the first group counts */
    bool is_negative;
};

/* The powers from `highest` down to `lowest` take in every group, and the units. */
static int group_at(const struct numeric *numeric, int power)
{
    int index = numeric->first_power - power;
    return index >= 0 && index < numeric->count ? read_16(numeric->groups + 2 * (size_t)index) : 0;
}

static void add_spelled_numeric(struct buffer *out, const struct numeric *numeric, int highest, int lowest)
{
    struct buffer text = {0};
    buffer_printf(&text, "%s%d", numeric->is_negative ? "-" : "", group_at(numeric, highest));
    for (int power = highest - 1; power >= lowest; power--)
        buffer_printf(&text, "%s%04d", power == -1 ? "." : "", group_at(numeric, power));
    packed_add(out, &(struct value){text.data, text.size, VALUE_NUMBER});
    buffer_free(&text);
}

static void add_finite_numeric(struct buffer *out, const struct numeric *numeric)
{
    int highest = MAX_OF(numeric->first_power, 0),
        lowest = MIN_OF(numeric->first_power - numeric->count + 1, 0);
    if (highest - lowest >= MOST_PACKED_GROUPS) {
        add_spelled_numeric(out, numeric, highest, lowest);
        return;
    }
    int64_t unscaled = 0;
    for (int power = highest; power >= lowest; power--)
        unscaled = unscaled * 10000 + group_at(numeric, power);
    unscaled = numeric->is_negative ? -unscaled : unscaled;
    if (!lowest) { /* so that it has the bytes of the same number as an integer */
        add_whole(out, PACKED_INTEGER, unscaled);
        return;
    }
    char *end = packed_put_decimal(buffer_room(out, PACKED_ROOM), unscaled, (unsigned char)(-4 * lowest));
    out->size = (size_t)(end - out->data);
}

static bool add_numeric(struct buffer *out, const char *data, size_t size)
{
    if (size < NUMERIC_HEADER || size != NUMERIC_HEADER + 2 * (size_t)read_16(data))
        return false;
    unsigned sign = read_16(data + 4);
    const struct numeric numeric = {data + NUMERIC_HEADER, read_16(data), (int16_t)read_16(data + 2),
                                    sign == NUMERIC_NEGATIVE};
    if (!sign || numeric.is_negative)
        add_finite_numeric(out, &numeric);
    else if (sign == NUMERIC_NAN)
        add_text(out, "NaN");
    else if (sign == NUMERIC_INFINITY || sign == NUMERIC_MINUS_INFINITY)
        add_text(out, sign == NUMERIC_INFINITY ? "Infinity" : "-Infinity");
    else
        return false;
    return true;
}

/* False if the bytes are not of that type. */
ALWAYS_INLINE bool add_cell(struct buffer *out, Oid type, const char *data, size_t size)
{
    if (size_of_type(type) != ANY_SIZE && size_of_type(type) != size)
        return false;
    switch (type) {
    case OID_BOOL:
        add_text(out, *data ? "t" : "f");
        break;
    case OID_INT2:
        add_whole(out, PACKED_INTEGER, (int16_t)read_16(data));
        break;
    case OID_INT4:
        add_whole(out, PACKED_INTEGER, (int32_t)bytes_big_endian(data));
        break;
    case OID_INT8:
        add_whole(out, PACKED_INTEGER, (int64_t)read_64(data));
        break;
    case OID_FLOAT4:
        add_float(out, bytes_big_endian(data), size);
        break;
    case OID_FLOAT8:
        add_float(out, read_64(data), size);
        break;
    case OID_DATE:
        add_date(out, (int32_t)bytes_big_endian(data));
        break;
    case OID_TIMESTAMP:
        add_timestamp(out, PACKED_MICROS, (int64_t)read_64(data));
        break;
    case OID_TIMESTAMPTZ:
        add_timestamp(out, PACKED_INSTANT, (int64_t)read_64(data));
        break;
    case OID_NUMERIC:
        return add_numeric(out, data, size);
    default:
        packed_add(out, &(struct value){data, size, VALUE_TEXT});
    }
    return true;
}

/* Each cell has its size in front, which is -1 for NULL. */
static bool add_cells(const struct binary_reader *reader, const char *at, const char *end, struct buffer *out,
                      uint32_t *bounds)
{
    for (size_t i = 0; i < reader->width; i++) {
        if (end - at < 4)
            return false;
        uint32_t size = bytes_big_endian(at);
        at += 4;
        if (size == UINT32_MAX)
            buffer_add_char(out, 0);
        else if (size <= (size_t)(end - at) && add_cell(out, reader->types[i], at, size))
            at += size;
        else
            return false;
        bounds[i] = (uint32_t)out->size - 1;
    }
    return at == end;
}

enum binary_step binary_read(struct binary_reader *reader, const char *message, size_t size,
                             struct buffer *out, uint32_t *bounds)
{
    const char *at = message, *end = message + size;
    if (!reader->has_started) {
        if (size < sizeof HEADER - 1 || memcmp(message, HEADER, sizeof HEADER - 1) != 0)
            return BINARY_DAMAGED;
        reader->has_started = true;
        at += sizeof HEADER - 1;
    }
    if (end - at == 2 && read_16(at) == UINT16_MAX)
        return BINARY_END;
    bool is_whole =
        end - at > 2 && read_16(at) == reader->width && add_cells(reader, at + 2, end, out, bounds);
    return is_whole ? BINARY_ROW : BINARY_DAMAGED;
}
