#include "supervisor/pool/pool.h"

#include "base/clock.h"
#include "supervisor/pool/share.h"
#include "supervisor/pool/slot.h"

#include <assert.h>
#include <stdlib.h>

struct pool {
    struct crew crew;
    struct settings *first_settings; /* the names of the pool and its queues lie there */
    struct slot *slots;
    size_t slot_count;
    struct share *shares;
    size_t share_count;
    /* Jobs start once the next step has gone out. A processor that is woken may take our CPU, and
     * Redis should have work meanwhile. */
    struct job **arrivals;
    size_t arrival_count;
    struct chore start;
    bool quiet;
    uint64_t claims;
};

static bool is_draining(const struct pool *pool)
{
    return pool->crew.drain_began_ms != NEVER;
}

static bool is_exec(const struct pool *pool)
{
    return pool->crew.generation->settings->mode == MODE_EXEC;
}

static bool is_free(const struct pool *pool, const struct slot *s)
{
    if (s->state == SLOT_IDLE)
        return s->tenure.generation == pool->crew.generation;
    return s->state == SLOT_EMPTY && is_exec(pool);
}

static size_t starts_allowed(const struct pool *pool)
{
    size_t trials = 0;
    for (size_t i = 0; pool->crew.gate.state == GATE_AJAR && i < pool->slot_count; i++)
        trials += pool->slots[i].tenure.is_trial;
    return is_draining(pool) ? 0 : gate_allowance(&pool->crew.gate, trials);
}

/* Retires and starts processors, and returns how many jobs could start now. */
static size_t tend_slots(struct pool *pool)
{
    size_t free_count = 0;
    for (struct slot *s = pool->slots; s < pool->slots + pool->slot_count; s++) {
        if (s->state == SLOT_IDLE && (is_draining(pool) || !is_free(pool, s)))
            slot_raise(s, ON_RETIRE);
        else if (s->state == SLOT_EMPTY && !is_exec(pool) && starts_allowed(pool))
            slot_start(s);
        free_count += is_free(pool, s);
    }
    size_t allowed = is_exec(pool) ? starts_allowed(pool) : SIZE_MAX;
    return free_count < allowed ? free_count : allowed;
}

static void review(void *context)
{
    struct pool *pool = context;
    size_t room = tend_slots(pool), claiming = pool->arrival_count;
    if (pool->quiet || is_draining(pool))
        return;
    for (size_t i = 0; i < pool->share_count; i++)
        claiming += pool->shares[i].queue->claiming;
    for (struct queue *q; claiming < room && (q = share_pick(pool->shares, pool->share_count));
         claiming++)
        q->ops->claim(q, 1);
}

static void request_review(void *context)
{
    struct pool *pool = context;
    chore_request(&pool->crew.review);
}

/* Much can change while a claim is on its way. */
static const char *obstacle_to(const struct pool *pool, const struct job *job)
{
    if (is_draining(pool))
        return "the supervisor is stopping";
    if (pool->quiet)
        return "the supervisor is quiet";
    if (job->lease_end_ms <= clock_boot_ms())
        return "its lock ran out before it could start";
    return is_exec(pool) && !starts_allowed(pool) ? "the program will not start" : NULL;
}

static void start_job(struct pool *pool, struct job *job)
{
    const char *obstacle = obstacle_to(pool, job);
    for (size_t i = 0; !obstacle && i < pool->slot_count; i++) {
        if (is_free(pool, &pool->slots[i])) {
            slot_run(&pool->slots[i], job);
            return;
        }
    }
    struct slice reason = obstacle ? slice_of(obstacle) : S("its processor has gone");
    job->queue->ops->settle(job, &(struct outcome){ .kind = OUTCOME_RETURNED, .text = reason });
}

static void start_arrivals(void *context)
{
    struct pool *pool = context;
    for (size_t i = 0; i < pool->arrival_count; i++)
        start_job(pool, pool->arrivals[i]);
    pool->arrival_count = 0;
    request_review(pool);
}

static void on_claimed(void *context, struct job *job)
{
    struct pool *pool = context;
    assert(pool->arrival_count < pool->slot_count);
    pool->arrivals[pool->arrival_count++] = job;
    pool->claims++;
    chore_request(&pool->start);
}

static void on_renewed(struct job *job)
{
    slot_renew_lease(job->owner);
}

static void on_lost(struct job *job)
{
    slot_raise(job->owner, ON_LOCK_LOST);
}

static void on_answered(struct job *job, struct slice value, struct slice refusal)
{
    slot_reply(job->owner, value, refusal);
}

struct pool *pool_new(struct generation *generation, const struct format_ops *format,
                      struct redis *redis)
{
    static const struct queue_events events = { on_claimed, request_review, on_renewed, on_lost,
                                                on_answered };
    struct settings *settings = generation->settings;
    struct pool *pool = mem_new(1, sizeof *pool);
    pool->first_settings = settings_hold(settings);
    pool->crew.drain_began_ms = NEVER;
    gate_init(&pool->crew.gate, settings->name, request_review, pool);
    chore_init(&pool->crew.review, CHORE_DECIDE, review, pool);
    chore_init(&pool->start, CHORE_START, start_arrivals, pool);
    pool_adopt(pool, generation);

    pool->slot_count = (size_t)settings->concurrency;
    pool->slots = mem_new(pool->slot_count, sizeof *pool->slots);
    pool->arrivals = mem_new(pool->slot_count, sizeof(struct job *));
    for (size_t i = 0; i < pool->slot_count; i++)
        slot_init(&pool->slots[i], &pool->crew);

    const struct queue_list *queues = &settings->queues;
    pool->share_count = queues->names.count;
    pool->shares = mem_new(pool->share_count, sizeof *pool->shares);
    for (size_t i = 0; i < pool->share_count; i++) {
        pool->shares[i].queue = format->open(redis, settings, queues->names.word[i], &events, pool);
        pool->shares[i].weight = queues->weights ? queues->weights[i] : 0;
    }
    return pool;
}

void pool_free(struct pool *pool)
{
    if (!pool)
        return;
    for (size_t i = 0; i < pool->slot_count; i++)
        slot_fini(&pool->slots[i]);
    for (size_t i = 0; i < pool->share_count; i++)
        pool->shares[i].queue->ops->free(pool->shares[i].queue);
    chore_cancel(&pool->crew.review);
    chore_cancel(&pool->start);
    gate_fini(&pool->crew.gate);
    buf_fini(&pool->crew.warden_killers);
    generation_release(pool->crew.generation);
    settings_release(pool->first_settings);
    free(pool->slots);
    free(pool->arrivals);
    free(pool->shares);
    free(pool);
}

void pool_adopt(struct pool *pool, struct generation *generation)
{
    struct generation *old = pool->crew.generation;
    pool->crew.generation = generation_hold(generation);
    generation_release(old);
    request_review(pool);
}

void pool_set_quiet(struct pool *pool, bool quiet)
{
    pool->quiet = quiet;
    request_review(pool);
}

static void raise_in_all(struct pool *pool, enum slot_event event)
{
    for (size_t i = 0; i < pool->slot_count; i++)
        slot_raise(&pool->slots[i], event);
}

void pool_drain(struct pool *pool)
{
    pool->crew.drain_began_ms = clock_boot_ms();
    for (size_t i = 0; i < pool->share_count; i++)
        pool->shares[i].queue->ops->close(pool->shares[i].queue);
    for (size_t i = 0; i < pool->slot_count; i++) {
        if (pool->slots[i].warden)
            warden_hurry(pool->slots[i].warden);
    }
    raise_in_all(pool, ON_RETIRE);
}

void pool_interrupt(struct pool *pool)
{
    raise_in_all(pool, ON_INTERRUPT);
}

void pool_look_again(struct pool *pool)
{
    for (size_t i = 0; i < pool->share_count; i++)
        pool->shares[i].queue->ops->look_again(pool->shares[i].queue);
}

void pool_describe(const struct pool *pool)
{
    for (size_t i = 0; i < pool->slot_count; i++)
        slot_describe(&pool->slots[i], i + 1);
}

void pool_add_status(const struct pool *pool, struct pool_status *status)
{
    for (const struct slot *s = pool->slots; s < pool->slots + pool->slot_count; s++) {
        status->jobs += s->attempt.job != NULL;
        status->processes += s->tenure.generation != NULL;
    }
    for (size_t i = 0; i < pool->share_count; i++) {
        const struct queue *q = pool->shares[i].queue;
        status->claiming += q->claiming;
        status->unrecorded += q->ops->unrecorded(q);
        status->exhausted &= q->ops->is_exhausted(q);
        status->closed &= q->ops->is_closed(q);
    }
    status->claims += pool->claims;
    if (pool->crew.gate.faults > status->faults)
        status->faults = pool->crew.gate.faults;
}
