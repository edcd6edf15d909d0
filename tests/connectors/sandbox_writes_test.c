/* Loading and sending rows in a sandbox on each server, and whose error a refusal is. */
#include "tests/support/server_sandbox.h"

ALL_TESTS("slow");

// NOLINTBEGIN(bugprone-suspicious-missing-comma): long statements are split over lines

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

// NOLINTEND(bugprone-suspicious-missing-comma)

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
    };
    connectors_start();
    return close_servers(cmocka_run_group_tests(tests, NULL, NULL));
}
