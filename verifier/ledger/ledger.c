#include "verifier/ledger/ledger.h"

#include "common/base/map.h"
#include "common/base/memory.h"
#include "common/os/file.h"
#include "verifier/ledger/abridge.h"

#include <endian.h>
#include <errno.h>
#include <sqlite3.h>

#define LEDGER_VERSION 1
#define APPLICATION_ID 0x4c4b5354 /* LKST */
#define LOCK_WAIT_MS 60000
#define MOST_REMEMBERED 256

#define RUN_COLUMNS                                                                                          \
    "id, fingerprint, digest, at, outcome, agreed_rows, wrong_keys, corrections, corrections_total"

/* A shadow run's verdict is "fail" if nothing but a check is wrong. */
#define COMPARISON                                                                                           \
    "CASE WHEN outcome = 1 AND wrong_keys = 0 AND kind = '" RUN_SHADOW                                       \
    "' AND json_extract(record, '$.verdict') = 'fail' "                                                      \
    "THEN CASE WHEN json_extract(record, '$.doubt') IS NULL THEN 0 ELSE 3 END ELSE outcome END"

/* A damaged record has no members. */
#define IN_RECORD(path) "CASE WHEN json_valid(record) THEN json_extract(record, '$." path "') END"

#define DEPLOYED IN_RECORD("deployed.digest")

/* A search of the text spares most records from being parsed. */
#define IS_DEPLOYED_UNLIKE                                                                                   \
    "(?3 = '' OR record NOT GLOB '*deployed\":{\"digest\":\"' || ?3 || '*') AND " DEPLOYED " <> ?3"
#define IS_CONTRADICTING "record GLOB '*proved*' AND " IN_RECORD("contradictions[0]") " IS NOT NULL"

/* The same two by their indexes, which read no record at all. The + keeps the runs in their order. */
#define RUNS_DEPLOYED(sign) "SELECT rowid FROM runs WHERE project = ?1 AND " DEPLOYED " " sign " ?3"
#define IS_LISTED_UNLIKE "+rowid IN (" RUNS_DEPLOYED("<") " UNION ALL " RUNS_DEPLOYED(">") ")"
#define IS_LISTED_CONTRADICTING                                                                              \
    "+rowid IN (SELECT rowid FROM runs INDEXED BY runs_contradicting WHERE project = ?1 "                    \
    "AND " IS_CONTRADICTING ")"

/* The index holds all that a listing needs of most runs, so that it reads few records. */
static const char schema[] =
    "CREATE TABLE runs (\n"
    "    id TEXT NOT NULL UNIQUE,\n    project TEXT NOT NULL,\n    kind TEXT NOT NULL,\n"
    "    at INTEGER NOT NULL,\n    outcome INTEGER NOT NULL,\n    fingerprint TEXT NOT NULL,\n"
    "    agreed_rows INTEGER NOT NULL,\n    digest TEXT NOT NULL,\n    wrong_keys INTEGER NOT NULL,\n"
    "    corrections INTEGER,\n    corrections_total INTEGER,\n    record TEXT NOT NULL\n);\n"
    "CREATE INDEX runs_in_order ON runs (project, at, id, kind, outcome, fingerprint, agreed_rows, digest, "
    "wrong_keys, corrections, corrections_total);\n"
    "CREATE TABLE owed_alerts (project TEXT NOT NULL PRIMARY KEY);\n";

/* A ledger of version 1 may lack these. SQLite keeps the indexes up, whichever release writes. An index
 * whose condition changes needs a new name. */
static const char later_schema[] =
    "CREATE TABLE IF NOT EXISTS owed_keys (project TEXT NOT NULL PRIMARY KEY, run TEXT NOT NULL, keys BLOB "
    "NOT NULL);\n"
    "CREATE INDEX IF NOT EXISTS runs_by_deployment ON runs (project, " DEPLOYED ");\n"
    "CREATE INDEX IF NOT EXISTS runs_contradicting ON runs (project) WHERE " IS_CONTRADICTING;

struct ledger {
    sqlite3 *db;
    const char *path;
    enum ledger_use use;
    bool has_later_indexes;
    json_t *records;       /* that have been handed out */
    struct map remembered; /* from an id to its struct run_record * */
    struct arena arena;
};

static const char *hint_for(int code)
{
    if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB)
        return "Restore it from a copy, or move it away to start a new one.";
    if (code == SQLITE_BUSY)
        return "Run it again once the other process has let go of it.";
    return "Check that folder and its disk, or name another with --state.";
}

static int failed(const struct ledger *ledger, struct error *err)
{
    return FAIL(err, hint_for(sqlite3_errcode(ledger->db) & 0xff), "cannot use the ledger %s: %s",
                ledger->path, sqlite3_errmsg(ledger->db));
}

static int execute(struct ledger *ledger, const char *sql, struct error *err)
{
    return sqlite3_exec(ledger->db, sql, NULL, NULL, NULL) == SQLITE_OK ? 0 : failed(ledger, err);
}

/* Binds the texts as the first parameters. A failure shows at the first step. */
static sqlite3_stmt *prepare(struct ledger *ledger, const char *sql, const char *const *texts, size_t count)
{
    sqlite3_stmt *statement = NULL;
    sqlite3_prepare_v2(ledger->db, sql, -1, &statement, NULL);
    for (size_t i = 0; statement && i < count; i++)
        sqlite3_bind_text(statement, (int)i + 1, texts[i], -1, SQLITE_STATIC);
    return statement;
}

/* Returns 1 for a row, 0 at the end, or -1. */
static int step(struct ledger *ledger, sqlite3_stmt *statement, struct error *err)
{
    int outcome = statement ? sqlite3_step(statement) : SQLITE_ERROR;
    if (outcome == SQLITE_ROW)
        return 1;
    return outcome == SQLITE_DONE ? 0 : failed(ledger, err);
}

static int run_once(struct ledger *ledger, const char *sql, const char *text, struct error *err)
{
    sqlite3_stmt *statement = prepare(ledger, sql, &text, 1);
    int status = step(ledger, statement, err);
    sqlite3_finalize(statement);
    return status;
}

static const char *text_at(sqlite3_stmt *statement, int column)
{
    const char *text = (const char *)sqlite3_column_text(statement, column);
    return text ? text : "";
}

/* Returns 1 for a ledger that this release can use, 0 for an empty file, or -1. */
static int check_version(struct ledger *ledger, struct error *err)
{
    sqlite3_stmt *statement = prepare(
        ledger,
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master), "
        "(SELECT count(*) = 2 FROM sqlite_master WHERE name IN ('runs_by_deployment', 'runs_contradicting')) "
        "FROM pragma_application_id, pragma_user_version",
        NULL, 0);
    int status = step(ledger, statement, err);
    if (status <= 0) {
        sqlite3_finalize(statement);
        return status;
    }
    int application = sqlite3_column_int(statement, 0), version = sqlite3_column_int(statement, 1),
        objects = sqlite3_column_int(statement, 2);
    ledger->has_later_indexes = sqlite3_column_int(statement, 3);
    sqlite3_finalize(statement);
    if (!application && !version && !objects)
        return 0;
    if (version > LEDGER_VERSION)
        return FAIL(err, "Use a newer lockstep. The file has not been touched.",
                    "the ledger %s is of version %d, and this lockstep reads version %d", ledger->path,
                    version, LEDGER_VERSION);
    if (application != APPLICATION_ID || version < 1)
        return FAIL(err, "Move it away, or name another folder with --state.", "%s is not a ledger",
                    ledger->path);
    return 1;
}

static int create_schema(struct ledger *ledger, struct error *err)
{
    /* Another process may have got there first. */
    int found = ledger_begin(ledger, err) == 0 ? check_version(ledger, err) : -1;
    const char *sql = arena_printf(&ledger->arena, "%sPRAGMA application_id = %d; PRAGMA user_version = %d",
                                   schema, APPLICATION_ID, LEDGER_VERSION);
    return found < 0 || (!found && execute(ledger, sql, err) != 0) ? -1 : ledger_commit(ledger, err);
}

static int connect_to(struct ledger *ledger, const char *path, struct error *err)
{
    sqlite3_close(ledger->db);
    if (sqlite3_open_v2(path, &ledger->db, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX,
                        NULL) != SQLITE_OK)
        return failed(ledger, err);
    sqlite3_busy_timeout(ledger->db, LOCK_WAIT_MS);
    return check_version(ledger, err);
}

int ledger_open(const char *state_folder, enum ledger_use use, struct ledger **out, struct error *err)
{
    bool create = use == LEDGER_WRITE;
    struct ledger *ledger = memory_zeroed(1, sizeof *ledger);
    ledger->use = use;
    ledger->path = arena_text(&ledger->arena, path_join(&ledger->arena, state_folder, LEDGER_FILE));
    if (!(ledger->records = json_array()))
        memory_exhausted();
    int found = 0;
    if (create && folder_make(state_folder, err) != 0) {
        error_hint(err, "Name a folder that you can write to with --state.");
        found = -1;
    }
    /* One in a closed folder is not an empty one. */
    if (found == 0 && !file_exists(ledger->path) && errno == EACCES)
        found = FAIL_SYSTEM(err, "Make its folder readable, or name another with --state.",
                            "cannot use the ledger %s", ledger->path);
    if (found == 0 && (create || file_exists(ledger->path)))
        found = connect_to(ledger, path_absolute(&ledger->arena, ledger->path), err);
    if (found == 0 && !create)
        found = connect_to(ledger, ":memory:", err);
    if (found == 0)
        found = create_schema(ledger, err);
    if (found >= 0 && create && sqlite3_db_readonly(ledger->db, "main"))
        found = FAIL(err, "Make it writable, or name another folder with --state.",
                     "the ledger %s is read-only", ledger->path);
    if (found >= 0 && create)
        found = execute(ledger, later_schema, err);
    if (found < 0)
        ledger_close(ledger);
    *out = found < 0 ? NULL : ledger;
    return MIN_OF(found, 0);
}

void ledger_close(struct ledger *ledger)
{
    if (!ledger)
        return;
    sqlite3_close(ledger->db);
    json_decref(ledger->records);
    arena_free(&ledger->arena);
    free(ledger);
}

const char *ledger_path(const struct ledger *ledger)
{
    return ledger->path;
}

int ledger_begin(struct ledger *ledger, struct error *err)
{
    return execute(ledger, "BEGIN IMMEDIATE", err);
}

int ledger_commit(struct ledger *ledger, struct error *err)
{
    return execute(ledger, "COMMIT", err);
}

static int insert(struct ledger *ledger, const struct run_record *record, const struct run *run,
                  struct error *err)
{
    char *json = json_dumps(record->stored, JSON_COMPACT | JSON_REAL_PRECISION(12));
    if (!json)
        memory_exhausted();
    const char *texts[] = {record->project, record->kind, json, run->id, run->fingerprint, run->digest};
    const int64_t numbers[] = {run->at,         run->outcome,     run->agreed_rows,
                               run->wrong_keys, run->corrections, run->corrections_total};
    sqlite3_stmt *statement = prepare(
        ledger,
        "INSERT INTO runs (project, kind, record, " RUN_COLUMNS ") "
        "VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, nullif(?, -1), nullif(?, -1)) ON CONFLICT (id) DO NOTHING",
        texts, COUNT_OF(texts));
    for (size_t i = 0; statement && i < COUNT_OF(numbers); i++)
        sqlite3_bind_int64(statement, (int)(COUNT_OF(texts) + i + 1), numbers[i]);
    int status = step(ledger, statement, err);
    sqlite3_finalize(statement);
    free(json);
    return status < 0 ? -1 : sqlite3_changes(ledger->db);
}

static json_t *parse_record(const struct ledger *ledger, const char *text)
{
    if (ledger->use != LEDGER_JUDGE)
        return json_loads(text, JSON_ALLOW_NUL, NULL);
    struct buffer abridged = {0};
    record_abridge(text, &abridged);
    json_t *record = json_loadb(abridged.data, abridged.size, JSON_ALLOW_NUL, NULL);
    buffer_free(&abridged);
    return record;
}

static int read_record(struct ledger *ledger, const char *id, json_t **out, struct error *err)
{
    sqlite3_stmt *statement = prepare(ledger, "SELECT record FROM runs WHERE id = ?", &id, 1);
    int status = step(ledger, statement, err);
    *out = status > 0 ? parse_record(ledger, text_at(statement, 0)) : NULL;
    sqlite3_finalize(statement);
    if (status >= 0 && !*out)
        return FAIL(err, "Restore it from a copy, or move it away to start a new one.",
                    "the record of run %s in the ledger %s is damaged", id, ledger->path);
    return MIN_OF(status, 0);
}

/* The same record may be added again, but not another under its id. */
static int check_unedited(struct ledger *ledger, const json_t *record, const char *id, struct error *err)
{
    json_t *stored;
    if (read_record(ledger, id, &stored, err) != 0)
        return -1;
    const char *field = record_contradiction(record, stored);
    json_decref(stored);
    if (field)
        return FAIL(err, "A record must not be edited; use the file as it was written.",
                    "run %s is in the ledger already, and its \"%s\" is not the same", id, field);
    return 0;
}

int ledger_add(struct ledger *ledger, json_t *record, struct error *err)
{
    struct run run;
    if (run_of_record(record, &run, err) != 0)
        return -1;
    struct arena scratch = {0};
    int added = insert(ledger, record_decode(&scratch, record), &run, err);
    arena_free(&scratch);
    return added == 0 ? check_unedited(ledger, record, run.id, err) : added;
}

static int64_t number_or_unknown(sqlite3_stmt *statement, int column)
{
    return sqlite3_column_type(statement, column) == SQLITE_NULL ? NOT_KNOWN
                                                                 : sqlite3_column_int64(statement, column);
}

static enum run_verdict verdict_at(sqlite3_stmt *statement, int column)
{
    int verdict = sqlite3_column_int(statement, column);
    return verdict >= 0 && verdict < VERDICTS ? (enum run_verdict)verdict : VERDICT_ERROR;
}

static void copy_text(char *to, size_t room, sqlite3_stmt *statement, int column)
{
    const char *text = text_at(statement, column);
    memcpy(to, text, strnlen(text, room - 1));
}

/* Returns 1, or 0 if the run passed that result over, or -1. A test or an error is of them all. */
static int narrow_to_result(struct ledger *ledger, const char *result, struct run *run, struct error *err)
{
    struct held_record held = {0};
    if (ledger_read(ledger, run, &held, err) != 0)
        return -1;
    const struct run_record *one = record_result(held.record, result);
    bool is_test = text_same(held.record->kind, RUN_TEST) || text_same(held.record->kind, RUN_SCENARIO);
    if (one) {
        run_narrow(run, one);
        run->result = result;
    }
    held_record_free(&held);
    return run->result || is_test || run->outcome == VERDICT_ERROR;
}

static const char *listing_query(const struct ledger *ledger, const struct run_filter *filter,
                                 struct arena *arena)
{
    const char *unlike = ledger->has_later_indexes ? IS_LISTED_UNLIKE : IS_DEPLOYED_UNLIKE;
    const char *contradicting = ledger->has_later_indexes ? IS_LISTED_CONTRADICTING : IS_CONTRADICTING;
    return arena_printf(arena,
                        "SELECT " RUN_COLUMNS ", " COMPARISON " FROM runs WHERE project = ?1 "
                        "AND coalesce(kind = ?2, kind <> '" RUN_COST "') AND %s AND %s "
                        "AND at >= ?4 ORDER BY at DESC, id DESC",
                        filter->deployed_unlike ? unlike : "1", filter->contradicting ? contradicting : "1");
}

int ledger_list(struct ledger *ledger, struct run_filter filter, struct arena *arena, struct runs *out,
                struct error *err)
{
    sqlite3_stmt *statement =
        prepare(ledger, listing_query(ledger, &filter, arena),
                (const char *[]){filter.project, filter.kind, filter.deployed_unlike}, 3);
    sqlite3_bind_int64(statement, 4, filter.oldest ? filter.oldest->at : INT64_MIN);
    int status = 0;
    *out = (struct runs){0};
    while ((!filter.limit || out->count < filter.limit) && (status = step(ledger, statement, err)) > 0) {
        struct run run = {.at = sqlite3_column_int64(statement, 3),
                          .outcome = verdict_at(statement, 4),
                          .comparison = verdict_at(statement, 9),
                          .agreed_rows = sqlite3_column_int64(statement, 5),
                          .wrong_keys = sqlite3_column_int64(statement, 6),
                          .corrections = number_or_unknown(statement, 7),
                          .corrections_total = number_or_unknown(statement, 8)};
        copy_text(run.id, sizeof run.id, statement, 0);
        copy_text(run.fingerprint, sizeof run.fingerprint, statement, 1);
        copy_text(run.digest, sizeof run.digest, statement, 2);
        run.leaves_difference = text_same(run.digest, DIGEST_UNRESOLVED);
        run.is_rotated = run.leaves_difference || text_same(run.digest, DIGEST_ROTATED);
        if (run.is_rotated && filter.only_whole)
            continue;
        if (filter.result && (status = narrow_to_result(ledger, filter.result, &run, err)) < 0)
            break;
        if (!status)
            continue;
        if (!filter.verdicts || (filter.verdicts & VERDICT_BIT(run.outcome)))
            LIST_ADD(arena, out, run);
    }
    sqlite3_finalize(statement);
    return MIN_OF(status, 0);
}

int ledger_record(struct ledger *ledger, const struct run *run, const struct run_record **out,
                  struct error *err)
{
    const struct run_record **whole =
        map_enter(&ledger->arena, &ledger->remembered, run->id, strlen(run->id), sizeof *whole);
    if (!*whole) {
        json_t *stored;
        if (read_record(ledger, run->id, &stored, err) != 0)
            return -1;
        if (json_array_append_new(ledger->records, stored) != 0)
            memory_exhausted();
        *whole = record_decode(&ledger->arena, stored);
    }
    *out = record_result(*whole, run->result);
    return 0;
}

void held_record_free(struct held_record *held)
{
    if (held->record)
        json_decref(held->record->stored);
    arena_free(&held->arena);
    held->record = NULL;
}

int ledger_read(struct ledger *ledger, const struct run *run, struct held_record *out, struct error *err)
{
    json_t *stored;
    held_record_free(out);
    /* The gate comes back to its first few records for each condition and each result. */
    if (ledger->use == LEDGER_JUDGE && !run->result && ledger->remembered.count < MOST_REMEMBERED) {
        if (ledger_record(ledger, run, &out->record, err) != 0)
            return -1;
        json_incref(out->record->stored);
        return 0;
    }
    if (read_record(ledger, run->id, &stored, err) != 0)
        return -1;
    out->record = record_result(record_decode(&out->arena, stored), run->result);
    return 0;
}

int ledger_latest(struct ledger *ledger, struct run_filter filter, const struct run_record **out,
                  struct error *err)
{
    struct runs runs;
    filter.limit = 1;
    *out = NULL;
    if (ledger_list(ledger, filter, &ledger->arena, &runs, err) != 0)
        return -1;
    return runs.count ? ledger_record(ledger, &runs.items[0], out, err) : 0;
}

/* Finalizes the statement. */
static int list_names(struct ledger *ledger, sqlite3_stmt *statement, struct arena *arena,
                      struct strings *out, struct error *err)
{
    int status;
    while ((status = step(ledger, statement, err)) > 0)
        LIST_ADD(arena, out, arena_text(arena, text_at(statement, 0)));
    sqlite3_finalize(statement);
    return status;
}

int ledger_fingerprints_of_code(struct ledger *ledger, const char *project, const char *code,
                                struct arena *arena, struct strings *out, struct error *err)
{
    /* The latest record of each speaks for them all. */
    static const char sql[] =
        "SELECT fingerprint FROM runs WHERE id IN (SELECT id FROM (SELECT id, max(at) FROM runs "
        "WHERE project = ?1 GROUP BY fingerprint)) AND " IN_RECORD("code_fingerprint") " = ?2";
    return list_names(ledger, prepare(ledger, sql, (const char *[]){project, code}, 2), arena, out, err);
}

int ledger_runs_by_graph(struct ledger *ledger, const char *project, const char *graph, bool is_same,
                         struct arena *arena, struct strings *out, struct error *err)
{
    static const char sql[] = "SELECT id FROM runs WHERE project = ?1 AND record GLOB '*graph_fingerprint*' "
                              "AND (" IN_RECORD("graph_fingerprint") " = ?2) = (?3 = 'same')";
    const char *values[] = {project, graph, is_same ? "same" : "other"};
    return list_names(ledger, prepare(ledger, sql, values, COUNT_OF(values)), arena, out, err);
}

int ledger_projects(struct ledger *ledger, struct arena *arena, struct strings *out, struct error *err)
{
    static const char sql[] = "SELECT DISTINCT project FROM runs WHERE kind <> '" RUN_COST "' ORDER BY 1";
    return list_names(ledger, prepare(ledger, sql, NULL, 0), arena, out, err);
}

int ledger_measured_jobs(struct ledger *ledger, struct arena *arena, struct strings *out, struct error *err)
{
    static const char sql[] = "SELECT DISTINCT project FROM runs WHERE kind = '" RUN_COST "' ORDER BY 1";
    return list_names(ledger, prepare(ledger, sql, NULL, 0), arena, out, err);
}

static const char *with_result(struct ledger *ledger, const char *name, const char *result)
{
    return result ? arena_printf(&ledger->arena, "%s\n%s", name, result) : name;
}

int ledger_keep_owed(struct ledger *ledger, const struct run_stamp *run, const char *result,
                     const struct owed_keys *keys, struct error *err)
{
    const char *project = with_result(ledger, run->project, result);
    if (!keys->is_known || !keys->count)
        return run_once(ledger, "DELETE FROM owed_keys WHERE project = ?", project, err);
    struct buffer bytes = {0};
    LIST_EACH (key, keys) {
        uint64_t words[] = {htole64(key->digest), htole64((uint64_t)key->since)};
        buffer_add(&bytes, words, sizeof words);
    }
    sqlite3_stmt *statement = prepare(ledger, "INSERT OR REPLACE INTO owed_keys VALUES (?, ?, ?)",
                                      (const char *[]){project, with_result(ledger, run->id, result)}, 2);
    sqlite3_bind_blob64(statement, 3, bytes.data, bytes.size, SQLITE_STATIC);
    int status = step(ledger, statement, err);
    sqlite3_finalize(statement);
    buffer_free(&bytes);
    return status;
}

int ledger_read_owed(struct ledger *ledger, const struct run_record *run, struct arena *arena,
                     struct owed_keys *out, struct error *err)
{
    const char *run_id = with_result(ledger, run->id, run->result);
    sqlite3_stmt *statement = prepare(ledger, "SELECT keys FROM owed_keys WHERE run = ?", &run_id, 1);
    int status = step(ledger, statement, err);
    const char *bytes = status > 0 ? sqlite3_column_blob(statement, 0) : NULL;
    uint64_t words[2];
    size_t count = bytes ? (size_t)sqlite3_column_bytes(statement, 0) / sizeof words : 0;
    *out = (struct owed_keys){count > 0, ARENA_ARRAY(arena, struct owed_key, count), count, count};
    for (size_t i = 0; i < count; i++) {
        memcpy(words, bytes + i * sizeof words, sizeof words);
        out->items[i] = (struct owed_key){le64toh(words[0]), (int64_t)le64toh(words[1])};
    }
    sqlite3_finalize(statement);
    return MIN_OF(status, 0);
}

int ledger_owe_alert(struct ledger *ledger, const char *project, bool owed, struct error *err)
{
    return run_once(ledger,
                    owed ? "INSERT OR IGNORE INTO owed_alerts VALUES (?)"
                         : "DELETE FROM owed_alerts WHERE project = ?",
                    project, err);
}

int ledger_alert_is_owed(struct ledger *ledger, const char *project, bool *owed, struct error *err)
{
    int status = run_once(ledger, "SELECT 1 FROM owed_alerts WHERE project = ?", project, err);
    *owed = status > 0;
    return MIN_OF(status, 0);
}
