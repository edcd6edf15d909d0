/* Child processes. Each runs in a process group of its own, which is ended whole. */
#ifndef LOCKSTEP_OS_PROCESS_H
#define LOCKSTEP_OS_PROCESS_H

#include "common/base/arena.h"
#include "common/base/error.h"
#include "common/os/mounts.h"

#include <sys/types.h>

/* A folder that has a stand-in, at the same path with a prefix. */
struct stand_in {
    const char *folder; /* absolute; NULL: none */
    const char *prefix;
};

struct write_trace;

struct process_spec {
    const char *const *arguments; /* ends with NULL; the first is a path */
    const char *folder;           /* NULL: this one */
    struct strings environment;   /* "NAME=value" sets a variable and "NAME" removes it; the last word wins */
    const char *input;            /* NULL: none */
    const struct mount_space *mounts; /* NULL: this process's */
    struct stand_in stand_in;  /* takes the folder's place in the arguments and in inherited variables */
    struct write_trace *trace; /* or NULL; it must outlast the process */
    bool switch_user;
    uid_t user;
    gid_t group;
    int orphan_signal; /* sent to it if this process dies first; 0 means SIGKILL */
};

/* A zeroed struct is a process that has not started. */
struct process {
    pid_t id;
    int output_fd; /* standard output and error, together */
    int exit_fd;   /* readable once it has ended; -1 where the system cannot tell */
    struct write_trace *trace;
    bool ended;
    int status; /* as a shell gives it: 128 plus the signal if one ended it */
};

int process_start(struct process *process, const struct process_spec *spec, struct error *err);
/* Waits up to that long, and returns true if it has ended. */
bool process_wait(struct process *process, int milliseconds);
/* Signals the group, and waits for the process. */
void process_stop(struct process *process, int signal_number);
/* The last of what it wrote. */
const char *process_output(const struct process *process, struct arena *arena);
/* Kills what is left of the group. */
void process_release(struct process *process);

struct process_result {
    int status;
    bool timed_out;
    const char *output;
};

/* Runs to the end, or for `timeout` microseconds. Fails only if it cannot start, or on an interrupt. */
int process_run(const struct process_spec *spec, int64_t timeout, struct arena *arena,
                struct process_result *result, struct error *err);
/* The exception: runs a program from the PATH as a shell would, in this group and with this standard input,
 * and leaves alone what it starts. All its output goes to standard error. An interrupt is passed on to it. */
int process_run_attached(const char *const *arguments, int *status, struct error *err);
/* "ID@MACHINE", by which a later process can tell whether this one has ended. */
const char *process_own_name(struct arena *arena);
enum process_standing { PROCESS_RUNNING, PROCESS_GONE, PROCESS_ELSEWHERE };
enum process_standing process_standing_of(const char *name);

/* The path of a program on the PATH, or NULL. */
const char *process_find(struct arena *arena, const char *name);

#endif
