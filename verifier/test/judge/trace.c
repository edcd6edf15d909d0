#include "verifier/test/judge/trace.h"

#define MOST_RUNS_TRACED 12

/* A table may not be there yet, and on some engines a query that fails would end the job's transaction. */
static struct rows peek(struct trace *trace, struct connection *connection, const char *query)
{
    struct error ignored;
    struct rows rows;
    bool is_guarded = connection->ops->in_transaction && connection->ops->in_transaction(connection) &&
                      connection_execute(connection, "SAVEPOINT lockstep_peek", &ignored) == 0;
    bool is_read = connection_fetch(connection, query, trace->arena, &rows, &ignored) == 0;
    if (is_guarded && !is_read)
        connection_execute(connection, "ROLLBACK TO SAVEPOINT lockstep_peek", &ignored);
    if (is_guarded)
        connection_execute(connection, "RELEASE SAVEPOINT lockstep_peek", &ignored);
    return is_read ? rows : (struct rows){0};
}

static void take_snapshot(struct trace *trace, struct connection *connection, size_t statements_done)
{
    const struct flow *flow = trace->flow;
    const struct flow_statement *last = statements_done ? &flow->statements.items[statements_done - 1] : NULL;
    struct rows *tables = ARENA_ARRAY(trace->arena, struct rows, flow->tables.count + 1);
    for (size_t i = 0; i < flow->tables.count; i++) {
        if (last && !indexes_contain(&last->writes, i))
            tables[i] = *trace_rows(trace, trace->snapshots.count - 1, i);
        else
            tables[i] = peek(trace, connection,
                             arena_printf(trace->arena, "SELECT * FROM %s", flow->tables.items[i].sql_name));
    }
    /* A query just after BEGIN would keep the job from choosing its isolation level. */
    size_t result = trace_result(trace);
    if (last && !last->writes.count)
        tables[result] = *trace_rows(trace, trace->snapshots.count - 1, result);
    else
        tables[result] = peek(trace, connection, trace->result_query);
    LIST_ADD(trace->arena, &trace->snapshots, (struct snapshot){statements_done, tables});
}

static void see_progress(struct observer *observer, struct connection *connection, size_t statements_done)
{
    struct trace *trace = (struct trace *)observer;
    if (statements_done == 0) {
        trace->is_skipping = trace->runs_to_skip > 0;
        trace->runs_to_skip -= trace->is_skipping;
    }
    if (!trace->is_skipping)
        take_snapshot(trace, connection, statements_done);
}

static void see_comparison(struct observer *observer)
{
    struct trace *trace = (struct trace *)observer;
    trace->last_start = trace->compared;
    trace->compared = trace->snapshots.count;
}

static const char *name_of_row(const struct trace *trace, const char *result, struct value meaning)
{
    return arena_printf(trace->arena, "%s: %.*s", result, (int)meaning.size, meaning.data);
}

static void see_surrogates(struct observer *observer, const char *result, const struct surrogates *surrogates)
{
    struct trace *trace = (struct trace *)observer;
    LIST_EACH (entry, &surrogates->meanings) {
        struct value number = {entry->key, entry->size, VALUE_TEXT};
        const char *row = name_of_row(trace, result, surrogates_translate(surrogates, &number, trace->arena));
        struct value *known = map_enter(trace->arena, &trace->numbers, row, strlen(row), sizeof *known);
        trace->renumbers |= known->data && !value_equal(known, &number);
        *known = value_copy(trace->arena, &number);
    }
}

struct value trace_surrogate(const struct trace *trace, const char *result, struct value meaning)
{
    if (meaning.kind == VALUE_NULL)
        return meaning;
    const char *row = name_of_row(trace, result, meaning);
    const struct value *known = map_find(&trace->numbers, row, strlen(row));
    if (known)
        return *known;
    /* As in "17, which names no row". */
    const char *comma = memchr(meaning.data, ',', meaning.size);
    return (struct value){meaning.data, comma ? (size_t)(comma - meaning.data) : meaning.size, VALUE_TEXT};
}

struct trace trace_make(struct arena *arena, const struct flow *flow, const char *result_query, size_t runs)
{
    return (struct trace){{see_progress, see_comparison, see_surrogates},
                          flow,
                          result_query,
                          arena,
                          .runs_to_skip = runs - MIN_OF(runs, MOST_RUNS_TRACED),
                          .is_whole = runs <= MOST_RUNS_TRACED};
}

const struct flow_statement *trace_statement(const struct trace *trace, size_t snapshot)
{
    size_t done = trace->snapshots.items[snapshot].statements_done;
    return done ? &trace->flow->statements.items[done - 1] : NULL;
}
