/* How a script changes rows in MariaDB and MySQL, and what else the engine would then do. */
#include "connectors/odbc/internal.h"
#include "connectors/write_effects.h"

#include <inttypes.h>

/* In these queries @ is a condition that names the table. They hold in every sql_mode. */

#define MAY_SEE_TRIGGERS(view, scope)                                                                        \
    "EXISTS (SELECT 1 FROM information_schema." view " p WHERE PRIVILEGE_TYPE = 'TRIGGER' AND "              \
    "CAST(REPLACE(GRANTEE, '''', SPACE(0)) AS BINARY) = CAST(CURRENT_USER() AS BINARY)" scope ")"

static const char table_sql[] =
    "SELECT TABLE_SCHEMA, TABLE_NAME, "
    "CASE WHEN TABLE_TYPE LIKE '%VIEW' THEN 'view' WHEN TABLE_TYPE = 'SEQUENCE' THEN 'sequence' END AS kind, "
    "CASE WHEN e.TRANSACTIONS = 'YES' THEN NULL ELSE t.ENGINE END AS storage, "
    "CONCAT_WS(' ', IF(TABLE_TYPE = 'SYSTEM VERSIONED', 'keeps_history', NULL), IF(" //
    MAY_SEE_TRIGGERS("USER_PRIVILEGES", "") " OR "                                   //
    MAY_SEE_TRIGGERS("SCHEMA_PRIVILEGES", " AND t.TABLE_SCHEMA LIKE p.TABLE_SCHEMA") //
    ", NULL, 'partly_hidden')) AS traits "
    "FROM information_schema.TABLES t LEFT JOIN information_schema.ENGINES e ON e.ENGINE = t.ENGINE WHERE @";

/* AUTO_INCREMENT follows a written value by itself. A sequence does not. */
#define DRAWS_PLAINLY "COLUMN_DEFAULT LIKE 'nextval(%`)' AND NUMERIC_PRECISION IS NOT NULL"

static const char columns_sql[] =
    "SELECT COLUMN_NAME, CONCAT_WS(' ', IF(IS_NULLABLE = 'YES', 'nullable', NULL), "
    "IF(COLUMN_DEFAULT <> 'NULL' OR EXTRA LIKE '%auto_increment%', 'has_default', NULL), "
    "IF(CHAR_LENGTH(GENERATION_EXPRESSION) > 0, 'generated', NULL), "
    "IF(DATA_TYPE = 'date', 'date_only', NULL), "
    "IF(EXTRA LIKE '%auto_increment%' OR COLUMN_DEFAULT REGEXP '(nextval|uuid[a-z0-9_]*|sys_guid)[(]', "
    "  'numbered', NULL), "
    "IF(COLUMN_DEFAULT LIKE '%nextval(%' AND NOT (" DRAWS_PLAINLY "), 'counts_in_text', NULL), "
    "IF(EXTRA LIKE '%on update%', 'stamped', NULL), IF(EXTRA LIKE '%INVISIBLE%', 'hidden', NULL)) AS traits, "
    "COALESCE(NUMERIC_SCALE, DATETIME_PRECISION) AS scale, "
    "IF(DATA_TYPE IN ('char', 'varchar'), CHARACTER_MAXIMUM_LENGTH, NULL) AS most, "
    "IF(" DRAWS_PLAINLY ", SUBSTRING(COLUMN_DEFAULT, 9, CHAR_LENGTH(COLUMN_DEFAULT) - 9), NULL) AS counter "
    "FROM information_schema.COLUMNS WHERE @";

/* A derived table keeps its order only under a limit, and the cursor makes one of each query. */
#define IN_ORDER(columns) " ORDER BY " columns " LIMIT 1000000"

static const char unique_keys_sql[] =
    "SELECT SEQ_IN_INDEX, COLUMN_NAME FROM information_schema.STATISTICS WHERE NON_UNIQUE = 0 AND @" IN_ORDER(
        "INDEX_NAME, SEQ_IN_INDEX");

#define LINK_ORDER IN_ORDER("TABLE_SCHEMA, TABLE_NAME, CONSTRAINT_NAME, ORDINAL_POSITION")

static const char parents_sql[] =
    "SELECT ORDINAL_POSITION, COLUMN_NAME, REFERENCED_TABLE_SCHEMA, REFERENCED_TABLE_NAME, "
    "REFERENCED_COLUMN_NAME FROM information_schema.KEY_COLUMN_USAGE "
    "WHERE REFERENCED_TABLE_NAME IS NOT NULL AND @" LINK_ORDER;

static int read_effects(struct connection *connection, const char *sql_name, struct arena *arena,
                        struct write_effects *out, struct error *err)
{
    const char *schema = "DATABASE()", *table;
    write_effects_split_name(arena, connection->dialect, sql_name, &schema, &table);
    const char *triggers = arena_printf(
        arena, "information_schema.TRIGGERS\n    WHERE EVENT_OBJECT_SCHEMA = %s AND EVENT_OBJECT_TABLE = %s",
        schema, table);
    const char *children =
        arena_printf(arena,
                     "information_schema.KEY_COLUMN_USAGE\n"
                     "    WHERE REFERENCED_TABLE_SCHEMA = %s AND REFERENCED_TABLE_NAME = %s",
                     schema, table);
    const char *named = arena_printf(arena, "TABLE_SCHEMA = %s AND TABLE_NAME = %s", schema, table);
    const struct effect_queries queries = {
        .table = text_fill(arena, table_sql, named),
        .columns = text_fill(arena, columns_sql, named),
        .unique_keys = text_fill(arena, unique_keys_sql, named),
        .parents = text_fill(arena, parents_sql, named),
        .children = arena_printf(arena,
                                 "SELECT ORDINAL_POSITION, REFERENCED_COLUMN_NAME, TABLE_SCHEMA, TABLE_NAME, "
                                 "COLUMN_NAME FROM %s" LINK_ORDER,
                                 children),
        /* A user who may not see a trigger's body gets NULL for it. */
        .reactions =
            arena_printf(arena,
                         "SELECT 'trigger' AS kind, TRIGGER_NAME, CONCAT_WS(' ', EVENT_MANIPULATION, "
                         "CONCAT('ON t BEGIN ', ACTION_STATEMENT)) AS definition FROM %s",
                         triggers),
    };
    /* The queries name the table already, and an @ in that name stays one. */
    if (write_effects_read(connection, &queries, "@", arena, out, err) != 0)
        return -1;
    out->count_triggers = arena_printf(arena, "SELECT count(*) FROM %s AND EVENT_MANIPULATION IN", triggers);
    out->count_children =
        arena_printf(arena, "SELECT count(*) FROM %s AND REFERENCED_COLUMN_NAME IN", children);
    return 0;
}

/* SETVAL never goes back, whichever way the sequence counts. */
static const char *move_sequence(struct arena *arena, const char *sequence, int64_t lowest, int64_t highest)
{
    return arena_printf(arena, "DO SETVAL(%s, %" PRId64 "), SETVAL(%s, %" PRId64 ");", sequence, lowest,
                        sequence, highest);
}

const struct script_dialect mariadb_script = {
    .client = "mariadb",
    .use_schema = "SET NAMES utf8mb4;\nUSE @;",
    .start = "SET time_zone = '+00:00', sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO', "
             "sql_safe_updates = 0;\nSET TRANSACTION ISOLATION LEVEL SERIALIZABLE;\nSTART TRANSACTION;",
    .exact_text = "IFNULL(HEX(CAST(@ AS BINARY)), 'NULL')",
    .joining = {"SHA2(CONCAT_WS(',', ", ", ", "), 256)"},
    .or_roll_back = "",
    .roll_back_unless = {"SET @lockstep_ending = IF(",
                         ", 'DO 0', 'ROLLBACK');\nPREPARE lockstep_ending FROM @lockstep_ending;\n"
                         "EXECUTE lockstep_ending;"},
    .temporary = "@",
    .drop_temporary = "DROP TEMPORARY TABLE @",
    .text_before = "_utf8mb4 x'",
    .text_after = "'",
    .update_joins = true,
    .move_sequence = move_sequence,
    .read_effects = read_effects,
};
