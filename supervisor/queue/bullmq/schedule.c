/* The worker that claims a scheduled job creates the next occurrence. That goes into the outbox
 * ahead of anything else about the job: if we die before it is stored, the job stalls, and whoever
 * claims it next does it instead. */
#include "base/clock.h"
#include "base/text.h"
#include "supervisor/queue/bullmq/worker.h"
#include "supervisor/queue/cron/cron.h"
#include "supervisor/queue/outcome.h"

#include <openssl/evp.h>

/* As read in lua/schedule.lua lists them. */
enum { SCHEDULE_LATEST, SCHEDULE_EVERY, SCHEDULE_OFFSET, SCHEDULE_COUNT };

struct schedule {
    struct held_job *held;
    struct slice id;
    const redisReply *stored;
    struct json repeat; /* in the job's options */
    struct buf zone;
    /* As 4.x made them: the id spells the schedule out, and there is no hash. */
    bool is_legacy;
    int64_t now_ms, latest_ms;

    int64_t next_ms; /* NEVER if the schedule is over */
    bool by_pattern;
};

static int64_t later(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static bool is_legacy(struct slice id, const redisReply *stored)
{
    size_t colons = 0;
    for (size_t i = 0; i < id.len; i++)
        colons += id.ptr[i] == ':';
    return colons >= 4 && reply_is_nil(reply_at(stored, SCHEDULE_COUNT));
}

static void add_occurrence_id(struct buf *out, struct slice middle, int64_t at_ms)
{
    buf_add(out, S("repeat:"));
    buf_add(out, middle);
    buf_add_char(out, ':');
    buf_add_int(out, at_ms);
}

static bool is_latest(const struct schedule *s)
{
    if (s->is_legacy)
        return json_int(job_option(s->held, "prevMillis"), -1) == s->latest_ms;
    scoped_buf id = { 0 };
    add_occurrence_id(&id, s->id, s->latest_ms);
    return slice_eq(buf_slice(&id), s->held->job.id);
}

/* Leaves *ms alone if there is no such date. */
static bool read_date(const struct schedule *s, const char *name, int64_t *ms, struct error *err)
{
    struct json date = json_get(s->repeat, name);
    scoped_buf text = { 0 };
    if (json_kind(date) == JSON_STRING)
        json_add_text(&text, date);
    else if (json_int(date, 0))
        *ms = json_int(date, 0);
    return text.len == 0 || cron_parse_date(buf_slice(&text), buf_slice(&s->zone), ms, err) ||
           fail_while(err, "%s", name);
}

/* The scheduler's hash comes before the job's options. */
static int64_t stored_or_own(const struct schedule *s, size_t field, const char *name)
{
    const redisReply *stored = reply_at(s->stored, field);
    int64_t ms = reply_is_nil(stored) ? json_int(json_get(s->repeat, name), 0) : reply_int(stored);
    return ms > -(INT64_C(1) << 53) && ms < INT64_C(1) << 53 ? ms : 0;
}

/* Times that were missed are skipped. */
static int64_t next_interval(const struct schedule *s, int64_t every_ms)
{
    if (s->is_legacy)
        return (later(s->now_ms, s->latest_ms) / every_ms + 1) * every_ms;
    if (s->latest_ms + every_ms >= s->now_ms)
        return s->latest_ms + every_ms;
    int64_t past_ms = (s->now_ms - stored_or_own(s, SCHEDULE_OFFSET, "offset")) % every_ms;
    return s->now_ms - (past_ms + every_ms) % every_ms + every_ms;
}

static bool next_match(struct schedule *s, struct json pattern, int64_t end_ms, struct error *err)
{
    int64_t start_ms = 0;
    if (!read_date(s, "startDate", &start_ms, err))
        return false;
    scoped_buf text = { 0 };
    scoped_buf seed = { 0 };
    json_add_text(&text, pattern);
    json_add_text(&seed, json_get(s->repeat, "hashSeed"));
    int64_t after_ms = later(later(s->now_ms, s->latest_ms), start_ms);
    if (cron_next(buf_slice(&text), buf_slice(&s->zone), seed.len ? buf_slice(&seed) : s->id,
                  after_ms, &s->next_ms, err) != CRON_FOUND)
        return false;
    if (s->next_ms > end_ms)
        s->next_ms = NEVER;
    s->by_pattern = true;
    return true;
}

static bool find_next(struct schedule *s, struct error *err)
{
    int64_t end_ms = NEVER;
    if (json_kind(json_get(s->repeat, "utc")) == JSON_TRUE)
        buf_add(&s->zone, S("UTC"));
    else if (json_given(json_get(s->repeat, "tz")))
        json_add_text(&s->zone, json_get(s->repeat, "tz"));
    if (!read_date(s, "endDate", &end_ms, err))
        return false;
    if (s->now_ms > end_ms ||
        json_int(json_get(s->repeat, "count"), 0) >= json_int(json_get(s->repeat, "limit"), NEVER))
        return true;

    int64_t every_ms = stored_or_own(s, SCHEDULE_EVERY, "every");
    if (every_ms > 0) {
        s->next_ms = next_interval(s, every_ms);
        return true;
    }
    struct json pattern = json_get(s->repeat, "pattern");
    if (!json_given(pattern))
        pattern = json_get(s->repeat, "cron");
    return json_given(pattern) ? next_match(s, pattern, end_ms, err)
                               : fail(err, "it has neither a pattern nor an interval");
}

static bool add_md5(struct buf *out, struct slice text)
{
    unsigned char digest[EVP_MAX_MD_SIZE];
    unsigned len;
    if (!EVP_Digest(text.ptr, text.len, digest, &len, EVP_md5(), NULL))
        return false;
    for (unsigned i = 0; i < len; i++)
        buf_printf(out, "%02x", digest[i]);
    return true;
}

/* A 4.x producer adds its repeatable jobs again whenever it starts, and counts on the same id to
 * keep an occurrence from being doubled. */
static bool add_next_id(const struct schedule *s, struct buf *out, struct error *err)
{
    scoped_buf spelled = { 0 };
    scoped_buf hashed = { 0 };
    if (s->is_legacy) {
        buf_add(&spelled, s->held->job.name);
        if (json_given(json_get(s->repeat, "jobId")))
            json_add_text(&spelled, json_get(s->repeat, "jobId"));
        if (!add_md5(&spelled, s->id) || !add_md5(&hashed, buf_slice(&spelled)))
            return fail(err, "a 4.x repeatable job needs MD5, which OpenSSL refuses on this host");
    }
    add_occurrence_id(out, s->is_legacy ? buf_slice(&hashed) : s->id, s->next_ms);
    return true;
}

static void add_next_options(const struct schedule *s, struct slice id, struct buf *out)
{
    bool has_previous = s->by_pattern || s->is_legacy;
    int64_t shift_ms = s->is_legacy ? json_int(json_get(s->repeat, "offset"), 0) : 0;
    json_open_copy(out, json_root(&s->held->opts),
                   (const char *[]){ "jobId", "timestamp", "delay", "repeatJobKey", "prevMillis",
                                     "repeat", NULL });
    json_add_key(out, "jobId");
    text_add_json(out, id);
    json_add_key(out, "timestamp");
    buf_add_int(out, s->now_ms);
    json_add_key(out, "delay");
    buf_add_int(out, later(s->next_ms + shift_ms - s->now_ms, 0));
    json_add_key(out, "repeatJobKey");
    text_add_json(out, s->id);
    if (has_previous) {
        json_add_key(out, "prevMillis");
        buf_add_int(out, s->next_ms);
    }
    json_add_key(out, "repeat");
    json_open_copy(out, s->repeat, (const char *[]){ "count", "immediately", NULL });
    json_add_key(out, "count");
    buf_add_int(out, json_int(json_get(s->repeat, "count"), 0) + 1);
    buf_add(out, S("}}"));
}

static bool plan_next(struct schedule *s, struct error *err)
{
    scoped_buf id = { 0 };
    scoped_buf opts = { 0 };
    if (!find_next(s, err))
        return false;
    if (s->next_ms == NEVER)
        return true;
    if (!add_next_id(s, &id, err))
        return false;
    add_next_options(s, buf_slice(&id), &opts);

    struct entry *e = outbox_add(&worker_of(s->held)->step.outbox, s->held, "advance");
    request_add(&e->arguments, s->id);
    request_add_int(&e->arguments, s->latest_ms);
    request_add_int(&e->arguments, s->next_ms);
    request_add(&e->arguments, buf_slice(&id));
    request_add(&e->arguments, buf_slice(&opts));
    request_add_int(&e->arguments, s->is_legacy);
    request_add_int(&e->arguments, s->now_ms);
    return true;
}

static void report(const struct schedule *s, const struct error *why)
{
    scoped_buf words = { 0 };
    scoped_buf line = { 0 };
    buf_printf(&words,
               "the schedule \"%.*s\" STOPS after this job: %s. Mend that, then upsert it again",
               SHOW(s->id), why->text);
    text_add_utf8(&line, buf_slice(&words));
    struct log_subject about = outcome_subject(&s->held->job);
    log_say(LOG_ERROR, &about, "%s", buf_str(&line));
    outbox_note(&worker_of(s->held)->step.outbox, s->held, NOTE_LOG, buf_slice(&line));
}

void schedule_advance(struct held_job *held)
{
    const redisReply *stored = held->fields[FIELD_SCHEDULE];
    if (reply_count(stored) == 0)
        return;
    struct slice id = reply_text(held->fields[FIELD_SCHEDULER]);
    struct schedule s = {
        .held = held,
        .id = id,
        .stored = stored,
        .repeat = job_option(held, "repeat"),
        .is_legacy = is_legacy(id, stored),
        .now_ms = clock_wall_ms(),
        .latest_ms = reply_int(reply_at(stored, SCHEDULE_LATEST)),
        .next_ms = NEVER,
    };
    struct error err;
    if (s.latest_ms < INT64_C(1) << 53 && is_latest(&s) && !plan_next(&s, &err))
        report(&s, &err);
    buf_fini(&s.zone);
}
