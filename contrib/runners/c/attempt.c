#include "contrib/runners/c/attempt.h"

#include <assert.h>
#include <stdlib.h>

struct kept {
    struct kept *next;
    char *text;
};

const char *attempt_keep(struct attempt *a, struct buf *text)
{
    struct kept *kept = mem_new(1, sizeof *kept);
    kept->text = take_str(text);
    pthread_mutex_lock(&a->writing);
    kept->next = a->kept;
    a->kept = kept;
    pthread_mutex_unlock(&a->writing);
    return kept->text;
}

static const char *keep_text(struct attempt *a, struct json value)
{
    scoped_buf text = { 0 };
    json_add_text(&text, value);
    return attempt_keep(a, &text);
}

static const char *keep_json(struct attempt *a, struct json value)
{
    scoped_buf text = { 0 };
    buf_add(&text, json_raw(value));
    return attempt_keep(a, &text);
}

void attempt_init(struct attempt *a, struct channel *channel, const struct bullpen_calls *calls,
                  struct json message)
{
    *a = (struct attempt){
        .channel = channel,
        .reading = PTHREAD_MUTEX_INITIALIZER,
        .writing = PTHREAD_MUTEX_INITIALIZER,
    };
    struct json id = json_get(message, "id"), parent = json_get(message, "parent");
    struct json checkpoint = json_get(message, "checkpoint");
    struct json encoding = json_get(message, "encoding");
    a->id_json = keep_json(a, id);
    a->job = (struct bullpen_job){
        .calls = calls,
        .id = keep_text(a, id),
        .queue = keep_text(a, json_get(message, "queue")),
        .name = keep_text(a, json_get(message, "name")),
        .data = keep_json(a, json_get(message, "data")),
        .opts = keep_json(a, json_get(message, "opts")),
        .parent = json_given(parent) ? keep_json(a, parent) : NULL,
        .timestamp = json_int(json_get(message, "timestamp"), 0),
        .deadline = json_int(json_get(message, "deadline"), 0),
        .attempt = (int)json_int(json_get(message, "attempt"), 1),
        .checkpoint = json_given(checkpoint) ? keep_json(a, checkpoint) : NULL,
        .encoding = json_given(encoding) ? keep_text(a, encoding) : NULL,
    };
}

void attempt_fini(struct attempt *a)
{
    while (a->kept) {
        struct kept *kept = a->kept;
        a->kept = kept->next;
        free(kept->text);
        free(kept);
    }
    buf_fini(&a->outcome);
    pthread_mutex_destroy(&a->reading);
    pthread_mutex_destroy(&a->writing);
}

void attempt_open(const struct attempt *a, struct buf *line, const char *type)
{
    buf_add(line, S("{\"type\":\""));
    buf_add_str(line, type);
    buf_add(line, S("\",\"id\":"));
    buf_add_str(line, a->id_json);
}

/* Comes before any lock is taken, since a forked process may have inherited one that is held. */
static bool seal(const struct attempt *a, struct buf *line, struct error *err)
{
    if (!channel_is_ours(a->channel))
        return fail(err, "a job cannot be used in a process that its handler has forked");
    buf_add(line, S("}\n"));
    return json_check(buf_slice(line), NULL, err);
}

static void send_line(struct attempt *a, const struct buf *line)
{
    pthread_mutex_lock(&a->writing);
    channel_send(buf_slice(line));
    pthread_mutex_unlock(&a->writing);
}

bool attempt_tell(struct attempt *a, struct buf *line, struct error *err)
{
    if (!seal(a, line, err))
        return false;
    send_line(a, line);
    return true;
}

/* Takes note of a cancel. True if the message is a reply. */
static bool hear(struct attempt *a, struct json message)
{
    if (!slice_is(json_raw(json_get(message, "id")), a->id_json))
        return false;
    struct json type = json_get(message, "type");
    if (json_text_is(type, S("cancel")) && !a->cancel_reason)
        a->cancel_reason = keep_text(a, json_get(message, "reason"));
    return json_text_is(type, S("reply"));
}

static bool await_reply(struct attempt *a, const char **value, struct error *err)
{
    struct received r;
    do {
        if (!channel_receive(a->channel, true, &r))
            return fail(err, "the supervisor has gone");
    } while (!hear(a, r.message));

    struct json refusal = json_get(r.message, "error");
    if (r.too_deep)
        return fail(err, "the reply is nested too deep");
    if (json_given(refusal))
        return fail(err, "%s", keep_text(a, refusal));
    *value = keep_text(a, json_get(r.message, "value"));
    return true;
}

const char *attempt_ask(struct attempt *a, struct buf *line, struct error *err)
{
    if (!seal(a, line, err))
        return NULL;
    const char *value = NULL;
    pthread_mutex_lock(&a->reading);
    send_line(a, line);
    await_reply(a, &value, err);
    pthread_mutex_unlock(&a->reading);
    return value;
}

bool attempt_choose(struct attempt *a, struct buf *line, struct error *err)
{
    if (!seal(a, line, err))
        return false;
    pthread_mutex_lock(&a->writing);
    if (a->outcome.len == 0)
        a->outcome = take_buf(line);
    pthread_mutex_unlock(&a->writing);
    return true;
}

const char *attempt_cancel_reason(struct attempt *a)
{
    /* If another thread is listening, it will hear the cancel. */
    if (channel_is_ours(a->channel) && pthread_mutex_trylock(&a->reading) == 0) {
        for (struct received r; channel_receive(a->channel, false, &r);)
            hear(a, r.message);
        pthread_mutex_unlock(&a->reading);
    }
    return a->cancel_reason;
}

void attempt_conclude(struct attempt *a)
{
    assert(a->outcome.len);
    send_line(a, &a->outcome);
}
