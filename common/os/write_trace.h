/* Watching a program, and all that it starts, change files; and killing it between two changes.
 *
 * A seccomp filter stops it at each system call that can change a file, and a thread looks at the call
 * through ptrace. That sees what a preloaded library would miss, and needs no privileges. */
#ifndef LOCKSTEP_OS_WRITE_TRACE_H
#define LOCKSTEP_OS_WRITE_TRACE_H

#include "common/os/file_changes.h"

#include <pthread.h>

enum change_standing { CHANGE_IGNORED, CHANGE_COUNTED, CHANGE_FORBIDDEN };

enum cut_moment {
    CUT_BEFORE_NEXT, /* when it is about to make the next change, or else as it ends */
    CUT_AT_ONCE,     /* for a program that also acts in ways that are not seen here */
};

/* Only some changes count as points: all of the first hundred, and then ever fewer of those that are alike.
 */
struct write_trace {
    /* The caller's. Both functions are called from another thread. */
    enum change_standing (*judge)(void *context, const char *path);
    void (*during_pause)(void *context);
    void *context;
    size_t cut_after; /* that many points; 0 is never */
    enum cut_moment cut_moment;
    size_t pause_after; /* likewise; the pause comes before the next change */

    /* What was seen; complete once the process has been released. */
    size_t points;
    bool is_cut;
    bool was_forbidden;            /* it was killed before it could make `next` */
    struct file_change last, next; /* around the cut */
    const char *blind_spot;        /* why it may have made changes that were not seen; a static string */

    /* Its own. */
    pid_t root;
    struct trace_gate *gate;
    pthread_t thread;
    bool has_thread;
};

/* For process.c, in this order. None can fail: what cannot be traced runs as it is, with a blind spot. */
void write_trace_before_fork(struct write_trace *trace);
void write_trace_in_child(const struct write_trace *trace);
/* The child may be -1. */
void write_trace_after_fork(struct write_trace *trace, pid_t child);
/* Once the child has ended, and before it is reaped. */
void write_trace_finish(struct write_trace *trace);

#endif
