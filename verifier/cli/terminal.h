/* Standard output and standard error. */
#ifndef LOCKSTEP_CLI_TERMINAL_H
#define LOCKSTEP_CLI_TERMINAL_H

#include "verifier/cli/command.h"

int terminal_print(const struct buffer *text, struct error *err);
/* Renders the report in the invocation's format, to its file or to standard output. */
int terminal_deliver(const struct invocation *invocation, const struct report *report, struct error *err);
void terminal_note(const char *text);
void terminal_warn(const struct strings *warnings);
/* An error that does not stop the command. */
void terminal_warn_of(const struct error *err);
void terminal_complain(const struct error *err);

/* One line on standard error that is drawn over and over, if that is a terminal. */
struct progress {
    bool enabled, drawn;
    int64_t started, phase_started, last_drawn;
    const char *phase;
};

struct progress progress_start(const struct invocation *invocation);
/* True when it is time to draw again. */
bool progress_due(struct progress *progress, const char *phase);
/* `done` is from 0 to 1, or negative if unknown. */
void progress_draw(struct progress *progress, double done, const char *detail);
void progress_clear(struct progress *progress);

#endif
