#include "common/os/file_changes.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#if defined __x86_64__
#define OWN_PROCESSOR AUDIT_ARCH_X86_64
#elif defined __aarch64__
#define OWN_PROCESSOR AUDIT_ARCH_AARCH64
#else
#define OWN_PROCESSOR 0
#endif

#define NO_ARGUMENT (-1)

enum precondition { ALWAYS, IF_ABSENT, IF_PRESENT, BY_OPEN_FLAGS, BY_OPEN_HOW, IF_WRITABLE };

/* The file is at `path` from the folder `fd`; or with no path it is `fd` itself. Each is an argument's place.
 * A call with `bits` stops only if the argument at `flags` has one of them. */
static const struct call {
    unsigned number;
    enum change_kind kind;
    int fd, path;
    enum precondition precondition;
    unsigned flags, bits;
} calls[] = {
    {SYS_write, CHANGE_WRITE, 0, NO_ARGUMENT},
    {SYS_writev, CHANGE_WRITE, 0, NO_ARGUMENT},
    {SYS_pwrite64, CHANGE_WRITE, 0, NO_ARGUMENT},
    {SYS_pwritev, CHANGE_WRITE, 0, NO_ARGUMENT},
    {SYS_pwritev2, CHANGE_WRITE, 0, NO_ARGUMENT},
    {SYS_ftruncate, CHANGE_WRITE, 0, NO_ARGUMENT},
    {SYS_fallocate, CHANGE_WRITE, 0, NO_ARGUMENT},
    {SYS_sendfile, CHANGE_WRITE, 0, NO_ARGUMENT},
    {SYS_splice, CHANGE_WRITE, 2, NO_ARGUMENT},
    {SYS_copy_file_range, CHANGE_WRITE, 2, NO_ARGUMENT},
    {SYS_truncate, CHANGE_WRITE, NO_ARGUMENT, 0},
    {SYS_openat, CHANGE_WRITE, 0, 1, BY_OPEN_FLAGS, 2, O_CREAT | O_TRUNC},
    {SYS_openat2, CHANGE_WRITE, 0, 1, BY_OPEN_HOW, 2},
    {SYS_mmap, CHANGE_MAP, 4, NO_ARGUMENT, IF_WRITABLE, 3, MAP_SHARED},
    {SYS_renameat, CHANGE_PLACE, 2, 3},
    {SYS_renameat2, CHANGE_PLACE, 2, 3},
    {SYS_linkat, CHANGE_PLACE, 2, 3, IF_ABSENT},
    {SYS_symlinkat, CHANGE_PLACE, 1, 2, IF_ABSENT},
    {SYS_unlinkat, CHANGE_REMOVE, 0, 1, IF_PRESENT},
    {SYS_mkdirat, CHANGE_MAKE_FOLDER, 0, 1, IF_ABSENT},
#ifdef SYS_open
    {SYS_open, CHANGE_WRITE, NO_ARGUMENT, 0, BY_OPEN_FLAGS, 1, O_CREAT | O_TRUNC},
    {SYS_creat, CHANGE_WRITE, NO_ARGUMENT, 0},
    {SYS_rename, CHANGE_PLACE, NO_ARGUMENT, 1},
    {SYS_link, CHANGE_PLACE, NO_ARGUMENT, 1, IF_ABSENT},
    {SYS_symlink, CHANGE_PLACE, NO_ARGUMENT, 1, IF_ABSENT},
    {SYS_unlink, CHANGE_REMOVE, NO_ARGUMENT, 0, IF_PRESENT},
    {SYS_rmdir, CHANGE_REMOVE, NO_ARGUMENT, 0, IF_PRESENT},
    {SYS_mkdir, CHANGE_MAKE_FOLDER, NO_ARGUMENT, 0, IF_ABSENT},
#endif
};

#define LOAD(offset) (struct sock_filter) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, (unsigned)(offset))
#define GIVE(action) (struct sock_filter) BPF_STMT(BPF_RET | BPF_K, action)
#define SKIP_UNLESS(test, value, count)                                                                      \
    (struct sock_filter) BPF_JUMP(BPF_JMP | (test) | BPF_K, value, 0, count)
#define SKIP_IF(test, value, count) (struct sock_filter) BPF_JUMP(BPF_JMP | (test) | BPF_K, value, count, 0)

int file_changes_stop_at_each(void)
{
    struct sock_filter program[8 + 5 * COUNT_OF(calls)], *at = program;
    *at++ = LOAD(offsetof(struct seccomp_data, arch));
    *at++ = SKIP_IF(BPF_JEQ, OWN_PROCESSOR, 1);
    *at++ = GIVE(SECCOMP_RET_ALLOW);
    *at++ = LOAD(offsetof(struct seccomp_data, nr));
    /* Writes through a ring would go unseen. Programs do without one where the system has none. */
    *at++ = SKIP_UNLESS(BPF_JEQ, SYS_io_uring_setup, 1);
    *at++ = GIVE(SECCOMP_RET_ERRNO | ENOSYS);
    for (const struct call *call = calls; call < calls + COUNT_OF(calls); call++) {
        *at++ = SKIP_UNLESS(BPF_JEQ, call->number, call->bits ? 4 : 1);
        if (call->bits) {
            *at++ = LOAD(offsetof(struct seccomp_data, args) + call->flags * sizeof(uint64_t));
            *at++ = SKIP_IF(BPF_JSET, call->bits, 1);
            *at++ = GIVE(SECCOMP_RET_ALLOW);
        }
        *at++ = GIVE(SECCOMP_RET_TRACE | (unsigned)(call - calls));
    }
    *at++ = GIVE(SECCOMP_RET_ALLOW);
    struct sock_fprog filter = {(unsigned short)(at - program), program};
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0)
        return -1;
    syscall(SYS_write, -1, "", 0);
    return 0;
}

/* Returns how much could be read. */
static size_t read_memory(pid_t thread, uint64_t address, void *out, size_t size)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/mem", thread);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t got = fd < 0 ? 0 : pread(fd, out, size, (off_t)address);
    if (fd >= 0)
        close(fd);
    return (size_t)MAX_OF(got, 0);
}

static bool read_link(const char *link, char out[PATH_MAX])
{
    ssize_t size = readlink(link, out, PATH_MAX - 1);
    out[MAX_OF(size, 0)] = '\0';
    return *out == '/';
}

/* A file that has no name any more is no part of any folder. */
static bool name_open_file(pid_t thread, int fd, char out[PATH_MAX])
{
    char link[64];
    struct stat status;
    snprintf(link, sizeof link, "/proc/%d/fd/%d", thread, fd);
    return stat(link, &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink && read_link(link, out);
}

/* The last name may not be there yet, so its folder is what is opened. `proc_path` leads to it by /proc. */
static bool name_by_folder(char *proc_path, char out[PATH_MAX])
{
    char link[64];
    for (size_t size = strlen(proc_path); proc_path[size - 1] == '/';)
        proc_path[--size] = '\0';
    char *slash = strrchr(proc_path, '/');
    *slash = '\0';
    int folder = open(proc_path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    *slash = '/';
    if (folder < 0)
        return false;
    snprintf(link, sizeof link, "/proc/self/fd/%d", folder);
    bool is_named = read_link(link, out) && strlen(out) + strlen(slash) < PATH_MAX;
    close(folder);
    if (is_named)
        memcpy(out + strlen(out), slash, strlen(slash) + 1);
    return is_named;
}

static bool changes_anything(pid_t thread, const struct call *call, const uint64_t *arguments,
                             const char *proc_path)
{
    struct stat status;
    bool is_present = lstat(proc_path, &status) == 0;
    uint64_t flags = arguments[call->flags];
    if (call->precondition == IF_ABSENT || call->precondition == IF_PRESENT)
        return is_present == (call->precondition == IF_PRESENT);
    if (call->precondition == BY_OPEN_HOW) /* its first field */
        read_memory(thread, arguments[call->flags], &flags, sizeof flags);
    if (call->precondition == ALWAYS)
        return true;
    return is_present ? (flags & O_TRUNC) && status.st_size : flags & O_CREAT;
}

static bool name_path(pid_t thread, const struct call *call, const uint64_t *arguments, char out[PATH_MAX])
{
    char path[PATH_MAX], proc_path[PATH_MAX + 64];
    int fd = call->fd == NO_ARGUMENT ? AT_FDCWD : (int)arguments[call->fd];
    path[read_memory(thread, arguments[call->path], path, sizeof path - 1)] = '\0';
    if (*path == '/')
        snprintf(proc_path, sizeof proc_path, "/proc/%d/root%s", thread, path);
    else if (fd == AT_FDCWD)
        snprintf(proc_path, sizeof proc_path, "/proc/%d/cwd/%s", thread, path);
    else
        snprintf(proc_path, sizeof proc_path, "/proc/%d/fd/%d/%s", thread, fd, path);
    return changes_anything(thread, call, arguments, proc_path) && name_by_folder(proc_path, out);
}

void file_change_read(pid_t thread, struct file_change *out)
{
    enum { PROTECTION = 2 };
    struct __ptrace_syscall_info stop = {0};
    out->kind = CHANGE_NONE;
    if (ptrace(PTRACE_GET_SYSCALL_INFO, thread, sizeof stop, &stop) <= 0 ||
        stop.op != PTRACE_SYSCALL_INFO_SECCOMP || stop.seccomp.ret_data >= COUNT_OF(calls))
        return;
    const struct call *call = &calls[stop.seccomp.ret_data];
    const uint64_t *arguments = stop.seccomp.args;
    if (call->precondition == IF_WRITABLE && !(arguments[PROTECTION] & PROT_WRITE))
        return;
    if (call->path == NO_ARGUMENT ? name_open_file(thread, (int)arguments[call->fd], out->path)
                                  : name_path(thread, call, arguments, out->path))
        out->kind = call->kind;
}
