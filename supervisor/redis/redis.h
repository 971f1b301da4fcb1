/* One Redis server, as the links to it share it. */
#pragma once

#include "config/settings.h"
#include "supervisor/redis/embedded.h"

struct redis {
    struct settings *settings;
    struct embedded embedded;
    bool ever_reached;
    struct error outage; /* the text is empty while all is well */

    /* If set, hears of a login that is refused before any has worked: a mistake, not an outage. */
    void (*refused)(void *context, const struct error *why);
    void *context;
};

/* Connects to nothing, but starts an embedded server and waits for it. NULL on failure. */
struct redis *redis_open(struct settings *settings, struct error *err);
void redis_close(struct redis *redis);

/* Empty if there is none. A password file is read each time, so that it can be rotated. */
bool redis_password(const struct redis *redis, struct buf *password, struct error *err);
/* Reads an error reply to a login. The kind is ERROR_REFUSED if waiting is unlikely to help;
 * errnum is EAGAIN if it is sure to. */
void redis_explain_refusal(struct slice text, struct error *err);

/* However many links fail, the log says once what is wrong and once that it is over. */
void redis_note_down(struct redis *redis, const struct error *why);
void redis_note_up(struct redis *redis);
