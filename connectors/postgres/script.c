/* How a script changes rows in PostgreSQL, and what else the engine would then do. */
#include "connectors/postgres/postgres.h"
#include "connectors/write_effects.h"

#include <inttypes.h>

#define TABLE "CAST(@ AS regclass)"

/* The table with its partitions and heirs, all of which an UPDATE or a DELETE reaches. */
#define WITH_FAMILY                                                                                          \
    "WITH RECURSIVE family (member) AS (SELECT " TABLE "::oid "                                              \
    "UNION SELECT inhrelid FROM pg_catalog.pg_inherits JOIN family ON inhparent = member) "

/* A constraint is copied to each partition, at both of its ends. */
#define LINKS(own_table, own_key, other_table, other_key)                                                    \
    WITH_FAMILY                                                                                              \
    "SELECT place, own.attname AS own, nspname, relname, other.attname AS other "                            \
    "FROM pg_catalog.pg_constraint k "                                                                       \
    "CROSS JOIN unnest(" own_key ", " other_key                                                              \
    ") WITH ORDINALITY AS part(own_number, other_number, place) "                                            \
    "JOIN pg_catalog.pg_attribute own ON own.attrelid = " own_table " AND own.attnum = own_number "          \
    "JOIN pg_catalog.pg_attribute other ON other.attrelid = " other_table                                    \
    " AND other.attnum = other_number "                                                                      \
    "JOIN pg_catalog.pg_class c ON c.oid = " other_table " "                                                 \
    "JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace "                                                \
    "WHERE contype = 'f' AND " own_table " IN (TABLE family) AND conparentid NOT IN "                        \
    "(SELECT oid FROM pg_catalog.pg_constraint WHERE " own_table " IN (TABLE family)) ORDER BY k.oid, place"

static const char table_sql[] = WITH_FAMILY
    "SELECT nspname, relname, "
    "CASE relkind WHEN 'v' THEN 'view' WHEN 'm' THEN 'materialized view' "
    "WHEN 'S' THEN 'sequence' END AS kind, "
    "(SELECT 'a foreign server' FROM pg_catalog.pg_foreign_table WHERE ftrelid IN (TABLE family) LIMIT 1) "
    "AS storage, "
    "concat_ws(' ', CASE WHEN relrowsecurity THEN 'has_row_security' END, "
    "  CASE WHEN relkind = 'r' AND (SELECT count(*) FROM family) > 1 THEN 'has_heirs' END) AS traits "
    "FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace WHERE c.oid = " TABLE;

/* Domains are followed down to their base type. A sequence is one that a default depends on, which may be a
 * domain's; or else one that belongs to the column, or to that of a table of which this is a partition. */
static const char columns_sql[] = WITH_FAMILY
    ", typed AS ("
    "  SELECT attnum, atttypid AS type, atttypmod AS modifier, attnotnull AS not_null, "
    "    pg_catalog.pg_get_expr(adbin, adrelid) AS fallback, "
    "    CASE WHEN d.oid IS NOT NULL THEN 'pg_catalog.pg_attrdef'::regclass END AS class, d.oid AS source "
    "  FROM pg_catalog.pg_attribute "
    "LEFT JOIN pg_catalog.pg_attrdef d ON adrelid = attrelid AND adnum = attnum "
    "  WHERE attrelid = " TABLE " AND attnum > 0 AND NOT attisdropped "
    "  UNION ALL SELECT attnum, typbasetype, greatest(modifier, typtypmod), not_null OR typnotnull, "
    "    coalesce(fallback, pg_catalog.pg_get_expr(typdefaultbin, 0)), "
    "    coalesce(class, 'pg_catalog.pg_type'::regclass), coalesce(source, t.oid) "
    "  FROM typed JOIN pg_catalog.pg_type t ON t.oid = type WHERE typtype = 'd') "
    "SELECT attname, concat_ws(' ', CASE WHEN NOT not_null THEN 'nullable' END, "
    "  CASE WHEN fallback IS NOT NULL OR attidentity <> '' THEN 'has_default' END, "
    "  CASE WHEN attgenerated <> '' THEN 'generated' END, CASE WHEN attidentity = 'a' THEN 'fixed' END, "
    "  CASE typname WHEN 'date' THEN 'date_only' WHEN 'timestamptz' THEN 'zoned' END, "
    "  CASE WHEN counter IS NOT NULL OR fallback ~ '(uuid[a-z0-9_]*|random)[(]' THEN 'numbered' END, "
    "  CASE WHEN not_null AND type <> atttypid THEN 'strict_type' END, "
    "  CASE WHEN counter IS NOT NULL AND NOT is_plain THEN 'counts_in_text' END, "
    "  CASE WHEN attname IN (SELECT p.attname FROM pg_catalog.pg_depend JOIN pg_catalog.pg_attribute p "
    "    ON p.attrelid = objid AND p.attnum = objsubid WHERE classid = 'pg_catalog.pg_class'::regclass "
    "    AND objid IN (TABLE family) AND refobjid = objid AND deptype = 'i') "
    "THEN 'places_row' END) AS traits, "
    "CASE WHEN typname IN ('int2', 'int4', 'int8') THEN 0 "
    "  WHEN typname = 'numeric' AND modifier >= 4 AND (modifier - 4) & 65535 > 1000 THEN 0 "
    "  WHEN typname = 'numeric' AND modifier >= 4 THEN (modifier - 4) & 65535 "
    "  WHEN typname IN ('time', 'timestamp', 'timestamptz') "
    "THEN coalesce(nullif(modifier, -1), 6) END AS scale, "
    "CASE WHEN typname IN ('varchar', 'bpchar') AND modifier >= 4 THEN modifier - 4 END AS length, "
    "CASE WHEN is_plain THEN counter END AS sequence "
    "FROM typed JOIN pg_catalog.pg_type t ON t.oid = type AND typtype <> 'd' "
    "JOIN pg_catalog.pg_attribute a ON attrelid = " TABLE " AND a.attnum = typed.attnum "
    "LEFT JOIN LATERAL (SELECT format('%I.%I', nspname, relname) AS counter, typcategory = 'N' AND "
    "    (fallback IS NULL OR fallback ~ '^nextval[(].*::regclass[)]$') AS is_plain "
    "  FROM pg_catalog.pg_class s JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace "
    "  WHERE relkind = 'S' AND s.oid IN ("
    "    SELECT refobjid FROM pg_catalog.pg_depend WHERE classid = class AND objid = source "
    "    UNION ALL SELECT objid FROM pg_catalog.pg_depend JOIN pg_catalog.pg_attribute o "
    "    ON o.attrelid = refobjid AND o.attnum = refobjsubid AND o.attname = a.attname "
    "    WHERE refclassid = 'pg_catalog.pg_class'::regclass AND fallback IS NULL AND refobjid IN "
    "    (SELECT a.attrelid UNION ALL SELECT pg_catalog.pg_partition_ancestors(a.attrelid)::oid)) "
    "  LIMIT 1) counted ON true "
    "ORDER BY a.attnum";

static const struct effect_queries queries = {
    .table = table_sql,
    .columns = columns_sql,
    .unique_keys = "SELECT place, attname FROM pg_catalog.pg_index "
                   "CROSS JOIN unnest(indkey) WITH ORDINALITY AS part(number, place) "
                   "LEFT JOIN pg_catalog.pg_attribute ON attrelid = indrelid AND attnum = number "
                   "WHERE indrelid = " TABLE " AND indisunique AND indimmediate AND place <= indnkeyatts "
                   "ORDER BY indexrelid, place",
    .parents = LINKS("conrelid", "conkey", "confrelid", "confkey"),
    .children = LINKS("confrelid", "confkey", "conrelid", "conkey"),
    /* Before version 15, a partition's copy of a trigger counts as internal. */
    .reactions = WITH_FAMILY
    "SELECT 'trigger'::text AS kind, tgname AS name, pg_catalog.pg_get_triggerdef(t.oid) || "
    "  CASE lanname WHEN 'plpgsql' THEN ' BEGIN ' || prosrc ELSE '' END AS definition "
    "FROM pg_catalog.pg_trigger t JOIN pg_catalog.pg_proc p ON p.oid = tgfoid "
    "JOIN pg_catalog.pg_language l ON l.oid = prolang "
    "WHERE tgrelid IN (TABLE family) AND tgenabled IN ('O', 'A') AND (NOT tgisinternal OR tgconstraint = 0) "
    "UNION ALL SELECT 'rule', rulename, CASE ev_type WHEN '2' THEN 'UPDATE' WHEN '3' THEN 'INSERT' "
    "  ELSE 'DELETE' END FROM pg_catalog.pg_rewrite "
    "WHERE ev_class = " TABLE " AND ev_type <> '1' AND ev_enabled IN ('O', 'A') ORDER BY 2",
};

static int read_effects(struct connection *connection, const char *sql_name, struct arena *arena,
                        struct write_effects *out, struct error *err)
{
    const char *table = sql_quote_string(arena, connection->dialect, sql_name);
    return write_effects_read(connection, &queries, table, arena, out, err);
}

/* It stays on its own steps, never goes back, and may count downwards. */
static const char *move_sequence(struct arena *arena, const char *sequence, int64_t lowest, int64_t highest)
{
    return arena_printf(
        arena,
        "SELECT setval(seqrelid, last_value + (taken - last_value) / seqincrement * seqincrement)\n"
        "    FROM %s, pg_catalog.pg_sequence,\n"
        "    LATERAL (SELECT CASE WHEN seqincrement > 0 THEN least(%" PRId64
        ", seqmax) ELSE greatest(%" PRId64 ", seqmin) "
        "END::bigint AS taken) written\n"
        "    WHERE seqrelid = %s::regclass AND sign(taken - last_value) * seqincrement >= 0;",
        sequence, highest, lowest, sql_quote_string(arena, &postgres_dialect, sequence));
}

/* The lock also keeps out new rows that would refer to the table. With row_security off, a row that a policy
 * would hide is an error. */
const struct script_dialect postgres_script = {
    .client = "psql -v ON_ERROR_STOP=1",
    .start = "SET client_encoding = 'UTF8';\nBEGIN;\nSET LOCAL extra_float_digits = 3;\n"
             "SET LOCAL IntervalStyle = postgres;\nSET LOCAL row_security = off;\n"
             "LOCK TABLE @ IN EXCLUSIVE MODE;",
    .exact_text = "quote_nullable(@::text)",
    .joining = {"(", " || ", ") COLLATE \"C\""},
    .or_roll_back = "",
    .temporary = "pg_temp.@",
    .analyze = "ANALYZE @",
    .drop_temporary = "DROP TABLE @",
    .quoted_numbers = true,
    .move_sequence = move_sequence,
    .read_effects = read_effects,
};
