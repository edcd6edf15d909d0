/* A forked child makes the namespaces and the mounts, hands back descriptors of the namespaces, and ends. */
#include "common/os/mounts.h"

#include "common/os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

#define DESCRIPTOR "/proc/self/fd/%d"

/* Opened before the first mount hides any of them. A descriptor also needs no quoting among options. */
struct sources {
    int real, changes, scratch;
};

union descriptors {
    struct cmsghdr header;
    char room[CMSG_SPACE(3 * sizeof(int))];
};

static bool is_root(void)
{
    return geteuid() == 0;
}

static int write_setting(const char *path, const char *text)
{
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    if (fd < 0)
        return -1;
    int status = file_write_all(fd, text, strlen(text));
    close(fd);
    return status;
}

/* The user stays who they are in it, so a program that is started there has no more rights than outside. */
static int enter_user_namespace(void)
{
    char user[32], group[32];
    snprintf(user, sizeof user, "%u %u 1", geteuid(), geteuid());
    snprintf(group, sizeof group, "%u %u 1", getegid(), getegid());
    if (unshare(CLONE_NEWUSER) != 0 || write_setting("/proc/self/setgroups", "deny") != 0 ||
        write_setting("/proc/self/uid_map", user) != 0)
        return -1;
    return write_setting("/proc/self/gid_map", group);
}

static int mount_one(const struct mount *wanted, const struct sources *sources, const char *options)
{
    char text[256];
    if (wanted->kind == MOUNT_REAL) {
        if (sources->real < 0)
            return 0; /* it has gone, as a socket may */
        snprintf(text, sizeof text, DESCRIPTOR, sources->real);
        return mount(text, wanted->path, NULL, MS_BIND | MS_REC, NULL);
    }
    /* Without `volatile`, each unmount would flush the whole disk. */
    snprintf(text, sizeof text,
             "lowerdir=" DESCRIPTOR ",upperdir=" DESCRIPTOR ",workdir=" DESCRIPTOR
             ",volatile,index=off,metacopy=off,%s",
             sources->real, sources->changes, sources->scratch, options);
    return mount("lockstep", wanted->path, "overlay", 0, text);
}

static int mount_all(const struct mounts *mounts, struct sources *sources, struct mount_space *space)
{
    /* Only root's overlay can rename a real folder. */
    const char *options = is_root() ? "redirect_dir=on" : "userxattr";
    if (!is_root()) {
        if (enter_user_namespace() != 0)
            return -1;
        space->namespaces[space->count++] = open("/proc/self/ns/user", O_RDONLY);
    }
    /* As a slave, no mount made here is passed on to the rest of the system. */
    if (unshare(CLONE_NEWNS) != 0 || mount("none", "/", NULL, MS_REC | MS_SLAVE, NULL) != 0)
        return -1;
    space->namespaces[space->count++] = open("/proc/self/ns/mnt", O_RDONLY);
    for (size_t i = 0; i < mounts->count; i++) {
        const struct mount *wanted = &mounts->items[i];
        sources[i].real = open(wanted->path, O_PATH);
        if (sources[i].real < 0 && errno != ENOENT)
            return -1;
        if (wanted->kind == MOUNT_OVERLAY) {
            sources[i].changes = open(wanted->changes, O_PATH);
            sources[i].scratch = open(wanted->scratch, O_PATH);
        }
    }
    for (size_t i = 0; i < mounts->count; i++)
        if (mount_one(&mounts->items[i], &sources[i], options) != 0)
            return -1;
    return 0;
}

/* Sends 0 and the namespaces, or an error number. */
static _Noreturn void become_maker(const struct mounts *mounts, struct sources *sources, int channel)
{
    struct mount_space space = {0};
    union descriptors descriptors = {0};
    bool is_made =
        mount_all(mounts, sources, &space) == 0 && (space.root = open("/", O_PATH | O_CLOEXEC)) >= 0;
    int failure = is_made ? 0 : errno;
    struct msghdr message = {.msg_iov = &(struct iovec){&failure, sizeof failure}, .msg_iovlen = 1};
    if (!failure) {
        const int sent[] = {space.root, space.namespaces[0], space.namespaces[1]};
        size_t size = (1 + space.count) * sizeof(int);
        descriptors.header.cmsg_len = CMSG_LEN(size);
        descriptors.header.cmsg_level = SOL_SOCKET;
        descriptors.header.cmsg_type = SCM_RIGHTS;
        memcpy(descriptors.room + CMSG_LEN(0), sent, size);
        message.msg_control = &descriptors;
        message.msg_controllen = CMSG_SPACE(size);
    }
    _exit(sendmsg(channel, &message, 0) < 0);
}

/* Returns 0 or an error number. */
static int receive_space(int channel, struct mount_space *space)
{
    union descriptors descriptors = {0};
    int failure = ECHILD;
    struct msghdr message = {.msg_iov = &(struct iovec){&failure, sizeof failure},
                             .msg_iovlen = 1,
                             .msg_control = &descriptors,
                             .msg_controllen = sizeof descriptors};
    if (recvmsg(channel, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC) < 0 || failure)
        return failure;
    if (message.msg_controllen) {
        space->count = (descriptors.header.cmsg_len - CMSG_LEN(0)) / sizeof(int) - 1;
        memcpy(&space->root, descriptors.room + CMSG_LEN(0), sizeof(int));
        memcpy(space->namespaces, descriptors.room + CMSG_LEN(sizeof(int)), space->count * sizeof(int));
    }
    return message.msg_flags & MSG_CTRUNC ? EMFILE : 0;
}

/* Without attributes, a user's overlay is mounted all the same, but cannot make a removed folder anew. */
static bool takes_attributes(const struct mounts *mounts)
{
    LIST_EACH (wanted, mounts)
        if (wanted->kind == MOUNT_OVERLAY && setxattr(wanted->scratch, "user.lockstep", "", 0, 0) != 0)
            return false;
    return true;
}

int mount_space_make(struct mount_space *space, const struct mounts *mounts, struct error *err)
{
    int channel[2];
    if ((!is_root() && !takes_attributes(mounts)) ||
        socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, channel) != 0)
        return FAIL_SYSTEM(err, NULL, "cannot mount an overlay");
    struct arena arena = {0};
    struct sources *sources = ARENA_ARRAY(&arena, struct sources, mounts->count);
    pid_t maker = fork();
    if (maker == 0)
        become_maker(mounts, sources, channel[1]);
    while (maker > 0 && waitpid(maker, NULL, 0) < 0 && errno == EINTR)
        continue;
    int failure = maker > 0 ? receive_space(channel[0], space) : errno;
    close(channel[0]);
    close(channel[1]);
    arena_free(&arena);
    if (!failure)
        return 0;
    mount_space_close(space);
    errno = failure;
    return FAIL_SYSTEM(err, NULL, "cannot mount an overlay");
}

int mount_space_join(const struct mount_space *space)
{
    /* A sanitizer starts a thread even in a child, and a process that shares its root may not join. */
    int status = unshare(CLONE_FS);
    for (size_t i = 0; status == 0 && i < space->count; i++)
        status = setns(space->namespaces[i], 0);
    return status;
}

void mount_space_close(struct mount_space *space)
{
    if (space->count)
        close(space->root);
    while (space->count)
        close(space->namespaces[--space->count]);
}

bool overlay_folder_replaces(const char *path)
{
    if (!is_root())
        return lgetxattr(path, "user.overlay.opaque", NULL, 0) > 0;
    return lgetxattr(path, "trusted.overlay.opaque", NULL, 0) > 0 ||
           lgetxattr(path, "trusted.overlay.redirect", NULL, 0) > 0;
}
