/* `include`: other files that a project file takes keys from. */
#include "common/os/file.h"
#include "verifier/project/loader.h"

#define PROJECT_FORMAT_VERSION 1
#define DEEPEST_INCLUDE 16

static struct node_entry *entry_named(const struct node *map, const char *key)
{
    LIST_EACH (entry, map)
        if (text_same(entry->key->text, key))
            return entry;
    return NULL;
}

/* The base's keys come first, since the order of sources and results has a meaning. */
static const struct node *merged(struct arena *arena, const struct node *base, const struct node *own)
{
    if (!base || base->kind != NODE_MAP || own->kind != NODE_MAP)
        return own;
    struct node *map = arena_copy(arena, own, sizeof *own);
    map->items = NULL;
    map->count = map->capacity = 0;
    LIST_EACH (entry, base)
        LIST_ADD(arena, map, *entry);
    LIST_EACH (entry, own) {
        struct node_entry *known = entry_named(map, entry->key->text);
        if (known)
            *known = (struct node_entry){entry->key, merged(arena, known->value, entry->value)};
        else
            LIST_ADD(arena, map, *entry);
    }
    return map;
}

static int load_nested(const struct loader *loader, const char *path, size_t depth, const struct node **out)
{
    const struct node *own, *base = NULL;
    struct strings included = {0};
    if (node_load(loader->arena, path, &own, loader->err) != 0 ||
        node_expect_version(own, "the project file", PROJECT_FORMAT_VERSION, loader->err) != 0)
        return -1;
    if (load_list(loader, own, "include", USE_ALWAYS | USE_NAME, &included) != 0)
        return -1;
    LIST_EACH (name, &included) {
        const char *other_path = path_join(loader->arena, path_folder(loader->arena, path), *name);
        const struct node *other;
        if (!file_exists(other_path))
            return FAIL_AT(node_get(own, "include"), loader->err,
                           "Name it from the folder of the file that includes it.",
                           "there is no file %s to include", other_path);
        if (depth == DEEPEST_INCLUDE)
            return FAIL_AT(node_get(own, "include"), loader->err, "Take one include out.",
                           "files include each other without end");
        if (load_nested(loader, other_path, depth + 1, &other) != 0)
            return -1;
        base = merged(loader->arena, base, other);
    }
    *out = merged(loader->arena, base, own);
    return 0;
}

int load_with_includes(const struct loader *loader, const struct node **out)
{
    return load_nested(loader, loader->path, 0, out);
}

const char *path_from_project(const struct loader *loader, const struct node *node, const char *path)
{
    if (*path == '/' || !*path || text_same(node->file, loader->path))
        return path;
    const char *beside = path_join(loader->arena, path_folder(loader->arena, node->file), path);
    /* A pattern is known by the folder that it starts in. */
    size_t plain = strcspn(beside, "*?[");
    if (!file_exists(beside[plain] ? path_folder(loader->arena, arena_copy(loader->arena, beside, plain))
                                   : beside))
        return path;
    /* The file's own path was made by joining names to the project's folder. */
    const char *folder = path_join(loader->arena, path_folder(loader->arena, loader->path), "");
    return text_starts(beside, folder) ? beside + strlen(folder) : beside;
}
