/* A private set of mounts that child processes can be started in. It needs no privileges where the system
 * gives users namespaces of their own, and it ends with its last process and descriptor. */
#ifndef LOCKSTEP_OS_MOUNTS_H
#define LOCKSTEP_OS_MOUNTS_H

#include "common/base/arena.h"
#include "common/base/error.h"

enum mount_kind {
    MOUNT_OVERLAY, /* the folder looks the same, but changes go to `changes` */
    MOUNT_REAL,    /* the file or folder stays real, though it lies in an overlay */
};

struct mount {
    enum mount_kind kind;
    const char *path;
    const char *changes, *scratch; /* for an overlay: two folders on one file system, the second empty */
};

struct mounts {
    LIST_FIELDS(struct mount); /* a folder comes before what lies in it */
};

/* A zeroed struct is none. */
struct mount_space {
    size_t count;
    int namespaces[2]; /* in the order of joining */
    int root;          /* its / as a descriptor, through which this process can look in */
};

int mount_space_make(struct mount_space *space, const struct mounts *mounts, struct error *err);
/* For a child between fork and exec. It is left in the root folder. Returns -1 with errno set. */
int mount_space_join(const struct mount_space *space);
void mount_space_close(struct mount_space *space);

/* True if a folder among an overlay's changes replaces the real one, instead of adding to it. */
bool overlay_folder_replaces(const char *path);

#endif
