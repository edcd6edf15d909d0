#include "connectors/sqlite/sqlite.h"

#define CHECKS_IN_ANY_SQLITE                                                                                 \
    .as_text = "CAST(@ AS text) COLLATE BINARY", .as_double = "CAST(@ AS real)",                             \
    .is_number = "(typeof(@) IN ('integer', 'real'))", .most_columns = 2000

const struct check_dialect sqlite_checks_without_functions = {CHECKS_IN_ANY_SQLITE};

const struct dialect sqlite_dialect = {
    .name_quote = '"',
    .syntax = {.bracket_names = true},
    .bytes_before = "x'",
    .bytes_after = "'",
    .instant_before = "",
    .write_identity = "",
    .begin = "BEGIN",
    .seldom = "likelihood(@, 0.001)",
    .deployed_query = sqlite_deployed_query,
    .checks = &(const struct check_dialect){CHECKS_IN_ANY_SQLITE, .matches = {"lockstep_matches(", ", ", ")"},
                                            .hash = "lockstep_hash(@)"},
    .script = &sqlite_script,
};
