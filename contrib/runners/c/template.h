/* Fork mode: the process that has loaded the application, and forks a child for each job. */
#pragma once

#include <stdbool.h>

bool template_is_wanted(void);

/* Returns true in each child, which then has its job's descriptors and TMPDIR; and false in the
 * template at the end of input. */
bool template_fork_for_jobs(void);
