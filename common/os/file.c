#include "common/os/file.h"

#include "common/base/encoding.h"
#include "common/base/random.h"
#include "common/os/leftovers.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

static int read_whole(const char *path, size_t limit, struct buffer *bytes, struct error *err)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return FAIL_SYSTEM(err, "Check the path.", "cannot open %s", path);
    ssize_t got = 0;
    while (bytes->size <= limit && (got = read(fd, buffer_room(bytes, 64 * KIB), 64 * KIB)) > 0)
        bytes->size += (size_t)got;
    int status = got < 0 ? FAIL_SYSTEM(err, "Check the path.", "cannot read %s", path) : 0;
    close(fd);
    if (bytes->size > limit)
        return FAIL(err, "Split it into smaller files.", "%s is larger than the limit of %zu MiB", path,
                    limit / MIB);
    return status;
}

int file_read_text(struct arena *arena, const char *path, size_t limit, const char **text, struct error *err)
{
    struct buffer bytes = {0}, converted = {0};
    int status = read_whole(path, limit, &bytes, err);
    if (status == 0) {
        size_t mark;
        const char *encoding = encoding_detect(bytes.data, bytes.size, &mark);
        if (encoding_convert(encoding ? encoding : "UTF-8", bytes.data + mark, bytes.size - mark,
                             &converted) != 0 ||
            strlen(buffer_text(&converted)) != converted.size)
            status = FAIL(err, "Save it as UTF-8.", "%s is not UTF-8 text", path);
    }
    buffer_free(&bytes);
    *text = arena_take(arena, &converted);
    return status;
}

int file_open_nameless(void)
{
#ifdef O_TMPFILE
    int nameless = open(folder_temporary(), O_TMPFILE | O_RDWR | O_EXCL | O_CLOEXEC, 0600);
    if (nameless >= 0)
        return nameless;
#endif
    struct buffer path = {0};
    buffer_printf(&path, "%s/lockstep-XXXXXX", folder_temporary());
    int fd = mkostemp(buffer_text(&path), O_CLOEXEC), cause = errno;
    if (fd >= 0)
        unlink(path.data);
    buffer_free(&path);
    errno = cause;
    return fd;
}

int file_write_all(int fd, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t put = write(fd, (const char *)data + done, size - done);
        if (put < 0 && errno != EINTR)
            return -1;
        done += put > 0 ? (size_t)put : 0;
    }
    return 0;
}

int file_write_at(int fd, const void *data, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        ssize_t put = pwrite(fd, (const char *)data + done, size - done, (off_t)(offset + done));
        if (put < 0 && errno != EINTR)
            return -1;
        done += put > 0 ? (size_t)put : 0;
    }
    return 0;
}

ssize_t file_read_at(int fd, void *data, size_t size, uint64_t offset)
{
    size_t done = 0;
    while (done < size) {
        ssize_t got = pread(fd, (char *)data + done, size - done, (off_t)(offset + done));
        if (got == 0)
            break;
        if (got < 0 && errno != EINTR)
            return -1;
        done += got > 0 ? (size_t)got : 0;
    }
    return (ssize_t)done;
}

static int cannot_write(const struct draft *draft, struct error *err)
{
    return FAIL_SYSTEM(err, "Check that the folder exists, is writable and has room.", "cannot write %s",
                       draft->path);
}

int draft_open(struct draft *draft, const char *path, struct error *err)
{
    struct stat before;
    bool exists = lstat(path, &before) == 0;
    *draft = (struct draft){.path = path};
    if (exists && !S_ISREG(before.st_mode)) {
        draft->fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    } else {
        /* Not the process id: in a container, a killed run's file would block every later one. */
        buffer_printf(&draft->temporary, "%s.%08" PRIx32 ".part", path, (uint32_t)random_fresh_seed());
        draft->fd = open(buffer_text(&draft->temporary), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                         exists ? before.st_mode & 0777 : 0666);
    }
    if (draft->fd >= 0 && draft->temporary.size)
        leftover_note(draft->temporary.data);
    if (draft->fd >= 0)
        return 0;
    cannot_write(draft, err);
    buffer_free(&draft->temporary);
    draft->path = NULL;
    return -1;
}

int draft_write(struct draft *draft, const void *data, size_t size, struct error *err)
{
    return file_write_all(draft->fd, data, size) == 0 ? 0 : cannot_write(draft, err);
}

int draft_commit(struct draft *draft, struct error *err)
{
    int fd = draft->fd;
    draft->fd = -1;
    if (close(fd) != 0 || (draft->temporary.size && rename(draft->temporary.data, draft->path) != 0))
        return cannot_write(draft, err);
    draft->temporary.size = 0;
    return 0;
}

void draft_close(struct draft *draft)
{
    if (draft->path && draft->fd >= 0)
        close(draft->fd);
    if (draft->temporary.size)
        unlink(draft->temporary.data);
    leftover_forget(draft->temporary.data);
    buffer_free(&draft->temporary);
    draft->path = NULL;
}

int file_write(const char *path, const void *data, size_t size, struct error *err)
{
    struct draft draft;
    int status = draft_open(&draft, path, err);
    if (status == 0)
        status = draft_write(&draft, data, size, err);
    if (status == 0)
        status = draft_commit(&draft, err);
    draft_close(&draft);
    return status;
}

bool file_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

bool file_same(const char *a, const char *b)
{
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

static bool same_bytes(int first, int second)
{
    char a[16 * KIB], b[sizeof a];
    for (uint64_t offset = 0;; offset += sizeof a) {
        ssize_t got = file_read_at(first, a, sizeof a, offset);
        if (got < 0 || got != file_read_at(second, b, sizeof b, offset) || memcmp(a, b, (size_t)got) != 0)
            return false;
        if ((size_t)got < sizeof a)
            return true;
    }
}

bool file_same_contents(const char *a, const char *b)
{
    int first = open(a, O_RDONLY | O_CLOEXEC), second = open(b, O_RDONLY | O_CLOEXEC);
    bool same = first >= 0 && second >= 0 && same_bytes(first, second);
    if (first >= 0)
        close(first);
    if (second >= 0)
        close(second);
    return same;
}

int file_copy_new(const char *from, const char *to)
{
    int source = open(from, O_RDONLY | O_CLOEXEC);
    if (source < 0)
        return -1;
    int copy = open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    ssize_t sent = -1;
    while (copy >= 0 && (sent = sendfile(copy, source, NULL, 64 * MIB)) > 0)
        continue;
    int cause = errno;
    close(source);
    if (copy >= 0 && close(copy) != 0)
        return -1;
    errno = cause;
    return sent < 0 ? -1 : 0;
}
