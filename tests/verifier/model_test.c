/* The model of a project, as built from a real catalog, and the rules for what a step counts as. */
#include "tests/support/sqlite_rig.h"
#include "verifier/test/history/rules.h"
#include "verifier/test/model/values.h"

static struct world world;

static const char *names_of(const struct source *source, const struct indexes *fields)
{
    struct strings names = {0};
    LIST_EACH (index, fields)
        LIST_ADD(&arena, &names, source->fields[*index].name);
    return strings_join(&arena, &names, " ");
}

static const char *key_of(const char *table)
{
    return names_of(source_named(table), &source_named(table)->key);
}

static bool pool_has(const char *column, const char *text)
{
    LIST_EACH (value, &field_named("t", column)->pool)
        if (text_same(value->data, text))
            return true;
    return false;
}

TEST(each_column_is_filled_by_whoever_owns_it)
{
    write_file("t.csv", "id,amount,given\n1,10,x\n");
    open_model(
        "CREATE TABLE t (seq INTEGER PRIMARY KEY, id INT, amount INT, given TEXT DEFAULT 'g',"
        " left_out TEXT DEFAULT 'l', twice INT AS (amount * 2), loaded TEXT, day DATE DEFAULT '2020-01-01')",
        NO_JOB
        "sources: {t: {delivery: versions, key: [id], seed: t.csv, loaded_at: loaded, event_time: day}}");
    assert_int_equal(field_named("t", "seq")->use, FIELD_ENGINE);
    assert_int_equal(field_named("t", "twice")->use, FIELD_ENGINE);
    assert_int_equal(field_named("t", "amount")->use, FIELD_DATA);
    assert_int_equal(field_named("t", "given")->use, FIELD_DATA);
    assert_int_equal(field_named("t", "day")->use, FIELD_DATA);
    assert_int_equal(field_named("t", "left_out")->use, FIELD_DEFAULT);
    assert_int_equal(field_named("t", "loaded")->use, FIELD_STAMP);
}

TEST(a_key_is_declared_or_primary_or_the_whole_row)
{
    open_model("CREATE TABLE own (a INT, b INT, c TEXT UNIQUE, PRIMARY KEY (b, a));"
               "CREATE TABLE named (id INTEGER PRIMARY KEY, code TEXT);"
               "CREATE TABLE log (seq INTEGER PRIMARY KEY, a INT, b INT, loaded TEXT)",
               NO_JOB "sources: {own: {delivery: in_place}, named: {delivery: in_place, key: [CODE]},"
                      " log: {delivery: append, loaded_at: loaded}}");
    assert_string_equal(key_of("own"), "b a");
    assert_string_equal(key_of("named"), "code");
    assert_string_equal(key_of("log"), "a b");
    assert_true(source_named("log")->keyless);
    assert_false(source_named("own")->keyless);
    assert_true(field_named("own", "c")->is_unique);
    assert_false(field_named("own", "a")->is_unique);
}

TEST(a_source_that_does_not_fit_its_table_is_refused)
{
    static const char *const mistakes[][2] = {
        {"{delivery: in_place}", "has no key or primary key"},
        {"{delivery: in_place, key: [idd]}", "no column named idd"},
        {"{delivery: in_place, key: [twice]}", "the generated column twice"},
        {"{delivery: versions, key: [id], batch: id}", "also in its key"},
        {"{delivery: append, loaded_at: day}", "is a date"},
        {"{delivery: append, event_time: note, seed: t.csv}", "\"soon\", is not a date"},
    };
    write_file("t.csv", "id,note\n1,soon\n");
    for (size_t i = 0; i < COUNT_OF(mistakes); i++) {
        assert_int_equal(try_model("CREATE TABLE t (id INT, day DATE, note TEXT, twice INT AS (id * 2))",
                                   arena_printf(&arena, NO_JOB "sources: {t: %s}", mistakes[i][0])),
                         -1);
        if (!strstr(err.message, mistakes[i][1]))
            fail_msg("%s gave: %s", mistakes[i][0], err.message);
    }
}

TEST(links_come_from_foreign_keys_and_references)
{
    open_model(
        "CREATE TABLE kinds (code TEXT PRIMARY KEY); INSERT INTO kinds VALUES ('b'), ('a');"
        "CREATE TABLE shops (id INTEGER PRIMARY KEY); CREATE TABLE people (id INTEGER PRIMARY KEY);"
        "CREATE TABLE t (id INT PRIMARY KEY, shop INT REFERENCES shops, kind TEXT REFERENCES kinds, who INT)",
        NO_JOB "sources: {t: {delivery: in_place, references: {who: people, shop: shops}},"
               " shops: {delivery: in_place}, people: {delivery: in_place}}");
    const struct source *source = source_named("t");
    assert_int_equal(source->links.count, 3);
    LIST_EACH (link, &source->links) {
        const char *column = names_of(source, &link->fields);
        assert_int_equal(link->enforced, !text_same(column, "who"));
        if (text_same(column, "kind")) {
            assert_null(link->parent);
            assert_int_equal(link->choices.count, 2);
            assert_string_equal(link->choices.items[0]->data, "a");
        } else {
            assert_ptr_equal(link->parent, source_named(text_same(column, "who") ? "people" : "shops"));
            assert_string_equal(names_of(link->parent, &link->parent_fields), "id");
        }
    }
    assert_true(field_named("shops", "id")->is_referred);
    assert_int_equal(stage.model->parents_first.items[2], source->index);
}

TEST(times_are_read_and_spelled_as_the_seed_has_them)
{
    /* A type, a value of the seed, the time that it stands for, and its spelling a day later. */
    static const char *const styles[][4] = {
        {"DATE", "2024-02-28", "2024-02-28", "2024-02-29"},
        {"TEXT", "2024-12-31 23:59:59", "2024-12-31 23:59:59", "2025-01-01 23:59:59"},
        {"TEXT", "2025-03-04T10:30:00.250Z", "2025-03-04 10:30:00.25", "2025-03-05T10:30:00.250Z"},
        {"TEXT", "2025-03-04T10:30:00+05:30", "2025-03-04 10:30:00", "2025-03-05T10:30:00+05:30"},
        {"INT", "20250228", "2025-02-28", "20250301"},
        {"INT", "1741084200", "2025-03-04 10:30:00", "1741170600"},
        {"INT", "1741084200123", "2025-03-04 10:30:00.123", "1741170600123"},
        {"INT", "1741084200123456", "2025-03-04 10:30:00.123456", "1741170600123456"},
        {"INT", "1741084200123456000", "2025-03-04 10:30:00.123456", "1741170600123456000"},
        {"INT", "7", "1970-01-08", "8"},
    };
    for (size_t i = 0; i < COUNT_OF(styles); i++) {
        int64_t time;
        write_file("t.csv", arena_printf(&arena, "at\n%s\n", styles[i][1]));
        open_model(arena_printf(&arena, "CREATE TABLE t (at %s)", styles[i][0]),
                   NO_JOB "sources: {t: {delivery: append, event_time: at, seed: t.csv}}");
        const struct source *source = source_named("t");
        assert_true(row_event_time(source, source->seed.items[0], &time));
        assert_int_equal(time, instant_of(styles[i][2]));
        assert_string_equal(time_spell(&arena, source_time_style(source), time).data, styles[i][1]);
        assert_string_equal(time_spell(&arena, source_time_style(source), time + DAY).data, styles[i][3]);
    }
}

TEST(an_instant_is_the_same_in_any_zone_and_its_day_is_the_projects)
{
    write_file("t.csv", "at\n2025-03-04T20:00:00Z\n");
    open_model("CREATE TABLE t (at TEXT)",
               NO_JOB "timezone: Asia/Tokyo\nsources: {t: {delivery: append, event_time: at, seed: t.csv}}");
    const struct source *source = source_named("t");
    const struct value *in_tokyo = row_of("t", "2025-03-05T05:00:00+09:00");
    assert_true(rows_agree(source, &source->key, source->seed.items[0], in_tokyo));
    assert_int_equal(row_key_hash(source, source->seed.items[0]), row_key_hash(source, in_tokyo));
    assert_false(rows_agree(source, &source->key, in_tokyo, row_of("t", "2025-03-05T05:00:00Z")));
    assert_int_equal(time_local_day(stage.model, source_time_style(source), source->seed_newest),
                     instant_of("2025-03-05"));
    assert_int_equal(source->present, instant_of("2025-03-20T00:05:00+09:00"));
}

TEST(relative_dates_end_today_and_keep_their_distances)
{
    write_file("t.csv", "day,due\n2020-01-01,2020-01-31\n2020-01-11,\n");
    open_model("CREATE TABLE t (day DATE, due DATE)",
               NO_JOB "sources: {t: {delivery: append, event_time: day, seed: t.csv, seed_dates: relative}}");
    const struct row_list *seed = &source_named("t")->seed;
    assert_string_equal(seed->items[0][0].data, "2025-03-10");
    assert_string_equal(seed->items[0][1].data, "2025-04-09");
    assert_string_equal(seed->items[1][0].data, TODAY);
    assert_int_equal(seed->items[1][1].kind, VALUE_NULL);
}

TEST(a_pool_has_both_sides_of_what_the_sql_compares)
{
    write_file("t.csv", "amount,status\n10,open\n20,open\n");
    open_model("CREATE TABLE t (amount INT, status TEXT)",
               "incremental: {result: SELECT 1}\n"
               "rebuild: {result: SELECT count(*) FROM t WHERE amount > 100 AND status = 'paid'}\n"
               "sources: {t: {delivery: append, seed: t.csv}}");
    assert_true(pool_has("amount", "10") && pool_has("amount", "20"));
    assert_true(pool_has("amount", "99") && pool_has("amount", "100") && pool_has("amount", "101"));
    assert_true(pool_has("status", "open") && pool_has("status", "paid"));
}

TEST(a_columns_length_counts_characters)
{
    /* The first takes six cells of a terminal. The second has a combining accent, and takes three. */
    write_file("t.csv", "city\n\xef\xbd\x9a\n");
    open_model("CREATE TABLE t (city VARCHAR(3))",
               "incremental: {result: SELECT 1}\n"
               "rebuild: {result: \"SELECT 1 FROM t WHERE city = '名古屋' OR city = 'abe\xcc\x81'\"}\n"
               "sources: {t: {delivery: append, seed: t.csv}}");
    assert_true(pool_has("city", "名古屋"));
    assert_false(pool_has("city", "abe\xcc\x81"));
}

/* SQLite holds no column to its size, so it is asked to measure. */
static void assert_fits(const char *condition, const struct value *value)
{
    if (!text_same(ask(arena_printf(&arena, "SELECT %s FROM (SELECT '%s' AS v)", condition, value->data)),
                   "1"))
        fail_msg("%s is not so for %s", condition, value->data);
}

TEST(made_up_values_fit_their_columns)
{
    static const char *const columns[][2] = {
        {"code", "length(v) <= 2"},
        {"city", "length(v) <= 2"},
        {"shelf", "length(v) <= 2"},
        {"unseen", "length(v) <= 1"},
        {"price", "v + 0 >= 0 AND round(v, 1) = v + 0"},
        {"count", "v + 0 >= 0 AND round(v) = v + 0"},
        {"day", "date(v) = v"},
    };
    write_file(
        "t.csv",
        "code,city,shelf,price,count,day\nDE,東京,A9,99.9,3,2025-01-31\nFR,大阪,A1,0.5,1,2025-02-01\n");
    open_model(
        "CREATE TABLE t (code CHAR(2), city VARCHAR(2), shelf CHAR(2), unseen CHAR(1), price DECIMAL(3,1),"
        " count INT, day DATE)",
        NO_JOB "sources: {t: {delivery: append, seed: t.csv}}");
    struct random random = {1};
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        const struct field *field = field_named("t", columns[i][0]);
        assert_true(field->pool.count > 1);
        for (size_t serial = 1; serial <= 100; serial++) {
            struct value any = values_any(&arena, field, &random),
                         fresh = values_fresh(&arena, field, serial);
            assert_fits(columns[i][1], &any);
            if (field->type == TYPE_TEXT) /* a fresh number has to be above the seed's, whatever the room */
                assert_fits(columns[i][1], &fresh);
        }
    }
}

TEST(a_source_gets_the_hazards_that_its_delivery_can_express)
{
    static const char *const sources[][2] = {
        {"delivery: append", "insert together late tie null replay volume"},
        {"delivery: append, also: [rekey, reorder], never: [tie, late]",
         "insert together null replay volume reorder"},
        {"delivery: versions, key: [id]", "insert correct move together late tie null replay volume"},
        {"delivery: versions, key: [id], deleted: n",
         "insert correct move together delete late tie null replay volume"},
        {"delivery: signed, weight: n, also: [resnapshot]",
         "insert correct move together delete late tie null replay volume"},
        {"delivery: in_place, key: [id], also: [reorder, rekey], never: [move]",
         "insert correct together delete late tie null replay volume rekey"},
    };
    for (size_t i = 0; i < COUNT_OF(sources); i++) {
        open_model("CREATE TABLE t (id INT, n INT)",
                   arena_printf(&arena, NO_JOB "sources: {t: {%s}}", sources[i][0]));
        assert_string_equal(hazard_words(source_named("t")->allowed), sources[i][1]);
    }
}

TEST(columns_can_leave_no_room_for_a_hazard)
{
    open_model("CREATE TABLE t (id INT NOT NULL PRIMARY KEY)", NO_JOB "sources: {t: {delivery: in_place}}");
    assert_string_equal(hazard_words(model_possible_hazards(stage.model)), "insert delete tie replay volume");
    assert_string_equal(source_obstacle(source_named("t"), HAZARD_NULL),
                        "no column that the sender fills can be NULL");
    assert_string_equal(source_obstacle(source_named("t"), HAZARD_FUTURE), "no source has an event_time");

    write_file("job.sql", "SELECT date('now')");
    open_model("CREATE TABLE t (id INT NOT NULL PRIMARY KEY, day DATE, n INT)",
               "incremental: {run: job.sql, result: SELECT 1}\nrebuild: {result: SELECT 1}\nnever: [crash]\n"
               "sources: {t: {delivery: in_place, event_time: day}}");
    assert_string_equal(hazard_words(model_possible_hazards(stage.model) & ~ONLY(MOVE)),
                        "insert correct delete late tie null replay rerun time volume");
}

/* The hazards of a step, or why it cannot happen. */
static const char *assess(struct step step)
{
    const char *obstacle = rules_assess_change(&world, &step);
    return obstacle ? obstacle : hazard_words(step.hazards);
}

static void take(struct step step)
{
    assert_null(rules_assess_change(&world, &step));
    world_apply(&world, &step);
}

#define ASSERT_COUNTS_AS(step, expected) assert_string_equal(assess(step), expected)

/* Two shops, and sales on the 10th and the 15th. `more` goes on the declaration of the sales. */
static void start_sales(const char *more)
{
    write_file("job.sql", "SELECT 1");
    open_stage(
        "CREATE TABLE shops (id INT PRIMARY KEY, name TEXT);"
        "CREATE TABLE t (id INT PRIMARY KEY, day DATE, amount INT, shop INT REFERENCES shops)",
        arena_printf(
            &arena,
            "incremental: {run: job.sql, result: SELECT 2 - 1 AS n}\nrebuild: {result: SELECT 1 AS n}\n"
            "sources: {shops: {delivery: in_place}, t: {delivery: in_place, event_time: day, %s}}",
            more));
    world_start(&world, stage.model, (struct hazard_limits){0}, &arena);
    take(seeding("shops", "1, north"));
    take(seeding("shops", "2, south"));
    take(seeding("t", "1, 2025-03-10, 10, 1"));
    take(seeding("t", "2, 2025-03-15, 20, 1"));
    world.job = JOB_UP_TO_DATE;
}

TEST(a_step_counts_as_what_it_does)
{
    start_sales("also: [future, rekey, resurrect]");
    ASSERT_COUNTS_AS(inserting("t", "3, 2025-03-16, 5, 1"), "insert");
    ASSERT_COUNTS_AS(inserting("t", "3, 2025-03-15, 5, 1"), "insert tie");
    ASSERT_COUNTS_AS(inserting("t", "3, 2025-03-14, NULL, 1"), "insert late null");
    ASSERT_COUNTS_AS(inserting("t", "3, 2025-03-10, 10, 1"), "insert late tie");
    ASSERT_COUNTS_AS(inserting("t", "3, " TODAY ", 5, 1"), "insert");
    ASSERT_COUNTS_AS(inserting("t", "3, 2025-03-21, 5, 1"), "insert future");
    ASSERT_COUNTS_AS(updating("t", "1", "amount=11"), "correct");
    ASSERT_COUNTS_AS(updating("t", "1", "amount=NULL"), "correct null");
    ASSERT_COUNTS_AS(updating("t", "1", "day=2025-03-11"), "move");
    ASSERT_COUNTS_AS(updating("t", "1", "amount=11, shop=2"), "correct move");
    ASSERT_COUNTS_AS(updating("t", "1", "id=9"), "rekey");
    ASSERT_COUNTS_AS(deleting("t", "1"), "delete");
    take(deleting("t", "1"));
    ASSERT_COUNTS_AS(inserting("t", "1, 2025-03-16, 5, 1"), "resurrect");
    ASSERT_COUNTS_AS(updating("t", "2", "id=1"), "the new key has been used");
}

TEST(what_no_sender_could_do_cannot_happen)
{
    start_sales("");
    ASSERT_COUNTS_AS(inserting("t", "1, 2025-03-16, 5, 1"), "a live row has that key already");
    ASSERT_COUNTS_AS(updating("t", "1", "amount=10.0"), "the row has those values already");
    ASSERT_COUNTS_AS(deleting("t", "7"), "no live row has that key");
    ASSERT_COUNTS_AS(deleting("shops", "1"), "another row refers to it by a foreign key");
    ASSERT_COUNTS_AS(deleting("shops", "2"), "delete");
    ASSERT_COUNTS_AS(inserting("t", "3, 2025-03-21, 5, 1"), RULED_OUT);
}

TEST(joined_rows_change_together_until_the_job_has_run)
{
    start_sales("");
    take(updating("shops", "1", "name=east"));
    ASSERT_COUNTS_AS(updating("t", "1", "amount=11"), "correct together");
    ASSERT_COUNTS_AS(inserting("t", "3, 2025-03-16, 5, 2"), "insert");
    world_job_caught_up(&world);
    ASSERT_COUNTS_AS(updating("t", "1", "amount=11"), "correct");
}

TEST(never_holds_whatever_the_step_is_called)
{
    start_sales("never: [late, tie]");
    ASSERT_COUNTS_AS(inserting("t", "3, 2025-03-14, 5, 1"), RULED_OUT);
    ASSERT_COUNTS_AS(updating("t", "1", "day=2025-03-14"), RULED_OUT);
    ASSERT_COUNTS_AS(updating("t", "1", "day=2025-03-15"), RULED_OUT);
    ASSERT_COUNTS_AS(updating("t", "1", "day=2025-03-16"), "move");
    world.limits.withheld = ONLY(CORRECT);
    ASSERT_COUNTS_AS(updating("t", "1", "amount=11"), RULED_OUT);
}

TEST(within_counts_back_from_the_newest_event_or_the_clock)
{
    start_sales("within: {late: 3d, correct: 5d, delete: 4d}");
    ASSERT_COUNTS_AS(inserting("t", "3, 2025-03-12, 5, 1"), "insert late");
    ASSERT_COUNTS_AS(inserting("t", "3, 2025-03-11, 5, 1"), RULED_OUT);
    ASSERT_COUNTS_AS(updating("t", "1", "amount=11"), "correct");
    ASSERT_COUNTS_AS(deleting("t", "1"), RULED_OUT);
    world.passed = DAY;
    ASSERT_COUNTS_AS(inserting("t", "3, 2025-03-18, 5, 1"), "insert late");
    ASSERT_COUNTS_AS(inserting("t", "3, 2025-03-17, 5, 1"), RULED_OUT);
    ASSERT_COUNTS_AS(updating("t", "2", "amount=21"), RULED_OUT);
}

TEST(a_change_stays_within_its_bound_until_the_job_has_seen_it)
{
    start_sales("within: {late: 3d}");
    take(inserting("t", "3, 2025-03-13, 5, 1"));
    ASSERT_COUNTS_AS(inserting("t", "4, 2025-03-16, 5, 1"), "insert");
    ASSERT_COUNTS_AS(inserting("t", "4, 2025-03-17, 5, 1"), RULED_OUT);
    assert_int_equal(rules_hazards_of_wait(&world, HOUR), ONLY(OUTAGE));
    world_job_caught_up(&world);
    ASSERT_COUNTS_AS(inserting("t", "4, 2025-03-17, 5, 1"), "insert");
    assert_int_equal(rules_hazards_of_wait(&world, DAY), ONLY(TIME));
    assert_int_equal(rules_hazards_of_wait(&world, DAY + SECOND), ONLY(OUTAGE));
}

/* Returns the number of a batch that holds just this row. */
static size_t record_batch(const char *cells)
{
    const struct value *row = row_of("t", cells);
    struct write write = {WRITE_INSERT, source_named("t"), row, row};
    batches_record(&arena, &world.batches, &(struct writes){&write, 1}, 0)->sent_at = world.passed;
    world.batches.last_is_open = false;
    return world.batches.count;
}

TEST(a_replay_is_bounded_by_its_rows_and_by_the_clock)
{
    start_sales("within: {replay: 2d}");
    const struct source *source = source_named("t");
    assert_true(rules_permit_replay(&world, source, record_batch("3, 2025-03-13")));
    assert_false(rules_permit_replay(&world, source, record_batch("4, 2025-03-12")));
    size_t undated = record_batch("5, NULL");
    world.passed = 2 * DAY;
    assert_true(rules_permit_replay(&world, source, undated));
    world.passed += SECOND;
    assert_false(rules_permit_replay(&world, source, undated));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_RIG(each_column_is_filled_by_whoever_owns_it),
        ON_RIG(a_key_is_declared_or_primary_or_the_whole_row),
        ON_RIG(a_source_that_does_not_fit_its_table_is_refused),
        ON_RIG(links_come_from_foreign_keys_and_references),
        ON_RIG(times_are_read_and_spelled_as_the_seed_has_them),
        ON_RIG(an_instant_is_the_same_in_any_zone_and_its_day_is_the_projects),
        ON_RIG(relative_dates_end_today_and_keep_their_distances),
        ON_RIG(a_pool_has_both_sides_of_what_the_sql_compares),
        ON_RIG(a_columns_length_counts_characters),
        ON_RIG(made_up_values_fit_their_columns),
        ON_RIG(a_source_gets_the_hazards_that_its_delivery_can_express),
        ON_RIG(columns_can_leave_no_room_for_a_hazard),
        ON_RIG(a_step_counts_as_what_it_does),
        ON_RIG(what_no_sender_could_do_cannot_happen),
        ON_RIG(joined_rows_change_together_until_the_job_has_run),
        ON_RIG(never_holds_whatever_the_step_is_called),
        ON_RIG(within_counts_back_from_the_newest_event_or_the_clock),
        ON_RIG(a_change_stays_within_its_bound_until_the_job_has_seen_it),
        ON_RIG(a_replay_is_bounded_by_its_rows_and_by_the_clock),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
