/* Trino as a warehouse to test in. Only these sessions can write. */
#include "common/base/text.h"
#include "connectors/trino/internal.h"
#include "connectors/trino/trino.h"
#include "connectors/warehouse/warehouse.h"

static int execute(struct connection *base, const char *sql, struct error *err)
{
    struct trino_statement statement = {(struct trino_connection *)base, .sql = sql,
                                        .may_lack_columns = true};
    int status;
    do
        status = trino_statement_advance(&statement, err);
    while (status > 0);
    base->rows_written = status == 0 ? statement.rows_written : 0;
    trino_statement_close(&statement);
    return status;
}

static int connect_in(const struct warehouse_site *site, const char *schema,
                      const struct sandbox_options *options, enum connection_purpose purpose,
                      struct connection **out, struct error *err)
{
    static const struct connection_ops ops = {.query = trino_query,
                                              .fetch = trino_fetch,
                                              .execute = execute,
                                              .describe = trino_describe,
                                              .close = trino_close};
    struct trino_connection *connection = connection_new(sizeof *connection, &ops, &trino_dialect, purpose);
    struct trino_address *address = &connection->address;
    int status = trino_address_parse(site->url, options->folder, &connection->base.arena, address, err);
    if (status == 0 && (!address->catalog || address->schema))
        status = FAIL(err, "End it with /CATALOG. The test makes its own schemas there.",
                      "a Trino sandbox's URL names a catalog, and no schema");
    address->schema = schema;
    if (!address->timezone)
        address->timezone = options->timezone;
    if (status == 0)
        status = trino_http_open(connection, err);
    if (status != 0)
        connection_close(&connection->base);
    *out = status == 0 ? &connection->base : NULL;
    return status;
}

static const char *url_in(const struct warehouse_engine *engine, struct arena *arena, const char *url,
                          const char *schema)
{
    const char *host = strrchr(url, '@') ? strrchr(url, '@') : url, *options = host + strcspn(host, "?");
    (void)engine;
    return arena_printf(arena, "%.*s%s%s%s", (int)(options - url), url, options[-1] == '/' ? "" : "/", schema,
                        options);
}

int trino_open_sandbox(const char *url, const struct sandbox_options *options, struct sandbox **out,
                       struct error *err)
{
    static const struct warehouse_engine trino = {
        connect_in, url_in, .list_schemas = "SELECT schema_name FROM information_schema.schemata",
        .list_tables = "SELECT table_name FROM information_schema.tables WHERE table_schema = '@' ORDER BY 1",
        .drop_schema = "DROP SCHEMA IF EXISTS @ CASCADE"};
    struct warehouse_site site = {&trino, url, "Trino"};
    if (!options->schema)
        return FAIL(
            err,
            "Add sandbox_schema: lockstep. The test then makes schemas whose names start so, and drops them.",
            "a sandbox in Trino needs a sandbox_schema");
    if (connect_in(&site, NULL, options, PURPOSE_JOB, &site.admin, err) != 0)
        return -1;
    site.catalog = ((struct trino_connection *)site.admin)->address.catalog;
    return warehouse_open(&site, options, out, err);
}
