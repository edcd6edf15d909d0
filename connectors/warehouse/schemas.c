/* Making and dropping the scratch schemas. A run's first schema holds only its mark: a table that says which
 * process owns it. Nothing is dropped unless its name starts with that of a schema so marked. */
#include "common/base/random.h"
#include "common/base/text.h"
#include "common/os/clock.h"
#include "common/os/process.h"
#include "connectors/warehouse/internal.h"

#include <inttypes.h>

#define MARK "lockstep_run"
#define ID_DIGITS 12
/* A run on another machine cannot be seen to end, so each says from time to time that it lives. */
#define HEARTBEAT_INTERVAL HOUR
#define HEARTBEAT_TIMEOUT DAY

static int execute(struct warehouse *warehouse, const char *sql, struct error *err)
{
    warehouse->base.statements++;
    warehouse->site.admin->deadline = clock_elapsed() + 10 * MINUTE;
    return connection_execute(warehouse->site.admin, sql, err);
}

static int fetch(struct warehouse *warehouse, const char *sql, struct arena *arena, struct rows *out,
                 struct error *err)
{
    warehouse->base.statements++;
    warehouse->site.admin->deadline = clock_elapsed() + 10 * MINUTE;
    return connection_fetch(warehouse->site.admin, sql, arena, out, err);
}

int warehouse_list_schemas(struct warehouse *warehouse, const char *name, struct arena *arena,
                           struct strings *out, struct error *err)
{
    struct rows rows;
    size_t size = strlen(name);
    if (fetch(warehouse, warehouse->site.engine->list_schemas, arena, &rows, err) != 0)
        return -1;
    for (size_t i = 0; i < rows.count; i++) {
        const char *schema = rows_text(&rows, i, 0);
        if (schema && strncasecmp(schema, name, size) == 0 && (!schema[size] || schema[size] == '_'))
            LIST_ADD(arena, out, schema);
    }
    return 0;
}

static int drop(struct warehouse *warehouse, const char *schema, struct arena *arena, struct error *err)
{
    const char *quoted = sql_quote_name(arena, &warehouse->dialect, schema);
    return execute(warehouse, text_fill(arena, warehouse->site.engine->drop_schema, quoted), err);
}

/* The schema of that very name goes last, so that a mark outlasts all that it marks. */
int warehouse_drop_run(struct warehouse *warehouse, const char *run, struct error *err)
{
    struct arena arena = {0};
    struct strings schemas = {0};
    const char *first = NULL;
    int status = warehouse_list_schemas(warehouse, run, &arena, &schemas, err);
    LIST_EACH (schema, &schemas) {
        if (text_same_name(*schema, run))
            first = *schema;
        else if (status == 0)
            status = drop(warehouse, *schema, &arena, err);
    }
    if (status == 0 && first)
        status = drop(warehouse, first, &arena, err);
    arena_free(&arena);
    return status;
}

int warehouse_renew(struct warehouse *warehouse, struct scratch_slot *slot, struct error *err)
{
    struct arena arena = {0};
    int status = 0;
    warehouse_forget(warehouse, slot);
    if (slot->may_have_others)
        status = warehouse_drop_run(warehouse, slot->schema, err);
    else if (slot->is_made)
        status =
            execute(warehouse, text_fill(&arena, warehouse->site.engine->drop_schema, slot->schema), err);
    if (status == 0)
        status = execute(warehouse, arena_printf(&arena, "CREATE SCHEMA %s", slot->schema), err);
    slot->is_made = status == 0;
    slot->may_have_others = status != 0;
    arena_free(&arena);
    return status;
}

static const char *heartbeat_row(struct warehouse *warehouse)
{
    struct arena *arena = &warehouse->base.arena;
    warehouse->last_heartbeat = clock_now();
    return arena_printf(arena, "SELECT %s AS run_owner, %" PRId64 " AS seen_at",
                        sql_quote_string(arena, &warehouse->dialect, process_own_name(arena)),
                        warehouse->last_heartbeat);
}

int warehouse_send_heartbeat(struct warehouse *warehouse, struct error *err)
{
    if (clock_now() - warehouse->last_heartbeat < HEARTBEAT_INTERVAL)
        return 0;
    return execute(warehouse,
                   arena_printf(&warehouse->base.arena, "INSERT INTO %s." MARK " %s", warehouse->run,
                                heartbeat_row(warehouse)),
                   err);
}

static bool is_named_as_run(const struct warehouse *warehouse, const char *schema)
{
    const char *id = schema + strlen(warehouse->options.schema);
    return strlen(id) == 1 + ID_DIGITS && strspn(id + 1, "0123456789abcdefABCDEF") == ID_DIGITS;
}

/* One without a mark that can be read is not known to be Lockstep's at all. */
static bool is_dead_run(struct warehouse *warehouse, const char *schema, struct arena *arena)
{
    struct rows marks;
    struct error unmarked;
    int64_t last_seen = 0;
    if (!is_named_as_run(warehouse, schema) ||
        fetch(warehouse, arena_printf(arena, "SELECT run_owner, seen_at FROM %s." MARK, schema), arena,
              &marks, &unmarked) != 0)
        return false;
    for (size_t i = 0; i < marks.count; i++)
        last_seen = MAX_OF(last_seen, rows_integer(&marks, i, 1));
    if (!last_seen || !rows_text(&marks, 0, 0))
        return false;
    enum process_standing owner = process_standing_of(rows_text(&marks, 0, 0));
    return owner == PROCESS_GONE ||
           (owner == PROCESS_ELSEWHERE && clock_now() - last_seen > HEARTBEAT_TIMEOUT);
}

int warehouse_claim(struct warehouse *warehouse, struct error *err)
{
    struct arena *arena = &warehouse->base.arena;
    struct strings schemas = {0};
    struct error ignored; /* another run may be dropping it too, or another user may own it */
    if (warehouse_list_schemas(warehouse, warehouse->options.schema, arena, &schemas, err) != 0)
        return -1;
    LIST_EACH (schema, &schemas)
        if (is_dead_run(warehouse, *schema, arena))
            warehouse_drop_run(warehouse, *schema, &ignored);
    warehouse->run = arena_printf(arena, "%s_%0*" PRIx64, warehouse->options.schema, ID_DIGITS,
                                  random_fresh_seed() >> (64 - 4 * ID_DIGITS));
    if (execute(warehouse, arena_printf(arena, "CREATE SCHEMA %s", warehouse->run), err) != 0) {
        error_hint(err, "Its role must be able to make schemas whose names start with %s_.",
                   warehouse->options.schema);
        return -1;
    }
    warehouse->is_marked = true;
    return execute(
        warehouse,
        arena_printf(arena, "CREATE TABLE %s." MARK " AS %s", warehouse->run, heartbeat_row(warehouse)), err);
}
