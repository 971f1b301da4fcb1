#include "supervisor/redis/dial.h"

#include "base/fd.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/un.h>

enum { CONNECT_WAIT_MS = 5000, LOOKUP_WAIT_MS = 30000 };

static void try_next(struct dial *d);

static void give_up_on_this(struct dial *d, int errnum)
{
    error_set(&d->failure, ERROR_FAILED, errnum, "cannot connect");
    watch_close(&d->watch);
    try_next(d);
}

static void on_late(void *context)
{
    give_up_on_this(context, ETIMEDOUT);
}

static void on_connected(void *context, int events)
{
    struct dial *d = context;
    int errnum = 0;
    (void)events;
    getsockopt(watch_fd(&d->watch), SOL_SOCKET, SO_ERROR, &errnum, &(socklen_t){ sizeof errnum });
    if (errnum) {
        give_up_on_this(d, errnum);
        return;
    }
    timer_stop(&d->limit);
    d->done(d->context, watch_release(&d->watch), NULL);
}

static void try_next(struct dial *d)
{
    while (d->next < d->endpoints.count) {
        const struct endpoint *to = &d->endpoints.at[d->next++];
        scoped_fd fd = socket(to->address.ss_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
        if (fd < 0 ||
            (connect(fd, (struct sockaddr *)&to->address, to->len) < 0 && errno != EINPROGRESS)) {
            error_set(&d->failure, ERROR_FAILED, errno, "cannot connect");
            continue;
        }
        if (to->address.ss_family != AF_UNIX)
            setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
        watch_open(&d->watch, take_fd(&fd), on_connected, d);
        watch_for(&d->watch, EV_WRITE);
        timer_start(&d->limit, CONNECT_WAIT_MS);
        return;
    }
    timer_stop(&d->limit);
    d->done(d->context, -1, &d->failure);
}

static void on_looked_up(void *context, int events)
{
    struct dial *d = context;
    (void)events;
    if (recv(watch_fd(&d->watch), &d->endpoints, sizeof d->endpoints, 0) != sizeof d->endpoints)
        d->endpoints = (struct endpoints){ .failure = EAI_SYSTEM };
    watch_close(&d->watch);
    if (d->endpoints.failure)
        error_set(&d->failure, ERROR_FAILED, 0, "cannot find the host: %s",
                  gai_strerror(d->endpoints.failure));
    try_next(d);
}

static void aim_at_socket(struct dial *d, const char *path)
{
    struct sockaddr_un local = { .sun_family = AF_UNIX };
    if (strlen(path) >= sizeof local.sun_path) {
        error_set(&d->failure, ERROR_FAILED, ENAMETOOLONG, "cannot connect");
        return;
    }
    memcpy(local.sun_path, path, strlen(path));
    memcpy(&d->endpoints.at[0].address, &local, sizeof local);
    d->endpoints.at[0].len = sizeof local;
    d->endpoints.count = 1;
}

void dial_start(struct dial *d, struct redis *redis,
                void (*done)(void *context, int fd, const struct error *err), void *context)
{
    const struct address *address = &redis->settings->redis;
    *d = (struct dial){ .done = done, .context = context };
    timer_init(&d->limit, on_late, d);

    int answer;
    if (address->kind == ADDRESS_EMBEDDED) {
        if (embedded_revive(&redis->embedded, &d->failure))
            aim_at_socket(d, buf_str(&redis->embedded.socket));
    } else if (address->kind == ADDRESS_UNIX) {
        aim_at_socket(d, address->path);
    } else if (!lookup_numeric(address->host, address->port, &d->endpoints) &&
               lookup_start(address->host, address->port, &answer, &d->failure)) {
        watch_open(&d->watch, answer, on_looked_up, d);
        watch_for(&d->watch, EV_READ);
        timer_start(&d->limit, LOOKUP_WAIT_MS);
        return;
    }
    try_next(d);
}

void dial_cancel(struct dial *d)
{
    watch_close(&d->watch);
    timer_stop(&d->limit);
}
