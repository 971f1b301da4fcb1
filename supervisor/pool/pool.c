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
     * Redis should have work meanwhile. A pool that grows on demand has them wait here for the
     * processors that it starts. */
    struct job **arrivals;
    size_t arrival_count;
    struct chore start;
    struct timer idle_timer;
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

static bool grows(const struct pool *pool)
{
    const struct settings *settings = pool->crew.generation->settings;
    return !is_exec(pool) && settings->min_processes < settings->concurrency;
}

static bool is_fit(const struct pool *pool, const struct slot *s)
{
    return s->tenure.generation == pool->crew.generation && !s->tenure.is_worn;
}

static bool is_free(const struct pool *pool, const struct slot *s)
{
    if (s->state == SLOT_IDLE)
        return is_fit(pool, s) && !warden_is_remasking(s->warden);
    return s->state == SLOT_EMPTY && is_exec(pool);
}

struct roll {
    size_t free, remasking, starting, empty;
    size_t ready; /* processors that are idle or have a job */
};

static struct roll call_roll(const struct pool *pool)
{
    struct roll roll = { 0 };
    for (const struct slot *s = pool->slots; s < pool->slots + pool->slot_count; s++) {
        roll.free += is_free(pool, s);
        roll.remasking += s->state == SLOT_IDLE && warden_is_remasking(s->warden);
        roll.starting += s->state == SLOT_STARTING;
        roll.empty += s->state == SLOT_EMPTY;
        roll.ready += s->state == SLOT_IDLE || s->attempt.job;
    }
    return roll;
}

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

static size_t starts_allowed(const struct pool *pool)
{
    size_t trials = 0;
    for (size_t i = 0; pool->crew.gate.state == GATE_AJAR && i < pool->slot_count; i++)
        trials += pool->slots[i].tenure.is_trial;
    return is_draining(pool) ? 0 : gate_allowance(&pool->crew.gate, trials);
}

static size_t jobs_on_their_way(const struct pool *pool)
{
    size_t count = pool->arrival_count;
    for (size_t i = 0; i < pool->share_count; i++)
        count += pool->shares[i].queue->claiming;
    return count;
}

/* When an idle processor is to go, or NEVER. */
static int64_t retirement_ms(const struct slot *s, bool is_spare)
{
    enum { SHORTEST_IDLE_LIFE_MS = 1000 }; /* or a tiny recycle-age would start them in a loop */
    const struct tenure *t = &s->tenure;
    int64_t age_ms = t->generation->settings->recycle_age_ms;
    int64_t idle_ms = is_spare ? t->generation->settings->idle_timeout_ms : NEVER;
    if (t->jobs == 0 && age_ms < SHORTEST_IDLE_LIFE_MS)
        age_ms = SHORTEST_IDLE_LIFE_MS;
    int64_t aged_ms = age_ms == NEVER ? NEVER : t->ready_ms + age_ms;
    int64_t bored_ms = idle_ms == NEVER ? NEVER : t->idle_since_ms + idle_ms;
    return aged_ms < bored_ms ? aged_ms : bored_ms;
}

/* From the last slot, since jobs go to the first that is free. Those that a claim counts on stay.
 */
static void retire_idle(struct pool *pool)
{
    const struct settings *settings = pool->crew.generation->settings;
    if (!grows(pool) && settings->recycle_age_ms == NEVER)
        return;
    struct roll roll = call_roll(pool);
    size_t needed = jobs_on_their_way(pool);
    int64_t now_ms = clock_boot_ms(), next_ms = NEVER;
    for (size_t i = pool->slot_count; i-- > 0 && (roll.free > needed || grows(pool));) {
        struct slot *s = &pool->slots[i];
        if (s->state != SLOT_IDLE || !is_free(pool, s))
            continue;
        int64_t due_ms = retirement_ms(s, roll.ready > (size_t)settings->min_processes);
        if (due_ms > now_ms) {
            next_ms = due_ms < next_ms ? due_ms : next_ms;
            continue;
        }
        slot_raise(s, ON_RETIRE);
        roll.free--;
        roll.ready--;
    }
    timer_start(&pool->idle_timer, next_ms == NEVER ? NEVER : next_ms - now_ms);
}

static void tend_processors(struct pool *pool)
{
    for (struct slot *s = pool->slots; s < pool->slots + pool->slot_count; s++) {
        if (s->state == SLOT_IDLE && (is_draining(pool) || !is_fit(pool, s)))
            slot_raise(s, ON_RETIRE);
    }
    retire_idle(pool);

    size_t minimum = (size_t)pool->crew.generation->settings->min_processes;
    struct roll roll = call_roll(pool);
    for (struct slot *s = pool->slots; roll.empty && s < pool->slots + pool->slot_count; s++) {
        bool is_wanted = roll.ready + roll.starting < minimum ||
                         roll.free + roll.remasking + roll.starting < pool->arrival_count;
        if (s->state == SLOT_EMPTY && is_wanted && starts_allowed(pool)) {
            slot_start(s);
            roll.starting++;
        }
    }
}

/* How many jobs there is a slot for, now or as soon as its processor is there. */
static size_t room_in(const struct pool *pool, const struct roll *roll)
{
    size_t startable = least(roll->empty, starts_allowed(pool));
    if (is_exec(pool))
        return startable;
    bool has_minimum = roll->ready >= (size_t)pool->crew.generation->settings->min_processes;
    return roll->free + roll->remasking +
           (grows(pool) && has_minimum ? roll->starting + startable : 0);
}

static void review(void *context)
{
    struct pool *pool = context;
    if (!is_exec(pool))
        tend_processors(pool);
    struct roll roll = call_roll(pool);
    bool halted = pool->quiet || is_draining(pool);
    if (pool->arrival_count && (halted || roll.free || roll.starting + roll.remasking == 0))
        chore_request(&pool->start);
    if (halted)
        return;
    size_t room = room_in(pool, &roll), claiming = jobs_on_their_way(pool);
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

static bool is_worth_waiting(const struct pool *pool)
{
    struct roll roll = call_roll(pool);
    return roll.remasking ||
           (grows(pool) && (roll.starting || (roll.empty && starts_allowed(pool))));
}

/* False if the job is to wait. */
static bool place_job(struct pool *pool, struct job *job)
{
    const char *obstacle = obstacle_to(pool, job);
    for (size_t i = 0; !obstacle && i < pool->slot_count; i++) {
        if (is_free(pool, &pool->slots[i])) {
            slot_run(&pool->slots[i], job);
            return true;
        }
    }
    if (!obstacle && is_worth_waiting(pool))
        return false;
    struct slice reason = obstacle ? slice_of(obstacle) : S("its processor has gone");
    job->queue->ops->settle(job, &(struct outcome){ .kind = OUTCOME_RETURNED, .text = reason });
    return true;
}

/* A warden looks at the files before each spawn, which these jobs do without. */
static void mind_files(struct pool *pool)
{
    if (is_exec(pool))
        return;
    struct stamps now = slot_stamps(pool->crew.generation);
    for (struct slot *s = pool->slots; s < pool->slots + pool->slot_count; s++) {
        if (s->state == SLOT_IDLE)
            slot_mind_files(s, now);
    }
}

static void start_arrivals(void *context)
{
    struct pool *pool = context;
    size_t waiting = 0;
    mind_files(pool);
    for (size_t i = 0; i < pool->arrival_count; i++) {
        if (!place_job(pool, pool->arrivals[i]))
            pool->arrivals[waiting++] = pool->arrivals[i];
    }
    pool->arrival_count = waiting;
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
    if (job->owner)
        slot_renew_lease(job->owner);
}

static void on_lost(struct job *job)
{
    struct pool *pool = job->queue->context;
    if (job->owner) {
        slot_raise(job->owner, ON_LOCK_LOST);
        return;
    }
    job->lease_end_ms = 0;
    chore_request(&pool->start);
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
    timer_init(&pool->idle_timer, request_review, pool);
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
    timer_stop(&pool->idle_timer);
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

void pool_keep_faults_quiet(struct pool *pool)
{
    pool->crew.gate.is_quiet = true;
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
    status->claiming += pool->arrival_count;
    status->claims += pool->claims;
    if (pool->crew.gate.reasons.len)
        status->fault = buf_str(&pool->crew.gate.reasons);
    if (pool->crew.gate.faults > status->faults)
        status->faults = pool->crew.gate.faults;
}
