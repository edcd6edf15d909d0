#include "verifier/cli/command.h"

#define HELP_COLUMN ((size_t)26)

static void add_indented(struct buffer *out, const char *lines)
{
    while (*lines) {
        size_t size = strcspn(lines, "\n");
        buffer_printf(out, "  %.*s\n", (int)size, lines);
        lines += size + (lines[size] == '\n');
    }
}

void help_for_program(struct buffer *out)
{
    buffer_add_text(out,
                    "Lockstep checks that an incremental job gives the same result as a full rebuild.\n\n"
                    "Examples:\n  lockstep demo\n  lockstep diff incremental.csv rebuild.csv -k id\n\n"
                    "Usage:\n  lockstep COMMAND [OPTIONS]\n\nCommands:\n");
    for (const struct command *const *command = commands; *command; command++)
        buffer_printf(out, "  %-9s %s\n", (*command)->name, (*command)->summary);
    buffer_add_text(
        out,
        "\nExit status: 0 equal or passed, 1 different or failed, 2 error, 3 inconclusive.\n"
        "`lockstep COMMAND --help` has the options of each; `lockstep --version` lists the connectors.\n");
}

void help_for_command(const struct command *command, struct buffer *out)
{
    buffer_add_text(out, "Examples:\n");
    add_indented(out, command->examples);
    buffer_add_text(out, "\nUsage:\n");
    add_indented(out, command->usage);
    buffer_printf(out, "\n%s\n", command->description);
    for (const struct option_group *const *group = command->groups; *group; group++) {
        buffer_printf(out, "\n%s:\n", (*group)->title);
        for (const struct option *option = (*group)->options; option->name; option++) {
            size_t start = out->size;
            buffer_add_text(out, "  ");
            if (option->letter)
                buffer_printf(out, "-%c, ", option->letter);
            buffer_printf(out, "--%s %s", option->name, option->value ? option->value : "");
            buffer_repeat(out, ' ', HELP_COLUMN - MIN_OF(out->size - start, HELP_COLUMN - 1));
            buffer_printf(out, "%s\n", option->help);
        }
    }
}
