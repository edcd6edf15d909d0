/* A throwaway database in which the user's real job runs. */
#ifndef LOCKSTEP_SANDBOX_H
#define LOCKSTEP_SANDBOX_H

#include "common/os/moved_clock.h"
#include "common/os/process.h"
#include "connectors/connector.h"
#include "connectors/probes.h"

/* The databases of a sandbox. One that cannot copy has only SLOT_WORK, and in a warehouse SLOT_REBUILD. */
enum sandbox_slot {
    SLOT_FRESH, /* just set up; each history starts from a copy */
    SLOT_WORK,
    SLOT_REBUILD, /* where the rebuild runs */
    SLOT_COUNT,
};

struct sandbox_options {
    const char *timezone;
    /* For a forked worker: its parent's sandbox, which has_siblings and stays open. The new one shares no
     * data and no clock with it. Its memory is read, but its connections are never used or closed. */
    const struct sandbox *like;
    const char *folder;   /* where SQL finds the files that it reads; NULL: this one */
    const char *schema;   /* how the names of its own schemas start, in a warehouse; else NULL */
    bool allows_routines; /* there, whose writes cannot be seen */
};

/* An outside program, and how to get in its way. */
struct sandbox_command {
    struct process_spec process; /* the sandbox adds the variables that lead to it */
    int64_t timeout;
    size_t cut_after_commit;  /* 0: never */
    size_t pause_after_reply; /* 0: never */
    void (*during_pause)(void *context);
    void *pause_context;
    /* Optional. Sees the variables before the program starts, and may add to them. */
    int (*prepare)(void *context, struct arena *arena, struct strings *environment, struct error *err);
    void *context;
};

struct sandbox_outcome {
    struct process_result process;
    bool touched; /* it opened the sandbox's database */
    bool cut;     /* it was really cut off, after exactly the commit asked for */
    size_t commits, replies;
    const char *hidden_commits; /* why it may have made commits that could not be cut at, or NULL */
    bool escaped_clock;         /* it ran a program that the moved clock cannot reach */
};

struct sandbox_ops {
    int (*connect)(struct sandbox *sandbox, enum sandbox_slot slot, enum connection_purpose purpose,
                   struct connection **out, struct error *err);
    /* One of these two. No connection may be open to a slot that they touch. */
    int (*copy)(struct sandbox *sandbox, enum sandbox_slot from, enum sandbox_slot to, struct error *err);
    int (*clear)(struct sandbox *sandbox, enum sandbox_slot slot, struct error *err);
    /* In a warehouse. Fails, as running it would, unless it is sure to write only in the sandbox. */
    int (*check_statement)(struct sandbox *sandbox, const char *sql, struct error *err);
    /* Sets LOCKSTEP_URL among the rest. Two threads may call it at once. */
    int (*run_command)(struct sandbox *sandbox, enum sandbox_slot slot, const struct sandbox_command *command,
                       struct arena *arena, struct sandbox_outcome *outcome, struct error *err);
    /* Optional; see moves_clock. The clock runs on from the instant at real speed, for every slot, the server
     * and commands. It may be set back, but never while a statement runs. */
    void (*set_clock)(struct sandbox *sandbox, int64_t instant);
    int64_t (*read_clock)(struct sandbox *sandbox);
    /* Optional; see probes.h. Call it before anything connects. The tally must outlive the sandbox. */
    int (*install_probes)(struct sandbox *sandbox, struct probe_tally *tally, struct error *err);
    void (*close)(struct sandbox *sandbox);
};

/* The first member of each connector's own struct. */
struct sandbox {
    const struct sandbox_ops *ops;
    const struct dialect *dialect;
    const char *engine;       /* for reports: "PostgreSQL 15.4" */
    const char *probe_prefix; /* NULL if it has no probes */
    bool in_process;          /* runs cost microseconds, not milliseconds */
    bool concurrent_writes;   /* one transaction can stay open while another writes */
    bool cuts_commands, pauses_commands;
    /* Its commands commit by writing files: in their workspace, and in traced_folder if there is one. A crash
     * cuts them off at each such change. */
    bool commits_by_files;
    const char *traced_folder;
    const struct moved_clock *clock; /* for a process that outlasts a command; NULL if it has none to share */
    /* It lies beside production, and each statement takes time and may cost money. */
    bool is_warehouse;
    const char *catalog;       /* there, if it is known */
    _Atomic size_t statements; /* that have been sent there */
    bool has_only_files;       /* the job has no database */
    bool blind_to_commands;    /* it cannot tell whether a command touched it */
    bool moves_clock;          /* the engine was seen to read a moved time */
    bool has_siblings;         /* a forked worker can open another like it */
    struct arena arena;
};

/* `where` is a connector's name, for a private sandbox, or a URL. The first slot is then empty and ready. */
int sandbox_open(const char *where, const struct sandbox_options *options, struct sandbox **out,
                 struct error *err);
/* Removes all that it made. Accepts NULL. */
void sandbox_close(struct sandbox *sandbox);

/* For connectors: a zeroed struct of `size` bytes that starts with a sandbox. */
NEVER_NULL void *sandbox_new(size_t size, const struct sandbox_ops *ops, const struct dialect *dialect);
/* The command's process, with the sandbox's variables and then the caller's own added. */
int sandbox_prepare(const struct sandbox_command *command, const struct strings *variables,
                    struct arena *arena, struct process_spec *out, struct error *err);
/* Prepares it so, and runs it to its end on that clock. */
int sandbox_run_on_clock(const struct sandbox_command *command, const struct strings *variables,
                         const struct moved_clock *clock, struct arena *arena,
                         struct sandbox_outcome *outcome, struct error *err);

#endif
