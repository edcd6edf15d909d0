/* A file here that cannot be read is passed over: dbt reports it, and its macros are then opaque. */
#include "verifier/dbt/workspace.h"

#include "common/os/file.h"
#include "common/os/source_tree.h"
#include "verifier/dbt/spec.h"

static const struct node *load_yaml(struct arena *arena, const char *path)
{
    const struct node *root;
    struct error ignored;
    return node_load(arena, path, &root, &ignored) == 0 && root && root->kind == NODE_MAP ? root : NULL;
}

static const struct node *child(const struct node *map, const char *key)
{
    return map && map->kind == NODE_MAP ? node_get(map, key) : NULL;
}

static const char *setting(const struct node *map, const char *key, const char *fallback)
{
    const struct node *value = child(map, key);
    return value && value->kind == NODE_TEXT ? value->text : fallback;
}

static struct strings paths_of(struct arena *arena, const struct node *settings, const char *key,
                               const char *fallback)
{
    const struct node *list = child(settings, key);
    struct strings paths = {0};
    if (!list)
        LIST_ADD(arena, &paths, fallback);
    else
        LIST_EACH (entry, list)
            if (entry->value->kind == NODE_TEXT)
                LIST_ADD(arena, &paths, entry->value->text);
    return paths;
}

static void learn_macros(struct arena *arena, struct dbt_workspace *workspace, const char *folder,
                         const struct node *settings)
{
    struct strings folders = paths_of(arena, settings, "macro-paths", "macros"), files = {0};
    LIST_EACH (each, &folders)
        source_tree_list(arena, path_join(arena, folder, *each), &files);
    LIST_EACH (path, &files) {
        const char *text;
        struct error ignored;
        if (!text_ends(*path, ".sql") ||
            file_read_text(arena, *path, LARGEST_MACRO_FILE, &text, &ignored) != 0)
            continue;
        const struct jinja_template *template = jinja_parse(arena, text);
        jinja_learn_macros(arena, template, setting(settings, "name", ""), &workspace->library.macros);
        if (settings == workspace->settings)
            jinja_learn_macros(arena, template, NULL, &workspace->library.macros);
    }
}

static void learn_packages(struct arena *arena, struct dbt_workspace *workspace)
{
    const char *installed = setting(workspace->settings, "packages-install-path", "dbt_packages");
    struct strings names = {0};
    installed = path_join(arena, workspace->folder, installed);
    folder_list(arena, installed, &names);
    LIST_EACH (name, &names) {
        const char *folder = path_join(arena, installed, *name);
        const struct node *settings = load_yaml(arena, path_join(arena, folder, DBT_SETTINGS_FILE));
        if (settings)
            learn_macros(arena, workspace, folder, settings);
    }
}

/* A setting may have a plus before its name, and a dash for an underscore. */
static void add_entries(struct arena *arena, const struct node *map, bool are_settings,
                        struct jinja_items *out)
{
    if (!map || map->kind != NODE_MAP)
        return;
    LIST_EACH (entry, map) {
        char *key = arena_text(arena, entry->key->text);
        for (char *dash; are_settings && (dash = strchr(key, '-'));)
            *dash = '_';
        jinja_put(arena, out, key + (are_settings && *key == '+'), jinja_of_yaml(arena, entry->value));
    }
}

static void read_workspace(struct arena *arena, struct dbt_workspace *workspace)
{
    const struct node *settings = load_yaml(arena, path_join(arena, workspace->folder, DBT_SETTINGS_FILE));
    const struct node *variables = child(settings, "vars");
    struct error err = {0};
    workspace->settings = settings;
    workspace->library.has_all_variables = settings != NULL;
    add_entries(arena, variables, false, &workspace->library.variables);
    add_entries(arena, child(variables, setting(settings, "name", "")), false, &workspace->library.variables);
    learn_macros(arena, workspace, workspace->folder, settings);
    learn_packages(arena, workspace);
    const char *target = path_join(arena, workspace->folder, setting(settings, "target-path", "target"));
    const char *manifest = path_join(arena, target, "manifest.json");
    if (file_exists(manifest) && dbt_manifest_load(manifest, arena, &workspace->manifest, &err) != 0) {
        workspace->manifest = (struct dbt_manifest){0};
        workspace->manifest_fault = arena_text(arena, err.message);
    }
}

/* "" if there is none. */
static const char *project_folder(struct arena *arena, const char *file)
{
    const char *folder = file_exists(file) ? path_absolute(arena, file) : "/";
    while (!text_same(folder, "/")) {
        folder = path_folder(arena, folder);
        if (file_exists(path_join(arena, folder, DBT_SETTINGS_FILE)))
            return folder;
    }
    return "";
}

struct dbt_workspace *dbt_workspace_of(struct arena *arena, struct dbt_workspaces *known, const char *file)
{
    const char *folder = project_folder(arena, file);
    struct dbt_workspace *workspace =
        map_enter(arena, &known->by_folder, folder, strlen(folder), sizeof *workspace);
    if (*folder && !workspace->folder) {
        workspace->folder = folder;
        read_workspace(arena, workspace);
        for (size_t i = 0; i < known->variables.count; i++)
            jinja_put(arena, &workspace->library.variables, known->variables.keys.items[i],
                      known->variables.items[i]);
    }
    return workspace;
}

const char *dbt_workspace_path(struct arena *arena, const struct dbt_workspace *workspace, const char *file)
{
    return workspace->folder ? path_relative(arena, path_absolute(arena, file), workspace->folder) : file;
}

void dbt_add_project_config(struct arena *arena, const struct dbt_workspace *workspace, const char *file,
                            struct jinja_items *config)
{
    const char *path = dbt_workspace_path(arena, workspace, file), *rest = NULL;
    struct strings roots = paths_of(arena, workspace->settings, "model-paths", "models");
    LIST_EACH (root, &roots)
        if (text_starts(path, *root) && path[strlen(*root)] == '/')
            rest = path + strlen(*root);
    const struct node *level = child(workspace->settings, "models");
    add_entries(arena, level, true, config);
    level = child(level, setting(workspace->settings, "name", ""));
    while (level) {
        add_entries(arena, level, true, config);
        if (!rest || *rest != '/')
            break;
        rest++;
        size_t size = strcspn(rest, strchr(rest, '/') ? "/" : ".");
        level = child(level, arena_copy(arena, rest, size));
        rest += size;
    }
}

/* The `config` of each model that the folder's YAML files describe, by the model's name. */
static const struct map *properties_in(struct arena *arena, struct dbt_workspace *workspace,
                                       const char *folder)
{
    struct map *models = map_find(&workspace->properties, folder, strlen(folder));
    struct strings names = {0};
    if (models)
        return models;
    models = map_enter(arena, &workspace->properties, folder, strlen(folder), sizeof *models);
    folder_list(arena, folder, &names);
    LIST_EACH (name, &names) {
        bool is_yaml = text_ends(*name, ".yml") || text_ends(*name, ".yaml");
        const struct node *list =
            is_yaml ? child(load_yaml(arena, path_join(arena, folder, *name)), "models") : NULL;
        for (size_t i = 0; list && i < list->count; i++) {
            const char *model = setting(list->items[i].value, "name", "");
            const struct node **config = map_enter(arena, models, model, strlen(model), sizeof *config);
            *config = child(list->items[i].value, "config");
        }
    }
    return models;
}

void dbt_add_property_config(struct arena *arena, struct dbt_workspace *workspace, const char *file,
                             struct jinja_items *config)
{
    if (!workspace->folder)
        return;
    const char *name = path_name(file), *folder = path_folder(arena, path_absolute(arena, file));
    for (; strlen(folder) > strlen(workspace->folder); folder = path_folder(arena, folder)) {
        const struct node **found =
            map_find(properties_in(arena, workspace, folder), name, strcspn(name, "."));
        if (found)
            add_entries(arena, *found, true, config);
    }
}
