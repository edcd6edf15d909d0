#include "connectors/sqlite/internal.h"

#include <stdlib.h>

/* Runs `before` PRAGMA-function(table, schema) `after`. */
static int fetch_pragma(struct connection *connection, const struct table_name *name, const char *before,
                        const char *after, struct arena *arena, struct rows *out, struct error *err)
{
    struct buffer sql = {0};
    const char *table = name->parts[name->count - 1], *schema = name->count > 1 ? name->parts[0] : "main";
    buffer_printf(&sql, "%s(", before);
    sql_add_string(&sql, connection->dialect, table, strlen(table));
    buffer_add_text(&sql, ", ");
    sql_add_string(&sql, connection->dialect, schema, strlen(schema));
    buffer_printf(&sql, ") %s", after);
    return connection_fetch(connection, arena_take(arena, &sql), arena, out, err);
}

static struct table_column describe_column(const struct rows *rows, size_t row)
{
    const char *type_name = rows_text(rows, row, 1), *size = strchr(type_name, '(');
    struct column typed = {0};
    sqlite_type_column(type_name, &typed);
    struct table_column column = {
        .name = rows_text(rows, row, 0),
        .type_name = type_name,
        .type = typed.type,
        .nullable = !rows_integer(rows, row, 2) && !rows_integer(rows, row, 4),
        .has_default = rows_text(rows, row, 3) && !text_same_name(rows_text(rows, row, 3), "NULL"),
        .generated = rows_integer(rows, row, 5) != 0,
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
    struct rows rows;
    if (fetch_pragma(connection, name, "SELECT name FROM pragma_table_info", "WHERE pk ORDER BY pk", arena,
                     &rows, err) != 0)
        return -1;
    for (size_t i = 0; i < rows.count; i++)
        LIST_ADD(arena, &table->primary_key, rows_text(&rows, i, 0));
    if (rows.count)
        LIST_ADD(arena, &table->unique_keys, table->primary_key);

    if (fetch_pragma(connection, name, "SELECT part.seqno, part.name, list.origin FROM pragma_index_list",
                     "list, pragma_index_info(list.name) part WHERE list.\"unique\" AND NOT list.partial "
                     "ORDER BY list.seq, part.seqno",
                     arena, &rows, err) != 0)
        return -1;
    bool has_key_index = false;
    for (size_t i = 0; i < rows.count; i++) {
        has_key_index |= text_same(rows_text(&rows, i, 2), "pk");
        table_add_unique_column(arena, table, rows_integer(&rows, i, 0) == 0, rows_text(&rows, i, 1));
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
    struct rows rows;
    if (fetch_pragma(connection, name,
                     "SELECT seq, \"table\", \"from\", coalesce(\"to\", (SELECT name FROM "
                     "pragma_table_info(fk.\"table\") "
                     "WHERE pk = fk.seq + 1), \"from\") FROM pragma_foreign_key_list",
                     "fk ORDER BY id, seq", arena, &rows, err) != 0)
        return -1;
    for (size_t i = 0; i < rows.count; i++)
        table_add_foreign_column(arena, table, rows_integer(&rows, i, 0) == 0, rows_text(&rows, i, 2),
                                 sql_quote_name(arena, connection->dialect, rows_text(&rows, i, 1)),
                                 rows_text(&rows, i, 3));
    return 0;
}

int sqlite_describe(struct connection *connection, const struct table_name *name, struct arena *arena,
                    struct table *out, struct error *err)
{
    struct rows rows;
    struct buffer text = {0};
    const char *table = name->parts[name->count - 1];
    if (name->count > 2 || (name->count == 2 && !text_same_name(name->parts[0], "main")))
        return 0;
    buffer_add_text(
        &text,
        "SELECT name, type FROM sqlite_master WHERE type IN ('table', 'view') AND name COLLATE NOCASE = ");
    sql_add_string(&text, connection->dialect, table, strlen(table));
    if (connection_fetch(connection, arena_take(arena, &text), arena, &rows, err) != 0)
        return -1;
    if (!rows.count)
        return 0;
    out->identity = rows_text(&rows, 0, 0);
    out->is_view = text_same(rows_text(&rows, 0, 1), "view");

    if (fetch_pragma(connection, name,
                     "SELECT name, type, \"notnull\", dflt_value, pk, hidden FROM pragma_table_xinfo",
                     "WHERE hidden <> 1 ORDER BY cid", arena, &rows, err) != 0)
        return -1;
    for (size_t i = 0; i < rows.count; i++)
        LIST_ADD(arena, &out->columns, describe_column(&rows, i));
    return describe_keys(connection, name, arena, out, err) == 0 &&
                   describe_foreign_keys(connection, name, arena, out, err) == 0
               ? 1
               : -1;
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
