/* The processor and its descendants, all of whom fall to the warden when they are orphaned. */
#pragma once

#include "sandbox/wire.h"

#include <sys/types.h>

struct tree {
    bool in_namespace;
    pid_t root;        /* the processor; 0 once it is reaped */
    struct report end; /* gathers what there is to say of it */
};

/* On failure *failure says why, and nothing is left. */
bool tree_spawn(struct tree *t, const char *program, char **argv, char **env,
                const int fds[PROCESSOR_FD_COUNT], struct report *failure);
/* Reaps whatever has died. Returns whether any child is left. */
bool tree_reap(struct tree *t);
/* Returns when every descendant is dead and reaped. */
void tree_sweep(struct tree *t);
