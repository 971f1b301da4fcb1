/* Adds a job as a BullMQ producer would. */
#include "base/clock.h"
#include "ipc/json.h"
#include "supervisor/queue/bullmq/format.h"

enum { PRIORITY_MAX = 2097151 };

#define DELAY_MAX_MS (36500 * DAY_MS)

static bool is_amount(struct json value, int64_t most)
{
    double number = json_number(value, -1);
    return json_kind(value) == JSON_NUMBER && number >= 0 && number <= (double)most;
}

static bool vet_id(struct json id, struct error *err)
{
    scoped_buf text = { 0 };
    json_add_text(&text, id);
    int64_t number;
    if (json_kind(id) != JSON_STRING || text.len == 0 || slice_to_int(buf_slice(&text), &number))
        return fail_usage(err, "a job's own id must be text, and not a whole number");
    if (slice_has(buf_slice(&text), ':'))
        return fail_usage(err, "a job's own id cannot hold \":\"");

    /* The job's hash would take the place of one of the queue's own keys. */
    static const char *const taken[] = {
        "active",  "completed",     "delayed", "events",           "failed",      "id",
        "limiter", "marker",        "meta",    "paused",           "pc",          "repeat",
        "stalled", "stalled-check", "wait",    "waiting-children", "prioritized",
    };
    for (size_t i = 0; i < COUNT_OF(taken); i++) {
        if (slice_is(buf_slice(&text), taken[i]))
            return fail_usage(err, "a job's own id cannot be \"%s\"", taken[i]);
    }
    return true;
}

static bool vet_options(struct json opts, struct error *err)
{
    static const struct {
        const char *name;
        int64_t most;
    } amounts[] = {
        { "attempts", INT32_MAX },
        { "delay", DELAY_MAX_MS },
        { "priority", PRIORITY_MAX },
        { "timestamp", 2 * DELAY_MAX_MS },
    };
    static const char *const unbuilt[] = { "repeat", "parent", "deduplication", "debounce", "de" };

    for (size_t i = 0; i < COUNT_OF(amounts); i++) {
        struct json value = json_get(opts, amounts[i].name);
        if (json_given(value) && !is_amount(value, amounts[i].most))
            return fail_usage(err, "%s must be a number from 0 to %lld", amounts[i].name,
                              (long long)amounts[i].most);
    }
    for (size_t i = 0; i < COUNT_OF(unbuilt); i++) {
        if (json_given(json_get(opts, unbuilt[i])))
            return fail_usage(err, "the option \"%s\" is not available in this version",
                              unbuilt[i]);
    }
    return !json_given(json_get(opts, "jobId")) || vet_id(json_get(opts, "jobId"), err);
}

bool bullmq_vet(const struct new_job *job, struct error *err)
{
    scoped_json doc = { 0 };
    return json_parse(&doc, job->opts, err) && vet_options(json_root(&doc), err);
}

/* Options are stored with some names shortened, and a backoff in full. */
static void add_stored_options(struct buf *out, struct json opts)
{
    buf_add_char(out, '{');
    if (json_kind(json_get(opts, "attempts")) == JSON_MISSING)
        buf_add(out, S("\"attempts\":0,"));
    for (struct json key = json_first(opts); key.doc; key = json_next(opts, key)) {
        struct json value = json_value_of(key);
        bool bare_backoff = json_text_is(key, S("backoff")) && json_kind(value) == JSON_NUMBER;
        buf_add(out, json_text_is(key, S("keepLogs")) ? S("\"kl\"") : json_raw(key));
        buf_add_str(out, bare_backoff ? ":{\"type\":\"fixed\",\"delay\":" : ":");
        buf_add(out, json_raw(value));
        buf_add_str(out, bare_backoff ? "}," : ",");
    }
    out->ptr[out->len - 1] = '}';
}

bool bullmq_add(const struct admin *a, const struct new_job *job, struct ticket *ticket,
                struct error *err)
{
    scoped_json doc = { 0 };
    if (!json_parse(&doc, job->opts, err) || !vet_options(json_root(&doc), err))
        return false;
    struct json opts = json_root(&doc), own_id = json_get(opts, "jobId");
    scoped_buf base = { 0 };
    scoped_buf stored = { 0 };
    scoped_buf id = { 0 };
    bullmq_add_base(&base, a->settings, a->queue);
    add_stored_options(&stored, opts);
    if (json_given(own_id))
        json_add_text(&id, own_id);

    scoped_request arguments = { 0 };
    request_add_int(&arguments, json_int(json_get(opts, "timestamp"), clock_wall_ms()));
    request_add(&arguments, buf_slice(&id));
    request_add(&arguments, job->name);
    request_add(&arguments, job->data);
    request_add(&arguments, buf_slice(&stored));
    request_add_int(&arguments, json_int(json_get(opts, "delay"), 0));
    request_add_int(&arguments, json_int(json_get(opts, "priority"), 0));
    request_add_int(&arguments, json_kind(json_get(opts, "lifo")) == JSON_TRUE);
    scoped_reply reply =
        client_eval(a->client, &bullmq_add_script, buf_slice(&base), &arguments, err);
    if (!reply)
        return false;
    buf_set(&ticket->id, reply_text(reply_at(reply, 0)));
    buf_set(&ticket->since, reply_text(reply_at(reply, 1)));
    return true;
}
