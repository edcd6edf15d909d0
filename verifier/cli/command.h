/* Commands and their options, as tables. Parsing and help both come from them. */
#ifndef LOCKSTEP_CLI_COMMAND_H
#define LOCKSTEP_CLI_COMMAND_H

#include "verifier/report/render.h"

struct option {
    const char *name;
    char letter;
    const char *value; /* what to call it in the help; NULL for a switch */
    const char *help;
    const char *choices; /* for a shell to complete, with spaces between; or NULL */
};

struct option_group {
    const char *title;
    const struct option *options; /* ends with one that has no name */
};

struct given_option {
    const struct option *option;
    const char *value;
};

/* What a command finds out as it loads its projects. It outlives any one round of the command. */
struct discoveries {
    struct strings databases;
    struct strings spared; /* files that options name to be written, but that are part of a project */
    struct arena arena;
};

struct invocation {
    const struct command *command;
    struct arena *arena;
    struct strings operands;
    struct {
        LIST_FIELDS(struct given_option);
    } options;
    enum report_format format;
    const char *output; /* NULL: standard output */
    struct discoveries *discoveries;
};

struct command {
    const char *name, *summary;
    const char *usage, *examples, *description;
    const struct option_group *groups[10];
    /* On success, has started the report, or has printed all that it had to say and set only its status. */
    int (*run)(const struct invocation *invocation, struct report *report, struct error *err);
};

extern const struct command diff_command, test_command, shadow_command, gate_command, status_command,
    history_command, explain_command, check_command, cost_command, lint_command, init_command, demo_command,
    generate_command;
/* Ends with NULL. */
extern const struct command *const commands[];
extern const struct option_group output_options;
/* The same, with the formats that point at lines of files. */
extern const struct option_group annotating_output_options;

/* Reads the arguments after the command's name. On a mistake it still reads the rest, so that the error
 * can come in the format that was asked for. */
int invocation_parse(struct invocation *invocation, char **arguments, struct error *err);

/* For the head of the report. It keeps a copy without secrets. */
void invocation_note_database(const struct invocation *invocation, const char *url);

/* The input that writing to `path` would destroy, or NULL. */
const char *invocation_input_at(const struct invocation *invocation, const char *path);

/* The last value given, "" for a switch, or NULL. */
const char *option_text(const struct invocation *invocation, const char *name);
struct strings option_all(const struct invocation *invocation, const char *name);
/* Every value, each split at commas. */
struct strings option_list(const struct invocation *invocation, const char *name);
/* These leave *out alone if the option was not given. */
int option_count(const struct invocation *invocation, const char *name, uint64_t least, uint64_t *out,
                 struct error *err);
int option_size(const struct invocation *invocation, const char *name, size_t *out, struct error *err);
int option_duration(const struct invocation *invocation, const char *name, int64_t *out, struct error *err);
/* Fails if the option names a file to write that is an input, or the report. */
int option_check_output(const struct invocation *invocation, const char *name, struct error *err);
/* False for NULL, and for a file that has turned out to be part of a project. */
bool option_may_write(const struct invocation *invocation, const char *path);
int option_invalid(const struct invocation *invocation, const char *name, const char *wanted,
                   struct error *err);

#define PROGRAM_SUMMARY "check that an incremental job gives the same result as a full rebuild"

void help_for_program(struct buffer *out);
void help_for_command(const struct command *command, struct buffer *out);

#endif
