/* The runner's side of the functions in bullpen.h. Each job must be that of a struct attempt. */
#pragma once

#include "contrib/runners/c/bullpen.h"

extern const struct bullpen_calls runner_calls;
