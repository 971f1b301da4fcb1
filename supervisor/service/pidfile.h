/* The pid file. With an empty path these do nothing. */
#pragma once

#include "base/error.h"

#include <sys/types.h>

/* A reader sees the old pid or the new one, and never half a file. */
bool pidfile_write(const char *path, pid_t pid, struct error *err);
/* Only if it names this process. */
void pidfile_remove(const char *path);
