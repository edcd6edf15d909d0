/* Sessions: on a live database, on none, or in a sandbox. */
#include "common/base/text.h"
#include "common/os/file.h"
#include "common/os/workers.h"
#include "connectors/duckdb/internal.h"

#include <unistd.h>

static struct session *own(struct connection *base)
{
    return (struct session *)base;
}

/* The word that makes a statement write, or reach a database, outside the one that it runs in; or NULL. */
static const char *word_that_leaves_sandbox(const char *sql)
{
    static const char *const prefixes[] = {"explain", "analyze", "analyse", "force", NULL};
    static const char *const words[] = {"ATTACH", "DETACH", "EXPORT", "INSTALL"};
    struct sql_token token;
    do
        token = sql_next(&duck_dialect, &sql);
    while (sql_is_any(token, prefixes));
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (sql_is(token, words[i]))
            return words[i];
    bool copies = sql_is(token, "copy");
    for (int depth = 0; copies && (token = sql_next(&duck_dialect, &sql)).kind != SQL_END;) {
        depth += sql_is(token, "(") - sql_is(token, ")");
        if (!depth && sql_is(token, "to"))
            return "COPY … TO";
    }
    return NULL;
}

static int execute(struct connection *base, const char *sql, struct error *err)
{
    const char *word = word_that_leaves_sandbox(sql);
    if (!word)
        return statement_run(own(base), sql, err);
    base->failure = FAILURE_LINK; /* it is no fault of the job's logic, so no finding */
    return FAIL(err,
                "Run it as a command, such as `duckdb -bail -f job.sql`, which gets a private workspace.",
                "%s would reach files outside the sandbox", word);
}

static int query(struct connection *base, const char *sql, struct cursor **out, struct error *err)
{
    return duck_query_with_meanings(base, sql, &(struct leaf_meanings){0}, out, err);
}

static bool in_transaction(struct connection *base)
{
    return own(base)->in_transaction;
}

static void close_session(struct connection *base)
{
    duck.disconnect(&own(base)->handle);
    instance_release(own(base)->instance);
}

int session_open(struct instance *instance, enum connection_purpose purpose, struct session **out,
                 struct error *err)
{
    static const struct connection_ops ops = {.query = query,
                                              .execute = execute,
                                              .describe = duck_describe,
                                              .list_tables = duck_list_tables,
                                              .write_schema = duck_write_schema,
                                              .in_transaction = in_transaction,
                                              .close = close_session};
    struct session *session = *out = connection_new(sizeof *session, &ops, &duck_dialect, purpose);
    session->instance = instance;
    if (duck.connect(instance->handle, &session->handle) == 0)
        return 0;
    connection_close(&session->base);
    *out = NULL;
    return FAIL(err, "Check that there is memory to spare.", "DuckDB cannot start a session");
}

int duck_connect_for_files(struct connection **out, struct error *err)
{
    struct instance *instance;
    struct session *session;
    if (instance_open_for_files(&instance, err) != 0 ||
        session_open(instance, PURPOSE_READ, &session, err) != 0)
        return -1;
    /* With no thread of its own to fill it, a buffer only pushes chunks out of the processor's cache. */
    if (workers_available() < 4 && statement_run(session, "SET streaming_buffer_size = '1KB'", err) != 0) {
        connection_close(&session->base);
        return -1;
    }
    *out = &session->base;
    return 0;
}

static int connect_live(const char *path, const char *folder, struct arena *arena, struct connection **out,
                        struct error *err)
{
    struct instance *instance;
    struct session *session;
    /* A path that is no file would be taken for a service, such as md: for MotherDuck. */
    if (path && access(path, R_OK) != 0)
        return FAIL_SYSTEM(err, "Check the path. Lockstep never creates a database.", "cannot open %s", path);
    if (instance_open_live(path ? path_absolute(arena, path) : NULL, &instance, err) != 0 ||
        session_open(instance, PURPOSE_READ, &session, err) != 0)
        return -1;
    session->base.database = arena_printf(&session->base.arena, "duckdb:%s", path ? instance->path : "");
    const char *search = arena_printf(arena, "SET file_search_path = %s",
                                      sql_quote_string(arena, &duck_dialect, path_absolute(arena, folder)));
    if (text_same(folder, ".") || statement_run(session, search, err) == 0) {
        *out = &session->base;
        return 0;
    }
    connection_close(&session->base);
    return -1;
}

int duck_connect(const char *url, const char *folder, struct connection **out, struct error *err)
{
    struct arena arena = {0};
    const char *path = strchr(url, ':') + 1;
    if (text_starts(path, "//"))
        path += 2;
    bool has_file = *path && !text_same(path, ":memory:");
    int status = connect_live(has_file ? path_join(&arena, folder, path) : NULL, folder, &arena, out, err);
    arena_free(&arena);
    return status;
}
