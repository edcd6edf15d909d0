/* What SHOW STATS tells without reading a row. A failure is no error: what matters comes up again when the
 * query runs. */
#include "connectors/trino/internal.h"

/* It gives a row for each column, and a last one for the whole query. */
enum { STATISTIC_NAME = 0, STATISTIC_SHARE_OF_NULLS = 3, STATISTIC_ROWS = 4 };

/* The caller frees it. It is empty on failure. */
static json_t *read_statistics(struct connection *connection, const char *query)
{
    struct trino_statement statement = {(struct trino_connection *)connection,
                                        .sql =
                                            arena_printf(&connection->arena, "SHOW STATS FOR (%s\n)", query)};
    struct error ignored;
    json_t *rows = json_array();
    int status;
    while ((status = trino_statement_advance(&statement, &ignored)) > 0) {
        json_t *page = json_loadb(statement.page.data, statement.page.size, 0, NULL);
        json_array_extend(rows, json_object_get(page, "data"));
        json_decref(page);
    }
    trino_statement_close(&statement);
    if (status != 0)
        json_array_clear(rows);
    return rows;
}

uint64_t trino_estimate_rows(struct connection *connection, const char *query)
{
    json_t *statistics = read_statistics(connection, query);
    const json_t *whole = json_array_get(statistics, json_array_size(statistics) - 1);
    double rows = json_number_value(json_array_get(whole, STATISTIC_ROWS));
    json_decref(statistics);
    return rows > 0 && rows < 0x1p63 ? (uint64_t)rows : 0;
}

struct strings trino_filled_columns(struct connection *connection, const char *query, struct arena *arena)
{
    json_t *statistics = read_statistics(connection, query);
    struct strings filled = {0};
    for (size_t i = 0; i < json_array_size(statistics); i++) {
        const json_t *column = json_array_get(statistics, i);
        const json_t *nulls = json_array_get(column, STATISTIC_SHARE_OF_NULLS);
        const char *name = json_string_value(json_array_get(column, STATISTIC_NAME));
        if (name && json_is_number(nulls) && json_number_value(nulls) < 1)
            LIST_ADD(arena, &filled, arena_text(arena, name));
    }
    json_decref(statistics);
    return filled;
}
