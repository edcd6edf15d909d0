#include "connectors/pushdown.h"
#include "connectors/trino/internal.h"

#define AS_TEXT "CAST(@ AS varchar)"
#define TRIMMED(text) "rtrim(rtrim(" text ", '0'), '.')"
#define BITS_OF(size, zero) "if(is_nan(@), 'NaN', lower(to_hex(to_ieee754_" size "(@ + " zero "))))"
#define TOTAL_OF_FLOATS "sum(if(is_finite(@), CAST(@ AS decimal(38, 18))))"

static struct common_text text_of(const struct cursor *cursor, size_t column, bool as_text)
{
    static const struct common_text texts[TRINO_ROW + 1] = {
        [TRINO_BOOLEAN] = {FORM_BOOLEAN, AS_TEXT},
        [TRINO_INTEGER] = {FORM_INTEGER, AS_TEXT},
        [TRINO_DECIMAL] = {FORM_DECIMAL, TRIMMED(AS_TEXT)},
        [TRINO_REAL] = {FORM_REAL, BITS_OF("32", "REAL '0'")},
        [TRINO_DOUBLE] = {FORM_DOUBLE, BITS_OF("64", "0e0")},
        [TRINO_CHAR] = {FORM_TEXT, "rpad(" AS_TEXT ", length(@), ' ')"},
        [TRINO_VARCHAR] = {FORM_TEXT, "@"},
        [TRINO_VARBINARY] = {FORM_BYTES, "'x' || lower(to_hex(@))"},
        [TRINO_UUID] = {FORM_TEXT, AS_TEXT},
        [TRINO_JSON] = {FORM_TEXT, "json_format(@)"},
        [TRINO_DATE] = {FORM_INSTANT, AS_TEXT " || ' 00:00:00'"},
        [TRINO_TIMESTAMP] = {FORM_INSTANT, TRIMMED(AS_TEXT)},
        [TRINO_ZONED_TIMESTAMP] = {FORM_INSTANT,
                                   TRIMMED("CAST(CAST(at_timezone(@, 'UTC') AS timestamp(12)) AS varchar)")},
        [TRINO_TIME] = {FORM_TIME, TRIMMED(AS_TEXT)},
    };
    const struct trino_column *own = trino_cursor_column(cursor, column);
    struct common_text text = texts[own->type.kind];
    bool has_no_point = text_ends(own->type_name, "(0)") || text_ends(own->type_name, ",0)") ||
                        text_ends(own->type_name, " 0)");
    if (text_same(text.template, TRIMMED(AS_TEXT)) && has_no_point)
        text.template = AS_TEXT;
    return !as_text || text.form == FORM_TEXT ? text : (struct common_text){FORM_NONE};
}

static const char *join(struct arena *arena, const struct text_fields *fields)
{
    struct strings values = {0};
    LIST_EACH (field, fields)
        LIST_ADD(arena, &values, text_fill(arena, field->null_if ? "coalesce(@, '')" : "@", field->value));
    return values.count == 1 ? values.items[0]
                             : arena_printf(arena, "concat(%s)", strings_join(arena, &values, ", ',', "));
}

static const char *bit_is_set(struct arena *arena, const char *bitmap, const char *index)
{
    return arena_printf(arena,
                        "bitwise_and(from_big_endian_32(lpad(substr(%s, %s / 8 + 1, 1), 4, X'00')), "
                        "bitwise_left_shift(1, CAST(%s %% 8 AS integer))) <> 0",
                        bitmap, index, index);
}

const struct pushdown trino_pushdown = {
    .estimate_rows = trino_estimate_rows,
    .text_of = text_of,
    .size = "CAST(coalesce(length(to_utf8(@)), -1) AS varchar)",
    .join = join,
    .hashes = {[HASH_MD5] = "from_big_endian_64(substr(md5(to_utf8(@)), 1, 8))",
               [HASH_XXHASH64] = "from_big_endian_64(xxhash64(to_utf8(@)))"},
    .sum = "sum(CAST(@ AS decimal(38, 0)))",
    .totals = {[FORM_INTEGER] = "sum(CAST(@ AS decimal(38, 0)))",
               [FORM_DECIMAL] = "sum(@)",
               [FORM_DOUBLE] = TOTAL_OF_FLOATS,
               [FORM_REAL] = TOTAL_OF_FLOATS},
    .bytewise = "@",
    .fence = "",
    .bit_is_set = bit_is_set,
};
