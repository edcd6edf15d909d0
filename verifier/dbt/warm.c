#include "verifier/dbt/warm.h"

#include "common/base/random.h"
#include "common/base/text.h"
#include "common/os/clock.h"
#include "common/os/file.h"
#include "common/os/interrupt.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#define LARGEST_LAUNCHER (16 * KIB)
#define KILLED 137

/* As the build embeds them. */
extern const unsigned char dbt_server_source[], dbt_client_source[];
extern const size_t dbt_server_source_size, dbt_client_source_size;

/* An installer names the interpreter on the first line, or on the second if its path is long or has a space.
 */
const char *dbt_interpreter(const char *program, struct arena *arena)
{
    const char *text;
    struct error ignored;
    if (file_read_text(arena, program, LARGEST_LAUNCHER, &text, &ignored) != 0 || !text_starts(text, "#!") ||
        !strstr(text, "from dbt.cli.main import"))
        return NULL;
    struct strings words = command_words(arena, arena_copy(arena, text + 2, strcspn(text + 2, "\n")));
    const char *second = strstr(text, "\n'''exec' ");
    if (second)
        words = command_words(arena, arena_copy(arena, second + 10, strcspn(second + 10, "\n")));
    LIST_EACH (word, &words) {
        if (!text_starts(path_name(*word), "python"))
            continue;
        const char *path = **word == '/' ? *word : process_find(arena, *word);
        return path && access(path, X_OK) == 0 ? path : NULL;
    }
    return NULL;
}

static const char *own_file(const struct dbt_runner *runner, const char *name, struct arena *arena)
{
    return path_join(arena, runner->folder, name);
}

int dbt_runner_prepare(const struct dbt_runner *runner, struct arena *arena, struct process_spec *out,
                       struct error *err)
{
    const char *server = own_file(runner, "server.py", arena);
    const char *arguments[] = {runner->interpreter, server, own_file(runner, "socket", arena),
                               runner->templates, NULL};
    *out = (struct process_spec){.arguments = arena_copy(arena, (void *)arguments, sizeof arguments)};
    dbt_add_variables(arena, &out->environment);
    if (folder_make(runner->templates, err) != 0 ||
        file_write(server, dbt_server_source, dbt_server_source_size, err) != 0)
        return -1;
    return file_write(own_file(runner, "client.py", arena), dbt_client_source, dbt_client_source_size, err);
}

int dbt_runner_start(struct dbt_runner *runner, const struct process_spec *spec, int64_t timeout,
                     struct error *err)
{
    struct arena arena = {0};
    const char *socket = own_file(runner, "socket", &arena);
    int64_t deadline = clock_elapsed() + timeout;
    unlink(socket);
    int status = process_start(&runner->server, spec, err);
    while (status == 0 && !file_exists(socket)) {
        status = interrupt_check(err);
        if (status == 0 && (process_wait(&runner->server, 10) || clock_elapsed() > deadline)) {
            const char *output = process_output(&runner->server, &arena), *last = strrchr(output, '\n');
            error_set(err, NULL, "%s", last ? last + 1 : output);
            status = 1;
        }
    }
    if (status != 0)
        dbt_runner_stop(runner);
    arena_free(&arena);
    return status;
}

void dbt_runner_stop(struct dbt_runner *runner)
{
    process_release(&runner->server);
}

static void add_option(struct arena *arena, struct strings *arguments, const char *name, const char *value)
{
    if (value)
        LIST_ADD(arena, arguments, arena_printf(arena, "--%s=%s", name, value));
}

struct strings dbt_runner_client(const struct dbt_runner *runner, struct dbt_request *request,
                                 struct arena *arena)
{
    const char *const start[] = {runner->interpreter, "-IS", own_file(runner, "client.py", arena),
                                 own_file(runner, "socket", arena)};
    struct strings arguments = {0};
    for (size_t i = 0; i < COUNT_OF(start); i++)
        LIST_ADD(arena, &arguments, start[i]);
    request->report = own_file(runner, arena_printf(arena, "report-%" PRIx64, random_fresh_seed()), arena);
    add_option(arena, &arguments, "report", request->report);
    add_option(arena, &arguments, "day", request->day);
    add_option(arena, &arguments, "busy-hours", request->busy_hours);
    add_option(arena, &arguments, "cut-after", arena_printf(arena, "%zu", request->cut_after));
    if (request->redirects)
        LIST_ADD(arena, &arguments, "--redirect");
    LIST_EACH (id, &request->joinable)
        add_option(arena, &arguments, "joinable", *id);
    LIST_EACH (word, &request->command)
        add_option(arena, &arguments, "command", *word);
    LIST_EACH (word, &request->settings)
        add_option(arena, &arguments, "setting", *word);
    return arguments;
}

bool dbt_runner_reply(const struct dbt_request *request, struct arena *arena, struct dbt_reply *out)
{
    const char *text;
    char *rest;
    struct error ignored;
    bool is_there = file_read_text(arena, request->report, MIB, &text, &ignored) == 0 && is_digit(*text);
    unlink(request->report);
    if (!is_there)
        return false;
    out->status = (int)strtol(text, &rest, 10);
    out->commits = strtoul(rest, &rest, 10);
    out->statements = strtoul(rest, &rest, 10);
    out->node = rest + (*rest == ' ');
    out->was_cut = out->status == KILLED;
    return true;
}
