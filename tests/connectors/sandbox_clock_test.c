/* The moved clock of a private PostgreSQL, and the server's timeouts under it. */
#include "tests/support/server_sandbox.h"

static void expect_error(struct connection *job, const char *sql, const char *words)
{
    job->deadline = clock_elapsed() + MINUTE;
    assert_int_equal(connection_execute(job, sql, &err), -1);
    assert_non_null(strstr(err.message, words));
}

static void timeouts_outlive_jumps_of_the_clock(void **state)
{
    static const struct {
        int64_t days;
        const char *date;
    } jumps[] = {{36500, "2069-12-07"}, {10957, "2000-01-01"}, {18262, "2020-01-01"}};
    begin(state, SQL("CREATE TABLE t (n int)", "CREATE TABLE u (n int)"));
    assert_true(sandbox->moves_clock);
    struct connection *job = open_slot(SLOT_WORK, PURPOSE_JOB), *other = open_slot(SLOT_WORK, PURPOSE_JOB);
    for (size_t i = 0; i < COUNT_OF(jumps); i++) {
        sandbox->ops->set_clock(sandbox, jumps[i].days * DAY + HOUR);
        assert_int_equal(sandbox->ops->read_clock(sandbox) / DAY, jumps[i].days);
        assert_string_equal(read_by(job, "SELECT current_date FROM pg_sleep(0.01)"), jumps[i].date);
        struct sandbox_outcome outcome = command("date +%F; echo $TZ", 0);
        assert_string_equal(outcome.process.output, arena_printf(&arena, "%s\nUTC", jumps[i].date));
        assert_false(outcome.escaped_clock);
        expect_error(job, "SET statement_timeout = 20; SELECT pg_sleep(600)", "statement timeout");
        ASSERT_OK(connection_execute(other, "BEGIN; LOCK t", &err));
        expect_error(job, "SET lock_timeout = 20; LOCK t", "lock timeout");
        ASSERT_OK(connection_execute(other, "ROLLBACK", &err));
        /* Each session takes one table, waits until the other has too, and asks for the other's. */
        outcome = command(
            "cross() { psql -Xq -c \"SET deadlock_timeout = 20; LOCK $1; DO 'BEGIN WHILE NOT EXISTS "
            "(SELECT FROM pg_locks WHERE relation = ''$2''::regclass) LOOP END LOOP; END'; LOCK $2\"; }; "
            "cross t u & cross u t; wait",
            0);
        assert_non_null(strstr(outcome.process.output, "deadlock detected"));
    }
    connection_close(job);
    connection_close(other);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON(PRIVATE, timeouts_outlive_jumps_of_the_clock),
    };
    connectors_start();
    return close_servers(cmocka_run_group_tests(tests, NULL, NULL));
}
