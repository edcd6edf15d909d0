/* Every path keeps its meaning, so it does not matter how a command finds its files. The kernel puts all that
 * is written in a folder of changes, so listing and resetting cost what was changed, not what is there. That
 * folder may not be touched while it is mounted: a reset unmounts it, and mounts an empty one. */
#include "verifier/test/rig/workspace_overlay.h"

#include "common/base/text.h"
#include "common/os/file.h"
#include "verifier/test/rig/workspace_compare.h"

#include <errno.h>
#include <limits.h>
#include <mntent.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum layering {
    ADDS_TO_REAL,
    REPLACES_REAL, /* the real folder was removed, and another put in its place */
};

struct findings {
    struct arena *arena;
    struct strings changes;  /* real paths */
    struct strings bytecode; /* real paths too */
    bool needs_reset;
};

/* ---- What to mount */

/* The innermost mount around a path, or NULL. */
static const struct mount *mount_around(const struct mounts *mounts, const char *path)
{
    const struct mount *found = NULL;
    LIST_EACH (mount, mounts)
        if (path_within(path, mount->path) && (!found || path_within(mount->path, found->path)))
            found = mount;
    return found;
}

static bool is_overlaid(const struct mounts *mounts, const char *path)
{
    const struct mount *around = mount_around(mounts, path);
    return around && around->kind == MOUNT_OVERLAY;
}

static bool is_folder(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

/* An overlay hides what is mounted within its folder, so each of those needs a mount again. */
static void find_mount_points(struct arena *arena, struct strings *writable, struct strings *read_only)
{
    char text[2 * PATH_MAX];
    struct mntent row;
    FILE *table = setmntent("/proc/self/mounts", "re");
    while (table && getmntent_r(table, &row, text, sizeof text)) {
        struct strings *list = hasmntopt(&row, MNTOPT_RO) ? read_only : writable;
        LIST_ADD(arena, list, arena_text(arena, row.mnt_dir));
    }
    if (table)
        endmntent(table);
}

static int plan_mounts(const struct workspace_survey *survey, struct arena *arena, struct mounts *out,
                       struct error *err)
{
    struct strings roots = {0}, writable = {0}, read_only = {0}, paths = {0};
    LIST_EACH (root, &survey->roots)
        strings_add_once(arena, &roots, is_folder(*root) ? *root : path_folder(arena, *root));
    find_mount_points(arena, &writable, &read_only);
    const struct strings *lists[] = {&roots, &survey->shared, &writable, &read_only};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        LIST_EACH (path, lists[i])
            strings_add_once(arena, &paths, *path);
    sort_paths(&paths);

    LIST_EACH (path, &paths) {
        bool is_root = strings_find(&roots, *path) != NOT_FOUND;
        bool is_shared = strings_find(&survey->shared, *path) != NOT_FOUND;
        bool is_writable_mount = strings_find(&writable, *path) != NOT_FOUND;
        bool is_read_only_mount = !is_writable_mount && strings_find(&read_only, *path) != NOT_FOUND;
        if (is_root && (is_shared || text_same(*path, "/")))
            return FAIL(err, NULL, "an overlay cannot cover %s, which other programs need", *path);
        if (!is_overlaid(out, *path)) {
            if (is_root)
                LIST_ADD(arena, out, (struct mount){MOUNT_OVERLAY, *path});
        } else if (is_shared || is_read_only_mount) {
            LIST_ADD(arena, out, (struct mount){MOUNT_REAL, *path});
        } else if (is_writable_mount) {
            LIST_ADD(arena, out, (struct mount){MOUNT_OVERLAY, *path});
        }
    }
    return 0;
}

/* A user's overlay cannot change a file of another owner or group, nor anything under such a folder. */
static int check_owners(const struct workspace_survey *survey, const struct mounts *mounts, struct error *err)
{
    LIST_EACH (item, &survey->entries) {
        const struct entry *entry = *item;
        if (entry->kind != ENTRY_FOLDER && entry->kind != ENTRY_FILE)
            continue;
        const struct mount *around = mount_around(mounts, entry->path);
        if ((entry->status.st_uid == geteuid() && entry->status.st_gid == getegid()) ||
            (around && text_same(around->path, entry->path)))
            continue;
        if (path_within(survey->project, entry->path) || access(entry->path, W_OK) == 0)
            return FAIL(err, NULL, "an overlay cannot cover %s, which has another owner or group",
                        entry->path);
    }
    return 0;
}

/* ---- What was changed */

static void compare(const char *path, const char *real, enum layering layering, struct findings *findings);

static void compare_folder(const char *path, const char *real, enum layering layering,
                           struct findings *findings)
{
    struct arena *arena = findings->arena;
    struct strings names = {0};
    if (layering == REPLACES_REAL || overlay_folder_replaces(path)) {
        layering = REPLACES_REAL;
        findings->needs_reset = true;
        folder_list(arena, real, &names);
    }
    folder_list(arena, path, &names);
    sort_paths(&names);
    for (size_t i = 0; i < names.count; i++)
        if (!i || !text_same(names.items[i], names.items[i - 1]))
            compare(path_join(arena, path, names.items[i]), path_join(arena, real, names.items[i]), layering,
                    findings);
}

/* A removed file is among the changes too, as a device. */
static void compare(const char *path, const char *real, enum layering layering, struct findings *findings)
{
    struct arena *arena = findings->arena;
    struct stat ours, theirs;
    bool is_our_folder = lstat(path, &ours) == 0 && S_ISDIR(ours.st_mode);
    if (is_our_folder && text_same(path_name(real), BYTECODE_FOLDER)) {
        LIST_ADD(arena, &findings->bytecode, real);
    } else if (is_cache_name(path_name(real))) {
        findings->needs_reset = true;
    } else if (is_our_folder && lstat(real, &theirs) == 0 && S_ISDIR(theirs.st_mode)) {
        if (ours.st_mode != theirs.st_mode) {
            findings->needs_reset = true;
            LIST_ADD(arena, &findings->changes, real);
        }
        compare_folder(path, real, layering, findings);
    } else if (!looks_like(path, real, arena)) {
        findings->needs_reset = true;
        add_files_under(path, real, arena, &findings->changes);
    }
}

static void compare_all(const struct overlay *overlay, struct findings *findings)
{
    LIST_EACH (mount, &overlay->mounts)
        if (mount->kind == MOUNT_OVERLAY)
            compare(mount->changes, mount->path, ADDS_TO_REAL, findings);
}

void overlay_list_changes(const struct overlay *overlay, struct arena *arena, struct strings *out)
{
    struct findings findings = {arena, *out};
    compare_all(overlay, &findings);
    *out = findings.changes;
}

/* ---- Mounting */

/* A folder among the changes gives its owner and mode to what a command sees. */
static int make_folder_like(const char *path, const char *real)
{
    struct stat status;
    if (stat(real, &status) != 0 || mkdir(path, S_IRWXU) != 0)
        return -1;
    if (geteuid() == 0 && chown(path, status.st_uid, status.st_gid) != 0)
        return -1;
    return chmod(path, status.st_mode & ALLPERMS);
}

/* Makes the folders among the changes that lead to a real one, and returns the last. */
static const char *make_way(const struct mount *mount, const char *real, struct arena *arena)
{
    if (text_same(real, mount->path))
        return mount->changes;
    const char *above = make_way(mount, path_folder(arena, real), arena);
    const char *path = path_join(arena, above, path_name(real));
    make_folder_like(path, real);
    return path;
}

/* What cannot be kept is only compiled again. */
static void keep_bytecode(const struct mount *mount, const char *old_changes, const char *real,
                          struct arena *arena)
{
    const char *folder = path_folder(arena, real);
    if (is_folder(folder))
        rename(path_join(arena, old_changes, path_relative(arena, real, mount->path)),
               path_join(arena, make_way(mount, folder, arena), BYTECODE_FOLDER));
}

/* Among the changes, a device with no number stands for a file or folder that was removed. */
static int hide(const struct overlay *overlay, const struct mount *mount, struct arena *arena,
                struct error *err)
{
    LIST_EACH (real, &overlay->hidden) {
        if (mount_around(&overlay->mounts, *real) != mount)
            continue;
        const char *path =
            path_join(arena, make_way(mount, path_folder(arena, *real), arena), path_name(*real));
        folder_remove(path);
        if (mknod(path, S_IFCHR, 0) != 0)
            return FAIL_SYSTEM(err, NULL, "an overlay cannot hide %s", *real);
    }
    return 0;
}

static int mount_afresh(struct overlay *overlay, const struct findings *findings, struct error *err)
{
    mount_space_close(&overlay->space);
    LIST_EACH (mount, &overlay->mounts) {
        if (mount->kind != MOUNT_OVERLAY)
            continue;
        const char *old_changes = arena_printf(findings->arena, "%s-old", mount->changes);
        folder_remove(mount->scratch);
        if ((rename(mount->changes, old_changes) != 0 && errno != ENOENT) ||
            make_folder_like(mount->changes, mount->path) != 0 || mkdir(mount->scratch, S_IRWXU) != 0)
            return FAIL_SYSTEM(err, "Check that TMPDIR has room.", "cannot make a workspace in %s",
                               overlay->folder.path);
        LIST_EACH (real, &findings->bytecode)
            if (mount_around(&overlay->mounts, *real) == mount)
                keep_bytecode(mount, old_changes, *real, findings->arena);
        folder_remove(old_changes);
        if (hide(overlay, mount, findings->arena, err) != 0)
            return -1;
    }
    return mount_space_make(&overlay->space, &overlay->mounts, err);
}

int overlay_open(struct overlay *overlay, const struct workspace_survey *survey, struct arena *arena,
                 struct error *err)
{
    if (plan_mounts(survey, arena, &overlay->mounts, err) != 0 ||
        (geteuid() != 0 && check_owners(survey, &overlay->mounts, err) != 0) ||
        private_folder_make(&overlay->folder, arena, geteuid(), err) != 0)
        return -1;
    LIST_EACH (entry, &survey->entries) {
        const char *path = (*entry)->path;
        if ((*entry)->kind != ENTRY_HIDDEN)
            continue;
        if (!is_overlaid(&overlay->mounts, path) ||
            text_same(mount_around(&overlay->mounts, path)->path, path))
            return FAIL(err, NULL, "an overlay cannot hide %s, which is a mount of its own", path);
        LIST_ADD(arena, &overlay->hidden, path);
    }
    for (size_t i = 0; i < overlay->mounts.count; i++) {
        overlay->mounts.items[i].changes = arena_printf(arena, "%s/changes-%zu", overlay->folder.path, i);
        overlay->mounts.items[i].scratch = arena_printf(arena, "%s/scratch-%zu", overlay->folder.path, i);
    }
    LIST_EACH (path, &survey->hidden)
        if (!is_overlaid(&overlay->mounts, *path))
            return FAIL(err, NULL, "an overlay cannot cover %s", *path);
    return mount_afresh(overlay, &(struct findings){arena}, err);
}

int overlay_reset(struct overlay *overlay, struct error *err)
{
    struct arena arena = {0};
    struct findings findings = {&arena};
    compare_all(overlay, &findings);
    int status = findings.needs_reset || !overlay->space.count ? mount_afresh(overlay, &findings, err) : 0;
    arena_free(&arena);
    return status;
}

void overlay_close(struct overlay *overlay)
{
    mount_space_close(&overlay->space);
    private_folder_remove(&overlay->folder);
}
