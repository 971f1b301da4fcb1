/* The variables that all of a pool's processors get. */
#pragma once

#include "base/error.h"
#include "config/settings.h"
#include "sandbox/plan.h"

/* From weakest to strongest: what is inherited, the account's, env-file, env. */
bool environment_build(const struct settings *s, const struct strings *account, struct strings *env,
                       struct error *err);
/* NULL if it is not set. */
const char *environment_get(const struct strings *env, const char *name);
