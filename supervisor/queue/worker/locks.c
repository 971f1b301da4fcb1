/* Renews every held lock in one call, three times in each lock-duration. */
#include "base/clock.h"
#include "base/number.h"
#include "supervisor/queue/worker/worker.h"

enum { MARGIN_MAX_MS = 1000, RETRY_MAX_MS = 500 };

/* Redis starts a lock's time no earlier than we sent for it. The margin covers the kill. */
int64_t locks_lease_end(const struct worker *w, int64_t sent_ms)
{
    int64_t duration_ms = w->queue.settings->lock_duration_ms;
    return sent_ms + duration_ms - number_least(duration_ms / 10, MARGIN_MAX_MS);
}

static void on_renewed(void *context, redisReply *given)
{
    struct worker *w = context;
    scoped_reply lost = given;
    bool worked = lost && lost->type == REDIS_REPLY_ARRAY;
    w->locks.in_flight = false;

    struct held_job *held;
    TAILQ_FOREACH(held, &w->held, link) {
        if (worked && held->renewing) {
            held->lost = reply_lists(lost, buf_slice(&held->token));
            if (!held->lost)
                held->job.lease_end_ms = locks_lease_end(w, w->locks.sent_ms);
            if (!held->settled)
                (held->lost ? w->queue.events->lost : w->queue.events->renewed)(&held->job);
        }
        held->renewing = false;
    }

    int64_t duration_ms = w->queue.settings->lock_duration_ms;
    int64_t wait_ms = w->locks.sent_ms + duration_ms / 3 - clock_boot_ms();
    if (!worked)
        wait_ms =
            link_says_repeat(w->link, lost) ? 0 : number_least(duration_ms / 20, RETRY_MAX_MS);
    timer_start(&w->locks.timer, wait_ms);
}

void locks_renew_now(struct worker *w)
{
    if (w->locks.in_flight || !link_is_up(w->link) || TAILQ_EMPTY(&w->held))
        return;
    scoped_request arguments = { 0 };
    request_add_int(&arguments, w->queue.settings->lock_duration_ms);
    struct held_job *held;
    TAILQ_FOREACH(held, &w->held, link) {
        held->renewing = !held->lost;
        if (held->renewing) {
            request_add(&arguments, held->key);
            /* One that is settled may be back in line by the time that this runs. */
            bool may_retake =
                w->queue.settings->on_lock_loss == LOCK_LOSS_CONTINUE && !held->settled;
            request_add(&arguments, buf_slice(&held->token));
            request_add_int(&arguments, may_retake ? held->starts : -1);
            request_add_int(&arguments, held->attempts_made);
        }
    }
    timer_stop(&w->locks.timer);
    w->locks.in_flight = true;
    w->locks.sent_ms = clock_boot_ms();
    link_eval(w->link, w->dialect->renew, buf_slice(&w->base), &arguments, on_renewed, w);
}

void locks_keep_renewing(struct worker *w)
{
    if (w->locks.in_flight || timer_running(&w->locks.timer))
        return;
    int64_t wait_ms = w->step.sent_ms + w->queue.settings->lock_duration_ms / 3 - clock_boot_ms();
    timer_start(&w->locks.timer, wait_ms);
}

static void on_timer(void *context)
{
    locks_renew_now(context);
}

void locks_init(struct worker *w)
{
    timer_init(&w->locks.timer, on_timer, w);
}
