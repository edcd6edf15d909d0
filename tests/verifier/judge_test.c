/* Judging: what the rebuild is given, how failures are named and known again, and what counts as evidence. */
#include "tests/support/sqlite_rig.h"
#include "verifier/test/campaign/test.h"
#include "verifier/test/history/rules.h"
#include "verifier/test/judge/merge.h"
#include "verifier/test/rig/delivery.h"
#include "verifier/test/rig/sender.h"

#define TABLES                                                                                               \
    "CREATE TABLE t (id INT, region TEXT, amount INT); CREATE TABLE totals (region TEXT, total INT);"        \
    "CREATE TABLE runs (at TEXT);"
#define TOTALS "SELECT region, sum(amount) AS total FROM t GROUP BY region"
#define RIGHT_JOB "DELETE FROM totals; INSERT INTO totals " TOTALS ";"
#define IN_PLACE "sources: {t: {delivery: in_place, key: [id], seed: t.csv}}\n"
#define APPENDED "sources: {t: {delivery: append, key: [id], seed: t.csv}}\n"
#define SEED seeding("t", "1, north, 10"), seeding("t", "2, south, 20")

static void open_job(const char *setup, const char *job, const char *settings)
{
    write_file("job.sql", job);
    write_file("t.csv", "id,region,amount\n1,north,10\n2,south,20\n");
    open_stage(setup, arena_printf(&arena,
                                   "key: [region]\nincremental: {run: job.sql, result: totals}\n"
                                   "rebuild: {result: \"" TOTALS "\"}\n%s",
                                   settings));
}

static struct outcome *play_with(struct play_options options, const struct history *history)
{
    struct outcome *outcome = ARENA_NEW(&arena, struct outcome);
    int status = play(stage.model, &stage.rig, history, &options, outcome, &err);
    arena_adopt(&arena, &outcome->arena);
    succeed(status);
    return outcome;
}

#define PLAY(...) play_with((struct play_options){0}, HISTORY(__VA_ARGS__))

static const char *covered(const struct outcome *outcome)
{
    hazard_set hazards = 0;
    for (enum hazard hazard = 0; hazard < HAZARDS; hazard++)
        if (outcome->evidence.covered[hazard])
            hazards |= HAZARD_BIT(hazard);
    return hazard_words(hazards);
}

static const char *cause_of(const struct outcome *outcome)
{
    assert_int_equal(outcome->verdict.ending, ENDING_FAILURE);
    return cause_names[outcome->verdict.cause];
}

static void execute(const char *sql)
{
    succeed(connection_execute(sender_session(), sql, &err));
}

static struct step random_change(struct random *random)
{
    size_t draw = random_below(random, 10), id = random_below(random, 8), amount = random_below(random, 3);
    const char *key = arena_printf(&arena, "%zu", id);
    if (draw < 4)
        return inserting("t", arena_printf(&arena, "%zu, %zu", id, amount));
    if (draw < 7)
        return updating("t", key, arena_printf(&arena, "amount=%zu", amount));
    return draw < 8 ? updating("t", key, arena_printf(&arena, "id=%zu", id + 1)) : deleting("t", key);
}

/* Sends a few changes to t, and the same to a table that nothing else touches. */
static struct sent_writes send_to_both(struct world *world, struct sender *sender, struct random *random)
{
    struct source untouched = *source_named("t");
    struct sent_writes sent = {0};
    untouched.table.sql_name = "untouched";
    for (int i = 0; i < 6; i++) {
        struct step step = random_change(random);
        if (rules_assess_change(world, &step))
            continue;
        struct writes writes = sender_express(sender, &step);
        world_apply(world, &step);
        LIST_EACH (write, &writes) {
            struct write twin = *write;
            twin.source = &untouched;
            execute(delivery_statements(stage.model->dialect, &(struct writes){&twin, 1}, SEND_ROWS, &arena)
                        .items[0]);
            execute(delivery_statements(stage.model->dialect, &(struct writes){write, 1}, SEND_ROWS, &arena)
                        .items[0]);
            LIST_ADD(&arena, &sent, (struct sent_write){*write, sender_session()->rows_written > 0});
        }
    }
    return sent;
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static const char *sorted_words(struct rows rows)
{
    struct strings lines = {0};
    LIST_EACH (row, &rows) {
        struct rows one = {.width = rows.width};
        LIST_ADD(&arena, &one, *row);
        LIST_ADD(&arena, &lines, rows_words(&one));
    }
    if (lines.count)
        qsort((void *)lines.items, lines.count, sizeof *lines.items, compare_texts);
    return strings_join(&arena, &lines, "; ");
}

static void check_merging(uint64_t seed)
{
    const struct source *source = source_named("t");
    struct random random = {seed};
    struct world world;
    succeed(rig_reset(&stage.rig, &err));
    world_start(&world, stage.model, (struct hazard_limits){.opted_in = ALL_HAZARDS}, &arena);
    struct sender sender = sender_make(stage.model, &stage.rig.clock, &arena);
    struct rows copy = fetch("SELECT * FROM t");
    for (int round = 0; round < 8; round++) {
        struct rows before = fetch("SELECT * FROM t");
        struct sent_writes sent = send_to_both(&world, &sender, &random);
        struct rows after = fetch("SELECT * FROM t");
        copy = merge_writes(&(struct merge){&source->table, source, &copy, &before, &after, &sent}, &arena);
        assert_string_equal(sorted_words(copy), sorted_words(fetch("SELECT * FROM untouched")));
        execute(arena_printf(&arena, "DELETE FROM t WHERE id %% 3 = %zu", random_below(&random, 4)));
        execute(arena_printf(&arena, "UPDATE t SET done = 1 WHERE id %% 2 = %zu", random_below(&random, 3)));
    }
}

TEST(the_copy_is_the_table_as_it_would_be_with_no_job)
{
    static const char *const deliveries[] = {"in_place", "in_place, deleted: mark", "versions, deleted: mark",
                                             "signed, weight: mark", "append"};
    for (size_t i = 0; i < COUNT_OF(deliveries); i++) {
        open_model("CREATE TABLE t (id INT, amount INT, mark INT, done INT DEFAULT 0);"
                   "CREATE TABLE untouched (id INT, amount INT, mark INT, done INT DEFAULT 0)",
                   arena_printf(&arena, NO_JOB "sources: {t: {key: [id], delivery: %s}}", deliveries[i]));
        for (uint64_t seed = 1; seed <= 25; seed++)
            check_merging(seed);
    }
}

/* The table held `seeded` until the job emptied it. Then one row was inserted, which left `after`. */
static const char *merge_after_purge(const char *seeded, const char *cells, const char *after,
                                     enum authors authors)
{
    const struct source *source = source_named("t");
    const struct value *row = row_of("t", cells);
    struct sent_write sent = {{WRITE_INSERT, source, row, row, row_key_hash(source, row)}, true};
    struct rows copy = fetch(seeded), empty = fetch("SELECT * FROM t"), now = fetch(after);
    struct merge merge = {&source->table, source, &copy, &empty, &now, &(struct sent_writes){&sent, 1},
                          authors};
    struct rows merged = merge_writes(&merge, &arena);
    return rows_words(&merged);
}

TEST(a_purge_frees_no_number_and_no_unique_key_in_the_copy)
{
    open_model("CREATE TABLE t (code TEXT UNIQUE, seq INTEGER PRIMARY KEY)",
               NO_JOB "sources: {t: {delivery: append}}");
    assert_string_equal(
        merge_after_purge("SELECT 'a' AS code, 1 AS seq", "b", "SELECT 'b' AS code, 1 AS seq", SENDER_ONLY),
        "a 1; b 2");
    assert_string_equal(
        merge_after_purge("SELECT 'a' AS code, 1 AS seq", "a", "SELECT 'a' AS code, 1 AS seq", SENDER_ONLY),
        "a 1");
}

TEST(where_the_job_wrote_too_only_what_was_sent_is_taken)
{
    static const char *const deliveries[] = {"append", "in_place"};
    for (size_t i = 0; i < COUNT_OF(deliveries); i++) {
        open_model("CREATE TABLE t (id INT, amount INT)",
                   arena_printf(&arena, NO_JOB "sources: {t: {key: [id], delivery: %s}}", deliveries[i]));
        assert_string_equal(merge_after_purge("VALUES (1, 10)", "2, 20", "VALUES (9, 90)", SENDER_AND_JOB),
                            "1 10; 2 20");
    }
}

static bool errors_alike(enum cause cause, const char *a, const char *b)
{
    struct error first, second;
    error_set(&first, NULL, "%s", a);
    error_set(&second, NULL, "%s", b);
    return failures_alike(verdict_mark(&(struct verdict){.cause = cause, .error = &first}),
                          verdict_mark(&(struct verdict){.cause = cause, .error = &second}));
}

TEST(an_error_is_known_by_its_words_and_a_check_by_its_name)
{
    assert_true(errors_alike(CAUSE_JOB_FAILS, "key 12 repeats 'north'", "key 7 repeats 'south'"));
    assert_true(errors_alike(CAUSE_JOB_FAILS, "\"O'Neil\" is no number", "\"Smith\" is no number"));
    assert_false(errors_alike(CAUSE_JOB_FAILS, "key 12 repeats", "key 12 is missing"));
    assert_false(errors_alike(CAUSE_JOB_FAILS, "can't divide by zero", "can't find the table"));
    assert_true(errors_alike(CAUSE_CHECK_FAILS, "the check \"a1\"", "the check \"a1\""));
    assert_false(errors_alike(CAUSE_CHECK_FAILS, "the check \"a1\"", "the check \"a2\""));
}

TEST(differences_are_named_and_known_by_their_kind)
{
    open_job(TABLES, "INSERT INTO totals SELECT * FROM (" TOTALS ") WHERE NOT EXISTS (SELECT 1 FROM totals)",
             IN_PLACE);
    const struct outcome *stale = PLAY(SEED, RUN, updating("t", "1", "amount=11"), RUN);
    const struct outcome *lost = PLAY(SEED, RUN, inserting("t", "3, east, 5"), RUN);
    const struct outcome *left = PLAY(SEED, RUN, deleting("t", "2"), RUN);
    const struct outcome *both = PLAY(SEED, RUN, deleting("t", "1"), updating("t", "2", "amount=1"), RUN);
    assert_string_equal(cause_of(stale), "stale value");
    assert_string_equal(cause_of(lost), "lost change");
    assert_string_equal(cause_of(left), "leftover row");
    assert_string_equal(cause_of(PLAY(SEED, RUN, inserting("t", "3, north, 5"), RUN)), "lost change");
    assert_true(stale->verdict.ignored);
    assert_true(failures_alike(both->mark, stale->mark) && failures_alike(both->mark, left->mark));
    assert_false(failures_alike(both->mark, lost->mark) || failures_alike(stale->mark, left->mark));
}

TEST(a_job_that_adds_again_counts_twice)
{
    open_job(TABLES "CREATE UNIQUE INDEX one ON totals (region)",
             "INSERT INTO totals " TOTALS " ON CONFLICT DO UPDATE SET total = total + excluded.total",
             IN_PLACE);
    const struct outcome *outcome = PLAY(SEED, RUN, RUN, inserting("t", "3, east, 5"), RUN);
    assert_string_equal(cause_of(outcome), "double counting");
    assert_false(outcome->verdict.ignored);
    assert_int_equal(outcome->verdict.step, 3);
    assert_int_equal(outcome->played.count, 4);
    assert_string_equal(covered(outcome), "insert"); /* and not the rerun, which failed */
}

TEST(a_replay_that_moves_the_rebuild_is_counted_twice_by_both)
{
    open_job(TABLES, RIGHT_JOB, APPENDED);
    struct step first = inserting("t", "3, north, 5");
    first.batch = 7;
    assert_string_equal(cause_of(PLAY(SEED, RUN, first, RUN, {STEP_REPLAY, first.source, .batch = 7})),
                        "both sides count twice");
}

TEST(errors_and_checks_end_a_history)
{
    open_job(TABLES, RIGHT_JOB "SELECT json('{') FROM t WHERE amount = 13",
             IN_PLACE "checks: [{name: small, holds: total < 100}]");
    assert_string_equal(cause_of(PLAY(SEED, RUN, inserting("t", "3, east, 13"), RUN)), "job fails");
    assert_string_equal(cause_of(PLAY(SEED, RUN, inserting("t", "3, east, 100"), RUN)), "check fails");
}

TEST(a_rebuild_that_fails_is_no_verdict_on_the_job)
{
    open_job(TABLES, "DELETE FROM totals; INSERT INTO totals SELECT region, total(amount) FROM t GROUP BY 1",
             IN_PLACE);
    const struct outcome *outcome = PLAY(SEED, inserting("t", "3, north, 9223372036854775807"), RUN);
    assert_int_equal(outcome->verdict.ending, ENDING_NO_REBUILD);
    assert_int_equal(outcome->evidence.comparisons, 0);
}

TEST(evidence_counts_each_comparison_that_a_hazard_came_before)
{
    open_job(TABLES, RIGHT_JOB, IN_PLACE);
    const struct outcome *outcome =
        PLAY(SEED, RUN, updating("t", "1", "amount=11"), updating("t", "2", "amount=21"), RUN, RUN,
             updating("t", "1", "amount=NULL"), {STEP_CRASH, .point = {MOMENT_AFTER, 1}}, deleting("t", "2"));
    assert_int_equal(outcome->verdict.ending, ENDING_NONE);
    assert_int_equal(outcome->evidence.comparisons, 4); /* none after the crash, and one at the end */
    assert_string_equal(covered(outcome), "insert correct delete null rerun crash");
    assert_int_equal(outcome->evidence.covered[HAZARD_CORRECT], 2);
    assert_int_equal(outcome->evidence.moved_rebuild, ONLY(CORRECT)); /* the delete did not come alone */
    assert_true(evidence_shows_change(&outcome->evidence, 0));
    assert_false(evidence_shows_change(&PLAY(SEED, RUN, RUN)->evidence, 0));
}

TEST(what_never_happened_is_no_evidence)
{
    open_job(TABLES "CREATE UNIQUE INDEX one ON t (amount);"
                    "CREATE TRIGGER keep BEFORE DELETE ON t WHEN old.id = 2 BEGIN SELECT RAISE(IGNORE); END;",
             RIGHT_JOB, IN_PLACE);
    const struct outcome *outcome = PLAY(SEED, RUN, updating("t", "1", "amount=20"), deleting("t", "2"),
                                         {STEP_CRASH, .point = {MOMENT_AFTER, 9}});
    assert_int_equal(outcome->verdict.ending, ENDING_NONE);
    assert_string_equal(covered(outcome), "insert");
    assert_non_null(strstr(outcome->obstacles[HAZARD_CORRECT], "the source refuses it"));
    assert_non_null(strstr(outcome->obstacles[HAZARD_DELETE], "never reached"));
    assert_string_equal(
        covered(play_with((struct play_options){.comparing = COMPARE_NEVER}, HISTORY(SEED, RUN))), "");
}

TEST(the_rebuild_gets_the_rows_that_the_job_has_purged)
{
    open_job(TABLES "CREATE UNIQUE INDEX one ON totals (region)",
             "INSERT INTO totals " TOTALS
             " ON CONFLICT DO UPDATE SET total = total + excluded.total; DELETE FROM t",
             APPENDED);
    const struct outcome *outcome = PLAY(SEED, RUN, inserting("t", "3, north, 5"), RUN);
    assert_int_equal(outcome->verdict.ending, ENDING_NONE);
    assert_string_equal(ask("SELECT * FROM totals ORDER BY 1"), "north 15; south 20");
    assert_int_equal(outcome->evidence.comparisons, 2);
}

TEST(a_job_cannot_agree_with_the_rebuild_by_changing_its_input)
{
    open_job(TABLES,
             "DELETE FROM t WHERE region = 'east'; UPDATE t SET amount = 50 WHERE amount > 50;" RIGHT_JOB,
             APPENDED);
    assert_string_equal(cause_of(PLAY(SEED, RUN, inserting("t", "3, east, 5"), RUN)), "lost change");
    assert_int_equal(PLAY(SEED, RUN, inserting("t", "3, north, 51"), RUN)->verdict.ending, ENDING_FAILURE);
}

#define LOGGING_JOB RIGHT_JOB "INSERT INTO runs VALUES (strftime('%m-%d %H', 'now'))"

TEST(time_runs_the_job_on_its_schedule_and_a_wait_does_not)
{
    open_job(TABLES, LOGGING_JOB, IN_PLACE);
    const struct outcome *outcome = PLAY(SEED, RUN, {STEP_TIME, .span = 2 * DAY + 6 * HOUR});
    assert_string_equal(ask("SELECT * FROM runs"), "03-20 00; 03-21 00; 03-22 00; 03-22 06");
    assert_string_equal(covered(outcome), "insert time");
    assert_int_equal(outcome->played.items[3].count, 2);

    struct history *outage = HISTORY(SEED, RUN, {STEP_WAIT, .span = 3 * DAY});
    assert_string_equal(covered(play_with((struct play_options){0}, outage)), "insert");
    assert_string_equal(ask("SELECT * FROM runs"), "03-20 00");
    assert_string_equal(covered(play_with((struct play_options){.limits.opted_in = ONLY(OUTAGE)}, outage)),
                        "insert outage");
    assert_string_equal(ask("SELECT * FROM runs"), "03-20 00; 03-23 00");
}

TEST(time_stops_on_the_day_that_the_job_goes_wrong)
{
    open_job(TABLES, RIGHT_JOB "DELETE FROM totals WHERE date('now') >= '2025-03-24'", IN_PLACE);
    const struct outcome *outcome = PLAY(SEED, RUN, {STEP_TIME, .span = 30 * DAY});
    assert_int_equal(outcome->verdict.ending, ENDING_FAILURE);
    assert_int_equal(outcome->played.items[3].span, 4 * DAY);
    assert_int_equal(outcome->played.items[3].day, instant_of("2025-03-24"));
}

/* A sandbox's clock runs on. This one stands still, so that instants are exact. */
static int64_t shown;

static int64_t read_still_clock(struct sandbox *sandbox)
{
    (void)sandbox;
    return shown;
}

static void set_still_clock(struct sandbox *sandbox, int64_t instant)
{
    (void)sandbox;
    shown = instant;
}

static struct rig_clock still_clock(const char *zone, const char *instant)
{
    static const struct sandbox_ops ops = {.read_clock = read_still_clock, .set_clock = set_still_clock};
    static struct sandbox sandbox = {.ops = &ops};
    return rig_clock_make(&sandbox, zone, instant_of(instant));
}

static const char *run_after(struct rig_clock *clock, int64_t span)
{
    rig_clock_pass(clock, span);
    rig_clock_start_run(clock, 0);
    return instant_text(&arena, shown);
}

TEST(a_daily_run_keeps_its_time_of_day_as_summer_time_comes_and_goes)
{
    struct rig_clock clock = still_clock("Europe/Berlin", "2025-03-29 12:00:00");
    assert_int_equal(shown, instant_of("2025-03-29T00:05:00+01:00"));
    assert_string_equal(run_after(&clock, DAY), "2025-03-29T23:05:00Z");
    assert_string_equal(run_after(&clock, DAY), "2025-03-30T22:05:00Z");
    clock = still_clock("America/New_York", "2025-11-02 12:00:00");
    assert_int_equal(shown, instant_of("2025-11-02T00:05:00-04:00"));
    assert_string_equal(run_after(&clock, DAY), "2025-11-03T05:05:00Z");
}

TEST(a_day_with_no_first_hour_is_not_skipped)
{
    struct rig_clock clock = still_clock("America/Santiago", "2025-09-06 12:00:00");
    assert_string_equal(run_after(&clock, DAY), "2025-09-07T04:05:00Z");
    assert_int_equal(rig_clock_day_of(&clock, shown), instant_of("2025-09-07"));
    assert_int_equal(still_clock("America/Santiago", "2025-09-07 12:00:00").start,
                     instant_of("2025-09-07T01:05:00-03:00"));
}

TEST(a_run_starts_past_a_near_midnight_and_stamps_only_rise)
{
    struct rig_clock clock = still_clock("Asia/Tokyo", "2025-03-20 03:00:00");
    shown = instant_of("2025-03-20T23:59:30+09:00");
    rig_clock_start_run(&clock, SECOND);
    assert_int_equal(shown, instant_of("2025-03-21T00:00:00+09:00"));
    assert_int_equal(rig_clock_next_stamp(&clock, SECOND), instant_of("2025-03-21T00:00:01+09:00"));
    assert_int_equal(rig_clock_next_stamp(&clock, SECOND), instant_of("2025-03-21T00:00:02+09:00"));
    rig_clock_pass(&clock, SECOND);
    assert_int_equal(shown, instant_of("2025-03-21T00:00:02+09:00"));
}

/* Of a job that does nothing. */
static enum test_verdict verdict_of_scenario(const char *rebuild, const char *scenario)
{
    struct test_options options = {.state = folder.path, .now = instant_of(TODAY " 12:00:00"), .seed = 1};
    struct test_result result;
    write_file("job.sql", "SELECT 1");
    write_file("t.csv", "id,region,amount\n1,north,10\n");
    write_file("scenario.yml", scenario);
    load_project(
        TABLES,
        arena_printf(&arena,
                     "incremental: {run: job.sql, result: totals}\nrebuild: {result: \"%s\"}\n" APPENDED,
                     rebuild));
    LIST_ADD(&arena, &options.scenarios, path_join(&arena, folder.path, "scenario.yml"));
    succeed(test_run(&project, &options, &arena, &result, &err));
    return result.verdict;
}

TEST(a_scenario_whose_results_are_always_empty_shows_nothing)
{
    const char *empty = "SELECT region, amount AS total FROM t WHERE region = 'nowhere'";
    assert_int_equal(verdict_of_scenario(empty, "steps: [run, {insert: {set: {region: south}}}, run]"),
                     TEST_INCONCLUSIVE);
    assert_int_equal(verdict_of_scenario(empty, "steps: [run, {insert: {set: {region: nowhere}}}, run]"),
                     TEST_FAIL);
    assert_int_equal(verdict_of_scenario(empty, "name: extra row after insert\nsteps: [run]"), TEST_PASS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_RIG(the_copy_is_the_table_as_it_would_be_with_no_job),
        ON_RIG(a_purge_frees_no_number_and_no_unique_key_in_the_copy),
        ON_RIG(where_the_job_wrote_too_only_what_was_sent_is_taken),
        ON_RIG(an_error_is_known_by_its_words_and_a_check_by_its_name),
        ON_RIG(differences_are_named_and_known_by_their_kind),
        ON_RIG(a_job_that_adds_again_counts_twice),
        ON_RIG(a_replay_that_moves_the_rebuild_is_counted_twice_by_both),
        ON_RIG(errors_and_checks_end_a_history),
        ON_RIG(a_rebuild_that_fails_is_no_verdict_on_the_job),
        ON_RIG(evidence_counts_each_comparison_that_a_hazard_came_before),
        ON_RIG(what_never_happened_is_no_evidence),
        ON_RIG(a_scenario_whose_results_are_always_empty_shows_nothing),
        ON_RIG(the_rebuild_gets_the_rows_that_the_job_has_purged),
        ON_RIG(a_job_cannot_agree_with_the_rebuild_by_changing_its_input),
        ON_RIG(time_runs_the_job_on_its_schedule_and_a_wait_does_not),
        ON_RIG(time_stops_on_the_day_that_the_job_goes_wrong),
        ON_RIG(a_daily_run_keeps_its_time_of_day_as_summer_time_comes_and_goes),
        ON_RIG(a_day_with_no_first_hour_is_not_skipped),
        ON_RIG(a_run_starts_past_a_near_midnight_and_stamps_only_rise),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
