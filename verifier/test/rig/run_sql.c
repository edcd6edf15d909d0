/* Running a SQL job on a new session, one statement at a time. */
#include "verifier/test/rig/observer.h"
#include "verifier/test/rig/run.h"
#include "verifier/test/rig/sightings.h"

#define LONGEST_EXCERPT 60

static const char *excerpt(struct arena *arena, const struct sql_statement *statement)
{
    size_t size =
        utf8_valid_prefix(statement->text, MIN_OF(strcspn(statement->text, "\r\n"), LONGEST_EXCERPT));
    return arena_printf(arena, "%s, line %zu: %.*s%s", statement->file, statement->line, (int)size,
                        statement->text, statement->text[size] ? " …" : "");
}

/* Of the statement that is being run. */
static bool is_due(const struct job_run *run, enum interruption interruption, enum moment moment)
{
    const struct job_request *request = run->request;
    return request->interruption == interruption && request->point.moment == moment &&
           request->point.statement == run->result->statements;
}

static int execute(struct job_run *run, struct connection *connection, const char *sql, struct error *err)
{
    struct inner_commits commits = {is_due(run, BY_CRASH, MOMENT_DURING) ? run->request->point.commit : 0};
    if (!connection->ops->execute_with_cut)
        return connection_execute(connection, sql, err);
    connection->failure = FAILURE_STATEMENT;
    int status = connection->ops->execute_with_cut(connection, sql, &commits, err);
    if (commits.hidden)
        run->result->hidden_commits = commits.hidden;
    run->result->incomplete = commits.cut;
    return status;
}

static bool opens_transaction(const struct dialect *dialect, const char *sql)
{
    struct sql_token first = sql_next(dialect, &sql);
    return sql_is(first, "begin") || sql_is(first, "start") || sql_is(first, "savepoint");
}

/* A statement on its own is made to last by holding back its commit. */
static int execute_and_overlap(struct job_run *run, struct connection *connection, const char *sql,
                               struct error *err)
{
    bool holds = !connection->ops->in_transaction(connection) && !opens_transaction(connection->dialect, sql);
    if (holds && connection_execute(connection, connection->dialect->begin, err) != 0)
        return -1;
    int status = connection_execute(connection, sql, err);
    /* One such as VACUUM cannot run in a transaction, so the rival must come after it. */
    if (status != 0 && holds && connection->failure != FAILURE_LINK) {
        holds = false;
        if (!connection->ops->in_transaction(connection) ||
            connection_execute(connection, "ROLLBACK", err) == 0)
            status = connection_execute(connection, sql, err);
    }
    if (status != 0)
        return -1;
    run_start_rival(run);
    return holds ? connection_execute(connection, "COMMIT", err) : 0;
}

static int run_statement(struct job_run *run, struct connection *connection,
                         const struct sql_statement *statement, struct error *err)
{
    const char *parameter = run->rig->jobs[INCREMENTAL].spec->date_parameter, *sql = statement->text;
    struct job_result *result = run->result;
    enum side side = run->request->side;
    if (parameter && run->date)
        sql = sql_bind(run->arena, connection->dialect, sql, parameter, run->date);
    result->statements++;
    int status = is_due(run, BY_OVERLAP, MOMENT_DURING) ? execute_and_overlap(run, connection, sql, err)
                                                        : execute(run, connection, sql, err);
    if (status != 0)
        return FAIL_IN(err, "%s, line %zu", statement->file, statement->line);
    if (!is_due(run, BY_OVERLAP, MOMENT_DURING)) /* or else the last statement may be its COMMIT */
        rig_note_rows_written(run->rig, side, (size_t)(statement - run->rig->jobs[side].statements.items),
                              connection->rows_written);
    if (is_due(run, BY_OVERLAP, MOMENT_AFTER))
        run_start_rival(run);
    if (result->incomplete || is_due(run, BY_CRASH, MOMENT_AFTER)) {
        result->reached = result->incomplete = true;
        result->last_statement = excerpt(run->arena, statement);
    }
    return 0;
}

static void show_progress(const struct job_run *run, struct connection *connection, size_t statements_done)
{
    struct observer *observer = run->rig->observer;
    if (observer && run->request->side == INCREMENTAL)
        observer->see_progress(observer, connection, statements_done);
}

enum effect run_sql(struct job_run *run, struct error *err)
{
    struct sandbox *sandbox = run->rig->sandbox;
    const struct rig_job *job = &run->rig->jobs[run->request->side];
    struct connection *connection;
    if (sandbox->ops->connect(sandbox, rig_slot_of(run->rig, run->request->side), PURPOSE_JOB, &connection,
                              err) != 0)
        return EFFECT_ERROR;
    connection->deadline = clock_elapsed() + job->spec->timeout;
    int status = 0;
    show_progress(run, connection, 0);
    for (size_t i = 0; status == 0 && i < job->statements.count && !run->result->incomplete; i++) {
        status = run_statement(run, connection, &job->statements.items[i], err);
        if (status == 0)
            show_progress(run, connection, i + 1);
    }
    enum effect effect = effect_of(connection, status);
    connection_close(connection); /* an open transaction rolls back, as it would in life */
    return effect;
}
