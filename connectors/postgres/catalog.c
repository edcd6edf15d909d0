#include "connectors/postgres/internal.h"

/* Domains are followed down to their base type. */
static const char columns_sql[] =
    "WITH RECURSIVE typed AS ("
    "  SELECT attnum, atttypid AS type, atttypmod AS modifier, "
    "attnotnull AS not_null, atthasdef AS has_default"
    "  FROM pg_catalog.pg_attribute WHERE attrelid = $1::oid AND attnum > 0 AND NOT attisdropped"
    "  UNION ALL"
    "  SELECT attnum, typbasetype, greatest(modifier, typtypmod), "
    "not_null OR typnotnull, has_default OR typdefault IS NOT NULL"
    "  FROM typed JOIN pg_catalog.pg_type t ON t.oid = type WHERE typtype = 'd') "
    "SELECT attname, pg_catalog.format_type(atttypid, atttypmod), "
    "type, typname, modifier, not_null, has_default,"
    "       attidentity <> '' OR coalesce(pg_catalog.pg_get_expr(adbin, adrelid) LIKE 'nextval(%', false),"
    "       coalesce(to_jsonb(a) ->> 'attgenerated', '') <> '', typcategory, "
    "(SELECT typcategory FROM pg_catalog.pg_type e WHERE e.oid = t.typelem) "
    "FROM typed JOIN pg_catalog.pg_type t ON t.oid = type AND typtype <> 'd' "
    "JOIN pg_catalog.pg_attribute a ON attrelid = $1::oid AND a.attnum = typed.attnum "
    "LEFT JOIN pg_catalog.pg_attrdef ON adrelid = attrelid AND adnum = a.attnum ORDER BY a.attnum";
enum {
    NAME,
    TYPE_NAME,
    BASE_TYPE,
    BASE_NAME,
    MODIFIER,
    NOT_NULL,
    HAS_DEFAULT,
    IDENTITY,
    GENERATED,
    CATEGORY,
    ELEMENT_CATEGORY
};

static const char unique_keys_sql[] =
    "SELECT place, attname, indisprimary "
    "FROM pg_catalog.pg_index, unnest(indkey) WITH ORDINALITY AS part(number, place) "
    "LEFT JOIN pg_catalog.pg_attribute ON attrelid = $1::oid AND attnum = number "
    "WHERE indrelid = $1::oid AND indisunique AND indpred IS NULL AND place <= indnkeyatts "
    "ORDER BY indexrelid, place";

static const char foreign_keys_sql[] =
    "SELECT place, confrelid::regclass::text, own.attname, other.attname "
    "FROM pg_catalog.pg_constraint c "
    "CROSS JOIN unnest(conkey, confkey) WITH ORDINALITY AS part(own_number, other_number, place) "
    "JOIN pg_catalog.pg_attribute own ON own.attrelid = conrelid AND own.attnum = own_number "
    "JOIN pg_catalog.pg_attribute other ON other.attrelid = confrelid AND other.attnum = other_number "
    "WHERE conrelid = $1::oid AND contype = 'f' AND conparentid = 0 ORDER BY c.oid, place";

static void add_samples(struct arena *arena, const char *type, const char *element_category,
                        struct strings *out)
{
    static const struct {
        const char *type, *samples[3];
    } known[] = {
        {"interval", {"1 day", "02:30:00", "3 days 00:00:01"}},
        {"inet", {"192.0.2.1", "192.0.2.2", "2001:db8::1"}},
        {"cidr", {"192.0.2.0/24", "198.51.100.0/24", "2001:db8::/32"}},
        {"macaddr", {"00:00:5e:00:53:01", "00:00:5e:00:53:02", "00:00:5e:00:53:03"}},
        {"money", {"12.50", "7", "130.05"}},
        {"timetz", {"08:00:00+00", "12:30:00+00", "23:59:59+00"}},
        {"point", {"(1,2)", "(3,4)", "(0,1)"}},
        {"int4range", {"[1,5)", "[3,9)", "[10,12)"}},
        {"daterange", {"[2025-03-01,2025-03-05)", "[2025-03-04,2025-04-02)", "[2025-05-01,2025-05-02)"}},
        {"N", {"{1}", "{1,2}", "{}"}}, /* arrays, by the category of their elements */
        {"S", {"{a}", "{a,b}", "{}"}},
    };
    for (size_t i = 0; i < COUNT_OF(known); i++)
        for (size_t j = 0; text_same(known[i].type, element_category ? element_category : type) && j < 3; j++)
            LIST_ADD(arena, out, known[i].samples[j]);
    if (element_category && !out->count)
        LIST_ADD(arena, out, "{}");
}

static int digits_that_always_fit(const char *integer_type)
{
    if (text_same(integer_type, "int2"))
        return 4;
    return text_same(integer_type, "int4") ? 9 : 18;
}

static struct table_column describe_column(struct arena *arena, const struct rows *rows, size_t row)
{
    const char *base = rows_text(rows, row, BASE_NAME);
    int modifier = (int)rows_integer(rows, row, MODIFIER);
    struct column typed = {0};
    postgres_type_column((Oid)rows_integer(rows, row, BASE_TYPE), &typed);
    struct table_column column = {
        .name = rows_text(rows, row, NAME),
        .type_name = rows_text(rows, row, TYPE_NAME),
        .type = typed.type,
        .nullable = !rows_integer(rows, row, NOT_NULL),
        .has_default = rows_integer(rows, row, HAS_DEFAULT),
        .identity = rows_integer(rows, row, IDENTITY),
        .generated = rows_integer(rows, row, GENERATED),
        .date_only = text_same(base, "date"),
        .zoned = text_same(base, "timestamptz"),
        .scale = SCALE_FREE,
    };
    if (typed.type == TYPE_NUMBER && text_starts(base, "int")) {
        column.scale = 0;
        column.whole_digits = digits_that_always_fit(base);
    } else if (text_same(base, "numeric") && modifier >= 4) {
        int scale = (modifier - 4) & 0xffff;
        column.scale = scale > 1000 ? 0 : scale; /* negative scales are stored wrapped */
        column.whole_digits = MAX_OF(((modifier - 4) >> 16) - column.scale, 0);
    } else if (text_starts(base, "time")) {
        column.scale = modifier < 0 ? 6 : modifier;
    } else if ((text_same(base, "varchar") || text_same(base, "bpchar")) && modifier >= 4) {
        column.length = (size_t)modifier - 4;
    }
    add_samples(arena, base,
                text_same(rows_text(rows, row, CATEGORY), "A") ? rows_text(rows, row, ELEMENT_CATEGORY)
                                                               : NULL,
                &column.samples);
    return column;
}

static int describe_columns(struct postgres_connection *connection, struct arena *arena, struct table *table,
                            struct error *err)
{
    struct rows rows, labels;
    if (postgres_ask(connection, columns_sql, table->identity, arena, &rows, err) != 0)
        return -1;
    for (size_t i = 0; i < rows.count; i++) {
        LIST_ADD(arena, &table->columns, describe_column(arena, &rows, i));
        if (!text_same(rows_text(&rows, i, CATEGORY), "E"))
            continue;
        if (postgres_ask(
                connection,
                "SELECT enumlabel FROM pg_catalog.pg_enum WHERE enumtypid = $1::oid ORDER BY enumsortorder",
                rows_text(&rows, i, BASE_TYPE), arena, &labels, err) != 0)
            return -1;
        for (size_t j = 0; j < labels.count; j++)
            LIST_ADD(arena, &table->columns.items[i].labels, rows_text(&labels, j, 0));
    }
    return 0;
}

static int describe_keys(struct postgres_connection *connection, struct arena *arena, struct table *table,
                         struct error *err)
{
    struct rows rows;
    if (postgres_ask(connection, unique_keys_sql, table->identity, arena, &rows, err) != 0)
        return -1;
    for (size_t i = 0; i < rows.count; i++) {
        table_add_unique_column(arena, table, rows_integer(&rows, i, 0) == 1, rows_text(&rows, i, 1));
        if (rows_integer(&rows, i, 2))
            LIST_ADD(arena, &table->primary_key, rows_text(&rows, i, 1));
    }
    if (postgres_ask(connection, foreign_keys_sql, table->identity, arena, &rows, err) != 0)
        return -1;
    for (size_t i = 0; i < rows.count; i++)
        table_add_foreign_column(arena, table, rows_integer(&rows, i, 0) == 1, rows_text(&rows, i, 2),
                                 rows_text(&rows, i, 1), rows_text(&rows, i, 3));
    return 0;
}

int postgres_describe(struct connection *base, const struct table_name *name, struct arena *arena,
                      struct table *out, struct error *err)
{
    struct postgres_connection *connection = (struct postgres_connection *)base;
    struct rows rows;
    if (postgres_ask(connection,
                     "SELECT oid, relkind = 'v', relkind = 'm' "
                     "FROM pg_catalog.pg_class WHERE oid = pg_catalog.to_regclass($1)",
                     name->sql, arena, &rows, err) != 0)
        return -1;
    if (!rows.count)
        return 0;
    out->identity = rows_text(&rows, 0, 0);
    out->is_view = rows_integer(&rows, 0, 1);
    out->is_materialized = rows_integer(&rows, 0, 2);
    if (describe_columns(connection, arena, out, err) != 0 || describe_keys(connection, arena, out, err) != 0)
        return -1;
    return 1;
}

int postgres_list_tables(struct connection *connection, struct arena *arena, struct strings *out,
                         struct error *err)
{
    struct rows rows;
    if (postgres_ask(
            (struct postgres_connection *)connection,
            "SELECT c.oid::regclass::text FROM pg_catalog.pg_class c "
            "JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace "
            "WHERE relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT relispartition AND nspname !~ '^pg_' "
            "AND nspname <> 'information_schema' ORDER BY 1",
            NULL, arena, &rows, err) != 0)
        return -1;
    for (size_t i = 0; i < rows.count; i++)
        LIST_ADD(arena, out, rows_text(&rows, i, 0));
    return 0;
}

/* A function in SQL is as slow as one that it calls. */
int postgres_list_slow_functions(struct connection *connection, struct arena *arena, struct strings *out,
                                 struct error *err)
{
    static const char sql[] =
        "WITH RECURSIVE own AS (SELECT proname, lanname, p.oid FROM pg_catalog.pg_proc p "
        "JOIN pg_catalog.pg_language l ON l.oid = prolang "
        "WHERE prokind = 'f' AND lanname NOT IN ('c', 'internal') "
        "AND pronamespace NOT IN ('pg_catalog'::regnamespace, 'information_schema'::regnamespace)), "
        "in_sql AS (SELECT proname, lower(pg_catalog.pg_get_functiondef(oid)) AS body "
        "FROM own WHERE lanname = 'sql'), "
        "slow AS (SELECT proname FROM own WHERE lanname <> 'sql' "
        "UNION SELECT in_sql.proname FROM in_sql, slow "
        "WHERE strpos(body, lower(slow.proname) || '(') > 0) TABLE slow";
    struct rows rows;
    if (postgres_ask((struct postgres_connection *)connection, sql, NULL, arena, &rows, err) != 0)
        return -1;
    LIST_EACH (row, &rows)
        LIST_ADD(arena, out, (*row)->data);
    return 0;
}
