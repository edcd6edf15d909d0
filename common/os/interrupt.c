#include "common/os/interrupt.h"

#include "common/os/clock.h"

#include <signal.h>
#include <stdatomic.h>

static atomic_bool signalled, held;
static _Atomic int64_t deadline;

static void note_signal(int number)
{
    (void)number;
    signalled = true;
}

/* Unlike SIG_IGN, a handler is not handed down to child processes. */
static void do_nothing(int number)
{
    (void)number;
}

void interrupt_catch_signals(void)
{
    struct sigaction stop = {.sa_handler = note_signal}, carry_on = {.sa_handler = do_nothing}, hangup;
    sigaction(SIGINT, &stop, NULL);
    sigaction(SIGTERM, &stop, NULL);
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) /* nohup */
        sigaction(SIGHUP, &stop, NULL);
    sigaction(SIGPIPE, &carry_on, NULL);
    sigaction(SIGXFSZ, &carry_on, NULL);
}

void interrupt_after(int64_t micros)
{
    deadline = micros ? clock_elapsed() + micros : 0;
}

int64_t interrupt_lift_deadline(void)
{
    int64_t was = atomic_exchange(&deadline, 0);
    return was ? MAX_OF(was - clock_elapsed(), 1) : 0;
}

void interrupt_hold(bool hold)
{
    held = hold;
}

bool interrupt_pending(void)
{
    return !held && (signalled || (deadline && clock_elapsed() > deadline));
}

int interrupt_check(struct error *err)
{
    if (!interrupt_pending())
        return 0;
    if (signalled)
        return FAIL(err, NULL, "interrupted");
    return FAIL(err, "Allow more time with --timeout.", "timed out");
}

bool interrupt_signalled(void)
{
    return signalled;
}

int interrupt_sleep(int64_t micros, struct error *err)
{
    for (int64_t end = clock_elapsed() + micros, left;
         (left = end - clock_elapsed()) > 0 && !interrupt_pending();)
        clock_sleep(MIN_OF(left, INTERRUPT_POLL_MS * MILLISECOND));
    return interrupt_check(err);
}
