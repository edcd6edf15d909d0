/* Project files load, or fail with a message. Text that is written as YAML reads back the same. */
#include "verifier/project/project.h"
#include "fuzzers/fuzzer.h"

void fuzz(const char *data, size_t size, struct arena *arena)
{
    struct project project;
    struct buffer yaml = {0};
    const struct node *root;
    struct error err = {0};
    REQUIRE(project_load(fuzz_file(arena, data, size), USE_SANDBOX | USE_LIVE, arena, &project, &err) == 0 ||
            *err.message);
    if (strlen(data) != size || utf8_valid_prefix(data, size) != size)
        return;
    buffer_add_text(&yaml, "{name: ");
    yaml_add_text(&yaml, data, size);
    buffer_add_char(&yaml, '}');
    REQUIRE(node_parse(arena, "written.yml", arena_take(arena, &yaml), &root, &err) == 0);
    REQUIRE(node_get(root, "name") && text_same(node_get(root, "name")->text, data));
}
