/* A process's children, from /proc. */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <sys/types.h>

/* Whether children_kill can work here. */
bool children_can_be_listed(struct error *err);

/* Sends SIGKILL to each child of this thread, unless spare (which may be NULL) says otherwise.
 * Returns how many it found to kill; a zombie counts. */
size_t children_kill(bool (*spare)(pid_t child));

/* The oldest child of a single-threaded process, or 0. */
pid_t children_oldest(pid_t parent);
