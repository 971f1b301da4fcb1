/* A target feeds any bytes to one parser, and asserts what must hold of the answer. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

/* The checks call the parsers too, so no build may drop them. */
#undef NDEBUG
#include <assert.h>

typedef void fuzz_fn(struct slice input);

fuzz_fn fuzz_config, fuzz_cron, fuzz_envfile, fuzz_json, fuzz_message, fuzz_placeholders, fuzz_url,
    fuzz_zone;

/* NULL if no target has this name. */
fuzz_fn *fuzz_find(const char *name);

/* Takes a line, without its end, from the front of *rest. Targets with several inputs read them
 * as lines, which keeps the seeds legible. */
struct slice fuzz_take_line(struct slice *rest);
/* A line's number, folded into -limit..limit. 0 if it is none. */
int64_t fuzz_take_int(struct slice *rest, int64_t limit);

/* A copy with nothing after it, so that AddressSanitizer sees a read past the end. */
struct slice fuzz_isolate(struct slice bytes);
void fuzz_release(struct slice *isolated);
#define scoped_isolated __attribute__((cleanup(fuzz_release))) struct slice

/* The path of a file in memory with these contents, which last until the next call. */
const char *fuzz_file(struct slice contents);

bool fuzz_is_utf8(struct slice text);
bool fuzz_contains(struct slice text, struct slice part);
