#include "connectors/sqlite/session.h"

#include "common/base/memory.h"
#include "connectors/sqlite/internal.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#define LONGEST_CACHED (8 * KIB)

static bool is_catalog_pragma(const char *name)
{
    static const char *const names[] = {"table_info", "table_xinfo",      "table_list",        "index_list",
                                        "index_info", "foreign_key_list", "foreign_key_check", NULL};
    return text_index(names, name) != NOT_FOUND;
}

static bool is_definition(int action)
{
    bool creates = action >= SQLITE_CREATE_INDEX && action <= SQLITE_CREATE_VIEW;
    bool drops = action >= SQLITE_DROP_INDEX && action <= SQLITE_DROP_VIEW;
    return creates || drops || action == SQLITE_DROP_VTABLE || action == SQLITE_ALTER_TABLE;
}

static void note_traces(struct session *session, const struct access *access)
{
    switch (access->action) {
    case SQLITE_PRAGMA:
        session->has_own_settings |= !is_catalog_pragma(access->name);
        session->changes_plans |= sqlite3_stricmp(access->name, "writable_schema") == 0;
        break;
    case SQLITE_ATTACH:
    case SQLITE_CREATE_VTABLE:
        session->has_own_settings = true;
        break;
    case SQLITE_ANALYZE:
        session->changes_plans = true;
        break;
    case SQLITE_INSERT:
    case SQLITE_UPDATE:
    case SQLITE_DELETE:
        session->changes_plans |= text_starts(access->name, "sqlite_stat");
        break;
    default:
        session->defines_objects |= is_definition(access->action);
        break;
    }
}

static int authorize(void *context, int action, const char *name, const char *column, const char *schema,
                     const char *inside)
{
    struct session *session = context;
    struct access access = {action, name, column, schema, inside};
    note_traces(session, &access);
    if (session->observe)
        session->observe(session->observer, &access);
    /* A job may attach a scratch database, but not a file, which could be a live one. */
    bool attaches_file = action == SQLITE_ATTACH && !text_same(name, "") && !text_same(name, ":memory:");
    return attaches_file && session->storage ? SQLITE_DENY : SQLITE_OK;
}

/* SQLite's own counts cannot be set back to zero, so these two stand in for its functions. */
static void count_total_changes(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    const struct session *session = sqlite3_user_data(context);
    (void)count, (void)arguments;
    sqlite3_result_int64(context, sqlite3_total_changes64(session->db) - session->earlier_changes);
}

static void count_changes(sqlite3_context *context, int count, sqlite3_value **arguments)
{
    const struct session *session = sqlite3_user_data(context);
    bool any = sqlite3_total_changes64(session->db) != session->earlier_changes;
    (void)count, (void)arguments;
    sqlite3_result_int64(context, any ? sqlite3_changes64(session->db) : 0);
}

static void configure(struct session *session)
{
    enum { FLAGS = SQLITE_UTF8 | SQLITE_INNOCUOUS };
    sqlite3 *db = session->db;
    if (session->purpose != PURPOSE_JOB)
        sqlite_add_functions(db);
    switch (session->purpose) {
    case PURPOSE_READ:
        /* Otherwise a mistyped "column" is silently a string. */
        sqlite3_db_config(db, SQLITE_DBCONFIG_DQS_DML, 0, NULL);
        break;
    case PURPOSE_SEND:
        sqlite3_db_config(db, SQLITE_DBCONFIG_ENABLE_FKEY, 1, NULL);
        break;
    case PURPOSE_LOAD:
        sqlite3_db_config(db, SQLITE_DBCONFIG_ENABLE_FKEY, 0, NULL);
        sqlite3_db_config(db, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
        break;
    case PURPOSE_JOB:
        break;
    }
    sqlite3_create_function(db, "total_changes", 0, FLAGS, session, count_total_changes, NULL, NULL);
    sqlite3_create_function(db, "changes", 0, FLAGS, session, count_changes, NULL, NULL);
    sqlite3_set_authorizer(db, authorize, session);
}

int session_open_live(const char *path, struct session **out)
{
    struct session *session = *out = memory_zeroed(1, sizeof *session);
    session->purpose = PURPOSE_READ;
    int result = sqlite3_open_v2(path, &session->db, SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX, NULL);
    if (result == SQLITE_OK)
        configure(session);
    return result;
}

static int open_in_sandbox(struct session *session)
{
    int mode =
        session->purpose == PURPOSE_READ ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE;
    int result = sqlite3_open_v2(storage_path(session->storage, session->slot), &session->db,
                                 mode | SQLITE_OPEN_NOMUTEX, storage_vfs_name(session->storage));
    if (result != SQLITE_OK)
        return result;
    sqlite3_busy_timeout(session->db, LOCK_WAIT_SECONDS * 1000);
    result = sqlite3_exec(session->db, "PRAGMA synchronous = OFF", NULL, NULL, NULL);
    if (result == SQLITE_OK)
        configure(session);
    return result;
}

int session_take(struct session_pool *pool, enum sandbox_slot slot, enum connection_purpose purpose,
                 struct session **out)
{
    struct storage_state state = storage_state(pool->storage, slot);
    struct session *session = atomic_exchange(&pool->idle[slot][purpose], NULL);
    if (session && session->state.schema == state.schema) {
        /* Two histories can bring the file's change counter to one number, so it cannot vouch for pages. */
        if (session->state.copies != state.copies)
            sqlite3_db_release_memory(session->db);
        sqlite3_set_last_insert_rowid(session->db, 0);
        session->earlier_changes = sqlite3_total_changes64(session->db);
        session->was_recycled = true;
        session->state = state;
        *out = session;
        return SQLITE_OK;
    }
    session_close(session);
    session = *out = memory_zeroed(1, sizeof *session);
    session->purpose = purpose;
    session->storage = pool->storage;
    session->slot = slot;
    session->state = state;
    int result = open_in_sandbox(session);
    if (result == SQLITE_OK && pool->tally)
        sqlite_add_probes(session->db, pool->tally);
    return result;
}

static bool finds_nothing(struct session *session, const char *sql)
{
    struct prepared query;
    bool nothing = session_prepare(session, sql, USE_EFFECTS, &query) == SQLITE_OK &&
                   sqlite3_step(query.statement) == SQLITE_DONE;
    prepared_release(&query);
    return nothing;
}

static bool has_temporary_objects(struct session *session)
{
    return session->defines_objects && !finds_nothing(session, "SELECT 1 FROM temp.sqlite_master");
}

static bool can_recycle(struct session *session)
{
    if (session->has_own_settings || session->changes_plans || session->saw_new_schema)
        return false;
    if (!sqlite3_get_autocommit(session->db) && !finds_nothing(session, "ROLLBACK"))
        return false;
    uint64_t schema = storage_state(session->storage, session->slot).schema;
    if (schema == SCHEMA_UNKNOWN || schema != session->state.schema || has_temporary_objects(session))
        return false;
    /* A virtual table keeps caches of its own. */
    return session->was_recycled || finds_nothing(session, SQL_VIRTUAL_TABLES);
}

void session_give_back(struct session_pool *pool, struct session *session)
{
    sqlite3_busy_handler(session->db, NULL, NULL);
    sqlite3_progress_handler(session->db, 0, NULL, NULL);
    if (can_recycle(session))
        session = atomic_exchange(&pool->idle[session->slot][session->purpose], session);
    session_close(session);
}

static void forget(struct cached_statement *entry)
{
    sqlite3_finalize(entry->statement);
    free(entry->sql);
    *entry = (struct cached_statement){0};
}

static void forget_statements(struct session *session)
{
    for (size_t i = 0; i < CACHED_STATEMENTS; i++)
        forget(&session->cache[i]);
}

void session_close(struct session *session)
{
    if (!session)
        return;
    forget_statements(session);
    sqlite3_close(session->db);
    if (session->storage && session->changes_plans)
        storage_note_new_schema(session->storage, session->slot);
    free(session);
}

void session_pool_empty(struct session_pool *pool)
{
    for (size_t slot = 0; slot < SLOT_COUNT; slot++)
        for (size_t purpose = 0; purpose < PURPOSE_COUNT; purpose++)
            session_close(atomic_exchange(&pool->idle[slot][purpose], NULL));
}

bool session_catch_up(struct session *session)
{
    if (!session->storage)
        return true;
    struct storage_state state = storage_state(session->storage, session->slot);
    if (state.on_disk != session->state.on_disk)
        return false;
    if (state.schema != session->state.schema) {
        forget_statements(session);
        session->saw_new_schema = true;
        session->state.schema = state.schema;
    }
    return true;
}

bool session_is_in_the_way(struct session *session)
{
    int lock = SQLITE_LOCK_NONE;
    if (!session->state.on_disk || !sqlite3_get_autocommit(session->db) || session->has_own_settings)
        return false;
    sqlite3_file_control(session->db, "main", SQLITE_FCNTL_LOCKSTATE, &lock);
    return lock != SQLITE_LOCK_NONE && !has_temporary_objects(session);
}

/* SQLite notices another connection's change of schema only when a statement runs. */
static void reload_schema(struct session *session)
{
    sqlite3_exec(session->db, "SELECT 1 FROM sqlite_master LIMIT 0", NULL, NULL, NULL);
}

/* A pragma acts as it is prepared. And SQLite prepares a stale statement again only when it runs, which is
 * too late to describe its columns. */
static bool may_cache(const struct session *session, enum statement_use use)
{
    if (session->state.schema == SCHEMA_UNKNOWN || session->has_own_settings)
        return false;
    return use == USE_EFFECTS || !(session->defines_objects || session->saw_new_schema);
}

int session_prepare(struct session *session, const char *sql, enum statement_use use, struct prepared *out)
{
    size_t size = strnlen(sql, LONGEST_CACHED);
    *out = (struct prepared){0};
    if (use == USE_ROWS && session->storage &&
        (session->saw_new_schema || session->state.schema == SCHEMA_UNKNOWN))
        reload_schema(session);
    if (size == LONGEST_CACHED || session->observe || !may_cache(session, use))
        return sqlite3_prepare_v2(session->db, sql, -1, &out->statement, &out->rest);

    uint64_t hash = XXH3_64bits(sql, size);
    struct cached_statement *entry = &session->cache[hash % CACHED_STATEMENTS];
    if (text_same(entry->sql, sql)) {
        entry->candidate = 0;
        *out = (struct prepared){entry->statement, sql + entry->used, true};
        return SQLITE_OK;
    }
    /* Most texts come only once, and must not push out those that come all the time. */
    bool admitted = entry->candidate == hash;
    entry->candidate = hash;
    int result = sqlite3_prepare_v2(session->db, sql, -1, &out->statement, &out->rest);
    if (result != SQLITE_OK || !out->statement || !admitted || !may_cache(session, use))
        return result;
    forget(entry);
    *entry = (struct cached_statement){out->statement, memory_copy_text(sql), (size_t)(out->rest - sql)};
    out->is_cached = true;
    return SQLITE_OK;
}

void prepared_release(struct prepared *prepared)
{
    if (prepared->is_cached)
        sqlite3_reset(prepared->statement);
    else
        sqlite3_finalize(prepared->statement);
    prepared->statement = NULL;
}
