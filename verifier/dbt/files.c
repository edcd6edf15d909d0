#include "verifier/dbt/files.h"

#include "common/base/digest.h"
#include "common/os/file.h"
#include "common/os/source_tree.h"
#include "verifier/dbt/graph.h"
#include "verifier/yaml/node.h"

static void add_setting_trees(struct arena *arena, const char *folder, const struct node *root,
                              const char *key, const char *fallback, struct strings *out)
{
    const struct node *paths = node_get(root, key);
    if (!paths) {
        source_tree_list(arena, path_join(arena, folder, fallback), out);
        return;
    }
    LIST_EACH (entry, paths)
        source_tree_list(arena, path_join(arena, folder, entry->value->text), out);
}

static const char *model_name(struct arena *arena, const char *path)
{
    return arena_copy(arena, path_name(path), strcspn(path_name(path), "."));
}

static bool is_model_code(const char *path)
{
    return text_ends(path, ".sql") || text_ends(path, ".py");
}

/* A plain word may also be a folder, a package or a model with versions. */
static bool selects_by_name(struct arena *arena, const char *select, const struct strings *models)
{
    struct strings words = command_words(arena, select), names = {0};
    LIST_EACH (path, models)
        if (is_model_code(*path))
            LIST_ADD(arena, &names, model_name(arena, *path));
    LIST_EACH (word, &words)
        if (strings_find(&names, *word) == NOT_FOUND)
            return false;
    return true;
}

/* The selected models with those that they ref, if the selection is their names; else every model. */
static void add_models(struct arena *arena, const char *select, const struct strings *models,
                       struct strings *out)
{
    bool plain = selects_by_name(arena, select, models);
    struct buffer wanted = {0};
    struct error ignored;
    buffer_printf(&wanted, " %s ", select);
    for (size_t before = SIZE_MAX; before != out->count;) {
        before = out->count;
        LIST_EACH (path, models) {
            const char *model = model_name(arena, *path), *text = "";
            bool is_code = is_model_code(*path);
            bool named = strstr(buffer_text(&wanted), arena_printf(arena, " %s ", model)) ||
                         strstr(wanted.data, arena_printf(arena, "'%s'", model)) ||
                         strstr(wanted.data, arena_printf(arena, "\"%s\"", model));
            if (strings_find(out, *path) != NOT_FOUND || (plain && is_code && !named))
                continue;
            LIST_ADD(arena, out, *path);
            if (plain && is_code && file_read_text(arena, *path, LIMIT_YAML_BYTES, &text, &ignored) == 0)
                buffer_add_text(&wanted, text);
        }
    }
    buffer_free(&wanted);
}

/* NULL if they cannot be read, which dbt reports. */
static const struct node *settings_in(struct arena *arena, const char *folder)
{
    const struct node *root;
    struct error ignored;
    return node_load(arena, path_join(arena, folder, DBT_SETTINGS_FILE), &root, &ignored) == 0 ? root : NULL;
}

void dbt_files(const struct dbt_spec *dbt, const char *base, struct arena *arena, struct strings *out)
{
    const char *folder = path_join(arena, base, dbt->project_dir);
    const struct node *root = settings_in(arena, folder);
    struct strings models = {0};
    add_setting_trees(arena, folder, root, "model-paths", "models", &models);
    add_models(arena, dbt->select, &models, out);
    add_setting_trees(arena, folder, root, "macro-paths", "macros", out);
    source_tree_list(arena, path_join(arena, folder, DBT_SETTINGS_FILE), out);
    source_tree_list(arena, path_join(arena, folder, "package-lock.yml"), out);
}

struct package_path {
    const char *package, *path;
};

struct package_paths {
    LIST_FIELDS(struct package_path);
};

/* From the dbt project's folder. A package's folder need not have the package's name. */
static struct package_paths find_packages(struct arena *arena, const char *folder)
{
    const struct node *setting = node_get(settings_in(arena, folder), "packages-install-path");
    const char *installed = setting && setting->kind == NODE_TEXT ? setting->text : "dbt_packages";
    struct strings names = {0};
    struct package_paths packages = {0};
    folder_list(arena, path_join(arena, folder, installed), &names);
    LIST_EACH (name, &names) {
        const char *own = path_join(arena, installed, *name);
        const struct node *called = node_get(settings_in(arena, path_join(arena, folder, own)), "name");
        if (called)
            LIST_ADD(arena, &packages, (struct package_path){called->text, own});
    }
    return packages;
}

/* NULL for a file of dbt's own. */
static const char *file_in(const struct package_paths *packages, const struct dbt_manifest *manifest,
                           const char *package, const char *file, struct arena *arena)
{
    if (text_same(package, manifest->project))
        return file;
    LIST_EACH (each, packages)
        if (text_same(each->package, package))
            return path_join(arena, each->path, file);
    return NULL;
}

const char *dbt_path_of(const struct dbt_spec *dbt, const struct dbt_manifest *manifest, const char *package,
                        const char *file, const char *base, struct arena *arena)
{
    const char *folder = path_join(arena, base, dbt->project_dir);
    struct package_paths packages = {0};
    if (!text_same(package, manifest->project))
        packages = find_packages(arena, folder);
    const char *found = file_in(&packages, manifest, package, file, arena);
    return found ? path_join(arena, folder, found) : file;
}

/* A macro can take the place of one of dbt's own without any node naming it, so all of them count. */
struct strings dbt_graph_files(const struct dbt_spec *dbt, const char *base, struct arena *arena)
{
    const struct dbt_manifest *manifest = &dbt->graph->manifest;
    struct package_paths packages = find_packages(arena, path_join(arena, base, dbt->project_dir)),
                         named = {0};
    struct map unique = {0};
    struct strings files = {0};
    LIST_ADD(arena, &named, (struct package_path){manifest->project, DBT_SETTINGS_FILE});
    LIST_EACH (node, &dbt->graph->needed) {
        const char *const own[] = {(*node)->file, (*node)->yaml_file, DBT_SETTINGS_FILE};
        for (size_t i = 0; i < COUNT_OF(own); i++)
            if (own[i])
                LIST_ADD(arena, &named, (struct package_path){(*node)->package, own[i]});
    }
    LIST_EACH (entry, &manifest->macros) {
        const struct dbt_macro *macro = entry->value;
        if (!text_starts(macro->name, "test_"))
            LIST_ADD(arena, &named, (struct package_path){macro->package, macro->file});
    }
    LIST_EACH (each, &named) {
        const char *file = file_in(&packages, manifest, each->package, each->path, arena);
        if (file)
            map_enter(arena, &unique, file, strlen(file), 1);
    }
    map_sort(&unique);
    LIST_EACH (entry, &unique)
        LIST_ADD(arena, &files, arena_copy(arena, entry->key, entry->size));
    return files;
}

static void describe_package(const char *folder, const char *from, struct buffer *out)
{
    static const struct {
        const char *setting, *fallback;
    } trees[] = {{"model-paths", "models"},
                 {"seed-paths", "seeds"},
                 {"snapshot-paths", "snapshots"},
                 {"macro-paths", "macros"}};
    struct arena arena = {0};
    const struct node *root = settings_in(&arena, folder);
    struct strings files = {0};
    for (size_t i = 0; i < COUNT_OF(trees); i++)
        add_setting_trees(&arena, folder, root, trees[i].setting, trees[i].fallback, &files);
    LIST_ADD(&arena, &files, path_join(&arena, folder, DBT_SETTINGS_FILE));
    LIST_EACH (path, &files) {
        struct buffer contents = {0};
        struct arena scratch = {0};
        const char *text = "";
        struct error ignored; /* then only its name counts, and dbt reports it */
        if (!text_ends(*path, ".csv") &&
            file_read_text(&scratch, *path, LIMIT_RECORD_BYTES, &text, &ignored) == 0)
            buffer_add_text(&contents, text);
        buffer_printf(out, "%s %s\n", path_relative(&scratch, path_absolute(&scratch, *path), from),
                      digest_take(&scratch, &contents));
        arena_free(&scratch);
    }
    arena_free(&arena);
}

const char *dbt_digest_project(const struct dbt_spec *dbt, const char *base, struct arena *arena)
{
    const char *folder = path_absolute(arena, path_join(arena, base, dbt->project_dir));
    struct package_paths packages = find_packages(arena, folder);
    struct buffer description = {0};
    describe_package(folder, folder, &description);
    LIST_EACH (package, &packages)
        describe_package(path_join(arena, folder, package->path), folder, &description);
    return digest_take(arena, &description);
}

bool dbt_is_sql_model(struct arena *arena, const char *path)
{
    const char *text;
    struct error ignored; /* whoever reads the model reports it */
    if (!text_ends(path, ".sql"))
        return false;
    return file_read_text(arena, path, LIMIT_RECORD_BYTES, &text, &ignored) != 0 || !strstr(text, "endmacro");
}
