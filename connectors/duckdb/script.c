/* How a script changes rows in DuckDB, and what else the engine would then do. It has no triggers. */
#include "connectors/duckdb/internal.h"
#include "connectors/write_effects.h"

#include <inttypes.h>

/* In these, @ is a list of the schema and the table. */
#define IS_TABLE "database_name = current_database() AND [schema_name, table_name] = @"
#define KEY_PARTS "generate_subscripts(constraint_column_names, 1) AS place"

static const struct effect_queries queries = {
    .table = "SELECT schema_name, table_name, NULL, NULL, NULL FROM duckdb_tables() WHERE " IS_TABLE
             " UNION ALL SELECT schema_name, view_name AS table_name, 'view', NULL, NULL "
             "FROM duckdb_views() WHERE " IS_TABLE,
    .columns =
        "SELECT column_name, concat_ws(' ', if(is_nullable, 'nullable', NULL), "
        "    if(column_default <> 'NULL', 'has_default', NULL), "
        "    if(contains((SELECT sql FROM duckdb_tables() t WHERE t.table_oid = c.table_oid), "
        "                'GENERATED ALWAYS AS(' || column_default || ')'), 'generated', NULL), "
        "    if(regexp_matches(column_default, 'nextval\\(|uuid|random\\('), 'numbered', NULL), "
        "    if(data_type = 'DATE', 'date_only', NULL), "
        "    if(regexp_matches(data_type, '^(STRUCT|MAP|UNION)|]$') AND regexp_matches(data_type, "
        "        'BLOB|HUGEINT|BIGNUM|UNION|DECIMAL.(1[6-9]|[23][0-9])'), 'beyond_json', NULL), "
        "    if(data_type = 'TIMESTAMP WITH TIME ZONE', 'zoned', NULL)), "
        "  CASE WHEN data_type IN ('FLOAT', 'DOUBLE') THEN NULL WHEN data_type = 'TIMESTAMP_S' THEN 0 "
        "    WHEN data_type = 'TIMESTAMP_MS' THEN 3 WHEN data_type IN ('TIMESTAMP_NS', 'TIME_NS') THEN 9 "
        "    WHEN regexp_full_match(data_type, 'TIME[A-Z ]*') THEN 6 ELSE numeric_scale END, NULL, "
        "  nullif(regexp_extract(column_default, '^nextval\\(''(.*)''\\)$', 1), '') "
        "FROM duckdb_columns() c WHERE " IS_TABLE " ORDER BY column_index",
    .unique_keys = "SELECT place, name FROM (SELECT " KEY_PARTS ", unnest(constraint_column_names) AS name, "
                   "    constraint_index AS number FROM duckdb_constraints() "
                   "  WHERE constraint_type IN ('PRIMARY KEY', 'UNIQUE') AND " IS_TABLE
                   "  UNION ALL SELECT generate_subscripts(expressions::varchar[], 1), "
                   "    trim(unnest(expressions::varchar[]), '\"'), -index_oid FROM duckdb_indexes() "
                   "  WHERE is_unique AND " IS_TABLE ") ORDER BY number, place",
    .parents = "SELECT " KEY_PARTS ", unnest(constraint_column_names), schema_name, referenced_table, "
               "    unnest(referenced_column_names) FROM duckdb_constraints() "
               "WHERE constraint_type = 'FOREIGN KEY' AND " IS_TABLE " ORDER BY constraint_index, place",
    .children = "SELECT " KEY_PARTS ", unnest(referenced_column_names), schema_name, table_name, "
                "    unnest(constraint_column_names) FROM duckdb_constraints() "
                "WHERE constraint_type = 'FOREIGN KEY' AND database_name = current_database() "
                "  AND schema_name = @[1] AND lower(referenced_table) = lower(@[2]) "
                "ORDER BY table_name, constraint_index, place",
    .reactions = "SELECT NULL, NULL, NULL WHERE false",
};

static int read_effects(struct connection *connection, const char *sql_name, struct arena *arena,
                        struct write_effects *out, struct error *err)
{
    const char *schema = NULL, *name;
    struct table table;
    if (connection_describe(connection, sql_name, arena, &table, err) != 0)
        return -1;
    write_effects_split_name(arena, connection->dialect, table.identity, &schema, &name);
    return write_effects_read(connection, &queries, arena_printf(arena, "[%s, %s]", schema, name), arena, out,
                              err);
}

/* A sequence cannot be set, only drawn from. */
static const char *move_sequence(struct arena *arena, const char *sequence, int64_t lowest, int64_t highest)
{
    const char *name = sql_quote_string(arena, &duck_dialect, sequence);
    (void)lowest;
    return arena_printf(arena,
                        "SELECT max(nextval(%s)) FROM (SELECT unnest(range(%" PRId64 " - nextval(%s))));",
                        name, highest, name);
}

const struct script_dialect duck_script = {
    .client = "duckdb -bail",
    .start = "SET TimeZone = 'UTC';\nBEGIN;",
    .exact_text = "coalesce(hex(if(typeof(@) IN ('FLOAT', 'DOUBLE') AND CAST(@ AS varchar) = '-0.0', '0.0', "
                  "CAST(@ AS varchar))), 'n')",
    .joining = {"(", " || ',' || ", ")"},
    .or_roll_back = "",
    .temporary = "temp.@",
    .drop_temporary = "DROP TABLE @",
    .text_before = "decode(from_hex('",
    .text_after = "'))",
    .json_after = "::JSON",
    .hides_constraint_names = true,
    .quoted_numbers = true,
    .move_sequence = move_sequence,
    .read_effects = read_effects,
};
