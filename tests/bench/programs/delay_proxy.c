/* Puts Redis farther away: relays a loopback port to its socket, and holds each request back.
 * Arguments: the socket, and the microseconds to add. Prints the port. */
#include <err.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

enum { CHUNK_SIZE = 64 * 1024, HELD_MAX = 256, NS_PER_S = 1000000000 };

struct chunk {
    int64_t due_ns;
    ssize_t len;
    char bytes[CHUNK_SIZE];
};

/* Each connection has a process, and so a ring, of its own. */
static struct chunk held[HELD_MAX];
static size_t oldest, held_count;

static int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * NS_PER_S + now.tv_nsec;
}

static bool receive(int fd, struct chunk *chunk)
{
    chunk->len = read(fd, chunk->bytes, sizeof chunk->bytes);
    return chunk->len > 0;
}

static bool pass_on(int fd, const struct chunk *chunk)
{
    return write(fd, chunk->bytes, (size_t)chunk->len) == chunk->len;
}

static bool hold_request(int client, int64_t delay_ns)
{
    oldest = held_count ? oldest : 0;
    struct chunk *chunk = &held[(oldest + held_count++) % HELD_MAX];
    chunk->due_ns = now_ns() + delay_ns;
    return receive(client, chunk);
}

static bool release_due(int server)
{
    for (; held_count && held[oldest].due_ns <= now_ns(); held_count--) {
        if (!pass_on(server, &held[oldest]))
            return false;
        oldest = (oldest + 1) % HELD_MAX;
    }
    return true;
}

static void relay(int client, int server, int64_t delay_ns)
{
    static struct chunk reply;
    while (release_due(server)) {
        struct pollfd ends[] = { { .fd = held_count < HELD_MAX ? client : -1, .events = POLLIN },
                                 { .fd = server, .events = POLLIN } };
        int64_t left_ns = held[oldest].due_ns - now_ns();
        left_ns = left_ns > 0 ? left_ns : 0;
        struct timespec left = { left_ns / NS_PER_S, left_ns % NS_PER_S };
        if (ppoll(ends, 2, held_count ? &left : NULL, NULL) < 0 ||
            (ends[0].revents && !hold_request(client, delay_ns)) ||
            (ends[1].revents && !(receive(server, &reply) && pass_on(client, &reply))))
            return;
    }
}

static int connect_to(const char *path)
{
    struct sockaddr_un address = { .sun_family = AF_UNIX };
    snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof address) < 0)
        err(1, "cannot connect to %s", path);
    return fd;
}

static int listen_and_tell(void)
{
    struct sockaddr_in address = { .sin_family = AF_INET,
                                   .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
    socklen_t len = sizeof address;
    int fd = socket(AF_INET, SOCK_STREAM, 0);
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, len) < 0 || listen(fd, SOMAXCONN) < 0 ||
        getsockname(fd, (struct sockaddr *)&address, &len) < 0)
        err(1, "cannot listen");
    dprintf(STDOUT_FILENO, "%d\n", ntohs(address.sin_port));
    return fd;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        errx(2, "usage: delay-proxy SOCKET MICROSECONDS");
    int64_t delay_ns = strtoll(argv[2], NULL, 10) * 1000;
    prctl(PR_SET_TIMERSLACK, 1UL);
    signal(SIGCHLD, SIG_IGN);
    for (int listener = listen_and_tell(), client; (client = accept(listener, NULL, NULL)) >= 0;) {
        pid_t pid = fork();
        if (pid < 0)
            err(1, "cannot fork");
        if (pid == 0) {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            setsockopt(client, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
            relay(client, connect_to(argv[1]), delay_ns);
            return 0;
        }
        close(client);
    }
    err(1, "cannot accept");
}
