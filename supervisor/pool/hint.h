/* Adds to a failure's reason what the sandbox may have had to do with it. Pure. */
#pragma once

#include "base/buf.h"
#include "config/settings.h"

/* A reason in the processor's own words is changed only if it reads like a refusal, or the profile
 * is strict: producers compare such reasons. */
void hint_add(struct buf *reason, const struct settings *s, bool in_own_words);
