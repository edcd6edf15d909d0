#include "verifier/cost/measure.h"

#include "common/os/file.h"
#include "common/os/process.h"
#include "verifier/cost/advice.h"
#include "verifier/cost/image.h"
#include "verifier/diff/sides.h"

struct measurer {
    const struct measure_request *request;
    struct arena *arena;
    struct measurement *result;
    struct connection *connection;
    struct relation relation;
    const struct write_meter *meter; /* or NULL */
    const struct write_mark *mark;
    int64_t log_start;
    struct cursor *before;
    bool key_is_gone; /* as far as its rows have come */
    const char *partition, *stored_partition;
    struct partitions partitions[DIFF_MOST_THREADS];
};

static int connect_to_table(struct measurer *measurer, struct error *err)
{
    const struct measure_request *request = measurer->request;
    if (connection_open(request->url, ".", &measurer->connection, err) != 0)
        return -1;
    return relation_resolve(measurer->connection, request->table, ".", NULL, measurer->arena,
                            &measurer->relation, err);
}

static void disconnect(struct measurer *measurer)
{
    connection_close(measurer->connection);
    measurer->connection = NULL;
}

static bool is_among(const struct strings *names, const char *name)
{
    LIST_EACH (each, names)
        if (text_same_name(*each, name))
            return true;
    return false;
}

static int require_column(const struct measurer *measurer, const struct cursor *cursor, const char *option,
                          const char *name, struct error *err)
{
    struct strings names = {0};
    if (columns_find(cursor->columns, cursor->column_count, name) != NOT_FOUND)
        return 0;
    for (size_t i = 0; i < cursor->column_count; i++)
        LIST_ADD(measurer->arena, &names, cursor->columns[i].name);
    error_set(err, "Name one of those.", "%s has no column named %s, which %s names",
              measurer->relation.label, name, option);
    error_detail(err, "Its columns are %s.", strings_join(measurer->arena, &names, ", "));
    return -1;
}

static int require_compared(const struct measurer *measurer, const struct cursor *cursor, const char *option,
                            const char *name, struct error *err)
{
    if (require_column(measurer, cursor, option, name, err) != 0)
        return -1;
    if (is_among(&measurer->request->ignore, name))
        return FAIL(err, "Take it out of one or the other.", "both %s and --ignore name %s", option, name);
    return 0;
}

/* A mistake must show before the command runs, since that cannot be undone. */
static int check_columns(const struct measurer *measurer, struct error *err)
{
    const struct measure_request *request = measurer->request;
    struct cursor *cursor;
    if (connection_query(measurer->connection, measurer->relation.query, &cursor, err) != 0)
        return -1;
    int status =
        request->partition ? require_compared(measurer, cursor, "--partition", request->partition, err) : 0;
    for (size_t i = 0; status == 0 && i < request->key.count; i++)
        status = require_compared(measurer, cursor, "--key", request->key.items[i], err);
    for (size_t i = 0; status == 0 && i < request->ignore.count; i++)
        status = require_column(measurer, cursor, "--ignore", request->ignore.items[i], err);
    cursor_close(cursor);
    return status;
}

static size_t memory_of(const struct measure_request *request)
{
    return request->memory ? request->memory : DIFF_DEFAULT_MEMORY;
}

static int look_before(struct measurer *measurer, struct error *err)
{
    const struct measure_request *request = measurer->request;
    struct cursor *cursor;
    if (connect_to_table(measurer, err) != 0 || check_columns(measurer, err) != 0)
        return -1;
    struct connection *connection = measurer->connection;
    const struct write_meter *meter =
        measurer->relation.kind == SIDE_TABLE ? connection->ops->write_meter : NULL;
    measurer->meter = meter;
    measurer->result->table = measurer->relation.label;
    if ((meter && meter->mark(connection, &measurer->relation.table, request->on_wait, measurer->arena,
                              &measurer->mark, err) != 0) ||
        connection_query(connection, measurer->relation.query, &cursor, err) != 0)
        return -1;
    int status = image_take(cursor, memory_of(request) / 8, &measurer->before, err);
    cursor_close(cursor);
    /* Last, since reading a table can itself write to the log. */
    return status == 0 && meter ? meter->log_position(connection, &measurer->log_start, err) : status;
}

static int run_command(struct measurer *measurer, struct error *err)
{
    const char *const *command = measurer->request->command;
    const char *const by_shell[] = {"sh", "-c", command[0], NULL};
    bool is_a_line = !command[1] && strchr(command[0], ' ') && !file_exists(command[0]);
    int64_t started = clock_elapsed();
    int status;
    if (process_run_attached(is_a_line ? by_shell : command, &status, err) != 0)
        return -1;
    measurer->result->duration = clock_elapsed() - started;
    return status == 0 ? 0
                       : FAIL(err, "Its output is on standard error. Mend it, then measure again.",
                              "the command exited with status %d, so nothing was recorded", status);
}

static int count_writes(struct measurer *measurer, struct error *err)
{
    const struct write_meter *meter = measurer->meter;
    const struct table *table = &measurer->relation.table;
    struct measurement *result = measurer->result;
    int64_t log_end;
    if (!meter) {
        result->writes.unknown = measurer->relation.kind == SIDE_TABLE
                                     ? "this connection has no count of the rows written to a table"
                                     : "writes are counted for a table, not for a query";
        return 0;
    }
    if (meter->log_position(measurer->connection, &log_end, err) != 0)
        return -1;
    if (measurer->log_start >= 0 && log_end >= measurer->log_start)
        result->log_bytes = log_end - measurer->log_start;
    if (meter->count(measurer->connection, table, measurer->mark, measurer->request->on_wait, measurer->arena,
                     &result->writes, err) != 0)
        return -1;
    return meter->partition_column(measurer->connection, table, measurer->arena, &measurer->stored_partition,
                                   err);
}

/* A date is likelier than a time to be what a warehouse would partition by. */
static const char *choose_partition(const struct measurer *measurer)
{
    const char *chosen =
        measurer->request->partition ? measurer->request->partition : measurer->stored_partition;
    for (int dates_only = 1; dates_only >= 0; dates_only--)
        LIST_EACH (column, &measurer->relation.table.columns)
            if (!chosen && column->type == TYPE_TIMESTAMP && (column->date_only || !dates_only) &&
                !is_among(&measurer->request->ignore, column->name))
                chosen = column->name;
    return chosen;
}

static int planned(void *context, const struct diff_result *result, struct error *err)
{
    struct measurer *measurer = context;
    size_t column = measurer->partition ? diff_find_column(result, measurer->partition) : NOT_FOUND;
    (void)err;
    if (column == NOT_FOUND) /* it is ignored, or the command added or dropped it */
        measurer->partition = NULL;
    for (size_t i = 0; i < DIFF_MOST_THREADS; i++)
        measurer->partitions[i].column = column;
    return 0;
}

static void see_row(void *context, size_t worker, enum side side, const struct value *cells)
{
    struct measurer *measurer = context;
    if (measurer->partition)
        partitions_add_row(&measurer->partitions[worker], side, cells, 0);
}

static int on_row(void *context, const struct diff_result *result, const struct diff_row *row,
                  struct error *err)
{
    struct measurer *measurer = context;
    (void)result, (void)err;
    measurer->result->changed_rows[row->side]++;
    /* A key that is "missing" may have lost only some of its rows. */
    measurer->result->deleted += row->starts_key;
    measurer->key_is_gone |= row->starts_key;
    if (row->side == AFTER && measurer->key_is_gone) {
        measurer->key_is_gone = false;
        measurer->result->deleted--;
    }
    if (measurer->partition)
        partitions_add_difference(&measurer->partitions[0], row);
    return 0;
}

static int count_changes(struct measurer *measurer, struct error *err)
{
    const struct measure_request *request = measurer->request;
    struct measurement *result = measurer->result;
    measurer->partition = choose_partition(measurer);
    struct diff_input inputs[SIDES] = {
        [AFTER] = {.label = "after the command", .primary_key = measurer->relation.table.primary_key},
        [BEFORE] = {.label = "before the command", .cursor = measurer->before}};
    struct diff_options options = {
        .rules = {.key = request->key, .ignore = request->ignore},
        .memory = memory_of(request) - memory_of(request) / 8,
        .threads = request->threads,
        .on_row = on_row,
        .watcher = {.planned = planned, .see_row = measurer->partition ? see_row : NULL},
        .context = measurer};
    if (connection_query(measurer->connection, measurer->relation.query, &inputs[AFTER].cursor, err) != 0)
        return -1;
    int status = diff_run(inputs, &options, measurer->arena, &result->diff, err);
    cursor_close(inputs[AFTER].cursor);
    if (status != 0)
        return -1;
    result->changed = diff_wrong_keys(&result->diff);
    for (size_t i = 1; i < DIFF_MOST_THREADS; i++)
        partitions_merge(&measurer->partitions[0], &measurer->partitions[i]);
    if (measurer->partition)
        partitions_write(&measurer->partitions[0], measurer->arena, &result->diff);
    LIST_EACH (partition, &result->diff.partitions)
        result->changed_partitions += (*partition)->keys > 0;
    return 0;
}

static void add_warnings(struct measurement *result, struct arena *arena)
{
    const struct diff_result *diff = &result->diff;
    for (enum side side = 0; side < SIDES; side++)
        if (diff->only[side].count)
            LIST_ADD(arena, &result->warnings,
                     arena_printf(arena, "the command %s columns, which were not compared: %s",
                                  side == AFTER ? "added" : "dropped",
                                  strings_join(arena, &diff->only[side], ", ")));
    if (diff->whole_row_key && diff->keys[KIND_MISSING] && diff->keys[KIND_EXTRA])
        LIST_ADD(
            arena, &result->warnings,
            "there is no key, so an altered row counts as one deleted and one inserted; name one with -k");
    /* Nothing but a stamp differing in every altered row is the usual reason for a job that looks thrifty. */
    for (size_t i = diff->key_count; i < diff->column_count; i++) {
        const struct diff_column *column = &diff->columns[i];
        uint64_t others = 0;
        for (size_t j = diff->key_count; j < diff->column_count; j++)
            others += j == i ? 0 : diff->columns[j].changed;
        if (column->type == TYPE_TIMESTAMP && column->changed > 2 * others)
            LIST_ADD(
                arena, &result->warnings,
                arena_printf(arena,
                             "most altered rows differ only in %s; if that is a load stamp, add --ignore %s",
                             column->name, text_for_shell(arena, column->name)));
    }
}

static int look_after(struct measurer *measurer, struct error *err)
{
    struct measurement *result = measurer->result;
    const struct table *table = &measurer->relation.table;
    if (connect_to_table(measurer, err) != 0 || count_writes(measurer, err) != 0 ||
        count_changes(measurer, err) != 0)
        return -1;
    const struct dialect *dialect = measurer->connection->dialect;
    add_warnings(result, measurer->arena);
    if (measurer->meter && measurement_is_wasteful(result))
        result->guard = advice_guard(dialect, measurer->meter, table, &result->diff, measurer->arena);
    result->narrowing = advice_narrowing(dialect, table, &result->diff, measurer->arena);
    if (!measurer->meter || !measurer->stored_partition || !result->narrowing)
        return 0;
    return measurer->meter->partitions_where(measurer->connection, table, result->narrowing, measurer->arena,
                                             &result->stored_partitions, err);
}

int cost_measure(const struct measure_request *request, struct arena *arena, struct measurement *out,
                 struct error *err)
{
    struct measurer measurer = {.request = request, .arena = arena, .result = out};
    *out = (struct measurement){.log_bytes = NOT_KNOWN};
    int status = look_before(&measurer, err) == 0 ? 0 : FAIL_IN(err, "the command was not run");
    disconnect(&measurer);
    if (status == 0)
        status = run_command(&measurer, err);
    if (status == 0 && look_after(&measurer, err) != 0)
        status = FAIL_IN(err, "the command ran, but could not be measured");
    disconnect(&measurer);
    cursor_close(measurer.before);
    for (size_t i = 0; i < DIFF_MOST_THREADS; i++)
        partitions_free(&measurer.partitions[i]);
    return status;
}
