/* Cutting a statement or a command off after each of its commits, in a sandbox on each server. */
#include "tests/support/server_sandbox.h"

ALL_TESTS("slow");

// NOLINTBEGIN(bugprone-suspicious-missing-comma): long statements are split over lines

/* Commits inside a statement. */

static struct inner_commits cut(const char *sql, size_t after)
{
    struct inner_commits commits = {.cut_after = after};
    RUN("DELETE FROM t");
    struct connection *job = open_slot(SLOT_WORK, PURPOSE_JOB);
    ASSERT_OK(job->ops->execute_with_cut(job, sql, &commits, &err));
    connection_close(job);
    return commits;
}

/* The statement commits 1, 2 and 3 in turn, and 4 last of all. */
static void check_each_cut(const char *sql, size_t count)
{
    static const char *const standing[] = {"1,2,3,4", "1", "1,2", "1,2,3", "1,2,3,4", "1,2,3,4"};
    for (size_t after = 0; after <= count + 1; after++) {
        struct inner_commits commits = cut(sql, after);
        assert_null(commits.hidden);
        assert_int_equal(commits.cut, after && after <= count);
        assert_int_equal(commits.seen, commits.cut ? after : count);
        assert_string_equal(ask("SELECT n FROM t ORDER BY 1"), standing[after]);
    }
}

static const char *const procedures[] = {
    "CREATE TABLE t (n int)",
    "CREATE PROCEDURE step(n int) LANGUAGE plpgsql AS $$ BEGIN INSERT INTO t VALUES (n); commit and chain; "
    "IF NOT FOUND THEN RAISE 'lost ''FOUND'' \\'; END IF; END $$",
    "CREATE PROCEDURE job() LANGUAGE plpgsql AS $$ BEGIN COMMIT; TRUNCATE t; INSERT INTO t VALUES (1); "
    "COMMIT /* here */; SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; INSERT INTO t VALUES (9); ROLLBACK; "
    "CREATE TEMPORARY TABLE scratch (n int) ON COMMIT DROP; CALL step(2); "
    "DO 'BEGIN INSERT INTO t VALUES (3); IF true THEN COMMIT; END IF; END'; "
    "BEGIN INSERT INTO t VALUES (4); EXCEPTION WHEN OTHERS THEN NULL; END; END $$",
    NULL};

static void a_procedure_is_cut_after_each_commit(void **state)
{
    begin(state, procedures);
    check_each_cut("CALL job()", 3);
    check_each_cut("DO $x$ BEGIN FOR i IN 1..3 LOOP INSERT INTO t VALUES (i); COMMIT; END LOOP; "
                   "INSERT INTO t VALUES (4); END $x$ LANGUAGE plpgsql",
                   3);
    assert_int_equal(cut("INSERT INTO t VALUES (1)", 1).seen, 0);
    assert_non_null(
        cut("DO $$ BEGIN EXECUTE 'CREATE PROCEDURE late() LANGUAGE plpgsql AS ''BEGIN COMMIT; END'''; "
            "CALL late(); END $$",
            0)
            .hidden);
    assert_non_null(cut("DO $$ BEGIN INSERT INTO t VALUES (1); COMMIT; RESET ALL; END $$", 0).hidden);
}

static void a_mariadb_procedure_is_cut_after_each_commit(void **state)
{
    begin(
        state,
        SQL("CREATE TABLE t (n int)",
            "CREATE PROCEDURE step(m decimal(9, 0)) MODIFIES SQL DATA COMMENT 'one' INSERT INTO t VALUES (m)",
            "CREATE PROCEDURE job() whole: BEGIN DECLARE CONTINUE HANDLER FOR SQLEXCEPTION BEGIN END; "
            "INSERT INTO t VALUES (1); IF ROW_COUNT() <> 1 THEN LEAVE whole; END IF; "
            "DELETE FROM t WHERE n = 9; CALL step(2); START TRANSACTION; INSERT INTO t VALUES (9); "
            "UPDATE t SET n = CASE WHEN n = 9 THEN TRUNCATE(3.5, 0) ELSE n END; COMMIT; "
            "INSERT INTO t VALUES (4); END whole"));
    check_each_cut("CALL job()", 4);
    check_each_cut("BEGIN NOT ATOMIC FOR i IN 1..4 DO INSERT INTO t VALUES (i); END FOR; END", 4);
    check_each_cut("FOR i IN 1..4 DO SET @n = i; INSERT INTO t VALUES (@n); END FOR", 4);
    RUN("CREATE OR REPLACE FUNCTION f() RETURNS int BEGIN INSERT INTO t VALUES (5); RETURN 1; END");
    assert_non_null(cut("CALL job()", 0).hidden);
}

/* Commands. */

/* The command commits 1, 2, 3 and 4 in turn. */
static void check_each_command_cut(const char *script)
{
    static const char *const standing[] = {"1,2,3,4", "1", "1,2", "1,2,3", "1,2,3,4", "1,2,3,4"};
    for (size_t after = 0; after < COUNT_OF(standing); after++) {
        reset();
        struct sandbox_outcome outcome = command(script, after);
        assert_null(outcome.hidden_commits);
        assert_int_equal(outcome.cut, after && after <= 4);
        assert_int_equal(outcome.commits, outcome.cut ? after : 4);
        assert_string_equal(ask("SELECT n FROM t ORDER BY 1"), standing[after]);
    }
}

#define PSQL "psql -Xq -v ON_ERROR_STOP=1 "
#define ADD(n) "INSERT INTO t VALUES (" #n ");"

static void a_command_is_cut_after_each_commit(void **state)
{
    begin(state, procedures);
    check_each_command_cut("echo 'BEGIN;" ADD(1) "COMMIT AND CHAIN;" ADD(2) "SAVEPOINT s;" ADD(
        9) "ROLLBACK TO s; COMMIT;"
           "BEGIN;" ADD(9) "ROLLBACK;" ADD(3) ADD(4) "' | " PSQL);
    check_each_command_cut(PSQL
                           "-c 'BEGIN;" ADD(1) "COMMIT; BEGIN;" ADD(2) "END;" ADD(3) "COMMIT;" ADD(4) "'");
    check_each_command_cut(PSQL "-c 'CALL job()'");
    check_each_command_cut(PSQL
                           "-c '" ADD(1) "' -c 'CREATE PROCEDURE own() LANGUAGE plpgsql AS $$ BEGIN " ADD(
                               3) "COMMIT; END $$;" ADD(2) "' -c 'DO $$ BEGIN CALL own();" ADD(4) "END $$'");
    check_each_command_cut("echo 1 | " PSQL "-c 'COPY t FROM STDIN' -c 'DO $$ BEGIN " ADD(2) "COMMIT;" ADD(
        3) "END $$' -c '" ADD(4) "'");
}

#define PGBENCH(mode, script) "printf '%s\\n' " script " | pgbench -n -t 1 -M " mode " -f -"

static void a_pipeline_is_cut_after_each_commit(void **state)
{
    begin(state, procedures);
    check_each_command_cut(PGBENCH(
        "extended", "'\\startpipeline' 'BEGIN;" ADD(1) "COMMIT; BEGIN;" ADD(
                        2) "COMMIT;' "
                           "'BEGIN;" ADD(3) "COMMIT;" ADD(4) "' '\\endpipeline' | sed 's/; */;\\n/g'"));
    check_each_command_cut(PGBENCH("prepared", "'CALL job();'"));
}

static void a_function_that_uses_dblink_hides_commits(void **state)
{
    begin(state, SQL("CREATE TABLE t (n int)",
                     "CREATE FUNCTION save() RETURNS void LANGUAGE plpgsql AS "
                     "'BEGIN IF false THEN PERFORM dblink_exec(''DELETE FROM t''); END IF; END'"));
    assert_non_null(cut("SELECT save()", 0).hidden);
    assert_non_null(command(PSQL "-c 'SELECT save()'", 0).hidden_commits);
}

// NOLINTEND(bugprone-suspicious-missing-comma)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_POSTGRES(a_procedure_is_cut_after_each_commit),
        ON(MARIADB_ODBC, a_mariadb_procedure_is_cut_after_each_commit),
        ON_NATIVE(a_command_is_cut_after_each_commit),
        ON(SHARED, a_pipeline_is_cut_after_each_commit),
        ON(SHARED, a_function_that_uses_dblink_hides_commits),
    };
    connectors_start();
    return close_servers(cmocka_run_group_tests(tests, NULL, NULL));
}
