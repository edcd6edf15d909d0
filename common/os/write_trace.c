#include "common/os/write_trace.h"

#include "common/base/map.h"
#include "common/base/memory.h"
#include "common/base/text.h"
#include "common/os/clock.h"
#include "common/os/file.h"

#include <errno.h>
#include <fcntl.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/mman.h>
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
    struct {
        LIST_FIELDS(pid_t);
    } threads; /* that have not ended, apart from the first */
    struct arena arena;
    bool has_filter, has_paused;
};

/* Shared with the child, which waits here until it is known whether it can be traced. */
struct trace_gate {
    sem_t opened;
    bool is_traced;
};

void write_trace_before_fork(struct write_trace *trace)
{
    trace->gate = mmap(NULL, sizeof *trace->gate, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (trace->gate == MAP_FAILED)
        memory_exhausted();
    sem_init(&trace->gate->opened, true, 0);
}

static void open_gate(struct write_trace *trace, bool is_traced)
{
    trace->gate->is_traced = is_traced;
    sem_post(&trace->gate->opened);
    munmap(trace->gate, sizeof *trace->gate);
}

/* With no tracer, the filter would make every such call fail. */
void write_trace_in_child(const struct write_trace *trace)
{
    while (sem_wait(&trace->gate->opened) != 0)
        continue;
    if (trace->gate->is_traced)
        file_changes_stop_at_each();
}

static bool is_power_of_two(size_t number)
{
    return !(number & (number - 1));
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
           is_power_of_two(*count);
}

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

static void note_thread(struct tracer *tracer, pid_t thread)
{
    LIST_EACH (known, &tracer->threads)
        if (*known == thread)
            return;
    if (thread != tracer->trace->root)
        LIST_ADD(&tracer->arena, &tracer->threads, thread);
}

static void forget_thread(struct tracer *tracer, pid_t thread)
{
    for (size_t i = tracer->threads.count; i--;)
        if (tracer->threads.items[i] == thread)
            tracer->threads.items[i] = tracer->threads.items[--tracer->threads.count];
}

/* A process that is still dying holds its locks, and may yet finish a write. */
static void end_the_rest(struct tracer *tracer)
{
    for (int64_t deadline = clock_elapsed() + SECOND; tracer->threads.count && clock_elapsed() < deadline;) {
        for (size_t i = tracer->threads.count; i--;) {
            int status = 0;
            pid_t thread = tracer->threads.items[i], reported = waitpid(thread, &status, WNOHANG | __WALL);
            if (reported == 0 || (reported > 0 && WIFSTOPPED(status)))
                kill(thread, SIGKILL);
            else
                forget_thread(tracer, thread);
        }
        usleep(100);
    }
}

static void take_stop(struct tracer *tracer, pid_t thread, int status)
{
    struct write_trace *trace = tracer->trace;
    enum __ptrace_request request = PTRACE_CONT;
    int event = status >> 16;
    long signal_number = event ? 0 : WSTOPSIG(status);
    unsigned long offspring;
    note_thread(tracer, thread);
    /* It may be killed before its own first stop, and its process cannot end until it is waited for. */
    if (event == PTRACE_EVENT_CLONE && ptrace(PTRACE_GETEVENTMSG, thread, 0, &offspring) == 0)
        note_thread(tracer, (pid_t)offspring);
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
            forget_thread(tracer, info.si_pid);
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
    bool is_traced = ptrace(PTRACE_SEIZE, trace->root, 0, options) == 0;
    open_gate(trace, is_traced);
    siginfo_t end = is_traced ? follow(&tracer) : (siginfo_t){0};
    end_the_rest(&tracer);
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
    trace->has_thread = child > 0 && pthread_create(&trace->thread, NULL, run_tracer, trace) == 0;
    if (trace->has_thread)
        return;
    trace->blind_spot = NOT_ALLOWED;
    open_gate(trace, false);
}

void write_trace_finish(struct write_trace *trace)
{
    if (!trace->has_thread)
        return;
    pthread_join(trace->thread, NULL);
    trace->has_thread = false;
}
