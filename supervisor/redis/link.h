/* One connection to Redis, which logs in and reconnects by itself, for ever. */
#pragma once

#include "supervisor/redis/redis.h"
#include "supervisor/redis/request.h"

/* Callbacks come from the loop, never from within a link_ function. None may free the link. */
struct link_events {
    void (*up)(void *context);
    /* A try to connect has failed; the next is on its way. */
    void (*unreachable)(void *context, const struct error *why);
};

/* The callee frees the reply. It is NULL if the connection was lost first, in which case the
 * command may have run or not, and may even be still to run. */
typedef void reply_fn(void *context, redisReply *reply);

struct link *link_new(struct redis *redis, const struct link_events *events, void *context);
/* Replaces the connection, as if it had been lost. */
void link_recycle(struct link *link);
/* Asks the server to close it, and connects no more. Send nothing after this. Replies that are
 * awaited still come, or come as NULL once the server has closed. */
void link_retire(struct link *link);
/* Replies that are still awaited are never delivered. */
void link_free(struct link *link);
bool link_is_up(const struct link *link);

/* The link must be up. block_ms is how long the command may rightly take; a link that stays
 * silent for much longer is replaced. */
void link_send(struct link *link, const struct request *command, int64_t block_ms, reply_fn *done,
               void *context);
/* Runs a script with one key, by which a cluster would route it. If the server has forgotten the
 * script the reply is an error for which link_lacked_script holds, and a repeat will work. */
void link_eval(struct link *link, const struct script *script, struct slice key,
               const struct request *arguments, reply_fn *done, void *context);
bool link_lacked_script(const redisReply *reply);
