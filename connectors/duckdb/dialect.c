#include "connectors/duckdb/internal.h"

static const char deployed_query[] =
    "SELECT 'view', schema_name || '.' || view_name, schema_name, view_name, "
    "    (schema_name = current_schema())::integer, sql, NULL "
    "FROM duckdb_views() WHERE NOT internal AND database_name = current_database() "
    "UNION ALL "
    "SELECT 'routine', schema_name || '.' || function_name || "
    "'(' || array_to_string(parameters, ', ') || ')', "
    "    schema_name, function_name, (schema_name = current_schema())::integer, macro_definition, NULL "
    "FROM duckdb_functions() "
    "WHERE NOT internal AND database_name = current_database() AND macro_definition IS NOT NULL";

const struct dialect duck_dialect = {
    .name_quote = '"',
    .syntax = DUCKDB_SYNTAX,
    .boolean_literals = true,
    .bytes_before = "from_hex('",
    .bytes_after = "')",
    .instant_before = "TIMESTAMPTZ ",
    .write_identity = "",
    .begin = "BEGIN",
    .deployed_query = deployed_query,
    .strings = &(const struct string_dialect){"'", "' || chr(0) || '", {{"'", "''"}}},
    .checks = &(const struct check_dialect){.as_text = "(CAST(@ AS varchar) COLLATE \"binary\")",
                                            .as_double = "CAST(@ AS double)",
                                            .row = "ROW(@)",
                                            .matches = {"regexp_matches(", ", ", ")"},
                                            .hash = "CAST(hash(@) % 65536 AS integer)",
                                            .most_columns = 2000},
    .script = &duck_script,
};
