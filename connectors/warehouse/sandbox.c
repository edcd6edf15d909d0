#include "common/base/secret.h"
#include "common/base/text.h"
#include "common/os/interrupt.h"
#include "connectors/scratch_name.h"
#include "connectors/warehouse/internal.h"

/* With the run's id and the names that follow, that keeps within 64 characters. */
#define LONGEST_PREFIX 24

static struct warehouse *own(struct sandbox *base)
{
    return (struct warehouse *)base;
}

static int clear(struct sandbox *base, enum sandbox_slot slot, struct error *err)
{
    return warehouse_send_heartbeat(own(base), err) == 0
               ? warehouse_renew(own(base), &own(base)->slots[slot], err)
               : -1;
}

static int check_statement(struct sandbox *base, const char *sql, struct error *err)
{
    struct arena arena = {0};
    struct statement_footprint footprint;
    int status = guard_check(&own(base)->rules, sql, &arena, &footprint, err);
    arena_free(&arena);
    return status;
}

static int run_command(struct sandbox *base, enum sandbox_slot number, const struct sandbox_command *command,
                       struct arena *arena, struct sandbox_outcome *outcome, struct error *err)
{
    struct warehouse *warehouse = own(base);
    const struct warehouse_site *site = &warehouse->site;
    struct scratch_slot *slot = &warehouse->slots[number];
    struct strings variables = {0};
    struct process_spec spec;
    *outcome = (struct sandbox_outcome){0};
    LIST_ADD(arena, &variables, arena_printf(arena, "LOCKSTEP_SCHEMA=%s", slot->schema));
    LIST_ADD(arena, &variables,
             arena_printf(arena, "LOCKSTEP_URL=%s",
                          site->engine->url_in(site->engine, arena, site->url, slot->schema)));
    slot->may_have_others = true;
    int status = sandbox_prepare(command, &variables, arena, &spec, err);
    if (status == 0)
        status = process_run(&spec, command->timeout, arena, &outcome->process, err);
    if (status == 0)
        outcome->process.output = secret_scrub_text(arena, outcome->process.output, site->url);
    warehouse_forget(warehouse, slot);
    return status;
}

static void close_sandbox(struct sandbox *base)
{
    struct warehouse *warehouse = own(base);
    struct error ignored; /* the mark stays, so the next run drops what is left */
    interrupt_hold(true);
    if (warehouse->is_marked)
        warehouse_drop_run(warehouse, warehouse->run, &ignored);
    connection_close(warehouse->site.admin);
    interrupt_hold(false);
    for (size_t i = 0; i < SLOT_COUNT; i++)
        arena_free(&warehouse->slots[i].arena);
    pthread_mutex_destroy(&warehouse->lock);
}

static int check_prefix(const char *prefix, struct error *err)
{
    size_t size = strspn(prefix, "abcdefghijklmnopqrstuvwxyz0123456789_");
    if (is_letter(*prefix) && !prefix[size] && size <= LONGEST_PREFIX)
        return 0;
    return FAIL(err, "Write up to 24 small letters, digits and underscores, as in sandbox_schema: lockstep.",
                "\"%s\" cannot start the name of a schema", prefix);
}

static int start(struct warehouse *warehouse, struct error *err)
{
    struct arena *arena = &warehouse->base.arena;
    if (check_prefix(warehouse->options.schema, err) != 0 || warehouse_claim(warehouse, err) != 0)
        return -1;
    warehouse->slots[SLOT_WORK].schema = arena_printf(arena, "%s_job", warehouse->run);
    warehouse->slots[SLOT_REBUILD].schema = arena_printf(arena, "%s_rebuild", warehouse->run);
    return 0;
}

int warehouse_open(const struct warehouse_site *site, const struct sandbox_options *options,
                   struct sandbox **out, struct error *err)
{
    static const struct sandbox_ops ops = {.connect = warehouse_connect,
                                           .clear = clear,
                                           .check_statement = check_statement,
                                           .run_command = run_command,
                                           .close = close_sandbox};
    struct warehouse *warehouse = sandbox_new(sizeof *warehouse, &ops, NULL);
    struct sandbox *base = &warehouse->base;
    pthread_mutex_init(&warehouse->lock, NULL);
    warehouse->site = *site;
    warehouse->options = *options;
    warehouse->dialect = *site->admin->dialect;
    if (!warehouse->dialect.begin)
        warehouse->dialect.begin = "BEGIN";
    warehouse->rules = (struct guard_rules){&warehouse->dialect, site->engine->has_transactions,
                                            site->engine->writes_spread, options->allows_routines};
    base->dialect = &warehouse->dialect;
    base->engine = arena_text(&base->arena, site->name);
    base->catalog = site->catalog;
    base->is_warehouse = base->blind_to_commands = true;
    int status = start(warehouse, err);
    if (status != 0)
        sandbox_close(base);
    *out = status == 0 ? base : NULL;
    return status;
}
