/* Tables, from a catalog's information_schema. Trino knows no keys, and holds every name in lower case. */
#include "connectors/trino/internal.h"

#include <stdlib.h>

static const char *folded(struct arena *arena, const char *name, char quote)
{
    struct buffer lower = {0}, quoted = {0};
    text_fold_case(&lower, name, strlen(name));
    buffer_add_quoted(&quoted, quote, buffer_text(&lower), lower.size);
    buffer_free(&lower);
    return arena_take(arena, &quoted);
}

struct trino_place trino_place_of(const struct trino_address *address, const struct table_name *name)
{
    struct trino_place place = {address->catalog, address->schema, name->parts[name->count - 1]};
    if (name->count > 1)
        place.schema = name->parts[name->count - 2];
    if (name->count > 2)
        place.catalog = name->parts[0];
    return place;
}

const char *trino_full_name(struct arena *arena, const struct trino_place *place)
{
    return arena_printf(arena, "%s.%s.%s", folded(arena, place->catalog, '"'),
                        folded(arena, place->schema, '"'), folded(arena, place->table, '"'));
}

static struct table_column describe_column(const char *name, const char *type_name, bool nullable)
{
    enum trino_kind kind = trino_kind_of(type_name);
    struct column typed;
    trino_type_column(kind, &typed);
    struct table_column column = {name,
                                  type_name,
                                  typed.type,
                                  .nullable = nullable,
                                  .date_only = kind == TRINO_DATE,
                                  .zoned = kind == TRINO_ZONED_TIMESTAMP,
                                  .scale = kind == TRINO_INTEGER ? 0 : SCALE_FREE};
    const char *open = strchr(type_name, '('), *comma = strchr(type_name, ',');
    int first = open ? (int)strtol(open + 1, NULL, 10) : 0;
    if (kind == TRINO_DECIMAL && comma) {
        column.scale = (int)strtol(comma + 1, NULL, 10);
        column.whole_digits = first - column.scale;
    } else if (open && (typed.type == TYPE_TIMESTAMP || typed.type == TYPE_TIME)) {
        column.scale = first;
    } else if (typed.type == TYPE_TEXT) {
        column.length = (size_t)first;
    }
    return column;
}

int trino_describe(struct connection *base, const struct table_name *name, struct arena *arena,
                   struct table *out, struct error *err)
{
    enum { NAME, TYPE_NAME, NULLABLE, IS_VIEW };
    const struct trino_place place = trino_place_of(&((struct trino_connection *)base)->address, name);
    struct rows rows;
    if (!place.catalog || !place.schema)
        return FAIL(err, "End the URL with /CATALOG/SCHEMA, or write CATALOG.SCHEMA.TABLE.",
                    "nothing says which %s %s is in", place.catalog ? "schema" : "catalog", place.table);
    const char *catalog = folded(arena, place.catalog, '"');
    const char *condition = arena_printf(arena, "table_schema = %s AND table_name = %s",
                                         folded(arena, place.schema, '\''), folded(arena, place.table, '\''));
    if (connection_fetch(
            base,
            arena_printf(arena,
                         "SELECT column_name, data_type, is_nullable = 'YES', table_type = 'VIEW' "
                         "FROM (SELECT * FROM %s.information_schema.columns WHERE %s), "
                         "(SELECT table_type FROM %s.information_schema.tables WHERE %s) "
                         "ORDER BY ordinal_position",
                         catalog, condition, catalog, condition),
            arena, &rows, err) != 0)
        return -1;
    for (size_t i = 0; i < rows.count; i++) {
        if (!rows_text(&rows, i, NAME) || !rows_text(&rows, i, TYPE_NAME))
            return trino_malformed(err);
        LIST_ADD(arena, &out->columns,
                 describe_column(rows_text(&rows, i, NAME), rows_text(&rows, i, TYPE_NAME),
                                 rows_integer(&rows, i, NULLABLE)));
    }
    out->is_view = rows_integer(&rows, 0, IS_VIEW);
    out->identity = trino_full_name(arena, &place);
    return rows.count > 0;
}

/* Only the URL's schema, where it names one: listing a whole data lake can take minutes. */
int trino_list_tables(struct connection *base, struct arena *arena, struct strings *out, struct error *err)
{
    const struct trino_address *address = &((struct trino_connection *)base)->address;
    struct rows rows;
    if (!address->catalog)
        return FAIL(err, "End the URL with /CATALOG/SCHEMA.", "the Trino URL names no catalog");
    const char *sql = arena_printf(
        arena,
        "SELECT table_schema, table_name FROM information_schema.tables WHERE table_schema %s ORDER BY 1, 2",
        address->schema ? arena_printf(arena, "= %s", folded(arena, address->schema, '\''))
                        : "<> 'information_schema'");
    if (connection_fetch(base, sql, arena, &rows, err) != 0)
        return -1;
    for (size_t i = 0; i < rows.count; i++) {
        struct strings parts = {0};
        for (size_t column = address->schema ? 1 : 0; column < 2; column++) {
            const char *part = rows_text(&rows, i, column);
            if (!part)
                return trino_malformed(err);
            bool plain = !is_digit(*part) && !part[strspn(part, "abcdefghijklmnopqrstuvwxyz0123456789_")];
            LIST_ADD(arena, &parts, plain ? part : folded(arena, part, '"'));
        }
        LIST_ADD(arena, out, strings_join(arena, &parts, "."));
    }
    return 0;
}
