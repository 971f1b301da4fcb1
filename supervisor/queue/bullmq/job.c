#include "supervisor/queue/bullmq/job.h"

#include "base/clock.h"
#include "base/text.h"
#include "config/units.h"
#include "supervisor/queue/bullmq/format.h"

#include <inttypes.h>
#include <stdlib.h>

static struct slice text_or(const redisReply *field, struct slice otherwise)
{
    return reply_text(field).len ? reply_text(field) : otherwise;
}

/* BullMQ's OpenTelemetry plug-in stores its carrier as JSON inside a string. */
static void read_traceparent(struct held_job *held)
{
    scoped_buf carrier = { 0 };
    scoped_json doc = { 0 };
    struct error ignored;
    json_add_text(&carrier, job_option(held, "tm"));
    if (carrier.len == 0 || !json_parse(&doc, buf_slice(&carrier), &ignored))
        return;
    json_add_text(&held->traceparent, json_get(json_root(&doc), "traceparent"));
    struct slice found = buf_slice(&held->traceparent);
    if (found.len <= 512 && !slice_has(found, '\0'))
        held->job.traceparent = found;
}

static void find_fields(struct held_job *held)
{
    static const char *const names[FIELD_SCHEDULE] = {
        [FIELD_DATA] = "data",
        [FIELD_NAME] = "name",
        [FIELD_OPTS] = "opts",
        [FIELD_TIMESTAMP] = "timestamp",
        [FIELD_STARTS] = "ats",
        [FIELD_ATTEMPTS_MADE] = "atm",
        [FIELD_DOOM] = "defa",
        [FIELD_PARENT] = "parent",
        [FIELD_SCHEDULER] = "rjk",
        [FIELD_DEDUPLICATION] = "deid",
        [FIELD_STALLS] = "stc",
        [FIELD_PROGRESS] = "progress",
        [FIELD_REASON] = "failedReason",
        [FIELD_STACKS] = "stacktrace",
        [FIELD_RESULT] = "returnvalue",
        [FIELD_CHECKPOINT] = "bullpen:1:checkpoint",
        [FIELD_OLD_ATTEMPTS] = "attemptsMade",
    };
    /* Either the first four alone, or as lua/history.lua lists them. */
    size_t count = reply_count(held->hash);
    if (count % 2 == 0) {
        for (size_t field = 0; field <= FIELD_TIMESTAMP; field++)
            held->fields[field] = reply_at(held->hash, field);
        return;
    }
    held->fields[FIELD_SCHEDULE] = reply_at(held->hash, count - 1);
    for (size_t at = 0; at + 1 < count; at += 2) {
        struct slice name = reply_text(reply_at(held->hash, at));
        size_t field = 0;
        while (field < FIELD_SCHEDULE && !slice_is(name, names[field]))
            field++;
        if (field < FIELD_SCHEDULE)
            held->fields[field] = reply_at(held->hash, at + 1);
    }
}

/* Anyone may have written it. */
static int64_t count_in(const redisReply *field)
{
    int64_t count = reply_int(field);
    return count > -(INT64_C(1) << 53) && count < INT64_C(1) << 53 ? count : 0;
}

struct held_job *job_new(struct queue *queue, struct buf token, size_t id_len, redisReply *hash)
{
    struct held_job *held = mem_new(1, sizeof *held);
    held->token = token;
    held->hash = hash;
    find_fields(held);
    const redisReply *old_attempts = held->fields[FIELD_OLD_ATTEMPTS];
    held->starts = count_in(held->fields[FIELD_STARTS]) + 1;
    held->attempts_made = count_in(old_attempts ? old_attempts : held->fields[FIELD_ATTEMPTS_MADE]);
    held->job = (struct job){
        .queue = queue,
        .settings = settings_for_job(queue->settings, reply_text(held->fields[FIELD_NAME])),
        .id = slice_from(buf_slice(&token), token.len - id_len),
        .name = reply_text(held->fields[FIELD_NAME]),
        .data = text_or(held->fields[FIELD_DATA], S("{}")),
        .opts = text_or(held->fields[FIELD_OPTS], S("{}")),
        .timestamp_ms = reply_int(held->fields[FIELD_TIMESTAMP]),
        .attempt = held->attempts_made + 1,
    };

    struct error ignored; /* job_is_refused says why */
    json_parse(&held->opts, held->job.opts, &ignored);
    int64_t attempts = json_int(job_option(held, "attempts"), 0);
    attempts += json_number(job_option(held, "attempts"), 0) > (double)attempts; /* rounded up */
    int64_t timeout_ms = json_int(job_option(held, "timeout"), 0);
    held->job.max_attempts = attempts > 0 ? attempts : queue->settings->attempts;
    held->job.timeout_ms = timeout_ms > 0 ? timeout_ms : NEVER;
    read_traceparent(held);
    held->job.checkpoint = reply_text(held->fields[FIELD_CHECKPOINT]);
    return held;
}

void job_free(struct held_job *held)
{
    reply_free(&held->hash);
    buf_fini(&held->token);
    json_fini(&held->opts);
    buf_fini(&held->traceparent);
    buf_fini(&held->words);
    free(held);
}

static int64_t excess_len(const struct held_job *held, enum field field)
{
    const redisReply *reply = held->fields[field];
    return reply && reply->type == REDIS_REPLY_INTEGER ? reply->integer : 0;
}

bool job_is_refused(const struct held_job *held, struct outcome *failure, struct buf *reason)
{
    const redisReply *doom = held->fields[FIELD_DOOM];
    int64_t max_started = held->job.queue->settings->max_started;
    bool final = true;
    struct error why = { .text = "not an object" };
    if (reply_text(doom).len) {
        buf_add(reason, reply_text(doom));
    } else if (max_started && held->starts > max_started) {
        buf_add_str(reason, "job started more than allowable limit");
    } else if (excess_len(held, FIELD_OPTS) || excess_len(held, FIELD_NAME)) {
        buf_add_str(reason, "the job's name or options are over the limit of 1M");
    } else if (json_kind(json_root(&held->opts)) != JSON_OBJECT) {
        json_check(held->job.opts, NULL, &why);
        buf_printf(reason, "the job's options are %s", why.text);
    } else if (excess_len(held, FIELD_DATA)) {
        buf_printf(reason, "the job's data is %" PRId64 " bytes, over max-data (%s)",
                   excess_len(held, FIELD_DATA),
                   units_show_size(held->job.queue->settings->max_data).text);
        final = false; /* another worker may allow more */
    } else {
        return false;
    }
    *failure = (struct outcome){ OUTCOME_FAILED, buf_slice(reason), .final = final };
    return true;
}

static void describe_field(const struct held_job *held, enum field field, const char *key,
                           void (*add)(struct buf *out, struct slice text), struct buf *object)
{
    struct slice text = reply_text(held->fields[field]);
    if (text.len) {
        json_add_key(object, key);
        add(object, text);
    }
}

void job_describe(const struct job *job, struct buf *object)
{
    const struct held_job *held = CONTAINER_OF(job, const struct held_job, job);
    describe_field(held, FIELD_PARENT, "parent", json_add_or_quote, object);
    json_add_key(object, "bullmq");
    buf_add(object, S("{\"prefix\":"));
    text_add_json(object, slice_of(bullmq_prefix(job->queue->settings)));
    json_add_key(object, "processedOn");
    buf_add_int(object, held->claimed_wall_ms);
    json_add_key(object, "attemptsStarted");
    buf_add_int(object, held->starts);
    json_add_key(object, "token");
    text_add_json(object, buf_slice(&held->token));
    describe_field(held, FIELD_STALLS, "stalledCounter", json_add_or_quote, object);
    describe_field(held, FIELD_PROGRESS, "progress", json_add_or_quote, object);
    describe_field(held, FIELD_REASON, "failedReason", text_add_json, object);
    describe_field(held, FIELD_STACKS, "stacktrace", json_add_or_quote, object);
    describe_field(held, FIELD_RESULT, "returnvalue", json_add_or_quote, object);
    describe_field(held, FIELD_SCHEDULER, "repeatJobKey", text_add_json, object);
    describe_field(held, FIELD_DEDUPLICATION, "deduplicationId", text_add_json, object);
    buf_add_char(object, '}');
}

struct json job_option(const struct held_job *held, const char *name)
{
    return json_get(json_root(&held->opts), name);
}

struct retention job_retention(const struct held_job *held, bool of_failed)
{
    const struct settings *s = held->job.queue->settings;
    struct json rule = job_option(held, of_failed ? "removeOnFail" : "removeOnComplete");
    if (!json_given(rule))
        return of_failed ? s->keep_failed : s->keep_completed;

    struct retention keep = KEEP_ALL;
    if (json_kind(rule) != JSON_OBJECT) {
        keep.count = json_kind(rule) == JSON_TRUE ? 0 : json_int(rule, -1);
        return keep;
    }
    double age = json_number(json_get(rule, "age"), -1);
    int64_t limit = json_int(json_get(rule, "limit"), 0);
    keep.count = json_int(json_get(rule, "count"), -1);
    if (age >= 0 && age < 1e11)
        keep.age_ms = (int64_t)(age * 1000);
    if (limit > 0)
        keep.limit = limit;
    return keep;
}

bool job_backoff(const struct held_job *held, struct backoff *backoff)
{
    struct json rule = job_option(held, "backoff"), type = json_get(rule, "type");
    *backoff = held->job.queue->settings->backoff;
    if (json_kind(rule) == JSON_NUMBER) {
        *backoff = (struct backoff){ BACKOFF_FIXED, json_int(rule, 0), 0 };
        return true;
    }
    bool fixed = json_text_is(type, S("fixed"));
    if (!fixed && !json_text_is(type, S("exponential")))
        return !json_given(type);

    double jitter = json_number(json_get(rule, "jitter"), 0);
    *backoff = (struct backoff){
        .kind = fixed ? BACKOFF_FIXED : BACKOFF_EXPONENTIAL,
        .delay_ms = json_int(json_get(rule, "delay"), 0),
        .jitter = jitter < 0   ? 0
                  : jitter > 1 ? 1
                               : jitter,
    };
    return true;
}
