/* A row's bucket and hash in SQL, and the queries that sum them. pushdown_hash.c says what is hashed. */
#include "verifier/diff/pushdown.h"

#define MOST_BUCKETS_LISTED 1000

static const char *joined(struct arena *arena, const struct pushdown *means, const struct text_fields *fields)
{
    struct text_fields groups = {0};
    for (size_t first = 0; first < fields->count; first += MOST_FIELDS_JOINED) {
        const struct text_fields group = {fields->items + first,
                                          MIN_OF(fields->count - first, MOST_FIELDS_JOINED)};
        LIST_ADD(arena, &groups, (struct text_field){means->join(arena, &group)});
    }
    return groups.count == 1 ? groups.items[0].value : joined(arena, means, &groups);
}

static const char *column_sql(struct arena *arena, size_t position)
{
    return arena_printf(arena, "c%zu", position + 1);
}

void pushdown_add_cell(struct arena *arena, const struct pushdown *means, struct common_text text,
                       size_t position, struct text_fields *out)
{
    const char *column = column_sql(arena, position), *value = text_fill(arena, text.template, column);
    if (text.form != FORM_TEXT) {
        LIST_ADD(arena, out, (struct text_field){value, column});
        return;
    }
    LIST_ADD(arena, out, (struct text_field){text_fill(arena, means->size, value)});
    LIST_ADD(arena, out, (struct text_field){text_fill(arena, "coalesce(@, '')", value)});
}

const char *pushdown_text_sql(struct arena *arena, const struct pushdown *means, const char *salt,
                              const struct text_fields *fields)
{
    struct text_fields salted = {0};
    LIST_ADD(arena, &salted, (struct text_field){arena_printf(arena, "'%s'", salt)});
    LIST_EACH (field, fields)
        LIST_ADD(arena, &salted, *field);
    return joined(arena, means, &salted);
}

/* Columns go by their places, since a query may give two of them one name. */
const char *pushdown_relation_sql(struct arena *arena, const char *query, size_t width)
{
    struct strings names = {0};
    for (size_t i = 0; i < width; i++)
        LIST_ADD(arena, &names, column_sql(arena, i));
    return arena_printf(arena, "(%s\n) side (%s)", query, strings_join(arena, &names, ", "));
}

static const struct pushdown *means_of(struct side_sql sql)
{
    return pushdown_means(&sql.hashing->inputs[sql.side]);
}

static size_t position_of(struct side_sql sql, size_t column)
{
    return sql.hashing->engine->plan.cells[sql.side][column].position;
}

const char *side_sql_relation(struct side_sql sql)
{
    const struct diff_input *input = &sql.hashing->inputs[sql.side];
    return pushdown_relation_sql(sql.hashing->arena, input->query, input->cursor->column_count);
}

const char *side_sql_column(struct side_sql sql, size_t column)
{
    return column_sql(sql.hashing->arena, position_of(sql, column));
}

const char *side_sql_readable(struct side_sql sql, size_t column)
{
    struct arena *arena = sql.hashing->arena;
    struct common_text text = sql.hashing->columns[column].texts[sql.side];
    bool is_bits = text.form == FORM_DOUBLE || text.form == FORM_REAL;
    const char *value = text_fill(arena, is_bits ? "@" : text.template, side_sql_column(sql, column));
    return text_fill(arena, means_of(sql)->bytewise, text_fill(arena, "CAST(@ AS varchar)", value));
}

static struct text_fields fields_of(struct side_sql sql, const struct indexes *columns)
{
    struct text_fields fields = {0};
    LIST_EACH (column, columns)
        pushdown_add_cell(sql.hashing->arena, means_of(sql), sql.hashing->columns[*column].texts[sql.side],
                          position_of(sql, *column), &fields);
    return fields;
}

static const char *hash_sql(struct side_sql sql, const char *salt, struct text_fields fields)
{
    struct arena *arena = sql.hashing->arena;
    return text_fill(arena, means_of(sql)->hashes[sql.hashing->hash],
                     pushdown_text_sql(arena, means_of(sql), salt, &fields));
}

const char *side_sql_digest(struct side_sql sql, const struct indexes *columns)
{
    return hash_sql(sql, FIXED_SALT, fields_of(sql, columns));
}

static const char *bucket_sql(struct side_sql sql, const struct bucketing *bucketing)
{
    struct arena *arena = sql.hashing->arena;
    const char *number = bucketing->is_integer ? text_fill(arena, "coalesce(@, 0)",
                                                           side_sql_column(sql, bucketing->columns.items[0]))
                                               : side_sql_digest(sql, &bucketing->columns);
    return arena_printf(arena, "abs(%s %% %zu)", number, bucketing->count);
}

const char *side_sql_in_buckets(struct side_sql sql, const struct bucketing *bucketing,
                                const unsigned char *chosen)
{
    struct arena *arena = sql.hashing->arena;
    const struct dialect *dialect = sql.hashing->inputs[sql.side].connection->dialect;
    struct strings listed = {0};
    for (size_t bucket = 0; bucket < bucketing->count && listed.count <= MOST_BUCKETS_LISTED; bucket++)
        if (bucket_is_chosen(chosen, bucket))
            LIST_ADD(arena, &listed, arena_printf(arena, "%zu", bucket));
    if (!listed.count)
        return "1 = 0";
    if (listed.count <= MOST_BUCKETS_LISTED)
        return arena_printf(arena, "%s IN (%s)", bucket_sql(sql, bucketing),
                            strings_join(arena, &listed, ", "));
    struct buffer bitmap = {0};
    buffer_add_text(&bitmap, dialect->bytes_before);
    buffer_add_hex(&bitmap, (const char *)chosen, bucketing->count / 8 + 1);
    buffer_add_text(&bitmap, dialect->bytes_after);
    return means_of(sql)->bit_is_set(arena, arena_take(arena, &bitmap), bucket_sql(sql, bucketing));
}

static const char *buckets_sql(struct side_sql sql)
{
    const struct hashing *hashing = sql.hashing;
    const struct pushdown *means = means_of(sql);
    return arena_printf(
        hashing->arena,
        "SELECT bucket, CAST(NULL AS varchar) AS part, count(*) AS n, %s AS total FROM (SELECT %s AS "
        "bucket,\n%s AS hash%s\nFROM %s) hashed GROUP BY 1",
        text_fill(hashing->arena, means->sum, "hash"), bucket_sql(sql, &hashing->by_key),
        hash_sql(sql, hashing->salt, fields_of(sql, &hashing->all_columns)), means->fence,
        side_sql_relation(sql));
}

/* A time stands for its day. */
static const char *partition_sql(struct side_sql sql)
{
    size_t column = sql.hashing->census_column;
    if (column == NOT_FOUND)
        return "CAST(NULL AS varchar)";
    const char *text = side_sql_readable(sql, column);
    if (sql.hashing->columns[column].form != FORM_INSTANT)
        return text;
    return text_fill(sql.hashing->arena, "split_part(@, ' ', 1)", text);
}

/* Each row has a bucket, a partition, a hash and a digest. The text that the last two share is made once. */
static const char *digested_rows_sql(struct side_sql sql)
{
    const struct hashing *hashing = sql.hashing;
    struct arena *arena = hashing->arena;
    const char *fence = means_of(sql)->fence;
    const struct text_fields fields = fields_of(sql, &hashing->all_columns);
    const char *text = fields.count ? joined(arena, means_of(sql), &fields) : "''";
    const struct text_fields shared = {&(struct text_field){"row_text"}, fields.count ? 1 : 0};
    const char *digest = hash_sql(sql, FIXED_SALT, shared), *more_columns = "";
    if (hashing->canonical_columns.count < hashing->all_columns.count) {
        more_columns =
            arena_printf(arena, ",\n%s AS digest", side_sql_digest(sql, &hashing->canonical_columns));
        digest = "digest";
    }
    return arena_printf(
        arena,
        "SELECT bucket, part, %s AS hash, %s AS digest%s FROM (SELECT %s AS bucket, %s AS part,\n"
        "%s AS row_text%s%s\nFROM %s) spelled",
        hash_sql(sql, hashing->salt, shared), digest, fence, bucket_sql(sql, &hashing->by_key),
        partition_sql(sql), text, more_columns, fence, side_sql_relation(sql));
}

/* Each row counts twice: in its bucket and in its partition. GROUPING SETS would say that more plainly, but
 * PostgreSQL would then hash in one process. */
static const char *buckets_and_census_sql(struct side_sql sql)
{
    struct arena *arena = sql.hashing->arena;
    return arena_printf(
        arena,
        "SELECT CASE WHEN in_census THEN " CENSUS_BUCKET " ELSE bucket END AS bucket, "
        "CASE WHEN in_census THEN part END AS part, count(*) AS n, %s AS total\n"
        "FROM (%s) hashed CROSS JOIN (VALUES (false), (true)) twice (in_census) GROUP BY 1, 2",
        text_fill(arena, means_of(sql)->sum, "CASE WHEN in_census THEN digest ELSE hash END"),
        digested_rows_sql(sql));
}

const char *pushdown_summing_sql(const struct hashing *hashing, enum side side)
{
    const struct side_sql sql = {hashing, side};
    return hashing->takes_census && side == INCREMENTAL ? buckets_and_census_sql(sql) : buckets_sql(sql);
}

const char *pushdown_comparing_sql(const struct hashing *hashing)
{
    return arena_printf(
        hashing->arena,
        "SELECT CASE WHEN n1 = n2 AND total1 = total2 THEN %zu ELSE bucket END, part, "
        "sum(n1), sum(total1), sum(n2), sum(total2) FROM (\n"
        "SELECT bucket, part, sum(n1) AS n1, sum(total1) AS total1, sum(n2) AS n2, sum(total2) AS total2 "
        "FROM (\n"
        "SELECT bucket, part, n AS n1, total AS total1, 0 AS n2, 0 AS total2 FROM (%s) incremental\n"
        "UNION ALL SELECT bucket, part, 0, 0, n, total FROM (%s) rebuild\n"
        ") both_sides GROUP BY 1, 2) paired GROUP BY 1, 2",
        hashing->by_key.count, pushdown_summing_sql(hashing, INCREMENTAL),
        pushdown_summing_sql(hashing, REBUILD));
}
