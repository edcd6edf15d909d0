#include "verifier/live/trace.h"

#include "verifier/sql/statements.h"
#include "verifier/sql/tables.h"

/* An earlier version of a changed row tells which group it has left. */
static const char *changed_rows(const struct live_source *source, const char *condition)
{
    const char *rows = arena_printf(source->arena, "%s WHERE %s", source->table.sql_name, condition);
    if (source->spec->delivery != DELIVERY_VERSIONS)
        return arena_printf(source->arena, "SELECT * FROM %s", rows);
    struct strings key = {0};
    LIST_EACH (name, &source->spec->key)
        LIST_ADD(source->arena, &key, live_source_name(source, *name));
    return arena_printf(source->arena, "SELECT * FROM %s WHERE %s", source->table.sql_name,
                        sql_among(source->arena, source->connection->dialect, &key, &key, rows));
}

static bool names_source(const struct live_source *source, const struct table_reference *reference)
{
    struct table table;
    struct error ignored; /* it comes up again when the query runs */
    return connection_describe(source->connection, reference->name, source->arena, &table, &ignored) == 0 &&
           text_same(table.identity, source->table.identity);
}

/* The changed rows are `changed`. A query that names neither that nor :as_of gets them as the source itself.
 */
static int query_from_affects(const struct project *project, const struct live_source *source,
                              const char *changed, const char *bound, const char **out, struct error *err)
{
    struct arena *arena = source->arena;
    const struct dialect *dialect = source->connection->dialect;
    struct table_references references = {0};
    struct relation relation;
    if (relation_resolve(source->connection, source->spec->affects, project->folder, NULL, arena, &relation,
                         err) != 0)
        return -1;
    const char *sql = sql_bind_literal(arena, dialect, relation.query, "as_of", bound);
    bool narrowed = !text_same(sql, relation.query);
    sql_find_tables(arena, dialect, sql, &references);
    for (int by_own_name = 0; by_own_name < 2 && !(by_own_name && narrowed); by_own_name++) {
        LIST_EACH (reference, &references) {
            if (by_own_name ? names_source(source, reference) : text_same_name(reference->name, "changed")) {
                reference->replacement = changed;
                narrowed = true;
            }
        }
    }
    *out = sql_replace_tables(arena, sql, &references);
    return narrowed ? 0
                    : FAIL(err, "Write it as SELECT key columns FROM changed.",
                           "it does not read the changed rows");
}

/* The result's key if the source has all of it; else the source's key if the result has all of that. */
static struct strings shared_columns(const struct live_source *source, const struct diff_result *result)
{
    const struct strings *own_key = source->spec->key.count ? &source->spec->key : &source->table.primary_key;
    struct strings key = {0};
    for (size_t i = 0; i < result->key_count; i++)
        if (table_find_column(&source->table, result->columns[i].name))
            LIST_ADD(source->arena, &key, result->columns[i].name);
    if (key.count == result->key_count)
        return key;
    LIST_EACH (name, own_key)
        if (diff_find_column(result, *name) == NOT_FOUND)
            return (struct strings){0};
    return *own_key;
}

static int add_value(const struct tracer *tracer, const struct live_source *source, const struct value *cells,
                     struct trace *trace, struct error *err)
{
    struct value *kept =
        tracer->keeps_cells ? ARENA_ARRAY(source->arena, struct value, trace->columns.count) : NULL;
    struct value_scratch scratch = {0};
    struct buffer spelled = {0};
    int status = 0;
    for (size_t i = 0; status == 0 && i < trace->columns.count; i++) {
        const struct diff_column *column = &tracer->result->columns[trace->columns.items[i]];
        struct value cell = cells[i];
        status = value_canonical(&column->readings[source->side], &cell, &scratch, err);
        value_order_key(&cell, &spelled);
        if (kept)
            kept[i] = value_copy(source->arena, &cell);
    }
    struct trace_mark *mark =
        map_enter(source->arena, &trace->values, spelled.data, spelled.size, sizeof *mark);
    mark->cells = kept;
    buffer_free(&spelled);
    value_scratch_free(&scratch);
    return status;
}

static int read_values(const struct tracer *tracer, const struct live_source *source, struct cursor *cursor,
                       struct trace *trace, struct error *err)
{
    const struct value *cells;
    int step;
    for (size_t i = 0, column; i < cursor->column_count; i++) {
        if (diff_require_column(tracer->result, "it", cursor->columns[i].name, &column, err) != 0)
            return -1;
        LIST_ADD(source->arena, &trace->columns, column);
    }
    while ((step = cursor_next(cursor, &cells, err)) == CURSOR_ROW)
        if (add_value(tracer, source, cells, trace, err) != 0)
            return -1;
    return step;
}

/* One `affects` serves several results. One that lacks some of its columns is traced by the `shared` ones, or
 * failing that by those of its key. Sets *sql to NULL for the first of these. */
static int fit_affects(const struct tracer *tracer, const struct live_source *source, bool has_shared,
                       const char **sql, struct error *err)
{
    struct strings in_key = {0};
    struct cursor *cursor;
    bool has_all = true;
    if (connection_query(source->connection,
                         arena_printf(source->arena, "SELECT * FROM (%s\n) affected WHERE 1 = 0", *sql),
                         &cursor, err) != 0)
        return -1;
    for (size_t i = 0; i < cursor->column_count; i++) {
        const char *name = cursor->columns[i].name;
        size_t column =
            result_through(tracer->project, name) ? NOT_FOUND : diff_find_column(tracer->result, name);
        has_all &= column != NOT_FOUND;
        if (column < tracer->result->key_count)
            LIST_ADD(source->arena, &in_key,
                     sql_quote_name(source->arena, source->connection->dialect, name));
    }
    cursor_close(cursor);
    if (has_all)
        return 0;
    if (has_shared || !in_key.count)
        *sql = NULL;
    else
        *sql = arena_printf(source->arena, "SELECT %s FROM (%s\n) affected",
                            strings_join(source->arena, &in_key, ", "), *sql);
    return 0;
}

int traces_add(const struct tracer *tracer, const struct live_source *source, const char *condition,
               const char *bound, struct error *err)
{
    const struct diff_result *result = tracer->result;
    const char *changed = changed_rows(source, condition), *affects = source->spec->affects, *sql = NULL;
    struct strings shared = shared_columns(source, result);
    struct cursor *cursor = NULL;
    struct trace trace = {0};
    if (affects && query_from_affects(tracer->project, source, changed, bound, &sql, err) != 0)
        return FAIL_IN(err, "affects");
    if (affects && tracer->project->result.name && fit_affects(tracer, source, shared.count, &sql, err) != 0)
        return FAIL_IN(err, "affects");
    if (!sql && !shared.count)
        return 0;
    if (!sql)
        sql = arena_printf(source->arena, "SELECT %s FROM (%s) changed", live_source_names(source, &shared),
                           changed);
    int status = connection_query(source->connection, sql, &cursor, err) == 0
                     ? read_values(tracer, source, cursor, &trace, err)
                     : -1;
    cursor_close(cursor);
    LIST_ADD(source->arena, tracer->traces, trace);
    tracer->traces->has_rows |= trace.values.count > 0;
    if (status == 0)
        return 1;
    return affects ? FAIL_IN(err, "affects") : -1;
}

struct trace_mark *trace_find(const struct trace *trace, const struct value *cells, struct buffer *scratch)
{
    scratch->size = 0;
    LIST_EACH (column, &trace->columns)
        value_order_key(&cells[*column], scratch);
    return map_find(&trace->values, scratch->data, scratch->size);
}

bool traces_cover(const struct traces *traces, const struct value *cells, struct buffer *scratch)
{
    LIST_EACH (trace, traces)
        if (trace_find(trace, cells, scratch))
            return true;
    return false;
}
