/* The process for a job that is an outside program. A test must never reach production, so every variable
 * that could lead there is pointed at the sandbox. */
#include "common/file.h"
#include "verifier/scenario/dbt.h"
#include "verifier/scenario/job.h"

#include <stdlib.h>
#include <unistd.h>

/* Shorter than this, a URL or a path could be part of any text. */
#define SHORTEST_URL 4

static const char *last_value(const struct strings *environment, const char *name)
{
    const char *value = NULL;
    LIST_EACH (variable, environment)
        if (text_starts(*variable, name) && (*variable)[strlen(name)] == '=')
            value = *variable + strlen(name) + 1;
    return value;
}

/* The URL without its scheme or options, which other tools spell in their own ways. */
static const char *core_of(struct arena *arena, const char *url)
{
    const char *start = strchr(url, ':') ? strchr(url, ':') + 1 : url;
    start += text_starts(start, "//") ? 2 : 0;
    return arena_copy(arena, start, text_mentions(start, "host=") ? strlen(start) : strcspn(start, "?"));
}

static bool leads_to(struct arena *arena, const char *text, const char *url)
{
    const char *core = url ? core_of(arena, url) : "";
    return strlen(core) >= SHORTEST_URL &&
           (strstr(text, url) || text_same(text, core) || (strstr(text, "://") && strstr(text, core)));
}

static int redirect_variables(void *context, struct arena *arena, struct strings *environment,
                              struct error *err)
{
    const struct project *project = ((const struct program *)context)->harness->project;
    const char *url = last_value(environment, "LOCKSTEP_URL"), *file = last_value(environment, "LOCKSTEP_DB");
    const char *live[] = {project->jobs[INCREMENTAL].database, project->jobs[REBUILD].database,
                          getenv("DATABASE_URL")};
    (void)err;
    LIST_ADD(arena, environment, arena_printf(arena, "DATABASE_URL=%s", url));
    for (char **variable = environ; *variable; variable++) {
        const char *value = strchr(*variable, '='),
                   *name = arena_copy(arena, *variable, strcspn(*variable, "="));
        for (size_t i = 0; value && i < COUNT_OF(live) && !last_value(environment, name); i++)
            if (leads_to(arena, value + 1, live[i]))
                LIST_ADD(arena, environment,
                         arena_printf(arena, "%s=%s", name, file && !strchr(value, ':') ? file : url));
    }
    /* A variable that `database` is made of, when it is not set here, may be given a default by the command.
     */
    for (enum side side = 0; side <= SIDES; side++) {
        const struct node *database =
            node_get(side == SIDES ? project->root : node_get(project->root, side_names[side]), "database");
        size_t size = database ? strlen(database->text) : 0;
        if (size && text_starts(database->text, "${") &&
            strchr(database->text, '}') == database->text + size - 1)
            LIST_ADD(arena, environment,
                     arena_printf(arena, "%.*s=%s", (int)strcspn(database->text + 2, ":}"),
                                  database->text + 2, url));
    }
    return 0;
}

struct sandbox_command job_command(struct program *program, struct arena *arena)
{
    const struct project *project = program->harness->project;
    const struct job_spec *job = &project->jobs[program->side];
    const char *parameter = project->jobs[INCREMENTAL].date_parameter;
    struct sandbox_command command = {.process.folder = project->folder,
                                      .timeout = job->timeout,
                                      .prepare = redirect_variables,
                                      .context = program};
    struct strings arguments = {0};
    if (job->command) {
        LIST_ADD(arena, &arguments, "/bin/sh");
        LIST_ADD(arena, &arguments, "-c");
        LIST_ADD(arena, &arguments, job->command);
    } else {
        dbt_arguments(program, arena, &arguments, &command.process.environment);
    }
    LIST_ADD(arena, &arguments, NULL);
    command.process.arguments = arguments.items;
    if (parameter && program->date) {
        char *own = arena_printf(arena, "LOCKSTEP_%s=%s", parameter, program->date);
        for (char *c = own; *c != '='; c++)
            *c = (char)(is_letter(*c) ? *c & ~0x20 : *c);
        LIST_ADD(arena, &command.process.environment, own);
        LIST_ADD(arena, &command.process.environment, arena_printf(arena, "LOCKSTEP_DS=%s", program->date));
    }
    return command;
}

int job_check_commands(const struct project *project, struct error *err)
{
    struct arena arena = {0};
    int status = 0;
    for (enum side side = 0; side < SIDES; side++) {
        const char *command = project->jobs[side].command;
        for (enum side other = 0; command && !strstr(command, ":-") && other < SIDES; other++)
            if (leads_to(&arena, command, project->jobs[other].database))
                status = FAIL(err, "Write $DATABASE_URL there instead: in a test that leads to the sandbox.",
                              "%s: %s.command names the live database, so it was not run", project->path,
                              side_names[side]);
    }
    arena_free(&arena);
    return status;
}
