/* Landlock. Each processor gets a domain of its own, which also keeps it from its warden. */
#pragma once

#include "sandbox/warden/grants.h"

/* Returns a ruleset that allows the grants and writing in the folder `tmpdir`; or -1, with a
 * trouble noted. */
int landlock_prepare(const struct terms *terms, const struct grants *grants, int tmpdir);
/* Async-signal-safe. */
bool landlock_enter(int ruleset);
