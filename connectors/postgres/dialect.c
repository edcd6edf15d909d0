#include "connectors/postgres/postgres.h"

const struct dialect postgres_dialect = {
    .name_quote = '"',
    .fold_name = to_lower,
    .syntax = POSTGRES_SYNTAX,
    .boolean_literals = true,
    .bytes_before = "decode('",
    .bytes_after = "', 'hex')",
    .instant_before = "TIMESTAMPTZ ",
    .write_identity = " OVERRIDING SYSTEM VALUE",
    .begin = "BEGIN",
    .deployed_query = postgres_deployed_query,
    .session_query = "SELECT 'schema', quote_ident(unnest(path)) FROM pg_catalog.current_schemas(false) path "
                     "WHERE path <> '{public}' "
                     "UNION ALL SELECT 'timezone', zone FROM pg_catalog.current_setting('TimeZone') zone "
                     "WHERE zone ~ '^[A-Z][a-z]+/' AND zone !~ '^Etc/(U|GMT$)'",
    .checks = &(const struct check_dialect){.as_text = "CAST(@ AS text)",
                                            .as_double = "CAST(@ AS float8)",
                                            .row = "ROW(@)",
                                            .matches = {"(", " ~ ", ")"},
                                            .hash = "(hashtext(@) & 65535)",
                                            .most_columns = 1664},
    .after_bulk_load = "VACUUM ANALYZE",
    .script = &postgres_script,
};
