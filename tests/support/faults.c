/* Preloaded into lockstep, makes one call fail: FAULT=allocation:17 fails the 17th allocation. The other
 * kinds are read, write, fetch and quit, which exits with 0 from inside SQLite. With a count of 0 none fails,
 * and the number of calls goes to the file that FAULT_COUNT names. */
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#define SQLITE_IOERR 10
#define COPY_FAILED (-2)

enum kind { NONE, ALLOCATION, READ, WRITE, FETCH, QUIT, KINDS };

static enum kind chosen;
static long failing;
static atomic_long calls;

__attribute__((constructor)) static void start(void)
{
    static const char *const names[KINDS] = {"", "allocation:", "read:", "write:", "fetch:", "quit:"};
    const char *fault = getenv("FAULT");
    unsetenv("LD_PRELOAD"); /* a job or a server is not what is tested */
    for (enum kind kind = ALLOCATION; fault && kind < KINDS; kind++) {
        if (strncmp(fault, names[kind], strlen(names[kind])) == 0) {
            failing = strtol(fault + strlen(names[kind]), NULL, 10);
            chosen = kind;
        }
    }
}

__attribute__((destructor)) static void finish(void)
{
    chosen = NONE;
    const char *path = failing ? NULL : getenv("FAULT_COUNT");
    FILE *file = path ? fopen(path, "w") : NULL;
    if (file) {
        fprintf(file, "%ld\n", (long)calls);
        fclose(file);
    }
}

static bool fails(enum kind kind, int cause)
{
    if (kind != chosen || ++calls != failing)
        return false;
    errno = cause;
    return true;
}

/* libpq leaves it to the next read to report a write that failed, so the socket must really end. */
static ssize_t broken(int fd)
{
    shutdown(fd, SHUT_RDWR);
    return -1;
}

/* Callers ask the connection what went wrong. */
static void *_Atomic failed_database;

/* SQLite calls this itself too, and would take a failure that it did not record for the end of the rows. */
int sqlite3_step(void *statement);
int sqlite3_step(void *statement)
{
    Dl_info caller;
    if (fails(QUIT, 0))
        exit(0);
    if (chosen != FETCH || !dladdr(__builtin_return_address(0), &caller) ||
        strstr(caller.dli_fname, "libsqlite3") || !fails(FETCH, EIO))
        return ((int (*)(void *))dlsym(RTLD_NEXT, "sqlite3_step"))(statement);
    failed_database = ((void *(*)(void *))dlsym(RTLD_NEXT, "sqlite3_db_handle"))(statement);
    return SQLITE_IOERR;
}

int sqlite3_errcode(void *database);
int sqlite3_errcode(void *database)
{
    return database == failed_database ? SQLITE_IOERR
                                       : ((int (*)(void *))dlsym(RTLD_NEXT, "sqlite3_errcode"))(database);
}

#define FAILING(kind, cause, failure, type, name, parameters, arguments)                                     \
    type name parameters;                                                                                    \
    type name parameters                                                                                     \
    {                                                                                                        \
        static __typeof__(name) *_Atomic real;                                                               \
        if (!real)                                                                                           \
            real = (__typeof__(name) *)dlsym(RTLD_NEXT, #name);                                              \
        return fails(kind, cause) ? failure : real arguments;                                                \
    }

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the library's names are reserved ones */
FAILING(ALLOCATION, ENOMEM, NULL, void *, malloc, (size_t size), (size))
FAILING(ALLOCATION, ENOMEM, NULL, void *, calloc, (size_t count, size_t size), (count, size))
FAILING(ALLOCATION, ENOMEM, NULL, void *, realloc, (void *memory, size_t size), (memory, size))
FAILING(READ, EIO, -1, ssize_t, read, (int fd, void *data, size_t size), (fd, data, size))
FAILING(READ, EIO, -1, ssize_t, pread64, (int fd, void *data, size_t size, off_t at), (fd, data, size, at))
FAILING(READ, EIO, -1, int, scandir64,
        (const char *path, struct dirent64 ***entries, int (*keep)(const struct dirent64 *),
         int (*compare)(const struct dirent64 **, const struct dirent64 **)),
        (path, entries, keep, compare))
FAILING(READ, ECONNRESET, -1, ssize_t, recv, (int fd, void *data, size_t size, int flags),
        (fd, data, size, flags))
FAILING(WRITE, ENOSPC, -1, ssize_t, write, (int fd, const void *data, size_t size), (fd, data, size))
FAILING(WRITE, ENOSPC, -1, ssize_t, pwrite64, (int fd, const void *data, size_t size, off_t at),
        (fd, data, size, at))
FAILING(WRITE, EPIPE, broken(fd), ssize_t, send, (int fd, const void *data, size_t size, int flags),
        (fd, data, size, flags))
FAILING(FETCH, EIO, COPY_FAILED, int, PQgetCopyData, (void *link, char **row, int async), (link, row, async))
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
