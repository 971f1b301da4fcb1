#include "supervisor/queue/bullmq/worker.h"

#include "base/random.h"

#include <stdlib.h>

#define WORKER(q) CONTAINER_OF(q, struct worker, queue)

void worker_changed(struct worker *w)
{
    w->queue.events->changed(w->queue.context);
}

void worker_hear_of_work(struct worker *w)
{
    w->news = true;
    if (w->queue.has_work || w->closing || w->step.repeat || !link_is_up(w->link))
        return;
    w->queue.has_work = true;
    worker_changed(w);
}

void worker_release(struct held_job *held)
{
    TAILQ_REMOVE(&worker_of(held)->held, held, link);
    beacon_count_job(&worker_of(held)->beacon, false);
    job_free(held);
}

static void on_up(void *context)
{
    struct worker *w = context;
    redis_note_up(w->redis);
    w->queue.out_of_touch = w->step.repeat;
    beacon_resume(&w->beacon);
    marker_connect(w);
    locks_renew_now(w);
    worker_hear_of_work(w);
    step_request(w, 0);
}

void worker_note_unreachable(void *worker, const struct error *why)
{
    struct worker *w = worker;
    redis_note_down(w->redis, why);
    if (link_is_up(w->link))
        return;
    w->queue.out_of_touch = true;
    w->queue.has_work = false;
    w->queue.claiming = 0;
    worker_changed(w);
}

static void claim(struct queue *q, size_t count)
{
    q->claiming += count;
    step_request(WORKER(q), 0);
}

static void annotate(struct job *job, enum note note, struct slice text)
{
    struct worker *w = WORKER(job->queue);
    outbox_note(&w->step.outbox, held_job_of(job), note, text);
    step_request(w, 0);
}

static void announce(struct queue *q, const struct presence *presence)
{
    struct worker *w = WORKER(q);
    if (!w->beacon.presence) {
        step_request(w, DUTY_STALLS);
        expiry_init(w);
    }
    beacon_show(&w->beacon, presence);
}

static void look_again(struct queue *q)
{
    worker_hear_of_work(WORKER(q));
}

static bool is_exhausted(const struct queue *q)
{
    const struct worker *w = WORKER(q);
    return link_is_up(w->link) && !w->news && !q->has_work && !w->step.held_back &&
           step_is_settled(w) && TAILQ_EMPTY(&w->held);
}

static size_t unrecorded(const struct queue *q)
{
    size_t count = 0;
    const struct held_job *held;
    TAILQ_FOREACH(held, &WORKER(q)->held, link)
        count += held->settled;
    return count;
}

static void close_queue(struct queue *q)
{
    struct worker *w = WORKER(q);
    w->closing = true;
    q->has_work = false;
    q->claiming = w->step.in_flight ? w->step.asked : 0;
    marker_leave(w);
    step_request(w, DUTY_SIGNAL);
}

static bool is_closed(const struct queue *q)
{
    const struct worker *w = WORKER(q);
    bool out_of_reach = !link_is_up(w->link) || timer_running(&w->step.pause);
    return TAILQ_EMPTY(&w->held) && !w->step.claims_unknown && (w->has_left || out_of_reach);
}

static void free_queue(struct queue *q)
{
    struct worker *w = WORKER(q);
    link_free(w->link);
    beacon_fini(&w->beacon);
    marker_fini(w);
    step_fini(w);
    expiry_fini(w);
    timer_stop(&w->locks.timer);
    for (struct held_job *held = TAILQ_FIRST(&w->held), *next; held; held = next) {
        next = TAILQ_NEXT(held, link);
        job_free(held);
    }
    buf_fini(&w->base);
    buf_fini(&w->name);
    settings_release(q->settings);
    free(w);
}

struct queue *bullmq_open(struct redis *redis, struct settings *settings, const char *name,
                          const struct queue_events *events, void *context)
{
    static const struct queue_ops ops = {
        .claim = claim,
        .annotate = annotate,
        .settle = finish_job,
        .ask = ask_about,
        .describe = job_describe,
        .announce = announce,
        .look_again = look_again,
        .is_exhausted = is_exhausted,
        .unrecorded = unrecorded,
        .close = close_queue,
        .is_closed = is_closed,
        .free = free_queue,
    };
    static const struct link_events link_events = { on_up, worker_note_unreachable };

    struct worker *w = mem_new(1, sizeof *w);
    w->queue = (struct queue){ &ops,   settings_hold(settings), name,
                               events, .context = context,      .out_of_touch = true };
    w->redis = redis;
    bullmq_add_base(&w->base, settings, name);
    bullmq_add_worker_name(&w->name);
    random_hex(w->id, sizeof w->id);
    TAILQ_INIT(&w->held);
    w->link = link_new(redis, slots_of(buf_slice(&w->base)), &link_events, w);
    beacon_init(&w->beacon, w->link, buf_slice(&w->base), name, w->id);
    step_init(w);
    marker_init(w);
    locks_init(w);
    return &w->queue;
}
