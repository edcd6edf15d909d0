/* Batches of checks, and finding the one that breaks a batch. */
#include "common/os/interrupt.h"
#include "verifier/checks/compile.h"

#include <stdlib.h>

#define COLUMNS_IF_UNKNOWN 1000
#define PROFILE_ROWS 10000
#define SLOW_IN_MEDIANS 10
#define SLOW_AT_LEAST (20 * MILLISECOND)

struct batch {
    LIST_FIELDS(struct compiled *);
};

struct runner {
    struct subject subject;
    struct checks *out;
    bool without_rows; /* only what the engine can tell by planning */
    bool known_readable;
};

int subject_fetch(const struct subject *subject, const char *sql, size_t most, struct rows *out,
                  struct error *err)
{
    struct connection *connection = subject->connection;
    struct cursor *cursor = NULL;
    struct error ignored; /* the next statement meets it too */
    bool engine_limits = most != EVERY_ROW && connection->dialect->checks;
    if (engine_limits)
        sql = sql_first_rows(subject->arena, connection->dialect, sql, most);
    connection->failure = FAILURE_STATEMENT;
    int status = connection_query(connection, sql, &cursor, err);
    if (status == 0)
        status = rows_collect_some(subject->arena, cursor, engine_limits ? EVERY_ROW : most, out, err);
    cursor_close(cursor);
    if (status != 0 && connection->failure != FAILURE_LINK && connection->ops->recover)
        connection->ops->recover(connection, &ignored);
    return status;
}

static bool is_lost(const struct runner *runner)
{
    return runner->subject.connection->failure == FAILURE_LINK || interrupt_pending();
}

static const char *batch_sql(const struct runner *runner, struct batch batch, const char *from)
{
    struct buffer sql = {0};
    size_t column = 0;
    buffer_add_text(&sql, "SELECT count(*) AS c0");
    LIST_EACH (check, &batch)
        LIST_EACH (aggregate, &(*check)->aggregates)
            buffer_printf(&sql, ",\n%s AS c%zu", *aggregate, ++column);
    LIST_EACH (check, &batch)
        if (runner->without_rows && (*check)->probe)
            buffer_printf(&sql, ",\n%s AS c%zu", (*check)->probe, ++column);
    buffer_printf(&sql, "\nFROM %s%s", from, runner->without_rows ? " WHERE 1 = 0" : "");
    return arena_take(runner->subject.arena, &sql);
}

/* After a fatal one, no check can run. */
enum attempt { ATTEMPT_FATAL, ATTEMPT_REFUSED, ATTEMPT_RAN };

static enum attempt try_batch(struct runner *runner, struct batch batch, struct error *err)
{
    const char *from = batch.count ? batch.items[0]->from : runner->subject.from;
    struct rows rows;
    runner->out->scans += !runner->without_rows;
    if (subject_fetch(&runner->subject, batch_sql(runner, batch, from), EVERY_ROW, &rows, err) != 0)
        return is_lost(runner) ? ATTEMPT_FATAL : ATTEMPT_REFUSED;
    if (runner->without_rows)
        return ATTEMPT_RAN;
    if (rows.count != 1) {
        error_set(err, NULL, "it gives several rows, where a count was expected");
        return ATTEMPT_REFUSED;
    }
    size_t column = 1;
    if (from == runner->subject.from) {
        runner->known_readable = true;
        runner->out->rows = rows_integer(&rows, 0, 0);
    }
    LIST_EACH (check, &batch) {
        (*check)->values = rows.items[0] + column;
        (*check)->result->violations = (uint64_t)rows_integer(&rows, 0, column);
        column += (*check)->aggregates.count;
    }
    return ATTEMPT_RAN;
}

static struct batch batch_of_one(struct compiled **check)
{
    return (struct batch){.items = check, .count = 1};
}

/* Runs what it can of the batch, and gives each other check its error. A half that runs shows that the fault
 * is in the other, which then need not be tried whole. */
static enum attempt run_batch(struct runner *runner, struct batch batch, bool is_known_faulty,
                              struct error *err)
{
    if (!is_known_faulty || batch.count == 1) {
        enum attempt whole = try_batch(runner, batch, err);
        if (whole != ATTEMPT_REFUSED)
            return whole;
    }
    if (batch.count == 1) {
        check_set_error(&runner->subject, batch.items[0]->result, err);
        return ATTEMPT_REFUSED;
    }
    struct batch first = {.items = batch.items, .count = batch.count / 2},
                 second = {.items = batch.items + first.count, .count = batch.count - first.count};
    enum attempt first_half = run_batch(runner, first, false, err);
    if (first_half == ATTEMPT_FATAL)
        return ATTEMPT_FATAL;
    /* If it is the result that cannot be read, every check would be tried in vain. */
    bool may_be_unreadable =
        first_half == ATTEMPT_REFUSED && first.count == 1 && !runner->without_rows && !runner->known_readable;
    if (may_be_unreadable && try_batch(runner, (struct batch){0}, err) != ATTEMPT_RAN)
        return ATTEMPT_FATAL;
    enum attempt second_half = run_batch(runner, second, first_half == ATTEMPT_RAN, err);
    return second_half == ATTEMPT_FATAL ? ATTEMPT_FATAL : ATTEMPT_REFUSED;
}

static int run_batches(struct runner *runner, struct compiled *checks, struct error *err)
{
    const struct check_dialect *dialect = runner->subject.connection->dialect->checks;
    size_t most = dialect ? dialect->most_columns : COLUMNS_IF_UNKNOWN, width = 1;
    struct batch batch = {0};
    for (struct compiled *check = checks; check < checks + runner->out->count; check++) {
        size_t own = check->aggregates.count + (runner->without_rows && check->probe);
        if (check->result->status == CHECK_ERROR)
            continue;
        if (check->result->alone) {
            if (run_batch(runner, batch_of_one(&check), false, err) == ATTEMPT_FATAL)
                return -1;
            continue;
        }
        if (width + own > most) {
            if (run_batch(runner, batch, false, err) == ATTEMPT_FATAL)
                return -1;
            batch.count = 0;
            width = 1;
        }
        LIST_ADD(runner->subject.arena, &batch, check);
        width += own;
    }
    return batch.count && run_batch(runner, batch, false, err) == ATTEMPT_FATAL ? -1 : 0;
}

static int compare_times(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

/* The first run only warms the caches, and gives what reading the sample costs. */
static int time_each(struct runner *runner, struct compiled *checks, struct error *err)
{
    const struct subject *subject = &runner->subject;
    const char *all = arena_printf(subject->arena, "SELECT * FROM %s", subject->from);
    const char *sample =
        arena_printf(subject->arena, "(%s) checked",
                     sql_first_rows(subject->arena, subject->connection->dialect, all, PROFILE_ROWS));
    int64_t *times = ARENA_ARRAY(subject->arena, int64_t, runner->out->count + 1);
    size_t count = 0;
    struct rows rows;
    if (subject_fetch(subject, batch_sql(runner, (struct batch){0}, sample), EVERY_ROW, &rows, err) != 0)
        return FAIL_IN(err, "cannot take a sample");
    for (struct compiled *check = checks; check < checks + runner->out->count; check++) {
        int64_t started = clock_elapsed();
        if (check->result->status == CHECK_ERROR || check->from != subject->from)
            continue;
        const char *sql = batch_sql(runner, batch_of_one(&check), sample);
        if (subject_fetch(subject, sql, EVERY_ROW, &rows, err) != 0 && is_lost(runner))
            return -1;
        times[count++] = check->result->sample_took = MAX_OF(clock_elapsed() - started, 1);
    }
    qsort(times, count, sizeof *times, compare_times);
    LIST_EACH (result, runner->out)
        result->slow =
            result->sample_took > MAX_OF(SLOW_IN_MEDIANS * times[count ? (count - 1) / 2 : 0], SLOW_AT_LEAST);
    runner->out->timed = true;
    return 0;
}

static const char *with_paired_names(const struct subject *subject, const char *query)
{
    struct buffer names = {0};
    LIST_EACH (pair, &subject->options->project->rules.map) {
        size_t position = columns_find(subject->shape.columns, subject->shape.width, pair->value);
        if (position >= subject->shape.width ||
            columns_find(subject->shape.columns, subject->shape.width, pair->column) != NOT_FOUND)
            continue;
        buffer_add_text(&names, ", ");
        sql_add_name(&names, subject->connection->dialect, subject->shape.columns[position].name);
        buffer_add_text(&names, " AS ");
        sql_add_name(&names, subject->connection->dialect, pair->column);
    }
    const char *added = arena_take(subject->arena, &names);
    return *added ? arena_printf(subject->arena, "SELECT rebuilt.*%s FROM (%s\n) rebuilt", added, query)
                  : query;
}

static int describe(struct subject *subject, const char *query, struct error *err)
{
    subject->from = arena_printf(subject->arena, "(%s\n) checked", query);
    return subject_fetch(subject, arena_printf(subject->arena, "SELECT * FROM %s WHERE 1 = 0", subject->from),
                         EVERY_ROW, &subject->shape, err);
}

static int open_subject(struct subject *subject, const char *query, struct error *err)
{
    struct connection *connection = subject->connection;
    if (describe(subject, query, err) != 0 ||
        (subject->options->on_rebuild && describe(subject, with_paired_names(subject, query), err) != 0))
        return -1;
    /* In a sandbox the rows are too few for it to matter. */
    if (!connection->ops->list_slow_functions || connection->purpose != PURPOSE_READ)
        return 0;
    return connection->ops->list_slow_functions(connection, subject->arena, &subject->slow_functions, err);
}

int checks_run(const struct check_options *options, struct connection *connection,
               const struct relation *relation, struct arena *arena, struct checks *out, struct error *err)
{
    struct runner runner = {{options, connection, arena}, out, .without_rows = true};
    *out = (struct checks){relation->label, .rows = -1};
    LIST_EACH (spec, &options->project->checks)
        if (spec->kind != CHECK_DRIFT || options->ledger)
            LIST_ADD(arena, out, (struct check_result){spec, .drift = -1});
    struct compiled *checks = ARENA_ARRAY(arena, struct compiled, out->count + 1);
    if (open_subject(&runner.subject, relation->query, err) != 0)
        return -1;
    for (size_t i = 0; i < out->count; i++)
        check_compile(&runner.subject, &out->items[i], &checks[i]);
    if (run_batches(&runner, checks, err) != 0)
        return -1;
    runner.without_rows = false;
    if ((options->timed && time_each(&runner, checks, err) != 0) || run_batches(&runner, checks, err) != 0)
        return -1;
    for (size_t i = 0; i < out->count; i++) {
        struct check_result *result = &out->items[i];
        if (result->status != CHECK_ERROR && result->spec->kind == CHECK_DRIFT &&
            drift_judge(&runner.subject, &checks[i], out->label, err) != 0)
            return -1;
        if (result->status != CHECK_ERROR && result->violations)
            result->status = CHECK_FAILED;
        out->by_status[result->status]++;
    }
    out->example_scans = options->no_values ? 0 : find_offenders(&runner.subject, checks, out->count);
    return interrupt_check(err);
}

void checks_free(struct checks *checks)
{
    LIST_EACH (result, checks) {
        json_decref(result->profile);
        result->profile = NULL;
    }
}
