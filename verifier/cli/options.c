#include "verifier/cli/command.h"

#include "common/base/secret.h"
#include "common/os/file.h"
#include "connectors/connector.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

const struct option_group output_options = {
    "Output", (const struct option[]){
                  {"format", 0, "FORMAT", "text (the default), json, markdown, junit or html",
                   "text json markdown junit html"},
                  {"output", 'o', "FILE", "write the report to a file"},
                  {"quiet", 'q', NULL, "show no progress"},
                  {"help", 'h', NULL, "show this help"},
                  {0},
              }};

const struct option_group annotating_output_options = {
    "Output", (const struct option[]){
                  {"format", 0, "FORMAT", "text (the default), json, markdown, junit, html, sarif or github",
                   "text json markdown junit html sarif github"},
                  {"output", 'o', "FILE", "write the report to a file"},
                  {"quiet", 'q', NULL, "show no progress"},
                  {"help", 'h', NULL, "show this help"},
                  {0},
              }};

static const struct option *find_option(const struct command *command, const char *name, size_t size,
                                        bool is_long)
{
    for (const struct option_group *const *group = command->groups; *group; group++)
        for (const struct option *option = (*group)->options; option->name; option++)
            if (is_long ? strlen(option->name) == size && strncmp(option->name, name, size) == 0
                        : option->letter == *name)
                return option;
    return NULL;
}

static int unknown_option(const struct invocation *invocation, const char *argument, struct error *err)
{
    struct strings names = {0};
    for (const struct option_group *const *group = invocation->command->groups; *group; group++)
        for (const struct option *option = (*group)->options; option->name; option++)
            LIST_ADD(invocation->arena, &names, option->name);
    const char *typed = arena_copy(invocation->arena, argument, strcspn(argument, "="));
    const char *nearest = text_nearest(typed + strspn(typed, "-"), &names);
    error_set(err, NULL, "%s has no option %s", invocation->command->name, typed);
    if (nearest)
        error_hint(err, "Did you mean --%s?", nearest);
    else
        error_hint(err, "`lockstep %s --help` lists them.", invocation->command->name);
    return -1;
}

/* Reads the option at **at, and moves on if its value is the next argument. */
static int take_option(struct invocation *invocation, char ***at, struct error *err)
{
    const char *argument = **at;
    bool is_long = argument[1] == '-';
    const char *name = argument + 1 + is_long;
    size_t size = is_long ? strcspn(name, "=") : 1;
    const char *value = name[size] ? name + size + (name[size] == '=') : NULL;
    const struct option *option = find_option(invocation->command, name, size, is_long);
    if (!option ||
        (!is_long && strlen(name) > 1 && find_option(invocation->command, name, strcspn(name, "="), true)))
        return unknown_option(invocation, argument, err);
    if (!option->value && value)
        return FAIL(err, "Give it alone.", "--%s takes no value", option->name);
    if (option->value && !value && !(*at)[1])
        return FAIL(err, "Put the value after it.", "--%s needs a value: %s", option->name, option->value);
    if (!value)
        value = option->value ? *++*at : "";
    LIST_ADD(invocation->arena, &invocation->options, (struct given_option){option, value});
    return 0;
}

int invocation_parse(struct invocation *invocation, char **arguments, struct error *err)
{
    struct error later;
    bool only_operands = false;
    int status = 0;
    for (char **at = arguments; *at; at++) {
        /* A query may start with a comment. */
        bool is_option = **at == '-' && (*at)[1] && !text_starts(*at, "-- ") &&
                         !(text_starts(*at, "--") && strcspn(*at, "\n") < strcspn(*at, "="));
        if (only_operands || !is_option)
            LIST_ADD(invocation->arena, &invocation->operands, *at);
        else if (text_same(*at, "--"))
            only_operands = true;
        else
            status |= take_option(invocation, &at, status ? &later : err);
    }
    const char *format = option_text(invocation, "format"), *output = option_text(invocation, "output");
    size_t index = text_index(report_format_names, format ? format : "text");
    bool annotates = find_option(invocation->command, "format", strlen("format"), true) ==
                     annotating_output_options.options;
    if (index > FORMAT_HTML && !annotates)
        index = NOT_FOUND;
    invocation->format = index == NOT_FOUND ? FORMAT_TEXT : (enum report_format)index;
    invocation->output = text_same(output, "-") ? NULL : output;
    if (status == 0 && index == NOT_FOUND)
        return option_invalid(invocation, "format",
                              annotates ? "text, json, markdown, junit, html, sarif or github"
                                        : "text, json, markdown, junit or html",
                              err);
    return status;
}

void invocation_note_database(const struct invocation *invocation, const char *url)
{
    struct discoveries *known = invocation->discoveries;
    const char *name = secret_hide(invocation->arena, url);
    if (strings_find(&known->databases, name) == NOT_FOUND)
        LIST_ADD(&known->arena, &known->databases, arena_text(&known->arena, name));
}

static bool is_database(const char *path)
{
    static const char sqlite[] = "SQLite format 3";
    enum { DUCKDB_CHECKSUM = 8 };
    char start[sizeof sqlite] = {0};
    int fd = text_starts(path, "/dev/") ? -1 : open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    bool found =
        fd >= 0 && file_read_at(fd, start, sizeof start, 0) == sizeof start &&
        (memcmp(start, sqlite, sizeof sqlite) == 0 || memcmp(start + DUCKDB_CHECKSUM, "DUCK", 4) == 0);
    if (fd >= 0)
        close(fd);
    return found;
}

const char *invocation_input_at(const struct invocation *invocation, const char *path)
{
    struct strings inputs = option_all(invocation, "file");
    LIST_ADD(invocation->arena, &inputs, "lockstep.yml");
    if (option_text(invocation, "from"))
        LIST_ADD(invocation->arena, &inputs, option_text(invocation, "from"));
    LIST_EACH (operand, &invocation->operands)
        LIST_ADD(invocation->arena, &inputs, url_file(*operand) ? url_file(*operand) : *operand);
    if (text_same(path_name(path), "ledger.db") || is_database(path))
        return path;
    LIST_EACH (input, &inputs)
        if (!text_starts(*input, "/dev/") && file_same(path, *input))
            return *input;
    return NULL;
}

struct strings option_all(const struct invocation *invocation, const char *name)
{
    struct strings values = {0};
    LIST_EACH (given, &invocation->options)
        if (text_same(given->option->name, name))
            LIST_ADD(invocation->arena, &values, given->value);
    return values;
}

const char *option_text(const struct invocation *invocation, const char *name)
{
    struct strings values = option_all(invocation, name);
    return values.count ? values.items[values.count - 1] : NULL;
}

struct strings option_list(const struct invocation *invocation, const char *name)
{
    struct strings values = option_all(invocation, name), parts = {0};
    LIST_EACH (value, &values)
        text_split_list(invocation->arena, *value, &parts);
    return parts;
}

int option_invalid(const struct invocation *invocation, const char *name, const char *wanted,
                   struct error *err)
{
    error_set(err, NULL, "--%s cannot be \"%s\"", name, option_text(invocation, name));
    error_hint(err, "Give %s.", wanted);
    return -1;
}

int option_check_output(const struct invocation *invocation, const char *name, struct error *err)
{
    const char *path = option_text(invocation, name),
               *input = path ? invocation_input_at(invocation, path) : NULL;
    if (input || (path && text_same(path, invocation->output)))
        return FAIL(err, "Choose another file.", "--%s would overwrite %s, which is %s", name, path,
                    input ? "an input" : "the report");
    return 0;
}

int option_count(const struct invocation *invocation, const char *name, uint64_t least, uint64_t *out,
                 struct error *err)
{
    const char *text = option_text(invocation, name);
    char *end;
    if (!text)
        return 0;
    errno = 0;
    *out = strtoull(text, &end, 10);
    if (!is_digit(*text) || *end || errno || *out < least || *out > INT64_MAX)
        return option_invalid(invocation, name, least ? "a whole number from 1 up" : "a whole number", err);
    return 0;
}

int option_size(const struct invocation *invocation, const char *name, size_t *out, struct error *err)
{
    static const char units[] = "kmgt";
    const char *text = option_text(invocation, name);
    char *end;
    if (!text)
        return 0;
    double size = strtod(text, &end);
    const char *unit = *end ? strchr(units, to_lower(*end)) : NULL;
    for (const char *step = units; unit && step <= unit; step++)
        size *= 1024;
    end += unit != NULL;
    if (!is_digit(*text) || (*end && !text_same_name(end, "b") && !text_same_name(end, "ib")) ||
        size < (double)(16 * KIB) || size > 1e15)
        return option_invalid(invocation, name, "a size of at least 16K, such as 256M or 2G", err);
    *out = (size_t)size;
    return 0;
}

int option_duration(const struct invocation *invocation, const char *name, int64_t *out, struct error *err)
{
    const char *text = option_text(invocation, name);
    if (!text || duration_parse(text, out) ||
        duration_parse(arena_printf(invocation->arena, "%ss", text), out))
        return 0;
    return option_invalid(invocation, name, "a duration such as 90s, 15m or 2h", err);
}

bool option_may_write(const struct invocation *invocation, const char *path)
{
    return path && strings_find(&invocation->discoveries->spared, path) == NOT_FOUND;
}
