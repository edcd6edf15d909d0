/* A sandbox of SQLite databases, in this process and in a private folder. */
#include "common/os/private_folder.h"
#include "connectors/sqlite/command.h"
#include "connectors/sqlite/internal.h"

#include <unistd.h>

struct sqlite_sandbox {
    struct sandbox base;
    struct private_folder folder;
    struct moved_clock *clock;
    struct storage *storage;
    struct session_pool sessions;
    struct command_runner commands;
};

static struct sqlite_sandbox *own(struct sandbox *base)
{
    return (struct sqlite_sandbox *)base;
}

static int connect_slot(struct sandbox *base, enum sandbox_slot slot, enum connection_purpose purpose,
                        struct connection **out, struct error *err)
{
    return sqlite_connect_slot(&own(base)->sessions, slot, purpose, out, err);
}

static int copy_slot(struct sandbox *base, enum sandbox_slot from, enum sandbox_slot to, struct error *err)
{
    return storage_copy(own(base)->storage, from, to, err);
}

static int run_command(struct sandbox *base, enum sandbox_slot slot, const struct sandbox_command *command,
                       struct arena *arena, struct sandbox_outcome *outcome, struct error *err)
{
    return command_runner_run(&own(base)->commands, slot, command, arena, outcome, err);
}

static void set_clock(struct sandbox *base, int64_t instant)
{
    moved_clock_set(own(base)->clock, instant);
}

static int64_t read_clock(struct sandbox *base)
{
    return moved_clock_read(own(base)->clock);
}

static int install_probes(struct sandbox *base, struct probe_tally *tally, struct error *err)
{
    (void)err;
    own(base)->sessions.tally = tally;
    return 0;
}

static void close_sandbox(struct sandbox *base)
{
    struct sqlite_sandbox *sandbox = own(base);
    open_notifier_close(&sandbox->commands.notifier);
    session_pool_empty(&sandbox->sessions);
    storage_free(sandbox->storage);
    moved_clock_close(sandbox->clock);
    private_folder_remove(&sandbox->folder);
}

int sqlite_open_sandbox(const char *url, const struct sandbox_options *options, struct sandbox **out,
                        struct error *err)
{
    static const struct sandbox_ops ops = {.connect = connect_slot,
                                           .copy = copy_slot,
                                           .run_command = run_command,
                                           .set_clock = set_clock,
                                           .read_clock = read_clock,
                                           .install_probes = install_probes,
                                           .close = close_sandbox};
    if (url)
        return FAIL(err, "Write just `sqlite`, and lockstep makes a file of its own.",
                    "an existing SQLite file cannot be a sandbox");
    struct sqlite_sandbox *sandbox = sandbox_new(sizeof *sandbox, &ops, &sqlite_dialect);
    struct sandbox *base = &sandbox->base;
    if (private_folder_make(&sandbox->folder, &base->arena, geteuid(), err) != 0 ||
        moved_clock_open(sandbox->folder.path, &sandbox->clock, err) != 0) {
        sandbox_close(base);
        return -1;
    }
    sandbox->storage = storage_new(sandbox->folder.path, sandbox->clock);
    sandbox->sessions.storage = sandbox->commands.storage = sandbox->storage;
    sandbox->commands.clock = sandbox->clock;
    sandbox->commands.timezone = arena_text(&base->arena, options->timezone);
    clock_use_zone(options->timezone); /* SQLite's 'localtime' is that of the process */
    base->engine = arena_printf(&base->arena, "SQLite %s", sqlite3_libversion());
    base->probe_prefix = PROBE_PREFIX;
    base->in_process = base->cuts_commands = base->moves_clock = base->has_siblings = true;
    *out = base;
    return 0;
}
