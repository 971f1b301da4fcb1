/* A pool, as pool.c and staff.c share it. */
#pragma once

#include "supervisor/pool/share.h"
#include "supervisor/pool/slot.h"

struct pool {
    struct crew crew;
    struct slot *slots;
    size_t slot_count;
    size_t borrowed; /* slots whose worth of jobs an earlier generation is running */
    struct share *shares;
    size_t share_count;
    /* Jobs start once the next step has gone out. A processor that is woken may take our CPU, and
     * Redis should have work meanwhile. A pool that grows on demand has them wait here for the
     * processors that it starts. */
    struct job **arrivals;
    size_t arrival_count;
    struct chore start;
    struct timer idle_timer;
    struct pool *hooks; /* runs on-failure, with a queue for each of ours; or NULL */
    enum {
        POOL_ON_TRIAL,
        POOL_SERVING,
        POOL_RETIRING, /* claims no more, and awaits what it has claimed */
        POOL_CLOSED,
    } stage;
    bool quiet, owes_proof;
    uint64_t claims;
};

static inline const struct settings *pool_settings(const struct pool *pool)
{
    return pool->crew.generation->settings;
}

struct roll {
    size_t free, inspecting, starting, empty, jobs;
    size_t ready; /* processors that are idle or have a job */
};

/* staff.c: how many processors a pool keeps, and which. */
struct roll staff_roll(const struct pool *pool);
bool staff_is_free(const struct pool *pool, const struct slot *s);
size_t staff_starts_allowed(const struct pool *pool);
size_t staff_jobs_on_their_way(const struct pool *pool);
/* Retires and starts processors. */
void staff_tend(struct pool *pool);
/* How many more jobs there is a slot for, now or as soon as its processor is there. */
size_t staff_room(const struct pool *pool, const struct roll *roll);
/* Whether a job that finds no free slot will get one soon. */
bool staff_is_coming(const struct pool *pool);
/* Whether as many processors have been ready as the pool starts with. */
bool staff_is_proven(const struct pool *pool);
