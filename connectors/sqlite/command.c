/* The preloaded library counts a command's commits, and kills it after the chosen one. It cannot see into
 * every program, so its count is held against the file: outside WAL mode, SQLite moves a counter in the
 * header whenever it has written. If the library saw every step of that counter, nothing else committed. */
#include "connectors/sqlite/command.h"

#include "common/base/text.h"
#include "common/os/preload/shared.h"
#include "common/os/preload/sqlite_format.h"

#include <sqlite3.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

struct file_facts {
    struct stat status;
    uint32_t change_counter;
    bool uses_log;
};

/* Read through SQLite, since closing a descriptor of our own would drop this process's locks on the file. */
static struct file_facts read_facts(const char *path)
{
    struct file_facts facts = {0};
    unsigned char header[DATABASE_HEADER_SIZE] = {0};
    sqlite3 *db = NULL;
    sqlite3_file *file = NULL;
    if (sqlite3_open_v2(path, &db, SQLITE_OPEN_READONLY | SQLITE_OPEN_NOMUTEX, NULL) == SQLITE_OK &&
        sqlite3_file_control(db, "main", SQLITE_FCNTL_FILE_POINTER, &file) == SQLITE_OK && file->pMethods)
        file->pMethods->xRead(file, header, sizeof header, 0);
    sqlite3_close(db);
    stat(path, &facts.status);
    facts.change_counter = bytes_big_endian(header + HEADER_CHANGE_COUNTER);
    facts.uses_log = header[HEADER_WRITE_VERSION] == VERSION_WAL;
    return facts;
}

struct observed_run {
    struct file_facts before, after;
    struct shared_database *seen;
    bool escaped;
    bool overlapped; /* another command ran meanwhile, whose commits are in the file too */
};

static const char *why_commits_may_be_hidden(const struct observed_run *run)
{
    const struct shared_database *seen = run->seen;
    if (run->before.status.st_ino != run->after.status.st_ino)
        return "the command replaces the database's file";
    bool ends_unclear =
        seen->last_commit_doubtful || (seen->transaction.file_written && !seen->transaction.has_journal);
    if (seen->commits_merged || (ends_unclear && !seen->cut))
        return "the command writes with no journal and no sync, so its commits cannot be told apart";
    bool counter_adds_up = run->after.change_counter - run->before.change_counter == seen->counter_steps;
    bool used_log = run->before.uses_log || run->after.uses_log;
    if (run->escaped && (used_log || !counter_adds_up))
        return "the command runs a statically linked or Go program, whose commits cannot be watched";
    /* A checkpoint moves the counter too. */
    if (!counter_adds_up && !used_log && !seen->used_log && !run->overlapped)
        return "the command changes the database's file in a way that cannot be watched";
    return NULL;
}

static bool was_modified(const struct observed_run *run)
{
    const struct timespec *before = &run->before.status.st_mtim, *after = &run->after.status.st_mtim;
    return before->tv_sec != after->tv_sec || before->tv_nsec != after->tv_nsec;
}

static int prepare(struct command_runner *runner, const char *path, const struct sandbox_command *command,
                   struct arena *arena, struct process_spec *spec, struct error *err)
{
    struct strings variables = {0};
    LIST_ADD(arena, &variables, arena_printf(arena, "LOCKSTEP_DB=%s", path));
    LIST_ADD(arena, &variables, arena_printf(arena, "LOCKSTEP_URL=sqlite:%s", path));
    LIST_ADD(arena, &variables, arena_printf(arena, "TZ=%s", runner->timezone));
    if (storage_move_to_disk(runner->storage, err) != 0)
        return -1;
    return sandbox_prepare(command, &variables, arena, spec, err);
}

int command_runner_run(struct command_runner *runner, enum sandbox_slot slot,
                       const struct sandbox_command *command, struct arena *arena,
                       struct sandbox_outcome *outcome, struct error *err)
{
    const char *path = storage_path(runner->storage, slot);
    struct process_spec spec;
    struct command_watch watch;
    *outcome = (struct sandbox_outcome){0};
    if (prepare(runner, path, command, arena, &spec, err) != 0 ||
        command_watch_start(&watch, runner->clock, &spec, arena, err) != 0)
        return -1;

    size_t finished_before = runner->finished;
    runner->started++;
    struct observed_run run = {.before = read_facts(path), .seen = &watch.shared->database};
    snprintf(run.seen->path, sizeof run.seen->path, "%s", path);
    run.seen->cut_after = command->cut_after_commit;
    struct open_notice notice = open_notice_start(&runner->notifier, path);
    int status = process_run(&spec, command->timeout, arena, &outcome->process, err);
    bool opened = open_notice_end(&runner->notifier, notice);

    run.after = read_facts(path);
    run.escaped = command_watch_escaped(&watch);
    run.overlapped = runner->started - finished_before > 1;
    runner->finished++;
    outcome->touched = opened || run.seen->touched || was_modified(&run);
    outcome->commits = run.seen->commits;
    outcome->cut = run.seen->cut;
    outcome->hidden_commits = why_commits_may_be_hidden(&run);
    outcome->escaped_clock = command_watch_end(&watch);
    return status;
}
