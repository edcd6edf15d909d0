#include "verifier/test/campaign/crew.h"

#include "common/base/memory.h"
#include "common/os/file.h"
#include "common/os/interrupt.h"
#include "common/os/leftovers.h"
#include "verifier/test/campaign/wire.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* So that one long history keeps nobody else waiting. All of them fit in a pipe. */
#define TASKS_AHEAD_EACH 12
#define READ_SIZE (64 * KIB)

/* It is far smaller than PIPE_BUF, so each goes whole to one reader. */
struct ticket {
    uint64_t serial;
    struct task task;
};

struct reply_head {
    uint64_t serial;
    size_t size;
};

struct assignment {
    struct task task;
    struct buffer reply; /* empty until it has come */
};

struct worker {
    pid_t id;
    int replies; /* -1 once it has ended */
    struct buffer received;
};

struct test_crew {
    const struct plan_of_test *plan;
    struct rig *rig;
    int queue[2];
    struct worker workers[MOST_WORKERS];
    size_t worker_count;
    uint64_t first, next; /* the serials that are out */
    struct assignment assignments[MOST_WORKERS * TASKS_AHEAD_EACH];
};

static struct assignment *assignment_of(struct test_crew *crew, uint64_t serial)
{
    return &crew->assignments[serial % COUNT_OF(crew->assignments)];
}

static void play_task(const struct plan_of_test *plan, struct rig *rig, const struct task *task,
                      struct buffer *out)
{
    struct outcome outcome;
    struct error err;
    int status = plan_play(plan, rig, task, &outcome, &err);
    wire_pack(&outcome, status == 0 ? NULL : &err, out);
    outcome_free(&outcome);
}

static bool take_ticket(const struct test_crew *crew, struct ticket *out)
{
    return read(crew->queue[0], out, sizeof *out) == sizeof *out;
}

static void serve(const struct test_crew *crew, struct rig *rig, int replies)
{
    struct pollfd queue = {.fd = crew->queue[0], .events = POLLIN};
    struct buffer reply = {0};
    bool is_heard = true;
    while (is_heard && !interrupt_pending() && !(queue.revents & POLLHUP)) {
        struct ticket ticket;
        if (!take_ticket(crew, &ticket)) {
            poll(&queue, 1, INTERRUPT_POLL_MS);
            continue;
        }
        reply.size = 0;
        play_task(crew->plan, rig, &ticket.task, &reply);
        struct reply_head head = {ticket.serial, reply.size};
        is_heard = file_write_all(replies, &head, sizeof head) == 0 &&
                   file_write_all(replies, reply.data, reply.size) == 0;
    }
    buffer_free(&reply);
}

static void end_without_answer(const char *message, const char *hint)
{
    (void)message;
    (void)hint;
    leftovers_remove();
    _exit(EXIT_FAILURE);
}

/* It must leave alone all that its parent has open, so it ends without any of the usual clean-up. */
static _Noreturn void become_worker(const struct test_crew *crew, int replies)
{
    struct rig_options options = crew->rig->options;
    struct arena arena = {0};
    struct error err;
    struct rig rig;
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    leftovers_forget_all();
    on_abandoning(end_without_answer);
    close(crew->queue[1]);
    for (size_t i = 0; i <= crew->worker_count; i++)
        close(crew->workers[i].replies);
    options.like = crew->rig;
    /* One that cannot have a rig has taken no task, so the others can do without it. */
    if (rig_open(crew->rig->project, &options, &arena, &rig, &err) == 0)
        serve(crew, &rig, replies);
    rig_close(&rig);
    _exit(EXIT_SUCCESS);
}

static void add_worker(struct test_crew *crew)
{
    struct worker *worker = &crew->workers[crew->worker_count];
    int replies[2];
    if (pipe2(replies, O_CLOEXEC) != 0)
        return;
    worker->replies = replies[0];
    worker->id = fork();
    if (worker->id == 0)
        become_worker(crew, replies[1]);
    close(replies[1]);
    if (worker->id > 0)
        crew->worker_count++;
    else
        close(replies[0]);
}

int crew_start(const struct plan_of_test *plan, struct rig *rig, size_t size, struct test_crew **out,
               struct error *err)
{
    struct test_crew *crew = memory_zeroed(1, sizeof *crew);
    crew->plan = plan;
    crew->rig = rig;
    *out = NULL;
    if (pipe2(crew->queue, O_CLOEXEC | O_NONBLOCK) != 0) {
        free(crew);
        return FAIL_SYSTEM(err, "Raise the limit on open files.", "cannot make a pipe");
    }
    for (size_t i = 1; i < MIN_OF(size, MOST_WORKERS); i++)
        add_worker(crew);
    *out = crew;
    return 0;
}

void crew_drop_tasks(struct test_crew *crew)
{
    struct ticket unwanted;
    while (take_ticket(crew, &unwanted))
        continue;
    for (; crew->first < crew->next; crew->first++)
        buffer_free(&assignment_of(crew, crew->first)->reply);
}

void crew_stop(struct test_crew *crew)
{
    if (!crew)
        return;
    crew_drop_tasks(crew);
    close(crew->queue[1]);
    close(crew->queue[0]);
    for (struct worker *worker = crew->workers; worker < crew->workers + crew->worker_count; worker++) {
        buffer_free(&worker->received);
        if (worker->replies < 0)
            continue;
        close(worker->replies);
        kill(worker->id, SIGTERM);
    }
    for (const struct worker *worker = crew->workers; worker < crew->workers + crew->worker_count; worker++)
        while (worker->replies >= 0 && waitpid(worker->id, NULL, 0) < 0 && errno == EINTR)
            continue;
    free(crew);
}

bool crew_has_room(const struct test_crew *crew)
{
    return crew->next - crew->first < MAX_OF(crew->worker_count * TASKS_AHEAD_EACH, 1);
}

void crew_hand_out(struct test_crew *crew, struct task task)
{
    struct ticket ticket = {crew->next++, task};
    *assignment_of(crew, ticket.serial) = (struct assignment){task};
    file_write_all(crew->queue[1], &ticket, sizeof ticket);
}

const struct task *crew_first_task(const struct test_crew *crew)
{
    return crew->first < crew->next ? &crew->assignments[crew->first % COUNT_OF(crew->assignments)].task
                                    : NULL;
}

static void file_replies(struct test_crew *crew, struct buffer *received)
{
    struct reply_head head;
    while (received->size >= sizeof head) {
        memcpy(&head, received->data, sizeof head);
        if (received->size - sizeof head < head.size)
            return;
        if (head.serial >= crew->first) /* or else it was dropped */
            buffer_add(&assignment_of(crew, head.serial)->reply, received->data + sizeof head, head.size);
        buffer_consume(received, sizeof head + head.size);
    }
}

static int note_end(struct worker *worker, struct error *err)
{
    int status = 0;
    close(worker->replies);
    worker->replies = -1;
    while (waitpid(worker->id, &status, 0) < 0 && errno == EINTR)
        continue;
    if (WIFEXITED(status) && WEXITSTATUS(status) == EXIT_SUCCESS)
        return 0;
    return FAIL(err, "It may have run out of memory. Try --jobs 1.",
                "a worker ended in the middle of a history");
}

/* Returns how many workers had something to say, or -1. */
static int listen_to_workers(struct test_crew *crew, int milliseconds, struct error *err)
{
    struct pollfd fds[MOST_WORKERS];
    for (size_t i = 0; i < crew->worker_count; i++)
        fds[i] = (struct pollfd){.fd = crew->workers[i].replies, .events = POLLIN};
    int ready = poll(fds, crew->worker_count, milliseconds);
    for (size_t i = 0; ready > 0 && i < crew->worker_count; i++) {
        struct worker *worker = &crew->workers[i];
        if (!fds[i].revents)
            continue;
        ssize_t got = read(worker->replies, buffer_room(&worker->received, READ_SIZE), READ_SIZE);
        if (got == 0 && note_end(worker, err) != 0)
            return -1;
        worker->received.size += (size_t)MAX_OF(got, 0);
        file_replies(crew, &worker->received);
    }
    return MAX_OF(ready, 0);
}

int crew_take_first(struct test_crew *crew, struct outcome *out, struct error *err)
{
    struct buffer *reply = &assignment_of(crew, crew->first)->reply;
    *out = (struct outcome){0};
    for (int wait = 0; !reply->size;) {
        struct ticket ticket;
        int heard = interrupt_check(err) == 0 ? listen_to_workers(crew, wait, err) : -1;
        if (heard < 0)
            return -1;
        wait = heard ? 0 : INTERRUPT_POLL_MS;
        if (!heard && take_ticket(crew, &ticket)) {
            play_task(crew->plan, crew->rig, &ticket.task, &assignment_of(crew, ticket.serial)->reply);
            wait = 0;
        }
    }
    int status = wire_unpack(reply, out, err);
    buffer_free(reply);
    crew->first++;
    return status;
}
