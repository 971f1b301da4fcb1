#include "supervisor/redis/redis.h"

#include "base/fd.h"
#include "base/log.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { PASSWORD_MAX = 16 * 1024 };

struct redis *redis_open(struct settings *settings, struct error *err)
{
    struct redis *redis = mem_new(1, sizeof *redis);
    redis->settings = settings_hold(settings);
    redis->embedded = EMBEDDED_CLOSED;

    scoped_buf password = { 0 };
    bool opened = redis_password(redis, &password, err);
    if (opened && settings->redis.kind == ADDRESS_EMBEDDED)
        opened = embedded_open(&redis->embedded, settings->redis.path, err);
    if (opened)
        return redis;
    redis_close(redis);
    return NULL;
}

void redis_close(struct redis *redis)
{
    if (!redis)
        return;
    embedded_close(&redis->embedded);
    settings_release(redis->settings);
    free(redis);
}

bool redis_password(const struct redis *redis, struct buf *password, struct error *err)
{
    const char *path = redis->settings->redis_password_file;
    if (!path || redis->settings->redis.kind == ADDRESS_EMBEDDED) {
        buf_set(password, redis->settings->redis.password);
        return true;
    }
    scoped_buf contents = { 0 };
    if (!fd_read_file(path, PASSWORD_MAX, &contents, err))
        return fail_usage(err, "redis-password-file: %s", err->text);

    /* What an editor adds is no part of the password. */
    struct slice text = buf_slice(&contents);
    slice_skip(&text, "\xEF\xBB\xBF");
    while (text.len && slice_has(S("\r\n"), text.ptr[text.len - 1]))
        text.len--;
    if (text.len == 0)
        return fail_usage(err, "redis-password-file: %s is empty", path);
    buf_set(password, text);
    return true;
}

void redis_explain_refusal(struct slice text, struct error *err)
{
    struct slice rest = text;
    const char *hint = NULL;
    if (slice_skip(&rest, "NOAUTH"))
        hint = "give a password with redis-password-file";
    else if (slice_skip(&rest, "WRONGPASS") || slice_skip(&rest, "ERR invalid password") ||
             slice_skip(&rest, "ERR AUTH") || slice_skip(&rest, "ERR Client sent AUTH"))
        hint = "check the user and the password";
    else if (slice_skip(&rest, "ERR DB index"))
        hint = "check the database number";
    else if (slice_skip(&rest, "ERR unknown command"))
        text = S("the server does not know how to log in"); /* it would quote the password */

    if (slice_skip(&rest, "LOADING"))
        *err = (struct error){ ERROR_FAILED, EAGAIN, "LOADING its data" };
    else if (hint)
        error_set(err, ERROR_REFUSED, 0, "%.*s (%s)", SHOW(text), hint);
    else
        error_set(err, ERROR_FAILED, 0, "%.*s", SHOW(text));
}

void redis_note_down(struct redis *redis, const struct error *why)
{
    if (strcmp(redis->outage.text, why->text) == 0)
        return;
    redis->outage = *why;
    if (why->kind == ERROR_REFUSED && !redis->ever_reached && redis->refused)
        redis->refused(redis->context, why);
    else if (why->errnum == EAGAIN)
        log_info("%s", why->text);
    else
        log_warn("%s; trying again until it works", why->text);
}

void redis_note_up(struct redis *redis)
{
    if (redis->outage.text[0])
        log_info("Redis at %s: connected", redis->settings->redis.shown);
    redis->outage.text[0] = '\0';
    redis->ever_reached = true;
}
