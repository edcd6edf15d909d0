/* A sandbox of databases, in a private cluster or on the user's server. On a shared server it creates and
 * drops only databases with a name of its own making, and a run is known to be alive by a session that
 * bears that name. */
#include "common/base/random.h"
#include "common/os/interrupt.h"
#include "connectors/postgres/cluster.h"
#include "connectors/postgres/command.h"
#include "connectors/postgres/inner_commits.h"
#include "connectors/postgres/probes.h"
#include "connectors/postgres/restore.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#define FIRST_WITH_FORCE 130000
#define FIRST_WITH_ENDLESS_NUMERIC 140000
#define FIRST_WITH_STRATEGY 150000
/* A job that changes the catalog mostly does so every time, and then trying to restore is wasted. So of each
 * run of copies, only the first few are made ready for it. */
#define COPIES_MADE_RESTORABLE 3
#define COPIES_IN_A_RUN 50

static const char leftovers_sql[] =
    "SELECT datname FROM pg_catalog.pg_database d "
    "WHERE datname ~ '^lockstep_sandbox_[0-9a-f]{16}_(fresh|work|clone)$' "
    "AND pg_catalog.pg_has_role(datdba, 'USAGE') AND NOT EXISTS (SELECT FROM pg_catalog.pg_stat_activity "
    "WHERE application_name = regexp_replace(d.datname, '_[a-z]+$', ''))";

struct slot {
    struct restorer restorer;
    size_t copies; /* since it was last restored */
};

struct postgres_sandbox {
    struct sandbox base;
    bool is_private;
    struct cluster cluster;       /* if it is private */
    struct private_folder folder; /* if not */
    const char *url, *timezone;
    struct postgres_connection *admin;
    const char *name, *databases[SLOT_COUNT];
    struct session_pool *pool;
    bool fresh_is_settled; /* nobody has been to it since the plan was made */
    struct restore_plan plan;
    struct slot slots[SLOT_COUNT];
    struct probe_tally *tally; /* or NULL */
    struct command_site commands;
};

static void note_visit(struct postgres_sandbox *sandbox, enum sandbox_slot slot)
{
    if (slot == SLOT_FRESH)
        sandbox->fresh_is_settled = false;
}

static int connect_slot(struct sandbox *base, enum sandbox_slot slot, enum connection_purpose purpose,
                        struct connection **out, struct error *err)
{
    struct postgres_sandbox *sandbox = (struct postgres_sandbox *)base;
    note_visit(sandbox, slot);
    if (pool_connect(sandbox->pool, slot, purpose, out, err) != 0)
        return -1;
    if (sandbox->tally)
        postgres_listen_to_probes(((struct postgres_connection *)*out)->link, sandbox->tally);
    return 0;
}

static int install_probes(struct sandbox *base, struct probe_tally *tally, struct error *err)
{
    struct connection *fresh;
    if (connect_slot(base, SLOT_FRESH, PURPOSE_JOB, &fresh, err) != 0)
        return -1;
    int status = postgres_create_probes(fresh, err);
    connection_close(fresh);
    ((struct postgres_sandbox *)base)->tally = tally;
    return status;
}

/* Clean-up must go on after an interrupt, so this blocks rather than polls. */
static bool try_to_drop(PGconn *link, const char *name, const char *options)
{
    struct buffer sql = {0};
    buffer_printf(&sql, "DROP DATABASE IF EXISTS %s%s", name, options);
    PGresult *result = PQexec(link, buffer_text(&sql));
    bool dropped = PQresultStatus(result) == PGRES_COMMAND_OK;
    PQclear(result);
    buffer_free(&sql);
    return dropped;
}

/* FORCE is refused while a session that this role may not end is there, such as autovacuum's. Without it the
 * server stops autovacuum, and gives the others five seconds. */
static int drop_database(struct postgres_sandbox *sandbox, const char *name, struct error *err)
{
    PGconn *link = sandbox->admin->link;
    if ((PQserverVersion(link) >= FIRST_WITH_FORCE && try_to_drop(link, name, " WITH (FORCE)")) ||
        try_to_drop(link, name, ""))
        return 0;
    return FAIL(err, "Check the sandbox's server.", "cannot drop %s: %s", name, PQerrorMessage(link));
}

static int create_database(struct postgres_sandbox *sandbox, enum sandbox_slot slot, const char *template,
                           struct error *err)
{
    struct buffer sql = {0};
    const char *name = sandbox->databases[slot];
    /* Copying files needs two checkpoints, which only a private server can afford. */
    bool copy_files = sandbox->is_private && PQserverVersion(sandbox->admin->link) >= FIRST_WITH_STRATEGY;
    buffer_printf(&sql, "CREATE DATABASE %s TEMPLATE %s%s", name, template,
                  copy_files ? " STRATEGY FILE_COPY" : "");
    int status = postgres_run(sandbox->admin, buffer_text(&sql), NULL, err);
    if (status != 0)
        error_hint(err, "The sandbox's user needs the CREATEDB right.");
    sql.size = 0;
    buffer_printf(&sql,
                  "ALTER DATABASE %s SET synchronous_commit = off; ALTER DATABASE %s SET TimeZone = ", name,
                  name);
    sql_add_string(&sql, &postgres_dialect, sandbox->timezone, strlen(sandbox->timezone));
    if (status == 0)
        status = postgres_run(sandbox->admin, buffer_text(&sql), NULL, err);
    buffer_free(&sql);
    return status;
}

static void end_sessions(struct postgres_sandbox *sandbox, enum sandbox_slot slot)
{
    restorer_stop(&sandbox->slots[slot].restorer);
    pool_end_sessions(sandbox->pool, slot);
}

static int copy_database(struct postgres_sandbox *sandbox, enum sandbox_slot from, enum sandbox_slot to,
                         struct error *err)
{
    end_sessions(sandbox, from);
    end_sessions(sandbox, to);
    note_visit(sandbox, to);
    if (drop_database(sandbox, sandbox->databases[to], err) != 0)
        return -1;
    return create_database(sandbox, to, sandbox->databases[from], err);
}

/* Procedures get their hooks here, so that calling one does not change a copy's catalog. */
static int settle_fresh(struct postgres_sandbox *sandbox, struct error *err)
{
    struct connection *fresh;
    const char *hidden = NULL; /* it is found again at each call */
    for (enum sandbox_slot slot = 0; slot < SLOT_COUNT; slot++) {
        restorer_stop(&sandbox->slots[slot].restorer);
        sandbox->slots[slot].copies = 0;
    }
    restore_plan_free(&sandbox->plan);
    if (pool_connect(sandbox->pool, SLOT_FRESH, PURPOSE_JOB, &fresh, err) != 0)
        return -1;
    postgres_hook_procedures(fresh, &hidden);
    connection_close(fresh);
    if (pool_connect(sandbox->pool, SLOT_FRESH, PURPOSE_LOAD, &fresh, err) != 0)
        return -1;
    restore_plan_make(&sandbox->plan, fresh);
    connection_close(fresh);
    sandbox->fresh_is_settled = true;
    return interrupt_check(err);
}

static int reset_slot(struct postgres_sandbox *sandbox, enum sandbox_slot to, struct error *err)
{
    struct slot *slot = &sandbox->slots[to];
    struct postgres_connection *session;
    if (!sandbox->fresh_is_settled && settle_fresh(sandbox, err) != 0)
        return -1;
    if (restorer_run(&slot->restorer, &sandbox->plan, pool_idle_count(sandbox->pool, to))) {
        slot->copies = 0;
        return 0;
    }
    if (copy_database(sandbox, SLOT_FRESH, to, err) != 0)
        return -1;
    if (!sandbox->plan.is_possible || slot->copies++ % COPIES_IN_A_RUN >= COPIES_MADE_RESTORABLE)
        return 0;
    if (postgres_open(sandbox->url, sandbox->databases[to], NULL, PURPOSE_LOAD, &session, err) != 0)
        return -1;
    restorer_start(&slot->restorer, &sandbox->plan, session);
    return 0;
}

static int copy_slot(struct sandbox *base, enum sandbox_slot from, enum sandbox_slot to, struct error *err)
{
    struct postgres_sandbox *sandbox = (struct postgres_sandbox *)base;
    return from == SLOT_FRESH ? reset_slot(sandbox, to, err) : copy_database(sandbox, from, to, err);
}

static int run_command(struct sandbox *base, enum sandbox_slot slot, const struct sandbox_command *command,
                       struct arena *arena, struct sandbox_outcome *outcome, struct error *err)
{
    struct postgres_sandbox *sandbox = (struct postgres_sandbox *)base;
    struct command_run run = {.command = command, .outcome = outcome, .pool = sandbox->pool, .slot = slot};
    if (!sandbox->commands.has_relay) {
        /* Its SQL cannot be seen, and no other session may move the server's counts. */
        pool_stop_reuse(sandbox->pool);
        restorer_stop(&sandbox->slots[slot].restorer);
    }
    note_visit(sandbox, slot);
    return command_site_run(&sandbox->commands, &run, arena, err);
}

static void set_clock(struct sandbox *base, int64_t instant)
{
    if (base->moves_clock)
        moved_clock_set(((struct postgres_sandbox *)base)->cluster.clock, instant);
}

static int64_t read_clock(struct sandbox *base)
{
    return base->moves_clock ? moved_clock_read(((struct postgres_sandbox *)base)->cluster.clock)
                             : clock_now();
}

static int check_clock(struct postgres_sandbox *sandbox, struct error *err)
{
    struct rows rows;
    int64_t moved = clock_now() + 2 * DAY;
    moved_clock_set(sandbox->cluster.clock, moved);
    int status = postgres_ask(sandbox->admin, "SELECT extract(epoch FROM now())::bigint", NULL,
                              &sandbox->base.arena, &rows, err);
    moved_clock_set(sandbox->cluster.clock, clock_now());
    sandbox->base.moves_clock = status == 0 && llabs(rows_integer(&rows, 0, 0) * SECOND - moved) < HOUR;
    sandbox->base.clock = sandbox->base.moves_clock ? sandbox->cluster.clock : NULL;
    return status;
}

/* What killed runs and workers left on a shared server. Another run may be doing the same. */
static int drop_leftovers(struct postgres_sandbox *sandbox, struct error *err)
{
    struct rows leftovers;
    if (postgres_ask(sandbox->admin, leftovers_sql, NULL, &sandbox->base.arena, &leftovers, err) != 0)
        return -1;
    for (size_t i = 0; i < leftovers.count; i++)
        drop_database(sandbox, rows_text(&leftovers, i, 0), err);
    return 0;
}

static void close_sandbox(struct sandbox *base)
{
    struct postgres_sandbox *sandbox = (struct postgres_sandbox *)base;
    struct error ignored; /* the next run clears what is left */
    for (enum sandbox_slot slot = 0; slot < SLOT_COUNT; slot++)
        restorer_stop(&sandbox->slots[slot].restorer);
    pool_free(sandbox->pool);
    restore_plan_free(&sandbox->plan);
    if (sandbox->admin && !sandbox->is_private) {
        for (enum sandbox_slot slot = 0; slot < SLOT_COUNT; slot++)
            drop_database(sandbox, sandbox->databases[slot], &ignored);
        interrupt_hold(true);
        sandbox->admin->base.deadline = clock_elapsed() + 5 * SECOND;
        drop_leftovers(sandbox, &ignored);
        interrupt_hold(false);
    }
    connection_close(sandbox->admin ? &sandbox->admin->base : NULL);
    cluster_stop(&sandbox->cluster);
    private_folder_remove(&sandbox->folder);
}

static int find_server(struct postgres_sandbox *sandbox, const struct postgres_sandbox *like,
                       struct error *err)
{
    struct arena *arena = &sandbox->base.arena;
    if (!sandbox->is_private)
        return private_folder_make(&sandbox->folder, arena, geteuid(), err);
    int status = cluster_start(&sandbox->cluster, like ? &like->cluster : NULL, arena, err);
    sandbox->url = sandbox->cluster.url;
    return status;
}

/* A private cluster needs none, so one that libpq found is another server's. */
static const char *password_of(const struct postgres_sandbox *sandbox)
{
    const char *password = PQpass(sandbox->admin->link);
    return password && *password && !sandbox->is_private ? password : NULL;
}

static void prepare_for_commands(struct postgres_sandbox *sandbox)
{
    struct command_site *site = &sandbox->commands;
    site->admin = sandbox->admin;
    site->databases = sandbox->databases;
    site->timezone = sandbox->timezone;
    site->password = password_of(sandbox);
    site->clock = sandbox->base.clock;
    site->socket_folder = sandbox->is_private ? sandbox->cluster.folder : sandbox->folder.path;
    command_site_find_route(site, sandbox->url);
    sandbox->base.cuts_commands = sandbox->base.pauses_commands = site->has_relay;
}

static const char *engine_name(struct arena *arena, PGconn *link)
{
    const char *version = PQparameterStatus(link, "server_version");
    return version ? arena_printf(arena, "PostgreSQL %.*s", (int)strcspn(version, " "), version)
                   : "PostgreSQL";
}

static int start(struct postgres_sandbox *sandbox, const struct postgres_sandbox *like, struct error *err)
{
    struct arena *arena = &sandbox->base.arena;
    /* libpq would fill any gap in the sandbox's URL from these, which may describe production. */
    unsetenv("PGSERVICE");
    unsetenv("PGHOSTADDR");
    unsetenv("PGTZ");
    if (find_server(sandbox, like, err) != 0 ||
        postgres_open(sandbox->url, NULL, sandbox->name, PURPOSE_JOB, &sandbox->admin, err) != 0 ||
        (sandbox->is_private ? check_clock(sandbox, err) : drop_leftovers(sandbox, err)) != 0)
        return -1;
    sandbox->pool = pool_new(sandbox->url, sandbox->databases);

    sandbox->base.engine = engine_name(arena, sandbox->admin->link);
    if (PQserverVersion(sandbox->admin->link) >= FIRST_WITH_ENDLESS_NUMERIC) /* a position may be -infinity */
        sandbox->base.probe_prefix = PROBE_SCHEMA ".";
    sandbox->base.concurrent_writes = sandbox->base.has_siblings = true;
    prepare_for_commands(sandbox);
    return create_database(sandbox, SLOT_FRESH, "template0", err);
}

int postgres_open_sandbox(const char *url, const struct sandbox_options *options, struct sandbox **out,
                          struct error *err)
{
    static const struct sandbox_ops ops = {.connect = connect_slot,
                                           .copy = copy_slot,
                                           .run_command = run_command,
                                           .set_clock = set_clock,
                                           .read_clock = read_clock,
                                           .install_probes = install_probes,
                                           .close = close_sandbox};
    static const char *const slot_names[SLOT_COUNT] = {"fresh", "work", "clone"};
    struct postgres_sandbox *sandbox = sandbox_new(sizeof *sandbox, &ops, &postgres_dialect);
    struct arena *arena = &sandbox->base.arena;
    sandbox->is_private = !url;
    sandbox->url = arena_text(arena, url);
    sandbox->timezone = arena_text(arena, options->timezone);
    sandbox->name = arena_printf(arena, "lockstep_sandbox_%016" PRIx64, random_fresh_seed());
    for (size_t slot = 0; slot < SLOT_COUNT; slot++)
        sandbox->databases[slot] = arena_printf(arena, "%s_%s", sandbox->name, slot_names[slot]);
    if (start(sandbox, (const struct postgres_sandbox *)options->like, err) != 0) {
        sandbox_close(&sandbox->base);
        return -1;
    }
    *out = &sandbox->base;
    return 0;
}
