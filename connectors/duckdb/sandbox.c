/* A sandbox of DuckDB files in a private folder. Each slot has an engine of its own, so that its catalog
 * shows no other, and its file is attached only while this process needs it. */
#include "common/base/text.h"
#include "common/os/file.h"
#include "common/os/open_notice.h"
#include "common/values/datetime.h"
#include "connectors/duckdb/internal.h"

#include <unistd.h>

/* Of the file too, since programs name a database after its file. */
#define DATABASE_NAME "sandbox"

struct slot {
    const char *folder, *path, *log_path;
    struct session *admin; /* attaches and detaches; NULL until the slot is first used */
    bool is_attached;
};

struct duck_sandbox {
    struct sandbox base;
    struct private_folder folder;
    struct moved_clock *clock;
    const char *timezone, *project_folder;
    struct probe_tally *tally;
    struct slot slots[SLOT_COUNT];
    struct slot rebuild_template; /* the fresh one without foreign keys */
    bool has_rebuild_template;
    pthread_mutex_t lock; /* for the slots, since overlapping runs connect from two threads */
    struct open_notifier notifier;
};

static struct duck_sandbox *own(struct sandbox *base)
{
    return (struct duck_sandbox *)base;
}

static int run_with(struct session *session, const char *template, const char *text, struct error *err)
{
    struct arena arena = {0};
    int status = statement_run(
        session, text_fill(&arena, template, sql_quote_string(&arena, &duck_dialect, text)), err);
    arena_free(&arena);
    return status;
}

/* What a slot holds is mostly thrown away, so it is written out only when asked. */
static int start_engine(struct duck_sandbox *sandbox, struct slot *slot, struct error *err)
{
    struct instance *instance;
    if (instance_open_in(slot->folder, &instance, err) != 0 ||
        session_open(instance, PURPOSE_LOAD, &slot->admin, err) != 0)
        return -1;
    slot->admin->clock = sandbox->clock;
    if (run_with(slot->admin, "SET GLOBAL TimeZone = @; PRAGMA disable_checkpoint_on_shutdown",
                 sandbox->timezone, err) != 0)
        return -1;
    return sandbox->tally ? duck_add_probes(slot->admin, sandbox->tally, err) : 0;
}

/* The smallest blocks make the smallest file to copy. */
static int attach(struct duck_sandbox *sandbox, struct slot *slot, struct error *err)
{
    if (slot->is_attached)
        return 0;
    const char *template = file_exists(slot->path) ? "ATTACH @ AS " DATABASE_NAME
                                                   : "ATTACH @ AS " DATABASE_NAME " (BLOCK_SIZE 16384)";
    if ((!slot->admin && start_engine(sandbox, slot, err) != 0) ||
        run_with(slot->admin, template, slot->path, err) != 0)
        return -1;
    slot->is_attached = true;
    return 0;
}

enum contents { DISCARD, KEEP };

static int detach(struct slot *slot, enum contents contents, struct error *err)
{
    if (!slot->is_attached)
        return 0;
    if ((contents == KEEP && statement_run(slot->admin, "CHECKPOINT " DATABASE_NAME, err) != 0) ||
        statement_run(slot->admin, "DETACH " DATABASE_NAME, err) != 0)
        return -1;
    slot->is_attached = false;
    return 0;
}

static int open_session(struct duck_sandbox *sandbox, struct slot *slot, enum connection_purpose purpose,
                        struct session **out, struct error *err)
{
    pthread_mutex_lock(&sandbox->lock);
    int status = attach(sandbox, slot, err);
    pthread_mutex_unlock(&sandbox->lock);
    if (status != 0 || session_open(instance_hold(slot->admin->instance), purpose, out, err) != 0)
        return -1;
    (*out)->clock = sandbox->clock;
    (*out)->base.database = slot->path;
    if (run_with(*out, "USE " DATABASE_NAME "; SET file_search_path = @", sandbox->project_folder, err) == 0)
        return 0;
    connection_close(&(*out)->base);
    return -1;
}

static int connect_slot(struct sandbox *base, enum sandbox_slot slot, enum connection_purpose purpose,
                        struct connection **out, struct error *err)
{
    struct session *session;
    *out = NULL;
    if (open_session(own(base), &own(base)->slots[slot], purpose, &session, err) != 0)
        return -1;
    *out = &session->base;
    return 0;
}

static int copy_file(struct slot *from, struct slot *to, struct error *err)
{
    if (detach(from, KEEP, err) != 0 || detach(to, DISCARD, err) != 0)
        return -1;
    unlink(to->path);
    unlink(to->log_path);
    if (file_copy_new(from->path, to->path) != 0 ||
        (file_exists(from->log_path) && file_copy_new(from->log_path, to->log_path) != 0))
        return FAIL_SYSTEM(err, "Set TMPDIR to a folder with room.", "cannot copy the sandbox's database");
    return 0;
}

static int make_rebuild_template(struct duck_sandbox *sandbox, struct error *err)
{
    struct session *session;
    if (copy_file(&sandbox->slots[SLOT_FRESH], &sandbox->rebuild_template, err) != 0 ||
        open_session(sandbox, &sandbox->rebuild_template, PURPOSE_LOAD, &session, err) != 0)
        return -1;
    sandbox->has_rebuild_template = duck_drop_foreign_keys(session, err) == 0;
    connection_close(&session->base);
    return sandbox->has_rebuild_template ? 0 : -1;
}

static int copy_slot(struct sandbox *base, enum sandbox_slot from, enum sandbox_slot to, struct error *err)
{
    struct duck_sandbox *sandbox = own(base);
    struct slot *source = &sandbox->slots[from];
    if (!file_exists(source->path) && attach(sandbox, source, err) != 0)
        return -1;
    if (from != SLOT_FRESH || to != SLOT_REBUILD)
        return copy_file(source, &sandbox->slots[to], err);
    if (!sandbox->has_rebuild_template && make_rebuild_template(sandbox, err) != 0)
        return -1;
    return copy_file(&sandbox->rebuild_template, &sandbox->slots[to], err);
}

/* An open file would lock the command out. */
static int run_command(struct sandbox *base, enum sandbox_slot number, const struct sandbox_command *command,
                       struct arena *arena, struct sandbox_outcome *outcome, struct error *err)
{
    struct duck_sandbox *sandbox = own(base);
    struct slot *slot = &sandbox->slots[number];
    struct strings variables = {0};
    *outcome = (struct sandbox_outcome){0};
    LIST_ADD(arena, &variables, arena_printf(arena, "LOCKSTEP_DB=%s", slot->path));
    LIST_ADD(arena, &variables, arena_printf(arena, "LOCKSTEP_URL=duckdb:%s", slot->path));
    LIST_ADD(arena, &variables, arena_printf(arena, "TZ=%s", sandbox->timezone));
    if (detach(slot, KEEP, err) != 0)
        return -1;
    struct open_notice notice = open_notice_start(&sandbox->notifier, slot->path);
    int status = sandbox_run_on_clock(command, &variables, sandbox->clock, arena, outcome, err);
    outcome->touched = open_notice_end(&sandbox->notifier, notice) || notice.watch < 0;
    return status;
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
    struct duck_sandbox *sandbox = own(base);
    sandbox->tally = tally;
    for (struct slot *slot = sandbox->slots; slot < sandbox->slots + SLOT_COUNT; slot++)
        if (slot->admin && duck_add_probes(slot->admin, tally, err) != 0)
            return -1;
    return 0;
}

static void stop_engine(struct slot *slot)
{
    if (slot->admin)
        connection_close(&slot->admin->base);
}

static void close_sandbox(struct sandbox *base)
{
    struct duck_sandbox *sandbox = own(base);
    for (size_t i = 0; i < SLOT_COUNT; i++)
        stop_engine(&sandbox->slots[i]);
    stop_engine(&sandbox->rebuild_template);
    open_notifier_close(&sandbox->notifier);
    moved_clock_close(sandbox->clock);
    private_folder_remove(&sandbox->folder);
}

static int make_slot(struct duck_sandbox *sandbox, const char *name, struct slot *out, struct error *err)
{
    struct arena *arena = &sandbox->base.arena;
    out->folder = path_join(arena, sandbox->folder.path, name);
    out->path = path_join(arena, out->folder, DATABASE_NAME ".duckdb");
    out->log_path = arena_printf(arena, "%s.wal", out->path);
    return folder_make(out->folder, err);
}

/* A library that holds its own copy of the C++ runtime would read the real clock. */
static int try_clock(struct duck_sandbox *sandbox, struct error *err)
{
    struct slot *slot = &sandbox->slots[SLOT_WORK];
    struct rows rows;
    moved_clock_set(sandbox->clock, clock_now() + 10 * DAY);
    if (start_engine(sandbox, slot, err) != 0 ||
        connection_fetch(&slot->admin->base, "SELECT epoch_us(now())", &sandbox->base.arena, &rows, err) != 0)
        return -1;
    sandbox->base.moves_clock = rows_integer(&rows, 0, 0) > clock_now() + DAY;
    moved_clock_set(sandbox->clock, clock_now());
    return 0;
}

static int start(struct duck_sandbox *sandbox, struct error *err)
{
    static const char *const names[SLOT_COUNT] = {"fresh", "work", "rebuild"};
    if (duck_load(err) != 0 ||
        private_folder_make(&sandbox->folder, &sandbox->base.arena, geteuid(), err) != 0 ||
        moved_clock_open(sandbox->folder.path, &sandbox->clock, err) != 0)
        return -1;
    for (size_t i = 0; i < SLOT_COUNT; i++)
        if (make_slot(sandbox, names[i], &sandbox->slots[i], err) != 0)
            return -1;
    if (make_slot(sandbox, "template", &sandbox->rebuild_template, err) != 0)
        return -1;
    return try_clock(sandbox, err);
}

int duck_open_sandbox(const char *url, const struct sandbox_options *options, struct sandbox **out,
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
        return FAIL(err, "Write just `duckdb`, and lockstep makes a file of its own.",
                    "an existing DuckDB file cannot be a sandbox");
    struct duck_sandbox *sandbox = sandbox_new(sizeof *sandbox, &ops, &duck_dialect);
    struct sandbox *base = &sandbox->base;
    pthread_mutex_init(&sandbox->lock, NULL);
    sandbox->timezone = arena_text(&base->arena, options->timezone);
    sandbox->project_folder = path_absolute(&base->arena, options->folder ? options->folder : ".");
    if (start(sandbox, err) != 0) {
        sandbox_close(base);
        return -1;
    }
    base->engine = arena_printf(&base->arena, "DuckDB %s", duck.library_version() + 1); /* past the v */
    base->probe_prefix = PROBE_PREFIX;
    base->clock = sandbox->clock;
    base->traced_folder = sandbox->slots[SLOT_WORK].folder;
    base->commits_by_files = base->concurrent_writes = base->has_siblings = true;
    *out = base;
    return 0;
}
