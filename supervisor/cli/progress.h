/* A line on standard error that shows how far a command is. Off a terminal it shows nothing. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Zero it. */
struct progress {
    int64_t drawn_ms;
    bool is_shown;
};

/* A total of 0 is unknown. */
void progress_show(struct progress *p, int64_t jobs, int64_t done, int64_t total);
/* Before anything else is written to the terminal. */
void progress_hide(struct progress *p);
