/* A sandbox on each kind of server, for a unit test. A test skips where its server is not running. */
#ifndef LOCKSTEP_TESTS_SERVER_SANDBOX_H
#define LOCKSTEP_TESTS_SERVER_SANDBOX_H

#include "tests/support/unit.h"

#include "common/os/clock.h"
#include "connectors/sandbox.h"

enum server { PRIVATE, SHARED, POSTGRES_ODBC, MARIADB_ODBC, SQLITE_ODBC, SERVER_COUNT };

static struct arena arena;
static struct error err;
static struct sandbox *first_private, *sandbox;
static const char *addresses[SERVER_COUNT], *sqlite_file;
static enum server server;

#define ASSERT_OK(call)                                                                                      \
    do {                                                                                                     \
        if ((call) != 0)                                                                                     \
            fail_msg("%s\n%s", err.message, err.detail);                                                     \
    } while (0)

static inline void shell(const char *script)
{
    struct process_result result;
    struct process_spec spec = {.arguments = (const char *[]){"/bin/sh", "-c", script, NULL}};
    ASSERT_OK(process_run(&spec, MINUTE, &arena, &result, &err));
    if (result.status != 0)
        fail_msg("%s", result.output);
}

/* NULL if that server is not there. The shared server's user is no superuser. */
static inline const char *make_address(void)
{
    const char *postgres = getenv("TEST_PG_SOCKET"), *mariadb = getenv("TEST_MARIADB_SOCKET");
    const char *name = arena_printf(&arena, "sandbox_test_%ld_%d", (long)getpid(), server);
    if (server >= POSTGRES_ODBC && !connector_for("odbc:")->connect)
        return NULL;
    if (!(server == MARIADB_ODBC ? mariadb : postgres))
        return NULL;
    if (server == SHARED || server == POSTGRES_ODBC)
        shell(arena_printf(&arena,
                           "psql -X -h \"$TEST_PG_SOCKET\" -p 5432 -U postgres -d postgres "
                           "-c 'CREATE ROLE %s LOGIN CREATEDB' -c 'CREATE DATABASE %s OWNER %s'",
                           name, name, name));
    switch (server) {
    case SHARED:
        return arena_printf(&arena, "postgresql://%s@/%s?host=%s&port=5432", name, name, postgres);
    case POSTGRES_ODBC:
        return arena_printf(
            &arena, "odbc:Driver=PostgreSQL Unicode;Servername=%s;Port=5432;Database=%s;Uid=%s;CommLog=0",
            postgres, name, name);
    case MARIADB_ODBC:
        shell(arena_printf(
            &arena, "mariadb --no-defaults -S \"$TEST_MARIADB_SOCKET\" -u root -e 'CREATE DATABASE %s'",
            name));
        return arena_printf(&arena, "odbc:Driver=MariaDB Unicode;Socket=%s;User=root;Database=%s", mariadb,
                            name);
    case SQLITE_ODBC:
        sqlite_file = path_join(&arena, folder_temporary(), name);
        return arena_printf(&arena, "odbc:Driver=SQLite3;Database=%s", sqlite_file);
    default:
        return "postgres";
    }
}

static inline struct connection *open_slot(enum sandbox_slot slot, enum connection_purpose purpose)
{
    struct connection *connection;
    ASSERT_OK(sandbox->ops->connect(sandbox, slot, purpose, &connection, &err));
    return connection;
}

static inline void run_in(enum sandbox_slot slot, const char *const *statements)
{
    struct connection *job = open_slot(slot, PURPOSE_JOB);
    for (; *statements; statements++)
        ASSERT_OK(connection_execute(job, *statements, &err));
    connection_close(job);
}

#define SQL(...) ((const char *const[]){__VA_ARGS__, NULL})
#define RUN(...) run_in(SLOT_WORK, SQL(__VA_ARGS__))

static inline void reset(void)
{
    ASSERT_OK(sandbox->ops->copy(sandbox, SLOT_FRESH, SLOT_WORK, &err));
}

/* Each test has a sandbox of its own. The private ones are siblings, to spare initdb. */
static inline void begin(void **state, const char *const *setup)
{
    struct sandbox_options options = {.timezone = "UTC"};
    server = *(const enum server *)*state;
    if (!addresses[server] && !(addresses[server] = make_address()))
        skip();
    if (server == PRIVATE && !first_private)
        ASSERT_OK(sandbox_open("postgres", &options, &first_private, &err));
    options.like = server == PRIVATE ? first_private : NULL;
    ASSERT_OK(sandbox_open(addresses[server], &options, &sandbox, &err));
    run_in(sandbox->ops->copy ? SLOT_FRESH : SLOT_WORK, setup);
    if (sandbox->ops->copy)
        reset();
}

static inline int end(void **state)
{
    (void)state;
    int status = sandbox && sandbox->ops->clear ? sandbox->ops->clear(sandbox, SLOT_WORK, &err) : 0;
    sandbox_close(sandbox);
    sandbox = NULL;
    return status;
}

/* The first column, with commas between the rows. */
static inline const char *read_by(struct connection *connection, const char *sql)
{
    struct rows rows;
    struct strings cells = {0};
    ASSERT_OK(connection_fetch(connection, sql, &arena, &rows, &err));
    for (size_t i = 0; i < rows.count; i++)
        LIST_ADD(&arena, &cells, rows_text(&rows, i, 0) ? rows_text(&rows, i, 0) : "NULL");
    return strings_join(&arena, &cells, ",");
}

static inline const char *ask(const char *sql)
{
    struct connection *connection = open_slot(SLOT_WORK, PURPOSE_SEND);
    const char *answer = read_by(connection, sql);
    connection_close(connection);
    return answer;
}

static inline struct strings listed(const char *const *texts)
{
    struct strings list = {0};
    for (; *texts; texts++)
        LIST_ADD(&arena, &list, *texts);
    return list;
}

static inline struct sandbox_outcome command(const char *script, size_t cut_after)
{
    struct sandbox_outcome outcome;
    struct sandbox_command run = {.process = {.arguments = (const char *[]){"/bin/sh", "-c", script, NULL}},
                                  .timeout = MINUTE,
                                  .cut_after_commit = cut_after};
    ASSERT_OK(sandbox->ops->run_command(sandbox, SLOT_WORK, &run, &arena, &outcome, &err));
    if (!outcome.cut && (outcome.process.status != 0 || outcome.process.timed_out))
        fail_msg("%s", outcome.process.output);
    return outcome;
}

static enum server servers[] = {PRIVATE, SHARED, POSTGRES_ODBC, MARIADB_ODBC, SQLITE_ODBC};

#define ON(where, test)                                                                                      \
    {                                                                                                        \
#test " on " #where, test, NULL, end, &servers[where]                                                \
    }
#define ON_NATIVE(test) ON(PRIVATE, test), ON(SHARED, test)
#define ON_POSTGRES(test) ON_NATIVE(test), ON(POSTGRES_ODBC, test)
#define ON_ALL(test) ON_POSTGRES(test), ON(MARIADB_ODBC, test), ON(SQLITE_ODBC, test)

/* After the last test. Passes on how many failed. */
static inline int close_servers(int failed)
{
    sandbox_close(first_private);
    if (sqlite_file)
        unlink(sqlite_file);
    arena_free(&arena);
    return failed;
}

#endif
