/* Whether a query reads a table.
 *
 * The compiled program shows every stored table and index that it opens, however the query reaches them. The
 * authorizer adds views and virtual tables, which have no pages; alone it would miss a join by USING. What a
 * virtual table reads in its turn cannot be seen. */
#include "connectors/sqlite/internal.h"

enum { EXPLAIN_OPCODE = 1, EXPLAIN_ROOT_PAGE = 3, EXPLAIN_DATABASE = 4 };

struct table_reads {
    const char *table;
    bool column_read;
    bool named; /* a common table expression of that name looks the same */
};

static void note_reading(void *context, const struct access *access)
{
    struct table_reads *seen = context;
    bool is_table = access->action == SQLITE_READ && sqlite3_stricmp(access->name, seen->table) == 0;
    seen->column_read |= is_table && access->column && *access->column && text_same(access->schema, "main");
    seen->named |= is_table || sqlite3_stricmp(access->context, seen->table) == 0;
}

static bool opens_any(const struct rows *program, const struct rows *pages)
{
    for (size_t step = 0; step < program->count; step++) {
        const char *opcode = rows_text(program, step, EXPLAIN_OPCODE);
        if (!text_same(opcode, "OpenRead") && !text_same(opcode, "ReopenIdx"))
            continue;
        for (size_t i = 0; i < pages->count; i++)
            if (rows_integer(program, step, EXPLAIN_DATABASE) == 0 &&
                rows_integer(program, step, EXPLAIN_ROOT_PAGE) == rows_integer(pages, i, 0))
                return true;
    }
    return false;
}

static bool opens_virtual_table(const struct rows *program)
{
    for (size_t step = 0; step < program->count; step++)
        if (text_same(rows_text(program, step, EXPLAIN_OPCODE), "VOpen"))
            return true;
    return false;
}

static int inspect(struct sqlite_connection *connection, const char *query, struct table_reads *seen,
                   struct arena *arena, struct error *err)
{
    struct connection *base = &connection->base;
    struct rows pages, virtual_tables, program;
    const char *pages_sql = arena_printf(
        arena, "SELECT rootpage FROM sqlite_master WHERE rootpage > 0 AND tbl_name COLLATE NOCASE = %s",
        sql_quote_string(arena, base->dialect, seen->table));
    if (connection_fetch(base, pages_sql, arena, &pages, err) != 0 ||
        connection_fetch(base, SQL_VIRTUAL_TABLES, arena, &virtual_tables, err) != 0 ||
        sqlite_begin_statement(connection, err) != 0)
        return -1;

    struct cursor *cursor = NULL;
    connection->session->observe = note_reading;
    connection->session->observer = seen;
    int status = connection_query(base, arena_printf(arena, "EXPLAIN %s", query), &cursor, err);
    if (connection->session)
        connection->session->observe = NULL;
    if (status == 0)
        status = rows_collect(arena, cursor, &program, err);
    cursor_close(cursor);
    if (status != 0)
        return -1;

    if (seen->column_read || opens_any(&program, &pages))
        return READS_SURELY;
    if (seen->named && !pages.count)
        return text_mentions(query, "WITH") ? READS_PERHAPS : READS_SURELY;
    return virtual_tables.count && opens_virtual_table(&program) ? READS_PERHAPS : READS_NOT;
}

int sqlite_may_read(struct connection *connection, const char *query, const struct table *table,
                    struct error *err)
{
    struct arena arena = {0};
    struct table_reads seen = {table->identity};
    int answer = inspect((struct sqlite_connection *)connection, query, &seen, &arena, err);
    arena_free(&arena);
    return answer;
}
