/* Clean blocks, which is also how COPY's text is read: each kernel reads them as libcsv does, or declines. */
#include "fuzzers/fuzzer.h"
#include "tests/support/csv_oracle.h"

static void hold_kernels_to_libcsv(const char *data, size_t size, size_t width)
{
    struct record_format format = {.delimiter = ',', .width = width};
    struct record_block block = {0};
    buffer_add(&block.bytes, data, size);
    bool clean = records_split_with(KERNEL_PORTABLE, &format, &block, 0, size);
    for (enum records_kernel kernel = 0; kernel <= records_best_kernel(); kernel++) {
        struct expectation expected = {.width = width};
        struct buffer rows = {0};
        REQUIRE(records_split_with(kernel, &format, &block, 0, size) == clean);
        if (clean && block.count) {
            spell_block(&format, &block, &rows);
            REQUIRE(parse_with_libcsv(block.data, block.size, &expected) &&
                    same_bytes(&rows, &expected.rows));
        }
        buffer_free(&rows);
        buffer_free(&expected.rows);
    }
    record_block_free(&block);
}

static void pack_and_read_back(const char *data, size_t size, struct arena *arena)
{
    struct value cells[] = {
        {data, size / 2, VALUE_TEXT}, {0}, {data + size / 2, size - size / 2, VALUE_TEXT}};
    struct record_format format = {.delimiter = ',', .width = COUNT_OF(cells), .tagged = true};
    struct record_block block = {0};
    struct error err;
    records_add_tagged(&block.bytes, cells, COUNT_OF(cells));
    REQUIRE(records_split_all(&format, &block, &err) == 0 && block.count == 1);
    char *unescaped = ARENA_ARRAY(arena, char, block.size);
    for (size_t i = 0; i < COUNT_OF(cells); i++) {
        struct value cell = record_cell(&format, &block, 0, i, &unescaped);
        REQUIRE(value_equal(&cell, &cells[i]));
    }
    record_block_free(&block);
}

void fuzz(const char *data, size_t size, struct arena *arena)
{
    size_t width = 1;
    for (const char *at = data; *at && *at != '\n' && *at != '"'; at++)
        width += *at == ',';
    hold_kernels_to_libcsv(data, size, MAX_OF(width, 2));
    pack_and_read_back(data, size, arena);
}
