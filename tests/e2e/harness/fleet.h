/* Several supervisors of the application in deploy.h. The one with the index N has N in $WHO, and
 * its own N.conf and N.sock. */
#pragma once

#include "tests/e2e/harness/deploy.h"

#define RECORDS "bull:q:bullpen:1:supervisors"
#define ROLLOUT "bull:q:bullpen:1:rollout"

enum { BEAT_MS = 5000, NEWS_MS = 1000 };

struct member {
    struct process *process;
    int who;
};

void configure_member(int who, const char *mode, const char *more);
/* It must have been configured. */
struct member start_member(int who);
/* Deploys v1 in pool mode, and fills the array in the order that a rollout takes. */
void start_fleet(struct member *fleet, size_t count);
/* A value from `ctl VERB --json`, which must succeed. */
const char *ask_member(const struct member *m, const char *verb, const char *path);

/* A value from the list of supervisors in `status q --json`. */
const char *roster_at(const char *path);
/* Spares the wait for the next heartbeat, by having each member report a change of state. */
struct process *start_rollout(const char *flags, const struct member *fleet, size_t count);
