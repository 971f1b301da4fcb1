/* Creates warden processes. */
#pragma once

#include "base/buf.h"
#include "base/error.h"
#include "sandbox/wire.h"

#include <sys/types.h>

enum isolation {
    /* The warden is PID 1 of a namespace: if it dies, the kernel kills the rest. */
    ISOLATION_NAMESPACE,
    /* The warden adopts orphans. If it and the supervisor are killed together, they survive. */
    ISOLATION_SUBREAPER,
};

/* Call once, first. Opens the warden's executable, so that an upgrade on disk cannot mix versions,
 * and raises this process's limit on descriptors. Processors get the old limit. */
bool launch_prepare(struct error *err);

/* Finds out whether this host allows the isolation, by starting a warden and waiting for it. */
bool launch_probe(enum isolation isolation, struct error *err);

struct launched {
    pid_t pid;
    int control;
    struct page *page;
};

/* A path under $TMPDIR that nobody can guess. The warden makes the folder and removes it. */
void launch_name_scratch(struct buf *path);
/* Does not wait. The warden's first report is REPORT_UP or REPORT_BROKEN. */
bool launch_warden(enum isolation isolation, const char *scratch, struct launched *out,
                   struct error *err);
/* Puts REPORT_BROKEN or REPORT_FAILED into words. */
void launch_explain(const struct report *report, const char *processor, const char *scratch,
                    struct error *err);
