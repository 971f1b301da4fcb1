/* This process's capabilities. All of these are async-signal-safe, and set errno on failure. */
#pragma once

#include <linux/capability.h>
#include <stdbool.h>

bool caps_have(int capability);
/* Makes those that it has survive an exec, though it is not root. */
bool caps_keep_across_exec(void);
/* Keeps those that it has, but lets no exec grant any, to it or to a descendant. */
bool caps_forbid_gains(void);
bool caps_drop_all(void);
