/* A claimed BullMQ job, and what its options mean. */
#pragma once

#include "base/log.h"
#include "ipc/json.h"
#include "supervisor/queue/queue.h"
#include "supervisor/redis/request.h"

#include <sys/queue.h>

/* The fields of the hash that we read. One that is over its limit comes as its length. */
enum field {
    FIELD_DATA,
    FIELD_NAME,
    FIELD_OPTS,
    FIELD_TIMESTAMP,
    FIELD_STARTS,
    FIELD_ATTEMPTS_MADE,
    FIELD_DOOM,
    FIELD_PARENT,
    FIELD_SCHEDULER,
    FIELD_DEDUPLICATION,
    FIELD_STALLS,
    FIELD_PROGRESS,
    FIELD_REASON,
    FIELD_STACKS,
    FIELD_RESULT,
    FIELD_CHECKPOINT,
    FIELD_OLD_ATTEMPTS,
    FIELD_SCHEDULE, /* no field, but what the script found out about FIELD_SCHEDULER */
    FIELD_COUNT,
};

struct held_job {
    struct job job;
    redisReply *hash; /* as it was before the claim; the slices point into it */
    const redisReply *fields[FIELD_COUNT];
    struct buf token;
    /* The hash's counts at our claim. While they stand, nobody has started or ended it since. */
    int64_t starts, attempts_made;
    int64_t claimed_ms, claimed_wall_ms;
    struct json_doc opts;
    struct buf traceparent;

    bool renewing, lost, settled;
    struct entry *unsent[NOTE_COUNT]; /* the latest of each kind of note, until it is sent */
    struct buf words;                 /* the outcome, for the log */
    enum log_level level;
    TAILQ_ENTRY(held_job) link;
};

static inline struct held_job *held_job_of(struct job *job)
{
    return CONTAINER_OF(job, struct held_job, job);
}

/* Takes over the token, which ends in the job's id, and the hash. */
struct held_job *job_new(struct queue *queue, struct buf token, size_t id_len, redisReply *hash);
void job_free(struct held_job *held);

/* Whether the job must fail without being run. *failure then borrows from *reason. */
bool job_is_refused(const struct held_job *held, struct outcome *failure, struct buf *reason);

void job_describe(const struct job *job, struct buf *object);

struct json job_option(const struct held_job *held, const char *name);
/* The job's own rule if it has one, else ours. */
struct retention job_retention(const struct held_job *held, bool of_failed);
/* Likewise. False, with ours, if the job names a strategy that only a Node worker would know. */
bool job_backoff(const struct held_job *held, struct backoff *backoff);
