/* What may be sent to a warehouse. Each refused statement would write outside the scratch schemas on some
 * engine. */
#include "connectors/warehouse/guard.h"
#include "connectors/warehouse/names.h"
#include "tests/support/unit.h"

static const struct dialect standard = {.name_quote = '"'},
                            mariadb = {.name_quote = '`', .syntax = MARIADB_SYNTAX};
static const struct guard_rules lake = {&standard},
                                server = {&mariadb, .has_transactions = true, .writes_spread = true};

static void expect_each(const struct guard_rules *rules, const char *const *statements, int status)
{
    for (; *statements; statements++) {
        struct arena arena = {0};
        struct statement_footprint footprint;
        struct error err = {0};
        if (guard_check(rules, *statements, &arena, &footprint, &err) != status)
            fail_msg("%s: %s", *statements, status ? "it was let through" : err.message);
        arena_free(&arena);
    }
}

#define ALLOWS(rules, ...) expect_each(rules, (const char *const[]){__VA_ARGS__, NULL}, 0)
#define REFUSES(rules, ...) expect_each(rules, (const char *const[]){__VA_ARGS__, NULL}, -1)

TEST(ordinary_jobs_pass)
{
    for (int on_server = 0; on_server < 2; on_server++)
        ALLOWS(on_server ? &server : &lake,
               "SELECT * FROM prod.sales s WHERE s.note = 'DELETE FROM prod.sales'",
               "INSERT INTO totals (day, n) SELECT s.day, replace(s.n, 'a', 'b') FROM prod.sales s -- INTO "
               "prod.t",
               "INSERT INTO lockstep_scratch_core.totals VALUES (1);", "DELETE FROM lockstep_scratch.totals",
               "UPDATE totals SET n = (SELECT max(p.n) FROM prod.sales p) WHERE totals.id IN (SELECT id FROM "
               "prod.ids)",
               "MERGE INTO totals t USING prod.sales s ON t.id = s.id WHEN MATCHED AND (s.gone) THEN DELETE "
               "WHEN MATCHED THEN UPDATE SET n = s.n WHEN NOT MATCHED THEN INSERT (id) VALUES (s.id)",
               "CREATE TABLE IF NOT EXISTS shops (location varchar(9), path int) WITH (partitioning = "
               "ARRAY['location'])",
               "CREATE OR REPLACE TABLE copy AS SELECT * FROM prod.sales WHERE location = 'x'",
               "DROP TABLE IF EXISTS a",
               "CREATE VIEW v AS SELECT extract(year FROM s.day), s.a, s.b FROM sales s JOIN shops p ON "
               "f(p.id, s.id)",
               "ALTER TABLE draft RENAME TO totals", "TRUNCATE TABLE totals",
               "CREATE SCHEMA lockstep_scratch_raw",
               "WITH x AS (SELECT 1) SELECT merge(sketch), x.update FROM x");
    ALLOWS(&lake, "CREATE VIEW v AS SELECT * FROM prod.sales", "ALTER TABLE totals EXECUTE optimize",
           "UPDATE totals SET n = p.n FROM prod.sales p WHERE p.id = totals.id",
           "INSERT OVERWRITE TABLE totals SELECT 1");
    ALLOWS(
        &server, "BEGIN", "START TRANSACTION", "COMMIT", "SET @a = (SELECT 1), @b = 2", "SELECT 1 INTO @a",
        "UPDATE totals t JOIN sales s ON coalesce(t.id, s.id) = s.id SET t.n = s.n",
        "DELETE t FROM totals t JOIN (SELECT id FROM prod.gone) g ON g.id = t.id",
        "INSERT INTO totals VALUES (1) ON DUPLICATE KEY UPDATE n = VALUES(n)", "REPLACE totals VALUES (1)",
        "SELECT facts->>'$.name' AS procedure FROM sales",
        "CREATE TABLE t (a int REFERENCES shops (id) ON DELETE CASCADE ON UPDATE CASCADE) ENGINE = InnoDB");
}

TEST(no_way_to_name_a_table_outside_passes)
{
    for (int on_server = 0; on_server < 2; on_server++)
        REFUSES(
            on_server ? &server : &lake, "INSERT INTO prod.t VALUES (1)", "insert /* */ prod . t VALUES (1)",
            "INSERT INTO `prod`.`t` VALUES (1)", "INSERT INTO `project.prod.t` VALUES (1)",
            "INSERT INTO my-project.prod.t VALUES (1)", "INSERT INTO prod..t VALUES (1)",
            "INSERT INTO .t VALUES (1)", "INSERT INTO IDENTIFIER('prod.t') VALUES (1)",
            "INSERT INTO TABLE($name) VALUES (1)", "INSERT INTO lockstep_scratchy.t VALUES (1)",
            "INSERT INTO lockstep_scratch.prod.t VALUES (1)", "INSERT ALL INTO t INTO prod.t SELECT 1",
            "INSERT OVERWRITE DIRECTORY '/data' SELECT 1", "INSERT INTO delta.`/data/t` VALUES (1)",
            "UPDATE prod.t SET n = 1", "DELETE prod.t WHERE true", "DELETE FROM 1prod.t",
            "MERGE prod.t USING t ON true WHEN MATCHED THEN DELETE", "REPLACE INTO prod.t VALUES (1)",
            "WITH x AS (DELETE FROM prod.t RETURNING *) SELECT * FROM x",
            "WITH x AS (SELECT 1) UPDATE prod.t SET n = 1", "SELECT 1 INTO prod.t",
            "SELECT 1 INTO OUTFILE '/tmp/x'", "SELECT 1; DROP TABLE prod.t", "SELECT 1 ->> DROP TABLE prod.t",
            "TRUNCATE prod.t", "DROP TABLE t, prod.t", "DROP SCHEMA prod", "CREATE SCHEMA raw",
            "CREATE SCHEMA other.lockstep_scratch_x", "CREATE TABLE prod.t (a int)",
            "CREATE INDEX i ON prod.t (a)", "ALTER TABLE t RENAME TO prod.t",
            "ALTER TABLE t SWAP WITH prod.t", "RENAME TABLE prod.t TO t", "COMMENT ON SCHEMA prod IS 'x'",
            "CREATE TABLE t (a int REFERENCES prod.t)", "SELECT prod.numbers.nextval",
            "SELECT NEXT VALUE FOR prod.numbers");
    REFUSES(&server, "UPDATE t JOIN prod.t p ON true SET p.n = 1", "UPDATE t, prod.t SET n = 1",
            "UPDATE (t JOIN prod.t p ON f(t.a)) SET p.n = 1",
            "UPDATE t JOIN u ON t.a = u.a, prod.t p SET p.n = 1", "DELETE FROM p USING t, prod.t AS p",
            "DELETE LOW_PRIORITY p FROM t STRAIGHT_JOIN prod.t p", "CREATE VIEW v AS SELECT * FROM t, prod.t",
            "CREATE VIEW v AS (SELECT * FROM prod.t)", "ALTER VIEW v AS SELECT * FROM prod.t",
            "INSERT INTO /*! prod. */ t VALUES (1)");
}

TEST(nothing_may_change_what_a_bare_name_means)
{
    for (int on_server = 0; on_server < 2; on_server++)
        REFUSES(on_server ? &server : &lake, "USE prod", "SET search_path = prod",
                "SET @@dataset_id = 'prod'", "SET @a = 1, sql_mode = 'ANSI'", "SET GLOBAL x = 1",
                "GRANT ALL ON t TO x", "LOAD DATA INFILE 'x' INTO TABLE t",
                "COPY INTO t FROM @stage PURGE = true",
                "CREATE TABLE t (a int) WITH (location = 's3://prod/t')",
                "CREATE TABLE t (a int) WITH (\"external_location\" = 's3://prod/t')",
                "CREATE TABLE t LOCATION '/prod/t'", "CREATE TABLE t USING jdbc OPTIONS (url 'x')",
                "CREATE TABLE t (a int) ENGINE = FEDERATED", "CREATE EXTERNAL TABLE t (a int)",
                "CREATE SCHEMA lockstep_scratch_x WITH (location = 's3://prod')",
                "ALTER TABLE t SET PROPERTIES data_location = 's3://prod'",
                "ALTER TABLE t EXECUTE add_files(a => 'x')",
                "CREATE TRIGGER x AFTER INSERT ON t FOR EACH ROW SET @a = 1",
                "CREATE EVENT e ON SCHEDULE EVERY 1 DAY DO SELECT 1");
    REFUSES(&lake, "START TRANSACTION", "COMMIT");
}

TEST(routines_need_consent)
{
    static const char *const routines[] = {
        "CALL prod.nightly()",
        "SELECT prod.purge(1)",
        "EXECUTE IMMEDIATE 'x'",
        "SELECT * FROM TABLE(pg.system.query(query => 'x'))",
        "SELECT system$abort(1)",
        "CREATE PROCEDURE p() BEGIN DELETE FROM t; END",
        "BEGIN NOT ATOMIC SELECT 1; END",
        "WITH p AS PROCEDURE () RETURNS int AS 'DELETE FROM prod.t' CALL p()",
        NULL};
    struct guard_rules consenting = server;
    consenting.allows_routines = true;
    expect_each(&server, routines, -1);
    expect_each(&consenting, routines, 0);
    REFUSES(&consenting, "CREATE PROCEDURE prod.p() SELECT 1", "DELETE FROM prod.t", "USE prod");
}

TEST(only_names_get_the_real_schema)
{
    struct arena arena = {0};
    assert_string_equal(
        with_real_names(
            &standard,
            "SELECT 'lockstep_scratch' FROM LOCKSTEP_SCRATCH.t, \"lockstep_scratch_a\".u, lockstep_scratchy",
            "run", &arena),
        "SELECT 'lockstep_scratch' FROM run.t, \"run_a\".u, lockstep_scratchy");
    arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ordinary_jobs_pass), cmocka_unit_test(no_way_to_name_a_table_outside_passes),
        cmocka_unit_test(nothing_may_change_what_a_bare_name_means), cmocka_unit_test(routines_need_consent),
        cmocka_unit_test(only_names_get_the_real_schema)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
