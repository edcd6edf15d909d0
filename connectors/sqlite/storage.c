#include "connectors/sqlite/storage.h"

#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/os/clock.h"
#include "common/os/file.h"
#include "common/os/preload/sqlite_format.h"
#include "connectors/sqlite/memory_file.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <unistd.h>

#define JULIAN_MILLISECONDS_AT_1970 ((sqlite3_int64)210866760000000)
#define ROOM_HINT "Set TMPDIR to a folder with more room."

struct slot {
    struct memory_database memory;
    const char *paths[PART_COUNT], *index_path;
    uint64_t schema, copies;
};

struct storage {
    sqlite3_vfs vfs; /* first, so that its methods can find the rest */
    sqlite3_vfs *disk;
    const struct moved_clock *clock;
    pthread_mutex_t mutex;
    atomic_bool on_disk;
    uint64_t schemas_seen;
    struct slot slots[SLOT_COUNT];
    struct arena arena;
};

/* NULL for a file that is not kept in memory, such as a sort's temporary one. */
static struct memory_database *find_in_memory(struct storage *storage, const char *path,
                                              enum database_part *part)
{
    if (!path || storage->on_disk)
        return NULL;
    for (struct slot *slot = storage->slots; slot < storage->slots + SLOT_COUNT; slot++)
        for (*part = 0; *part < PART_COUNT; (*part)++)
            if (strcmp(path, slot->paths[*part]) == 0)
                return &slot->memory;
    return NULL;
}

static int open_file(sqlite3_vfs *vfs, const char *path, sqlite3_file *file, int flags, int *flags_used)
{
    struct storage *storage = (struct storage *)vfs;
    enum database_part part;
    struct memory_database *database = find_in_memory(storage, path, &part);
    if (!database)
        return storage->disk->xOpen(storage->disk, path, file, flags, flags_used);
    memory_file_open((struct memory_file *)file, database, part);
    if (flags_used)
        *flags_used = flags;
    return SQLITE_OK;
}

static int delete_file(sqlite3_vfs *vfs, const char *path, int sync_folder)
{
    struct storage *storage = (struct storage *)vfs;
    enum database_part part;
    struct memory_database *database = find_in_memory(storage, path, &part);
    if (!database)
        return storage->disk->xDelete(storage->disk, path, sync_folder);
    pthread_mutex_lock(&storage->mutex);
    database->parts[part].size = 0;
    pthread_mutex_unlock(&storage->mutex);
    return SQLITE_OK;
}

/* To SQLite, an empty file does not exist. */
static int check_file(sqlite3_vfs *vfs, const char *path, int question, int *answer)
{
    struct storage *storage = (struct storage *)vfs;
    enum database_part part;
    struct memory_database *database = find_in_memory(storage, path, &part);
    if (!database)
        return storage->disk->xAccess(storage->disk, path, question, answer);
    pthread_mutex_lock(&storage->mutex);
    *answer = question != SQLITE_ACCESS_EXISTS || database->parts[part].size > 0;
    pthread_mutex_unlock(&storage->mutex);
    return SQLITE_OK;
}

/* The paths are absolute already, and must keep their spelling to be found again. */
static int keep_path(sqlite3_vfs *vfs, const char *path, int size, char *out)
{
    (void)vfs;
    sqlite3_snprintf(size, out, "%s", path);
    return SQLITE_OK;
}

static int tell_time(sqlite3_vfs *vfs, sqlite3_int64 *now)
{
    *now = JULIAN_MILLISECONDS_AT_1970 + moved_clock_read(((struct storage *)vfs)->clock) / MILLISECOND;
    return SQLITE_OK;
}

struct storage *storage_new(const char *folder, const struct moved_clock *clock)
{
    static const char *const names[SLOT_COUNT] = {"fresh.db", "work.db", "rebuild.db"};
    static const char *const endings[PART_COUNT] = {"", "-journal", "-wal"};
    struct storage *storage = memory_zeroed(1, sizeof *storage);
    struct arena *arena = &storage->arena;
    storage->clock = clock;
    pthread_mutex_init(&storage->mutex, NULL);
    for (size_t i = 0; i < SLOT_COUNT; i++) {
        struct slot *slot = &storage->slots[i];
        slot->memory.mutex = &storage->mutex;
        for (size_t part = 0; part < PART_COUNT; part++)
            slot->paths[part] = arena_printf(arena, "%s/%s%s", folder, names[i], endings[part]);
        slot->index_path = arena_printf(arena, "%s/%s-shm", folder, names[i]);
    }

    sqlite3_vfs *vfs = &storage->vfs;
    storage->disk = sqlite3_vfs_find(NULL);
    *vfs = *storage->disk;
    vfs->zName = arena_text(arena, folder);
    vfs->szOsFile = MAX_OF(vfs->szOsFile, (int)sizeof(struct memory_file));
    vfs->xOpen = open_file;
    vfs->xDelete = delete_file;
    vfs->xAccess = check_file;
    vfs->xFullPathname = keep_path;
    vfs->xCurrentTimeInt64 = tell_time;
    sqlite3_vfs_register(vfs, false);
    return storage;
}

void storage_free(struct storage *storage)
{
    if (!storage)
        return;
    sqlite3_vfs_unregister(&storage->vfs);
    for (size_t i = 0; i < SLOT_COUNT; i++)
        for (size_t part = 0; part < PART_COUNT; part++)
            buffer_free(&storage->slots[i].memory.parts[part]);
    pthread_mutex_destroy(&storage->mutex);
    arena_free(&storage->arena);
    free(storage);
}

const char *storage_vfs_name(const struct storage *storage)
{
    return storage->vfs.zName;
}

const char *storage_path(const struct storage *storage, enum sandbox_slot slot)
{
    return storage->slots[slot].paths[PART_MAIN];
}

/* In WAL mode a change of schema goes to the log, where it is not looked for. The caller holds the mutex. */
static uint64_t current_schema(struct storage *storage, struct slot *slot)
{
    const struct buffer *bytes = &slot->memory.parts[PART_MAIN];
    if (storage->on_disk || bytes->size < DATABASE_HEADER_SIZE ||
        bytes->data[HEADER_WRITE_VERSION] == VERSION_WAL)
        return SCHEMA_UNKNOWN;
    if (slot->memory.schema_changed)
        slot->schema = ++storage->schemas_seen;
    slot->memory.schema_changed = false;
    return slot->schema;
}

struct storage_state storage_state(struct storage *storage, enum sandbox_slot slot)
{
    pthread_mutex_lock(&storage->mutex);
    struct storage_state state = {storage->on_disk, current_schema(storage, &storage->slots[slot]),
                                  storage->slots[slot].copies};
    pthread_mutex_unlock(&storage->mutex);
    return state;
}

void storage_note_new_schema(struct storage *storage, enum sandbox_slot slot)
{
    pthread_mutex_lock(&storage->mutex);
    storage->slots[slot].memory.schema_changed = true;
    pthread_mutex_unlock(&storage->mutex);
}

static int copy_on_disk(const struct slot *from, const struct slot *to, struct error *err)
{
    unlink(to->index_path);
    for (size_t part = 0; part < PART_COUNT; part++) {
        unlink(to->paths[part]);
        if (file_exists(from->paths[part]) && file_copy_new(from->paths[part], to->paths[part]) != 0)
            return FAIL_SYSTEM(err, ROOM_HINT, "cannot copy the sandbox");
    }
    return 0;
}

int storage_copy(struct storage *storage, enum sandbox_slot from, enum sandbox_slot to, struct error *err)
{
    struct slot *source = &storage->slots[from], *target = &storage->slots[to];
    if (storage->on_disk)
        return copy_on_disk(source, target, err);
    pthread_mutex_lock(&storage->mutex);
    for (size_t part = 0; part < PART_COUNT; part++) {
        const struct buffer *bytes = &source->memory.parts[part];
        target->memory.parts[part].size = 0;
        buffer_add(&target->memory.parts[part], bytes->data, bytes->size);
    }
    target->schema = current_schema(storage, source);
    target->memory.schema_changed = false;
    target->copies++;
    pthread_mutex_unlock(&storage->mutex);
    return 0;
}

static int write_out(const struct slot *slot, struct error *err)
{
    if (slot->memory.writer_lock != SQLITE_LOCK_NONE || slot->memory.index.locks[0] < 0)
        return FAIL(err, NULL, "a command cannot start while a transaction is writing to the sandbox");
    for (size_t part = 0; part < PART_COUNT; part++) {
        const struct buffer *bytes = &slot->memory.parts[part];
        if (part != PART_MAIN && !bytes->size)
            continue;
        int fd = open(slot->paths[part], O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
        bool written = fd >= 0 && file_write_all(fd, bytes->data, bytes->size) == 0;
        int status = written ? 0 : FAIL_SYSTEM(err, ROOM_HINT, "cannot write the sandbox");
        if (fd >= 0)
            close(fd);
        if (status != 0)
            return -1;
    }
    return 0;
}

int storage_move_to_disk(struct storage *storage, struct error *err)
{
    int status = 0;
    pthread_mutex_lock(&storage->mutex);
    for (size_t i = 0; !storage->on_disk && status == 0 && i < SLOT_COUNT; i++)
        status = write_out(&storage->slots[i], err);
    storage->on_disk = status == 0;
    pthread_mutex_unlock(&storage->mutex);
    return status;
}
