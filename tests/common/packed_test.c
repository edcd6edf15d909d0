/* Packed cells spell what the C library does for the same numbers. */
#include "common/values/packed.h"
#include "tests/support/unit.h"

#include <inttypes.h>
#include <time.h>

#define ROUNDS 20000

static void assert_spelled(const char *cell, const char *end, const char *expected)
{
    char text[PACKED_LONGEST_TEXT + 1], *room = text;
    struct value value = packed_read(cell, &room);
    *room = '\0';
    assert_string_equal(value.data, expected);
    assert_int_equal(packed_size(cell), end - cell);
}

/* Of every length and either sign. */
static int64_t any_number(struct random *random)
{
    uint64_t bits = random_next(random) >> random_below(random, 64);
    return (int64_t)(random_below(random, 2) ? bits : 0 - bits);
}

TEST(whole_numbers_and_decimals)
{
    struct random random = {1};
    char cell[2 * PACKED_ROOM] = {0}, digits[32], expected[64];
    assert_spelled(cell, packed_put_whole(cell, PACKED_INTEGER, INT64_MIN), "-9223372036854775808");
    assert_spelled(cell, packed_put_whole(cell, PACKED_INTEGER, 0), "0");
    for (int round = 0; round < ROUNDS; round++) {
        int64_t number = any_number(&random);
        int scale = 1 + (int)random_below(&random, 18);
        snprintf(expected, sizeof expected, "%" PRId64, number);
        assert_spelled(cell, packed_put_whole(cell, PACKED_INTEGER, number), expected);
        assert_int_equal(packed_whole(cell), number);

        uint64_t magnitude = number < 0 ? 0 - (uint64_t)number : (uint64_t)number;
        int whole = snprintf(digits, sizeof digits, "%0*" PRIu64, scale + 1, magnitude) - scale;
        snprintf(expected, sizeof expected, "%s%.*s.%s", number < 0 ? "-" : "", whole, digits,
                 digits + whole);
        assert_spelled(cell, packed_put_decimal(cell, number, (unsigned char)scale), expected);
    }
}

TEST(dates_and_times)
{
    const int64_t year_1000 = -30610224000, years_9000 = 284012524800;
    struct random random = {2};
    char cell[2 * PACKED_ROOM] = {0}, expected[64];
    for (int round = 0; round < ROUNDS; round++) {
        struct tm parts;
        time_t seconds = year_1000 + (time_t)random_below(&random, (size_t)years_9000);
        int64_t midnight = seconds - (seconds - year_1000) % 86400;
        gmtime_r(&seconds, &parts);
        strftime(expected, sizeof expected, "%F", &parts);
        assert_spelled(cell, packed_put_whole(cell, PACKED_DATE, midnight / 86400), expected);
        strftime(expected, sizeof expected, "%F %T.00025+00", &parts);
        assert_spelled(cell, packed_put_whole(cell, PACKED_INSTANT, seconds * 1000000 + 250), expected);
    }
    assert_spelled(cell, packed_put_whole(cell, PACKED_NANOS, -1), "1969-12-31 23:59:59.999999999");
    assert_spelled(cell, packed_put_whole(cell, PACKED_DATE, -719163), "0001-12-31 BC");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(whole_numbers_and_decimals),
                                       cmocka_unit_test(dates_and_times)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
