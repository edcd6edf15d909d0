#include "connectors/postgres/relay.h"

#include "common/os/interrupt.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/un.h>
#include <unistd.h>

#define MOST_LINKS 64
#define READ_SIZE (64 * KIB)
#define GOODBYE_MS 5000

struct link {
    int client, server;
    struct conversation conversation;
    bool client_gone, server_gone;
};

struct relay {
    const struct relay_route *route;
    struct command_run *run;
    int listener;
    struct link links[MOST_LINKS];
    size_t count;
};

static int listen_for_program(struct relay *relay, struct error *err)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "%s", relay->route->socket_path);
    relay->listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (relay->listener < 0 || bind(relay->listener, (struct sockaddr *)&address, sizeof address) != 0 ||
        listen(relay->listener, MOST_LINKS) != 0)
        return FAIL_SYSTEM(err, "Set TMPDIR to a folder that can hold a socket.", "cannot listen on %s",
                           address.sun_path);
    return 0;
}

static void accept_link(struct relay *relay)
{
    const struct relay_route *route = relay->route;
    int client = accept4(relay->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (client < 0)
        return;
    int server = socket(route->server.ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (server < 0 || connect(server, (const struct sockaddr *)&route->server, route->server_size) != 0) {
        close(client); /* the program reports it */
        if (server >= 0)
            close(server);
        return;
    }
    fcntl(server, F_SETFL, O_NONBLOCK);
    if (route->server.ss_family != AF_UNIX)
        setsockopt(server, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    relay->links[relay->count++] = (struct link){.client = client, .server = server};
}

/* Returns false once the other end has gone. */
static bool receive(int fd, struct buffer *into)
{
    ssize_t got = read(fd, buffer_room(into, READ_SIZE), READ_SIZE);
    into->size += got > 0 ? (size_t)got : 0;
    return got > 0 || (got < 0 && (errno == EAGAIN || errno == EINTR));
}

/* What the other end is no longer there to read is dropped. */
static void pass_on(int fd, struct buffer *from)
{
    ssize_t put = from->size ? send(fd, from->data, from->size, MSG_NOSIGNAL) : 0;
    if (put >= 0)
        buffer_consume(from, (size_t)put);
    else if (errno != EAGAIN && errno != EINTR)
        from->size = 0;
}

static void serve(struct relay *relay, struct link *link, short client_events, short server_events)
{
    struct conversation *conversation = &link->conversation;
    if (client_events & ~POLLOUT)
        link->client_gone = !receive(link->client, &conversation->from_client);
    if (server_events & ~POLLOUT)
        link->server_gone = !receive(link->server, &conversation->from_server);
    conversation_advance(conversation, relay->run);
    if (relay->run->outcome->cut)
        return;
    pass_on(link->server, &conversation->to_server);
    pass_on(link->client, &conversation->to_client);
    if (link->client_gone && !conversation->to_server.size && !conversation_holds_back(conversation))
        shutdown(link->server, SHUT_WR);
}

/* Waits for the session to end, so that the next step finds its locks gone. */
static void close_link(struct link *link)
{
    close(link->client);
    shutdown(link->server, SHUT_WR);
    while (!link->server_gone &&
           poll(&(struct pollfd){.fd = link->server, .events = POLLIN}, 1, GOODBYE_MS) > 0) {
        link->conversation.from_server.size = 0;
        link->server_gone = !receive(link->server, &link->conversation.from_server);
    }
    close(link->server);
    conversation_free(&link->conversation);
}

static struct pollfd watch(int fd, bool gone, const struct buffer *unsent)
{
    if (gone)
        return (struct pollfd){.fd = -1};
    return (struct pollfd){.fd = fd, .events = unsent->size ? POLLIN | POLLOUT : POLLIN};
}

static void take_turn(struct relay *relay, const struct process *process)
{
    struct pollfd fds[2 * MOST_LINKS + 2];
    size_t count = relay->count;
    for (size_t i = 0; i < count; i++) {
        const struct link *link = &relay->links[i];
        fds[2 * i] = watch(link->client, link->client_gone, &link->conversation.to_client);
        fds[2 * i + 1] = watch(link->server, link->server_gone, &link->conversation.to_server);
    }
    fds[2 * count] = (struct pollfd){count < MOST_LINKS ? relay->listener : -1, POLLIN, 0};
    fds[2 * count + 1] = (struct pollfd){process->ended ? -1 : process->exit_fd, POLLIN, 0};
    if (poll(fds, 2 * count + 2, process->exit_fd < 0 ? 2 : INTERRUPT_POLL_MS) <= 0)
        return;
    for (size_t i = count; i-- && !relay->run->outcome->cut;) {
        struct link *link = &relay->links[i];
        serve(relay, link, fds[2 * i].revents, fds[2 * i + 1].revents);
        if (link->server_gone && (link->client_gone || !link->conversation.to_client.size)) {
            close_link(link);
            *link = relay->links[--relay->count];
        }
    }
    if (fds[2 * count].revents)
        accept_link(relay);
}

/* A program need not wait for the replies to what it sent. */
static bool is_running(const struct relay *relay, struct process *process)
{
    if (!process_wait(process, 0))
        return true;
    for (size_t i = 0; i < relay->count; i++)
        if (conversation_holds_back(&relay->links[i].conversation))
            return true;
    return false;
}

int relay_run(const struct relay_route *route, struct command_run *run, const struct process_spec *spec,
              struct arena *arena, struct error *err)
{
    struct sandbox_outcome *outcome = run->outcome;
    struct relay relay = {.route = route, .run = run};
    struct process process = {0};
    int status = listen_for_program(&relay, err) == 0 ? process_start(&process, spec, err) : -1;
    if (status == 0) {
        int64_t deadline = clock_elapsed() + run->command->timeout;
        while (!outcome->cut && is_running(&relay, &process) && !interrupt_pending() &&
               clock_elapsed() < deadline)
            take_turn(&relay, &process);
        outcome->process = (struct process_result){.status = process.status,
                                                   .timed_out = !process.ended && !outcome->cut,
                                                   .output = process_output(&process, arena)};
        status = interrupt_check(err);
    }
    process_release(&process);
    while (relay.count) {
        struct link *link = &relay.links[--relay.count];
        link->server_gone |= status != 0 || outcome->process.timed_out; /* dropping the database ends it */
        close_link(link);
    }
    if (relay.listener >= 0)
        close(relay.listener);
    unlink(route->socket_path);
    command_run_end(run);
    return status;
}
