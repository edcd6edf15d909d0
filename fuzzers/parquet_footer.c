/* Relabelling changes only a Parquet file's footer, and states that footer's size rightly. The input is the
 * footer, or with an odd size, the whole file. */
#include "connectors/files/parquet/schema.h"
#include "fuzzers/fuzzer.h"

#include <fcntl.h>

#define PAGES "PAR1\x8c\x11\x1c\x3c\0\0\0" /* what would be rewritten in a footer */
#define TRAILER_SIZE 8

static struct buffer read_whole(const char *path)
{
    struct buffer bytes = {0};
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    off_t size = lseek(fd, 0, SEEK_END);
    REQUIRE(size >= TRAILER_SIZE &&
            file_read_at(fd, buffer_room(&bytes, (size_t)size), (size_t)size, 0) == size);
    bytes.size = (size_t)size;
    close(fd);
    return bytes;
}

static size_t footer_start(const struct buffer *file)
{
    uint32_t size;
    memcpy(&size, file->data + file->size - TRAILER_SIZE, sizeof size);
    return file->size - TRAILER_SIZE - size;
}

void fuzz(const char *data, size_t size, struct arena *arena)
{
    const char *copy_path = path_join(arena, fuzz_folder(arena), "copy");
    const struct file_schema schema = {.coarse = {1, 2, 3}};
    struct buffer file = {0};
    struct error err = {0};
    bool is_whole = size % 2;
    if (!is_whole)
        buffer_add(&file, PAGES, sizeof PAGES - 1);
    buffer_add(&file, data, size);
    if (!is_whole) {
        buffer_add(&file, &(uint32_t){(uint32_t)size}, sizeof(uint32_t));
        buffer_add_text(&file, "PAR1");
    }
    if (parquet_relabel(fuzz_file(arena, file.data, file.size), copy_path, &schema, &err) == 0) {
        struct buffer copy = read_whole(copy_path);
        REQUIRE(footer_start(&copy) == footer_start(&file));
        REQUIRE(memcmp(copy.data, file.data, footer_start(&file)) == 0);
        REQUIRE(copy.size >= file.size && copy.size <= file.size + 2 * schema.coarse[COARSE_INT96]);
        buffer_free(&copy);
    } else {
        REQUIRE(is_whole && *err.message);
    }
    buffer_free(&file);
}
