/* Producers wake workers through the sorted set "marker": member "0" says that a job is ready, and
 * the score of "1" when a delayed one is due. A pop wakes one worker only, so each pop, and each
 * time that we alone may know of, ends in a claim or in setting the markers afresh. */
#include "base/clock.h"
#include "supervisor/queue/bullmq/worker.h"

enum {
    /* As BullMQ's own. It bounds the harm of a marker that died with a worker, or that a 4.x
     * producer never set. */
    BLOCK_SECONDS = 5,
    PAUSE_MS = 1000,
};

static void wake(void *context)
{
    struct worker *w = context;
    worker_hear_of_work(w);
    step_request(w, DUTY_SIGNAL);
}

static void on_pause_over(void *context)
{
    worker_hear_of_work(context);
}

static void on_popped(void *context, redisReply *given)
{
    struct worker *w = context;
    scoped_reply reply = given;
    w->marker.blocked = false;
    int64_t due_ms = reply_int(reply_at(reply, 2));
    if (w->closing) {
        step_request(w, DUTY_SIGNAL);
    } else if (reply_is_error(reply)) {
        if (!w->marker.refused && !reply_is_passing(reply) && !reply_is_refusal(reply, "MOVED"))
            log_say(LOG_WARN, &(struct log_subject){ .queue = slice_of(w->queue.name) },
                    "cannot wait for jobs, so looking every second: %s", reply->str);
        timer_start(&w->marker.pause, PAUSE_MS);
    } else if (reply_count(reply) == 0) {
        worker_hear_of_work(w);
    } else if (due_ms <= clock_wall_ms()) {
        wake(w);
    } else {
        marker_expect(w, due_ms);
        marker_await(w);
    }
    w->marker.refused = reply_is_error(reply);
}

void marker_await(struct worker *w)
{
    if (w->closing || w->marker.blocked || w->queue.has_work || w->step.repeat ||
        !link_is_up(w->link) || timer_running(&w->marker.pause))
        return;
    if (!link_is_up(w->marker.link)) {
        timer_start(&w->marker.pause, PAUSE_MS); /* the server may be out of connections */
        return;
    }
    scoped_request command = { 0 };
    request_add_str(&command, "BZPOPMIN");
    request_add_key(&command, buf_slice(&w->base), "marker");
    request_add_int(&command, BLOCK_SECONDS);
    link_send(w->marker.link, &command, BLOCK_SECONDS * SECOND_MS, on_popped, w);
    w->marker.blocked = true;
}

void marker_expect(struct worker *w, int64_t due_ms)
{
    if (!due_ms || w->closing || (timer_running(&w->marker.due) && w->marker.due_ms <= due_ms))
        return;
    w->marker.due_ms = due_ms;
    int64_t wait_ms = due_ms - clock_wall_ms();
    timer_start(&w->marker.due, wait_ms);
}

/* Many hosts forbid CLIENT, and work goes on without a name. */
static void on_named(void *context, redisReply *reply)
{
    (void)context;
    reply_free(&reply);
}

static void on_up(void *context)
{
    struct worker *w = context;
    scoped_buf name = { 0 };
    bullmq_add_client_prefix(&name, w->queue.settings, w->queue.name);
    buf_add(&name, buf_slice(&w->name));
    scoped_request command = { 0 };
    request_add_str(&command, "CLIENT");
    request_add_str(&command, "SETNAME");
    request_add(&command, buf_slice(&name));
    link_send(w->marker.link, &command, 0, on_named, w);

    redis_note_up(w->redis);
    timer_stop(&w->marker.pause);
    marker_await(w);
}

void marker_init(struct worker *w)
{
    timer_init(&w->marker.due, wake, w);
    timer_init(&w->marker.pause, on_pause_over, w);
}

void marker_connect(struct worker *w)
{
    static const struct link_events events = { on_up, worker_note_unreachable };
    if (!w->marker.link && !w->closing)
        w->marker.link = link_new(w->redis, slots_of(buf_slice(&w->base)), &events, w);
}

void marker_leave(struct worker *w)
{
    timer_stop(&w->marker.due);
    timer_stop(&w->marker.pause);
    if (w->marker.link)
        link_retire(w->marker.link);
}

void marker_fini(struct worker *w)
{
    marker_leave(w);
    link_free(w->marker.link);
}
