/* Finding the snapshot at which an Iceberg table is to be read. */
#include "connectors/trino/internal.h"
#include <inttypes.h>

/* Asked once. A user who may not list the catalogs has none. */
static int find_iceberg_catalogs(struct trino_connection *connection, struct error *err)
{
    struct connection *base = &connection->base;
    struct rows rows;
    if (connection->knows_catalogs)
        return 0;
    connection->knows_catalogs = true;
    if (connection_fetch(base,
                         "SELECT catalog_name FROM system.metadata.catalogs WHERE connector_name = 'iceberg'",
                         &base->arena, &rows, err) != 0)
        return base->failure == FAILURE_LINK ? -1 : 0;
    for (size_t i = 0; i < rows.count; i++)
        LIST_ADD(&base->arena, &connection->iceberg_catalogs, rows_text(&rows, i, 0));
    return 0;
}

static bool is_iceberg(const struct trino_connection *connection, const char *catalog)
{
    LIST_EACH (each, &connection->iceberg_catalogs)
        if (*each && text_same_name(*each, catalog))
            return true;
    return false;
}

/* A snapshot is read with the columns that the table had when it was written. Since then one may have been
 * added or renamed, or dropped and added again, which empties it. */
static bool has_present_columns(struct connection *base, const struct table_snapshot *snapshot,
                                struct arena *arena)
{
    const char *present = arena_printf(arena, "SELECT * FROM %s", snapshot->table);
    const char *columns_now = trino_outline_columns(base, present, arena);
    const char *pinned = arena_printf(arena, "%s%s", present, snapshot->clause);
    return columns_now && text_same(columns_now, trino_outline_columns(base, pinned, arena));
}

int trino_find_snapshot(struct connection *base, const struct table_name *name, struct arena *arena,
                        struct table_snapshot *out, struct error *err)
{
    struct trino_connection *connection = (struct trino_connection *)base;
    const struct trino_place place = trino_place_of(&connection->address, name);
    struct rows rows;
    if (!place.catalog || !place.schema || strchr(place.table, '$'))
        return 0;
    if (find_iceberg_catalogs(connection, err) != 0)
        return -1;
    if (!is_iceberg(connection, place.catalog))
        return 0;

    struct trino_place references = place;
    references.table = arena_printf(arena, "%s$refs", place.table);
    const char *sql = arena_printf(arena, "SELECT snapshot_id FROM %s WHERE name = 'main'",
                                   trino_full_name(arena, &references));
    out->table = trino_full_name(arena, &place);
    if (connection_fetch(base, sql, arena, &rows, err) != 0) {
        out->why_not = "it is a view, or its snapshots cannot be listed";
        return base->failure == FAILURE_LINK ? -1 : 0;
    }
    if (!rows_text(&rows, 0, 0)) {
        out->why_not = "nothing has been written to it";
        return 0;
    }
    out->id = arena_printf(arena, "%" PRId64, rows_integer(&rows, 0, 0));
    out->clause = arena_printf(arena, " FOR VERSION AS OF %s", out->id);
    if (!has_present_columns(base, out, arena))
        *out = (struct table_snapshot){out->table,
                                       .why_not = "its columns have changed since its last snapshot"};
    return 0;
}
