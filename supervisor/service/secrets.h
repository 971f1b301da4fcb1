/* What no job may reach: whatever would give it Redis, the supervisor, or another pool's secrets.
 */
#pragma once

#include "config/config.h"
#include "sandbox/policy.h"

/* Adds a rule for each to the policy of one of the config's pools. */
void secrets_add(const struct config *config, const struct settings *pool, struct policy *policy);
