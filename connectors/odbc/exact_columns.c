/* Drivers round, cut and shift values on the way out, without a warning. For the engines that are tested,
 * such columns are converted by the engine instead. */
#include "connectors/odbc/internal.h"
#include "connectors/postgres/postgres.h"
#include "connectors/pushdown.h"
#include "connectors/sqlite/sqlite.h"

/* The driver prints floats to 15 digits, stops text at a NUL, and hides each value's own type. */
const char *odbc_exact_sqlite_column(struct odbc_column *column)
{
    *column->column = (struct column){.name = column->column->name};
    /* It calls a column with no declared type "varchar", or after the first value's type. */
    bool declared = !text_same(column->type_name, "varchar") && !text_same(column->type_name, "integer") &&
                    !text_same(column->type_name, "double");
    sqlite_type_column(declared ? column->type_name : NULL, column->column);
    column->fetch = FETCH_TAGGED;
    /* hex gives the bytes as they are stored, which may be UTF-16. */
    return "CASE typeof(@) WHEN 'integer' THEN 'n' || @ WHEN 'real' THEN 'f' || quote(@) "
           "WHEN 'blob' THEN 'b' || hex(@) WHEN 'text' THEN CASE hex('a') WHEN '61' THEN 't' "
           "WHEN '6100' THEN 'l' ELSE 'h' END || hex(@) END";
}

/* As CSV has it. replace takes only a plain collation. */
#define QUOTED_CELL(text) "'\"' || replace(" text " COLLATE \"C\", '\"', '\"\"') || '\"'"

/* The driver drops a timestamp's offset, and turns infinity into the year 9999. */
const char *odbc_exact_postgres_column(struct odbc_column *column)
{
    static const struct {
        const char *name;
        enum value_type type;
        unsigned char float_bytes;
    } types[] = {
        {"bool", TYPE_BOOLEAN, 0},  {"bytea", TYPE_BYTES, 0}, {"float4", TYPE_NUMBER, 4},
        {"float8", TYPE_NUMBER, 8}, {"json", TYPE_JSON, 0},   {"jsonb", TYPE_JSON, 0},
        {"uuid", TYPE_UUID, 0},     {"money", TYPE_TEXT, 0},  {"timetz", TYPE_TEXT, 0},
        {"interval", TYPE_TEXT, 0},
    };
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (text_same(column->type_name, types[i].name)) {
            column->column->type = types[i].type;
            column->column->float_bytes = types[i].float_bytes;
        }
    }
    if (text_same(column->type_name, "bytea"))
        return "E'\\\\x' || encode(@, 'hex')";
    if (text_same(column->type_name, "bool"))
        return "@::text";
    if (column->column->type != TYPE_TEXT && column->column->type != TYPE_JSON)
        return "@"; /* it prints with no comma */
    if (text_same(column->type_name, "text") || text_same(column->type_name, "varchar"))
        return QUOTED_CELL("@::text");
    /* A cast to text would take the padding off a char(n). */
    return "CASE WHEN num_nulls(@) = 0 THEN " QUOTED_CELL("concat(@)") " END";
}

const char *odbc_postgres_record(struct arena *arena, const struct text_fields *cells)
{
    struct strings groups = {0};
    for (size_t first = 0; first < cells->count; first += MOST_FIELDS_JOINED) {
        const struct text_fields group = {cells->items + first,
                                          MIN_OF(cells->count - first, MOST_FIELDS_JOINED)};
        LIST_ADD(arena, &groups, postgres_join_fields(arena, &group));
    }
    return arena_printf(arena, "%s || '" RECORD_END "'", strings_join(arena, &groups, " || ',' || "));
}

const char *odbc_exact_mariadb_column(struct odbc_column *column)
{
    struct column *typed = column->column;
    column->fetch = FETCH_ASCII;
    if (typed->float_bytes) /* FLOAT is printed to 6 digits */
        return "CAST(CAST(@ AS DOUBLE) AS CHAR)";
    if (text_same_name(column->type_name, "bit")) {
        typed->type = TYPE_NUMBER;
        return "CAST(@ + 0 AS CHAR)";
    }
    column->fetch = FETCH_TAGGED;
    /* Past max_allowed_packet CONCAT gives NULL, which must not pass for the column's own. */
    if (typed->type == TYPE_BYTES)
        return "IF(@ IS NULL, NULL, IFNULL(CONCAT('b', HEX(@)), '!'))";

    /* Long wide text does not survive being fetched in parts. CONVERT puts a question mark for a byte that
     * the column's character set leaves undefined. */
    if (typed->type == TYPE_TEXT || typed->type == TYPE_JSON)
        return "CASE WHEN @ IS NULL THEN NULL WHEN LOCATE('?', BINARY CONVERT(@ USING utf8mb4)) > 0 AND "
               "CHAR_LENGTH(REPLACE(CONVERT(@ USING utf8mb4), '?', '')) < CHAR_LENGTH(REPLACE(@, '?', '')) "
               "THEN '?' ELSE IFNULL(CONCAT('t', HEX(CONVERT(@ USING utf8mb4))), '!') END";
    column->fetch = FETCH_ASCII;
    if (text_same_name(column->type_name, "timestamp")) /* an instant, shown in the session's zone */
        return "CAST(IF(@ = 0, @, TIMESTAMP '1970-01-01 00:00:00' + INTERVAL UNIX_TIMESTAMP(@) SECOND) AS "
               "CHAR)";
    return "CAST(@ AS CHAR)";
}

const char *odbc_exact_mysql_column(struct odbc_column *column)
{
    /* As text, a double is cut to 22 characters, which loses the last digits of those with an exponent. */
    if (column->column->float_bytes)
        return "CAST(@ AS DOUBLE)";
    /* MariaDB's driver has no name for JSON. */
    if (!*column->type_name || text_same_name(column->type_name, "json"))
        column->column->type = TYPE_JSON;
    return odbc_exact_mariadb_column(column);
}
