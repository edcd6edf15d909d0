#include "connectors/postgres/cluster.h"

#include "common/base/text.h"
#include "common/os/clock.h"
#include "common/os/file.h"
#include "common/os/interrupt.h"

#include <libpq-fe.h>
#include <pwd.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#define START_TIMEOUT (120 * SECOND)

static bool holds_server(struct arena *arena, const char *folder)
{
    return access(path_join(arena, folder, "initdb"), X_OK) == 0 &&
           access(path_join(arena, folder, "postgres"), X_OK) == 0;
}

/* Debian keeps the server off the PATH, in a folder for each version. */
static const char *newest_on_debian(struct arena *arena)
{
    static const char debian[] = "/usr/lib/postgresql";
    struct strings versions = {0};
    const char *newest = NULL;
    long newest_version = 0;
    folder_list(arena, debian, &versions);
    LIST_EACH (version, &versions) {
        const char *folder = arena_printf(arena, "%s/%s/bin", debian, *version);
        if (strtol(*version, NULL, 10) > newest_version && holds_server(arena, folder)) {
            newest = folder;
            newest_version = strtol(*version, NULL, 10);
        }
    }
    return newest;
}

static const char *named_by_pg_config(struct arena *arena)
{
    const char *pg_config = process_find(arena, "pg_config");
    struct process_spec spec = {.arguments = (const char *[]){pg_config, "--bindir", NULL}};
    struct process_result result;
    struct error ignored;
    if (!pg_config || process_run(&spec, START_TIMEOUT, arena, &result, &ignored) != 0)
        return NULL;
    return holds_server(arena, result.output) ? result.output : NULL;
}

static const char *find_binaries(struct arena *arena)
{
    const char *chosen = getenv("LOCKSTEP_PG_BIN");
    if (chosen && *chosen)
        return holds_server(arena, chosen) ? path_absolute(arena, chosen) : NULL;
    const char *initdb = process_find(arena, "initdb");
    const char *on_path = initdb ? path_folder(arena, path_absolute(arena, initdb)) : NULL;
    if (on_path && holds_server(arena, on_path))
        return on_path;
    const char *packaged = newest_on_debian(arena);
    return packaged ? packaged : named_by_pg_config(arena);
}

/* The server refuses to run as root. */
static int choose_user(struct process_spec *spec, struct error *err)
{
    spec->user = geteuid();
    if (spec->user != 0)
        return 0;
    const struct passwd *account = getpwnam("postgres");
    if (!account && !(account = getpwnam("nobody")))
        return FAIL(err, "Run lockstep as another user.",
                    "PostgreSQL will not run as root, and there is no user postgres or nobody");
    spec->switch_user = true;
    spec->user = account->pw_uid;
    spec->group = account->pw_gid;
    return 0;
}

void url_add_escaped(struct buffer *url, const char *text)
{
    for (; *text; text++) {
        if (is_letter(*text) || is_digit(*text) || strchr("-._~/", *text))
            buffer_add_char(url, *text);
        else
            buffer_printf(url, "%%%02X", (unsigned char)*text);
    }
}

static int did_not_start(const char *program, const char *output, struct error *err)
{
    error_set(err, "Or use a server of your own, with --sandbox postgresql://….", "the sandbox's %s failed",
              program);
    error_detail(err, "%s", output);
    return -1;
}

static int await_server(struct process *server, const char *url, struct arena *arena, struct error *err)
{
    int64_t deadline = clock_elapsed() + START_TIMEOUT;
    while (PQping(url) != PQPING_OK) {
        if (interrupt_check(err) != 0)
            return -1;
        if (process_wait(server, 5) || clock_elapsed() > deadline)
            return did_not_start("PostgreSQL server", process_output(server, arena), err);
    }
    return 0;
}

static int run_program(const struct cluster *cluster, const char *name, const char *const *arguments,
                       struct arena *arena, struct error *err)
{
    struct process_spec spec = cluster->spec;
    struct process_result result;
    spec.arguments = arguments;
    if (process_run(&spec, START_TIMEOUT, arena, &result, err) != 0)
        return -1;
    if (result.status != 0 || result.timed_out)
        return did_not_start(name, result.output, err);
    return 0;
}

static int make_pristine_data(struct cluster *cluster, struct arena *arena, struct error *err)
{
    cluster->binaries = find_binaries(arena);
    if (!cluster->binaries)
        return FAIL(err,
                    "Install them (on Debian, the postgresql package), name their folder in LOCKSTEP_PG_BIN, "
                    "or use a server with --sandbox postgresql://….",
                    "the PostgreSQL server programs, initdb and postgres, were not found");
    struct process_spec *spec = &cluster->spec;
    if (choose_user(spec, err) != 0 || private_folder_make(&cluster->own_folder, arena, spec->user, err) != 0)
        return -1;
    cluster->folder = spec->folder = cluster->own_folder.path;
    cluster->pristine_data = path_join(arena, cluster->folder, "pristine");
    spec->orphan_signal = SIGQUIT;
    LIST_ADD(arena, &spec->environment, "LC_ALL=C");
    LIST_ADD(arena, &spec->environment, "TZ=UTC"); /* spares initdb a search of every zone */
    return run_program(cluster, "initdb",
                       (const char *[]){path_join(arena, cluster->binaries, "initdb"), "--pgdata",
                                        cluster->pristine_data, "--username=postgres", "--auth=trust",
                                        "--encoding=UTF8", "--no-locale", "--no-sync", "--wal-segsize=1",
                                        NULL},
                       arena, err);
}

/* Its folder goes with the first cluster's, should its own process be killed. */
static int make_sibling(struct cluster *cluster, const struct cluster *like, struct arena *arena,
                        struct error *err)
{
    static const char hint[] = "Set TMPDIR to a folder that you can write to.";
    char *folder = arena_printf(arena, "%s/XXXXXX", like->folder);
    *cluster = (struct cluster){
        .spec = like->spec, .binaries = like->binaries, .pristine_data = like->pristine_data};
    if (!mkdtemp(folder))
        return FAIL_SYSTEM(err, hint, "cannot make a folder in %s", like->folder);
    cluster->folder = cluster->spec.folder = folder;
    if (lchown(folder, cluster->spec.user, (gid_t)-1) != 0)
        return FAIL_SYSTEM(err, hint, "cannot set up a folder in %s", like->folder);
    return 0;
}

static int start_server(struct cluster *cluster, const char *data, struct arena *arena, struct error *err)
{
    struct process_spec spec = cluster->spec;
    spec.environment = (struct strings){0};
    LIST_EACH (variable, &cluster->spec.environment)
        LIST_ADD(arena, &spec.environment, *variable);
    moved_clock_add_variables(cluster->clock, arena, &spec.environment);
    /* Nothing here needs to survive a crash of the machine. */
    spec.arguments = (const char *[]){path_join(arena, cluster->binaries, "postgres"),
                                      "-D",
                                      data,
                                      "-k",
                                      cluster->folder,
                                      "-p",
                                      "5432",
                                      "--listen_addresses=",
                                      "--fsync=off",
                                      "--synchronous_commit=off",
                                      "--full_page_writes=off",
                                      "--wal_level=minimal",
                                      "--max_wal_senders=0",
                                      "--autovacuum=off",
                                      "--jit=off",
                                      "--shared_buffers=16MB",
                                      "--max_wal_size=64MB",
                                      "--min_wal_size=32MB",
                                      "--checkpoint_timeout=1d",
                                      "--dynamic_shared_memory_type=mmap",
                                      "--update_process_title=off",
                                      "--log_min_messages=fatal",
                                      NULL};
    struct buffer address = {0};
    buffer_add_text(&address,
                    "postgresql://postgres@/"
                    "postgres?port=5432&sslmode=disable&gssencmode=disable&target_session_attrs=any&host=");
    url_add_escaped(&address, cluster->folder);
    cluster->url = arena_take(arena, &address);
    if (process_start(&cluster->server, &spec, err) != 0)
        return -1;
    return await_server(&cluster->server, cluster->url, arena, err);
}

int cluster_start(struct cluster *cluster, const struct cluster *like, struct arena *arena, struct error *err)
{
    if ((like ? make_sibling(cluster, like, arena, err) : make_pristine_data(cluster, arena, err)) != 0)
        return -1;
    const char *data = path_join(arena, cluster->folder, "data");
    const char *const copy[] = {"/usr/bin/env", "cp", "-Rp", cluster->pristine_data, data, NULL};
    if (run_program(cluster, "copy of its data folder", copy, arena, err) != 0 ||
        moved_clock_open(cluster->folder, &cluster->clock, err) != 0)
        return -1;
    return start_server(cluster, data, arena, err);
}

void cluster_stop(struct cluster *cluster)
{
    process_stop(&cluster->server, SIGQUIT); /* at once, but giving back its shared memory */
    process_release(&cluster->server);
    moved_clock_close(cluster->clock);
    if (cluster->own_folder.path)
        private_folder_remove(&cluster->own_folder);
    else if (cluster->folder)
        folder_remove(cluster->folder);
}
