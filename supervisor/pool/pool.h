/* A set of slots, fed from one or more queues. */
#pragma once

#include "supervisor/pool/generation.h"
#include "supervisor/queue/format.h"

/* Holds the generation, and opens its queues in the given format. Work starts when the loop runs.
 */
struct pool *pool_new(struct generation *generation, const struct format_ops *format,
                      struct redis *redis);
/* Kills whatever still runs. */
void pool_free(struct pool *pool);

/* New processors get this generation; old ones are retired as they fall idle. Its queues and its
 * concurrency must be those of the first. */
void pool_adopt(struct pool *pool, struct generation *generation);

/* For a caller that reports them itself, from the status. */
void pool_keep_faults_quiet(struct pool *pool);
void pool_set_quiet(struct pool *pool, bool quiet);
/* Claims nothing more, for good, and lets jobs finish. */
void pool_drain(struct pool *pool);
/* During a drain: asks running jobs to stop, and hands them back. */
void pool_interrupt(struct pool *pool);
/* Has every queue look for ready jobs once more. */
void pool_look_again(struct pool *pool);
void pool_describe(const struct pool *pool);

struct pool_status {
    size_t jobs;       /* running */
    size_t processes;  /* slots that have one */
    size_t claiming;   /* jobs that may be on their way */
    size_t unrecorded; /* outcomes that Redis does not have yet */
    bool exhausted;    /* no job is ready or running */
    bool closed;       /* a drain has nothing more to do in Redis */
    uint64_t claims;   /* since the start */
    int64_t faults;    /* failed starts in a row */
    const char *fault; /* why, or NULL; valid until the loop runs */
};

/* Adds this pool to a status whose flags start as true and whose numbers start as zero. */
void pool_add_status(const struct pool *pool, struct pool_status *status);
