/* Stopping early. A signal or a deadline only raises a flag; every loop and wait checks it and unwinds
 * by the ordinary error path, so that queries are cancelled and sandboxes removed. */
#ifndef LOCKSTEP_OS_INTERRUPT_H
#define LOCKSTEP_OS_INTERRUPT_H

#include "common/base/error.h"

/* The longest that a wait may go without checking. */
#define INTERRUPT_POLL_MS 50

/* Catches SIGINT, SIGTERM and SIGHUP, and turns SIGPIPE and SIGXFSZ into ordinary write errors. */
void interrupt_catch_signals(void);
/* Makes all work fail once `micros` have passed; 0 removes the deadline. */
void interrupt_after(int64_t micros);
/* Removes the deadline, and returns what interrupt_after needs to put it back with the time that was left. */
int64_t interrupt_lift_deadline(void);
/* While held, nothing is pending: clean-up must run to its end. */
void interrupt_hold(bool hold);
bool interrupt_pending(void);
/* True once a signal has come, as opposed to a deadline. */
bool interrupt_signalled(void);
/* Returns -1 if work must stop before that long has passed. */
int interrupt_sleep(int64_t micros, struct error *err);
/* Returns -1 with the reason in err if work must stop. */
int interrupt_check(struct error *err);

#endif
