#include "common/base/memory.h"
#include "common/os/file.h"
#include "common/os/interrupt.h"
#include "common/os/leftovers.h"
#include "connectors/connector.h"
#include "verifier/cli/terminal.h"
#include "verifier/project/search.h"

#include <unistd.h>

const struct command *const commands[] = {
    &diff_command,    &test_command,    &shadow_command,   &gate_command, &status_command,
    &history_command, &explain_command, &check_command,    &cost_command, &lint_command,
    &init_command,    &demo_command,    &generate_command, NULL};

static bool json_expected;
static pid_t process_at_work; /* 0 once the command has ended */

/* Nothing can be allocated here. Spools have no names, and servers die with us. */
static void report_and_exit(const char *message, const char *hint)
{
    static atomic_flag reported = ATOMIC_FLAG_INIT;
    char text[512];
    while (atomic_flag_test_and_set(&reported))
        pause();
    snprintf(text, sizeof text, "lockstep: error: %s\n  %s\n", message, hint);
    file_write_all(STDERR_FILENO, text, strlen(text));
    snprintf(text, sizeof text, "{\"format\": 1, \"verdict\": \"error\", \"error\": {\"message\": \"%s\"}}\n",
             message);
    if (json_expected)
        file_write_all(STDOUT_FILENO, text, strlen(text));
    leftovers_remove();
    _exit(EXIT_ERROR);
}

/* libpg_query calls exit(1) when it runs out of memory. No such status may pass for a verdict. */
static void refuse_early_exit(void)
{
    if (process_at_work == getpid())
        report_and_exit("a library ended the program", "See what it printed. It may have run out of memory.");
}

/* Jansson would otherwise leave out what it cannot allocate, and go on. */
static void *allocate_for_json(size_t size)
{
    return memory_resize(NULL, size, 1);
}

static void add_version(struct buffer *out)
{
    buffer_add_text(out, "lockstep " LOCKSTEP_VERSION "\nconnectors: csv");
    for (const struct connector *const *connector = connectors; *connector; connector++)
        if ((*connector)->connect)
            buffer_printf(out, ", %s", (*connector)->name);
    buffer_add_char(out, '\n');
}

static int find_command(struct invocation *invocation, const char *name, struct error *err)
{
    struct strings names = {0};
    for (const struct command *const *command = commands; *command; command++) {
        LIST_ADD(invocation->arena, &names, (*command)->name);
        if (text_same((*command)->name, name)) {
            invocation->command = *command;
            return 0;
        }
    }
    const char *nearest = text_nearest(name, &names);
    error_set(err, "`lockstep --help` lists the commands.", "there is no command %.*s",
              (int)strcspn(name, ":"), name);
    if (nearest)
        error_hint(err, "Did you mean `lockstep %s`?", nearest);
    return -1;
}

/* The input that --output would destroy, or NULL. */
static const char *input_at_output(const struct invocation *invocation)
{
    const char *path = invocation->output;
    if (!path)
        return NULL;
    /* No report is SQL or YAML, so such a file is likely part of a project. */
    if ((text_ends(path, ".sql") || path_is_yaml(path)) && file_exists(path))
        return path;
    return invocation_input_at(invocation, path);
}

/* Adds to `text` what is to be printed as it is, or starts the report. */
static int dispatch(struct invocation *invocation, char **arguments, struct buffer *text,
                    struct report *report, struct error *err)
{
    const char *first = arguments[0];
    bool help = text_same(first, "help") || text_same(first, "--help") || text_same(first, "-h");
    if (text_same(first, "--version") || text_same(first, "version") || text_same(first, "-V")) {
        add_version(text);
        return 0;
    }
    if (!first || (help && !arguments[1])) {
        help_for_program(text);
        return first ? 0 : FAIL(err, NULL, "no command was given");
    }
    if (find_command(invocation, arguments[help ? 1 : 0], err) != 0)
        return -1;
    int status = help ? 0 : invocation_parse(invocation, arguments + 1, err);
    json_expected = invocation->format == FORMAT_JSON && !invocation->output;
    if (help || option_text(invocation, "help")) {
        help_for_command(invocation->command, text);
        return 0;
    }
    LIST_EACH (operand, &invocation->operands)
        if (connector_for(*operand))
            invocation_note_database(invocation, *operand);
    const char *input = input_at_output(invocation);
    if (input) {
        invocation->output = NULL;
        return FAIL(err, "Choose another file for the report.",
                    "--output would overwrite %s, which is an input", input);
    }
    return status == 0 ? invocation->command->run(invocation, report, err) : -1;
}

/* Programs get the error in the format that they asked for, too. */
static void report_failure(struct invocation *invocation, const struct error *err)
{
    struct report report;
    struct error ignored;
    terminal_complain(err);
    if (!invocation->command || (invocation->format == FORMAT_TEXT && !invocation->output))
        return;
    report_of_error(&report, invocation->arena,
                    arena_printf(invocation->arena, "lockstep %s", invocation->command->name), err);
    terminal_deliver(invocation, &report, &ignored);
    report_free(&report);
}

int main(int count, char **arguments)
{
    struct arena arena = {0};
    struct discoveries discoveries = {0};
    struct invocation invocation = {.arena = &arena, .discoveries = &discoveries};
    struct report report = {0};
    struct buffer text = {0};
    struct error err;
    on_abandoning(report_and_exit);
    process_at_work = getpid();
    atexit(refuse_early_exit);
    json_set_alloc_funcs(allocate_for_json, free);
    connectors_start();
    interrupt_catch_signals();

    int status = dispatch(&invocation, arguments + (count > 0), &text, &report, &err);
    if (status != 0)
        file_write_all(STDERR_FILENO, text.data, text.size);
    else
        status = report.json ? terminal_deliver(&invocation, &report, &err) : terminal_print(&text, &err);
    if (status != 0)
        report_failure(&invocation, &err);
    enum exit_status exit_status = status == 0 ? report.status : EXIT_ERROR;
    report_free(&report);
    buffer_free(&text);
    arena_free(&discoveries.arena);
    arena_free(&arena);
    process_at_work = 0;
    return (int)exit_status;
}
