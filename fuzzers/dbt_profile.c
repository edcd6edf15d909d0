/* Whatever the user's profiles.yml holds, the profile that is made from it has one target, in the scratch
 * schema. */
#include "fuzzers/fuzzer.h"
#include "verifier/dbt/profile.h"
#include "verifier/yaml/node.h"

void fuzz(const char *data, size_t size, struct arena *arena)
{
    const char *folder = fuzz_folder(arena), *text;
    struct dbt_spec dbt = DBT_DEFAULTS;
    const struct node *root;
    struct error err = {0};
    (void)size;
    unsetenv("DBT_ENGINE_PROFILES_DIR");
    unsetenv("DBT_PROFILES_DIR");
    fuzz_write(arena, folder, "dbt_project.yml", "profile: shop\n");
    fuzz_write(arena, folder, "profiles.yml", data);
    dbt_usual_target(folder, arena);
    dbt.target = "tests";
    if (dbt_profile_text(&dbt, folder, NULL, arena, &text, &err) != 0) {
        REQUIRE(*err.message);
        return;
    }
    REQUIRE(node_parse(arena, "profiles.yml", text, &root, &err) == 0);
    const struct node *outputs = node_get(node_get(root, DBT_PROFILE), "outputs");
    REQUIRE(root->count == 1 && outputs && outputs->count == 1);
    const struct node *schema = node_get(node_get(outputs, "tests"), "schema");
    REQUIRE(schema && strstr(schema->text, "LOCKSTEP_SCHEMA"));
}
