/* Running one statement, a task at a time so that it can be given up. */
#include "common/base/text.h"
#include "common/os/clock.h"
#include "connectors/duckdb/internal.h"

static bool is_refusal(const char *words)
{
    return text_starts(words, "Constraint Error") || text_starts(words, "Conversion Error") ||
           text_starts(words, "Out of Range Error");
}

/* The machine failed, as when a disk is full, and the statement is not at fault. */
static bool is_breakdown(const char *words)
{
    return text_starts(words, "FATAL") || text_starts(words, "Out of Memory") ||
           strstr(words, "Could not write file") || strstr(words, "Could not read from file") ||
           strstr(words, "Could not fsync file");
}

int statement_report(struct session *session, const char *words, struct error *err)
{
    words = words ? words : "an error that it did not describe";
    size_t first_line = strcspn(words, "\n");
    const char *rest = words + first_line;
    session->base.failure = FAILURE_STATEMENT;
    if (is_breakdown(words))
        session->base.failure = FAILURE_LINK;
    else if (session->base.purpose == PURPOSE_SEND && is_refusal(words))
        session->base.failure = FAILURE_CONSTRAINT;
    error_set_engine(err, NULL, "DuckDB", "%.*s", (int)first_line, words);
    error_detail(err, "%s", rest + strspn(rest, "\n"));
    return -1;
}

static int await(struct session *session, struct duck_pending *pending, struct error *err)
{
    for (;;) {
        enum duck_progress progress = duck.pending_execute_task(pending);
        if (progress == DUCK_READY)
            return 0;
        if (progress == DUCK_FAILED)
            return statement_report(session, duck.pending_error(pending), err);
        if (connection_check_wanted(&session->base, err) != 0)
            break;
        if (progress == DUCK_NO_TASKS) /* other threads have them */
            clock_sleep(200);
    }
    /* Running into the interrupt is what makes it roll the statement back. */
    struct duck_result dropped = {0};
    duck.interrupt(session->handle);
    duck.execute_pending(pending, &dropped);
    duck.destroy_result(&dropped);
    return -1;
}

int statement_start(struct session *session, struct duck_prepared *prepared, enum result_delivery delivery,
                    struct duck_result *out, struct error *err)
{
    struct duck_pending *pending = NULL;
    *out = (struct duck_result){0};
    clock_show_to_duckdb(session->clock);
    int status = delivery == RESULT_STREAMED ? duck.pending_prepared_streaming(prepared, &pending)
                                             : duck.pending_prepared(prepared, &pending);
    if (status != 0)
        status = statement_report(session, duck.pending_error(pending), err);
    if (status == 0)
        status = await(session, pending, err);
    if (status == 0 && duck.execute_pending(pending, out) != 0)
        status = statement_report(session, duck.result_error(out), err);
    duck.destroy_pending(&pending);
    clock_show_to_duckdb(NULL);
    return status;
}

static int run_prepared(struct session *session, struct duck_prepared *prepared, struct error *err)
{
    struct duck_result result;
    int status = statement_start(session, prepared, RESULT_WHOLE, &result, err);
    session->base.rows_written = status == 0 ? duck.rows_changed(&result) : 0;
    duck.destroy_result(&result);
    return status;
}

static int prepare_part(struct session *session, struct duck_statements *parts, uint64_t index,
                        struct duck_prepared **out, struct error *err)
{
    duck.destroy_prepare(out);
    clock_show_to_duckdb(session->clock); /* planning works the time into the plan */
    int status = duck.prepare_extracted_statement(session->handle, parts, index, out);
    clock_show_to_duckdb(NULL);
    return status == 0 ? 0 : statement_report(session, duck.prepare_error(*out), err);
}

int statement_prepare(struct session *session, const char *sql, struct duck_prepared **out, struct error *err)
{
    struct duck_statements *parts = NULL;
    *out = NULL;
    if (connection_check_wanted(&session->base, err) != 0)
        return -1;
    uint64_t count = duck.extract_statements(session->handle, sql, &parts);
    const char *words = duck.extract_statements_error(parts);
    int status = words ? statement_report(session, words, err) : 0;
    for (uint64_t i = 0; status == 0 && i < count; i++) {
        status = prepare_part(session, parts, i, out, err);
        if (status == 0 && i + 1 < count)
            status = run_prepared(session, *out, err);
    }
    duck.destroy_extracted(&parts);
    return status;
}

/* A COMMIT that fails ends the transaction too, and a BEGIN that fails was inside one. */
static bool leaves_transaction_open(const char *sql)
{
    struct sql_token first = sql_next(&duck_dialect, &sql);
    return sql_is(first, "begin") || sql_is(first, "start");
}

int statement_run(struct session *session, const char *sql, struct error *err)
{
    struct duck_prepared *prepared;
    int status = statement_prepare(session, sql, &prepared, err);
    if (status == 0 && prepared) { /* some pragmas come to no statement at all */
        status = run_prepared(session, prepared, err);
        if (duck.prepared_statement_type(prepared) == DUCK_STATEMENT_TRANSACTION)
            session->in_transaction = leaves_transaction_open(sql);
    }
    duck.destroy_prepare(&prepared);
    return status;
}
