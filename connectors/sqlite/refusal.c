/* Whether a source's own types and constraints refused a change, or something that the job put there did.
 *
 * SQLite does not say whether an error came from a trigger, nor whose foreign key failed. So the statement is
 * tried again without triggers, under a savepoint that is then rolled back. For a foreign key it is tried
 * with the checks put off, and the broken references of each table are counted. */
#include "connectors/sqlite/internal.h"

#define FOREIGN_KEY_FAILED "FOREIGN KEY constraint failed"

struct trial {
    struct session *session;
    const struct strings *sources;
    const char *sql, *message;
    bool writes_source, writes_other;
    struct arena arena;
};

/* Rows that refer to no parent. */
struct orphans {
    int64_t in_sources, in_other_tables;
    int64_t in_strict_sources; /* those that have no deferred key */
};

static bool run(struct trial *trial, const char *sql)
{
    return sqlite3_exec(trial->session->db, sql, NULL, NULL, NULL) == SQLITE_OK;
}

/* The last part of "main"."name". */
static const char *plain_name(struct arena *arena, const char *sql_name)
{
    struct sql_token token;
    do
        token = sql_next(&sqlite_dialect, &sql_name);
    while (*sql_name == '.' && sql_name++);
    return sql_unquote(arena, token);
}

/* If the caller has named no sources, every table is one. */
static bool is_source(struct trial *trial, const char *table)
{
    LIST_EACH (source, trial->sources)
        if (sqlite3_stricmp(plain_name(&trial->arena, *source), table) == 0)
            return true;
    return !trial->sources->count;
}

/* As in "NOT NULL constraint failed: orders.total". */
static bool message_names_source(struct trial *trial)
{
    LIST_EACH (source, trial->sources) {
        const char *name = plain_name(&trial->arena, *source);
        if (text_mentions(trial->message, arena_printf(&trial->arena, "constraint failed: %s.", name)))
            return true;
    }
    return false;
}

static void note_write(void *context, const struct access *access)
{
    struct trial *trial = context;
    if (access->action != SQLITE_INSERT && access->action != SQLITE_UPDATE && access->action != SQLITE_DELETE)
        return;
    if (is_source(trial, access->name))
        trial->writes_source = true;
    else
        trial->writes_other = true;
}

static void begin_trial(struct trial *trial)
{
    sqlite3_db_config(trial->session->db, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
    run(trial, "SAVEPOINT lockstep_trial");
}

static void end_trial(struct trial *trial)
{
    run(trial, "ROLLBACK TO lockstep_trial; RELEASE lockstep_trial");
    sqlite3_db_config(trial->session->db, SQLITE_DBCONFIG_ENABLE_TRIGGER, 1, NULL);
}

/* The words must match: after RAISE(FAIL) the row is there, and a second try would fail on its key. */
static bool fails_alike_without_triggers(struct trial *trial)
{
    struct session *session = trial->session;
    begin_trial(trial);
    session->observe = note_write;
    session->observer = trial;
    bool alike = !run(trial, trial->sql) && text_same(sqlite3_errmsg(session->db), trial->message);
    session->observe = NULL;
    end_trial(trial);
    return alike;
}

static bool refused_by_own_rule(struct trial *trial)
{
    if (!fails_alike_without_triggers(trial) || !trial->writes_source)
        return false;
    if (!trial->writes_other || message_names_source(trial))
        return true;
    /* A foreign key's action writes to another table, which may be the one that failed. */
    sqlite3_db_config(trial->session->db, SQLITE_DBCONFIG_ENABLE_FKEY, 0, NULL);
    bool refused = fails_alike_without_triggers(trial);
    sqlite3_db_config(trial->session->db, SQLITE_DBCONFIG_ENABLE_FKEY, 1, NULL);
    return refused;
}

static int64_t count_orphans_of(struct trial *trial, const char *table)
{
    sqlite3_stmt *check = NULL;
    int64_t count = 0;
    if (sqlite3_prepare_v2(trial->session->db, "SELECT count(*) FROM pragma_foreign_key_check(?)", -1, &check,
                           NULL) == SQLITE_OK &&
        sqlite3_bind_text(check, 1, table, -1, SQLITE_STATIC) == SQLITE_OK &&
        sqlite3_step(check) == SQLITE_ROW)
        count = sqlite3_column_int64(check, 0);
    sqlite3_finalize(check);
    return count;
}

static struct orphans count_orphans(struct trial *trial)
{
    struct orphans orphans = {0};
    sqlite3_stmt *tables = NULL;
    sqlite3_prepare_v2(trial->session->db,
                       "SELECT name, sql LIKE '%INITIALLY%DEFERRED%' FROM sqlite_master "
                       "WHERE type = 'table' AND sql LIKE '%REFERENCES%'",
                       -1, &tables, NULL);
    while (sqlite3_step(tables) == SQLITE_ROW) {
        const char *table = (const char *)sqlite3_column_text(tables, 0);
        int64_t count = count_orphans_of(trial, table);
        if (!is_source(trial, table)) {
            orphans.in_other_tables += count;
            continue;
        }
        orphans.in_sources += count;
        if (!sqlite3_column_int(tables, 1))
            orphans.in_strict_sources += count;
    }
    sqlite3_finalize(tables);
    return orphans;
}

/* Counts are compared, since a job may have left orphans behind. */
static bool refused_by_own_reference(struct trial *trial)
{
    struct session *session = trial->session;
    bool had_own_settings = session->has_own_settings,
         is_whole_transaction = sqlite3_get_autocommit(session->db);
    struct orphans before = count_orphans(trial);
    begin_trial(trial);
    run(trial, "PRAGMA defer_foreign_keys = ON");
    run(trial, trial->sql);
    struct orphans after = count_orphans(trial);
    run(trial, "PRAGMA defer_foreign_keys = OFF");
    end_trial(trial);
    session->has_own_settings = had_own_settings;

    /* A source's deferred key could yet have been mended, so it gives way to another table's failure. */
    if (!is_whole_transaction && after.in_other_tables > before.in_other_tables)
        return after.in_strict_sources > before.in_strict_sources;
    return after.in_sources > before.in_sources;
}

/* The transaction's work is lost, but one is left open for the caller to roll back. */
static bool commit_refused_by_own_reference(struct trial *trial)
{
    struct orphans after = count_orphans(trial);
    run(trial, "ROLLBACK; BEGIN");
    return after.in_sources > count_orphans(trial).in_sources;
}

static bool is_refusal(struct trial *trial, const struct failed_statement *failed)
{
    int kind = failed->code & 0xff;
    if (kind == SQLITE_CONSTRAINT && text_same(trial->message, FOREIGN_KEY_FAILED))
        return failed->writes ? refused_by_own_reference(trial) : commit_refused_by_own_reference(trial);
    if (kind != SQLITE_CONSTRAINT && kind != SQLITE_MISMATCH &&
        !text_mentions(trial->message, "malformed JSON"))
        return false;
    if (failed->code == SQLITE_CONSTRAINT_TRIGGER)
        return false;
    /* ON CONFLICT ROLLBACK has taken the rest of the transaction with it, so it cannot be tried again. */
    if (failed->ended_transaction && message_names_source(trial))
        return true;
    return refused_by_own_rule(trial);
}

bool sqlite_source_refused(struct sqlite_connection *connection, const struct failed_statement *failed)
{
    struct trial trial = {connection->session, &connection->base.sources, failed->sql, failed->message};
    bool refused = is_refusal(&trial, failed);
    arena_free(&trial.arena);
    return refused;
}
