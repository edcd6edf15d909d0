/* What the test core relies on in a sandbox, on each server. A test skips where its server is not running. */
#include "tests/support/unit.h"

#include "common/os/clock.h"
#include "connectors/sandbox.h"

#include <signal.h>
#include <sys/wait.h>

ALL_TESTS("very_slow");

// NOLINTBEGIN(bugprone-suspicious-missing-comma): long statements are split over lines

enum server { PRIVATE, SHARED, POSTGRES_ODBC, MARIADB_ODBC, SQLITE_ODBC, SERVER_COUNT };

static struct arena arena;
static struct error err;
static struct sandbox *first_private, *sandbox;
static const char *addresses[SERVER_COUNT], *sqlite_file;
static enum server server;

#define ASSERT_OK(call)                                                                                      \
    do {                                                                                                     \
        if ((call) != 0)                                                                                     \
            fail_msg("%s\n%s", err.message, err.detail);                                                     \
    } while (0)

static void shell(const char *script)
{
    struct process_result result;
    struct process_spec spec = {.arguments = (const char *[]){"/bin/sh", "-c", script, NULL}};
    ASSERT_OK(process_run(&spec, MINUTE, &arena, &result, &err));
    if (result.status != 0)
        fail_msg("%s", result.output);
}

/* NULL if that server is not there. The shared server's user is no superuser. */
static const char *make_address(void)
{
    const char *postgres = getenv("TEST_PG_SOCKET"), *mariadb = getenv("TEST_MARIADB_SOCKET");
    const char *name = arena_printf(&arena, "sandbox_test_%ld_%d", (long)getpid(), server);
    if (server >= POSTGRES_ODBC && !connector_for("odbc:")->connect)
        return NULL;
    if (!(server == MARIADB_ODBC ? mariadb : postgres))
        return NULL;
    if (server == SHARED || server == POSTGRES_ODBC)
        shell(arena_printf(&arena,
                           "psql -X -h \"$TEST_PG_SOCKET\" -p 5432 -U postgres -d postgres "
                           "-c 'CREATE ROLE %s LOGIN CREATEDB' -c 'CREATE DATABASE %s OWNER %s'",
                           name, name, name));
    switch (server) {
    case SHARED:
        return arena_printf(&arena, "postgresql://%s@/%s?host=%s&port=5432", name, name, postgres);
    case POSTGRES_ODBC:
        return arena_printf(
            &arena, "odbc:Driver=PostgreSQL Unicode;Servername=%s;Port=5432;Database=%s;Uid=%s;CommLog=0",
            postgres, name, name);
    case MARIADB_ODBC:
        shell(arena_printf(
            &arena, "mariadb --no-defaults -S \"$TEST_MARIADB_SOCKET\" -u root -e 'CREATE DATABASE %s'",
            name));
        return arena_printf(&arena, "odbc:Driver=MariaDB Unicode;Socket=%s;User=root;Database=%s", mariadb,
                            name);
    case SQLITE_ODBC:
        sqlite_file = path_join(&arena, folder_temporary(), name);
        return arena_printf(&arena, "odbc:Driver=SQLite3;Database=%s", sqlite_file);
    default:
        return "postgres";
    }
}

static struct connection *open_slot(enum sandbox_slot slot, enum connection_purpose purpose)
{
    struct connection *connection;
    ASSERT_OK(sandbox->ops->connect(sandbox, slot, purpose, &connection, &err));
    return connection;
}

static void run_in(enum sandbox_slot slot, const char *const *statements)
{
    struct connection *job = open_slot(slot, PURPOSE_JOB);
    for (; *statements; statements++)
        ASSERT_OK(connection_execute(job, *statements, &err));
    connection_close(job);
}

#define SQL(...) ((const char *const[]){__VA_ARGS__, NULL})
#define RUN(...) run_in(SLOT_WORK, SQL(__VA_ARGS__))

static void reset(void)
{
    ASSERT_OK(sandbox->ops->copy(sandbox, SLOT_FRESH, SLOT_WORK, &err));
}

/* Each test has a sandbox of its own. The private ones are siblings, to spare initdb. */
static void begin(void **state, const char *const *setup)
{
    struct sandbox_options options = {.timezone = "UTC"};
    server = *(const enum server *)*state;
    if (!addresses[server] && !(addresses[server] = make_address()))
        skip();
    if (server == PRIVATE && !first_private)
        ASSERT_OK(sandbox_open("postgres", &options, &first_private, &err));
    options.like = server == PRIVATE ? first_private : NULL;
    ASSERT_OK(sandbox_open(addresses[server], &options, &sandbox, &err));
    run_in(sandbox->ops->copy ? SLOT_FRESH : SLOT_WORK, setup);
    if (sandbox->ops->copy)
        reset();
}

static int end(void **state)
{
    (void)state;
    int status = sandbox && sandbox->ops->clear ? sandbox->ops->clear(sandbox, SLOT_WORK, &err) : 0;
    sandbox_close(sandbox);
    sandbox = NULL;
    return status;
}

/* The first column, with commas between the rows. */
static const char *read_by(struct connection *connection, const char *sql)
{
    struct rows rows;
    struct strings cells = {0};
    ASSERT_OK(connection_fetch(connection, sql, &arena, &rows, &err));
    for (size_t i = 0; i < rows.count; i++)
        LIST_ADD(&arena, &cells, rows_text(&rows, i, 0) ? rows_text(&rows, i, 0) : "NULL");
    return strings_join(&arena, &cells, ",");
}

static const char *ask(const char *sql)
{
    struct connection *connection = open_slot(SLOT_WORK, PURPOSE_SEND);
    const char *answer = read_by(connection, sql);
    connection_close(connection);
    return answer;
}

static struct strings listed(const char *const *texts)
{
    struct strings list = {0};
    for (; *texts; texts++)
        LIST_ADD(&arena, &list, *texts);
    return list;
}

/* Loading, and whose error it is. */

static const char *const tables[] = {
    "CREATE TABLE kinds (id int PRIMARY KEY)",
    "CREATE TABLE source (id int PRIMARY KEY, kind int, n int CHECK (n >= 0), FOREIGN KEY (kind) REFERENCES "
    "kinds (id))",
    "CREATE TABLE kept (n int PRIMARY KEY)",
    "CREATE TABLE notes (id int, FOREIGN KEY (id) REFERENCES source (id))",
    "INSERT INTO kinds VALUES (1)",
    NULL};

static void add_trigger(void)
{
    if (server == MARIADB_ODBC || server == SQLITE_ODBC)
        RUN("CREATE TRIGGER keep AFTER INSERT ON source FOR EACH ROW BEGIN INSERT INTO kept VALUES (NEW.n); "
            "END");
    else
        RUN("CREATE FUNCTION keep() RETURNS trigger LANGUAGE plpgsql AS "
            "'BEGIN INSERT INTO kept VALUES (NEW.n); RETURN NULL; END'",
            "CREATE TRIGGER keep AFTER INSERT ON source FOR EACH ROW EXECUTE FUNCTION keep()");
}

static void a_load_sets_nothing_off(void **state)
{
    begin(state, tables);
    add_trigger();
    RUN("INSERT INTO source VALUES (1, 1, 1)", "INSERT INTO notes VALUES (1)");
    struct connection *loader = open_slot(SLOT_WORK, PURPOSE_LOAD);
    struct strings good = listed(SQL("DELETE FROM source", "INSERT INTO source VALUES (2, 9, 1), (3, 9, 1)"));
    struct strings bad = listed(SQL("DELETE FROM source", "INSERT INTO source VALUES (4, 1, 4), (4, 1, 4)"));
    ASSERT_OK(connection_execute_all(loader, &good, &err));
    assert_int_equal(connection_execute_all(loader, &bad, &err), -1);
    assert_string_equal(ask("SELECT id FROM source ORDER BY 1"), "2,3");
    RUN("INSERT INTO source VALUES (5, 1, 5)");
    assert_string_equal(ask("SELECT n FROM kept ORDER BY 1"), "1,5");
    ASSERT_OK(connection_execute_all(loader, &good, &err));
    connection_close(loader);
}

static void a_load_reads_instants_as_they_were_printed(void **state)
{
    begin(state, SQL("CREATE TABLE t (id int AUTO_INCREMENT PRIMARY KEY, at timestamp NULL)"));
    struct connection *loader = open_slot(SLOT_WORK, PURPOSE_LOAD);
    struct strings rows = listed(SQL("INSERT INTO t VALUES (0, '2025-03-01 10:00:00')"));
    ASSERT_OK(connection_execute_all(loader, &rows, &err));
    connection_close(loader);
    assert_string_equal(ask("SELECT at FROM t WHERE id = 0"), "2025-03-01 10:00:00");
}

static enum connection_failure failure_of(const char *const *sources, const char *const *statements)
{
    struct connection *sender = open_slot(SLOT_WORK, PURPOSE_SEND);
    struct strings list = listed(statements);
    sender->sources = listed(sources);
    assert_int_equal(list.count == 1 ? connection_execute(sender, *statements, &err)
                                     : connection_execute_all(sender, &list, &err),
                     -1);
    enum connection_failure failure = sender->failure;
    assert_false(sender->ops->in_transaction(sender));
    connection_close(sender);
    return failure;
}

#define REFUSED(...) assert_int_equal(failure_of(SQL("source"), SQL(__VA_ARGS__)), FAILURE_CONSTRAINT)
#define FAULTY(...) assert_int_equal(failure_of(SQL("source"), SQL(__VA_ARGS__)), FAILURE_STATEMENT)

static void only_a_source_refuses(void **state)
{
    begin(state, tables);
    add_trigger();
    RUN("INSERT INTO source VALUES (1, 1, 1)", "INSERT INTO notes VALUES (1)");
    REFUSED("INSERT INTO source VALUES (1, 1, 2)");
    REFUSED("INSERT INTO source VALUES (2, 1, -1)");
    REFUSED("INSERT INTO source VALUES (2, 1, 2)", "INSERT INTO source VALUES (2, 1, 3)");
    FAULTY("INSERT INTO source VALUES (2, 1, 1)");
    FAULTY("INSERT INTO source VALUES (2, 1, 2)", "INSERT INTO source VALUES (3, 1, 2)");
    if (server != SQLITE_ODBC) {
        REFUSED("INSERT INTO source VALUES (2, 9, 2)");
        REFUSED("INSERT INTO source VALUES (2, 1, 99999999999)");
        FAULTY("DELETE FROM source");
        assert_int_equal(failure_of(SQL("source", "notes"), SQL("DELETE FROM source")), FAILURE_CONSTRAINT);
    }
    assert_string_equal(ask("SELECT id FROM source"), "1");
    RUN("INSERT INTO source VALUES (7, 1, 7)");
    assert_string_equal(ask("SELECT n FROM kept ORDER BY 1"), "1,7");
}

static void rules_cascades_and_deferred_keys_are_told_apart(void **state)
{
    begin(state, SQL("CREATE TABLE source (id int PRIMARY KEY, n int, at text, "
                     "code int UNIQUE DEFERRABLE INITIALLY DEFERRED)",
                     "CREATE TABLE kept (n int)",
                     "CREATE TABLE notes (id int NOT NULL REFERENCES source ON DELETE SET NULL)",
                     "CREATE TABLE later (id int REFERENCES source DEFERRABLE INITIALLY DEFERRED)",
                     "CREATE RULE keep AS ON INSERT TO source DO ALSO INSERT INTO kept VALUES (10 / NEW.n)",
                     "INSERT INTO source VALUES (1, 1, 'a', 1), (2, 2, 'b', 2)",
                     "INSERT INTO notes VALUES (1)", "INSERT INTO later VALUES (2)"));
    FAULTY("INSERT INTO source VALUES (3, 0)");
    REFUSED("INSERT INTO source (id, n) VALUES ('three', 1)");
    FAULTY("DELETE FROM source WHERE id = 1");
    FAULTY("DELETE FROM source WHERE id = 2", "INSERT INTO source VALUES (4, 1)");
    REFUSED("INSERT INTO source VALUES (3, 1, 'c', 1)", "INSERT INTO source VALUES (4, 1)");
    REFUSED("INSERT INTO source VALUES (3, 1, 'c', 1)");
    /* A trigger in C, whose error has no context. */
    RUN("CREATE TRIGGER words BEFORE UPDATE ON source FOR EACH ROW "
        "EXECUTE FUNCTION tsvector_update_trigger(at, 'pg_catalog.simple', at)");
    FAULTY("UPDATE source SET n = 5");
}

static void a_partition_refuses_for_its_source(void **state)
{
    begin(state, SQL("CREATE TABLE source (id int PRIMARY KEY) PARTITION BY RANGE (id)",
                     "CREATE TABLE low PARTITION OF source FOR VALUES FROM (0) TO (10)",
                     "INSERT INTO source VALUES (1)"));
    REFUSED("INSERT INTO source VALUES (1)");
    REFUSED("INSERT INTO source VALUES (11)");
}

static void written_rows_are_counted(void **state)
{
    begin(state, tables);
    add_trigger();
    struct connection *sender = open_slot(SLOT_WORK, PURPOSE_SEND);
    ASSERT_OK(connection_execute(sender, "INSERT INTO source VALUES (1, 1, 1), (2, 1, 2)", &err));
    assert_int_equal(sender->rows_written, 2);
    ASSERT_OK(connection_execute(sender, "UPDATE source SET n = 3 WHERE id = 9", &err));
    assert_int_equal(sender->rows_written, 0);
    ASSERT_OK(connection_execute(sender, "DELETE FROM source WHERE id = 1", &err));
    assert_int_equal(sender->rows_written, 1);
    connection_close(sender);
}

static void reading_is_sure_or_perhaps(void **state)
{
    begin(state, SQL("CREATE TABLE t (n int)", "CREATE TABLE u (n int)", "CREATE VIEW v AS TABLE t",
                     "CREATE FUNCTION f() RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN 1; END'"));
    struct connection *sender = open_slot(SLOT_WORK, PURPOSE_SEND);
    struct table table;
    ASSERT_OK(connection_describe(sender, "t", &arena, &table, &err));
    assert_int_equal(sender->ops->may_read(sender, "TABLE v", &table, &err), READS_SURELY);
    assert_int_equal(sender->ops->may_read(sender, "TABLE u", &table, &err), READS_NOT);
    assert_int_equal(sender->ops->may_read(sender, "SELECT f()", &table, &err), READS_PERHAPS);
    assert_int_equal(
        sender->ops->may_read(sender, "SELECT query_to_xml('TABLE t', true, true, '')", &table, &err),
        READS_PERHAPS);
    assert_int_equal(sender->ops->may_read(sender, "TABLE missing", &table, &err), -1);
    assert_false(sender->ops->in_transaction(sender));
    ASSERT_OK(connection_execute(sender, "INSERT INTO t VALUES (1)", &err));
    connection_close(sender);
}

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

static struct sandbox_outcome command(const char *script, size_t cut_after)
{
    struct sandbox_outcome outcome;
    struct sandbox_command run = {.process = {.arguments = (const char *[]){"/bin/sh", "-c", script, NULL}},
                                  .timeout = MINUTE,
                                  .cut_after_commit = cut_after};
    ASSERT_OK(sandbox->ops->run_command(sandbox, SLOT_WORK, &run, &arena, &outcome, &err));
    if (!outcome.cut && (outcome.process.status != 0 || outcome.process.timed_out))
        fail_msg("%s", outcome.process.output);
    return outcome;
}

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

/* Resets and sessions. */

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

/* The clock, and workers. */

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

static enum server servers[] = {PRIVATE, SHARED, POSTGRES_ODBC, MARIADB_ODBC, SQLITE_ODBC};

#define ON(where, test)                                                                                      \
    {                                                                                                        \
#test " on " #where, test, NULL, end, &servers[where]                                                \
    }
#define ON_NATIVE(test) ON(PRIVATE, test), ON(SHARED, test)
#define ON_POSTGRES(test) ON_NATIVE(test), ON(POSTGRES_ODBC, test)
#define ON_ALL(test) ON_POSTGRES(test), ON(MARIADB_ODBC, test), ON(SQLITE_ODBC, test)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_ALL(a_load_sets_nothing_off),
        ON(MARIADB_ODBC, a_load_reads_instants_as_they_were_printed),
        ON_ALL(only_a_source_refuses),
        ON_POSTGRES(rules_cascades_and_deferred_keys_are_told_apart),
        ON_NATIVE(a_partition_refuses_for_its_source),
        ON_ALL(written_rows_are_counted),
        ON(SHARED, reading_is_sure_or_perhaps),
        ON_POSTGRES(a_procedure_is_cut_after_each_commit),
        ON(MARIADB_ODBC, a_mariadb_procedure_is_cut_after_each_commit),
        ON_NATIVE(a_command_is_cut_after_each_commit),
        ON(SHARED, a_pipeline_is_cut_after_each_commit),
        ON(SHARED, a_function_that_uses_dblink_hides_commits),
        ON_NATIVE(a_reset_leaves_nothing_of_a_history),
        ON(SHARED, a_stale_view_stays_stale),
        ON(SHARED, a_session_is_as_new),
        ON(SHARED, a_fetch_gives_what_a_cursor_does),
        ON(PRIVATE, timeouts_outlive_jumps_of_the_clock),
        ON(PRIVATE, a_killed_worker_leaves_nothing),
    };
    connectors_start();
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    sandbox_close(first_private);
    if (sqlite_file)
        unlink(sqlite_file);
    arena_free(&arena);
    return failed;
}
