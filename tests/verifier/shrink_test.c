/* Shrinking, with histories that are played in real SQLite against jobs whose bugs are known. */
#include "tests/support/sqlite_rig.h"
#include "verifier/test/campaign/shrink.h"

/* The job keeps a copy of the table, and these are the parts of a right one. */
#define INSERTS "INSERT OR IGNORE INTO copy SELECT * FROM t;"
#define CORRECTS "UPDATE copy SET amount = t.amount FROM t WHERE t.id = copy.id;"
#define DELETES "DELETE FROM copy WHERE id NOT IN (SELECT id FROM t);"

struct player {
    size_t plays;
    size_t breaks_at; /* the play that ends in an error, or 0 */
};

static struct player player;
static struct shrinking shrinking;

static int play_candidate(void *context, const struct history *history, struct hazard_limits limits,
                          struct outcome *out, struct error *error)
{
    struct player *counted = context;
    if (++counted->plays == counted->breaks_at)
        return FAIL(error, NULL, "the sandbox has gone");
    return play(stage.model, &stage.rig, history, &(struct play_options){limits}, out, error);
}

static void open_job(const char *job)
{
    write_file("job.sql", job);
    write_file("t.csv", "id,day,amount\n1,2025-03-01,10\n");
    open_stage("CREATE TABLE t (id INT PRIMARY KEY, day DATE, amount INT);"
               "CREATE TABLE copy (id INT PRIMARY KEY, day DATE, amount INT); CREATE TABLE seen (state TEXT)",
               "key: [id]\nincremental: {run: job.sql, result: copy}\nrebuild: {result: SELECT * FROM t}\n"
               "sources: {t: {delivery: in_place, event_time: day, seed: t.csv}}");
    player = (struct player){0};
    shrinking = (struct shrinking){play_candidate, &player};
}

static int try_shrinking(const struct history *history, struct shrunk *out)
{
    struct outcome failure;
    succeed(play(stage.model, &stage.rig, history, &(struct play_options){0}, &failure, &err));
    assert_int_equal(failure.verdict.ending, ENDING_FAILURE);
    assert_int_equal(failure.played.count, history->count);
    int status = shrink_history(&shrinking, &failure, &arena, out, &err);
    outcome_free(&failure);
    return status;
}

static struct shrunk shrink(const struct history *history)
{
    struct shrunk shrunk;
    succeed(try_shrinking(history, &shrunk));
    return shrunk;
}

/* As in "seed 1, run, correct 1, run": each change with its hazards and its row's id. */
static const char *outline(const struct history *history)
{
    struct strings steps = {0};
    LIST_EACH (step, history) {
        const char *words = hazard_words(step->hazards);
        if (step_is_change(step))
            words = arena_printf(&arena, "%s %s", step->in_seed ? "seed" : words,
                                 (step->before ? step->before : step->after)->data);
        LIST_ADD(&arena, &steps, *words ? words : "run");
    }
    return strings_join(&arena, &steps, ", ");
}

#define SEED                                                                                                 \
    seeding("t", "1, 2025-03-01, 10"), seeding("t", "2, 2025-03-02, 20"), seeding("t", "3, 2025-03-03, 30")
#define DELETE_AMONG_OTHERS                                                                                  \
    HISTORY(SEED, RUN, inserting("t", "4, 2025-03-04, NULL"), RUN, updating("t", "1", "amount=11"), RUN,     \
            deleting("t", "2"), inserting("t", "5, 2025-02-01, 50"), RUN)

TEST(only_what_the_failure_needs_is_left)
{
    open_job(INSERTS CORRECTS);
    struct shrunk shrunk = shrink(DELETE_AMONG_OTHERS);
    assert_string_equal(outline(&shrunk.history), "seed 2, run, delete 2, run");
    assert_false(shrunk.cut_short);
}

TEST(a_step_loses_the_hazards_that_are_not_at_fault)
{
    open_job(INSERTS DELETES "UPDATE copy SET day = t.day FROM t WHERE t.id = copy.id");
    struct step crash = {STEP_CRASH, .point = {MOMENT_AFTER, 1}};
    struct history *history = HISTORY(SEED, crash, updating("t", "3", "day=2025-03-04, amount=NULL"), RUN);
    history->sending = SEND_STATEMENTS;
    struct shrunk shrunk = shrink(history);
    assert_string_equal(hazard_words(history_hazards(&shrunk.history)), "correct");
    assert_int_equal(shrunk.history.sending, SEND_ROWS);
}

TEST(it_keeps_to_the_same_failure)
{
    /* Without row 2 the job stops with an error, which takes fewer steps to show. */
    open_job(INSERTS CORRECTS
             "INSERT INTO seen SELECT json('{') FROM t WHERE id = 3 AND 2 NOT IN (SELECT id FROM t)");
    struct shrunk shrunk = shrink(HISTORY(SEED, RUN, deleting("t", "3"), RUN));
    assert_string_equal(outline(&shrunk.history), "seed 2, seed 3, run, delete 3, run");
    assert_int_equal(shrunk.mark.cause, CAUSES);
}

TEST(it_takes_on_no_new_hazard)
{
    /* Any second run is wrong. Without a change before it, that would be put down to a rerun. */
    open_job(INSERTS
             "UPDATE copy SET amount = 0 WHERE EXISTS (SELECT 1 FROM seen); INSERT INTO seen VALUES (1)");
    struct shrunk shrunk = shrink(HISTORY(SEED, RUN, inserting("t", "4, 2025-03-04, 40"), RUN));
    assert_string_equal(outline(&shrunk.history), "run, insert 4, run");
}

TEST(a_deadline_that_has_passed_cuts_it_short)
{
    open_job(INSERTS CORRECTS);
    shrinking.deadline = 1;
    struct shrunk shrunk = shrink(DELETE_AMONG_OTHERS);
    assert_true(shrunk.cut_short);
    assert_int_equal(shrunk.history.count, 11);
    assert_int_equal(player.plays, 0);
}

TEST(an_error_in_any_play_is_an_error)
{
    struct shrunk shrunk;
    open_job(INSERTS CORRECTS);
    shrinking.acceptable = ONLY(NULL);
    shrink(DELETE_AMONG_OTHERS);
    for (size_t breaks_at = player.plays; breaks_at; breaks_at--) {
        player = (struct player){.breaks_at = breaks_at};
        assert_int_equal(try_shrinking(DELETE_AMONG_OTHERS, &shrunk), -1);
        assert_string_equal(err.message, "the sandbox has gone");
        assert_int_equal(player.plays, breaks_at);
    }
}

#define TWO_EDITS HISTORY(SEED, RUN, deleting("t", "1"), updating("t", "3", "amount=31"), RUN)

TEST(an_acceptable_bug_does_not_hide_a_new_one)
{
    open_job(INSERTS);
    shrinking.acceptable = ONLY(DELETE);
    struct shrunk shrunk = shrink(TWO_EDITS);
    assert_string_equal(outline(&shrunk.history), "seed 3, run, correct 3, run");
    shrinking.acceptable = ONLY(CORRECT);
    shrunk = shrink(TWO_EDITS);
    assert_string_equal(outline(&shrunk.history), "seed 1, run, delete 1, run");
    shrinking.deadline = 1;
    shrunk = shrink(TWO_EDITS);
    assert_int_equal(history_hazards(&shrunk.history), ONLY(DELETE));
}

TEST(an_acceptable_bug_on_its_own_is_kept)
{
    open_job(INSERTS CORRECTS);
    shrinking.acceptable = ONLY(DELETE);
    struct shrunk shrunk = shrink(TWO_EDITS);
    assert_string_equal(outline(&shrunk.history), "seed 1, run, delete 1, run");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_RIG(only_what_the_failure_needs_is_left),
        ON_RIG(a_step_loses_the_hazards_that_are_not_at_fault),
        ON_RIG(it_keeps_to_the_same_failure),
        ON_RIG(it_takes_on_no_new_hazard),
        ON_RIG(a_deadline_that_has_passed_cuts_it_short),
        ON_RIG(an_error_in_any_play_is_an_error),
        ON_RIG(an_acceptable_bug_does_not_hide_a_new_one),
        ON_RIG(an_acceptable_bug_on_its_own_is_kept),

    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
