#include "connectors/sqlite/internal.h"

#include <stdlib.h>

/* In these, @ is the table's name as a string. */
static const char table_sql[] =
    "SELECT name, type FROM sqlite_master WHERE type IN ('table', 'view') AND name COLLATE NOCASE = @";

static const char columns_sql[] = "SELECT name, type, \"notnull\", dflt_value, pk, hidden "
                                  "FROM pragma_table_xinfo(@, 'main') WHERE hidden <> 1 ORDER BY cid";

static const char primary_key_sql[] = "SELECT name FROM pragma_table_info(@, 'main') WHERE pk ORDER BY pk";

static const char unique_keys_sql[] =
    "SELECT part.seqno, part.name, list.origin "
    "FROM pragma_index_list(@, 'main') list, pragma_index_info(list.name) part "
    "WHERE list.\"unique\" AND NOT list.partial ORDER BY list.seq, part.seqno";

static const char foreign_keys_sql[] =
    "SELECT seq, \"table\", \"from\", "
    "coalesce(\"to\", (SELECT name FROM pragma_table_info(fk.\"table\") WHERE pk = fk.seq + 1), \"from\") "
    "FROM pragma_foreign_key_list(@, 'main') fk ORDER BY id, seq";

static int ask(struct connection *connection, const char *query, const struct table_name *name,
               struct arena *arena, struct rows *out, struct error *err)
{
    const char *table = sql_quote_string(arena, connection->dialect, name->parts[name->count - 1]);
    return connection_fetch(connection, text_fill(arena, query, table), arena, out, err);
}

static struct table_column describe_column(const struct rows *rows, size_t row)
{
    enum { NAME, TYPE_NAME, NOT_NULL, DEFAULT, PLACE_IN_KEY, HIDDEN };
    const char *type_name = rows_text(rows, row, TYPE_NAME), *size = strchr(type_name, '(');
    struct column typed = {0};
    sqlite_type_column(type_name, &typed);
    struct table_column column = {
        .name = rows_text(rows, row, NAME),
        .type_name = type_name,
        .type = typed.type,
        .nullable = !rows_integer(rows, row, NOT_NULL) && !rows_integer(rows, row, PLACE_IN_KEY),
        .has_default =
            rows_text(rows, row, DEFAULT) && !text_same_name(rows_text(rows, row, DEFAULT), "NULL"),
        .generated = rows_integer(rows, row, HIDDEN) != 0,
        .date_only = typed.type == TYPE_TIMESTAMP && !text_mentions(type_name, "time"),
        .scale = text_mentions(type_name, "int") ? 0 : SCALE_FREE,
    };
    if (size && typed.type == TYPE_TEXT)
        column.length = strtoul(size + 1, NULL, 10);
    if (size && typed.type == TYPE_NUMBER && strchr(size, ','))
        column.scale = (int)strtol(strchr(size, ',') + 1, NULL, 10);
    return column;
}

static int describe_keys(struct connection *connection, const struct table_name *name, struct arena *arena,
                         struct table *table, struct error *err)
{
    enum { PLACE, COLUMN, ORIGIN };
    struct rows primary, unique;
    if (ask(connection, primary_key_sql, name, arena, &primary, err) != 0 ||
        ask(connection, unique_keys_sql, name, arena, &unique, err) != 0)
        return -1;
    for (size_t i = 0; i < primary.count; i++)
        LIST_ADD(arena, &table->primary_key, rows_text(&primary, i, 0));
    if (primary.count)
        LIST_ADD(arena, &table->unique_keys, table->primary_key);

    bool has_key_index = false;
    for (size_t i = 0; i < unique.count; i++) {
        has_key_index |= text_same(rows_text(&unique, i, ORIGIN), "pk");
        table_add_unique_column(arena, table, rows_integer(&unique, i, PLACE) == 0,
                                rows_text(&unique, i, COLUMN));
    }
    /* A primary key with no index of its own is the rowid. */
    LIST_EACH (column, &table->columns)
        column->identity = !has_key_index && table->primary_key.count == 1 &&
                           text_same(column->name, table->primary_key.items[0]);
    return 0;
}

static int describe_foreign_keys(struct connection *connection, const struct table_name *name,
                                 struct arena *arena, struct table *table, struct error *err)
{
    enum { PLACE, PARENT, COLUMN, PARENT_COLUMN };
    struct rows rows;
    if (ask(connection, foreign_keys_sql, name, arena, &rows, err) != 0)
        return -1;
    for (size_t i = 0; i < rows.count; i++)
        table_add_foreign_column(arena, table, rows_integer(&rows, i, PLACE) == 0,
                                 rows_text(&rows, i, COLUMN),
                                 sql_quote_name(arena, connection->dialect, rows_text(&rows, i, PARENT)),
                                 rows_text(&rows, i, PARENT_COLUMN));
    return 0;
}

int sqlite_describe(struct connection *connection, const struct table_name *name, struct arena *arena,
                    struct table *out, struct error *err)
{
    struct rows found, columns;
    if (name->count > 2 || (name->count == 2 && !text_same_name(name->parts[0], "main")))
        return 0;
    if (ask(connection, table_sql, name, arena, &found, err) != 0)
        return -1;
    if (!found.count)
        return 0;
    out->identity = rows_text(&found, 0, 0);
    out->is_view = text_same(rows_text(&found, 0, 1), "view");

    if (ask(connection, columns_sql, name, arena, &columns, err) != 0)
        return -1;
    for (size_t i = 0; i < columns.count; i++)
        LIST_ADD(arena, &out->columns, describe_column(&columns, i));
    if (describe_keys(connection, name, arena, out, err) != 0 ||
        describe_foreign_keys(connection, name, arena, out, err) != 0)
        return -1;
    return 1;
}

int sqlite_list_tables(struct connection *connection, struct arena *arena, struct strings *out,
                       struct error *err)
{
    struct rows rows;
    if (connection_fetch(
            connection,
            "SELECT CASE WHEN name GLOB '*[^A-Za-z0-9_]*' OR name GLOB '[0-9]*' THEN printf('\"%w\"', name) "
            "ELSE name END "
            "FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*' ORDER BY name",
            arena, &rows, err) != 0)
        return -1;
    for (size_t i = 0; i < rows.count; i++)
        LIST_ADD(arena, out, rows_text(&rows, i, 0));
    return 0;
}

/* A SQLite file serves one purpose, so its whole schema is written, whichever tables were asked for. */
int sqlite_write_schema(struct connection *connection, const struct strings *names, struct buffer *out,
                        struct error *err)
{
    struct arena arena = {0};
    struct rows rows = {0};
    (void)names;
    int status =
        connection_fetch(connection,
                         "SELECT sql FROM sqlite_master WHERE sql IS NOT NULL AND name NOT GLOB 'sqlite_*' "
                         "AND name NOT IN (SELECT name FROM pragma_table_list WHERE type = 'shadow') "
                         "ORDER BY type <> 'table', type = 'trigger', rowid",
                         &arena, &rows, err);
    for (size_t i = 0; status == 0 && i < rows.count; i++)
        buffer_printf(out, "%s;\n\n", rows_text(&rows, i, 0));
    arena_free(&arena);
    return status;
}
