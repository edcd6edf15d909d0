/* The sender keeps its tables in a SQLite sandbox, which holds them to their constraints, and writes the
 * files from those. The job never sees that database. */
#include "connectors/files/sandbox.h"

#include "common/base/text.h"
#include "common/os/private_folder.h"
#include "connectors/sqlite/sqlite.h"

#include <stdlib.h>
#include <unistd.h>

struct files_sandbox {
    struct sandbox base;
    struct sandbox *tables;
    struct connection_ops connection_ops;
    struct private_folder folder;
    struct moved_clock *clock; /* the commands' */
    const char *timezone;
};

static struct files_sandbox *own(struct sandbox *base)
{
    return (struct files_sandbox *)base;
}

/* SQLite would store any number anywhere, but a reader of the files goes by the declared type. */
static void take_declared_limits(struct table_column *column)
{
    static const struct {
        const char *part;
        int digits;
    } integers[] = {{"tiny", 2},  {"small", 4},  {"int2", 4}, {"big", 18},
                    {"int8", 18}, {"int64", 18}, {"int", 9}};
    const char *size = strchr(column->type_name, '(');
    column->zoned = column->type == TYPE_TIMESTAMP && (text_mentions(column->type_name, "tz") ||
                                                       text_mentions(column->type_name, "with time zone"));
    if (column->type != TYPE_NUMBER)
        return;
    for (size_t i = 0; i < COUNT_OF(integers) && !column->whole_digits; i++)
        if (text_mentions(column->type_name, integers[i].part))
            column->whole_digits = integers[i].digits;
    if (size && (text_mentions(column->type_name, "dec") || text_mentions(column->type_name, "numeric"))) {
        column->scale = MAX_OF(column->scale, 0);
        column->whole_digits = (int)strtol(size + 1, NULL, 10) - column->scale;
    }
}

static int describe(struct connection *connection, const struct table_name *name, struct arena *arena,
                    struct table *out, struct error *err)
{
    int found = sqlite_describe(connection, name, arena, out, err);
    LIST_EACH (column, &out->columns)
        take_declared_limits(column);
    return found;
}

static int connect_slot(struct sandbox *base, enum sandbox_slot slot, enum connection_purpose purpose,
                        struct connection **out, struct error *err)
{
    struct files_sandbox *sandbox = own(base);
    if (sandbox->tables->ops->connect(sandbox->tables, slot, purpose, out, err) != 0)
        return -1;
    sandbox->connection_ops = *(*out)->ops;
    sandbox->connection_ops.describe = describe;
    (*out)->ops = &sandbox->connection_ops;
    return 0;
}

static int copy_slot(struct sandbox *base, enum sandbox_slot from, enum sandbox_slot to, struct error *err)
{
    return own(base)->tables->ops->copy(own(base)->tables, from, to, err);
}

static int run_command(struct sandbox *base, enum sandbox_slot slot, const struct sandbox_command *command,
                       struct arena *arena, struct sandbox_outcome *outcome, struct error *err)
{
    struct strings variables = {0};
    (void)slot;
    *outcome = (struct sandbox_outcome){.touched = true};
    LIST_ADD(arena, &variables, "LOCKSTEP_URL=files:"); /* what led to a live database now leads nowhere */
    LIST_ADD(arena, &variables, arena_printf(arena, "TZ=%s", own(base)->timezone));
    return sandbox_run_on_clock(command, &variables, own(base)->clock, arena, outcome, err);
}

static void set_clock(struct sandbox *base, int64_t instant)
{
    own(base)->tables->ops->set_clock(own(base)->tables, instant);
    moved_clock_set(own(base)->clock, instant);
}

static int64_t read_clock(struct sandbox *base)
{
    return moved_clock_read(own(base)->clock);
}

static void close_sandbox(struct sandbox *base)
{
    sandbox_close(own(base)->tables);
    moved_clock_close(own(base)->clock);
    private_folder_remove(&own(base)->folder);
}

int files_open_sandbox(const char *url, const struct sandbox_options *options, struct sandbox **out,
                       struct error *err)
{
    static const struct sandbox_ops ops = {.connect = connect_slot,
                                           .copy = copy_slot,
                                           .run_command = run_command,
                                           .set_clock = set_clock,
                                           .read_clock = read_clock,
                                           .close = close_sandbox};
    struct files_sandbox *sandbox = sandbox_new(sizeof *sandbox, &ops, &sqlite_dialect);
    struct sandbox *base = &sandbox->base;
    sandbox->timezone = arena_text(&base->arena, options->timezone);
    if (sqlite_open_sandbox(url, &(struct sandbox_options){options->timezone}, &sandbox->tables, err) != 0 ||
        private_folder_make(&sandbox->folder, &base->arena, geteuid(), err) != 0 ||
        moved_clock_open(sandbox->folder.path, &sandbox->clock, err) != 0) {
        sandbox_close(base);
        return -1;
    }
    base->engine = "files";
    base->in_process = base->moves_clock = base->has_siblings = true;
    base->commits_by_files = base->has_only_files = true;
    *out = base;
    return 0;
}
