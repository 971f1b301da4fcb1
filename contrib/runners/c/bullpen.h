/* For a job handler that bullpen's c runner loads. There is no library to link:
 *
 *     cc -shared -fPIC -o handler.so handler.c
 *     bullpen run QUEUE --runner c -- ./handler.so
 *
 * Strings end in NUL, and those marked JSON are JSON text. What you pass in is copied. The job, and
 * every string that comes from it, lasts until bullpen_handle returns. Until then any thread may
 * use it, but no forked process. */
#ifndef BULLPEN_H
#define BULLPEN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Later versions add members only at the end, here and in bullpen_calls. */
struct bullpen_job {
    const struct bullpen_calls *calls;
    const char *id;
    const char *queue;
    const char *name;
    const char *data;   /* JSON */
    const char *opts;   /* JSON */
    const char *parent; /* JSON, or NULL */
    int64_t timestamp;  /* when it was added, in ms since the epoch */
    int64_t deadline;   /* when it times out, or 0 */
    int attempt;        /* from 1 */

    const char *checkpoint; /* JSON: the last that an earlier attempt saved, or NULL */
    const char *encoding;   /* "text" or "base64" if data stands for bytes, or NULL */
};

/* You define this. Unless it has chosen an outcome, 0 completes the job and all else fails it. */
__attribute__((visibility("default"))) int bullpen_handle(struct bullpen_job *job);

/* You may define this. It is called once, before any job and any fork, with the shared object's
 * path and the arguments that follow it. Unless it returns 0, the processor does not start. */
__attribute__((visibility("default"))) int bullpen_init(int argc, char **argv);

/* Every member may be NULL or false. */
struct bullpen_new_job {
    const char *name;
    const char *data;  /* JSON */
    const char *opts;  /* JSON */
    const char *queue; /* another than the job's own, which allow-add must list */
    bool child;
};

enum { BULLPEN_BACKOFF = -1, BULLPEN_NO_RETRY = -2 };

/* Use the functions below. The table is what spares you a library. */
struct bullpen_calls {
    const char *(*get)(struct bullpen_job *, const char *, const char *);
    const char *(*quote)(struct bullpen_job *, const char *);
    const char *(*error)(void);
    const char *(*cancelled)(struct bullpen_job *);
    bool (*log)(struct bullpen_job *, const char *);
    bool (*progress)(struct bullpen_job *, const char *);
    bool (*update_data)(struct bullpen_job *, const char *);
    const char *(*add)(struct bullpen_job *, const struct bullpen_new_job *);
    const char *(*children)(struct bullpen_job *, const char *);
    int (*done)(struct bullpen_job *, const char *);
    int (*fail)(struct bullpen_job *, const char *, const char *, int64_t);
    int (*snooze)(struct bullpen_job *, int64_t);
    int (*requeue)(struct bullpen_job *, int64_t);
    int (*wait_children)(struct bullpen_job *);
    bool (*save_checkpoint)(struct bullpen_job *, const char *);
};

/* The value in `json` at a path such as "a.list.0", or all of it for "". A string gives its text,
 * and any other value its JSON. NULL if it is not there. */
static inline const char *bullpen_get(struct bullpen_job *job, const char *json, const char *path)
{
    return job->calls->get(job, json, path);
}

/* Text as a JSON string. */
static inline const char *bullpen_quote(struct bullpen_job *job, const char *text)
{
    return job->calls->quote(job, text);
}

/* Why this thread's last failed call gave false or NULL. The next failure overwrites it. */
static inline const char *bullpen_error(struct bullpen_job *job)
{
    return job->calls->error();
}

/* Why the job has been asked to stop, or NULL. */
static inline const char *bullpen_cancelled(struct bullpen_job *job)
{
    return job->calls->cancelled(job);
}

static inline bool bullpen_log(struct bullpen_job *job, const char *text)
{
    return job->calls->log(job, text);
}

static inline bool bullpen_progress(struct bullpen_job *job, const char *json)
{
    return job->calls->progress(job, json);
}

/* For later attempts: job->data stays as it is. */
static inline bool bullpen_update_data(struct bullpen_job *job, const char *json)
{
    return job->calls->update_data(job, json);
}

/* For later attempts, and of 64K at most: job->checkpoint stays as it is. */
static inline bool bullpen_save_checkpoint(struct bullpen_job *job, const char *json)
{
    return job->calls->save_checkpoint(job, json);
}

/* The new job's id, or NULL. */
static inline const char *bullpen_add(struct bullpen_job *job, const struct bullpen_new_job *added)
{
    return job->calls->add(job, added);
}

/* JSON, or NULL. `get` is "results", "ignored", "pending", "failed" or "counts". */
static inline const char *bullpen_children(struct bullpen_job *job, const char *get)
{
    return job->calls->children(job, get);
}

/* The rest choose the outcome, which takes effect when the handler returns. The first choice
 * stands. They give 0, for `return bullpen_done(...)`. */

/* NULL is the result null. One that is not JSON fails the attempt. */
static inline int bullpen_done(struct bullpen_job *job, const char *json)
{
    return job->calls->done(job, json);
}

static inline int bullpen_fail(struct bullpen_job *job, const char *error)
{
    return job->calls->fail(job, error, NULL, BULLPEN_BACKOFF);
}

/* `stack` may be NULL. `retry_ms` is a wait, BULLPEN_BACKOFF or BULLPEN_NO_RETRY. */
static inline int bullpen_fail_with(struct bullpen_job *job, const char *error, const char *stack,
                                    int64_t retry_ms)
{
    return job->calls->fail(job, error, stack, retry_ms);
}

static inline int bullpen_snooze(struct bullpen_job *job, int64_t ms)
{
    return job->calls->snooze(job, ms);
}

static inline int bullpen_requeue(struct bullpen_job *job, int64_t hold_ms)
{
    return job->calls->requeue(job, hold_ms);
}

static inline int bullpen_wait_children(struct bullpen_job *job)
{
    return job->calls->wait_children(job);
}

#ifdef __cplusplus
}
#endif

#endif
