/* Holds the whole engine to a naive comparison of rows of small integers. */
#include "connectors/files/csv/csv.h"
#include "tests/support/unit.h"
#include "verifier/diff/diff.h"

#include <fcntl.h>
#include <sys/stat.h>

ALL_TESTS("slow threaded");

#define NULL_CELL (-99)

enum { KEY, LABEL, X, Y, WIDTH };

struct row {
    int cells[WIDTH];
};

struct side_rows {
    LIST_FIELDS(struct row);
};

struct trial {
    struct arena arena;
    struct random random;
    struct side_rows sides[SIDES];
    int keys, tolerances[WIDTH];
    uint64_t listed_rows, listed_keys;
};

static bool rows_fit(const struct row *a, const struct row *b, const int *tolerances)
{
    for (int i = 0; i < WIDTH; i++)
        if (abs(a->cells[i] - b->cells[i]) > tolerances[i])
            return false;
    return true;
}

static bool augment(const struct side_rows groups[SIDES], const int *tolerances, size_t row, bool *seen,
                    size_t *partners)
{
    for (size_t other = 0; other < groups[REBUILD].count; other++) {
        if (seen[other] ||
            !rows_fit(&groups[INCREMENTAL].items[row], &groups[REBUILD].items[other], tolerances))
            continue;
        seen[other] = true;
        if (!partners[other] || augment(groups, tolerances, partners[other] - 1, seen, partners)) {
            partners[other] = row + 1;
            return true;
        }
    }
    return false;
}

static bool pair_off(struct arena *arena, const struct side_rows groups[SIDES], const int *tolerances)
{
    size_t count = groups[REBUILD].count, *partners = ARENA_ARRAY(arena, size_t, count);
    for (size_t row = 0; row < count; row++)
        if (!augment(groups, tolerances, row, ARENA_ARRAY(arena, bool, count), partners))
            return false;
    return true;
}

/* Returns the rows of the keys that differ beyond a tolerance. */
static uint64_t count_naively(struct trial *trial, uint64_t keys[KINDS])
{
    struct side_rows(*groups)[SIDES] = arena_array(&trial->arena, (size_t)trial->keys + 1, sizeof *groups);
    uint64_t rows = 0;
    for (enum side side = 0; side < SIDES; side++)
        LIST_EACH (row, &trial->sides[side])
            LIST_ADD(&trial->arena,
                     &groups[row->cells[KEY] == NULL_CELL ? trial->keys : row->cells[KEY]][side], *row);
    for (int key = 0; key <= trial->keys; key++) {
        size_t incremental = groups[key][INCREMENTAL].count, rebuild = groups[key][REBUILD].count;
        if (incremental == rebuild && pair_off(&trial->arena, groups[key], (int[WIDTH]){0}))
            continue;
        enum diff_kind kind = !rebuild                                                  ? KIND_EXTRA
                              : incremental < rebuild                                   ? KIND_MISSING
                              : incremental > rebuild                                   ? KIND_DUPLICATED
                              : pair_off(&trial->arena, groups[key], trial->tolerances) ? KIND_TOLERATED
                                                                                        : KIND_CHANGED;
        keys[kind]++;
        rows += kind == KIND_TOLERATED ? 0 : incremental + rebuild;
    }
    return rows;
}

static void make_rows(struct trial *trial)
{
    static const unsigned fault_percents[] = {0, 1, 10, 60};
    struct random *random = &trial->random;
    unsigned faults = RANDOM_OF(random, fault_percents);
    bool only_noise = random_percent(random, 40);
    size_t count = random_below(random, 1500);
    trial->keys = 1 + (int)(count / (1 + random_below(random, random_percent(random, 50) ? 2 : 40)));
    for (size_t i = 0; i < count; i++) {
        struct row row = {{(int)random_below(random, (size_t)trial->keys), (int)random_below(random, 2),
                           (int)random_below(random, 9) - 4, (int)random_below(random, 6)}};
        if (random_percent(random, 4))
            row.cells[random_below(random, WIDTH)] = NULL_CELL;
        LIST_ADD(&trial->arena, &trial->sides[REBUILD], row);
        size_t fault = !random_percent(random, faults) ? 0 : only_noise ? 1 : 1 + random_below(random, 4);
        for (int cell = X; fault == 1 && cell < WIDTH; cell++)
            row.cells[cell] += row.cells[cell] == NULL_CELL ? 0 : (int)random_below(random, 3) - 1;
        if (fault == 2 && random_percent(random, 50))
            row.cells[KEY] = (int)random_below(random, (size_t)trial->keys);
        else if (fault == 2)
            row.cells[LABEL] = 2;
        for (int copies = fault == 3 ? 0 : fault == 4 ? 2 : 1; copies; copies--) {
            LIST_ADD(&trial->arena, &trial->sides[INCREMENTAL], row);
            struct row *swapped =
                &trial->sides[INCREMENTAL].items[random_below(random, trial->sides[INCREMENTAL].count)];
            trial->sides[INCREMENTAL].items[trial->sides[INCREMENTAL].count - 1] = *swapped;
            *swapped = row;
        }
    }
}

static void spell_rows(struct trial *trial, enum side side, struct buffer *out)
{
    static const char *const names[WIDTH] = {"key", "label", "x", "y"}, *const labels[] = {
                                                                            "\"\"",
                                                                            "\"two\nlines, \"\"quoted\"\"\"",
                                                                            "other"};
    bool reversed = random_percent(&trial->random, 30), respelled = random_percent(&trial->random, 30);
    for (size_t i = 0; i < (trial->sides[side].count + 1) * WIDTH; i++) {
        size_t column = reversed ? WIDTH - 1 - i % WIDTH : i % WIDTH;
        int cell = i < WIDTH ? 0 : trial->sides[side].items[i / WIDTH - 1].cells[column];
        if (i < WIDTH || (column == LABEL && cell != NULL_CELL))
            buffer_add_text(out, i < WIDTH ? names[column] : labels[cell]);
        else if (cell != NULL_CELL)
            buffer_printf(out, "%d%s", cell, respelled && random_percent(&trial->random, 50) ? ".00" : "");
        buffer_add_char(out, (i + 1) % WIDTH ? ',' : '\n');
    }
}

static int count_row(void *context, const struct diff_result *result, const struct diff_row *row,
                     struct error *err)
{
    struct trial *trial = context;
    (void)result, (void)err;
    trial->listed_rows++;
    trial->listed_keys += row->starts_key;
    return 0;
}

static void compare(struct trial *trial, struct diff_result *result)
{
    static const size_t memories[] = {16 * KIB, 200 * KIB, 0};
    struct diff_options options = {.limit = 5,
                                   .memory = RANDOM_OF(&trial->random, memories),
                                   .threads = 1 + random_below(&trial->random, 4),
                                   .blind_bits = random_percent(&trial->random, 30) ? 30 : 0,
                                   .on_row = count_row,
                                   .context = trial};
    struct diff_input inputs[SIDES] = {{.label = "a"}, {.label = "b"}};
    struct error err;
    int fds[SIDES];
    LIST_ADD(&trial->arena, &options.rules.key, "key");
    for (int cell = X; cell < WIDTH; cell++)
        if ((trial->tolerances[cell] = random_percent(&trial->random, 55)))
            LIST_ADD(&trial->arena, &options.rules.abs, (struct column_setting){cell == X ? "x" : "y", "1"});
    for (enum side side = 0; side < SIDES; side++) {
        struct buffer file = {0};
        spell_rows(trial, side, &file);
        assert_int_equal(
            csv_open(scratch_file(&trial->arena, &file, &fds[side]),
                     &(struct csv_options){.block_size = 64 + random_below(&trial->random, 4000)},
                     &inputs[side].cursor, &err),
            0);
        buffer_free(&file);
    }
    if (diff_run(inputs, &options, &trial->arena, result, &err) != 0)
        fail_msg("%s", err.message);
    for (enum side side = 0; side < SIDES; side++) {
        cursor_close(inputs[side].cursor);
        close(fds[side]);
    }
}

TEST(it_agrees_with_a_naive_diff_across_threads_and_spills)
{
    uint64_t seen[KINDS] = {0};
    for (uint64_t seed = 0; seed < 400; seed++) {
        struct trial trial = {.random = {seed}};
        struct diff_result result;
        uint64_t keys[KINDS] = {0};
        long net = 0;
        make_rows(&trial);
        compare(&trial, &result);
        uint64_t rows = count_naively(&trial, keys);
        if (memcmp(keys, result.keys, sizeof keys) != 0)
            fail_msg("the counts differ with seed %d", (int)seed);
        for (enum side side = 0; side < SIDES; side++) {
            assert_int_equal(result.rows[side], trial.sides[side].count);
            LIST_EACH (row, &trial.sides[side])
                net += row->cells[X] == NULL_CELL ? 0 : side == INCREMENTAL ? row->cells[X] : -row->cells[X];
        }
        const struct diff_column *x = result.columns;
        while (!text_same(x->name, "x"))
            x++;
        assert_string_equal(x->net ? x->net : "0", arena_printf(&trial.arena, "%ld", net));
        assert_int_equal(result.equal, !diff_wrong_keys(&result));
        assert_int_equal(trial.listed_keys, diff_wrong_keys(&result));
        assert_int_equal(trial.listed_rows, rows);
        for (enum diff_kind kind = 0; kind < KINDS; kind++)
            seen[kind] += keys[kind];
        arena_free(&trial.arena);
    }
    for (enum diff_kind kind = 0; kind < KINDS; kind++)
        assert_true(seen[kind] > 20);
}

struct tampering {
    int fd;
    struct stat before;
};

/* Rewrites a row once every row has been read, and puts the file's times back. */
static void tamper(void *context, const struct diff_progress *progress)
{
    struct tampering *tampering = context;
    if (progress->rows < 4)
        return;
    assert_int_equal(file_write_at(tampering->fd, "7", 1, strlen("id,v\n1,")), 0);
    assert_int_equal(
        futimens(tampering->fd, (struct timespec[]){tampering->before.st_atim, tampering->before.st_mtim}),
        0);
}

TEST(a_file_that_changes_between_the_passes_gives_no_verdict)
{
    struct arena arena = {0};
    struct tampering tampering;
    struct diff_input inputs[SIDES] = {{.label = "a"}, {.label = "b"}};
    struct diff_options options = {.threads = 1, .on_progress = tamper, .context = &tampering};
    struct diff_result result;
    struct error err;
    int fds[SIDES];
    LIST_ADD(&arena, &options.rules.key, "id");
    for (enum side side = 0; side < SIDES; side++) {
        struct buffer file = {0};
        buffer_printf(&file, "id,v\n1,%d\n2,0\n", side == INCREMENTAL ? 5 : 7);
        assert_int_equal(csv_open(scratch_file(&arena, &file, &fds[side]), &(struct csv_options){0},
                                  &inputs[side].cursor, &err),
                         0);
        buffer_free(&file);
    }
    assert_int_equal(fstat(tampering.fd = fds[INCREMENTAL], &tampering.before), 0);
    assert_int_equal(diff_run(inputs, &options, &arena, &result, &err), -1);
    assert_non_null(strstr(err.message, "changed while it was being read"));
    for (enum side side = 0; side < SIDES; side++) {
        cursor_close(inputs[side].cursor);
        close(fds[side]);
    }
    arena_free(&arena);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_agrees_with_a_naive_diff_across_threads_and_spills),
        cmocka_unit_test(a_file_that_changes_between_the_passes_gives_no_verdict),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
