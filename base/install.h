/* Finds the files that were installed with the running program. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

/* Sets *path to `relative` under the install prefix: the folder above the one that holds this
 * executable. Fails if nothing is there. */
bool install_find(const char *relative, struct buf *path, struct error *err);
