/* Who changed a file cannot be known. A command has ended by the time of a check, so a file that some process
 * holds open to write is taken to be that process's: a log, or Lockstep's own output. In the rest of the
 * repository, where other tests may be leaving their reports, new files do not count. */
#include "verifier/test/rig/workspace_watch.h"

#include "common/base/text.h"
#include "common/os/file.h"
#include "common/os/open_files.h"
#include "verifier/test/rig/workspace_compare.h"

#include <time.h>

#define MOST_NAMED 5
#define MOST_ENTRIES_IN_TREES 200000

struct check {
    const struct watch *watch;
    struct arena *arena;
    size_t tree_entries_left;
    struct strings changed;
};

void watch_start(struct watch *watch, const struct workspace_survey *survey, struct arena *arena)
{
    *watch = (struct watch){.survey = survey};
    clock_gettime(CLOCK_REALTIME, &watch->started);
    open_files_being_written(arena, &watch->being_written);
}

/* The programs that keep files under these names write them at any time. */
static bool is_busy_name(const struct workspace_survey *survey, const char *folder, const char *name)
{
    return is_cache_name(name) || is_own_name(name) || is_repository_name(name) ||
           (*name == '.' && text_same(folder, survey->home));
}

static bool is_later(struct timespec a, struct timespec b)
{
    return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}

/* The survey has no list of these files, but no program can set the time of a file's last change of status.
 * A folder that is new by that time, with nothing new in it, has lost something. */
static void check_tree(struct check *check, const char *folder, const struct stat *folder_status)
{
    struct strings names = {0};
    bool lost_something = is_later(folder_status->st_ctim, check->watch->started);
    folder_list(check->arena, folder, &names);
    if (names.count > check->tree_entries_left)
        return;
    check->tree_entries_left -= names.count;
    LIST_EACH (name, &names) {
        const char *path = path_join(check->arena, folder, *name);
        struct stat status;
        if (lstat(path, &status) != 0)
            continue;
        bool is_new = is_later(status.st_ctim, check->watch->started);
        lost_something &= !is_new;
        if (is_busy_name(check->watch->survey, folder, *name) ||
            strings_find(&check->watch->survey->shared, path) != NOT_FOUND)
            continue;
        if (S_ISDIR(status.st_mode))
            check_tree(check, path, &status);
        else if (is_new)
            LIST_ADD(check->arena, &check->changed, path);
    }
    if (lost_something)
        LIST_ADD(check->arena, &check->changed, folder);
}

static void check_new_names(struct check *check, const struct entry *folder)
{
    struct strings names = {0};
    folder_list(check->arena, folder->path, &names);
    LIST_EACH (name, &names) {
        const char *path = path_join(check->arena, folder->path, *name);
        if (!entry_child(folder, *name) && !is_busy_name(check->watch->survey, folder->path, *name))
            add_files_under(path, path, check->arena, &check->changed);
    }
}

static void check_entry(struct check *check, const struct entry *entry)
{
    struct stat now = {0};
    if (entry->kind == ENTRY_OUTSIDE || entry->kind == ENTRY_SHARED)
        return;
    bool exists = lstat(entry->path, &now) == 0;
    if (exists == (entry->kind == ENTRY_ABSENT)) {
        LIST_ADD(check->arena, &check->changed, entry->path);
        return;
    }
    bool touched = exists && !same_status(&entry->status, &now);
    bool is_hidden_folder = entry->kind == ENTRY_HIDDEN && S_ISDIR(now.st_mode);
    if (touched && !is_hidden_folder &&
        (entry->kind == ENTRY_FILE || entry->kind == ENTRY_LINK || entry->kind == ENTRY_HIDDEN))
        LIST_ADD(check->arena, &check->changed, entry->path);
    if (touched && entry->kind == ENTRY_FOLDER && entry->zone == ZONE_PROJECT)
        check_new_names(check, entry);
    if ((entry->kind == ENTRY_TREE || is_hidden_folder) && check->tree_entries_left)
        check_tree(check, entry->path, &now);
    LIST_EACH (child, &entry->children)
        if (path_within(check->watch->survey->project, (*child)->path) ||
            !is_busy_name(check->watch->survey, entry->path, path_name((*child)->path)))
            check_entry(check, *child);
}

/* A SQLite database's journal goes with it. */
static bool is_among(const struct strings *files, const char *path)
{
    static const char *const endings[] = {"", "-journal", "-wal", "-shm", NULL};
    LIST_EACH (file, files)
        if (text_starts(path, *file) && text_index(endings, path + strlen(*file)) != NOT_FOUND)
            return true;
    return false;
}

static void leave_out(const struct strings *files, struct strings *paths)
{
    size_t kept = 0;
    LIST_EACH (path, paths)
        if (!is_among(files, *path))
            paths->items[kept++] = *path;
    paths->count = kept;
}

static int complain(const struct check *check, struct error *err)
{
    struct strings named = {0};
    for (size_t i = 0; i < MIN_OF(check->changed.count, MOST_NAMED); i++)
        LIST_ADD(check->arena, &named, check->changed.items[i]);
    if (check->changed.count > MOST_NAMED)
        LIST_ADD(check->arena, &named,
                 arena_printf(check->arena, "and %zu more", check->changed.count - MOST_NAMED));
    error_set(err,
              "If the command did it, restore them, and make it use paths relative to its folder. If "
              "something else did, run the test again.",
              "your real files were changed during the test: %s", strings_join(check->arena, &named, ", "));
    error_detail(err, "Here a command runs in a copy of the project's folder. That cannot stop a write by an "
                      "absolute path, or to a virtual environment or a very large file.");
    return -1;
}

int watch_check(struct watch *watch, struct error *err)
{
    struct arena arena = {0};
    struct check check = {watch, &arena};
    /* Trees are large, so they are searched only on the 1st, 2nd, 4th, 8th… check. */
    watch->checks++;
    if ((watch->checks & (watch->checks - 1)) == 0)
        check.tree_entries_left = MOST_ENTRIES_IN_TREES;
    check_entry(&check, watch->survey->entries.items[0]);
    leave_out(&watch->being_written, &check.changed);
    if (check.changed.count) {
        /* These are not remembered: the writer may be another worker's command. */
        struct strings being_written = {0};
        open_files_being_written(&arena, &being_written);
        leave_out(&being_written, &check.changed);
    }
    int status = check.changed.count ? complain(&check, err) : 0;
    arena_free(&arena);
    return status;
}
