/* A pool's settings, with all that was resolved from them at one moment. */
#pragma once

#include "supervisor/pool/profile.h"

struct generation {
    struct settings *settings;
    struct profile profile;
    char *program;
    char *handler;       /* what a runner loads, or NULL */
    struct strings lead; /* the arguments that stand for the command's first word */
    struct strings env;
    struct error flaw; /* why the program is unlikely to start; the text is empty if it may */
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

struct generation *generation_hold(struct generation *g);
void generation_release(struct generation *g);
