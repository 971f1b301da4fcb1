/* Bull and BullMQ remove old jobs only when another finishes. These timers do it on an idle queue:
 * one for each age that we have met, in our settings or in a job's options. */
#include "base/clock.h"
#include "supervisor/queue/worker/worker.h"

enum { PAGE_PAUSE_MS = 100, SHORTEST_WAIT_MS = 500, RETRY_MS = 2000 };
/* As lua/expire.lua returns them. */
enum { REPLY_FROM, REPLY_SKIP, REPLY_WAIT };

static void on_swept(void *context, redisReply *given)
{
    struct sweep *sweep = context;
    scoped_reply reply = given;
    if (reply_count(reply) == 0) {
        timer_start(&sweep->timer, RETRY_MS);
        return;
    }
    sweep->from_ms = reply_int(reply_at(reply, REPLY_FROM));
    sweep->skip = reply_int(reply_at(reply, REPLY_SKIP));
    int64_t wait_ms = reply_int(reply_at(reply, REPLY_WAIT));
    int64_t floor_ms = wait_ms < 0 ? PAGE_PAUSE_MS : SHORTEST_WAIT_MS;
    timer_start(&sweep->timer, wait_ms > floor_ms ? wait_ms : floor_ms);
}

static void run(void *context)
{
    struct sweep *sweep = context;
    struct worker *w = sweep->worker;
    const struct settings *s = w->queue.settings;
    if (!link_is_up(w->link)) {
        timer_start(&sweep->timer, SHORTEST_WAIT_MS);
        return;
    }
    scoped_request arguments = { 0 };
    request_add_int(&arguments, clock_wall_ms());
    request_add_str(&arguments, sweep->of_failed ? "failed" : "completed");
    request_add_int(&arguments, sweep->age_ms);
    request_add_int(&arguments, (sweep->of_failed ? s->keep_failed : s->keep_completed).age_ms);
    request_add_int(&arguments, sweep->limit);
    request_add_int(&arguments, sweep->from_ms);
    request_add_int(&arguments, sweep->skip);
    link_eval(w->link, w->dialect->expire, buf_slice(&w->base), &arguments, on_swept, sweep);
}

void expiry_mind(struct worker *w, bool of_failed, const struct retention *keep, int64_t from_ms)
{
    if (keep->age_ms < 0 || !w->dialect->expire || w->sweep_count == SWEEPS_MAX)
        return;
    for (size_t i = 0; i < w->sweep_count; i++) {
        if (w->sweeps[i].of_failed == of_failed && w->sweeps[i].age_ms == keep->age_ms)
            return;
    }
    struct sweep *sweep = &w->sweeps[w->sweep_count++];
    *sweep = (struct sweep){ w, of_failed, keep->age_ms, keep->limit, .from_ms = from_ms };
    timer_init(&sweep->timer, run, sweep);
    timer_start(&sweep->timer, from_ms + keep->age_ms - clock_wall_ms());
}

void expiry_init(struct worker *w)
{
    expiry_mind(w, false, &w->queue.settings->keep_completed, 0);
    expiry_mind(w, true, &w->queue.settings->keep_failed, 0);
}

void expiry_fini(struct worker *w)
{
    for (size_t i = 0; i < w->sweep_count; i++)
        timer_stop(&w->sweeps[i].timer);
}
