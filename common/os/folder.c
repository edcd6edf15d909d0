/* Making, listing and removing folders. */
#include "common/base/memory.h"
#include "common/os/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_self_or_parent(const struct dirent *entry)
{
    return strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0;
}

int folder_make(const char *path, struct error *err)
{
    struct buffer part = {0};
    int status = 0;
    for (const char *at = path; status == 0 && *at; at++) {
        buffer_add_char(&part, *at);
        if ((at[1] == '/' || !at[1]) && mkdir(buffer_text(&part), 0777) != 0 && errno != EEXIST)
            status = FAIL_SYSTEM(err, "Choose a folder that you can write to.", "cannot make the folder %s",
                                 part.data);
    }
    buffer_free(&part);
    return status;
}

void folder_list(struct arena *arena, const char *path, struct strings *out)
{
    struct dirent **entries;
    int count = scandir(path, &entries, NULL, alphasort);
    if (count < 0 && errno == ENOMEM)
        memory_exhausted();
    if (count < 0 && (errno == EIO || errno == EMFILE || errno == ENFILE))
        abandon_program("the system failed to list a folder", "Check the disk, and the limit on open files.");
    for (int i = 0; i < count; i++) {
        if (!is_self_or_parent(entries[i]))
            LIST_ADD(arena, out, arena_text(arena, entries[i]->d_name));
        free(entries[i]);
    }
    if (count >= 0)
        free((void *)entries);
}

/* Works from descriptors, so that no depth is too great and no link is followed. */
static void remove_within(int parent, const char *name, dev_t device)
{
    struct stat status;
    if (unlinkat(parent, name, 0) == 0 || fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
        !S_ISDIR(status.st_mode) || status.st_dev != device)
        return;
    if (geteuid() != 0 && (status.st_mode & S_IRWXU) != S_IRWXU)
        fchmodat(parent, name, S_IRWXU, 0);
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (!is_self_or_parent(entry))
            remove_within(fd, entry->d_name, device);
    if (folder)
        closedir(folder);
    else if (fd >= 0)
        close(fd);
    unlinkat(parent, name, AT_REMOVEDIR);
}

void folder_remove(const char *path)
{
    struct stat status;
    /* A second try makes up for a listing that failed, or a file that came meanwhile. */
    for (int tries = 0; tries < 2 && lstat(path, &status) == 0; tries++)
        remove_within(AT_FDCWD, path, status.st_dev);
}

const char *folder_temporary(void)
{
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}
