/* The conversation about one run of one job. Any thread may take part. */
#pragma once

#include "contrib/runners/c/bullpen.h"
#include "contrib/runners/c/channel.h"

#include <pthread.h>

struct attempt {
    struct bullpen_job job;
    struct channel *channel;
    const char *id_json;
    const char *_Atomic cancel_reason;

    pthread_mutex_t reading; /* held from a request to its reply, and taken before the other */
    pthread_mutex_t writing; /* also guards what follows */
    struct kept *kept;
    struct buf outcome;
};

/* Copies what it needs of a "job" message. */
void attempt_init(struct attempt *a, struct channel *channel, const struct bullpen_calls *calls,
                  struct json message);
void attempt_fini(struct attempt *a);

/* Takes the text, and frees it with the attempt. */
const char *attempt_keep(struct attempt *a, struct buf *text);

/* Begins a message in *line. The three functions after it end one whose fields have been added.
 * They fail if it is not JSON, or in a process that the handler has forked. */
void attempt_open(const struct attempt *a, struct buf *line, const char *type);
bool attempt_tell(struct attempt *a, struct buf *line, struct error *err);
/* The reply's value as json_add_text gives it, or NULL. */
const char *attempt_ask(struct attempt *a, struct buf *line, struct error *err);
/* Holds an outcome for attempt_conclude, unless one is held. */
bool attempt_choose(struct attempt *a, struct buf *line, struct error *err);

const char *attempt_cancel_reason(struct attempt *a);
/* Sends the outcome, which must have been chosen. */
void attempt_conclude(struct attempt *a);
