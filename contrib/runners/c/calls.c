#include "contrib/runners/c/calls.h"

#include "base/text.h"
#include "contrib/runners/c/attempt.h"

enum { CHECKPOINT_MAX = 64 * 1024 };

static _Thread_local struct error last_error;

static struct attempt *attempt_of(struct bullpen_job *job)
{
    return CONTAINER_OF(job, struct attempt, job);
}

/* These two leave out a field that is NULL. */
static void add_text(struct buf *line, const char *key, const char *text)
{
    if (!text)
        return;
    json_add_key(line, key);
    text_add_json(line, slice_of(text));
}

static bool add_json(struct buf *line, const char *key, const char *json)
{
    if (!json)
        return true;
    if (!json_check(slice_of(json), NULL, &last_error))
        return false;
    json_add_key(line, key);
    json_add_one_line(line, slice_of(json));
    return true;
}

static void add_ms(struct buf *line, const char *key, int64_t ms)
{
    json_add_key(line, key);
    buf_add_int(line, ms > 0 ? ms : 0);
}

static const char *call_get(struct bullpen_job *job, const char *json, const char *path)
{
    scoped_json doc = { 0 };
    if (!json_parse(&doc, slice_of(json), &last_error))
        return NULL;
    struct json value = json_root(&doc);
    for (struct slice rest = slice_of(path), step; rest.len;) {
        slice_cut(&rest, '.', &step);
        int64_t index;
        bool is_element = json_kind(value) == JSON_ARRAY && slice_to_int(step, &index);
        value = is_element ? json_element(value, index) : json_member(value, step);
    }
    if (json_kind(value) == JSON_MISSING) {
        error_set(&last_error, ERROR_FAILED, 0, "there is no field \"%s\"", path);
        return NULL;
    }
    scoped_buf text = { 0 };
    json_add_text(&text, value);
    return attempt_keep(attempt_of(job), &text);
}

static const char *call_quote(struct bullpen_job *job, const char *text)
{
    scoped_buf json = { 0 };
    text_add_json(&json, slice_of(text));
    return attempt_keep(attempt_of(job), &json);
}

static const char *call_error(void)
{
    return last_error.text;
}

static const char *call_cancelled(struct bullpen_job *job)
{
    return attempt_cancel_reason(attempt_of(job));
}

static bool call_log(struct bullpen_job *job, const char *text)
{
    scoped_buf line = { 0 };
    attempt_open(attempt_of(job), &line, "log");
    add_text(&line, "text", text ? text : "");
    return attempt_tell(attempt_of(job), &line, &last_error);
}

static bool tell_value(struct bullpen_job *job, const char *type, const char *json)
{
    scoped_buf line = { 0 };
    attempt_open(attempt_of(job), &line, type);
    return add_json(&line, "value", json ? json : "null") &&
           attempt_tell(attempt_of(job), &line, &last_error);
}

static bool call_progress(struct bullpen_job *job, const char *json)
{
    return tell_value(job, "progress", json);
}

static bool call_update_data(struct bullpen_job *job, const char *json)
{
    return tell_value(job, "data", json);
}

static bool call_save_checkpoint(struct bullpen_job *job, const char *json)
{
    size_t size = slice_of(json).len;
    if (size > CHECKPOINT_MAX)
        return fail(&last_error, "a checkpoint of %zu bytes is over the limit of 64K", size);
    return tell_value(job, "checkpoint", json);
}

static const char *call_add(struct bullpen_job *job, const struct bullpen_new_job *added)
{
    scoped_buf line = { 0 };
    attempt_open(attempt_of(job), &line, "add");
    add_text(&line, "name", added->name);
    add_text(&line, "queue", added->queue);
    if (added->child)
        buf_add(&line, S(",\"child\":true"));
    if (!add_json(&line, "data", added->data) || !add_json(&line, "opts", added->opts))
        return NULL;
    return attempt_ask(attempt_of(job), &line, &last_error);
}

static const char *call_children(struct bullpen_job *job, const char *get)
{
    scoped_buf line = { 0 };
    attempt_open(attempt_of(job), &line, "children");
    add_text(&line, "get", get ? get : "results");
    return attempt_ask(attempt_of(job), &line, &last_error);
}

static int call_fail(struct bullpen_job *job, const char *error, const char *stack,
                     int64_t retry_ms)
{
    scoped_buf line = { 0 };
    attempt_open(attempt_of(job), &line, "fail");
    add_text(&line, "error", error);
    add_text(&line, "stack", stack);
    if (retry_ms == BULLPEN_NO_RETRY)
        buf_add(&line, S(",\"retry\":false"));
    else if (retry_ms >= 0)
        add_ms(&line, "retry_ms", retry_ms);
    attempt_choose(attempt_of(job), &line, &last_error);
    return 0;
}

static int call_done(struct bullpen_job *job, const char *json)
{
    scoped_buf line = { 0 };
    attempt_open(attempt_of(job), &line, "done");
    if (add_json(&line, "result", json) && attempt_choose(attempt_of(job), &line, &last_error))
        return 0;
    error_prefix(&last_error, "the result cannot be JSON");
    return call_fail(job, last_error.text, NULL, BULLPEN_BACKOFF);
}

/* `key` is NULL if the outcome has no wait. */
static int put_off(struct bullpen_job *job, const char *type, const char *key, int64_t ms)
{
    scoped_buf line = { 0 };
    attempt_open(attempt_of(job), &line, type);
    if (key)
        add_ms(&line, key, ms);
    attempt_choose(attempt_of(job), &line, &last_error);
    return 0;
}

static int call_snooze(struct bullpen_job *job, int64_t ms)
{
    return put_off(job, "snooze", "ms", ms);
}

static int call_requeue(struct bullpen_job *job, int64_t hold_ms)
{
    return put_off(job, "requeue", "hold_ms", hold_ms);
}

static int call_wait_children(struct bullpen_job *job)
{
    return put_off(job, "wait-children", NULL, 0);
}

const struct bullpen_calls runner_calls = {
    .get = call_get,
    .quote = call_quote,
    .error = call_error,
    .cancelled = call_cancelled,
    .log = call_log,
    .progress = call_progress,
    .update_data = call_update_data,
    .add = call_add,
    .children = call_children,
    .done = call_done,
    .fail = call_fail,
    .snooze = call_snooze,
    .requeue = call_requeue,
    .wait_children = call_wait_children,
    .save_checkpoint = call_save_checkpoint,
};
