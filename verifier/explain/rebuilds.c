#include "verifier/explain/rebuilds.h"

#include "common/os/interrupt.h"
#include "verifier/sql/tables.h"

static struct arena *arena_of(const struct rebuilds *rebuilds)
{
    return rebuilds->explanation->wrong.arena;
}

const char *rows_where(const struct batched_source *source, const char *condition)
{
    return arena_printf(source->live.arena, "SELECT * FROM %s WHERE %s", source->live.table.sql_name,
                        condition);
}

bool rebuilds_may_join(const struct rebuilds *rebuilds)
{
    const char *at = rebuilds->query;
    struct table_references references = {0};
    size_t unions = 0;
    for (struct sql_token token; (token = sql_next(rebuilds->connection->dialect, &at)).kind != SQL_END;) {
        if (sql_is(token, "join"))
            return true;
        unions += sql_is(token, "union");
    }
    sql_find_tables(arena_of(rebuilds), rebuilds->connection->dialect, rebuilds->query, &references);
    return references.count > unions + 1;
}

const char *rebuilds_rewrite(const struct rebuilds *rebuilds, const char *query)
{
    struct table_references references = {0};
    sql_find_tables(arena_of(rebuilds), rebuilds->connection->dialect, query, &references);
    LIST_EACH (reference, &references)
        LIST_EACH (source, &rebuilds->sources)
            if (strings_find(&(*source)->spellings, reference->name) != NOT_FOUND)
                reference->replacement = (*source)->rows;
    return sql_replace_tables(arena_of(rebuilds), query, &references);
}

/* Has the source's columns, and reads nothing. */
static const char *stand_in_for(const struct live_source *source)
{
    struct strings columns = {0};
    LIST_EACH (column, &source->table.columns)
        LIST_ADD(source->arena, &columns,
                 arena_printf(source->arena, "CAST(NULL AS %s) AS %s",
                              column->type_name && *column->type_name ? column->type_name : "text",
                              live_source_name(source, column->name)));
    return arena_printf(source->arena, "SELECT %s", strings_join(source->arena, &columns, ", "));
}

/* Where the engine cannot be asked: true if the table's name is left anywhere but in front of a column. */
static bool names_table(const struct live_source *source, const char *query, const char *name)
{
    const struct dialect *dialect = source->connection->dialect;
    struct sql_token previous = {0};
    for (struct sql_token token; (token = sql_next(dialect, &query)).kind != SQL_END; previous = token)
        if (token.kind != SQL_STRING && text_same_name(sql_unquote(source->arena, token), name) &&
            *query != '.' && !sql_is(previous, ")") && !sql_is(previous, "as"))
            return true;
    return false;
}

/* Finds the query's references to the source. Returns 1 if it may read the source in some other way too. */
static int find_references(const struct rebuilds *rebuilds, struct batched_source *source, struct error *err)
{
    struct live_source *live = &source->live;
    struct connection *connection = live->connection;
    struct table_references references = {0};
    const char *own_name = NULL;
    bool through_view = false;
    sql_find_tables(live->arena, connection->dialect, rebuilds->query, &references);
    LIST_EACH (reference, &references) {
        struct table table;
        bool known = connection_describe(connection, reference->name, live->arena, &table, err) == 0;
        if (known && text_same(table.identity, live->table.identity)) {
            strings_add_once(live->arena, &source->spellings, reference->name);
            reference->replacement = stand_in_for(live);
            own_name = sql_unquote(live->arena, reference->last);
        } else {
            through_view |= !known || table.is_view;
        }
    }
    const char *without = sql_replace_tables(live->arena, rebuilds->query, &references);
    if (connection->ops->may_read)
        return connection->ops->may_read(connection, without, &live->table, err);
    return through_view || names_table(live, without, own_name ? own_name : live->spec->name);
}

static int add_source(struct rebuilds *rebuilds, const struct source_spec *spec, struct error *err)
{
    struct arena *arena = arena_of(rebuilds);
    struct batched_source *source = ARENA_NEW(arena, struct batched_source);
    source->column = batch_column_of(spec);
    int hidden = live_source_open(rebuilds->project, spec, REBUILD, arena, &source->live, err) == 0
                     ? find_references(rebuilds, source, err)
                     : -1;
    if (hidden == 0 && source->spellings.count) {
        source->quoted_column = live_source_name(&source->live, source->column);
        LIST_ADD(arena, &rebuilds->sources, source);
        return 0;
    }
    live_source_close(&source->live);
    if (hidden < 0 && interrupt_pending())
        return -1;
    if (hidden < 0)
        explanation_give_up(rebuilds->explanation, spec->name, err);
    else
        explanation_limit(
            rebuilds->explanation, spec->name,
            hidden ? "the rebuild may read it through a view or a function, where a batch cannot be "
                     "hidden. Write the rebuild as a query that names the table itself"
                   : "the rebuild does not read it");
    return 0;
}

int rebuilds_reconnect(struct rebuilds *rebuilds, struct error *err)
{
    connection_close(rebuilds->own_connection);
    int status = live_connect_rebuild(rebuilds->project, &rebuilds->own_connection, err);
    rebuilds->connection = rebuilds->own_connection;
    return status;
}

/* A rebuild that is a table in production may still be a query in the project. */
static int find_query(struct rebuilds *rebuilds, const struct sides *sides, struct error *err)
{
    const struct project *project = rebuilds->project;
    const struct job_spec *job = &project->jobs[REBUILD];
    struct relation relation = sides->relations[REBUILD];
    rebuilds->connection = sides->connections[REBUILD];
    if ((!rebuilds->connection || relation.kind == SIDE_TABLE) && job->live && job->result &&
        !job_exists(job)) {
        if (!rebuilds->connection && rebuilds_reconnect(rebuilds, err) != 0)
            return -1;
        if (relation_resolve(rebuilds->connection, job->result, project->folder, project->where,
                             arena_of(rebuilds), &relation, err) != 0)
            return -1;
    }
    rebuilds->query = relation.kind == SIDE_TABLE ? NULL : relation.query;
    return 0;
}

int rebuilds_open(struct rebuilds *rebuilds, const struct explain_options *options, struct sides *sides,
                  struct explanation *explanation, struct error *err)
{
    const struct project *project = options->project;
    const struct diff_result *result = &explanation->diff;
    struct arena *arena = explanation->wrong.arena;
    *rebuilds = (struct rebuilds){explanation,
                                  project,
                                  .borrowed = sides->connections[REBUILD],
                                  .live = options->live,
                                  .compared = sides->relations[REBUILD].query,
                                  .names = ARENA_ARRAY(arena, const char *, result->column_count)};
    for (size_t i = 0; i < result->column_count; i++)
        rebuilds->names[i] = arena_text(
            arena, sides->inputs[REBUILD].cursor->columns[result->columns[i].position[REBUILD]].name);
    if (find_query(rebuilds, sides, err) != 0)
        return -1;
    if (!rebuilds->query) {
        explanation_limit(
            explanation, NULL,
            "the rebuild is a table or a view, where a batch cannot be hidden. Give its query in "
            "its place");
        return 0;
    }
    /* Sources that only ever add are the likelier to add up, and the cheaper to take apart. */
    for (int adding = 1; adding >= 0; adding--)
        LIST_EACH (spec, &project->sources)
            if (batch_column_of(spec) &&
                (spec->delivery == DELIVERY_SIGNED || spec->delivery == DELIVERY_APPEND) == adding &&
                add_source(rebuilds, spec, err) != 0)
                return -1;
    return 0;
}

void rebuilds_close(struct rebuilds *rebuilds)
{
    LIST_EACH (source, &rebuilds->sources)
        live_source_close(&(*source)->live);
    connection_close(rebuilds->own_connection);
    struct connection *borrowed = rebuilds->borrowed;
    struct error ignored; /* it comes up again if the connection is used */
    if (!borrowed || !rebuilds->live)
        return;
    borrowed->deadline = 0;
    if (rebuilds->own_connection && borrowed->ops->recover)
        borrowed->ops->recover(borrowed, &ignored);
}

static int read_rows(const struct rebuilds *rebuilds, struct cursor *cursor, bool sliced,
                     rebuilt_row_taker *take, void *context, struct error *err)
{
    const struct wrong_keys *wrong = &rebuilds->explanation->wrong;
    size_t count = wrong->result->column_count, *positions = ARENA_ARRAY(&cursor->arena, size_t, count);
    struct value_scratch *scratch = ARENA_ARRAY(&cursor->arena, struct value_scratch, count);
    struct value *cells = ARENA_ARRAY(&cursor->arena, struct value, count);
    struct buffer spelled = {0};
    const struct value *row;
    int step = CURSOR_ROW;
    for (size_t i = 0; i < count; i++)
        if ((positions[i] = columns_find(cursor->columns + sliced, cursor->column_count - sliced,
                                         rebuilds->names[i])) == NOT_FOUND)
            return FAIL(err, NULL, "the rebuild's query has no column named %s", rebuilds->names[i]);
    while (step == CURSOR_ROW && (step = cursor_next(cursor, &row, err)) == CURSOR_ROW) {
        for (size_t i = 0; step == CURSOR_ROW && i < count; i++) {
            cells[i] = row[sliced + positions[i]];
            if (value_canonical(&wrong->result->columns[i].readings[REBUILD], &cells[i], &scratch[i], err) !=
                0)
                step = CURSOR_ERROR;
        }
        if (step == CURSOR_ROW)
            take(context, sliced ? row : NULL, cells, wrong_keys_find(wrong, cells, &spelled), &spelled);
    }
    for (size_t i = 0; i < count; i++)
        value_scratch_free(&scratch[i]);
    buffer_free(&spelled);
    return step;
}

struct rebuild_query {
    const char *sql;
    const struct slicing *slicing; /* or NULL, to run `sql` as it is */
    bool labelled;
};

static int run(struct rebuilds *rebuilds, struct rebuild_query query, rebuilt_row_taker *take, void *context,
               struct error *err)
{
    struct connection *connection = rebuilds->connection;
    struct cursor *cursor = NULL;
    rebuilds->explanation->rebuild_queries++;
    int status = query.slicing ? connection->ops->query_slices(connection, query.slicing, &cursor, err)
                               : connection_query(connection, query.sql, &cursor, err);
    if (status == 0 && rebuilds->live)
        cursor = live_results_translate(rebuilds->live, rebuilds->project, REBUILD, cursor);
    if (status == 0)
        status = read_rows(rebuilds, cursor, query.labelled, take, context, err);
    cursor_close(cursor);
    return status;
}

int rebuilds_run_labelled(struct rebuilds *rebuilds, const char *query, rebuilt_row_taker *take,
                          void *context, struct error *err)
{
    return run(rebuilds, (struct rebuild_query){query, .labelled = true}, take, context, err);
}

int rebuilds_run(struct rebuilds *rebuilds, const char *query, struct slicing *slicing,
                 rebuilt_row_taker *take, void *context, struct error *err)
{
    query = rebuilds_rewrite(rebuilds, query);
    if (slicing)
        slicing->query = query;
    return run(rebuilds, (struct rebuild_query){query, slicing, .labelled = slicing != NULL}, take, context,
               err);
}
