#include "supervisor/redis/link.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/random.h"
#include "supervisor/redis/dial.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/queue.h>
#include <unistd.h>

enum {
    FIRST_RETRY_MS = 25,
    LAST_RETRY_MS = 1000,
    PATIENCE_MS = 10000, /* for any sign of life while a reply is due */
    SCRIPTS_MAX = 16,
};

struct call {
    reply_fn *done;
    void *context;
    int64_t block_ms;
    STAILQ_ENTRY(call) next;
};

struct link {
    struct redis *redis;
    const struct link_events *events;
    void *context;

    enum { LINK_DOWN, LINK_GREETING, LINK_UP } state;
    bool retired;
    int64_t failures;
    struct timer retry, patience;
    struct dial dial;
    struct watch socket;
    redisReader *reader;
    struct buf out;
    size_t out_sent;
    STAILQ_HEAD(, call) calls;
    struct error refusal; /* the first error in the greeting; the text is empty if none */
    const struct script *loaded[SCRIPTS_MAX];
};

static struct call take_call(struct link *link)
{
    struct call *first = STAILQ_FIRST(&link->calls), taken = *first;
    STAILQ_REMOVE_HEAD(&link->calls, next);
    free(first);
    return taken;
}

static void forget_scripts(struct link *link)
{
    for (size_t i = 0; i < SCRIPTS_MAX; i++)
        link->loaded[i] = NULL;
}

static void hang_up(struct link *link)
{
    link->state = LINK_DOWN;
    timer_stop(&link->patience);
    dial_cancel(&link->dial);
    watch_close(&link->socket);
    if (link->reader)
        redisReaderFree(link->reader);
    link->reader = NULL;
    buf_fini(&link->out);
    link->out_sent = 0;
    forget_scripts(link);
}

static void lose(struct link *link, struct error why)
{
    bool was_up = link->state == LINK_UP;
    hang_up(link);
    while (!STAILQ_EMPTY(&link->calls)) {
        struct call call = take_call(link);
        call.done(call.context, NULL);
    }
    if (link->retired)
        return;
    /* The jitter keeps a fleet from coming back in step. */
    int64_t wait_ms = clock_doubled_ms(FIRST_RETRY_MS, link->failures++, LAST_RETRY_MS);
    timer_start(&link->retry, wait_ms - (int64_t)(random_fraction() * (double)wait_ms / 4));

    error_prefix(&why, "Redis at %s", link->redis->settings->redis.shown);
    /* Servers and proxies close idle connections; that is news only if the next try fails. */
    if (was_up)
        log_say(why.errnum == ETIMEDOUT ? LOG_WARN : LOG_DEBUG, NULL, "%s", why.text);
    else
        link->events->unreachable(link->context, &why);
}

static void lose_to(struct link *link, int errnum)
{
    struct error why;
    /* Which of these a close shows as is a matter of timing, and the log repeats what changes. */
    if (errnum == ECONNRESET || errnum == EPIPE)
        errnum = 0;
    error_set(&why, ERROR_FAILED, errnum, "%s",
              errnum ? "the connection failed" : "the server closed the connection");
    lose(link, why);
}

static void on_silence(void *context)
{
    lose_to(context, ETIMEDOUT);
}

static void renew_patience(struct link *link)
{
    struct call *first = STAILQ_FIRST(&link->calls);
    timer_start(&link->patience, first ? first->block_ms + PATIENCE_MS : NEVER);
}

/* A failure is left for the reading side to find. Returns whether anything went out. */
static bool write_some(struct link *link)
{
    struct slice rest = slice_from(buf_slice(&link->out), link->out_sent);
    ssize_t wrote = send(watch_fd(&link->socket), rest.ptr, rest.len, MSG_NOSIGNAL);
    if (wrote > 0)
        link->out_sent += (size_t)wrote;
    if (link->out_sent == link->out.len) {
        buf_clear(&link->out);
        link->out_sent = 0;
    }
    watch_for(&link->socket, link->out.len ? EV_READ | EV_WRITE : EV_READ);
    return wrote > 0;
}

static void deliver_replies(struct link *link)
{
    while (link->state != LINK_DOWN) {
        void *reply;
        if (redisReaderGetReply(link->reader, &reply) != REDIS_OK ||
            (reply && STAILQ_EMPTY(&link->calls))) {
            reply_free((redisReply **)&reply);
            lose(link, (struct error){ .text = "the server does not speak the Redis protocol" });
            return;
        }
        if (!reply)
            break;
        if (link_lacked_script(reply))
            forget_scripts(link);
        struct call call = take_call(link);
        call.done(call.context, reply);
    }
    renew_patience(link);
}

static void on_ready(void *context, int events)
{
    struct link *link = context;
    if (events & EV_WRITE && write_some(link))
        renew_patience(link);
    if (!(events & EV_READ))
        return;

    char chunk[64 * 1024];
    ssize_t got = read(watch_fd(&link->socket), chunk, sizeof chunk);
    if (got > 0) {
        redisReaderFeed(link->reader, chunk, (size_t)got);
        deliver_replies(link);
    } else if (got == 0 || errno != EAGAIN) {
        lose_to(link, got ? errno : 0);
    }
}

static void send_parts(struct link *link, const struct request *first, const struct request *second,
                       struct call call)
{
    bool was_clear = link->out.len == 0, was_idle = STAILQ_EMPTY(&link->calls);
    buf_add_char(&link->out, '*');
    buf_add_int(&link->out, (int64_t)(first->count + second->count));
    buf_add(&link->out, S("\r\n"));
    buf_add(&link->out, buf_slice(&first->bytes));
    buf_add(&link->out, buf_slice(&second->bytes));

    struct call *kept = mem_new(1, sizeof *kept);
    *kept = call;
    STAILQ_INSERT_TAIL(&link->calls, kept, next);
    if (was_idle)
        renew_patience(link);
    if (was_clear)
        write_some(link);
}

void link_send(struct link *link, const struct request *command, int64_t block_ms, reply_fn *done,
               void *context)
{
    assert(link->state != LINK_DOWN);
    send_parts(link, command, &(struct request){ 0 },
               (struct call){ .done = done, .context = context, .block_ms = block_ms });
}

/* Notes that the server has the script from now on, and returns whether it had it before. */
static bool mark_loaded(struct link *link, const struct script *script)
{
    size_t i = 0;
    while (i < SCRIPTS_MAX && link->loaded[i] && link->loaded[i] != script)
        i++;
    assert(i < SCRIPTS_MAX);
    bool had = link->loaded[i] != NULL;
    link->loaded[i] = script;
    return had;
}

void link_eval(struct link *link, const struct script *script, struct slice key,
               const struct request *arguments, reply_fn *done, void *context)
{
    assert(link->state == LINK_UP);
    /* EVAL loads a script as well, so no right to SCRIPT LOAD is needed. */
    bool loaded = mark_loaded(link, script);
    scoped_request head = { 0 };
    request_add_str(&head, loaded ? "EVALSHA" : "EVAL");
    request_add(&head, loaded ? slice_of(script->sha1) : script->body);
    request_add_int(&head, 1);
    request_add(&head, key);
    send_parts(link, &head, arguments, (struct call){ .done = done, .context = context });
}

bool link_lacked_script(const redisReply *reply)
{
    struct slice text = reply_text(reply);
    return reply_is_error(reply) && slice_skip(&text, "NOSCRIPT");
}

static void on_login_reply(void *context, redisReply *reply)
{
    struct link *link = context;
    if (reply_is_error(reply) && !link->refusal.text[0])
        redis_explain_refusal(reply_text(reply), &link->refusal);
    reply_free(&reply);
}

static void on_greeted(void *context, redisReply *reply)
{
    struct link *link = context;
    struct slice text = reply_text(reply);
    if (!reply)
        return;
    /* A user who may not PING has still logged in. */
    if (slice_skip(&text, "NOPERM"))
        reply_free(&reply);
    on_login_reply(link, reply);
    if (link->refusal.text[0]) {
        lose(link, link->refusal);
        return;
    }
    link->state = LINK_UP;
    link->failures = 0;
    link->events->up(link->context);
}

static void greet(struct link *link, struct slice password)
{
    const struct address *address = &link->redis->settings->redis;
    scoped_request command = { 0 };
    if (password.len || address->user) {
        request_add_str(&command, "AUTH");
        if (address->user)
            request_add_str(&command, address->user);
        request_add(&command, password);
        link_send(link, &command, 0, on_login_reply, link);
    }
    if (address->database) {
        request_clear(&command);
        request_add_str(&command, "SELECT");
        request_add_int(&command, address->database);
        link_send(link, &command, 0, on_login_reply, link);
    }
    request_clear(&command);
    request_add_str(&command, "PING");
    link_send(link, &command, 0, on_greeted, link);
}

static void on_dialled(void *context, int fd, const struct error *err)
{
    struct link *link = context;
    if (fd < 0) {
        lose(link, *err);
        return;
    }
    watch_open(&link->socket, fd, on_ready, link);
    scoped_buf password = { 0 };
    link->refusal = (struct error){ 0 };
    if (!redis_password(link->redis, &password, &link->refusal)) {
        lose(link, link->refusal);
        return;
    }
    link->reader = redisReaderCreate();
    if (!link->reader)
        abort();
    link->state = LINK_GREETING;
    greet(link, buf_slice(&password));
}

static void on_retry(void *context)
{
    struct link *link = context;
    dial_start(&link->dial, link->redis, on_dialled, link);
}

struct link *link_new(struct redis *redis, const struct link_events *events, void *context)
{
    struct link *link = mem_new(1, sizeof *link);
    link->redis = redis;
    link->events = events;
    link->context = context;
    STAILQ_INIT(&link->calls);
    timer_init(&link->retry, on_retry, link);
    timer_init(&link->patience, on_silence, link);
    timer_start(&link->retry, 0);
    return link;
}

void link_recycle(struct link *link)
{
    if (link && link->state == LINK_UP)
        shutdown(watch_fd(&link->socket), SHUT_RDWR);
}

void link_retire(struct link *link)
{
    link->retired = true;
    timer_stop(&link->retry);
    if (link->state == LINK_UP)
        shutdown(watch_fd(&link->socket), SHUT_WR);
    else
        hang_up(link);
}

void link_free(struct link *link)
{
    if (!link)
        return;
    hang_up(link);
    timer_stop(&link->retry);
    while (!STAILQ_EMPTY(&link->calls))
        take_call(link);
    free(link);
}

bool link_is_up(const struct link *link)
{
    return link->state == LINK_UP;
}
