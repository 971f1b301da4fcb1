/* Makes a job's result, which is always valid JSON, from what a processor wrote. */
#pragma once

#include "config/settings.h"

/* A zeroed capture is empty. */
struct capture {
    struct buf kept; /* max-result at most */
    uint64_t total;
};

void result_capture(struct capture *c, const struct settings *settings, struct slice bytes);
bool result_is_truncated(const struct capture *c);

/* Consumes the capture. Fails only if stdout = json, and it is not. */
bool result_of_stdout(struct capture *c, const struct settings *settings, struct buf *json,
                      struct error *err);
/* What stands in for a result that is `total` bytes long and starts with `head`. */
void result_of_excess(struct slice head, uint64_t total, const struct settings *settings,
                      struct buf *json);
