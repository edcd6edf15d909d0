/* Telling whether any program opens a file. */
#ifndef LOCKSTEP_OS_OPEN_NOTICE_H
#define LOCKSTEP_OS_OPEN_NOTICE_H

#include "common/base/base.h"

#include <stdatomic.h>

/* Keeps a descriptor for the next notice, since closing one takes milliseconds. Threads may share it. A
 * zeroed struct is ready. */
struct open_notifier {
    atomic_int spare; /* one more than the descriptor */
};

struct open_notice {
    int fd;
    int watch; /* negative if the system cannot tell */
};

struct open_notice open_notice_start(struct open_notifier *notifier, const char *path);
/* True if the file has been opened since. */
bool open_notice_end(struct open_notifier *notifier, struct open_notice notice);
void open_notifier_close(struct open_notifier *notifier);

#endif
