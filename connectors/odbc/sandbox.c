/* A sandbox in a scratch database of the user's, which must be empty.
 *
 * So that a killed run's leftovers can be told from the user's own tables, a marker table names the run
 * and each object that it made. Only a database with nothing else in it is ever cleared. */
#include "common/base/secret.h"
#include "common/os/interrupt.h"
#include "connectors/odbc/internal.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#define MARKER "lockstep_sandbox"

struct odbc_sandbox {
    struct sandbox base;
    const char *url, *timezone;
    struct odbc_connection *admin;
    struct strings recorded;
    bool claimed;
    pthread_mutex_t lock; /* two runs may overlap */
};

static bool is_marker(const struct odbc_object *object)
{
    return text_same_name(object->name, MARKER);
}

static int add_to_marker(struct odbc_sandbox *sandbox, const char *kind, const char *name, struct error *err)
{
    struct arena *arena = &sandbox->base.arena;
    const char *sql = arena_printf(arena, "INSERT INTO " MARKER " VALUES ('%s', %s)", kind,
                                   sql_quote_string(arena, sandbox->base.dialect, name));
    return odbc_execute(&sandbox->admin->base, sql, err);
}

static int record_objects(struct odbc_sandbox *sandbox, const struct odbc_objects *objects, struct error *err)
{
    struct arena *arena = &sandbox->base.arena;
    LIST_EACH (object, objects) {
        if (strings_find(&sandbox->recorded, object->sql_name) != NOT_FOUND)
            continue;
        if (add_to_marker(sandbox, "object", object->sql_name, err) != 0)
            return -1;
        LIST_ADD(arena, &sandbox->recorded, arena_text(arena, object->sql_name));
    }
    return 0;
}

static int record_new_objects(struct odbc_sandbox *sandbox, struct error *err)
{
    struct arena arena = {0};
    struct odbc_objects objects = {0};
    pthread_mutex_lock(&sandbox->lock);
    int status = odbc_list_objects(sandbox->admin, &arena, &objects, err);
    if (status == 0)
        status = record_objects(sandbox, &objects, err);
    pthread_mutex_unlock(&sandbox->lock);
    arena_free(&arena);
    return status;
}

int odbc_open_session(const char *url, const char *session_zone, enum connection_purpose purpose,
                      struct odbc_connection **out, struct error *err)
{
    struct odbc_connection *connection;
    if (odbc_open(url, purpose, &connection, err) != 0)
        return -1;
    int status = 0;
    if (connection->engine->set_zone) {
        struct buffer sql = {0};
        /* MariaDB knows zones by name only once its zone tables are loaded. */
        const char *zone = text_same(session_zone, "UTC") ? "+00:00" : session_zone;
        buffer_add_text(&sql, connection->engine->set_zone);
        sql_add_string(&sql, &connection->dialect, zone, strlen(zone));
        status = odbc_execute(&connection->base, arena_take(&connection->base.arena, &sql), err);
    }
    if (status == 0 && purpose == PURPOSE_SEND && connection->engine->for_sending)
        status = odbc_execute(&connection->base, connection->engine->for_sending, err);
    if (status == 0 && purpose == PURPOSE_LOAD && connection->engine->for_loading)
        status = odbc_execute(&connection->base, connection->engine->for_loading, err);
    if (status != 0)
        connection_close(&connection->base);
    *out = status == 0 ? connection : NULL;
    return status;
}

static int connect_slot(struct sandbox *base, enum sandbox_slot slot, enum connection_purpose purpose,
                        struct connection **out, struct error *err)
{
    struct odbc_sandbox *sandbox = (struct odbc_sandbox *)base;
    struct odbc_connection *connection;
    (void)slot;
    *out = NULL;
    if ((purpose == PURPOSE_SEND && record_new_objects(sandbox, err) != 0) ||
        odbc_open_session(sandbox->url, sandbox->timezone, purpose, &connection, err) != 0)
        return -1;
    *out = &connection->base;
    return 0;
}

/* Leaves in the list those that would not go, and the error of the last. */
static void drop_each(struct odbc_sandbox *sandbox, struct odbc_objects *objects, struct arena *arena,
                      struct error *err)
{
    size_t left = 0;
    LIST_EACH (object, objects) {
        const char *sql = arena_printf(arena, "DROP %s %s", object->kind, object->sql_name);
        if (!is_marker(object) && odbc_execute(&sandbox->admin->base, sql, err) != 0)
            objects->items[left++] = *object;
    }
    objects->count = left;
}

/* Foreign keys and views dictate an order, so this goes round until nothing is left or nothing will go. */
static int drop_objects(struct odbc_sandbox *sandbox, struct error *err)
{
    struct arena arena = {0};
    struct odbc_objects objects = {0};
    int status = odbc_list_objects(sandbox->admin, &arena, &objects, err);
    while (status == 0 && objects.count) {
        size_t before = objects.count;
        drop_each(sandbox, &objects, &arena, err);
        if (objects.count == before)
            status = FAIL_IN(err, "cannot clear the sandbox");
    }
    arena_free(&arena);
    return status;
}

static int clear(struct sandbox *base, enum sandbox_slot slot, struct error *err)
{
    (void)slot;
    return drop_objects((struct odbc_sandbox *)base, err);
}

static int run_command(struct sandbox *base, enum sandbox_slot slot, const struct sandbox_command *command,
                       struct arena *arena, struct sandbox_outcome *outcome, struct error *err)
{
    struct odbc_sandbox *sandbox = (struct odbc_sandbox *)base;
    struct strings variables = {0};
    struct process_spec spec;
    (void)slot;
    *outcome = (struct sandbox_outcome){0};
    LIST_ADD(arena, &variables, arena_printf(arena, "LOCKSTEP_URL=%s", sandbox->url));
    if (sandbox_prepare(command, &variables, arena, &spec, err) != 0 ||
        process_run(&spec, command->timeout, arena, &outcome->process, err) != 0)
        return -1;
    outcome->process.output = secret_scrub_text(arena, outcome->process.output, sandbox->url);
    return 0;
}

static void close_sandbox(struct sandbox *base)
{
    struct odbc_sandbox *sandbox = (struct odbc_sandbox *)base;
    struct error ignored; /* the marker stays, so the next run clears what is left */
    interrupt_hold(true);
    if (sandbox->claimed && drop_objects(sandbox, &ignored) == 0)
        odbc_execute(&sandbox->admin->base, "DROP TABLE " MARKER, &ignored);
    connection_close(sandbox->admin ? &sandbox->admin->base : NULL);
    interrupt_hold(false);
    pthread_mutex_destroy(&sandbox->lock);
}

static int check_scratch(struct odbc_sandbox *sandbox, const struct odbc_objects *objects, bool marked,
                         struct error *err)
{
    struct arena *arena = &sandbox->base.arena;
    struct strings ours = {0};
    struct rows rows = {0};
    if (marked &&
        connection_fetch(&sandbox->admin->base, "SELECT kind, name FROM " MARKER, arena, &rows, err) != 0)
        return -1;
    for (size_t i = 0; i < rows.count; i++) {
        const char *name = rows_text(&rows, i, 1) ? rows_text(&rows, i, 1) : "";
        if (text_same(rows_text(&rows, i, 0), "run") && process_standing_of(name) != PROCESS_GONE)
            return FAIL(err, "Wait for it; or, if it is gone, empty the database.",
                        "another lockstep test (%s) is using this sandbox", name);
        LIST_ADD(arena, &ours, name);
    }
    LIST_EACH (object, objects)
        if (!is_marker(object) && strings_find(&ours, object->sql_name) == NOT_FOUND)
            return FAIL(err, "Give an empty scratch database: the test creates and drops everything in it.",
                        "the sandbox's database is not empty: it holds %s", object->name);
    return 0;
}

static int claim(struct odbc_sandbox *sandbox, struct error *err)
{
    struct arena *arena = &sandbox->base.arena;
    struct connection *admin = &sandbox->admin->base;
    struct odbc_objects objects = {0};
    bool marked = false;
    if (odbc_list_objects(sandbox->admin, arena, &objects, err) != 0)
        return -1;
    LIST_EACH (object, &objects)
        marked |= is_marker(object);
    if (check_scratch(sandbox, &objects, marked, err) != 0)
        return -1;
    if (marked && (drop_objects(sandbox, err) != 0 || odbc_execute(admin, "DROP TABLE " MARKER, err) != 0))
        return -1;
    if (odbc_execute(admin, "CREATE TABLE " MARKER " (kind VARCHAR(10), name VARCHAR(500))", err) != 0)
        return -1;
    sandbox->claimed = true;
    return add_to_marker(sandbox, "run", process_own_name(arena), err);
}

int odbc_open_sandbox(const char *url, const struct sandbox_options *options, struct sandbox **out,
                      struct error *err)
{
    static const struct sandbox_ops ops = {
        .connect = connect_slot, .clear = clear, .run_command = run_command, .close = close_sandbox};
    if (options->schema)
        return odbc_open_warehouse(url, options, out, err);
    struct odbc_sandbox *sandbox = sandbox_new(sizeof *sandbox, &ops, NULL);
    pthread_mutex_init(&sandbox->lock, NULL);
    sandbox->url = arena_text(&sandbox->base.arena, url);
    sandbox->timezone = arena_text(&sandbox->base.arena, options->timezone);
    int status = odbc_open(url, PURPOSE_JOB, &sandbox->admin, err);
    if (status == 0) {
        sandbox->base.dialect = &sandbox->admin->dialect;
        sandbox->base.engine =
            arena_printf(&sandbox->base.arena, "%s through ODBC", sandbox->admin->dbms_name);
        sandbox->base.concurrent_writes = !text_mentions(sandbox->admin->dbms_name, "SQLite");
        sandbox->base.blind_to_commands = true;
        status = claim(sandbox, err);
    }
    if (status != 0)
        sandbox_close(&sandbox->base);
    *out = status == 0 ? &sandbox->base : NULL;
    return status;
}
