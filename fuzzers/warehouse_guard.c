/* What the guard lets through writes to no other schema. SQLite is the judge: it compiles the statement, with
 * a schema `prod` attached, and says what that would write. Nothing is run. */
#include "connectors/sqlite/sqlite.h"
#include "connectors/warehouse/guard.h"
#include "fuzzers/fuzzer.h"

#include <sqlite3.h>

/* Creating or dropping something counts as a write to its schema's catalog. */
static int refuse_writes_to_prod(void *context, int action, const char *table, const char *column,
                                 const char *schema, const char *trigger)
{
    (void)context;
    (void)column;
    (void)trigger;
    bool writes = action == SQLITE_INSERT || action == SQLITE_UPDATE || action == SQLITE_DELETE;
    REQUIRE(!writes || !text_same_name(schema, "prod") || text_starts(table, "sqlite_stat"));
    return SQLITE_OK;
}

static sqlite3 *open_judge(void)
{
    static const char setup[] =
        "ATTACH ':memory:' AS prod; ATTACH ':memory:' AS lockstep_scratch;"
        "CREATE TABLE t (n); CREATE TABLE prod.t (n); CREATE TABLE lockstep_scratch.t (n);"
        "ANALYZE";
    sqlite3 *judge;
    REQUIRE(sqlite3_open(":memory:", &judge) == SQLITE_OK);
    REQUIRE(sqlite3_exec(judge, setup, NULL, NULL, NULL) == SQLITE_OK);
    sqlite3_set_authorizer(judge, refuse_writes_to_prod, NULL);
    return judge;
}

static bool passes(const struct guard_rules *rules, const char *sql, struct arena *arena)
{
    struct statement_footprint footprint;
    struct error err = {0};
    int status = guard_check(rules, sql, arena, &footprint, &err);
    REQUIRE(status == 0 || *err.message);
    return status == 0;
}

void fuzz(const char *data, size_t size, struct arena *arena)
{
    static sqlite3 *judge;
    const struct dialect mariadb = {.name_quote = '`', .syntax = MARIADB_SYNTAX};
    passes(&(struct guard_rules){&mariadb, .writes_spread = true, .allows_routines = size % 2}, data, arena);
    if (!passes(&(struct guard_rules){&sqlite_dialect, .has_transactions = true}, data, arena))
        return;
    sqlite3_stmt *statement;
    judge = judge ? judge : open_judge();
    while (*data && sqlite3_prepare_v2(judge, data, -1, &statement, &data) == SQLITE_OK)
        sqlite3_finalize(statement);
}
