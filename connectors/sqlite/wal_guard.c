/* To read a database in WAL mode, SQLite makes its -wal and -shm files if they are missing, and a reader
 * cannot remove them. Made by another user, they keep the owner from ever writing again. */
#include "common/os/file.h"
#include "common/os/preload/sqlite_format.h"
#include "connectors/sqlite/internal.h"

#include <sys/stat.h>
#include <unistd.h>

#define READ_VERSION_OFFSET 19

/* Through SQLite's own handle, since closing any other would drop this process's locks on the file. */
static sqlite3_file *file_of(sqlite3 *db)
{
    sqlite3_file *file = NULL;
    sqlite3_file_control(db, "main", SQLITE_FCNTL_FILE_POINTER, (void *)&file);
    return file && file->pMethods ? file : NULL;
}

static bool is_in_wal_mode(sqlite3_file *file)
{
    unsigned char version = 0;
    return file->pMethods->xRead(file, &version, 1, READ_VERSION_OFFSET) == SQLITE_OK &&
           version == VERSION_WAL;
}

/* The new files get the database's mode, and from root its owner too. */
static bool would_suit_owner(struct arena *arena, const char *path)
{
    struct stat database, folder;
    if (stat(path, &database) != 0 || stat(path_folder(arena, path), &folder) != 0)
        return false;
    gid_t group = folder.st_mode & S_ISGID ? folder.st_gid : getegid();
    bool shared_with_group = (database.st_mode & S_IWGRP) && group == database.st_gid;
    return geteuid() == 0 || geteuid() == database.st_uid || (database.st_mode & S_IWOTH) ||
           shared_with_group;
}

/* The last connection removes the two files only if it can lock out all readers. */
static bool hold_side_files(sqlite3_file *file, struct arena *arena, const char *path)
{
    for (int waits = 0;
         waits < LOCK_WAIT_SECONDS * 1000 && file->pMethods->xLock(file, SQLITE_LOCK_SHARED) == SQLITE_BUSY;
         waits++)
        clock_sleep(MILLISECOND);
    return file_exists(arena_printf(arena, "%s-wal", path)) &&
           file_exists(arena_printf(arena, "%s-shm", path));
}

int wal_guard_open(const char *path, struct wal_guard **out, struct error *err)
{
    struct arena arena = {0};
    sqlite3 *db = NULL;
    /* A file that cannot be opened is for the real connection to report. */
    sqlite3_file *file =
        sqlite3_open_v2(path, &db, SQLITE_OPEN_READONLY, NULL) == SQLITE_OK ? file_of(db) : NULL;
    const char *real = file ? sqlite3_db_filename(db, "main") : NULL;
    bool harms = file && is_in_wal_mode(file) && !would_suit_owner(&arena, real) &&
                 !hold_side_files(file, &arena, real);
    arena_free(&arena);
    *out = (struct wal_guard *)db;
    if (!harms)
        return 0;
    wal_guard_close(*out);
    *out = NULL;
    return FAIL(
        err, "Run lockstep as the file's owner, or while the owner's program has it open; or compare a copy.",
        "%s is another user's database in WAL mode, and reading it now would leave -wal and -shm files that "
        "keep its owner from writing",
        path);
}

void wal_guard_close(struct wal_guard *guard)
{
    sqlite3_close((sqlite3 *)guard);
}
