#include "connectors/odbc/internal.h"

/* The leading columns of what every catalog function returns. */
enum { CATALOG, SCHEMA, NAME };
enum { TABLE_TYPE = 3 };

/* Where a table lies, as the catalog functions take it; NULL leaves a part open. */
struct location {
    SQLCHAR *catalog, *schema, *table;
};

#define LOCATED(at)                                                                                          \
    (at)->catalog, (at)->catalog ? SQL_NTS : 0, (at)->schema, (at)->schema ? SQL_NTS : 0, (at)->table,       \
        (at)->table ? SQL_NTS : 0

static bool has_schemas(struct odbc_connection *connection)
{
    SQLUINTEGER usage = 0;
    SQLGetInfo(connection->link, SQL_SCHEMA_USAGE, &usage, sizeof usage, NULL);
    return usage != 0;
}

/* From the right, since a project's name may have a dot of its own. */
static struct table_name split_at_dots(const struct table_name *name, struct arena *arena)
{
    struct table_name split = *name;
    for (const char *dot; split.count < COUNT_OF(split.parts) && (dot = strrchr(split.parts[0], '.'));
         split.count++) {
        split.parts[2] = split.parts[1];
        split.parts[1] = dot + 1;
        split.parts[0] = arena_copy(arena, split.parts[0], (size_t)(dot - split.parts[0]));
    }
    return split;
}

static struct location locate(struct odbc_connection *connection, const struct table_name *given,
                              struct arena *arena)
{
    struct table_name name = connection->engine->dots_in_quotes ? split_at_dots(given, arena) : *given;
    struct location at = {.table = odbc_text(arena, name.parts[name.count - 1])};
    if (name.count > 1)
        *(has_schemas(connection) ? &at.schema : &at.catalog) = odbc_text(arena, name.parts[name.count - 2]);
    if (name.count > 2)
        at.catalog = odbc_text(arena, name.parts[0]);
    return at;
}

static struct table_column describe_column(const struct rows *rows, size_t row)
{
    enum {
        COLUMN_NAME = 3,
        DATA_TYPE,
        TYPE_NAME,
        COLUMN_SIZE,
        DECIMAL_DIGITS = 8,
        NULLABLE = 10,
        COLUMN_DEFAULT = 12
    };
    SQLSMALLINT sql_type = (SQLSMALLINT)rows_integer(rows, row, DATA_TYPE);
    int size = (int)MIN_OF(rows_integer(rows, row, COLUMN_SIZE), 1 << 30);
    const char *type_name = rows_text(rows, row, TYPE_NAME) ? rows_text(rows, row, TYPE_NAME) : "";
    const char *fallback = rows->width > COLUMN_DEFAULT ? rows_text(rows, row, COLUMN_DEFAULT) : NULL;
    bool is_float = sql_type == SQL_REAL || sql_type == SQL_FLOAT || sql_type == SQL_DOUBLE;
    struct table_column column = {
        .name = rows_text(rows, row, COLUMN_NAME),
        .type_name = type_name,
        .type = odbc_value_type(sql_type),
        .nullable = rows_integer(rows, row, NULLABLE) != SQL_NO_NULLS,
        .has_default = fallback && !text_same_name(fallback, "NULL"),
        .identity = text_mentions(type_name, "identity") || text_mentions(type_name, "serial"),
        .date_only = sql_type == SQL_TYPE_DATE || sql_type == SQL_DATE,
        .zoned = text_same(type_name, "timestamptz"),
        .scale = is_float ? SCALE_FREE : (int)rows_integer(rows, row, DECIMAL_DIGITS),
    };
    if (text_same(type_name, "bool")) /* PostgreSQL's driver calls it text */
        column.type = TYPE_BOOLEAN;
    if (column.type == TYPE_TEXT && size > 0)
        column.length = (size_t)size;
    if (column.type == TYPE_NUMBER && !is_float)
        column.whole_digits =
            MAX_OF(size - column.scale - (sql_type != SQL_DECIMAL && sql_type != SQL_NUMERIC), 0);
    return column;
}

static const char *place_in(struct arena *arena, const struct rows *rows, size_t row)
{
    struct strings parts = {0};
    for (size_t part = CATALOG; part <= NAME; part++)
        LIST_ADD(arena, &parts, rows_text(rows, row, part) ? rows_text(rows, row, part) : "");
    return strings_join(arena, &parts, "\n");
}

static int describe_columns(struct odbc_connection *connection, struct location *at, struct arena *arena,
                            struct table *table, struct error *err)
{
    SQLHSTMT statement;
    struct rows rows;
    size_t first = NOT_FOUND;
    bool has_namesake = false;
    if (odbc_statement(connection, &statement, err) != 0 ||
        odbc_collect(connection, statement, SQLColumns(statement, LOCATED(at), NULL, 0), arena, &rows, err) !=
            0)
        return -1;
    /* The name is taken as a pattern, and may be found in several schemas. */
    for (size_t i = 0; i < rows.count; i++) {
        if (!rows_text(&rows, i, NAME) || !text_same_name(rows_text(&rows, i, NAME), (const char *)at->table))
            continue;
        first = first == NOT_FOUND ? i : first;
        if (text_same(place_in(arena, &rows, i), place_in(arena, &rows, first)))
            LIST_ADD(arena, &table->columns, describe_column(&rows, i));
        else
            has_namesake = true;
    }
    if (first != NOT_FOUND && !has_namesake)
        table->identity = place_in(arena, &rows, first);
    if (first != NOT_FOUND && rows_text(&rows, first, SCHEMA) && *rows_text(&rows, first, SCHEMA))
        at->schema = odbc_text(arena, rows_text(&rows, first, SCHEMA));
    return 0;
}

/* For the catalog functions that a driver may lack: those for keys and routines. */
static struct rows rows_or_none(struct odbc_connection *connection, SQLHSTMT statement, SQLRETURN outcome,
                                struct arena *arena)
{
    struct error ignored;
    struct rows rows;
    return odbc_collect(connection, statement, outcome, arena, &rows, &ignored) == 0 ? rows
                                                                                     : (struct rows){0};
}

static void describe_primary_key(struct odbc_connection *connection, const struct location *at,
                                 struct arena *arena, struct table *table)
{
    enum { COLUMN = 3, PLACE };
    struct error ignored;
    SQLHSTMT statement;
    if (odbc_statement(connection, &statement, &ignored) != 0)
        return;
    struct rows rows = rows_or_none(connection, statement, SQLPrimaryKeys(statement, LOCATED(at)), arena);
    for (size_t place = 1; place <= rows.count; place++)
        for (size_t i = 0; i < rows.count; i++)
            if (rows_integer(&rows, i, PLACE) == (int64_t)place)
                LIST_ADD(arena, &table->primary_key, rows_text(&rows, i, COLUMN));
}

static void describe_unique_keys(struct odbc_connection *connection, const struct location *at,
                                 struct arena *arena, struct table *table)
{
    enum { PLACE = 7, COLUMN };
    struct error ignored;
    SQLHSTMT statement;
    if (odbc_statement(connection, &statement, &ignored) != 0)
        return;
    SQLRETURN outcome = SQLStatistics(statement, LOCATED(at), SQL_INDEX_UNIQUE, SQL_QUICK);
    struct rows rows = rows_or_none(connection, statement, outcome, arena);
    for (size_t i = 0; i < rows.count; i++)
        if (rows_text(&rows, i, PLACE)) /* the other rows are the table's statistics */
            table_add_unique_column(arena, table, rows_integer(&rows, i, PLACE) == 1,
                                    rows_text(&rows, i, COLUMN));
}

static void describe_foreign_keys(struct odbc_connection *connection, const struct location *at,
                                  struct arena *arena, struct table *table)
{
    enum { PARENT_COLUMN = 3, COLUMN = 7, PLACE };
    struct error ignored;
    SQLHSTMT statement;
    if (odbc_statement(connection, &statement, &ignored) != 0)
        return;
    SQLRETURN outcome = SQLForeignKeys(statement, NULL, 0, NULL, 0, NULL, 0, LOCATED(at));
    struct rows rows = rows_or_none(connection, statement, outcome, arena);
    for (size_t i = 0; i < rows.count; i++)
        table_add_foreign_column(arena, table, rows_integer(&rows, i, PLACE) == 1,
                                 rows_text(&rows, i, COLUMN),
                                 sql_quote_name(arena, &connection->dialect, rows_text(&rows, i, NAME)),
                                 rows_text(&rows, i, PARENT_COLUMN));
}

static bool is_view(struct odbc_connection *connection, const struct location *at, struct arena *arena)
{
    struct error ignored;
    SQLHSTMT statement;
    struct rows rows = {0};
    if (odbc_statement(connection, &statement, &ignored) == 0)
        odbc_collect(connection, statement, SQLTables(statement, LOCATED(at), NULL, 0), arena, &rows,
                     &ignored);
    for (size_t i = 0; i < rows.count; i++)
        if (text_same(rows_text(&rows, i, NAME), (const char *)at->table) &&
            rows_text(&rows, i, TABLE_TYPE) && text_mentions(rows_text(&rows, i, TABLE_TYPE), "view"))
            return true;
    return false;
}

int odbc_describe(struct connection *base, const struct table_name *name, struct arena *arena,
                  struct table *out, struct error *err)
{
    struct odbc_connection *connection = (struct odbc_connection *)base;
    struct location at = locate(connection, name, arena);
    /* Only the engine knows how it resolves a name. */
    if (odbc_execute(base, arena_printf(arena, "SELECT * FROM %s WHERE 1 = 0", name->sql), err) != 0)
        return base->failure == FAILURE_LINK || text_mentions(err->message, "denied") ? -1 : 0;
    if (describe_columns(connection, &at, arena, out, err) != 0)
        return -1;
    describe_primary_key(connection, &at, arena, out);
    /* Of a live table, only a schema that is copied whole needs its other keys. */
    if (base->purpose != PURPOSE_READ || connection->engine->write_schema) {
        describe_unique_keys(connection, &at, arena, out);
        describe_foreign_keys(connection, &at, arena, out);
    }
    out->is_view = is_view(connection, &at, arena);
    if (!connection->engine->complete_table)
        return 1;
    return connection->engine->complete_table(base, name, arena, out, err) == 0 ? 1 : -1;
}

static const char *table_kind(const char *type)
{
    if (text_mentions(type, "view"))
        return "VIEW";
    return text_mentions(type, "sequence") ? "SEQUENCE" : "TABLE";
}

static const char *routine_kind(const struct odbc_connection *connection, int64_t type)
{
    if (connection->engine->routine_kind)
        return connection->engine->routine_kind;
    return type == SQL_PT_FUNCTION ? "FUNCTION" : "PROCEDURE";
}

static bool is_users_own(const struct odbc_connection *connection, const struct rows *rows, size_t row)
{
    const char *catalog = rows_text(rows, row, CATALOG), *schema = rows_text(rows, row, SCHEMA),
               *name = rows_text(rows, row, NAME);
    if (!name || text_starts(name, "sqlite_"))
        return false;
    if (catalog && *catalog && *connection->catalog && !text_same(catalog, connection->catalog))
        return false;
    return !schema || !(text_same_name(schema, "information_schema") || text_same(schema, "pg_catalog") ||
                        text_same(schema, "sys"));
}

static struct odbc_object object_in(const struct odbc_connection *connection, const struct rows *rows,
                                    size_t row, const char *kind, struct arena *arena)
{
    const char *schema = rows_text(rows, row, SCHEMA), *name = rows_text(rows, row, NAME);
    const char *sql_name = sql_quote_name(arena, &connection->dialect, name);
    if (schema && *schema)
        sql_name =
            arena_printf(arena, "%s.%s", sql_quote_name(arena, &connection->dialect, schema), sql_name);
    return (struct odbc_object){kind, name, sql_name};
}

static int list_tables(struct odbc_connection *connection, struct arena *arena, struct odbc_objects *out,
                       struct error *err)
{
    struct location everywhere = {.schema = has_schemas(connection) ? odbc_text(arena, "%") : NULL,
                                  .table = odbc_text(arena, "%")};
    SQLHSTMT statement;
    struct rows rows;
    if (odbc_statement(connection, &statement, err) != 0 ||
        odbc_collect(connection, statement, SQLTables(statement, LOCATED(&everywhere), NULL, 0), arena, &rows,
                     err) != 0)
        return -1;
    for (size_t i = 0; i < rows.count; i++) {
        const char *type = rows_text(&rows, i, TABLE_TYPE);
        if (type && !text_mentions(type, "system") && is_users_own(connection, &rows, i))
            LIST_ADD(arena, out, object_in(connection, &rows, i, table_kind(type), arena));
    }
    return 0;
}

int odbc_list_objects(struct odbc_connection *connection, struct arena *arena, struct odbc_objects *out,
                      struct error *err)
{
    enum { ROUTINE_TYPE = 7 };
    struct location everywhere = {.table = odbc_text(arena, "%")};
    SQLHSTMT statement;
    if (list_tables(connection, arena, out, err) != 0 || odbc_statement(connection, &statement, err) != 0)
        return -1;
    struct rows rows =
        rows_or_none(connection, statement, SQLProcedures(statement, LOCATED(&everywhere)), arena);
    for (size_t i = 0; i < rows.count; i++) {
        const char *kind = routine_kind(connection, rows_integer(&rows, i, ROUTINE_TYPE));
        if (is_users_own(connection, &rows, i))
            LIST_ADD(arena, out, object_in(connection, &rows, i, kind, arena));
    }
    return 0;
}

int odbc_list_tables(struct connection *connection, struct arena *arena, struct strings *out,
                     struct error *err)
{
    struct odbc_objects objects = {0};
    int status = list_tables((struct odbc_connection *)connection, arena, &objects, err);
    LIST_EACH (object, &objects)
        LIST_ADD(arena, out, object->name);
    return status;
}
