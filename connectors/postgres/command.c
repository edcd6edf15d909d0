#include "connectors/postgres/command.h"

#include "common/base/memory.h"
#include "common/base/secret.h"
#include "common/os/interrupt.h"
#include "connectors/postgres/cluster.h"

#define FIRST_RELAY_PORT 6000U
#define POLLS_FOR_STATISTICS 40

/* The relay speaks no TLS. It is used only where that takes no protection away. */
static bool can_relay(struct command_site *site, const char *url)
{
    PGconn *link = site->admin->link;
    struct relay_route *route = &site->route;
    route->server_size = sizeof route->server;
    if (getpeername(PQsocket(link), (struct sockaddr *)&route->server, &route->server_size) != 0)
        return false;
    if (!PQsslInUse(link) && !PQgssEncInUse(link))
        return true;
    if (!postgres_is_local(site->admin))
        return false;
    PGconn *plain = PQconnectdbParams((const char *[]){"dbname", "sslmode", "gssencmode", NULL},
                                      (const char *[]){url, "disable", "disable", NULL}, 1);
    bool accepted = PQstatus(plain) == CONNECTION_OK;
    PQfinish(plain);
    return accepted;
}

void command_site_find_route(struct command_site *site, const char *url)
{
    site->has_relay = can_relay(site, url);
}

static void add_variables(const struct command_site *site, enum sandbox_slot slot, const char *host,
                          const char *port, struct arena *arena, struct strings *out)
{
    PGconn *link = site->admin->link;
    struct buffer url = {0};
    bool on_socket = *host == '/';
    buffer_add_text(&url, "LOCKSTEP_URL=postgresql://");
    url_add_escaped(&url, PQuser(link));
    if (on_socket)
        buffer_printf(&url, "@/%s?port=%s&host=", site->databases[slot], port);
    else
        buffer_printf(&url, strchr(host, ':') ? "@[%s]:%s/%s" : "@%s:%s/%s", host, port,
                      site->databases[slot]);
    url_add_escaped(&url, on_socket ? host : "");
    LIST_ADD(arena, out, arena_take(arena, &url));
    LIST_ADD(arena, out, arena_printf(arena, "PGHOST=%s", host));
    LIST_ADD(arena, out, arena_printf(arena, "PGPORT=%s", port));
    LIST_ADD(arena, out, arena_printf(arena, "PGUSER=%s", PQuser(link)));
    LIST_ADD(arena, out, arena_printf(arena, "PGDATABASE=%s", site->databases[slot]));
    LIST_ADD(arena, out, arena_printf(arena, "TZ=%s", site->timezone));
    /* Not in the URL, which a command may well put among its arguments. */
    if (site->password)
        LIST_ADD(arena, out, arena_printf(arena, "PGPASSWORD=%s", site->password));
}

/* A command that goes straight to the server must check it, and log in, as the sandbox's URL says. */
static void add_encryption_variables(PGconn *link, struct arena *arena, struct strings *out)
{
    PQconninfoOption *options = PQconninfo(link);
    if (!options)
        memory_exhausted();
    for (const PQconninfoOption *option = options; option->keyword; option++)
        if (option->envvar && option->val &&
            (text_starts(option->keyword, "ssl") || text_same(option->keyword, "gssencmode") ||
             text_same(option->keyword, "channel_binding")))
            LIST_ADD(arena, out, arena_printf(arena, "%s=%s", option->envvar, option->val));
    PQconninfoFree(options);
}

static int count_transactions(const struct command_site *site, enum sandbox_slot slot, struct arena *arena,
                              int64_t *count, struct error *err)
{
    struct rows rows;
    if (postgres_ask(site->admin,
                     "SELECT xact_commit + xact_rollback FROM pg_catalog.pg_stat_database WHERE datname = $1",
                     site->databases[slot], arena, &rows, err) != 0)
        return -1;
    *count = rows.count ? rows_integer(&rows, 0, 0) : 0;
    return 0;
}

/* With no relay, only the server's statistics show that the program came, and they arrive late. */
static int run_directly(const struct command_site *site, const struct command_run *run,
                        const struct process_spec *spec, struct arena *arena, struct error *err)
{
    struct sandbox_outcome *outcome = run->outcome;
    int64_t before, after;
    outcome->hidden_commits = "the sandbox's connection is encrypted, so a command's commits cannot be seen";
    if (count_transactions(site, run->slot, arena, &before, err) != 0 ||
        process_run(spec, run->command->timeout, arena, &outcome->process, err) != 0)
        return -1;
    for (int polls = 0; polls < POLLS_FOR_STATISTICS && !outcome->touched; polls++) {
        clock_sleep(polls ? INTERRUPT_POLL_MS * MILLISECOND : 0);
        if (count_transactions(site, run->slot, arena, &after, err) != 0)
            return -1;
        outcome->touched = after != before;
    }
    return 0;
}

int command_site_run(struct command_site *site, struct command_run *run, struct arena *arena,
                     struct error *err)
{
    struct sandbox_outcome *outcome = run->outcome;
    struct relay_route route = site->route;
    struct strings variables = {0};
    struct process_spec spec;
    struct command_watch watch = {0};
    const char *port = arena_printf(arena, "%u", FIRST_RELAY_PORT + site->relays++);
    route.socket_path = arena_printf(arena, "%s/.s.PGSQL.%s", site->socket_folder, port);
    *outcome = (struct sandbox_outcome){0};
    if (site->has_relay) {
        add_variables(site, run->slot, site->socket_folder, port, arena, &variables);
    } else {
        PGconn *link = site->admin->link;
        add_variables(site, run->slot, PQhost(link), PQport(link), arena, &variables);
        add_encryption_variables(link, arena, &variables);
    }

    int status = sandbox_prepare(run->command, &variables, arena, &spec, err);
    if (status == 0 && site->clock)
        status = command_watch_start(&watch, site->clock, &spec, arena, err);
    if (status == 0)
        status = site->has_relay ? relay_run(&route, run, &spec, arena, err)
                                 : run_directly(site, run, &spec, arena, err);
    if (status == 0)
        outcome->process.output = secret_erase(arena, outcome->process.output, site->password);
    outcome->escaped_clock = command_watch_end(&watch);
    site->relays--;
    return status;
}
