/* What main.c knows of a command, and what it hands to one. */
#pragma once

#include "config/config.h"

/* A flag that belongs to one command, and is no setting. */
struct flag {
    const char *name;
    const char *shape; /* NULL if it takes no value */
    const char *help;
};

enum { FLAGS_MAX = 12 };

struct invocation {
    struct config config;
    const char *flag[FLAGS_MAX]; /* by place in the command's list; "" for a switch; else NULL */
    char **operands;             /* ends in NULL */
    size_t operand_count;
    struct buf output; /* written to stdout afterwards, whether or not the command failed */
};

struct command {
    const char *name;
    const char *summary;
    const char *usage, *examples; /* whole lines */
    const struct flag *flags;     /* up to one with no name */
    /* It takes every setting, a queue list and a command. The others take OPTION_CLIENT only. */
    bool describes_pools;
    /* If set, it needs no queue, and its operand may name a pool of the config file. */
    const char *default_queue;
    bool (*run)(struct invocation *in, struct error *err);
};

extern const struct command add_command, check_command, run_command, status_command, try_command;
