#include "common/os/write_trace.h"

#include "common/base/map.h"
#include "common/base/text.h"
#include "common/os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#define ALL_ARE_POINTS_UP_TO 100
#define ALIKE_ARE_POINTS_UP_TO 4
#define NOT_ALLOWED                                                                                          \
    "this system does not allow tracing the command, as under a debugger or in some containers"
#define CALL_RETURNED (SIGTRAP | 0x80)

struct tracer {
    struct write_trace *trace;
    size_t changes;
    struct map alike; /* how many changes of each sort there have been */
    struct arena arena;
    bool has_filter, has_paused;
};

void write_trace_before_fork(struct write_trace *trace)
{
    if (pipe2(trace->gate, O_CLOEXEC) != 0)
        trace->gate[0] = trace->gate[1] = -1;
}

/* With no tracer, the filter would make every such call fail. */
void write_trace_in_child(const struct write_trace *trace)
{
    char is_traced = false;
    close(trace->gate[1]);
    while (read(trace->gate[0], &is_traced, 1) < 0 && errno == EINTR)
        continue;
    if (is_traced)
        file_changes_stop_at_each();
}

/* Names may be random, so changes are alike by their kind, their depth and their extension. */
static bool is_point(struct tracer *tracer, const struct file_change *change)
{
    const char *extension = strrchr(path_name(change->path), '.');
    size_t depth = 0;
    for (const char *c = change->path; *c; c++)
        depth += *c == '/';
    const char *sort =
        arena_printf(&tracer->arena, "%d %zu %s", (int)change->kind, depth, extension ? extension : "");
    size_t *count = map_enter(&tracer->arena, &tracer->alike, sort, strlen(sort), sizeof *count);
    ++*count;
    return ++tracer->changes <= ALL_ARE_POINTS_UP_TO || *count <= ALIKE_ARE_POINTS_UP_TO ||
           !(*count & (*count - 1));
}

/* What has left the group dies when the tracing thread ends. */
static void kill_all(const struct write_trace *trace, pid_t thread)
{
    kill(-trace->root, SIGKILL);
    kill(thread, SIGKILL);
}

static bool cut_is_due(const struct write_trace *trace)
{
    return trace->cut_after && trace->points == trace->cut_after;
}

/* Returns how the thread is to go on. */
static enum __ptrace_request take_change(struct tracer *tracer, pid_t thread,
                                         const struct file_change *change)
{
    struct write_trace *trace = tracer->trace;
    enum change_standing standing =
        change->kind ? trace->judge(trace->context, change->path) : CHANGE_IGNORED;
    if (standing == CHANGE_IGNORED)
        return PTRACE_CONT;
    if (change->kind == CHANGE_MAP && standing == CHANGE_COUNTED) {
        if (!text_ends(change->path, "-shm")) /* SQLite's index of its log, which it can make again */
            trace->blind_spot = "the command writes a file through a memory map, where it cannot be cut off";
        return PTRACE_CONT;
    }
    if (standing == CHANGE_FORBIDDEN || cut_is_due(trace)) {
        trace->next = *change;
        trace->was_forbidden = standing == CHANGE_FORBIDDEN;
        trace->is_cut = !trace->was_forbidden;
        kill_all(trace, thread);
        return PTRACE_CONT;
    }
    if (trace->pause_after && trace->points == trace->pause_after && !tracer->has_paused) {
        tracer->has_paused = true;
        trace->during_pause(trace->context);
    }
    trace->points += is_point(tracer, change);
    trace->last = *change;
    return cut_is_due(trace) && trace->cut_moment == CUT_AT_ONCE ? PTRACE_SYSCALL : PTRACE_CONT;
}

static void take_stop(struct tracer *tracer, pid_t thread, int status)
{
    struct write_trace *trace = tracer->trace;
    enum __ptrace_request request = PTRACE_CONT;
    int event = status >> 16;
    long signal_number = event ? 0 : WSTOPSIG(status);
    if (trace->is_cut || trace->was_forbidden || signal_number == CALL_RETURNED) {
        trace->is_cut = !trace->was_forbidden;
        kill_all(trace, thread);
        return;
    }
    if (event == PTRACE_EVENT_SECCOMP) {
        struct file_change change;
        tracer->has_filter = true;
        file_change_read(thread, &change);
        request = take_change(tracer, thread, &change);
    }
    ptrace(request, thread, 0, signal_number);
}

/* The first process is left for its parent to reap. Returns its end. */
static siginfo_t follow(struct tracer *tracer)
{
    for (;;) {
        siginfo_t info = {0};
        int status = 0;
        if (waitid(P_ALL, 0, &info, WEXITED | WNOWAIT | __WALL | __WNOTHREAD) != 0) {
            if (errno == EINTR)
                continue;
            return info;
        }
        if (info.si_pid == tracer->trace->root && info.si_code != CLD_TRAPPED)
            return info;
        if (info.si_code != CLD_TRAPPED) {
            waitpid(info.si_pid, &status, __WALL);
            continue;
        }
        /* Only a stop is taken, in case it has been killed since. */
        pid_t thread = info.si_pid;
        info.si_pid = 0;
        if (waitid(P_PID, (id_t)thread, &info, WSTOPPED | WNOHANG | __WALL) == 0 && info.si_pid)
            take_stop(tracer, thread, info.si_status << 8 | 0x7f);
    }
}

static void *run_tracer(void *context)
{
    const long options = PTRACE_O_TRACESECCOMP | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |
                         PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD | PTRACE_O_EXITKILL;
    struct tracer tracer = {context};
    struct write_trace *trace = tracer.trace;
    char is_traced = (char)(ptrace(PTRACE_SEIZE, trace->root, 0, options) == 0);
    file_write_all(trace->gate[1], &is_traced, 1);
    siginfo_t end = is_traced ? follow(&tracer) : (siginfo_t){0};
    if (!tracer.has_filter)
        trace->blind_spot = NOT_ALLOWED;
    /* With no change left to make, dying now and having ended leave the same files. */
    if (cut_is_due(trace) && end.si_code == CLD_EXITED && end.si_status == 0)
        trace->is_cut = true;
    arena_free(&tracer.arena);
    return NULL;
}

void write_trace_after_fork(struct write_trace *trace, pid_t child)
{
    trace->root = child;
    close(trace->gate[0]);
    trace->has_thread =
        child > 0 && trace->gate[1] >= 0 && pthread_create(&trace->thread, NULL, run_tracer, trace) == 0;
    if (trace->has_thread)
        return;
    trace->blind_spot = NOT_ALLOWED;
    close(trace->gate[1]);
}

void write_trace_finish(struct write_trace *trace)
{
    if (!trace->has_thread)
        return;
    pthread_join(trace->thread, NULL);
    close(trace->gate[1]);
    trace->has_thread = false;
}
