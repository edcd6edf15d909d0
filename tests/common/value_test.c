#include "common/values/short_cells.h"
#include "tests/support/unit.h"

#include <inttypes.h>
#include <math.h>

struct example {
    enum value_type type;
    enum value_kind kind;
    const char *text, *canonical; /* NULL: as it is */
};

static void check_reading(struct reading reading, const char *text, const char *canonical,
                          enum value_kind kind)
{
    struct buffer padded = {0};
    buffer_add_text(&padded, text);
    memset(padded.data + padded.size, '1', SHORT_CELL);
    struct value value = value_of_text(text), quick = {padded.data, padded.size, VALUE_TEXT};
    struct value_scratch scratch = {0};
    struct arena arena = {0};
    struct error err;
    assert_int_equal(value_canonical(&reading, &value, &scratch, &err), 0);
    assert_string_equal(arena_copy(&arena, value.data, value.size), canonical ? canonical : text);
    if (value.kind != kind)
        fail_msg("%s has kind %d, not %d", text, value.kind, kind);
    if (reading_is_simple(&reading) && short_value_canonical(reading.type, &quick))
        assert_true(value_equal(&quick, &value));
    buffer_free(&padded);
    value_scratch_free(&scratch);
    arena_free(&arena);
}

static void check(const struct example *examples, size_t count)
{
    for (size_t i = 0; i < count; i++)
        check_reading((struct reading){.type = examples[i].type}, examples[i].text, examples[i].canonical,
                      examples[i].kind);
}

TEST(numbers_are_exact_decimals)
{
    static const struct example examples[] = {
        {TYPE_AUTO, VALUE_NUMBER, "1.50", "1.5"},
        {TYPE_AUTO, VALUE_NUMBER, "-0", "0"},
        {TYPE_AUTO, VALUE_NUMBER, "-0.000", "0"},
        {TYPE_AUTO, VALUE_NUMBER, "100"},
        {TYPE_AUTO, VALUE_NUMBER, "100.00", "100"},
        {TYPE_AUTO, VALUE_NUMBER, "-.5", "-0.5"},
        {TYPE_AUTO, VALUE_NUMBER, "1e-05", "0.00001"},
        {TYPE_AUTO, VALUE_NUMBER, "1.25E3", "1250"},
        {TYPE_AUTO, VALUE_NUMBER, "12345678901234567890123456789012345678.00000000000000000001"},
        {TYPE_AUTO, VALUE_TEXT, "007"},
        {TYPE_AUTO, VALUE_TEXT, "+49"},
        {TYPE_AUTO, VALUE_TEXT, "12E3"},
        {TYPE_AUTO, VALUE_TEXT, "1."},
        {TYPE_AUTO, VALUE_TEXT, "-"},
        {TYPE_AUTO, VALUE_TEXT, " 1"},
        {TYPE_AUTO, VALUE_TEXT, "1.2.3"},
        {TYPE_AUTO, VALUE_TEXT, ""},
        {TYPE_NUMBER, VALUE_NUMBER, "007", "7"},
        {TYPE_NUMBER, VALUE_NUMBER, "+12E3", "12000"},
        {TYPE_NUMBER, VALUE_NUMBER, "nan", "NaN"},
        {TYPE_NUMBER, VALUE_NUMBER, "-inf", "-Infinity"},
        {TYPE_NUMBER, VALUE_TEXT, "1e999999999999"},
        {TYPE_NUMBER, VALUE_TEXT, "n/a"},
        {TYPE_TEXT, VALUE_TEXT, "1.50"},
    };
    check(examples, COUNT_OF(examples));
}

TEST(times_are_instants_in_utc)
{
    static const struct example examples[] = {
        {TYPE_AUTO, VALUE_TIMESTAMP, "2025-03-04 00:00:00", "2025-03-04"},
        {TYPE_AUTO, VALUE_TIMESTAMP, "2025-03-04T10:30:00.250Z", "2025-03-04 10:30:00.25"},
        {TYPE_AUTO, VALUE_TIMESTAMP, "2025-03-01T01:00+02:00", "2025-02-28 23:00:00"},
        {TYPE_AUTO, VALUE_TIMESTAMP, "2024-02-28 18:30:00-0530", "2024-02-29"},
        {TYPE_AUTO, VALUE_TIMESTAMP, "2025-03-04 00:00:00.000000001"},
        {TYPE_AUTO, VALUE_TIMESTAMP, "0001-12-31 19:03:58-04:56:02 BC", "0001-01-01"},
        {TYPE_AUTO, VALUE_TIMESTAMP, "10000-01-01 08:59:59+09", "9999-12-31 23:59:59"},
        {TYPE_AUTO, VALUE_TEXT, "2025-02-29"},
        {TYPE_AUTO, VALUE_TEXT, "2025-13-01 00:00:00"},
        {TYPE_AUTO, VALUE_TEXT, "0000-00-00"},
        {TYPE_AUTO, VALUE_TEXT, "2025-03-04 24:00:00"},
        {TYPE_AUTO, VALUE_TEXT, "2025-03-04 10:30:00 PST"},
        {TYPE_AUTO, VALUE_TIME, "10:30", "10:30:00"},
        {TYPE_TIME, VALUE_TIME, "23:59:59.500", "23:59:59.5"},
        {TYPE_TIMESTAMP, VALUE_TIMESTAMP, "-Infinity", "-infinity"},
    };
    check(examples, COUNT_OF(examples));
}

TEST(every_day_of_every_year_is_counted_once)
{
    int64_t days = date_to_days((struct date){1, 1, 1});
    assert_int_equal(date_to_days((struct date){1970, 1, 1}), 0);
    for (struct date date = {1, 1, 1}; date.year <= 9999; days++) {
        struct date back = date_from_days(days);
        if (date_to_days(date) != days || back.year != date.year || back.month != date.month ||
            back.day != date.day)
            fail_msg("%d-%d-%d", date.year, date.month, date.day);
        if (++date.day > date_month_length(date.year, date.month))
            date = (struct date){date.year + date.month / 12, date.month % 12 + 1, 1};
    }
    assert_int_equal(days, 2932897);
}

TEST(other_types_have_one_form)
{
    static const struct example examples[] = {
        {TYPE_BOOLEAN, VALUE_BOOLEAN, "t", "true"},
        {TYPE_BOOLEAN, VALUE_BOOLEAN, "1", "true"},
        {TYPE_BOOLEAN, VALUE_BOOLEAN, "FALSE", "false"},
        {TYPE_BOOLEAN, VALUE_BOOLEAN, "1.00", "true"},
        {TYPE_BOOLEAN, VALUE_BOOLEAN, "-0", "false"},
        {TYPE_BOOLEAN, VALUE_NUMBER, "2"},
        {TYPE_BOOLEAN, VALUE_TEXT, "maybe"},
        {TYPE_BYTES, VALUE_BYTES, "\\x00FF", "00ff"},
        {TYPE_BYTES, VALUE_TEXT, "00ff"},
        {TYPE_BYTES, VALUE_TEXT, "\\xf"},
        {TYPE_UUID, VALUE_TEXT, "{0B9E2F4C-1D57-4A03-8C11-5A7E9D300001}",
         "0b9e2f4c-1d57-4a03-8c11-5a7e9d300001"},
        {TYPE_UUID, VALUE_TEXT, "0b9e2f4c1d574a038c115a7e9d300001", "0b9e2f4c-1d57-4a03-8c11-5a7e9d300001"},
        {TYPE_JSON, VALUE_JSON, " {\"b\": [1.50, 1e2, null], \"a\": \"\\u00e9\\/\"} ",
         "{\"a\":\"é/\",\"b\":[1.5,100,null]}"},
        {TYPE_JSON, VALUE_JSON, "{\"a\": 1, \"a\": 2}", "{\"a\":2}"},
        {TYPE_JSON, VALUE_JSON, "\"\\ud83d\\ude00\\n\"", "\"😀\\u000a\""},
        {TYPE_JSON, VALUE_JSON, "[9007199254740993]"},
        {TYPE_JSON, VALUE_JSON, "[[], {}]", "[[],{}]"},
        {TYPE_JSON, VALUE_TEXT, "[1,]"},
        {TYPE_JSON, VALUE_TEXT, "{\"a\": 01}"},
        {TYPE_JSON, VALUE_TEXT, "{} x"},
        {TYPE_JSON, VALUE_TEXT, "{\"a\":1,}"},
    };
    check(examples, COUNT_OF(examples));
}

TEST(local_spellings_read_as_plain_ones)
{
    static const struct {
        enum spelling_kind spelling;
        enum value_kind kind;
        const char *text, *canonical;
    } examples[] = {
        {SPELLING_GROUPED, VALUE_NUMBER, "-1,234,567.50", "-1234567.5"},
        {SPELLING_GROUPED, VALUE_TEXT, "12,34"},
        {SPELLING_GROUPED, VALUE_NUMBER, "(1,234)", "-1234"},
        {SPELLING_GROUPED, VALUE_NUMBER, "−7.5", "-7.5"},
        {SPELLING_DECIMAL_COMMA, VALUE_NUMBER, "7,5-", "-7.5"},
        {SPELLING_GROUPED, VALUE_TEXT, "-7-"},
        {SPELLING_DECIMAL_COMMA, VALUE_NUMBER, "1.234,50", "1234.5"},
        {SPELLING_DECIMAL_COMMA, VALUE_TEXT, "1.5"},
        {SPELLING_DAY_FIRST, VALUE_TIMESTAMP, "1.2.2025", "2025-02-01"},
        {SPELLING_DAY_FIRST, VALUE_TEXT, "12/31/2025"},
        {SPELLING_MONTH_FIRST, VALUE_TIMESTAMP, "12/31/2025 12:05 AM", "2025-12-31 00:05:00"},
        {SPELLING_NAMED_MONTH, VALUE_TIMESTAMP, "Dec 31, 2025", "2025-12-31"},
        {SPELLING_YEAR_FIRST, VALUE_TIMESTAMP, "2025/1/2 3:04:05", "2025-01-02 03:04:05"},
    };
    for (size_t i = 0; i < COUNT_OF(examples); i++)
        check_reading((struct reading){.spelling.kind = examples[i].spelling}, examples[i].text,
                      examples[i].canonical, examples[i].kind);
}

TEST(a_date_pattern_may_drop_no_field)
{
    static const char *const lossy[] = {"%F %T %Z", "%G-W%V", "%Y %-W", "%F %H:%M %p", "%F %"};
    struct reading reading = {.type = TYPE_TIMESTAMP};
    for (size_t i = 0; i < COUNT_OF(lossy); i++)
        assert_false(spelling_from_date_format(lossy[i], &reading.spelling));
    assert_true(spelling_from_date_format("%F %I:%M %p %z %%Z", &reading.spelling));
    check_reading(reading, "2025-03-04 02:30 PM +0100 %Z", "2025-03-04 13:30:00", VALUE_TIMESTAMP);
    assert_true(spelling_from_date_format("%Y:%m:%d", &reading.spelling));
    check_reading(reading, "2025:03:04", "2025-03-04", VALUE_TIMESTAMP);
}

TEST(text_is_a_float_only_if_one_prints_so)
{
    struct reading opposite = {.type = TYPE_NUMBER, .float_bytes = 8},
                   single = {.type = TYPE_NUMBER, .float_bytes = 4, .stored_float = true};
    check_reading(opposite, "0.10000000000000001", "0.1", VALUE_NUMBER);
    check_reading(opposite, "0.30000000000000004", NULL, VALUE_NUMBER);
    check_reading(opposite, "9007199254740993", NULL, VALUE_NUMBER);
    check_reading(opposite, "0.1000000000000000000001", NULL, VALUE_NUMBER);
    check_reading(single, "0.10000000149011612", "0.1", VALUE_NUMBER);
}

TEST(floats_print_as_their_shortest_decimal)
{
    struct random random = {1};
    struct buffer text = {0};
    number_from_float(ldexp(1, -44), false, &text);
    assert_string_equal(buffer_text(&text), "0.00000000000005684341886080802");
    for (int i = 0; i < 20000; i++) {
        uint64_t bits = random_next(&random);
        double value = (double)(bits % 100000000) / 1000;
        char shorter[40];
        if (i % 2)
            memcpy(&value, &bits, sizeof value);
        text.size = 0;
        number_from_float(value, false, &text);
        if (!isfinite(value) || value == 0)
            continue;
        assert_true(strtod(buffer_text(&text), NULL) == value);
        int first = (int)strspn(text.data, "-0."), end = (int)text.size, digits = 0;
        while (text.data[end - 1] == '0')
            end--;
        for (int at = first; at < end; at++)
            digits += is_digit(text.data[at]);
        snprintf(shorter, sizeof shorter, "%.*e", digits - 2, value);
        assert_true(digits == 1 || strtod(shorter, NULL) != value);
    }
    buffer_free(&text);
}

TEST(the_quick_path_agrees_with_the_full_one)
{
    static const char *const stems[] = {"",
                                        "-",
                                        "0",
                                        "-0",
                                        "12",
                                        "1.5",
                                        "100.00",
                                        "1234567890.12300",
                                        "-123456.5",
                                        "2025-03-04",
                                        "2025-02-28",
                                        "0001-10-30",
                                        "2024-02-29 00:00:00",
                                        "1999-12-31 23:59:59"};
    struct random random = {2};
    struct value_scratch scratch = {0};
    struct error err;
    size_t taken = 0;
    for (int i = 0; i < 200000; i++) {
        char text[32 + SHORT_CELL];
        size_t size = (size_t)snprintf(text, 32, "%s", RANDOM_OF(&random, stems));
        memset(text + size, "0.1:"[random_below(&random, 4)], sizeof text - size); /* which must not matter */
        for (size_t edits = random_below(&random, 3); edits; edits--) {
            size_t at = random_below(&random, size + 1);
            text[at] = "00012349.-:e T"[random_below(&random, 14)];
            size += at == size;
        }
        struct reading reading = {.type = (enum value_type)random_below(&random, TYPE_STORED + 1)};
        struct value full = {text, size, VALUE_TEXT}, quick = full;
        assert_int_equal(value_canonical(&reading, &full, &scratch, &err), 0);
        if (short_value_canonical(reading.type, &quick) && ++taken && !value_equal(&quick, &full))
            fail_msg("%.*s as %s", (int)size, text, value_type_name(reading.type));
    }
    assert_true(taken > 10000);
    value_scratch_free(&scratch);
}

TEST(short_decimals_and_short_cells_are_read_exactly)
{
    struct random random = {3};
    for (int i = 0; i < 100000; i++) {
        char text[2 * SHORT_CELL], other[2 * SHORT_CELL];
        int64_t unscaled = (int64_t)random_below(&random, random_percent(&random, 50) ? 1000 : 100000000),
                unit = 1;
        int scale = (int)random_below(&random, 7);
        bool is_negative = random_percent(&random, 30);
        for (int digit = 0; digit < scale; digit++)
            unit *= 10;
        size_t size = (size_t)snprintf(text, sizeof text, "%s%" PRId64 "%s%.*" PRId64, is_negative ? "-" : "",
                                       unscaled / unit, scale ? "." : "", scale, unscaled % unit);
        memset(text + size, '7', sizeof text - size);
        memcpy(other, text, sizeof text);
        size_t changed = random_below(&random, sizeof other);
        other[changed] = 'x';
        const struct value first = {text, size, VALUE_NUMBER}, second = {other, size, VALUE_NUMBER};
        assert_int_equal(short_values_equal(&first, &second), changed >= size);
        if (size > SHORT_DECIMAL)
            continue;
        struct short_decimal read = short_decimal_at(text, size);
        assert_int_equal(read.unscaled, is_negative ? -unscaled : unscaled);
        assert_int_equal(read.scale, scale);
    }
}

TEST(order_keys_sort_numbers_by_value)
{
    static const char *const rising[] = {"-Infinity", "-100", "-10.5",    "-10", "-9", "-0.51",
                                         "-0.5",      "0",    "0.05",     "0.5", "1",  "1.5",
                                         "9",         "10",   "Infinity", "NaN"};
    struct buffer keys[2] = {{0}, {0}};
    for (size_t i = 0; i < COUNT_OF(rising); i++) {
        keys[i % 2].size = 0;
        number_order_key(rising[i], strlen(rising[i]), &keys[i % 2]);
        assert_true(!i || bytes_compare(keys[!(i % 2)].data, keys[!(i % 2)].size, keys[i % 2].data,
                                        keys[i % 2].size) < 0);
    }
    buffer_free(&keys[0]);
    buffer_free(&keys[1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_are_exact_decimals),
        cmocka_unit_test(times_are_instants_in_utc),
        cmocka_unit_test(every_day_of_every_year_is_counted_once),
        cmocka_unit_test(other_types_have_one_form),
        cmocka_unit_test(local_spellings_read_as_plain_ones),
        cmocka_unit_test(a_date_pattern_may_drop_no_field),
        cmocka_unit_test(text_is_a_float_only_if_one_prints_so),
        cmocka_unit_test(floats_print_as_their_shortest_decimal),
        cmocka_unit_test(the_quick_path_agrees_with_the_full_one),
        cmocka_unit_test(short_decimals_and_short_cells_are_read_exactly),
        cmocka_unit_test(order_keys_sort_numbers_by_value),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
