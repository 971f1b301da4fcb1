#include "supervisor/redis/client.h"

#include "base/loop.h"

#include <errno.h>
#include <stdlib.h>

struct client {
    struct redis *redis;
    struct link *link;
    bool waiting;
    struct error failure;
    redisReply *reply;
};

static void on_up(void *context)
{
    struct client *c = context;
    c->waiting = false;
}

static void on_unreachable(void *context, const struct error *why)
{
    struct client *c = context;
    c->failure = *why;
    /* A server that is reading its data is worth the wait. */
    c->waiting = why->errnum == EAGAIN;
}

static void on_reply(void *context, redisReply *reply)
{
    struct client *c = context;
    c->reply = reply;
    c->waiting = false;
}

static void await(struct client *c)
{
    for (c->waiting = true; c->waiting;)
        ev_run(LOOP, EVRUN_ONCE);
}

static bool await_link(struct client *c, struct error *err)
{
    if (!link_is_up(c->link))
        await(c);
    return link_is_up(c->link) || fail(err, "%s", c->failure.text);
}

static redisReply *take_reply(struct client *c, struct error *err)
{
    const char *where = c->redis->settings->redis.shown;
    if (!c->reply)
        error_set(err, ERROR_FAILED, 0, "Redis at %s: the connection was lost", where);
    if (reply_is_error(c->reply)) {
        error_set(err, ERROR_REFUSED, 0, "Redis at %s: %.*s", where, SHOW(reply_text(c->reply)));
        reply_free(&c->reply);
    }
    return c->reply;
}

struct client *client_open(struct settings *settings, struct error *err)
{
    static const struct link_events events = { on_up, on_unreachable };
    struct redis *redis = redis_open(settings, err);
    if (!redis)
        return NULL;
    struct client *c = mem_new(1, sizeof *c);
    c->redis = redis;
    c->link = link_new(redis, &events, c);
    if (await_link(c, err))
        return c;
    client_close(c);
    return NULL;
}

void client_close(struct client *c)
{
    if (!c)
        return;
    link_free(c->link);
    redis_close(c->redis);
    free(c);
}

redisReply *client_call(struct client *c, const struct request *command, int64_t block_ms,
                        struct error *err)
{
    if (!await_link(c, err))
        return NULL;
    link_send(c->link, command, block_ms, on_reply, c);
    await(c);
    return take_reply(c, err);
}

redisReply *client_eval(struct client *c, const struct script *script, struct slice key,
                        const struct request *arguments, struct error *err)
{
    while (await_link(c, err)) {
        link_eval(c->link, script, key, arguments, on_reply, c);
        await(c);
        if (!link_lacked_script(c->reply))
            return take_reply(c, err);
        reply_free(&c->reply);
    }
    return NULL;
}
