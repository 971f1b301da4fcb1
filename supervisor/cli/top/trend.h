/* The latest readings of a number, and their sparkline. */
#pragma once

#include "base/buf.h"

enum { TREND_LENGTH = 16 };

/* A zeroed one is empty. */
struct trend {
    double readings[TREND_LENGTH]; /* the latest last */
    size_t count;
};

void trend_add(struct trend *t, double reading);
/* Always TREND_LENGTH columns, from zero to the highest reading. */
void trend_draw(const struct trend *t, bool in_unicode, struct buf *out);
