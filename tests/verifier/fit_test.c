/* Fitting the cost model to timings whose true constants are known. */
#include "tests/support/unit.h"

#include "verifier/cost/fit.h"

#include <math.h>

struct truth {
    double start, scan, merge, fixed, growth;
    double noise; /* the most that is added to a time, as a share of it */
};

static struct fit fit_of(struct arena *arena, struct truth truth, uint64_t seed)
{
    struct timings *timings = ARENA_NEW(arena, struct timings);
    struct random random = {seed};
    struct fit fit;
    for (size_t rows = 1000; rows <= 64000; rows *= 2) {
        const size_t batches[] = {0, SMALL_BATCH, SMALL_BATCH + rows / 50, SMALL_BATCH + rows / 10};
        for (size_t i = 0; i < COUNT_OF(batches); i++) {
            double seconds = truth.start +
                             (i ? truth.fixed + truth.merge * (double)batches[i] + truth.growth * (double)rows
                                : truth.scan * (double)rows);
            seconds *= 1 + truth.noise * (double)random_below(&random, 1000) / 1000;
            LIST_ADD(arena, &timings->sides[i ? INCREMENTAL : REBUILD],
                     (struct timing){rows, batches[i], seconds});
        }
    }
    fit_timings(timings, arena, &fit);
    return fit;
}

static bool near(double value, double truth, double share)
{
    return fabs(value - truth) <= share * truth;
}

TEST(exact_timings_give_back_their_constants_less_the_shared_start)
{
    struct arena arena = {0};
    struct fit fit =
        fit_of(&arena, (struct truth){.start = 2, .scan = 2e-6, .merge = 40e-6, .fixed = 0.5}, 1);
    struct cost_model model = fit_model(&fit, 500e6);
    assert_true(near(model.scan, 2e-6, 1e-6) && near(model.merge, 40e-6, 1e-6) &&
                near(model.fixed, 0.5, 1e-6));
    assert_true(near(model_breakeven(&model), 0.049975, 1e-6));
    assert_true(fit.conclusive && fit.lines[INCREMENTAL].r_squared > 0.999 &&
                fit.lines[REBUILD].r_squared > 0.999);
    assert_int_equal(fit.warnings.count, 0);
    arena_free(&arena);
}

TEST(a_scan_of_the_whole_table_is_found_and_noise_is_not_taken_for_one)
{
    struct arena arena = {0};
    struct truth sound = {.scan = 2e-6, .merge = 10e-6, .fixed = 0.01, .noise = 0.3}, scanning = sound;
    scanning.growth = 1e-6;
    for (uint64_t seed = 1; seed <= 200; seed++) {
        struct fit fit = fit_of(&arena, sound, seed);
        assert_true(fit.growth == 0 && near(fit_model(&fit, 1e9).merge, sound.merge, 0.5));
        fit = fit_of(&arena, scanning, seed);
        assert_true(near(fit.growth, scanning.growth, 0.5) && near(fit_model(&fit, 1e9).fixed, 1000, 0.5));
        assert_non_null(strstr(fit.warnings.items[0], "grows with the table"));
    }
    arena_free(&arena);
}

TEST(a_rebuild_that_does_not_slow_with_size_settles_nothing)
{
    struct arena arena = {0};
    struct fit fit = fit_of(&arena, (struct truth){.start = 2, .scan = -1e-7, .merge = 1e-6}, 1);
    assert_false(fit.conclusive);
    assert_non_null(strstr(fit.warnings.items[0], "poorly"));
    arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(exact_timings_give_back_their_constants_less_the_shared_start),
        cmocka_unit_test(a_scan_of_the_whole_table_is_found_and_noise_is_not_taken_for_one),
        cmocka_unit_test(a_rebuild_that_does_not_slow_with_size_settles_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
