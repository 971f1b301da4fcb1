/* The page /metrics, in Prometheus's text format. Every label comes from the settings or from a
 * fixed list, and none from a job. */
#pragma once

#include "base/buf.h"

struct service;

/* A census from before since_ms, on clock_boot_ms, is left out. */
void exposition_write(const struct service *s, int64_t since_ms, struct buf *out);
