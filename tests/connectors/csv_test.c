/* Holds every fast path to libcsv. */
#include "connectors/files/csv/csv.h"
#include "tests/support/csv_oracle.h"
#include "tests/support/unit.h"

ALL_TESTS("threaded");

static void add_random_rows(struct random *random, size_t width, size_t count, bool untidy,
                            struct buffer *out)
{
    static const char *const pieces[] = {
        "a",  "bc", "1",    " ",  "é",          ",",
        "\"", "\n", "\r\n", "\r", "x,y\nz,w\n", "0123456789012345678901234567890123456789"};
    static const char *const endings[] = {"\n", "\r\n", "\r", "\n\n"};
    const char *ending = endings[random_below(random, untidy ? 3 : 2)];
    for (size_t cell = 0; cell < count * width; cell++) {
        struct buffer text = {0};
        for (size_t left = random_below(random, 4); left; left--)
            buffer_add_text(&text, RANDOM_OF(random, pieces));
        if (strpbrk(buffer_text(&text), ",\"\r\n") || random_percent(random, 20))
            buffer_add_quoted(out, '"', text.data, text.size);
        else
            buffer_add(out, text.data, text.size);
        buffer_add_text(out, (cell + 1) % width                    ? ","
                             : untidy && random_percent(random, 3) ? RANDOM_OF(random, endings)
                                                                   : ending);
        buffer_free(&text);
    }
}

TEST(each_kernel_reads_as_libcsv_does_or_declines)
{
    struct random random = {5};
    size_t accepted = 0, declined = 0;
    for (int trial = 0; trial < 4000; trial++) {
        struct record_format format = {.delimiter = ',', .width = 2 + random_below(&random, 12)};
        struct record_block block = {0};
        bool damaged = random_percent(&random, 60);
        add_random_rows(&random, format.width, 1 + random_below(&random, 8), false, &block.bytes);
        if (damaged)
            buffer_text(&block.bytes)[random_below(&random, block.bytes.size)] =
                "\",\n\rx"[random_below(&random, 5)];
        for (enum records_kernel kernel = 0; kernel <= records_best_kernel(); kernel++) {
            struct expectation expected = {.width = format.width};
            struct buffer rows = {0};
            bool clean = records_split_with(kernel, &format, &block, 0, block.bytes.size);
            assert_true(damaged || (clean && block.size == block.bytes.size));
            if (clean) {
                spell_block(&format, &block, &rows);
                assert_true(parse_with_libcsv(block.data, block.size, &expected));
                assert_string_equal(buffer_text(&rows), buffer_text(&expected.rows));
            }
            *(clean ? &accepted : &declined) += 1;
            buffer_free(&rows);
            buffer_free(&expected.rows);
        }
        record_block_free(&block);
    }
    assert_true(accepted > 1000 && declined > 500);
}

/* Returns false if the connector rejects it. */
static bool read_with_connector(const char *path, size_t block_size, struct buffer *rows)
{
    struct cursor *cursor;
    struct record_block block = {0};
    struct error err;
    enum cursor_step step;
    if (csv_open(path, &(struct csv_options){.delimiter = ',', .block_size = block_size}, &cursor, &err) != 0)
        return false;
    while ((step = cursor_next_block(cursor, &block, &err)) == CURSOR_ROW) {
        struct buffer again = {0};
        spell_block(&cursor->format, &block, rows);
        if (block.count && block.file_offset != NOT_IN_FILE) {
            assert_int_equal(
                cursor_reread(cursor, block.file_offset, buffer_room(&again, block.size), block.size, &err),
                0);
            assert_memory_equal(again.data, block.data, block.size);
        }
        buffer_free(&again);
    }
    record_block_free(&block);
    cursor_close(cursor);
    return step == CURSOR_END;
}

TEST(chunks_and_streams_split_rightly_around_quoted_line_breaks)
{
    struct random random = {6};
    for (int trial = 0; trial < 1500; trial++) {
        struct arena arena = {0};
        struct buffer file = {0}, rows = {0};
        struct expectation expected = {.width = 3};
        int fd, ends[2];
        buffer_add_text(&file, "one,two,three\n");
        size_t header = file.size;
        add_random_rows(&random, expected.width, random_below(&random, 60), trial % 2, &file);
        if (file.size > header && random_percent(&random, 30)) /* no last line break, or cut short */
            file.size -=
                1 + (file.size > header + 12 && random_percent(&random, 30) ? random_below(&random, 8) : 0);
        bool valid = parse_with_libcsv(file.data + header, file.size - header, &expected) &&
                     utf8_valid_prefix(file.data, file.size) == file.size;
        const char *path = scratch_file(&arena, &file, &fd);
        if (trial % 3 == 0) {
            assert_int_equal(pipe(ends), 0);
            assert_int_equal(file_write_all(ends[1], file.data, file.size), 0);
            close(ends[1]);
            dup2(ends[0], fd);
            close(ends[0]);
        }
        bool read = read_with_connector(path, 1 + random_below(&random, 300), &rows);
        /* libcsv takes a last line of spaces for a ragged row; to the connector it is blank. */
        if (valid || !text_ends(buffer_text(&file), " "))
            assert_int_equal(read, valid);
        if (valid)
            assert_string_equal(buffer_text(&rows), buffer_text(&expected.rows));
        close(fd);
        buffer_free(&file);
        buffer_free(&rows);
        buffer_free(&expected.rows);
        arena_free(&arena);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kernel_reads_as_libcsv_does_or_declines),
        cmocka_unit_test(chunks_and_streams_split_rightly_around_quoted_line_breaks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
