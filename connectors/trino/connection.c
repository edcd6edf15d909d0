/* A connection is only an address and an HTTP client: the server is first reached by the first query. */
#include "connectors/trino/internal.h"

void trino_close(struct connection *base)
{
    trino_http_close(((struct trino_connection *)base)->http);
}

/* A live database is only read, so nothing can be executed. */
static const struct connection_ops ops = {
    .query = trino_query,
    .describe = trino_describe,
    .list_tables = trino_list_tables,
    .find_snapshot = trino_find_snapshot,
    .close = trino_close,
    .pushdown = &trino_pushdown,
};

int trino_connect(const char *url, const char *folder, struct connection **out, struct error *err)
{
    struct trino_connection *connection =
        connection_new(sizeof *connection, &ops, &trino_dialect, PURPOSE_READ);
    struct arena *arena = &connection->base.arena;
    const struct trino_address *address = &connection->address;
    if (trino_address_parse(url, folder, arena, &connection->address, err) != 0 ||
        trino_http_open(connection, err) != 0) {
        connection_close(&connection->base);
        return -1;
    }
    /* One query reads other tables from another schema. */
    connection->base.database =
        arena_printf(arena, "%s/%s/%s", address->origin, address->catalog ? address->catalog : "",
                     address->schema ? address->schema : "");
    connection->base.is_far = true; /* even on loopback, pages of JSON are slow */
    *out = &connection->base;
    return 0;
}
