#include "fuzzers/fuzzer.h"

#include "common/base/memory.h"
#include "common/os/private_folder.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The copy is just the size of the data, so that a read past it is caught. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct arena arena = {0};
    char *copy = memory_zeroed(size + 1, 1);
    memcpy(copy, data, size);
    fuzz(copy, size, &arena);
    free(copy);
    arena_free(&arena);
    return 0;
}

const char *fuzz_file(struct arena *arena, const char *data, size_t size)
{
    static int fd = -1;
    fd = fd < 0 ? file_open_nameless() : fd;
    REQUIRE(ftruncate(fd, 0) == 0 && file_write_at(fd, data, size, 0) == 0);
    return arena_printf(arena, "/dev/fd/%d", fd);
}

static struct arena lasting;
static struct private_folder own_folder;

static void remove_own_folder(void)
{
    private_folder_remove(&own_folder);
}

const char *fuzz_folder(struct arena *arena)
{
    struct error err;
    if (!own_folder.path) {
        REQUIRE(private_folder_make(&own_folder, &lasting, geteuid(), &err) == 0);
        atexit(remove_own_folder);
    }
    const char *folder = path_join(arena, own_folder.path, "input");
    folder_remove(folder);
    REQUIRE(folder_make(folder, &err) == 0);
    return folder;
}

const char *fuzz_write(struct arena *arena, const char *folder, const char *name, const char *text)
{
    const char *path = path_join(arena, folder, name);
    FILE *file = fopen(path, "w");
    REQUIRE(file && fputs(text, file) >= 0 && fclose(file) == 0);
    return path;
}

struct strings fuzz_split(struct arena *arena, const char *text, char separator)
{
    struct strings parts = {0};
    for (const char *end; (end = strchr(text, separator)); text = end + 1)
        LIST_ADD(arena, &parts, arena_copy(arena, text, (size_t)(end - text)));
    LIST_ADD(arena, &parts, text);
    return parts;
}
