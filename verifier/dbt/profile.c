#include "verifier/dbt/profile.h"

#include "common/base/text.h"
#include "common/os/file.h"
#include "verifier/yaml/node.h"

#include <stdlib.h>

/* The sandbox sets these variables afresh for each run. */
static const char on_postgres[] =
    "type: postgres, host: \"{{ env_var('PGHOST') }}\", port: \"{{ env_var('PGPORT') | as_number }}\", "
    "user: \"{{ env_var('PGUSER') }}\", password: \"{{ env_var('PGPASSWORD', '') }}\", "
    "dbname: \"{{ env_var('PGDATABASE') }}\", ";
static const char on_duckdb[] =
    "type: duckdb, path: \"{{ env_var('LOCKSTEP_DB') }}\", config_options: {threads: 1}, ";

const char *dbt_profile_target(const struct dbt_spec *dbt)
{
    return dbt->target ? dbt->target : "sandbox";
}

static void add_text(struct buffer *out, const char *text)
{
    yaml_add_text(out, text, strlen(text));
}

/* A plain scalar may be a number or a flag, and must stay one. */
static void add_node(struct buffer *out, const struct node *node)
{
    if (node->kind == NODE_TEXT) {
        if (node->plain && !strpbrk(node->text, ",:[]{}#\n"))
            buffer_add_text(out, *node->text ? node->text : "null");
        else
            add_text(out, node->text);
        return;
    }
    buffer_add_char(out, node->kind == NODE_MAP ? '{' : '[');
    LIST_EACH (entry, node) {
        if (entry->key) {
            add_text(out, entry->key->text);
            buffer_add_text(out, ": ");
        }
        add_node(out, entry->value);
        buffer_add_text(out, ", ");
    }
    buffer_add_char(out, node->kind == NODE_MAP ? '}' : ']');
}

/* Where dbt itself looks. */
static const char *find_profiles(const char *dbt_folder, struct arena *arena)
{
    const char *home = getenv("HOME");
    const char *folders[] = {getenv("DBT_ENGINE_PROFILES_DIR"), getenv("DBT_PROFILES_DIR"), dbt_folder,
                             home ? path_join(arena, home, ".dbt") : NULL};
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        if (folders[i] && *folders[i] && file_exists(path_join(arena, folders[i], "profiles.yml")))
            return path_join(arena, folders[i], "profiles.yml");
    return NULL;
}

/* *out is NULL if the file lacks it. */
static int find_profile(const char *dbt_folder, struct arena *arena, const struct node **out,
                        struct error *err)
{
    const char *path = find_profiles(dbt_folder, arena), *name = "";
    const struct node *settings, *profiles;
    if (!path)
        return FAIL(err, "Set DBT_PROFILES_DIR to its folder.",
                    "dbt has a target, and no profiles.yml was found");
    if (node_load(arena, path_join(arena, dbt_folder, DBT_SETTINGS_FILE), &settings, err) != 0 ||
        node_read_text(settings, "profile", &name, err) != 0 || node_load(arena, path, &profiles, err) != 0)
        return -1;
    *out = node_get(profiles, name);
    return 0;
}

struct dbt_target dbt_usual_target(const char *dbt_folder, struct arena *arena)
{
    const struct node *profile = NULL;
    struct error ignored;
    find_profile(dbt_folder, arena, &profile, &ignored);
    const struct node *outputs = node_get(profile, "outputs"), *usual = node_get(profile, "target");
    if (!outputs || outputs->kind != NODE_MAP || !outputs->count)
        return (struct dbt_target){0};
    /* Its name may be worked out by Jinja. */
    const char *name = usual && node_get(outputs, usual->text) ? usual->text : outputs->items[0].key->text;
    const struct node *type = node_get(node_get(outputs, name), "type");
    return type ? (struct dbt_target){name, type->text} : (struct dbt_target){0};
}

static int find_target(const struct dbt_spec *dbt, const char *dbt_folder, struct arena *arena,
                       const struct node **out, struct error *err)
{
    const struct node *profile;
    if (find_profile(dbt_folder, arena, &profile, err) != 0)
        return -1;
    *out = node_get(node_get(profile, "outputs"), dbt->target);
    if (*out && (*out)->kind == NODE_MAP)
        return 0;
    return FAIL(err, "Add a target there for tests, with a role that can write only to scratch schemas.",
                "the project's profile in %s has no target %s", find_profiles(dbt_folder, arena),
                dbt->target);
}

static int add_own_target(const struct dbt_spec *dbt, const char *dbt_folder, struct arena *arena,
                          struct buffer *out, struct error *err)
{
    static const char *const replaced[] = {"schema", "dataset", "threads", NULL};
    const struct node *target;
    if (find_target(dbt, dbt_folder, arena, &target, err) != 0)
        return -1;
    LIST_EACH (entry, target) {
        if (text_index(replaced, entry->key->text) != NOT_FOUND)
            continue;
        add_text(out, entry->key->text);
        buffer_add_text(out, ": ");
        add_node(out, entry->value);
        buffer_add_text(out, ", ");
    }
    return 0;
}

static int add_connection(const struct dbt_spec *dbt, const char *dbt_folder, const char *sandbox,
                          struct arena *arena, struct buffer *out, struct error *err)
{
    if (dbt->target)
        return add_own_target(dbt, dbt_folder, arena, out, err);
    if (sandbox && !text_starts(sandbox, "postgres") && !text_starts(sandbox, "duckdb"))
        return FAIL(err,
                    "Set sandbox to postgres or duckdb. For a warehouse, name one of your own targets, as in "
                    "dbt: {target: scratch}.",
                    "dbt has no profile for this sandbox");
    buffer_add_text(out, sandbox && text_starts(sandbox, "duckdb") ? on_duckdb : on_postgres);
    return 0;
}

int dbt_profile_text(const struct dbt_spec *dbt, const char *dbt_folder, const char *sandbox,
                     struct arena *arena, const char **out, struct error *err)
{
    struct buffer text = {0};
    buffer_add_text(&text, DBT_PROFILE ":\n  outputs:\n    ");
    add_text(&text, dbt_profile_target(dbt));
    buffer_add_text(&text, ": {");
    int status = add_connection(dbt, dbt_folder, sandbox, arena, &text, err);
    buffer_add_text(&text, "threads: 1, schema: ");
    add_text(&text, dbt->target ? "{{ env_var('LOCKSTEP_SCHEMA') }}" : dbt->schema);
    buffer_add_text(&text, "}\n");
    *out = arena_take(arena, &text);
    return status;
}
