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

/* Returns 1, 0 or -1. */
static int has_value(struct connection *base, const char *query, const char *column, struct arena *arena,
                     struct error *err)
{
    const char *sql = arena_printf(arena, "%s WHERE %s IS NOT NULL LIMIT 1", query,
                                   sql_quote_name(arena, &trino_dialect, column));
    struct rows rows;
    if (connection_fetch(base, arena_printf(arena, "SELECT count(*) FROM (%s)", sql), arena, &rows, err) != 0)
        return -1;
    return rows_integer(&rows, 0, 0) > 0;
}

/* The two ways to read a table. */
struct table_queries {
    const char *present, *at_snapshot;
};

/* Returns 1 if the column was dropped and added again, so that only the snapshot has its values; or 0, or -1.
 */
static int was_emptied(struct connection *base, struct table_queries queries, const char *column,
                       struct arena *arena, struct error *err)
{
    int is_filled = has_value(base, queries.present, column, arena, err);
    if (is_filled != 0)
        return is_filled < 0 ? -1 : 0;
    return has_value(base, queries.at_snapshot, column, arena, err);
}

/* A snapshot is read with the columns that the table had when it was written. Returns 1 if they have been
 * altered since, or 0, or -1. */
static int columns_have_changed(struct trino_connection *connection, struct table_queries queries,
                                struct arena *arena, struct error *err)
{
    struct trino_columns now, then;
    if (trino_describe_query(connection, queries.present, arena, &now, err) != 0 ||
        trino_describe_query(connection, queries.at_snapshot, arena, &then, err) != 0)
        return -1;
    if (now.count != then.count)
        return 1;
    for (size_t i = 0; i < now.count; i++)
        if (!text_same(now.items[i].name, then.items[i].name) ||
            !text_same(now.items[i].type_name, then.items[i].type_name))
            return 1;
    const struct strings filled = trino_filled_columns(&connection->base, queries.present, arena);
    int changed = 0;
    for (size_t i = 0; changed == 0 && i < now.count; i++)
        if (strings_find(&filled, now.items[i].name) == NOT_FOUND)
            changed = was_emptied(&connection->base, queries, now.items[i].name, arena, err);
    return changed;
}

static int hold_at(struct trino_connection *connection, int64_t id, struct arena *arena,
                   struct table_snapshot *out, struct error *err)
{
    const char *clause = arena_printf(arena, " FOR VERSION AS OF %" PRId64, id);
    const char *present = arena_printf(arena, "SELECT * FROM %s", out->table);
    const struct table_queries queries = {present, arena_printf(arena, "%s%s", present, clause)};
    int changed = columns_have_changed(connection, queries, arena, err);
    if (changed < 0) {
        out->why_not = "it cannot be read whole at its last snapshot";
        return connection->base.failure == FAILURE_LINK ? -1 : 0;
    }
    if (changed) {
        out->why_not = "its columns have changed since its last snapshot";
        return 0;
    }
    out->id = arena_printf(arena, "%" PRId64, id);
    out->clause = clause;
    return 0;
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
    return hold_at(connection, rows_integer(&rows, 0, 0), arena, out, err);
}
