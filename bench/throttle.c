/* A slow link: relays connections between two Unix sockets, and limits what comes back on all of them
 * together. usage: throttle LISTEN_PATH SERVER_PATH MEGABITS_A_SECOND */
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#define MOST_ENDS 32
#define BURST_SECONDS 0.01

/* A client's end is at an even place, and its server's at the next. The last listens. */
static struct pollfd ends[MOST_ENDS + 1];

static int open_socket(const char *path, int (*attach)(int, const struct sockaddr *, socklen_t))
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    if (fd >= 0 && attach(fd, (const struct sockaddr *)&address, sizeof address) == 0)
        return fd;
    perror(path);
    exit(2);
}

static int bind_to(int fd, const struct sockaddr *address, socklen_t size)
{
    return bind(fd, address, size) == 0 ? listen(fd, MOST_ENDS) : -1;
}

static int connect_to(int fd, const struct sockaddr *address, socklen_t size)
{
    return connect(fd, address, size);
}

static void wait_for_link(double seconds)
{
    static double free_at;
    struct timespec clock;
    clock_gettime(CLOCK_MONOTONIC, &clock);
    double now = (double)clock.tv_sec + (double)clock.tv_nsec / 1e9;
    free_at = (free_at > now - BURST_SECONDS ? free_at : now - BURST_SECONDS) + seconds;
    if (free_at > now)
        poll(NULL, 0, (int)((free_at - now) * 1000));
}

static void relay(size_t from, double bytes_a_second)
{
    char data[65536];
    ssize_t size = read(ends[from].fd, data, sizeof data);
    if (size > 0 && from % 2)
        wait_for_link((double)size / bytes_a_second);
    if (size > 0 && write(ends[from ^ 1].fd, data, (size_t)size) == size)
        return;
    close(ends[from].fd);
    close(ends[from ^ 1].fd);
    ends[from] = ends[from ^ 1] = (struct pollfd){.fd = -1};
}

int main(int count, char **arguments)
{
    if (count != 4) {
        fputs("usage: throttle LISTEN_PATH SERVER_PATH MEGABITS_A_SECOND\n", stderr);
        return 2;
    }
    signal(SIGPIPE, SIG_IGN);
    for (size_t i = 0; i < MOST_ENDS; i++)
        ends[i].fd = -1;
    ends[MOST_ENDS] = (struct pollfd){open_socket(arguments[1], bind_to), POLLIN, 0};
    while (poll(ends, MOST_ENDS + 1, -1) > 0) {
        for (size_t i = 0; i < MOST_ENDS; i++)
            if (ends[i].revents)
                relay(i, strtod(arguments[3], NULL) * 1e6 / 8);
        for (size_t i = 0; ends[MOST_ENDS].revents && i < MOST_ENDS; i += 2) {
            if (ends[i].fd >= 0)
                continue;
            ends[i] = (struct pollfd){accept(ends[MOST_ENDS].fd, NULL, NULL), POLLIN, 0};
            ends[i + 1] = (struct pollfd){open_socket(arguments[2], connect_to), POLLIN, 0};
            break;
        }
    }
    return 2;
}
