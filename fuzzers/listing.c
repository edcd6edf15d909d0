/* A folder lists each file that is not hidden, once, and a pattern lists some of its files. The first line is
 * the pattern, and each other line names a file. */
#include "connectors/files/listing.h"
#include "common/base/text.h"
#include "fuzzers/fuzzer.h"

#include <fcntl.h>

/* Each ** multiplies the ways to match, so deep patterns would only be slow. */
#define DEEPEST 6
#define MOST_FILES 12

static bool is_plain_and_inside(const char *path, struct arena *arena)
{
    struct strings steps = fuzz_split(arena, path, '/');
    LIST_EACH (step, &steps)
        if (!**step || text_same(*step, ".") || text_same(*step, ".."))
            return false;
    return steps.count <= DEEPEST;
}

static bool is_hidden(const char *name)
{
    return *name == '.' || *name == '_' || strstr(name, "/.") || strstr(name, "/_");
}

/* False if it is there already, or cannot be made. */
static bool make_file(const char *path, struct arena *arena)
{
    struct error err;
    int fd = folder_make(path_folder(arena, path), &err) == 0 ? open(path, O_CREAT | O_EXCL | O_CLOEXEC, 0600)
                                                              : -1;
    return fd >= 0 && close(fd) == 0;
}

/* Returns how many files it lists, or NOT_FOUND if it fails. */
static size_t count_listed(const char *path, const char *folder, struct arena *arena)
{
    struct listing listing;
    struct error err = {0};
    if (listing_take(path, arena, &listing, &err) != 0) {
        REQUIRE(*err.message);
        return NOT_FOUND;
    }
    for (size_t i = 0; i < listing.count; i++) {
        REQUIRE(path_within(listing.items[i].path, folder) && file_exists(listing.items[i].path));
        REQUIRE(i == 0 || strcmp(listing.items[i - 1].name, listing.items[i].name) < 0);
    }
    REQUIRE(listing_check_unchanged(&listing, &err) == 0);
    return listing.count;
}

void fuzz(const char *data, size_t size, struct arena *arena)
{
    const char *folder = fuzz_folder(arena);
    struct strings lines = fuzz_split(arena, data, '\n');
    size_t visible = 0;
    (void)size;
    for (size_t i = 1; i < MIN_OF(lines.count, MOST_FILES); i++) {
        const char *name = lines.items[i];
        if (is_plain_and_inside(name, arena) && make_file(path_join(arena, folder, name), arena))
            visible += !is_hidden(name);
    }
    size_t listed = count_listed(folder, folder, arena);
    REQUIRE(listed == visible || listed == NOT_FOUND);
    if (is_plain_and_inside(lines.items[0], arena))
        count_listed(path_join(arena, folder, lines.items[0]), folder, arena);
}
