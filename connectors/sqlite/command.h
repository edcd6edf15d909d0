/* Running an outside program on a sandbox's file. */
#ifndef LOCKSTEP_SQLITE_COMMAND_H
#define LOCKSTEP_SQLITE_COMMAND_H

#include "common/os/open_notice.h"
#include "connectors/sqlite/storage.h"

#include <stdatomic.h>

/* What a sandbox's commands share. */
struct command_runner {
    struct storage *storage;
    const struct moved_clock *clock;
    const char *timezone;
    atomic_size_t started, finished;
    struct open_notifier notifier;
};

/* Two threads may call it at once. */
int command_runner_run(struct command_runner *runner, enum sandbox_slot slot,
                       const struct sandbox_command *command, struct arena *arena,
                       struct sandbox_outcome *outcome, struct error *err);

#endif
