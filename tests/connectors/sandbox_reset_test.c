/* A sandbox on PostgreSQL keeps nothing of an earlier history, session or worker. */
#include "tests/support/server_sandbox.h"

#include <signal.h>
#include <sys/wait.h>

ALL_TESTS("slow");

// NOLINTBEGIN(bugprone-suspicious-missing-comma): long statements are split over lines

#define DATABASE "SELECT oid FROM pg_database WHERE datname = current_database()"

static void a_reset_leaves_nothing_of_a_history(void **state)
{
    static const char everything[] =
        "SELECT ctid || t::text FROM t UNION ALL SELECT ctid || c::text FROM child c UNION ALL "
        "SELECT m::text FROM m UNION ALL SELECT nextval('t_id_seq') || '' UNION ALL SELECT l::text FROM log "
        "l "
        "UNION ALL (SELECT (relname, relpages, reltuples)::text FROM pg_class WHERE relnamespace = 2200 AND "
        "relkind = 'r' ORDER BY 1) UNION ALL SELECT attname::text FROM pg_stats WHERE schemaname = 'public' "
        "UNION ALL "
        "SELECT prosrc FROM pg_proc WHERE proname = 'note' UNION ALL SELECT current_setting('work_mem')";
    static const char *const restorable[] = {"INSERT INTO t (x) SELECT 1 FROM generate_series(1, 2000); "
                                             "DELETE FROM child; REFRESH MATERIALIZED VIEW m",
                                             "BEGIN; INSERT INTO child VALUES (1); ROLLBACK",
                                             "TRUNCATE t RESTART IDENTITY CASCADE",
                                             "CREATE TEMPORARY TABLE scratch AS TABLE t; UPDATE t SET x = 0"};
    static const char *const lasting[] = {
        "ANALYZE t",
        "ALTER TABLE t ADD y int",
        "DROP TABLE child",
        "DROP TRIGGER note ON t",
        "CREATE OR REPLACE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END'",
        "DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET work_mem = 999', current_database()); END $$"};
    begin(state,
          SQL("CREATE TABLE t (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, x float8, j json, "
              "twice float8 GENERATED ALWAYS AS (x * 2) STORED)",
              "CREATE TABLE child (id int REFERENCES t)", "CREATE TABLE log (at text, id serial PRIMARY KEY)",
              "INSERT INTO t (x, j) VALUES (0.1 + 1e-16, '{\"a\":  \"\\\\ ''\"}'), (2, NULL), (3, '[]')",
              "UPDATE t SET x = x WHERE id = 1", "INSERT INTO child VALUES (2)",
              "CREATE MATERIALIZED VIEW m AS SELECT x::text FROM t",
              "CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS "
              "'BEGIN INSERT INTO log VALUES (TG_OP); RETURN NULL; END'",
              "CREATE TRIGGER note AFTER INSERT OR TRUNCATE ON t EXECUTE FUNCTION note()"));
    assert_string_equal(ask("SELECT id FROM t"), "2,3,1");
    const char *first = ask(everything), *database = ask(DATABASE);
    for (size_t i = 0; i < COUNT_OF(restorable); i++) {
        RUN(restorable[i]);
        reset();
        assert_string_equal(ask(everything), first);
        assert_string_equal(ask(DATABASE), database);
    }
    for (size_t i = 0; i < COUNT_OF(lasting); i++) {
        reset();
        database = ask(DATABASE);
        RUN(lasting[i]);
        reset();
        assert_string_not_equal(ask(DATABASE), database);
        assert_string_equal(ask(everything), first);
    }
}

static void a_stale_view_stays_stale(void **state)
{
    begin(state,
          SQL("CREATE TABLE t (n int)", "CREATE MATERIALIZED VIEW m AS TABLE t", "INSERT INTO t VALUES (1)"));
    RUN("REFRESH MATERIALIZED VIEW m");
    reset();
    assert_string_equal(ask("SELECT count(*) FROM m"), "0");
}

static void a_session_is_as_new(void **state)
{
    static const char traces[] =
        "SELECT concat(current_setting('search_path'), current_setting('my.mark', true) "
        "IS NULL, to_regclass('scratch'), (SELECT count(*) FROM t))";
    begin(state, SQL("CREATE TABLE t (n int)", "SELECT pg_catalog.set_config('search_path', '', false)"));
    const char *first = ask(traces), *session = ask("SELECT pg_backend_pid()");
    RUN("CREATE TEMPORARY TABLE scratch (n int)", "BEGIN", "INSERT INTO t VALUES (1)",
        "SET search_path = nowhere");
    assert_string_equal(ask(traces), first);
    assert_string_equal(ask("SELECT pg_backend_pid()"), session);
    RUN("DO $$ BEGIN PERFORM set_config('my.mark', '1', false); END $$");
    assert_string_equal(ask(traces), first);
}

static void a_fetch_gives_what_a_cursor_does(void **state)
{
    static const char sql[] =
        "SELECT '' AS \"A\", NULL::int, E'a\"b,\\r\\n' AS t, 0.1::float4, '\\x00ff'::bytea, "
        "true, 'infinity'::timestamptz, '{\"a\": 1}'::jsonb, '\\.' -- the end";
    begin(state, SQL("SELECT"));
    struct connection *sender = open_slot(SLOT_WORK, PURPOSE_SEND);
    struct rows quick, streamed;
    ASSERT_OK(connection_fetch(sender, sql, &arena, &quick, &err));
    ASSERT_OK(connection_fetch_by_cursor(sender, sql, &arena, &streamed, &err));
    connection_close(sender);
    assert_int_equal(quick.width, streamed.width);
    for (size_t i = 0; i < quick.width; i++) {
        assert_string_equal(quick.columns[i].name, streamed.columns[i].name);
        assert_int_equal(quick.columns[i].type, streamed.columns[i].type);
        assert_int_equal(quick.columns[i].float_bytes, streamed.columns[i].float_bytes);
        assert_int_equal(quick.items[0][i].kind, streamed.items[0][i].kind);
        assert_true(text_same(rows_text(&quick, 0, i), rows_text(&streamed, 0, i)));
    }
}

static void a_killed_worker_leaves_nothing(void **state)
{
    struct sandbox_options options = {.timezone = "UTC"};
    char folder[256] = "";
    int ends[2], status;
    begin(state, SQL("CREATE TABLE t (n int)"));
    options.like = sandbox;
    assert_int_equal(pipe(ends), 0);
    pid_t worker = fork();
    if (worker == 0) {
        if (sandbox_open("postgres", &options, &sandbox, &err) != 0)
            _exit(1);
        sandbox->ops->set_clock(sandbox, 11000 * DAY);
        reset();
        const char *host = command("echo $PGHOST", 0).process.output;
        file_write_all(ends[1], host, strlen(host));
        raise(SIGKILL);
    }
    close(ends[1]);
    assert_int_equal(waitpid(worker, &status, 0), worker);
    assert_true(read(ends[0], folder, sizeof folder - 1) > 0);
    close(ends[0]);
    assert_string_equal(ask("SELECT count(*) = 0 AND now() > '2020-01-01' FROM t"), "t");
    end(state);
    assert_false(file_exists(folder));
}

// NOLINTEND(bugprone-suspicious-missing-comma)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_NATIVE(a_reset_leaves_nothing_of_a_history),
        ON(SHARED, a_stale_view_stays_stale),
        ON(SHARED, a_session_is_as_new),
        ON(SHARED, a_fetch_gives_what_a_cursor_does),
        ON(PRIVATE, a_killed_worker_leaves_nothing),
    };
    connectors_start();
    return close_servers(cmocka_run_group_tests(tests, NULL, NULL));
}
