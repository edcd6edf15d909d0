/* Whole files, folders and paths. */
#ifndef LOCKSTEP_OS_FILE_H
#define LOCKSTEP_OS_FILE_H

#include "common/base/arena.h"
#include "common/base/error.h"

#include <sys/types.h>

/* Reads a text file of at most `limit` bytes as UTF-8. A byte-order mark decides the encoding, and is
 * dropped. */
int file_read_text(struct arena *arena, const char *path, size_t limit, const char **text, struct error *err);

/* A file being written. It replaces its path in one step, so that a reader never sees half of it; a link,
 * device or pipe is written to directly. A zeroed struct is no draft. */
struct draft {
    const char *path;
    struct buffer temporary;
    int fd;
};

int draft_open(struct draft *draft, const char *path, struct error *err);
int draft_write(struct draft *draft, const void *data, size_t size, struct error *err);
int draft_commit(struct draft *draft, struct error *err);
/* Discards it, unless it was committed. */
void draft_close(struct draft *draft);
/* All four at once. */
int file_write(const char *path, const void *data, size_t size, struct error *err);

bool file_exists(const char *path);
/* True if both paths lead to one existing file. */
bool file_same(const char *a, const char *b);
/* False too if either cannot be read. */
bool file_same_contents(const char *a, const char *b);
/* Copies the contents into a new file that is closed to others. Returns -1 with errno set. */
int file_copy_new(const char *from, const char *to);
/* What a symbolic link says, or NULL if the path is no link. */
const char *link_text(struct arena *arena, const char *path);

/* A temporary file that has no name, so that nothing is left behind; -1 with errno set on failure. */
int file_open_nameless(void);
/* These retry until all is done. They return -1 with errno set; a read returns less only at the end. */
int file_write_all(int fd, const void *data, size_t size);
int file_write_at(int fd, const void *data, size_t size, uint64_t offset);
ssize_t file_read_at(int fd, void *data, size_t size, uint64_t offset);

/* Makes the folder and its parents. */
int folder_make(const char *path, struct error *err);
/* Adds the names in a folder to out, sorted; none if it is absent or closed to us. If the system itself
 * fails, the program ends, so that the folder is not taken for an empty one. */
void folder_list(struct arena *arena, const char *path, struct strings *out);
/* Removes a file, or a folder with all in it, read-only folders too, without following links. */
void folder_remove(const char *path);
/* $TMPDIR, or /tmp. */
const char *folder_temporary(void);

/* `path` if it is absolute or folder is ".", else folder/path. */
const char *path_join(struct arena *arena, const char *folder, const char *path);
const char *path_folder(struct arena *arena, const char *path);
const char *path_name(const char *path);
const char *path_absolute(struct arena *arena, const char *path);
/* These two take absolute paths with no "." or ".." in them. A folder is within itself. */
bool path_within(const char *path, const char *folder);
const char *path_relative(struct arena *arena, const char *path, const char *folder);

#endif
