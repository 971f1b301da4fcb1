/* A pool's settings, with all that was resolved from them at one moment. */
#pragma once

#include "supervisor/pool/profile.h"

/* The program of a [job] section that has a command. */
struct route {
    const struct settings *settings;
    char *program;
    struct strings lead;
};

struct generation {
    struct settings *settings;
    struct profile profile;
    char *program;
    char *handler;       /* what a runner loads, or NULL */
    struct strings lead; /* the arguments that stand for the command's first word */
    struct route *routes;
    size_t route_count;
    struct generation *hook; /* of on-failure, or NULL */
    struct strings env;
    struct error flaw; /* why a program is unlikely to start; the text is empty if it may */
    unsigned holders;
};

/* NULL, with ERROR_USAGE, if something that the settings name is not there. Its policy is still to
 * be fitted to the host. */
struct generation *generation_new(struct settings *settings, struct error *err);
/* What the user would call the processor. */
static inline const char *generation_shown(const struct generation *g)
{
    return g->handler ? g->handler : g->program;
}

/* NULL for a job that runs the pool's own command. */
const struct route *generation_route(const struct generation *g, const struct settings *of_job);

struct generation *generation_hold(struct generation *g);
void generation_release(struct generation *g);
