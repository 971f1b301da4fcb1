/* Checks a pool's settings against this host. */
#pragma once

#include "supervisor/pool/generation.h"

/* Finds the program and the best isolation that works. NULL on failure. If namespaces were wanted
 * and refused, *shortfall says why; else its text is empty. launch_prepare must have been called.
 */
struct generation *prepare_generation(struct settings *settings, struct error *shortfall,
                                      struct error *err);
