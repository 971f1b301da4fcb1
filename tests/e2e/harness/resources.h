/* For the scenarios about what jobs use. A wrapper is the start of a command line.
 *
 * Those of the suite "limits" may have a cgroup, which is removed when they end. Where the host
 * cannot give one they are skipped, even if the variable CI is set: tests/run --vm runs them.
 */
#pragma once

#include "tests/e2e/harness/harness.h"

/* Two scenarios from one body, whose `variant` is a wrapper. */
#define Scenario_each_way(name) \
    Scenario_twice(limits, name, watched, "", in_a_cgroup, in_a_delegated_cgroup())

/* Starts a supervisor of ./worker behind a wrapper. Its jobs can run ./hog: see tools/hog.c. */
struct process *serve_hogs(const char *wrapper, const char *flags);
/* The same in fork mode, where a Python handler has ./worker run each job's script. */
struct process *serve_forked_hogs(const char *wrapper, const char *flags);

/* Each makes the scenario's cgroup, and returns a wrapper that runs a command in it. */
const char *in_an_undelegated_cgroup(void);
const char *in_a_delegated_cgroup(void); /* by the attribute that systemd sets */
const char *in_nobodys_cgroup(void);     /* by ownership, and the command runs as nobody */

/* Skips the scenario unless it can have systemd start a service with a cgroup of version 2. */
void require_systemd(void);

const char *cgroup_path(void);
void cgroup_remove(void);
