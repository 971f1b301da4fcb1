/* Producing and inspecting jobs, for commands that wait for each answer. */
#pragma once

#include "supervisor/queue/queue.h"
#include "supervisor/redis/client.h"

/* One queue, through one connection. */
struct admin {
    struct client *client;
    const struct settings *settings;
    const char *queue;
};

struct ticket {
    struct buf id;
    struct buf since; /* where in the queue's history to look for the job's end */
};

struct ending_of_job {
    bool completed;
    struct buf text; /* the result as JSON, or the reason */
};

struct supervisor_record {
    struct slice host;
    int64_t pid;
};

struct admin_ops {
    /* Finds what `add` would refuse, without Redis. Its errors are of kind ERROR_USAGE. */
    bool (*vet)(const struct admin *a, const struct new_job *job, struct error *err);
    bool (*add)(const struct admin *a, const struct new_job *job, struct ticket *ticket,
                struct error *err);
    /* May be NULL. Waits for the job's last attempt, through any outage. */
    bool (*await)(const struct admin *a, struct ticket *ticket, struct ending_of_job *ending,
                  struct error *err);

    bool (*count)(const struct admin *a, struct census *census, struct error *err);
    /* a->queue is not used. A name may come more than once. */
    bool (*each_queue)(const struct admin *a, void (*visit)(void *context, struct slice name),
                       void *context, struct error *err);
    /* May be NULL. Those that are connected, whether or not they keep a heartbeat. */
    bool (*each_supervisor)(const struct admin *a,
                            void (*visit)(void *context, const struct supervisor_record *record),
                            void *context, struct error *err);
};
