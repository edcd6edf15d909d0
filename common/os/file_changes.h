/* The system calls that change files, and what one is about to do. */
#ifndef LOCKSTEP_OS_FILE_CHANGES_H
#define LOCKSTEP_OS_FILE_CHANGES_H

#include "common/base/base.h"

#include <limits.h>
#include <sys/types.h>

enum change_kind {
    CHANGE_NONE,
    CHANGE_WRITE, /* a file is made, emptied or written to */
    CHANGE_PLACE, /* a file or folder gets this name, by a rename or a link */
    CHANGE_REMOVE,
    CHANGE_MAKE_FOLDER,
    CHANGE_MAP, /* from now on it can be written with no system call */
};

struct file_change {
    enum change_kind kind;
    char path[PATH_MAX]; /* absolute and with no links, as that process sees it */
};

/* For a child between fork and exec. From then on it stops for its tracer at each such call, and does so once
 * now. Returns -1 if the system does not allow it. */
int file_changes_stop_at_each(void);

/* Of a thread that has stopped so. A call that will change nothing, such as making a folder that is there, is
 * CHANGE_NONE. */
void file_change_read(pid_t thread, struct file_change *out);

#endif
