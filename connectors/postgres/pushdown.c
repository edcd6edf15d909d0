#include "connectors/pushdown.h"
#include "connectors/postgres/internal.h"
#include "connectors/postgres/postgres.h"

#define FIRST_WITH_TRIM_SCALE 130000
#define FINITE_TOTAL                                                                                         \
    "sum(CASE WHEN @::text NOT IN ('NaN', 'Infinity', '-Infinity') THEN @::text::numeric END)"
#define BITS_OF(send, type) "CASE WHEN @ = 'NaN' THEN 'NaN' ELSE encode(" send "(@ + 0::" type "), 'hex') END"

/* Both scans see one snapshot. The buckets would spill to disk under the default work_mem. */
static int begin(struct connection *base, const char **obstacle, struct error *err)
{
    struct postgres_connection *connection = (struct postgres_connection *)base;
    if (PQserverVersion(connection->link) < FIRST_WITH_TRIM_SCALE)
        *obstacle = "it is older than PostgreSQL 13";
    else if (!text_same(PQparameterStatus(connection->link, "server_encoding"), "UTF8"))
        *obstacle = "the database's encoding is not UTF-8";
    if (!connection->keeps_snapshot && postgres_keep_snapshot(connection, connection->side_query, err) != 0)
        return -1;
    return postgres_run(
        connection,
        "SAVEPOINT lockstep; SELECT pg_catalog.set_config('work_mem', "
        "greatest(setting::bigint, 65536)::text, true) FROM pg_catalog.pg_settings WHERE name = 'work_mem'",
        NULL, err);
}

static int end(struct connection *base, struct error *err)
{
    return postgres_run((struct postgres_connection *)base, "ROLLBACK TO SAVEPOINT lockstep", NULL, err);
}

static int limit_lock_waits(struct connection *base, struct error *err)
{
    return postgres_run((struct postgres_connection *)base, BRIEF_LOCK_WAITS, NULL, err);
}

static struct common_text text_of(const struct cursor *cursor, size_t column, bool as_text)
{
    static const struct {
        Oid oid;
        struct common_text text;
    } types[] = {
        {OID_BOOL, {FORM_BOOLEAN, "@::text"}},
        {OID_BYTEA, {FORM_BYTES, "'x' || encode(@, 'hex')"}},
        {OID_INT8, {FORM_INTEGER, "@"}},
        {OID_INT2, {FORM_INTEGER, "@"}},
        {OID_INT4, {FORM_INTEGER, "@"}},
        {OID_TEXT, {FORM_TEXT, "@"}},
        {OID_OID, {FORM_DECIMAL, "@"}},
        {OID_FLOAT4, {FORM_REAL, BITS_OF("float4send", "float4")}},
        {OID_FLOAT8, {FORM_DOUBLE, BITS_OF("float8send", "float8")}},
        {OID_VARCHAR, {FORM_TEXT, "@"}},
        {OID_DATE, {FORM_INSTANT, "@::timestamp"}},
        {OID_TIME, {FORM_TIME, "@"}},
        {OID_TIMESTAMP, {FORM_INSTANT, "@"}},
        {OID_TIMESTAMPTZ, {FORM_INSTANT, "@ AT TIME ZONE 'UTC'"}},
        {OID_NUMERIC, {FORM_DECIMAL, "trim_scale(@)"}},
    };
    Oid type = postgres_column_oid(cursor, column);
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (types[i].oid == type && (!as_text || types[i].text.form == FORM_TEXT))
            return types[i].text;
    return (struct common_text){FORM_TEXT, AS_PRINTED};
}

/* concat_ws is much the quicker, but leaves NULLs out. */
const char *postgres_join_fields(struct arena *arena, const struct text_fields *fields)
{
    struct strings values = {0}, nullable = {0};
    LIST_EACH (field, fields) {
        LIST_ADD(arena, &values, field->value);
        if (field->null_if)
            LIST_ADD(arena, &nullable, field->null_if);
    }
    const char *quick = arena_printf(arena, "concat_ws(',', %s)", strings_join(arena, &values, ", "));
    if (!nullable.count)
        return quick;
    return arena_printf(arena, "CASE WHEN num_nulls(%s) = 0 THEN %s\nELSE concat(%s) END",
                        strings_join(arena, &nullable, ", "), quick, strings_join(arena, &values, ", ',', "));
}

static const char *bit_is_set(struct arena *arena, const char *bitmap, const char *index)
{
    return arena_printf(arena, "get_bit(%s, (%s)::int) = 1", bitmap, index);
}

const struct pushdown postgres_pushdown = {
    .begin = begin,
    .end = end,
    .limit_lock_waits = limit_lock_waits,
    .text_of = text_of,
    .size = "coalesce(octet_length(@), -1)",
    .join = postgres_join_fields,
    /* hashtextextended is cheaper, but was not made to keep similar texts apart. */
    .hashes = {[HASH_MD5] = "('x' || md5(@)::varchar(16))::bit(64)::bigint"},
    .sum = "sum(@)",
    .totals = {[FORM_INTEGER] = "sum(@)",
               [FORM_DECIMAL] = FINITE_TOTAL,
               [FORM_DOUBLE] = FINITE_TOTAL,
               [FORM_REAL] = FINITE_TOTAL},
    .bytewise = "(@) COLLATE \"C\"",
    /* Without a volatile call, the planner expects a bucket for each key, and hashes in one process. */
    .fence = ", clock_timestamp()",
    .bit_is_set = bit_is_set,
};
