/* The supervisor's hold on one warden: a small process that starts one processor at a time, and
 * says that it has ended only when all its descendants are dead and its scratch folder is gone. */
#pragma once

#include "sandbox/launch.h"
#include "sandbox/plan.h"

struct ending {
    enum {
        END_EXITED,      /* by itself or by a signal: see status */
        END_NOT_STARTED, /* see why */
        END_LEASE,       /* killed because the lease ran out */
        END_WARDEN_LOST, /* see why */
    } kind;
    int status;     /* as from wait */
    bool signalled; /* warden_term or warden_kill reached it while it still ran */
    struct error why;
    int64_t cpu_ms, peak_rss_kib;
};

/* Called from the loop, never from within a warden_ function. They must not spawn or free. */
struct warden_events {
    void (*started)(void *context); /* only if the plan asks */
    void (*ended)(void *context, const struct ending *ending);
};

/* The process is created by the first spawn, and again by the next one if it dies. */
struct warden *warden_new(enum isolation isolation, const struct warden_events *events,
                          void *context);
/* Whatever still runs is killed, and no more events come. */
void warden_free(struct warden *w);
/* Runs the loop until the freed wardens have exited, or for wait_ms. */
void warden_await_all(int64_t wait_ms);

/* The empty folder that the next processor will have to itself. */
const char *warden_next_tmpdir(const struct warden *w);
/* On success, exactly one `ended` follows. A plan too long for exec fails with E2BIG. */
bool warden_spawn(struct warden *w, const struct plan *plan, struct error *err);
/* SIGTERM to the processor's process group. */
void warden_term(struct warden *w);
/* SIGKILL to the processor and every descendant. */
void warden_kill(struct warden *w);
/* The warden does the same by itself at this time on clock_boot_ms, even if we are frozen. */
void warden_set_lease(struct warden *w, int64_t end_ms);

/* From now on `ended` need not wait for the scratch folder to be gone, as no spawn will follow. */
void warden_hurry(struct warden *w);

/* As this process sees it; 0 if unknown. Reads /proc. */
pid_t warden_processor_pid(const struct warden *w);
