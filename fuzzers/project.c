/* Project files load, or fail with a message. Text that is written as YAML reads back the same. */
#include "verifier/project/project.h"
#include "fuzzers/fuzzer.h"

/* Form feeds part the project file from 1.yml, 2.yml and so on, which it may include. */
static const char *write_files(const char *data, struct arena *arena)
{
    const char *folder = fuzz_folder(arena);
    struct strings files = fuzz_split(arena, data, '\f');
    for (size_t i = 1; i < files.count; i++)
        fuzz_write(arena, folder, arena_printf(arena, "%zu.yml", i), files.items[i]);
    return fuzz_write(arena, folder, PROJECT_FILE, files.items[0]);
}

/* Most inputs lack what one use or another asks for, so they take turns. */
static void load(const char *path, size_t turn, struct arena *arena)
{
    static const unsigned uses[] = {USE_SANDBOX, USE_LIVE, USE_SANDBOX | USE_LIVE, USE_NAME};
    struct project project;
    struct error err = {0};
    REQUIRE(project_load(path, uses[turn % COUNT_OF(uses)], arena, &project, &err) == 0 || *err.message);
}

void fuzz(const char *data, size_t size, struct arena *arena)
{
    struct buffer yaml = {0};
    const struct node *root;
    struct error err = {0};
    if (strchr(data, '\f'))
        load(write_files(data, arena), size, arena);
    else
        load(fuzz_file(arena, data, size), size, arena);
    if (strlen(data) != size || utf8_valid_prefix(data, size) != size)
        return;
    buffer_add_text(&yaml, "{name: ");
    yaml_add_text(&yaml, data, size);
    buffer_add_char(&yaml, '}');
    REQUIRE(node_parse(arena, "written.yml", arena_take(arena, &yaml), &root, &err) == 0);
    REQUIRE(node_get(root, "name") && text_same(node_get(root, "name")->text, data));
}
