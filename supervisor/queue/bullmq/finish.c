#include "base/clock.h"
#include "supervisor/queue/backoff.h"
#include "supervisor/queue/bullmq/worker.h"
#include "supervisor/queue/outcome.h"

#include <inttypes.h>

/* The script has left the job active, for it to be failed in the usual way. */
static bool heed_objection(struct held_job *held, struct slice verdict)
{
    struct outcome failure = { .kind = OUTCOME_FAILED };
    if (slice_is(verdict, "children pending")) {
        failure.text = S("the job cannot complete while it has pending dependencies; it must wait "
                         "for its children");
    } else if (slice_is(verdict, "child failed")) {
        failure.text = S("the job cannot go on, as it has a failed child");
        failure.final = true;
    } else if (slice_is(verdict, TOO_LARGE)) {
        failure.text = verdict;
    } else {
        return false;
    }
    buf_clear(&held->words);
    finish_job(&held->job, &failure);
    return true;
}

static void on_verdict(const struct entry *entry, const redisReply *answer)
{
    struct held_job *held = entry->held;
    struct slice verdict = reply_text(answer);
    if (heed_objection(held, verdict))
        return;
    struct log_subject about = outcome_subject(&held->job);
    const char *words = buf_str(&held->words);
    if (slice_is(verdict, "gone"))
        log_say(LOG_WARN, &about, "not recorded, as the job has been removed: %s", words);
    else if (slice_is(verdict, "taken"))
        log_say(LOG_WARN, &about, "not recorded, as its lock has passed to another: %s", words);
    else if (verdict.len)
        log_say(LOG_ERROR, &about, "not recorded (%.*s): %s", SHOW(verdict), words);
    else
        log_say(held->level, &about, "%s", words);
    worker_release(held);
}

static void add_retention(struct held_job *held, bool of_failed, struct request *arguments)
{
    struct retention keep = job_retention(held, of_failed);
    scoped_buf rule = { 0 };
    if (keep.count >= 0 || keep.age_ms >= 0)
        buf_printf(&rule, "%" PRId64 " %" PRId64 " %" PRId64, keep.count, keep.age_ms, keep.limit);
    request_add(arguments, buf_slice(&rule));
    if (keep.count != 0)
        expiry_mind(worker_of(held), of_failed, &keep, clock_wall_ms());
}

static void warn_of_custom_backoff(struct held_job *held)
{
    struct worker *w = worker_of(held);
    struct log_subject about = outcome_subject(&held->job);
    if (!w->warned_of_custom_backoff)
        log_say(LOG_WARN, &about, "jobs with a custom backoff are retried at once; set backoff");
    w->warned_of_custom_backoff = true;
}

/* Returns the wait before the retry, or NEVER. */
static int64_t write_failure(struct held_job *held, const struct outcome *failure, struct entry *e)
{
    request_add(&e->arguments, failure->text);
    request_add(&e->arguments, failure->stack.len ? failure->stack : failure->text);
    request_add_int(&e->arguments, json_int(job_option(held, "stackTraceLimit"), -1));

    struct backoff backoff;
    bool is_custom = !job_backoff(held, &backoff);
    int64_t delay_ms;
    int64_t max_started = held->job.queue->settings->max_started;
    if ((!max_started || held->starts < max_started) &&
        outcome_is_retried(&held->job, failure, &backoff, &delay_ms)) {
        if (is_custom && !failure->has_delay && backoff.kind == BACKOFF_NONE)
            warn_of_custom_backoff(held);
        e->verb = "retry";
        request_add_int(&e->arguments, delay_ms);
        request_add_int(&e->arguments, json_kind(job_option(held, "lifo")) == JSON_TRUE);
        return delay_ms;
    }
    e->verb = "fail";
    request_add_int(&e->arguments, held->job.attempt >= held->job.max_attempts);
    add_retention(held, true, &e->arguments);
    return NEVER;
}

void finish_job(struct job *job, const struct outcome *outcome)
{
    struct held_job *held = held_job_of(job);
    struct worker *w = worker_of(held);
    struct entry *e = outbox_add(&w->step.outbox, held, "back");
    e->answered = on_verdict;
    held->settled = true;

    int64_t retry_ms = NEVER;
    switch (outcome->kind) {
    case OUTCOME_DONE:
        e->verb = "complete";
        request_add(&e->arguments, outcome->text);
        add_retention(held, false, &e->arguments);
        break;
    case OUTCOME_FAILED:
        retry_ms = write_failure(held, outcome, e);
        break;
    case OUTCOME_SNOOZED:
        e->verb = "snooze";
        request_add_int(&e->arguments, backoff_bounded(outcome->delay_ms));
        break;
    case OUTCOME_AWAITING:
        e->verb = "await";
        break;
    case OUTCOME_RETURNED:
        if (outcome->delay_ms) {
            e->verb = "hold";
            request_add_int(&e->arguments, backoff_bounded(outcome->delay_ms));
        }
        break;
    }
    int64_t held_ms = clock_boot_ms() - held->claimed_ms;
    held->level = outcome_describe(job, outcome, retry_ms, held_ms, &held->words);

    /* A step goes out now in any case, and the slot that this job leaves may as well ask. */
    worker_hear_of_work(w);
    step_request(w, 0);
}
