/* The pipes to the supervisor: a line for each message, in on 3 and out on 4. It reads only when
 * asked, since a thread would slow each job and make fork unsafe. */
#pragma once

#include "ipc/json.h"

#include <sys/types.h>

enum { INPUT_FD = 3, OUTPUT_FD = 4 };

struct channel {
    pid_t pid;
    struct buf input;
    size_t searched; /* this much of it has no end of line */
    size_t spent;    /* this much of it was the last message */
    struct buf head;
    struct json_doc doc;
};

struct received {
    struct json message; /* see json_parse_top */
    bool too_deep;       /* the data or the value, and all after it, has been left out */
};

void channel_init(struct channel *c);
void channel_fini(struct channel *c);

/* False in a process that the handler has forked. */
bool channel_is_ours(const struct channel *c);

/* False at the end of input, or if no message has come and `wait` is false. *r lasts until the
 * next call. */
bool channel_receive(struct channel *c, bool wait, struct received *r);

/* Ends the process if the supervisor has gone. */
void channel_send(struct slice line);
