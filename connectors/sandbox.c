#include "connectors/sandbox.h"

#include "common/base/memory.h"
#include "common/base/secret.h"

/* A name may have two more letters, as postgresql and sqlite3 do. */
static bool names_private_sandbox(const char *where, const struct connector *connector)
{
    return connector->has_private_sandbox && text_starts(where, connector->name) && !strchr(where, ':') &&
           strlen(where) <= strlen(connector->name) + 2;
}

int sandbox_open(const char *where, const struct sandbox_options *options, struct sandbox **out,
                 struct error *err)
{
    const struct connector *connector;
    *out = NULL;
    for (const struct connector *const *each = connectors; *each; each++)
        if (names_private_sandbox(where, *each))
            return (*each)->open_sandbox(NULL, options, out, err);
    if (!connector_for(where))
        return FAIL(
            err, "A sandbox is sqlite, duckdb, postgres, files, or a postgresql://, trino:// or odbc: URL.",
            "\"%.*s\" is not a sandbox", (int)strcspn(where, ":=@ "), where);
    if (connector_require(where, &connector, err) != 0)
        return -1;
    if (connector->open_sandbox(where, options, out, err) == 0)
        return 0;
    secret_scrub(err, where);
    return -1;
}

void sandbox_close(struct sandbox *sandbox)
{
    if (!sandbox)
        return;
    sandbox->ops->close(sandbox);
    arena_free(&sandbox->arena);
    free(sandbox);
}

void *sandbox_new(size_t size, const struct sandbox_ops *ops, const struct dialect *dialect)
{
    struct sandbox *sandbox = memory_zeroed(1, size);
    sandbox->ops = ops;
    sandbox->dialect = dialect;
    return sandbox;
}

int sandbox_prepare(const struct sandbox_command *command, const struct strings *variables,
                    struct arena *arena, struct process_spec *out, struct error *err)
{
    /* Whatever the engine, libpq's variables must not lead to a real server. */
    static const char *const closed[] = {"PGHOST=/nonexistent", "PGPORT=5432", "PGUSER=lockstep",
                                         "PGDATABASE=lockstep", "PGSERVICE",   "PGHOSTADDR",
                                         "PGPASSWORD",          "PGTZ",        "LOCKSTEP_DB"};
    *out = command->process;
    out->environment = (struct strings){0};
    LIST_EACH (variable, &command->process.environment)
        LIST_ADD(arena, &out->environment, *variable);
    for (size_t i = 0; i < COUNT_OF(closed); i++)
        LIST_ADD(arena, &out->environment, closed[i]);
    LIST_EACH (variable, variables)
        LIST_ADD(arena, &out->environment, *variable);
    return command->prepare ? command->prepare(command->context, arena, &out->environment, err) : 0;
}

int sandbox_run_on_clock(const struct sandbox_command *command, const struct strings *variables,
                         const struct moved_clock *clock, struct arena *arena,
                         struct sandbox_outcome *outcome, struct error *err)
{
    struct process_spec spec;
    struct command_watch watch;
    if (sandbox_prepare(command, variables, arena, &spec, err) != 0 ||
        command_watch_start(&watch, clock, &spec, arena, err) != 0)
        return -1;
    int status = process_run(&spec, command->timeout, arena, &outcome->process, err);
    outcome->escaped_clock = command_watch_end(&watch);
    return status;
}
