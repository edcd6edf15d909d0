#include "common/os/process.h"

#include "common/base/text.h"
#include "common/os/clock.h"
#include "common/os/file.h"
#include "common/os/interrupt.h"
#include "common/os/private_folder.h"
#include "common/os/write_trace.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/prctl.h>
#include <sys/syscall.h>
#endif

#define OUTPUT_KEPT ((size_t)3000)
#define CANNOT_RUN 127

static bool same_variable(const char *a, const char *b)
{
    size_t size = strcspn(a, "=");
    return size == strcspn(b, "=") && strncmp(a, b, size) == 0;
}

/* The text, with the prefix before each path that starts with the folder. */
static char *use_stand_in(struct arena *arena, const char *text, const struct stand_in *stand_in)
{
    static const char between_paths[] = " \t\n\"'=:;,<>()&|";
    struct buffer out = {0};
    const char *rest = text;
    for (const char *found; stand_in->folder && (found = strstr(rest, stand_in->folder));) {
        const char *end = found + strlen(stand_in->folder);
        bool starts_path = found == text || strchr(between_paths, found[-1]);
        bool ends_name = !*end || *end == '/' || strchr(between_paths, *end);
        bool is_private = *end == '/' && private_folder_is_named(end + 1); /* the folder may be TMPDIR */
        buffer_add(&out, rest, (size_t)(found - rest));
        if (starts_path && ends_name && !is_private)
            buffer_add_text(&out, stand_in->prefix);
        buffer_add_text(&out, stand_in->folder);
        rest = end;
    }
    buffer_add_text(&out, rest);
    return arena_take(arena, &out);
}

/* execve takes its lists without const, so these are copies. */
static char **build_environment(struct arena *arena, const struct process_spec *spec)
{
    const struct strings *changes = &spec->environment;
    size_t inherited = 0, count = 0;
    while (environ[inherited])
        inherited++;
    char **variables = ARENA_ARRAY(arena, char *, inherited + changes->count + 1);
    for (size_t i = 0; i < inherited + changes->count; i++) {
        const char *variable = i < inherited ? environ[i] : changes->items[i - inherited];
        bool overridden = !strchr(variable, '=');
        for (size_t later = i < inherited ? 0 : i - inherited + 1; later < changes->count; later++)
            overridden |= same_variable(variable, changes->items[later]);
        if (!overridden)
            variables[count++] =
                i < inherited ? use_stand_in(arena, variable, &spec->stand_in) : arena_text(arena, variable);
    }
    return variables;
}

static char **copy_arguments(struct arena *arena, const struct process_spec *spec)
{
    const char *const *arguments = spec->arguments;
    size_t count = 0;
    while (arguments[count])
        count++;
    char **copy = ARENA_ARRAY(arena, char *, count + 1);
    for (size_t i = 0; i < count; i++)
        copy[i] = use_stand_in(arena, arguments[i], &spec->stand_in);
    return copy;
}

static _Noreturn void become_child(const struct process_spec *spec, char **arguments, char **environment,
                                   int input, int output)
{
    static const char complaint[] = "the program could not be started\n";
    bool ready = setpgid(0, 0) == 0 && dup2(input, STDIN_FILENO) >= 0 && dup2(output, STDOUT_FILENO) >= 0 &&
                 dup2(output, STDERR_FILENO) >= 0 && (!spec->mounts || mount_space_join(spec->mounts) == 0) &&
                 (!spec->folder || chdir(spec->folder) == 0);
    if (ready && spec->switch_user)
        ready = setgroups(1, &spec->group) == 0 && setgid(spec->group) == 0 && setuid(spec->user) == 0;
#ifdef __linux__
    /* Only now, since a change of user clears it. */
    prctl(PR_SET_PDEATHSIG, spec->orphan_signal ? spec->orphan_signal : SIGKILL);
#endif
    if (spec->trace)
        write_trace_in_child(spec->trace);
    if (ready)
        execve(arguments[0], arguments, environment);
    file_write_all(output, complaint, sizeof complaint - 1);
    _exit(CANNOT_RUN);
}

static int open_exit_fd(pid_t id)
{
#ifdef SYS_pidfd_open
    return (int)syscall(SYS_pidfd_open, id, 0);
#else
    (void)id;
    return -1;
#endif
}

int process_start(struct process *process, const struct process_spec *spec, struct error *err)
{
    struct arena arena = {0};
    char **arguments = copy_arguments(&arena, spec);
    char **environment = build_environment(&arena, spec);
    /* Files, unlike pipes, never fill up and make one side wait for the other. */
    int output = file_open_nameless();
    int input = spec->input ? file_open_nameless() : open("/dev/null", O_RDONLY | O_CLOEXEC);
    pid_t id = -1;
    if (spec->trace)
        write_trace_before_fork(spec->trace);
    if (output >= 0 && input >= 0 &&
        (!spec->input || file_write_at(input, spec->input, strlen(spec->input), 0) == 0))
        id = fork();
    if (id == 0)
        become_child(spec, arguments, environment, input, output);
    if (id < 0)
        error_set_system(err, "Check TMPDIR and the limit on processes.", "cannot start %s", arguments[0]);
    if (id > 0) {
        setpgid(id, id); /* whichever of us gets there first */
        *process = (struct process){
            .id = id, .output_fd = output, .exit_fd = open_exit_fd(id), .trace = spec->trace};
    } else if (output >= 0) {
        close(output);
    }
    if (spec->trace)
        write_trace_after_fork(spec->trace, id);
    if (input >= 0)
        close(input);
    arena_free(&arena);
    return id < 0 ? -1 : 0;
}

/* As a shell reports it. */
static int exit_status_of(const siginfo_t *info)
{
    return info->si_code == CLD_EXITED ? info->si_status : 128 + info->si_status;
}

/* The child is left unreaped until process_release, so that its id cannot pass to another group. */
static bool note_end(struct process *process, int options)
{
    siginfo_t info = {0};
    int outcome;
    bool has_only_stopped; /* for its tracer, which every thread here is told of */
    do {
        outcome = waitid(P_PID, (id_t)process->id, &info, WEXITED | WNOWAIT | options);
        has_only_stopped = outcome == 0 && info.si_pid && info.si_code == CLD_TRAPPED;
    } while (outcome != 0 ? errno == EINTR : has_only_stopped && !(options & WNOHANG));
    if (outcome != 0 || (info.si_pid && !has_only_stopped)) {
        process->ended = true;
        process->status = outcome == 0 ? exit_status_of(&info) : CANNOT_RUN;
    }
    return process->ended;
}

bool process_wait(struct process *process, int milliseconds)
{
    if (process->ended || note_end(process, WNOHANG) || !milliseconds)
        return process->ended;
    poll(&(struct pollfd){.fd = process->exit_fd, .events = POLLIN}, 1,
         process->exit_fd < 0 ? 2 : milliseconds);
    return note_end(process, WNOHANG);
}

void process_stop(struct process *process, int signal_number)
{
    if (process->id <= 0)
        return;
    kill(-process->id, signal_number);
    if (!process->ended)
        note_end(process, 0);
}

const char *process_output(const struct process *process, struct arena *arena)
{
    struct stat status;
    char *text = arena_array(arena, OUTPUT_KEPT + 1, 1);
    if (fstat(process->output_fd, &status) != 0)
        return text;
    size_t size = (size_t)status.st_size, skipped = size > OUTPUT_KEPT ? size - OUTPUT_KEPT : 0;
    file_read_at(process->output_fd, text, size - skipped, skipped);
    for (size = strlen(text); size && is_space(text[size - 1]);)
        text[--size] = '\0';
    const char *whole_line = skipped ? strchr(text, '\n') : NULL;
    return whole_line ? whole_line + 1 : text;
}

void process_release(struct process *process)
{
    if (process->id <= 0)
        return;
    process_stop(process, SIGKILL);
    if (process->trace)
        write_trace_finish(process->trace);
    waitpid(process->id, NULL, 0);
    close(process->output_fd);
    if (process->exit_fd >= 0)
        close(process->exit_fd);
    *process = (struct process){0};
}

int process_run(const struct process_spec *spec, int64_t timeout, struct arena *arena,
                struct process_result *result, struct error *err)
{
    struct process process = {0};
    if (process_start(&process, spec, err) != 0)
        return -1;
    int64_t deadline = clock_elapsed() + timeout;
    while (!process_wait(&process, INTERRUPT_POLL_MS) && !interrupt_pending() && clock_elapsed() < deadline)
        continue;
    *result = (struct process_result){
        .status = process.status, .timed_out = !process.ended, .output = process_output(&process, arena)};
    process_release(&process);
    return interrupt_check(err);
}

/* Returns 0 or an error number. */
static int spawn_attached(char **arguments, pid_t *id)
{
    posix_spawn_file_actions_t actions;
    int failure = posix_spawn_file_actions_init(&actions);
    if (failure)
        return failure;
    failure = posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    if (!failure)
        failure = posix_spawnp(id, arguments[0], &actions, NULL, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

int process_run_attached(const char *const *arguments, int *status, struct error *err)
{
    enum { GRACE_MS = 5000 };
    struct arena arena = {0};
    struct process process = {0};
    int failure =
        spawn_attached(copy_arguments(&arena, &(struct process_spec){.arguments = arguments}), &process.id);
    arena_free(&arena);
    errno = failure;
    if (failure)
        return FAIL_SYSTEM(err, "Check its name and the PATH, and that it is an executable.",
                           "cannot run %.*s", (int)strcspn(arguments[0], "=:"), arguments[0]);
    process.exit_fd = open_exit_fd(process.id);
    while (!process_wait(&process, INTERRUPT_POLL_MS) && !interrupt_pending())
        continue;
    if (!process.ended)
        kill(process.id, SIGTERM);
    for (int64_t deadline = clock_elapsed() + GRACE_MS * MILLISECOND;
         !process_wait(&process, INTERRUPT_POLL_MS);)
        if (clock_elapsed() > deadline)
            kill(process.id, SIGKILL);
    waitpid(process.id, NULL, 0);
    if (process.exit_fd >= 0)
        close(process.exit_fd);
    *status = process.status;
    return interrupt_check(err);
}

const char *process_find(struct arena *arena, const char *name)
{
    for (const char *path = getenv("PATH"); path && *path;) {
        size_t size = strcspn(path, ":");
        const char *candidate = arena_printf(arena, "%.*s/%s", (int)size, path, name);
        if (size && access(candidate, X_OK) == 0)
            return candidate;
        path += size + (path[size] == ':');
    }
    return NULL;
}

const char *process_own_name(struct arena *arena)
{
    char host[256] = "";
    const char *ids = link_text(arena, "/proc/self/ns/pid"); /* two containers may share a host's name */
    gethostname(host, sizeof host - 1);
    return arena_printf(arena, "%ld@%s %s", (long)getpid(), host, ids ? ids : "");
}

enum process_standing process_standing_of(const char *name)
{
    struct arena arena = {0};
    char *machine;
    long id = strtol(name, &machine, 10);
    const char *own = strchr(process_own_name(&arena), '@');
    size_t size = strlen(machine);
    bool is_here = id > 0 && strncmp(own, machine, size) == 0 && (!own[size] || own[size] == ' ');
    arena_free(&arena);
    if (!is_here)
        return PROCESS_ELSEWHERE;
    return kill((pid_t)id, 0) == 0 || errno != ESRCH ? PROCESS_RUNNING : PROCESS_GONE;
}
