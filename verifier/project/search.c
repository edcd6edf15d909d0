/* A project that goes unseen would let the others speak for it. So what cannot be read is found too, with
 * its trouble, and so is a project file of any name. */
#include "verifier/project/search.h"

#include "common/os/file.h"
#include "verifier/project/loader.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#define OTHER_PROJECT_FILE "lockstep.yaml"

struct search {
    struct arena *arena;
    struct map entered;   /* folders */
    struct strings links; /* to folders; they wait, so that a project is known by its own path */
    struct map included;  /* files */
    struct {
        LIST_FIELDS(struct found_project);
    } candidates;
};

bool path_is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

bool path_is_yaml(const char *path)
{
    return text_ends(path, ".yml") || text_ends(path, ".yaml");
}

static bool has_usual_name(const char *path)
{
    return text_same(path_name(path), PROJECT_FILE) || text_same(path_name(path), OTHER_PROJECT_FILE);
}

const char *project_file_in(const char *folder, struct arena *arena)
{
    static const char *const names[] = {PROJECT_FILE, OTHER_PROJECT_FILE};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct stat status;
        const char *path = path_join(arena, folder, names[i]);
        if (lstat(path, &status) == 0)
            return path;
    }
    return NULL;
}

/* Links to one file from two folders are two projects, since paths start from the folder. */
static const char *identity_of(const char *path, struct arena *arena)
{
    return path_join(arena, path_absolute(arena, path_folder(arena, path)), path_name(path));
}

/* True the first time. */
static bool enter_once(struct arena *arena, struct map *map, const char *key)
{
    size_t before = map->count;
    map_enter(arena, map, key, strlen(key), 1);
    return map->count > before;
}

static bool is_map(const struct node *node)
{
    return node && node->kind == NODE_MAP;
}

/* It says what to compare with what. */
static bool has_sides(const struct node *root)
{
    if (!is_map(root))
        return false;
    const struct node *job = node_get(root, "incremental");
    if (is_map(node_get(root, "results")))
        return job || node_get(root, "database");
    if (!is_map(job))
        return false;
    bool has_result = node_get(job, "result") || node_get(job, "live");
    return node_get(job, "dbt") || (has_result && node_get(root, "rebuild"));
}

static bool has_line(const char *text, const char *start)
{
    for (const char *at = text; (at = strstr(at, start)); at++)
        if (at == text || at[-1] == '\n')
            return true;
    return false;
}

/* For a file that cannot be parsed, or whose includes cannot. */
static bool reads_like_project(const char *text)
{
    bool names_database = has_line(text, "database:") || has_line(text, "sandbox:");
    if (has_line(text, "incremental:") || has_line(text, "rebuild:"))
        return true;
    if (has_line(text, "results:"))
        return names_database || has_line(text, "include:");
    return has_line(text, "include:") &&
           (names_database || has_line(text, "key:") || has_line(text, "owner:"));
}

static bool has_keys_of_project(const char *path)
{
    struct arena arena = {0};
    struct error ignored;
    const struct loader loader = {&arena, 0, &ignored, path};
    const struct node *root;
    const char *text;
    /* Most YAML is something else, and is spared the parser. */
    bool found = file_read_text(&arena, path, LIMIT_YAML_BYTES, &text, &ignored) == 0 &&
                 (strstr(text, "incremental") || strstr(text, "results") || strstr(text, "include"));
    if (found)
        found = load_with_includes(&loader, &root) == 0 ? has_sides(root) : reads_like_project(text);
    arena_free(&arena);
    return found;
}

/* To open a pipe would be to wait for ever. */
static bool is_plain_file(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

bool file_is_project(const char *path)
{
    return has_usual_name(path) || (is_plain_file(path) && has_keys_of_project(path));
}

bool folder_is_project(const char *folder)
{
    struct arena arena = {0};
    struct error ignored;
    const struct loader loader = {&arena, 0, &ignored, project_file_in(folder, &arena)};
    const struct node *root;
    bool is_project = loader.path != NULL;
    if (is_project && is_plain_file(loader.path) && load_with_includes(&loader, &root) == 0 && is_map(root))
        is_project = node_get(root, "incremental") || node_get(root, "rebuild") || node_get(root, "results");
    arena_free(&arena);
    return is_project;
}

static bool is_vendored(const char *parent, const char *name, struct arena *arena)
{
    static const char *const names[] = {"node_modules", "vendor",      "third_party",
                                        "dbt_packages", "dbt_modules", "site-packages",
                                        "__pycache__",  "venv",        NULL};
    const char *path = path_join(arena, parent, name);
    /* A team may well keep a table of vendors. */
    if (text_index(names, name) != NOT_FOUND)
        return !project_file_in(path, arena);
    if (text_same(name, "target"))
        return file_exists(path_join(arena, parent, "dbt_project.yml"));
    return file_exists(path_join(arena, path, "pyvenv.cfg"));
}

static void consider_file(struct search *search, const char *path)
{
    if (!path_is_yaml(path) || !file_is_project(path))
        return;
    struct error *trouble = NULL;
    if (!is_plain_file(path)) {
        trouble = ARENA_NEW(search->arena, struct error);
        error_set(trouble, "Mend it, or take it away.", "%s is not a file, nor a link to one", path);
    }
    LIST_ADD(search->arena, &search->candidates, (struct found_project){path, trouble});
}

static void add_unreadable(struct search *search, const char *folder)
{
    struct error *trouble = ARENA_NEW(search->arena, struct error);
    error_set_system(trouble, "It may hold projects. Make it readable, or name the folders beside it.",
                     "cannot look into %s", folder);
    LIST_ADD(search->arena, &search->candidates, (struct found_project){folder, trouble});
}

/* The files of a folder, and in `folders` those below it. */
static void read_folder(struct search *search, const char *folder, struct strings *folders)
{
    struct arena *arena = search->arena;
    /* By way of ".", since a folder that can be listed may still be closed. */
    DIR *listing = opendir(arena_printf(arena, "%s/.", folder));
    if (!listing) {
        add_unreadable(search, folder);
        return;
    }
    for (const struct dirent *entry; errno = 0, (entry = readdir(listing));) {
        if (entry->d_name[0] == '.')
            continue;
        const char *path = path_join(arena, folder, arena_text(arena, entry->d_name));
        if (entry->d_type == DT_REG || !path_is_folder(path))
            consider_file(search, path);
        else if (!is_vendored(folder, entry->d_name, arena))
            LIST_ADD(arena, link_text(arena, path) ? &search->links : folders, path);
    }
    if (errno)
        add_unreadable(search, folder);
    closedir(listing);
}

static void search_tree(struct search *search, const char *top)
{
    struct strings folders = {0};
    LIST_ADD(search->arena, &folders, top);
    for (size_t i = 0; i < folders.count; i++)
        if (enter_once(search->arena, &search->entered, path_absolute(search->arena, folders.items[i])))
            read_folder(search, folders.items[i], &folders);
}

static int by_text(const void *first, const void *second)
{
    return strcmp(*(const char *const *)first, *(const char *const *)second);
}

/* A link that leads up would bring in all that lies beside the folder. */
static void search_folder(struct search *search, const char *folder)
{
    const char *top = path_absolute(search->arena, folder);
    search->entered = (struct map){0};
    search_tree(search, folder);
    while (search->links.count) {
        struct strings links = search->links;
        search->links = (struct strings){0};
        qsort((void *)links.items, links.count, sizeof *links.items, by_text);
        LIST_EACH (link, &links)
            if (!path_within(top, path_absolute(search->arena, *link)))
                search_tree(search, *link);
    }
}

/* Adds what the file includes to `paths`, unless it is there. A mistake is told when the project is loaded.
 */
static void list_includes(const char *path, struct arena *arena, struct strings *paths)
{
    struct arena scratch = {0};
    struct error ignored;
    const struct loader loader = {&scratch, 0, &ignored, path};
    struct strings names = {0};
    const struct node *root;
    const char *text;
    if (is_plain_file(path) && file_read_text(&scratch, path, LIMIT_YAML_BYTES, &text, &ignored) == 0 &&
        strstr(text, "include") && node_parse(&scratch, path, text, &root, &ignored) == 0 && is_map(root))
        load_list(&loader, root, "include", 0, &names);
    LIST_EACH (name, &names) {
        const char *other = path_join(arena, path_folder(arena, path), arena_text(arena, *name));
        strings_add_once(arena, paths, identity_of(other, arena));
    }
    arena_free(&scratch);
}

/* Files that include each other would hide each other, so they mark nothing. */
static void mark_included(struct search *search, const char *path)
{
    struct strings paths = {0};
    list_includes(path, search->arena, &paths);
    for (size_t i = 0; i < paths.count; i++)
        list_includes(paths.items[i], search->arena, &paths);
    if (!paths.count || strings_find(&paths, identity_of(path, search->arena)) != NOT_FOUND)
        return;
    LIST_EACH (other, &paths)
        enter_once(search->arena, &search->included, *other);
}

/* A whole project may be included too, as by its twin for staging. */
static bool stands_alone(const char *path)
{
    struct arena arena = {0};
    struct error ignored;
    struct project project;
    bool stands = has_usual_name(path) && project_load(path, 0, &arena, &project, &ignored) == 0 &&
                  has_sides(project.root);
    for (enum side side = 0; stands && side < SIDES; side++)
        LIST_EACH (file, &project.jobs[side].run)
            stands &= file_exists(path_join(&arena, project.folder, *file));
    arena_free(&arena);
    return stands;
}

static void add_once(struct found_project project, struct arena *arena, struct found_projects *out)
{
    if (enter_once(arena, &out->known, identity_of(project.path, arena)))
        LIST_ADD(arena, out, project);
}

void projects_add_named(const char *path, struct arena *arena, struct found_projects *out)
{
    const char *file = path_is_folder(path) ? project_file_in(path, arena) : NULL;
    add_once((struct found_project){file ? file : path}, arena, out);
}

/* A folder's own project comes before the others in it and below it. */
static size_t sort_length(const char *path)
{
    return has_usual_name(path) ? (size_t)(path_name(path) - path) : strlen(path);
}

static int by_path(const void *first, const void *second)
{
    const char *a = ((const struct found_project *)first)->path,
               *b = ((const struct found_project *)second)->path;
    int order = bytes_compare(a, sort_length(a), b, sort_length(b));
    return order ? order : strcmp(b, a); /* .yml before .yaml */
}

int projects_search(const struct strings *folders, struct arena *arena, struct found_projects *out,
                    struct error *err)
{
    struct search search = {arena};
    LIST_EACH (folder, folders) {
        size_t before = search.candidates.count;
        search_folder(&search, *folder);
        if (search.candidates.count == before)
            return FAIL(
                err,
                "Name a folder that has " PROJECT_FILE " files below it, or write one with `lockstep init`.",
                "there is no project in or below %s", text_same(*folder, ".") ? "this folder" : *folder);
        qsort(search.candidates.items + before, search.candidates.count - before,
              sizeof *search.candidates.items, by_path);
    }
    LIST_EACH (candidate, &search.candidates)
        mark_included(&search, candidate->path);
    LIST_EACH (candidate, &search.candidates) {
        const char *identity = identity_of(candidate->path, arena);
        if (!map_find(&search.included, identity, strlen(identity)) || stands_alone(candidate->path))
            add_once(*candidate, arena, out);
        else if (!map_find(&out->known, identity, strlen(identity)))
            strings_add_once(arena, &out->fragments, candidate->path);
    }
    return 0;
}
