/* The table of engines, by the name that the driver gives. */
#include "connectors/odbc/internal.h"
#include "connectors/postgres/inner_commits.h"
#include "connectors/postgres/postgres.h"
#include "connectors/sqlite/sqlite.h"

#include <stdlib.h>

static int complete_mariadb_table(struct connection *connection, const struct table_name *name,
                                  struct arena *arena, struct table *table, struct error *err)
{
    enum { TYPE = 1, COLLATION, NULLABLE, KEY, DEFAULT, EXTRA };
    bool key_is_known = table->primary_key.count; /* MariaDB's driver finds none on MySQL */
    struct rows rows;
    if (connection_fetch(connection, arena_printf(arena, "SHOW FULL COLUMNS FROM %s", name->sql), arena,
                         &rows, err) != 0)
        return -1;
    for (size_t i = 0; i < MIN_OF(rows.count, table->columns.count); i++) {
        struct table_column *column = &table->columns.items[i];
        const char *type = rows_text(&rows, i, TYPE), *extra = rows_text(&rows, i, EXTRA);
        if (!type || !extra)
            continue;
        const char *size = strchr(type, '(');
        column->type_name = type;
        column->collation = rows_text(&rows, i, COLLATION);
        column->nullable = text_same(rows_text(&rows, i, NULLABLE), "YES");
        column->has_default = rows_text(&rows, i, DEFAULT) != NULL;
        column->identity = text_mentions(extra, "auto_increment");
        /* In a sandbox a time is written without an offset, which MariaDB would refuse. */
        column->zoned = connection->purpose == PURPOSE_READ && text_starts(type, "timestamp");
        column->generated = text_mentions(extra, " generated");
        if (text_starts(type, "datetime") || text_starts(type, "time"))
            column->scale = size ? size[1] - '0' : 0;
        if (text_starts(type, "tinyint(1)"))
            column->type = TYPE_BOOLEAN;
        if (text_same(type, "json"))
            column->type = TYPE_JSON;
        if (!key_is_known && text_same(rows_text(&rows, i, KEY), "PRI"))
            LIST_ADD(arena, &table->primary_key, column->name);
        if (text_starts(type, "uuid"))
            column->type = TYPE_UUID;
        for (struct sql_token token; size && text_starts(type, "enum") &&
                                     (token = sql_next(connection->dialect, &size)).kind != SQL_END;)
            if (token.kind == SQL_STRING)
                LIST_ADD(arena, &column->labels, sql_unquote(arena, token));
    }
    return 0;
}

static const struct odbc_engine sqlite = {
    .dialect = &sqlite_dialect,
    .forbid_writes = "PRAGMA query_only = ON",
    .lacks_procedures = true,
    .exact_column = odbc_exact_sqlite_column,
    .write_schema = sqlite_write_schema,
    .for_loading = "PRAGMA foreign_keys = OFF",
    .silence = odbc_sqlite_silence,
    .check_refusal = odbc_sqlite_check_refusal,
};

#define POSTGRES_EXACT_OUTPUT "SET extra_float_digits = 3; SET IntervalStyle = postgres"

static const struct odbc_engine postgres = {
    .dialect = &postgres_dialect,
    .attributes = "UseDeclareFetch=1;Fetch=10000",
    .begin_reading = {"SET TRANSACTION READ ONLY; SET LOCAL row_security = off; SET LOCAL DateStyle = ISO; "
                      "SET LOCAL extra_float_digits = 3; SET LOCAL IntervalStyle = postgres; "
                      "SET LOCAL idle_in_transaction_session_timeout = 0; SET LOCAL application_name = '@'"},
    .undo_driver_settings = "RESET DateStyle; RESET extra_float_digits",
    .set_zone = "SET TimeZone = ",
    /* SQLCancel does not stop a fetch. Behind a pooler, a process id could be another client's by then. */
    .session_id = "SELECT 'lockstep ' || md5(random()::text)",
    .cancel_session = "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE application_name = '@'",
    .name_type = "pg_typeof(COALESCE(@, NULL))::text", /* COALESCE sees through a domain */
    .exact_column = odbc_exact_postgres_column,
    .record_of = odbc_postgres_record,
    .write_schema = postgres_write_schema,
    .name_session = "SET application_name = '@'",
    .routine_kind = "ROUTINE",
    .for_sending = POSTGRES_EXACT_OUTPUT,
    .for_loading = POSTGRES_EXACT_OUTPUT "; " SILENCE_SESSION,
    .silence = odbc_postgres_silence,
    .check_refusal = odbc_postgres_check_refusal,
    .execute_with_cut = postgres_execute_with_cut,
};

/* Under this mode a doubled backslash is two, and a key that has one would not be found again. */
static int learn_mariadb_mode(struct odbc_connection *connection, struct error *err)
{
    struct rows mode;
    if (connection_fetch(&connection->base, "SELECT @@sql_mode AS mode", &connection->base.arena, &mode,
                         err) != 0)
        return -1;
    const char *modes = mode.count && rows_text(&mode, 0, 0) ? rows_text(&mode, 0, 0) : "";
    connection->dialect.syntax.double_quoted_strings = !text_mentions(modes, "ANSI_QUOTES");
    connection->dialect.syntax.backslash_escapes = !text_mentions(modes, "NO_BACKSLASH_ESCAPES");
    return 0;
}

/* The select limit would end a result early, without a warning. In loading, a TIMESTAMP is read in UTC, and a
 * 0 is not a request for the next number. */
#define MARIADB_AND_MYSQL                                                                                    \
    .attributes = "CHARSET=utf8mb4",                                                                         \
    .begin_reading = {"START TRANSACTION READ ONLY", "SET sql_select_limit = 18446744073709551615"},         \
    .end_reading = {"SET sql_select_limit = DEFAULT", "ROLLBACK"},                                           \
    .set_zone = "SET time_zone = ", .session_id = "SELECT CONNECTION_ID()",                                  \
    .cancel_session = "KILL QUERY @", .unsafe_cancel = true, .splits_at_semicolons = true,                   \
    .learn_dialect = learn_mariadb_mode, .complete_table = complete_mariadb_table,                           \
    .for_loading = "SET time_zone = '+00:00', foreign_key_checks = 0, sql_mode = CONCAT(@@sql_mode, "        \
                   "',NO_AUTO_VALUE_ON_ZERO')",                                                              \
    .silence = mariadb_silence, .definitions_commit = true, .write_schema = mariadb_write_schema

static const struct odbc_engine mariadb = {
    MARIADB_AND_MYSQL,
    .dialect = &mariadb_dialect,
    .exact_column = odbc_exact_mariadb_column,
    .check_refusal = mariadb_check_refusal,
    .execute_with_cut = mariadb_execute_with_cut,
};

/* It has no compound statement outside a routine, by which to cut a procedure short. */
static const struct odbc_engine mysql = {
    MARIADB_AND_MYSQL,
    .dialect = &mysql_dialect,
    .exact_column = odbc_exact_mysql_column,
    .check_refusal = mariadb_check_refusal,
};

static const struct odbc_engine sql_server = {.dialect = &sql_server_dialect};
static const struct odbc_engine snowflake = {.dialect = &snowflake_dialect, .chains_statements = true};
static const struct odbc_engine bigquery = {.dialect = &bigquery_dialect, .dots_in_quotes = true};

/* By default the driver translates each query from SQL-92, and takes a STRING to have 255 characters. */
static const struct odbc_engine databricks = {
    .dialect = &databricks_dialect,
    .attributes = "UseNativeQuery=1;DefaultStringColumnLength=65535",
};

/* A column that is not bound is fetched in the client's character set, even if it is then asked for as
 * UTF-16. */
static const char *doubt_about_oracle_text(void)
{
    const char *setting = getenv("NLS_LANG");
    if (setting && text_mentions(setting, "UTF8"))
        return NULL;
    return "Oracle's driver replaces the characters that its client's character set lacks, so different text "
           "may arrive alike; set NLS_LANG=.AL32UTF8";
}

static const struct odbc_engine oracle = {
    .dialect = &oracle_dialect,
    .attributes = "NUM=US", /* a decimal point, whatever the territory */
    .true_floats = "BINARY_",
    .doubt_about_text = doubt_about_oracle_text,
};

/* A key that ends in a backslash must not swallow its closing quote, so an engine that is not known is asked.
 * One that refuses a query with no FROM keeps to the standard. */
static int learn_backslashes(struct odbc_connection *connection, struct error *err)
{
    static const struct string_dialect escaped = {
        .opening = "'", .nul = "\\0", .escapes = {{"'", "\\'"}, {"\\", "\\\\"}}};
    struct rows answer;
    if (connection_fetch(&connection->base, "SELECT '\\\\'", &connection->base.arena, &answer, err) != 0) {
        SQLEndTran(SQL_HANDLE_DBC, connection->link, SQL_ROLLBACK);
        return connection->base.failure == FAILURE_LINK ? -1 : 0;
    }
    if (answer.count && text_same(rows_text(&answer, 0, 0), "\\")) {
        connection->dialect.syntax.backslash_escapes = true;
        connection->dialect.strings = &escaped;
    }
    return 0;
}

static const struct odbc_engine unknown = {.dialect = &unknown_dialect, .learn_dialect = learn_backslashes};

const struct odbc_engine *odbc_engine_for(const char *dbms_name, const char *version)
{
    static const struct {
        const char *name; /* part of its SQL_DBMS_NAME */
        const struct odbc_engine *engine;
    } known[] = {
        {"SQLite", &sqlite},     {"PostgreSQL", &postgres},   {"MariaDB", &mariadb},
        {"MySQL", &mysql},       {"SQL Server", &sql_server}, {"Snowflake", &snowflake},
        {"BigQuery", &bigquery}, {"Databricks", &databricks}, {"Spark", &databricks},
        {"Oracle", &oracle},
    };
    if (text_mentions(version, "MariaDB")) /* MySQL's own driver calls either server MySQL */
        return &mariadb;
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (text_mentions(dbms_name, known[i].name))
            return known[i].engine;
    return &unknown;
}
