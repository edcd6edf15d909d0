/* However a file spells its cells, the order of its rows changes nothing. */
#include "connectors/files/csv/csv.h"
#include "tests/support/unit.h"
#include "verifier/diff/diff.h"

ALL_TESTS("slow");

#define MOST_COLUMNS 4
#define TRIALS 500

/* Each is a few cells, with | between them, and the same values spelled plainly. The first is the commonest,
 * so that the others, which often settle the spelling, may come early or late. */
static const struct family {
    const char *cells, *plain;
} families[] = {
    {"7|12|-3|990|12000", "7|12|-3|990|12000"},
    {"1.5|1.50|0.25|1e-05|12", "1.5|1.5|0.25|0.00001|12"},
    {"990|12.000|4.550|12", "990|12000|4550|12"},
    {"12.000|4.550|1,5|1.234.567", "12000|4550|1.5|1234567"},
    {"12|1,234|1,234.50|12,000", "12|1234|1234.5|12000"},
    {"1,234|1,5|1 234,5|7", "1.234|1.5|1234.5|7"},
    {"7|(7)|7-|\u22127|1'234", "7|-7|-7|-7|1234"},
    {"2134|02134|+49|12E3", "2134|2134|49|12000"},
    {"2014-10-10|2014-7-1|2014/07/02", "2014-10-10|2014-07-01|2014-07-02"},
    {"2020-01-05 10:05:00|2020-01-05 9:05:00|2020-01-05T10:05Z",
     "2020-01-05 10:05:00|2020-01-05 09:05:00|2020-01-05 10:05:00"},
    {"01/02/2025|31/12/2025|2025-03-04", "2025-02-01|2025-12-31|2025-03-04"},
    {"01/02/2025|12/31/2025|1/2/2025 2:05 PM", "2025-01-02|2025-12-31|2025-01-02 14:05:00"},
    {"2025-03-04|4.3.2025|31.12.2025", "2025-03-04|2025-03-04|2025-12-31"},
    {"31 Dec 2025|March 4, 2025|2025-03-04", "2025-12-31|2025-03-04|2025-03-04"},
    {"10:30|10:30:00|9:05", "10:30:00|10:30:00|09:05:00"},
    {"red|red;blue|blue;green|a,b", "red|red;blue|blue;green|a,b"},
    {"red;blue|red|green|", "red;blue|red|green|"},
    {"|checked|5", "|checked|5"},
    {"True|False|1|y", "true|false|true|true"},
};

struct row {
    const char *cells[MOST_COLUMNS], *plain[MOST_COLUMNS];
};

struct trial {
    struct arena arena;
    struct random random;
    char delimiter;
    size_t width, count;
    const char *names[MOST_COLUMNS];
    struct row *rows;
};

static struct strings split(struct arena *arena, const char *text)
{
    struct strings parts = {0};
    for (size_t size;; text += size + 1) {
        size = strcspn(text, "|");
        LIST_ADD(arena, &parts, arena_copy(arena, text, size));
        if (!text[size])
            return parts;
    }
}

static void fill_column(struct trial *trial, size_t column)
{
    static const char *const strays[] = {"", "n/a", "x1", "5", "2025-03-04"};
    struct random *random = &trial->random;
    const struct family *family = &families[random_below(random, COUNT_OF(families))];
    struct strings cells = split(&trial->arena, family->cells), plain = split(&trial->arena, family->plain);
    unsigned rare = random_percent(random, 50) ? 5 : 50, stray = random_percent(random, 25) ? 5 : 0;
    for (struct row *row = trial->rows; row < trial->rows + trial->count; row++) {
        size_t which = random_percent(random, rare) ? random_below(random, cells.count) : 0;
        row->cells[column] = cells.items[which];
        row->plain[column] = plain.items[which];
        if (random_percent(random, stray))
            row->cells[column] = row->plain[column] = RANDOM_OF(random, strays);
    }
}

static struct trial make_trial(uint64_t seed)
{
    static const char *const names[] = {"a", "b", "c", "d"};
    struct trial trial = {.random = {seed}};
    struct random *random = &trial.random;
    trial.width = 1 + random_below(random, MOST_COLUMNS);
    trial.delimiter = (char)(trial.width == 1 ? ',' : ",,;;\t|"[random_below(random, 6)]);
    trial.count = 2 + random_below(random, random_percent(random, 10) ? 200 : 30);
    trial.rows = ARENA_ARRAY(&trial.arena, struct row, trial.count);
    for (size_t i = 0; i < trial.width; i++) {
        trial.names[i] = names[i];
        if (i && random_percent(random, 20))
            trial.names[i] = random_percent(random, 50) ? "" : "a";
        fill_column(&trial, i);
    }
    return trial;
}

static void add_line(struct buffer *out, const char *const *cells, size_t width, char delimiter)
{
    for (size_t i = 0; i < width; i++) {
        if (strchr(cells[i], delimiter))
            buffer_add_quoted(out, '"', cells[i], strlen(cells[i]));
        else
            buffer_add_text(out, cells[i]);
        buffer_add_char(out, (char)(i + 1 < width ? delimiter : '\n'));
    }
}

enum version { AS_SPELLED, SPELLED_PLAINLY, WITH_A_CHANGE, VERSIONS };

static struct buffer shuffled_file(struct trial *trial, enum version version)
{
    struct buffer file = {0};
    struct row *rows = ARENA_ARRAY(&trial->arena, struct row, trial->count);
    for (size_t i = 0; i < trial->count; i++) {
        size_t place = random_below(&trial->random, i + 1);
        rows[i] = rows[place];
        rows[place] = trial->rows[i];
        if (version == WITH_A_CHANGE && i == 0)
            rows[place].cells[trial->width - 1] = "changed";
    }
    char delimiter = (char)(version == SPELLED_PLAINLY ? ',' : trial->delimiter);
    add_line(&file, trial->names, trial->width, delimiter);
    for (const struct row *row = rows; row < rows + trial->count; row++)
        add_line(&file, version == SPELLED_PLAINLY ? row->plain : row->cells, trial->width, delimiter);
    return file;
}

/* All that must not depend on the order. Past the sample, rows that agree as spelled need not be read. */
static const char *describe(struct arena *arena, const struct diff_result *result, bool with_readings)
{
    struct buffer text = {0};
    buffer_printf(&text, "%s in %s", result->equal ? "equal" : "different",
                  text_counted(arena, diff_wrong_keys(result), "key"));
    for (size_t i = 0; with_readings && i < result->column_count; i++) {
        const struct diff_column *column = &result->columns[i];
        buffer_printf(&text, "; %s %s %s %s %s", column->name, value_type_name(column->type),
                      spelling_name(&column->readings[INCREMENTAL].spelling),
                      spelling_name(&column->readings[REBUILD].spelling),
                      column->net ? column->net : "no net");
    }
    LIST_EACH (warning, &result->warnings)
        if (with_readings && !text_mentions(*warning, "if it is a title")) /* which is only advice */
            buffer_printf(&text, "; %s", *warning);
    if (with_readings)
        buffer_printf(&text, "; %s", strings_join(arena, &result->hints, " "));
    return arena_take(arena, &text);
}

/* The outcome of a new shuffle of the file against a new shuffle of that version of it. */
static const char *compare_shuffles(struct trial *trial, enum version version, size_t sample_size,
                                    bool with_readings)
{
    struct diff_input inputs[SIDES] = {{.label = "one"}, {.label = "other"}};
    struct csv_options csv = {.keeps_unnamed = true, .block_size = 64, .sample_size = sample_size};
    struct diff_options options = {.threads = 1 + random_percent(&trial->random, 5)};
    struct diff_result result;
    struct error err;
    int fds[SIDES];
    for (enum side side = 0; side < SIDES; side++) {
        struct buffer file = shuffled_file(trial, side == INCREMENTAL ? AS_SPELLED : version);
        if (csv_open(scratch_file(&trial->arena, &file, &fds[side]), &csv, &inputs[side].cursor, &err) != 0)
            fail_msg("%s in\n%s", err.message, buffer_text(&file));
        buffer_free(&file);
    }
    int status = diff_run(inputs, &options, &trial->arena, &result, &err);
    for (enum side side = 0; side < SIDES; side++) {
        cursor_close(inputs[side].cursor);
        close(fds[side]);
    }
    return status == 0 ? describe(&trial->arena, &result, with_readings)
                       : arena_text(&trial->arena, err.message);
}

static void expect_same(struct trial *trial, const char *expected, const char *found)
{
    if (text_same(expected, found))
        return;
    struct buffer file = shuffled_file(trial, AS_SPELLED);
    fail_msg("\n%s\n%s\nfor a shuffle of\n%s", expected, found, buffer_text(&file));
}

TEST(a_file_equals_its_own_shuffle_and_no_changed_one)
{
    for (uint64_t seed = 1; seed <= TRIALS; seed++) {
        struct trial trial = make_trial(seed);
        size_t sample_size = seed % 2; /* all of it, or one block */
        expect_same(&trial, "equal in 0 keys", compare_shuffles(&trial, AS_SPELLED, sample_size, false));
        assert_false(text_starts(compare_shuffles(&trial, WITH_A_CHANGE, sample_size, false), "equal"));
        arena_free(&trial.arena);
    }
}

TEST(how_a_file_is_read_does_not_depend_on_the_order_of_its_rows)
{
    for (uint64_t seed = 1; seed <= TRIALS; seed++) {
        struct trial trial = make_trial(seed);
        enum version version = (enum version)(seed % VERSIONS);
        const char *first = compare_shuffles(&trial, version, 0, true);
        expect_same(&trial, first, compare_shuffles(&trial, version, 0, true));
        arena_free(&trial.arena);
    }
}

TEST(the_verdict_does_not_depend_on_which_rows_the_sample_holds)
{
    size_t equal = 0, refused = 0;
    for (uint64_t seed = 1; seed <= TRIALS; seed++) {
        struct trial trial = make_trial(seed);
        enum version version = seed % 3 ? SPELLED_PLAINLY : WITH_A_CHANGE;
        const char *whole = compare_shuffles(&trial, version, 0, false);
        expect_same(&trial, whole, compare_shuffles(&trial, version, 1, false));
        equal += text_starts(whole, "equal");
        refused += text_mentions(whole, "nothing in it settles");
        arena_free(&trial.arena);
    }
    assert_true(equal > TRIALS / 10 && refused > TRIALS / 50);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_equals_its_own_shuffle_and_no_changed_one),
        cmocka_unit_test(how_a_file_is_read_does_not_depend_on_the_order_of_its_rows),
        cmocka_unit_test(the_verdict_does_not_depend_on_which_rows_the_sample_holds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
