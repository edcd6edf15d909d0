/* Goals, probes and mutants, on real rigs. */
#include "tests/support/sqlite_rig.h"
#include "verifier/test/campaign/campaign.h"
#include "verifier/test/reach/mutants.h"

#define SHOP                                                                                                 \
    "CREATE TABLE shops (id int PRIMARY KEY, town text NOT NULL);\n"                                         \
    "CREATE TABLE sales (id int PRIMARY KEY, shop int NOT NULL, cents int, day date NOT NULL);\n"            \
    "CREATE TABLE counts (n bigint);\n"
#define RECOUNT "DELETE FROM counts; INSERT INTO counts SELECT count(*) FROM sales"

static struct test_options options;
static struct test_result result;
static struct campaign campaign;
static struct rig watched;
static struct outcome outcome;

static int close_all(void **state)
{
    outcome_free(&outcome);
    rig_close(&watched);
    stage_close(&campaign.stage);
    return tear_down(state);
}

#define WATCHING(test) cmocka_unit_test_setup_teardown(test, set_up, close_all)

/* The job's result and the rebuild only count the sales, so that the SQL under test may be anything. */
static void open_project(const char *sandbox, const char *more_setup, const char *job)
{
    rig_close(&watched);
    stage_close(&campaign.stage);
    write_file("job.sql", arena_printf(&arena, "%s;\n" RECOUNT, job));
    write_file("shops.csv", "id,town\n1,Ayr\n");
    write_file("sales.csv", "id,shop,cents,day\n1,1,500,2025-03-01\n");
    struct stage_options staging = {load_project(arena_printf(&arena, SHOP "%s", more_setup),
                                                 "incremental: {run: job.sql, result: counts}\nrebuild: "
                                                 "{result: SELECT count(*) AS n FROM sales}\n"
                                                 "sources:\n  shops: {delivery: in_place, seed: shops.csv}\n"
                                                 "  sales: {delivery: in_place, seed: sales.csv}\n"),
                                    DEPTH_QUICK};
    staging.rig.sandbox = sandbox;
    result = (struct test_result){.project = &project};
    campaign = (struct campaign){&options, &result, &arena, &err};
    succeed(stage_open(&project, &staging, &arena, &campaign.stage, &err));
    stage.model = campaign.stage.model;
}

static void watch(const char *sandbox, const char *more_setup, const char *job)
{
    open_project(sandbox, more_setup, job);
    assert_int_equal(watching_open_rig(&campaign, WATCH_ALL, &watched), 1);
}

static const char *goal_words(const struct watch_point *point, goal_set goals)
{
    struct strings names = {0};
    for (enum goal goal = 0; goal < GOALS; goal++)
        if (goals & GOAL_BIT(goal))
            LIST_ADD(&arena, &names, goal_name(point, goal));
    return strings_join(&arena, &names, ", ");
}

static bool is_of_recount(const struct watch_point *point)
{
    return text_ends(point->text, " counts");
}

/* As in "cents > 5: true, false | GROUP BY shop: one row". */
static void check_goals(const char *more_setup, const char *job, const char *expected)
{
    struct strings lines = {0};
    watch("sqlite", more_setup, job);
    LIST_EACH (point, &campaign.watching.points)
        if (!is_of_recount(point))
            LIST_ADD(&arena, &lines,
                     arena_printf(&arena, "%s: %s", point->text, goal_words(point, point->goals)));
    assert_string_equal(strings_join(&arena, &lines, " | "), expected);
}

static void play_watched(const struct history *history)
{
    outcome_free(&outcome);
    succeed(play(stage.model, &watched, history, &(struct play_options){0}, &outcome, &err));
    assert_int_equal(outcome.verdict.ending, 0);
}

/* As in "true, false +2 -1", or "nothing". */
static const char *seen(const char *text, size_t step)
{
    LIST_EACH (sighting, &outcome.sightings) {
        const struct watch_point *point = &campaign.watching.points.items[sighting->point];
        double unit = sighting->of_times ? (double)DAY : 1;
        if (sighting->step != step || !text_same(point->text, text))
            continue;
        struct buffer words = {0};
        buffer_add_text(&words, goal_words(point, sighting->seen));
        if (sighting->above != 0)
            buffer_printf(&words, " %+g%s", sighting->above / unit, sighting->of_times ? "d" : "");
        if (sighting->below != 0)
            buffer_printf(&words, " %+g%s", sighting->below / unit, sighting->of_times ? "d" : "");
        return arena_take(&arena, &words);
    }
    return "nothing";
}

TEST(conditions_have_the_goals_that_they_can_meet)
{
    check_goals("", "SELECT 1 FROM sales WHERE cents > 5 AND (shop = 2 OR NOT day IS NULL) AND true",
                "cents > 5: true, false, null, boundary | shop = 2: true, false | day IS NULL: true, false");
    check_goals("", "SELECT coalesce(cents, 0) <= 9, CASE shop WHEN 1 THEN 1 WHEN 2 THEN 2 END FROM sales",
                "coalesce(cents, 0) <= 9: true, false, boundary | shop = 1: true, false | shop = 2: true");
    check_goals("", "SELECT min(id, 7) FROM sales WHERE cents IS NULL OR cents BETWEEN 1 AND 2",
                "id > 7, in min(): true, false, boundary | cents IS NULL: true, false | "
                "cents BETWEEN 1 AND 2: true, false, lower boundary | cents BETWEEN 1 AND 2: upper boundary");
    check_goals("",
                "SELECT 1 FROM shops, sales WHERE shop = shops.id AND town > 'M' AND day < datetime('now')",
                "town > 'M': true, false | day < datetime('now'): true, false");
}

TEST(keys_rule_out_matches_and_large_groups)
{
    check_goals("",
                "SELECT 1 FROM sales JOIN shops s ON s.id = sales.shop LEFT JOIN sales b ON b.shop = s.id "
                "GROUP BY b.day",
                "JOIN shops s ON s.id = sales.shop: no match, one match | "
                "LEFT JOIN sales b ON b.shop = s.id: no match, one match, several matches | "
                "GROUP BY b.day: one row, many rows");
    check_goals("", "WITH t AS (SELECT id FROM shops GROUP BY id) SELECT 1 FROM sales JOIN t USING (id)",
                "GROUP BY id: one row | JOIN t USING (id): no match, one match");
}

TEST(a_write_may_touch_no_row_only_if_it_has_a_filter)
{
    check_goals("CREATE TABLE marks (name text PRIMARY KEY, at int CHECK (at > -1)); INSERT INTO marks "
                "VALUES ('a', 0);",
                "UPDATE marks SET at = 1 WHERE name = 'a'; UPDATE marks SET at = 2 WHERE at <> 2;"
                "INSERT INTO marks VALUES ('a', 1) ON CONFLICT (name) DO NOTHING",
                "UPDATE marks: some rows | UPDATE marks: no row, some rows | at <> 2: true, false | "
                "INSERT INTO marks: no row, some rows");
}

TEST(only_what_the_setup_defines_for_either_side_has_goals)
{
    check_goals(
        "CREATE VIEW unused AS SELECT 1 FROM sales WHERE id = 1; CREATE INDEX i ON sales (id) WHERE id > 2;"
        "CREATE VIEW inner_one AS SELECT * FROM sales WHERE id = 3; CREATE VIEW used AS SELECT * FROM "
        "inner_one;"
        "DELETE FROM sales WHERE id = 4; CREATE TABLE idle (n int);"
        "CREATE TRIGGER never AFTER INSERT ON idle WHEN NEW.n = 5 BEGIN SELECT 1; END;"
        "CREATE TRIGGER sold AFTER INSERT ON sales WHEN NEW.id = 6 BEGIN SELECT 1; END;",
        "SELECT * FROM used, idle", "id = 3: true, false | NEW.id = 6: true, false");
    const struct watch_point *last = &campaign.watching.points.items[campaign.watching.points.count - 1];
    assert_string_equal(last->file, "setup.sql");
    assert_int_equal(last->line, 4);
    assert_int_equal(last->owner, OWNER_SETUP);
}

#define QUERIES                                                                                              \
    "SELECT count(*) FROM sales WHERE cents >= 503;\n"                                                       \
    "SELECT count(*) FROM sales WHERE day < '2025-03-04';\n"                                                 \
    "SELECT count(*) FROM shops s JOIN sales ON shop = s.id;\n"                                              \
    "SELECT cents > 0 FROM sales GROUP BY cents > 0;\n"                                                      \
    "SELECT id FROM sales ORDER BY id LIMIT 2;\n"                                                            \
    "SELECT DISTINCT shop FROM sales LIMIT 20;\n"                                                            \
    "DELETE FROM notes WHERE n = 3"

/* The history's comparisons come after its steps 2 and 6. */
static void check_sightings(void)
{
    const struct history *history =
        HISTORY(seeding("shops", "1, Ayr"), seeding("sales", "1, 1, 500, 2025-03-01"), RUN,
                inserting("shops", "2, Wick"), inserting("sales", "2, 1, 503, 2025-03-06"),
                inserting("sales", "3, 1, NULL, 2025-03-02"), RUN);
    for (int again = 0; again < 2; again++) {
        play_watched(history);
        assert_string_equal(seen("cents >= 503", 2), "false -3");
        assert_string_equal(seen("cents >= 503", 6), "true, false, null, boundary -3");
        assert_string_equal(seen("day < '2025-03-04'", 6), "true, false +2d -2d");
        assert_string_equal(seen("JOIN sales ON shop = s.id", 2), "one match");
        assert_string_equal(seen("JOIN sales ON shop = s.id", 6), "no match, several matches");
        assert_string_equal(seen("GROUP BY cents > 0", 2), "one row");
        assert_string_equal(seen("GROUP BY cents > 0", 6), "one row, many rows");
        assert_string_equal(seen("LIMIT 2", 2), " -1");
        assert_string_equal(seen("LIMIT 2", 6), "filled +1");
        assert_string_equal(seen("LIMIT 20", 6), " -19");
        assert_string_equal(seen("DELETE FROM notes", 2), "no row");
        assert_string_equal(seen("DELETE FROM notes", 6), "some rows");
        assert_string_equal(seen("UPDATE notes", 2), "no row");
        assert_string_equal(seen("UPDATE notes", 6), "some rows");
    }
    struct reach reach;
    watching_add(&campaign.watching, &outcome);
    watching_sum_up(&campaign, &reach);
    assert_true(reach.unreached.count < reach.goals);
    assert_int_equal(reach.unwatched.count, 0);
}

/* The trigger counts the sales only if the probe after its UPDATE leaves that statement's count alone. */
TEST(sqlite_tells_what_happened_at_each_point)
{
    watch("sqlite",
          "CREATE TABLE notes (n int); CREATE TRIGGER t AFTER INSERT ON sales BEGIN "
          "UPDATE notes SET n = n + 1 WHERE n > 0; INSERT INTO notes SELECT 1 WHERE changes() = 0; END",
          QUERIES);
    check_sightings();
}

TEST(postgres_tells_what_happened_at_each_point)
{
    watch("postgres",
          "CREATE TABLE notes (n int); CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $body$ "
          "DECLARE written int; BEGIN UPDATE notes SET n = n + 1 WHERE n > 0; GET DIAGNOSTICS written = "
          "ROW_COUNT; "
          "IF NOT FOUND AND written = 0 THEN INSERT INTO notes VALUES (1); END IF; RETURN NULL; END $body$;"
          "CREATE TRIGGER t AFTER INSERT ON sales FOR EACH ROW WHEN (NEW.id > 0) EXECUTE FUNCTION note()",
          QUERIES
          "; SELECT * FROM shops s FULL JOIN sales ON shop = s.id AND cents > 1;"
          "DO $$ DECLARE r record; BEGIN FOR r IN SELECT * FROM sales ORDER BY day LIMIT 30 FOR UPDATE LOOP "
          "EXIT WHEN r.day > '-infinity'; END LOOP; END $$");
    check_sightings();
    assert_string_equal(seen("LIMIT 30", 6), " -27");
    assert_string_equal(seen("r.day > '-infinity'", 6), "true");
}

TEST(a_rig_for_large_counts_watches_nothing_else)
{
    open_project("sqlite", "CREATE TABLE notes (n int)", QUERIES);
    assert_int_equal(watching_open_rig(&campaign, WATCH_LARGE_COUNTS, &watched), 1);
    play_watched(HISTORY(seeding("sales", "1, 1, 500, 2025-03-01"), RUN));
    assert_int_equal(outcome.sightings.count, 2);
    assert_string_equal(seen("cents >= 503", 1), "false -3");
    assert_string_equal(seen("LIMIT 20", 1), " -19");
    assert_int_equal(watched.jobs[INCREMENTAL].statements.count, stage.model->job.statement_count);

    open_project("sqlite", "", "SELECT 1 FROM sales WHERE cents > 12");
    assert_int_equal(watching_open_rig(&campaign, WATCH_LARGE_COUNTS, &watched), 0);
}

/* SQLite names a column that has no alias after its text, which a probe changes. */
TEST(a_probe_that_does_harm_is_dropped_and_reported)
{
    struct reach reach;
    watch("sqlite",
          "CREATE VIEW v AS SELECT id > 1 FROM sales;\n"
          "CREATE TRIGGER t AFTER DELETE ON sales BEGIN SELECT v.[id > 1] FROM v WHERE OLD.id = 7; END",
          "SELECT 1 FROM sales WHERE shop = 9");
    play_watched(HISTORY(seeding("sales", "1, 1, 500, 2025-03-01"), RUN, deleting("sales", "1"), RUN));
    watching_add(&campaign.watching, &outcome);
    watching_sum_up(&campaign, &reach);
    assert_string_equal(seen("shop = 9", 1), "false -8");
    assert_int_equal(reach.unwatched.count, 1);
    assert_string_equal(reach.unwatched.items[0].text, "id > 1");
    assert_int_equal(reach.unwatched.items[0].line, 4);
}

TEST(what_has_an_effect_is_not_evaluated_twice)
{
    watch("sqlite", "", "SELECT 1 FROM sales WHERE random() > 5");
    const char *probed = watched.jobs[INCREMENTAL].statements.items[0].text;
    assert_null(strstr(strstr(probed, "random") + 1, "random"));
    assert_string_equal(goal_words(campaign.watching.points.items, campaign.watching.points.items[0].goals),
                        "true, false");
}

TEST(a_goal_counts_only_once_the_results_have_agreed)
{
    struct reach reach;
    watch("sqlite", "", "INSERT INTO sales SELECT * FROM sales WHERE cents = 77");
    const struct history *history =
        HISTORY(seeding("sales", "1, 1, 500, 2025-03-01"), RUN, updating("sales", "1", "cents=77"), RUN);
    succeed(play(stage.model, &watched, history, &(struct play_options){0}, &outcome, &err));
    assert_int_equal(outcome.verdict.ending, ENDING_FAILURE);
    assert_string_equal(seen("cents = 77", 3), "true, boundary");
    watching_add(&campaign.watching, &outcome);
    watching_sum_up(&campaign, &reach);
    struct strings unreached = {0};
    LIST_EACH (each, &reach.unreached)
        if (!is_of_recount(each->point))
            LIST_ADD(&arena, &unreached, goal_name(each->point, each->goal));
    assert_string_equal(strings_join(&arena, &unreached, ", "), "some rows, true, null");
}

TEST(mutants_drop_and_shift_one_thing_each)
{
    struct strings changes = {0};
    open_project("sqlite", "",
                 "BEGIN; SELECT date(day, '-3 days') FROM sales WHERE NOT cents >= 5 OR id BETWEEN 1 AND "
                 "shop LIMIT 4; COMMIT");
    struct mutants mutants = mutants_make(stage_read_pieces(&campaign.stage), &arena);
    LIST_EACH (mutant, &mutants)
        LIST_ADD(&arena, &changes, mutant->change);
    assert_string_equal(
        strings_join(&arena, &changes, "; "),
        "transaction dropped; condition dropped; > for >=; 4 for 5; condition dropped; lower end left out; "
        "upper end left out; 5 for 4; '-2 days' for '-3 days'; statement dropped; statement dropped");
    assert_non_null(strstr(mutants.items[1].sql.runs[INCREMENTAL].items[1].text, "WHERE  (1 = 0)  OR id"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WATCHING(conditions_have_the_goals_that_they_can_meet),
        WATCHING(keys_rule_out_matches_and_large_groups),
        WATCHING(a_write_may_touch_no_row_only_if_it_has_a_filter),
        WATCHING(only_what_the_setup_defines_for_either_side_has_goals),
        WATCHING(sqlite_tells_what_happened_at_each_point),
        WATCHING(postgres_tells_what_happened_at_each_point),
        WATCHING(a_rig_for_large_counts_watches_nothing_else),
        WATCHING(a_probe_that_does_harm_is_dropped_and_reported),
        WATCHING(what_has_an_effect_is_not_evaluated_twice),
        WATCHING(a_goal_counts_only_once_the_results_have_agreed),
        WATCHING(mutants_drop_and_shift_one_thing_each),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
