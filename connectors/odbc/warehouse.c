/* An ODBC engine as a warehouse to test in. Of these engines, only MariaDB and MySQL have been run. */
#include "connectors/warehouse/warehouse.h"
#include "common/base/text.h"
#include "connectors/odbc/internal.h"

static const char *url_in(const struct warehouse_engine *engine, struct arena *arena, const char *url,
                          const char *schema)
{
    return arena_printf(arena, "odbc:%s",
                        odbc_with_value(arena, url + strlen("odbc:"), engine->schema_attribute, schema));
}

/* A sandbox of an empty database rewrites its triggers and routines to load rows and to cut a job short. Here
 * they would be production's, so a session only sends what it is given. */
static int connect_to(const char *url, const struct sandbox_options *options, enum connection_purpose purpose,
                      struct connection **out, struct error *err)
{
    struct odbc_connection *connection;
    *out = NULL;
    if (odbc_open_session(url, options->timezone, purpose, &connection, err) != 0)
        return -1;
    connection->ops.execute = odbc_execute;
    connection->ops.execute_all = NULL;
    connection->ops.execute_with_cut = NULL;
    *out = &connection->base;
    return 0;
}

static int connect_in(const struct warehouse_site *site, const char *schema,
                      const struct sandbox_options *options, enum connection_purpose purpose,
                      struct connection **out, struct error *err)
{
    struct arena arena = {0};
    int status = connect_to(url_in(site->engine, &arena, site->url, schema), options, purpose, out, err);
    arena_free(&arena);
    return status;
}

#define STANDARD_CATALOG                                                                                     \
    .connect = connect_in, .url_in = url_in,                                                                 \
    .list_schemas = "SELECT schema_name FROM information_schema.schemata",                                   \
    .list_tables = "SELECT table_name FROM information_schema.tables WHERE table_schema = '@' ORDER BY 1"

static const struct warehouse_engine *warehouse_for(const char *dbms_name)
{
    static const struct warehouse_engine mariadb = {STANDARD_CATALOG,
                                                    .schema_attribute = "Database",
                                                    .current_schema = "SELECT database() AS name",
                                                    .drop_schema = "DROP SCHEMA IF EXISTS @",
                                                    .has_transactions = true,
                                                    .writes_spread = true};
    static const struct warehouse_engine snowflake = {
        STANDARD_CATALOG, .schema_attribute = "Schema", .current_schema = "SELECT current_schema()",
        .drop_schema = "DROP SCHEMA IF EXISTS @ CASCADE", .has_transactions = true};
    static const struct warehouse_engine databricks = {STANDARD_CATALOG, .schema_attribute = "Schema",
                                                       .current_schema = "SELECT current_schema()",
                                                       .drop_schema = "DROP SCHEMA IF EXISTS @ CASCADE"};
    static const struct warehouse_engine bigquery = {
        connect_in,
        url_in,
        .schema_attribute = "DefaultDataset",
        .current_schema = "SELECT @@dataset_id",
        .list_schemas = "SELECT schema_name FROM INFORMATION_SCHEMA.SCHEMATA",
        .list_tables = "SELECT table_name FROM @.INFORMATION_SCHEMA.TABLES ORDER BY 1",
        .drop_schema = "DROP SCHEMA IF EXISTS @ CASCADE"};
    static const struct {
        const char *name; /* part of its SQL_DBMS_NAME */
        const struct warehouse_engine *engine;
    } known[] = {{"MariaDB", &mariadb},   {"MySQL", &mariadb},         {"Snowflake", &snowflake},
                 {"BigQuery", &bigquery}, {"Databricks", &databricks}, {"Spark", &databricks}};
    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (text_mentions(dbms_name, known[i].name))
            return known[i].engine;
    return NULL;
}

int odbc_open_warehouse(const char *url, const struct sandbox_options *options, struct sandbox **out,
                        struct error *err)
{
    struct warehouse_site site = {.url = url};
    if (connect_to(url, options, PURPOSE_JOB, &site.admin, err) != 0)
        return -1;
    const char *dbms_name = ((struct odbc_connection *)site.admin)->dbms_name;
    site.name = arena_printf(&site.admin->arena, "%s through ODBC", dbms_name);
    site.engine = warehouse_for(dbms_name);
    if (site.engine)
        return warehouse_open(&site, options, out, err);
    error_set(err,
              "Leave it out, and give an empty scratch database. For PostgreSQL, a postgresql:// URL makes "
              "its own.",
              "sandbox_schema is for Trino, Snowflake, BigQuery, Databricks, MariaDB and MySQL, not %s",
              dbms_name);
    connection_close(site.admin);
    return -1;
}
