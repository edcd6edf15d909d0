/* The values of vectors, as packed cells. */
#include "common/base/processor.h"
#include "common/values/datetime.h"
#include "connectors/duckdb/types.h"

#include <inttypes.h>

/* A chunk of long values is split into blocks of about this size. */
#define LARGE_BLOCK (4 * MIB)
#define LARGEST_PACKED_SCALE 18
#define NANOS_IN_SECOND (1000 * SECOND)
#define VALUE_AT(type, vector, row) (((const type *)(vector)->data)[row])

__extension__ typedef unsigned __int128 wide_number;

static inline const char *text_start(const struct duck_text *text)
{
    return text->size <= DUCK_INLINE_TEXT ? (const char *)text + sizeof text->size : text->pointer;
}

static inline bool is_infinite(int64_t ticks, int64_t most)
{
    return ticks == most || ticks == -most;
}

ALWAYS_INLINE char *put_null(char *out)
{
    *out = 0;
    return out + 1;
}

ALWAYS_INLINE char *put_time(char *out, enum packed_kind kind, int64_t ticks, int64_t most)
{
    return UNLIKELY(is_infinite(ticks, most)) ? NULL : packed_put_whole(out, kind, ticks);
}

/* The values that are common, and take no more than PACKED_ROOM. Returns NULL for any other. */
ALWAYS_INLINE char *put_small(const struct vector *vector, size_t row, char *out)
{
    switch (vector->id) {
    case DUCK_NULL:
        return put_null(out);
    case DUCK_INT32:
        return packed_put_whole(out, PACKED_INTEGER, VALUE_AT(int32_t, vector, row));
    case DUCK_INT64:
        return packed_put_whole(out, PACKED_INTEGER, VALUE_AT(int64_t, vector, row));
    case DUCK_FLOAT:
        return packed_put_float(out, &VALUE_AT(float, vector, row), sizeof(float));
    case DUCK_DOUBLE:
        return packed_put_float(out, &VALUE_AT(double, vector, row), sizeof(double));
    case DUCK_DATE:
        return put_time(out, PACKED_DATE, VALUE_AT(int32_t, vector, row), INT32_MAX);
    case DUCK_TIMESTAMP:
        return put_time(out, PACKED_MICROS, VALUE_AT(int64_t, vector, row), INT64_MAX);
    case DUCK_TIMESTAMP_TZ:
        return put_time(out, PACKED_INSTANT, VALUE_AT(int64_t, vector, row), INT64_MAX);
    case DUCK_TIMESTAMP_NS:
        if (vector->type->meaning != LEAF_AS_TYPED)
            return NULL;
        return put_time(out, PACKED_NANOS, VALUE_AT(int64_t, vector, row), INT64_MAX);
    case DUCK_DECIMAL:
        if (vector->type->storage != DUCK_INT64)
            return NULL;
        return packed_put_decimal(out, VALUE_AT(int64_t, vector, row), vector->type->scale);
    case DUCK_TEXT: {
        const struct duck_text *text = &VALUE_AT(struct duck_text, vector, row);
        if (text->size > DUCK_INLINE_TEXT)
            return NULL;
        *out = (char)(PACKED_SHORT_TEXT + text->size);
        memcpy(out + 1, (const char *)text + sizeof text->size, DUCK_INLINE_TEXT);
        return out + 1 + text->size;
    }
    default:
        return NULL;
    }
}

static void add_text(struct buffer *out, const char *text)
{
    packed_add(out, &(struct value){text, strlen(text), VALUE_TEXT});
}

/* Frees the text. */
static void add_spelled(struct buffer *out, enum value_kind kind, struct buffer *text)
{
    packed_add(out, &(struct value){text->data, text->size, kind});
    buffer_free(text);
}

static void end_cell(struct buffer *out, const char *end)
{
    out->size = (size_t)(end - out->data);
}

struct whole_number {
    wide_number magnitude;
    bool is_negative;
};

static struct whole_number of_signed(int64_t number)
{
    return (struct whole_number){number < 0 ? 0 - (uint64_t)number : (uint64_t)number, number < 0};
}

static struct whole_number whole_number_at(const struct vector *vector, size_t row)
{
    switch (vector->type->storage) {
    case DUCK_INT8:
        return of_signed(VALUE_AT(int8_t, vector, row));
    case DUCK_INT16:
        return of_signed(VALUE_AT(int16_t, vector, row));
    case DUCK_INT32:
        return of_signed(VALUE_AT(int32_t, vector, row));
    case DUCK_UINT8:
        return of_signed(VALUE_AT(uint8_t, vector, row));
    case DUCK_UINT16:
        return of_signed(VALUE_AT(uint16_t, vector, row));
    case DUCK_UINT32:
        return of_signed(VALUE_AT(uint32_t, vector, row));
    case DUCK_UINT64:
        return (struct whole_number){VALUE_AT(uint64_t, vector, row)};
    default: {
        struct duck_wide halves = VALUE_AT(struct duck_wide, vector, row);
        wide_number bits = (wide_number)halves.high << 64 | halves.low;
        bool is_negative = vector->type->storage == DUCK_INT128 && halves.high >> 63;
        return (struct whole_number){is_negative ? 0 - bits : bits, is_negative};
    }
    }
}

static void add_number(struct buffer *out, struct whole_number number, unsigned char scale)
{
    if (number.magnitude <= INT64_MAX && scale <= LARGEST_PACKED_SCALE) {
        int64_t narrow = number.is_negative ? -(int64_t)number.magnitude : (int64_t)number.magnitude;
        char *room = buffer_room(out, PACKED_ROOM);
        end_cell(out, scale ? packed_put_decimal(room, narrow, scale)
                            : packed_put_whole(room, PACKED_INTEGER, narrow));
        return;
    }
    char text[48], *end = text + sizeof text, *at = end;
    for (size_t digits = 0; number.magnitude || digits <= scale; digits++) {
        if (scale && digits == scale)
            *--at = '.';
        *--at = (char)('0' + (int)(number.magnitude % 10));
        number.magnitude /= 10;
    }
    if (number.is_negative)
        *--at = '-';
    packed_add(out, &(struct value){at, (size_t)(end - at), VALUE_NUMBER});
}

static void spell_time_of_day(struct buffer *text, int64_t ticks, int64_t in_second)
{
    int64_t seconds = ticks / in_second;
    buffer_printf(text, "%02" PRId64 ":%02d:%02d", seconds / 3600, (int)(seconds / 60 % 60),
                  (int)(seconds % 60));
    if (ticks % in_second)
        buffer_printf(text, ".%0*" PRId64, in_second == SECOND ? 6 : 9, ticks % in_second);
}

static void add_time_of_day(struct buffer *out, int64_t ticks, int64_t in_second)
{
    struct buffer text = {0};
    spell_time_of_day(&text, ticks, in_second);
    add_spelled(out, VALUE_TEXT, &text);
}

static void add_timestamp(struct buffer *out, int64_t ticks, int64_t micros_in_tick)
{
    int64_t micros;
    if (is_infinite(ticks, INT64_MAX))
        add_text(out, ticks < 0 ? "-infinity" : "infinity");
    else if (__builtin_mul_overflow(ticks, micros_in_tick, &micros))
        add_number(out, of_signed(ticks), 0);
    else
        end_cell(out, packed_put_whole(buffer_room(out, PACKED_ROOM), PACKED_MICROS, micros));
}

/* Its range is wider than that of 64 bits of nanoseconds. */
static void add_int96(struct buffer *out, const char *bytes)
{
    enum { JULIAN_DAY_OF_1970 = 2440588 };
    int64_t nanos;
    int32_t julian_day;
    memcpy(&nanos, bytes, sizeof nanos);
    memcpy(&julian_day, bytes + sizeof nanos, sizeof julian_day);
    int64_t days = (int64_t)julian_day - JULIAN_DAY_OF_1970 + nanos / (1000 * DAY);
    nanos %= 1000 * DAY;
    struct date date = date_from_days(days - (nanos < 0));
    struct buffer text = {0};
    buffer_printf(&text, "%04d-%02d-%02d ", date.year < 1 ? 1 - date.year : date.year, date.month, date.day);
    spell_time_of_day(&text, nanos < 0 ? nanos + 1000 * DAY : nanos, NANOS_IN_SECOND);
    buffer_add_text(&text, date.year < 1 ? " BC" : "");
    add_spelled(out, VALUE_TEXT, &text);
}

static void add_blob(struct buffer *out, const struct duck_text *blob, enum leaf_meaning meaning)
{
    struct buffer hex = {0};
    if (meaning == LEAF_INT96 && blob->size == 12) {
        add_int96(out, text_start(blob));
        return;
    }
    buffer_add_hex(&hex, text_start(blob), blob->size);
    add_spelled(out, VALUE_BYTES, &hex);
}

/* Its highest bit is stored flipped, so that it sorts as its text does. */
static void add_uuid(struct buffer *out, struct duck_wide uuid)
{
    struct buffer text = {0};
    uint64_t high = uuid.high ^ (uint64_t)1 << 63;
    buffer_printf(&text, "%08" PRIx64 "-%04" PRIx64 "-%04" PRIx64 "-%04" PRIx64 "-%012" PRIx64, high >> 32,
                  high >> 16 & 0xffff, high & 0xffff, uuid.low >> 48, uuid.low & 0xffffffffffffU);
    add_spelled(out, VALUE_TEXT, &text);
}

static void add_nested(struct buffer *out, const struct vector *vector, size_t row)
{
    struct buffer json = {0};
    vector_add_json(vector, row, &json);
    add_spelled(out, VALUE_TEXT, &json);
}

/* What put_small leaves. */
static void add_other(const struct vector *vector, size_t row, struct buffer *out)
{
    const struct type_tree *type = vector->type;
    switch (vector->id) {
    case DUCK_TEXT: {
        const struct duck_text *text = &VALUE_AT(struct duck_text, vector, row);
        packed_add(out, &(struct value){text_start(text), text->size, VALUE_TEXT});
        break;
    }
    case DUCK_BOOLEAN:
        add_text(out, VALUE_AT(uint8_t, vector, row) ? "true" : "false");
        break;
    case DUCK_ENUM:
        add_text(out, type->labels.items[(size_t)whole_number_at(vector, row).magnitude]);
        break;
    case DUCK_BLOB:
        add_blob(out, &VALUE_AT(struct duck_text, vector, row), type->meaning);
        break;
    case DUCK_UUID:
        add_uuid(out, VALUE_AT(struct duck_wide, vector, row));
        break;
    case DUCK_DATE:
        add_text(out, VALUE_AT(int32_t, vector, row) < 0 ? "-infinity" : "infinity");
        break;
    case DUCK_TIME:
        add_time_of_day(out, VALUE_AT(int64_t, vector, row), SECOND);
        break;
    case DUCK_TIME_NS:
    case DUCK_TIMESTAMP_NS:
        if (vector->id == DUCK_TIME_NS || type->meaning == LEAF_TIME_OF_DAY)
            add_time_of_day(out, VALUE_AT(int64_t, vector, row), NANOS_IN_SECOND);
        else /* an infinite one */
            add_timestamp(out, VALUE_AT(int64_t, vector, row), 1);
        break;
    case DUCK_TIMESTAMP:
    case DUCK_TIMESTAMP_TZ:
        add_timestamp(out, VALUE_AT(int64_t, vector, row), 1);
        break;
    case DUCK_TIMESTAMP_S:
    case DUCK_TIMESTAMP_MS:
        add_timestamp(out, VALUE_AT(int64_t, vector, row),
                      vector->id == DUCK_TIMESTAMP_S ? SECOND : MILLISECOND);
        break;
    case DUCK_LIST:
    case DUCK_ARRAY:
    case DUCK_MAP:
    case DUCK_STRUCT:
        add_nested(out, vector, row);
        break;
    default:
        add_number(out, whole_number_at(vector, row), type->scale);
    }
}

void vector_pack(const struct vector *vector, size_t row, struct buffer *out)
{
    char *room = buffer_room(out, PACKED_ROOM);
    char *end = vector_is_null(vector, row) ? put_null(room) : put_small(vector, row, room);
    if (end)
        end_cell(out, end);
    else
        add_other(vector, row, out);
}

/* Returns the row after the last. */
ALWAYS_INLINE size_t pack_rows(const struct vector *vectors, size_t width, size_t row, size_t count,
                               struct buffer *bytes, uint32_t *bound)
{
    const size_t row_room = width * PACKED_ROOM;
    bytes->size = 0;
    char *out = buffer_room(bytes, MIN_OF((count - row) * row_room, RECORD_BLOCK_SIZE));
    /* The buffer's fields are read again only after they may have changed. */
    const char *start = bytes->data, *full = start + MIN_OF(bytes->capacity, LARGE_BLOCK);
    for (; row < count; row++) {
        if (UNLIKELY(out + row_room > full)) {
            end_cell(bytes, out);
            if (bytes->size + row_room > LARGE_BLOCK)
                break;
            out = buffer_room(bytes, row_room);
            start = bytes->data;
            full = start + MIN_OF(bytes->capacity, LARGE_BLOCK);
        }
        for (const struct vector *vector = vectors; vector < vectors + width; vector++) {
            char *end = UNLIKELY(vector_is_null(vector, row)) ? put_null(out) : put_small(vector, row, out);
            if (UNLIKELY(!end)) {
                end_cell(bytes, out);
                add_other(vector, row, bytes);
                end = buffer_room(bytes, row_room);
                start = bytes->data;
                full = start + MIN_OF(bytes->capacity, LARGE_BLOCK);
            }
            out = end;
            *bound++ = (uint32_t)(out - start) - 1;
        }
    }
    end_cell(bytes, out);
    return row;
}

WITH_AVX2 static size_t pack_rows_avx2(const struct vector *vectors, size_t width, size_t row, size_t count,
                                       struct buffer *bytes, uint32_t *bound)
{
    return pack_rows(vectors, width, row, count, bytes, bound);
}

int vectors_pack_block(const struct vector *vectors, const struct record_format *format, size_t *row,
                       size_t count, struct record_block *block, struct error *err)
{
    size_t first = *row;
    uint32_t *bounds = records_start_packed(format, block, count - first);
    *row = processor_has_avx2() ? pack_rows_avx2(vectors, format->width, first, count, &block->bytes, bounds)
                                : pack_rows(vectors, format->width, first, count, &block->bytes, bounds);
    return records_end_packed(format, block, *row - first, err);
}
