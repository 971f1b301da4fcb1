/* Opens a socket to Redis without blocking: resolves the name afresh and tries each address. */
#pragma once

#include "base/loop.h"
#include "supervisor/redis/lookup.h"
#include "supervisor/redis/redis.h"

/* A zeroed dial may be cancelled. */
struct dial {
    struct watch watch;
    struct timer limit;
    struct endpoints endpoints;
    size_t next;
    struct error failure;
    /* The callee owns fd. It is -1 on failure, and then *err says why. */
    void (*done)(void *context, int fd, const struct error *err);
    void *context;
};

/* done may be called before this returns. */
void dial_start(struct dial *d, struct redis *redis,
                void (*done)(void *context, int fd, const struct error *err), void *context);
void dial_cancel(struct dial *d);
