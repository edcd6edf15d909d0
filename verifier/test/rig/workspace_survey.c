/* The survey goes breadth first, and from the project's folder outward, so that what is nearest is seen
 * before a limit is reached. A link that leads out of what has been taken in adds its destination as a root.
 */
#include "verifier/test/rig/workspace_survey.h"

#include "common/base/text.h"
#include "common/os/file.h"
#include "common/os/interrupt.h"
#include "common/os/open_files.h"
#include "common/os/private_folder.h"

#include <stdlib.h>
#include <unistd.h>

#define MOST_LINKS_IN_A_ROW 40

static const size_t most_entries[] = {[ZONE_PROJECT] = 20000, [ZONE_REPOSITORY] = 5000};
static const char *const repository_marks[] = {".git", ".hg", ".jj", ".svn", NULL};
static const char *const environment_marks[] = {"pyvenv.cfg", "conda-meta", NULL};
static const char *const dependency_names[] = {"node_modules", "site-packages", NULL};
static const char *const cache_names[] = {"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", NULL};
static const char *const kernel_folders[] = {"/dev", "/proc", "/sys", NULL};
/* They are not the user's even where the project's folder is "/". */
static const char *const system_folders[] = {"/bin",   "/boot", "/dev", "/etc", "/home", "/lib",  "/lib64",
                                             "/media", "/mnt",  "/nix", "/opt", "/proc", "/root", "/run",
                                             "/sbin",  "/snap", "/sys", "/usr", "/var",  NULL};

struct surveyor {
    struct workspace_survey *survey;
    struct arena *arena;
    enum entry_zone zone;
    size_t entries_left;
    struct strings waiting; /* where links lead */
};

static int compare_paths(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

void sort_paths(struct strings *paths)
{
    if (paths->count)
        qsort((void *)paths->items, paths->count, sizeof *paths->items, compare_paths);
}

static int compare_with_entry(const void *name, const void *entry)
{
    return strcmp(name, path_name((*(struct entry *const *)entry)->path));
}

struct entry *entry_child(const struct entry *folder, const char *name)
{
    if (!folder->children.count)
        return NULL;
    struct entry **found =
        (struct entry **)bsearch(name, (const void *)folder->children.items, folder->children.count,
                                 sizeof(struct entry *), compare_with_entry);
    return found ? *found : NULL;
}

bool workspace_survey_covers(const struct workspace_survey *survey, const char *path)
{
    LIST_EACH (root, &survey->roots)
        if (path_within(path, *root))
            return true;
    return false;
}

bool is_cache_name(const char *name)
{
    return text_index(cache_names, name) != NOT_FOUND;
}

bool is_repository_name(const char *name)
{
    return text_index(repository_marks, name) != NOT_FOUND;
}

bool is_own_name(const char *name)
{
    return text_same(name, ".lockstep") || private_folder_is_named(name);
}

static bool holds_any(struct arena *arena, const char *folder, const char *const *names)
{
    for (; *names; names++)
        if (file_exists(path_join(arena, folder, *names)))
            return true;
    return false;
}

/* True for a folder that many programs use, and so is never taken in unless it is the project's own. */
static bool is_common_ground(const struct workspace_survey *survey, const char *path)
{
    return text_same(path, "/") || path_within(survey->home, path) ||
           strings_find(&survey->temporary, path) != NOT_FOUND;
}

static bool is_kernels(const char *path)
{
    for (const char *const *folder = kernel_folders; *folder; folder++)
        if (path_within(path, *folder))
            return !path_within(path, "/dev/shm");
    return false;
}

/* The outermost, since a submodule is part of its parent. */
static const char *find_top(const struct workspace_survey *survey, struct arena *arena)
{
    const char *top = survey->project;
    for (const char *folder = top; !is_common_ground(survey, folder); folder = path_folder(arena, folder))
        if (holds_any(arena, folder, repository_marks))
            top = folder;
    return top;
}

/* Where a write through the link would land, whether or not a file is there yet. */
static const char *find_destination(struct arena *arena, const char *path)
{
    for (size_t i = 0; i < MOST_LINKS_IN_A_ROW && !is_kernels(path); i++) {
        const char *text = link_text(arena, path);
        if (!text)
            return path_absolute(arena, path);
        const char *next = path_join(arena, path_folder(arena, path), text),
                   *folder = path_folder(arena, next);
        if (!file_exists(folder))
            return NULL;
        path = path_join(arena, path_absolute(arena, folder), path_name(next));
    }
    return NULL;
}

static struct entry *add_entry(struct surveyor *surveyor, const char *path)
{
    struct entry *entry = ARENA_NEW(surveyor->arena, struct entry);
    *entry = (struct entry){.path = path, .index = surveyor->survey->entries.count};
    LIST_ADD(surveyor->arena, &surveyor->survey->entries, entry);
    return entry;
}

static void add_children(struct surveyor *surveyor, struct entry *folder, struct strings *names)
{
    struct entries children = {0};
    sort_paths(names);
    LIST_EACH (name, names) {
        struct entry *child = entry_child(folder, *name);
        if (!child && !is_own_name(*name))
            child = add_entry(surveyor, path_join(surveyor->arena, folder->path, *name));
        if (child)
            LIST_ADD(surveyor->arena, &children, child);
    }
    folder->children = children;
}

/* The entry for a path, with the folders above it opened as ways. NULL if it lies in a tree. */
static struct entry *reach(struct surveyor *surveyor, const char *path)
{
    if (text_same(path, "/"))
        return surveyor->survey->entries.items[0];
    struct arena *arena = surveyor->arena;
    struct entry *folder = reach(surveyor, path_folder(arena, path));
    if (!folder || folder->kind == ENTRY_TREE)
        return NULL;
    struct strings names = {0};
    if (folder->kind == ENTRY_OUTSIDE) {
        folder->kind = ENTRY_WAY;
        lstat(folder->path, &folder->status);
        folder_list(arena, folder->path, &names);
        add_children(surveyor, folder, &names);
    }
    if (folder->kind == ENTRY_WAY && !entry_child(folder, path_name(path))) {
        /* The folder cannot be listed, or the file is not there yet. */
        struct entries *children = &folder->children;
        struct entry *child = add_entry(surveyor, path);
        LIST_ADD(arena, children, child);
        size_t at = children->count - 1;
        for (; at && strcmp(children->items[at - 1]->path, path) > 0; at--)
            children->items[at] = children->items[at - 1];
        children->items[at] = child;
    }
    return entry_child(folder, path_name(path));
}

static enum entry_kind kind_of(struct surveyor *surveyor, const struct entry *entry)
{
    const char *path = entry->path, *name = path_name(path);
    mode_t mode = entry->status.st_mode;
    if (text_same(path, surveyor->survey->project))
        return ENTRY_FOLDER;
    if (text_index(system_folders, path) != NOT_FOUND)
        return ENTRY_OUTSIDE;
    if (strings_find(&surveyor->survey->shared, path) != NOT_FOUND)
        return ENTRY_SHARED;
    if (strings_find(&surveyor->survey->hidden, path) != NOT_FOUND)
        return ENTRY_HIDDEN;
    if (S_ISLNK(mode))
        return ENTRY_LINK;
    if (S_ISREG(mode))
        return ENTRY_FILE;
    if (!S_ISDIR(mode))
        return ENTRY_SHARED;
    if (is_repository_name(name) || text_index(dependency_names, name) != NOT_FOUND ||
        holds_any(surveyor->arena, path, environment_marks) || access(path, R_OK | X_OK) != 0)
        return ENTRY_TREE;
    return ENTRY_FOLDER;
}

/* A folder joins the queue. */
static void look_at(struct surveyor *surveyor, struct entry *entry, struct entries *queue)
{
    bool was_way = entry->kind == ENTRY_WAY;
    if (entry->kind != ENTRY_OUTSIDE && !was_way)
        return;
    if (lstat(entry->path, &entry->status) != 0) {
        entry->kind = ENTRY_ABSENT;
        return;
    }
    entry->kind = was_way ? ENTRY_FOLDER : kind_of(surveyor, entry);
    entry->zone = surveyor->zone;
    if (entry->kind == ENTRY_FOLDER)
        LIST_ADD(surveyor->arena, queue, entry);
    if (entry->kind == ENTRY_SHARED)
        strings_add_once(surveyor->arena, &surveyor->survey->shared, entry->path);
    if (entry->kind == ENTRY_LINK)
        entry->destination = find_destination(surveyor->arena, entry->path);
    if (entry->destination)
        LIST_ADD(surveyor->arena, &surveyor->waiting, entry->destination);
}

static bool leads_to_hidden(const struct workspace_survey *survey, const char *folder)
{
    LIST_EACH (path, &survey->hidden)
        if (path_within(*path, folder))
            return true;
    return false;
}

static void take_in(struct surveyor *surveyor, const char *path)
{
    struct entries queue = {0};
    struct entry *start = reach(surveyor, path);
    if (start)
        look_at(surveyor, start, &queue);
    for (size_t i = 0; i < queue.count && !interrupt_pending(); i++) {
        struct entry *folder = queue.items[i];
        struct strings names = {0};
        bool needed = folder->children.count || text_same(folder->path, surveyor->survey->project) ||
                      leads_to_hidden(surveyor->survey, folder->path);
        if (needed || surveyor->entries_left)
            folder_list(surveyor->arena, folder->path, &names);
        if (!needed && names.count >= surveyor->entries_left) {
            folder->kind = ENTRY_TREE;
            continue;
        }
        surveyor->entries_left -= MIN_OF(names.count, surveyor->entries_left);
        add_children(surveyor, folder, &names);
        LIST_EACH (child, &folder->children)
            look_at(surveyor, *child, &queue);
    }
}

static bool may_be_written(struct arena *arena, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return access(path_folder(arena, path), W_OK) == 0;
    if (S_ISDIR(status.st_mode) && status.st_uid == geteuid())
        return true;
    return (S_ISDIR(status.st_mode) || S_ISREG(status.st_mode)) && access(path, W_OK) == 0;
}

static void follow_links(struct surveyor *surveyor)
{
    struct workspace_survey *survey = surveyor->survey;
    for (size_t i = 0; i < surveyor->waiting.count; i++) {
        const char *path = surveyor->waiting.items[i];
        if (is_common_ground(survey, path) || !may_be_written(surveyor->arena, path))
            continue;
        if (!path_within(path, survey->top))
            strings_add_once(surveyor->arena, &survey->roots, path);
        take_in(surveyor, path);
    }
    surveyor->waiting.count = 0;
}

static void find_places(struct workspace_survey *survey, struct arena *arena)
{
    const char *temporary[] = {folder_temporary(), "/tmp", "/var/tmp", "/dev/shm"}, *home = getenv("HOME");
    for (size_t i = 0; i < COUNT_OF(temporary); i++) {
        const char *path = path_absolute(arena, temporary[i]);
        strings_add_once(arena, &survey->temporary, path);
        strings_add_once(arena, &survey->shared, path);
    }
    /* An ODBC sandbox may be a file anywhere. A command has no business with the ledger. */
    struct strings databases = {0};
    open_files_of_own(arena, &databases);
    LIST_EACH (path, &databases)
        if (!is_own_name(path_name(path_folder(arena, *path))))
            LIST_ADD(arena, &survey->shared, *path);
    survey->home = home && *home ? path_absolute(arena, home) : "/";
    survey->top = find_top(survey, arena);
    LIST_ADD(arena, &survey->roots, survey->top);
}

static const char *place(const struct workspace_survey *survey, const char *path, struct arena *arena,
                         bool follows_last)
{
    const char *placed = *path == '/' ? "/" : survey->project;
    bool is_hidden = false;
    char *rest = arena_text(arena, path);
    for (const char *name; (name = strtok_r(rest, "/", &rest));) {
        if (text_same(name, ".."))
            placed = path_folder(arena, placed);
        else if (!text_same(name, "."))
            placed = path_join(arena, placed, name);
        is_hidden |= strings_find(&survey->hidden, placed) != NOT_FOUND;
        if (!is_hidden && (follows_last || rest[strspn(rest, "/")]) && file_exists(placed))
            placed = path_absolute(arena, placed);
    }
    return placed;
}

const char *workspace_survey_place(const struct workspace_survey *survey, const char *path,
                                   struct arena *arena)
{
    return place(survey, path, arena, true);
}

static int compare_lengths(const void *a, const void *b)
{
    size_t first = strlen(*(const char *const *)a), second = strlen(*(const char *const *)b);
    return (first > second) - (first < second);
}

/* The outer ones first, since a link in a hidden folder is gone with it. */
static int note_hidden(struct workspace_survey *survey, const struct strings *paths, struct arena *arena,
                       struct error *err)
{
    struct strings sorted = {0};
    strings_add_copies(arena, &sorted, paths);
    if (sorted.count)
        qsort((void *)sorted.items, sorted.count, sizeof *sorted.items, compare_lengths);
    LIST_EACH (path, &sorted) {
        const char *placed = place(survey, *path, arena, false);
        if (path_within(survey->project, placed))
            return FAIL(err, "Give sources, results and state each a folder or a name of their own.",
                        "%s holds the whole project, so it cannot start absent", *path);
        LIST_ADD(arena, &survey->hidden, placed);
    }
    return 0;
}

/* Only what the workspace takes in can be kept from the real files. */
static int check_hidden(struct surveyor *surveyor, struct error *err)
{
    const struct workspace_survey *survey = surveyor->survey;
    LIST_EACH (path, &survey->hidden) {
        const char *real = *path;
        while (!file_exists(real))
            real = path_folder(surveyor->arena, real);
        struct stat status;
        if (real != *path && stat(real, &status) == 0 && !S_ISDIR(status.st_mode))
            return FAIL(err, "Move that file, or name another path.", "%s is a file, so it cannot hold %s",
                        real, *path);
        const struct entry *entry = survey->entries.items[0];
        char *rest = arena_text(surveyor->arena, real);
        for (const char *name; entry && entry->kind != ENTRY_HIDDEN && (name = strtok_r(rest, "/", &rest));)
            entry = entry_child(entry, name);
        if (!entry || (entry->kind != ENTRY_HIDDEN && entry->kind != ENTRY_FOLDER))
            return FAIL(err,
                        "Name a path within the project's folder. A variable can give production another.",
                        "%s lies outside the test's private workspace", *path);
    }
    return 0;
}

int workspace_survey_take(const char *project_folder, const struct strings *hidden, struct arena *arena,
                          struct workspace_survey *out, struct error *err)
{
    *out = (struct workspace_survey){.project = path_absolute(arena, project_folder)};
    if (access(path_join(arena, out->project, "."), X_OK) != 0)
        return FAIL_SYSTEM(err, "Check the path.", "cannot open the folder %s", project_folder);
    find_places(out, arena);
    if (note_hidden(out, hidden, arena, err) != 0)
        return -1;

    struct surveyor surveyor = {out, arena, ZONE_PROJECT, most_entries[ZONE_PROJECT]};
    add_entry(&surveyor, "/");
    take_in(&surveyor, out->project);
    follow_links(&surveyor);

    surveyor.zone = ZONE_REPOSITORY;
    surveyor.entries_left = most_entries[ZONE_REPOSITORY];
    for (const char *folder = out->project; !text_same(folder, out->top);) {
        folder = path_folder(arena, folder);
        take_in(&surveyor, folder);
    }
    follow_links(&surveyor);
    return interrupt_check(err) == 0 ? check_hidden(&surveyor, err) : -1;
}
