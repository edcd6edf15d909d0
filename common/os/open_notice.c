#include "common/os/open_notice.h"

#include <stdalign.h>
#include <sys/inotify.h>
#include <unistd.h>

static int swap_spare(struct open_notifier *notifier, int fd)
{
    return atomic_exchange(&notifier->spare, fd + 1) - 1;
}

struct open_notice open_notice_start(struct open_notifier *notifier, const char *path)
{
    alignas(struct inotify_event) char events[4096];
    int fd = swap_spare(notifier, -1);
    if (fd < 0)
        fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    while (fd >= 0 && read(fd, events, sizeof events) > 0)
        continue;
    return (struct open_notice){fd, inotify_add_watch(fd, path, IN_OPEN | IN_ONESHOT)};
}

bool open_notice_end(struct open_notifier *notifier, struct open_notice notice)
{
    struct inotify_event event;
    bool opened = false;
    while (notice.watch >= 0 && read(notice.fd, &event, sizeof event) == sizeof event)
        opened |= event.wd == notice.watch && (event.mask & IN_OPEN);
    int other = swap_spare(notifier, notice.fd);
    if (other >= 0)
        close(other);
    return opened;
}

void open_notifier_close(struct open_notifier *notifier)
{
    int fd = swap_spare(notifier, -1);
    if (fd >= 0)
        close(fd);
}
