#include "common/base/text.h"
#include "common/os/sorter.h"
#include "tests/support/unit.h"

ALL_TESTS("threaded");

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* Few letters, so that many strings share more than the eight bytes that are sorted by radix. */
static const char *random_text(struct arena *arena, struct random *random)
{
    size_t size = 1 + random_below(random, random_percent(random, 1) ? 9000 : 24);
    char *text = arena_array(arena, size + 1, 1);
    for (size_t i = 0; i < size; i++)
        text[i] = "aaaaaaaaab\x01\xf0"[random_below(random, 12)];
    return text;
}

static void check_sorted(const struct sorter *sorter, const struct strings *expected)
{
    struct error err;
    size_t seen = 0, size;
    const char *data;
    struct sorter_reader *reader = sorter_read(sorter);
    for (; sorter_next(reader, &data, &size, &err) > 0; seen++)
        assert_true(seen < expected->count &&
                    bytes_compare(data, size, expected->items[seen], strlen(expected->items[seen])) == 0);
    sorter_reader_free(reader);
    assert_int_equal(seen, expected->count);
}

TEST(it_agrees_with_qsort_whether_or_not_it_spills)
{
    static const size_t memories[] = {8 * KIB, 100 * KIB, 64 * MIB};
    struct random random = {4};
    struct error err;
    for (int trial = 0; trial < 24; trial++) {
        size_t lanes = 1 + random_below(&random, 3);
        struct sorter *sorter = sorter_new(lanes, RANDOM_OF(&random, memories));
        for (int reuse = 0; reuse < 2; reuse++) {
            struct arena arena = {0};
            struct strings texts = {0};
            for (size_t left = 1 + random_below(&random, 4000); left; left--) {
                const char *text = random_text(&arena, &random);
                LIST_ADD(&arena, &texts, text);
                assert_int_equal(sorter_add(sorter, random_below(&random, lanes), text, strlen(text), &err),
                                 0);
            }
            for (size_t lane = 0; lane < lanes; lane++)
                sorter_seal(sorter, lane);
            if (texts.items)
                qsort((void *)texts.items, texts.count, sizeof *texts.items, compare_texts);
            check_sorted(sorter, &texts);
            sorter_clear(sorter);
            arena_free(&arena);
        }
        sorter_free(sorter);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(it_agrees_with_qsort_whether_or_not_it_spills)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
