/* The copy mirrors the file system from "/" down. What the survey took in is copied, and all else is a link
 * to the real thing, so every relative path still leads somewhere. It is made once. A reset then looks at the
 * status of each copied file, and repairs what has changed.
 *
 * It cannot stop a write by an absolute path that a script spells out, or through a link to a tree or to a
 * file too large to copy. The watch is there to tell of those. */
#include "verifier/test/rig/workspace_copy.h"

#include "common/base/text.h"
#include "common/os/clock.h"
#include "common/os/file.h"
#include "common/os/interrupt.h"
#include "verifier/test/rig/workspace_compare.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <unistd.h>

static const uint64_t most_bytes[] = {[ZONE_PROJECT] = 1024 * MIB, [ZONE_REPOSITORY] = 64 * MIB};

/* An entry's counterpart in the copy. */
struct replica {
    const char *path;
    const char *link;   /* what it says, if it is a link */
    struct stat status; /* when it was last known to be right */
};

enum purpose { LIST_CHANGES, REPAIR };

struct walk {
    struct copy *copy;
    enum purpose purpose;
    struct arena *arena;
    struct strings changes; /* real paths */
    struct error *err;
};

/* ---- What to copy, and what to link */

static int compare_sizes(const void *a, const void *b)
{
    off_t first = (*(struct entry *const *)a)->status.st_size,
          second = (*(struct entry *const *)b)->status.st_size;
    return (first > second) - (first < second);
}

/* The smallest are copied first, since a job's state is mostly small and its inputs large. */
static void link_excess_files(struct copy *copy, struct entries *files)
{
    struct statvfs space = {0};
    statvfs(copy->folder.path, &space);
    uint64_t room = (uint64_t)space.f_bavail * space.f_frsize / 4, used[COUNT_OF(most_bytes)] = {0};
    if (files->count)
        qsort((void *)files->items, files->count, sizeof(struct entry *), compare_sizes);
    LIST_EACH (item, files) {
        const struct entry *file = *item;
        used[file->zone] += (uint64_t)file->status.st_size;
        bool would_not_run = space.f_flag & ST_NOEXEC && file->status.st_mode & S_IXUSR;
        if (used[file->zone] > MIN_OF(most_bytes[file->zone], room) || would_not_run ||
            access(file->path, R_OK) != 0)
            copy->replicas[file->index].link = file->path;
    }
}

/* A link that only leads downward is right as it is. Any other might lead out of the copy. */
static const char *copied_link(const struct copy *copy, const struct entry *link, struct arena *arena)
{
    const char *text = link_text(arena, link->path);
    if (!text)
        return link->path;
    if (*text != '/' && !strstr(text, ".."))
        return text;
    const char *destination = link->destination ? link->destination : text;
    if (*destination == '/' && workspace_survey_covers(copy->survey, destination))
        return arena_printf(arena, "%s%s", copy->prefix, destination);
    return destination;
}

static void plan(struct copy *copy, struct arena *arena)
{
    struct entries files = {0};
    copy->replicas = ARENA_ARRAY(arena, struct replica, copy->survey->entries.count);
    LIST_EACH (item, &copy->survey->entries) {
        struct entry *entry = *item;
        struct replica *replica = &copy->replicas[entry->index];
        replica->path = entry->index ? arena_printf(arena, "%s%s", copy->prefix, entry->path) : copy->prefix;
        if (entry->kind == ENTRY_FILE)
            LIST_ADD(arena, &files, entry);
        else if (entry->kind == ENTRY_LINK)
            replica->link = copied_link(copy, entry, arena);
        else if (entry->kind == ENTRY_OUTSIDE || entry->kind == ENTRY_SHARED || entry->kind == ENTRY_TREE)
            replica->link = entry->path;
        copy->links_trees |= entry->kind == ENTRY_TREE && !is_repository_name(path_name(entry->path));
    }
    link_excess_files(copy, &files);
}

/* ---- Comparing and repairing */

static int cannot_copy(const struct walk *walk, const struct entry *entry)
{
    return FAIL_SYSTEM(walk->err, "Set TMPDIR to a folder with room for a copy of the project's folder.",
                       "cannot copy %s into the workspace", entry->path);
}

static bool is_folder(const struct entry *entry)
{
    return entry->kind == ENTRY_FOLDER || entry->kind == ENTRY_WAY;
}

static bool is_left_out(const struct entry *entry)
{
    return entry->kind == ENTRY_ABSENT || entry->kind == ENTRY_HIDDEN;
}

/* The copy is this user's, so the owner's rights decide. They must be no fewer than this user had. */
static mode_t copied_mode(const struct entry *entry)
{
    mode_t mode = entry->status.st_mode & ACCESSPERMS;
    if (entry->status.st_uid != geteuid() || entry->kind == ENTRY_WAY)
        mode |= S_ISDIR(entry->status.st_mode) ? S_IRWXU : S_IRUSR | S_IWUSR;
    return mode;
}

/* Gives it the real one's mode and time. That time is in the past, so any later write shows. */
static int finish(struct walk *walk, const struct entry *entry)
{
    struct replica *replica = &walk->copy->replicas[entry->index];
    const struct timespec times[] = {entry->status.st_atim, entry->status.st_mtim};
    if (!replica->link &&
        (chmod(replica->path, copied_mode(entry)) != 0 || utimensat(AT_FDCWD, replica->path, times, 0) != 0))
        return cannot_copy(walk, entry);
    return lstat(replica->path, &replica->status) == 0 ? 0 : cannot_copy(walk, entry);
}

static int make(struct walk *walk, const struct entry *entry)
{
    const struct replica *replica = &walk->copy->replicas[entry->index];
    int status;
    if (is_left_out(entry))
        return 0;
    if (replica->link)
        status = symlink(replica->link, replica->path);
    else if (is_folder(entry))
        status = mkdir(replica->path, S_IRWXU);
    else
        status = file_copy_new(entry->path, replica->path);
    if (status != 0) /* A real file that has gone is for the watch to judge. */
        return errno == ENOENT ? 0 : cannot_copy(walk, entry);
    LIST_EACH (child, &entry->children)
        if (interrupt_check(walk->err) != 0 || make(walk, *child) != 0)
            return -1;
    return finish(walk, entry);
}

static bool is_intact(struct walk *walk, const struct entry *entry, const struct stat *now)
{
    const struct replica *replica = &walk->copy->replicas[entry->index];
    if (replica->link)
        return text_same(link_text(walk->arena, replica->path), replica->link);
    if (is_folder(entry))
        return S_ISDIR(now->st_mode);
    return same_status(&replica->status, now) || looks_like(replica->path, entry->path, walk->arena);
}

static void handle_new_names(struct walk *walk, const struct entry *folder)
{
    const char *path = walk->copy->replicas[folder->index].path;
    struct strings names = {0};
    folder_list(walk->arena, path, &names);
    LIST_EACH (name, &names) {
        if (entry_child(folder, *name))
            continue;
        const char *stranger = path_join(walk->arena, path, *name);
        if (walk->purpose == LIST_CHANGES)
            add_files_under(stranger, path_join(walk->arena, folder->path, *name), walk->arena,
                            &walk->changes);
        else if (!text_same(*name, BYTECODE_FOLDER))
            folder_remove(stranger);
    }
}

static int visit(struct walk *walk, const struct entry *entry);

static int visit_folder(struct walk *walk, const struct entry *folder, const struct stat *now)
{
    const struct replica *replica = &walk->copy->replicas[folder->index];
    bool same_names = same_status(&replica->status, now);
    if (walk->purpose == LIST_CHANGES && now->st_mode != replica->status.st_mode)
        LIST_ADD(walk->arena, &walk->changes, folder->path);
    if (walk->purpose == REPAIR && !same_names)
        chmod(replica->path, S_IRWXU);
    if (!same_names)
        handle_new_names(walk, folder);
    LIST_EACH (child, &folder->children) {
        /* A link cannot be changed, only replaced. */
        if (same_names && walk->copy->replicas[(*child)->index].link)
            continue;
        if (visit(walk, *child) != 0)
            return -1;
    }
    struct stat after;
    if (walk->purpose == LIST_CHANGES ||
        (lstat(replica->path, &after) == 0 && same_status(&replica->status, &after)))
        return 0;
    return finish(walk, folder);
}

static int visit(struct walk *walk, const struct entry *entry)
{
    const char *path = walk->copy->replicas[entry->index].path;
    struct stat now;
    bool exists = lstat(path, &now) == 0;
    if (exists && !is_left_out(entry) && is_intact(walk, entry, &now))
        return is_folder(entry) ? visit_folder(walk, entry, &now) : 0;
    if (!exists && is_left_out(entry))
        return 0;
    if (walk->purpose == LIST_CHANGES) {
        add_files_under(path, entry->path, walk->arena, &walk->changes);
        return 0;
    }
    chmod(path_folder(walk->arena, path), S_IRWXU);
    folder_remove(path);
    return make(walk, entry);
}

int copy_open(struct copy *copy, const struct workspace_survey *survey, struct arena *arena,
              struct error *err)
{
    copy->survey = survey;
    /* Not in shared memory, which is scarce, and where programs often may not run. */
    if (private_folder_make_in(&copy->folder, arena, path_absolute(arena, folder_temporary()), geteuid(),
                               err) != 0)
        return -1;
    copy->prefix = path_join(arena, copy->folder.path, "files");
    plan(copy, arena);
    if (make(&(struct walk){copy, REPAIR, arena, .err = err}, survey->entries.items[0]) != 0)
        return -1;
    /* A real file may be so new that a write now would leave its time as it is. */
    clock_await_new_file_time();
    return interrupt_check(err);
}

void copy_enter(const struct copy *copy, struct process_spec *spec, struct arena *arena)
{
    const char *top = copy->survey->top;
    spec->folder = arena_printf(arena, "%s%s", copy->prefix, spec->folder);
    /* The prefix goes into shell text, so it must need no quotes. */
    if (!text_same(top, "/") && text_same(text_for_shell(arena, copy->prefix), copy->prefix))
        spec->stand_in = (struct stand_in){top, copy->prefix};
    /* Or `git status` would rewrite the real index, to suit the copy. */
    LIST_ADD(arena, &spec->environment, "GIT_OPTIONAL_LOCKS=0");
    /* Python would put its bytecode in the real folder behind a link. */
    if (copy->links_trees && !getenv("PYTHONPYCACHEPREFIX"))
        LIST_ADD(arena, &spec->environment,
                 arena_printf(arena, "PYTHONPYCACHEPREFIX=%s/bytecode", copy->folder.path));
}

void copy_list_changes(struct copy *copy, struct arena *arena, struct strings *out)
{
    struct walk walk = {copy, LIST_CHANGES, arena, *out};
    visit(&walk, copy->survey->entries.items[0]);
    *out = walk.changes;
}

int copy_reset(struct copy *copy, struct error *err)
{
    struct arena arena = {0};
    int status = visit(&(struct walk){copy, REPAIR, &arena, .err = err}, copy->survey->entries.items[0]);
    arena_free(&arena);
    return status;
}

void copy_close(struct copy *copy)
{
    private_folder_remove(&copy->folder);
}
