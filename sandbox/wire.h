/* What passes between the supervisor and a warden. Both come from one build, so these structures
 * travel as they are, over a SOCK_SEQPACKET socket. Closing it ends the warden and all under it.
 *
 * A warden is started as: bullpen-warden namespace|subreaper SCRATCH-FOLDER */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

enum { WIRE_CONTROL_FD = 3, WIRE_PAGE_FD, WIRE_PROGRAM_FD, WIRE_FD_COUNT };

enum {
    PROCESSOR_FD_COUNT = 5,
    PLAN_MAX = 6 * 1024 * 1024, /* the most that Linux ever lets exec take */
};

/* Shared memory. Only what is touched takes room. */
struct page {
    /* On CLOCK_BOOTTIME. When the lease ends the warden kills, with no grace. The supervisor
     * stores lease_end_ms and then loads wake_ms; the warden does the reverse. So one of them
     * always sees the other, and ORDER_LOOK is needed only if the warden would sleep too long. */
    _Atomic int64_t lease_end_ms;
    _Atomic int64_t wake_ms;
    /* The supervisor is stopping: report an end without waiting for a large folder to go. */
    _Atomic bool hurry;
    /* Strings that end in NUL: the scratch folder's name, the program, its arguments, and its
     * environment. They would not fit in a packet. */
    char plan[PLAN_MAX];
};

struct order {
    enum { ORDER_SPAWN, ORDER_TERM, ORDER_KILL, ORDER_LOOK } kind;
    /* For ORDER_SPAWN. Descriptors ride along, one for each bit of fd_mask. */
    uint32_t argc, envc, fd_mask;
    bool report_start;
};

enum setup_step { STEP_IDENTITY, STEP_MOUNTS, STEP_WARDEN, STEP_SCRATCH, STEP_FORK, STEP_EXEC };

/* Each ORDER_SPAWN is answered by one REPORT_FAILED or REPORT_ENDED, when nothing is left of it. */
struct report {
    enum { REPORT_UP, REPORT_BROKEN, REPORT_STARTED, REPORT_FAILED, REPORT_ENDED } kind;
    enum setup_step step; /* with errnum, for REPORT_BROKEN and REPORT_FAILED */
    int errnum;
    int status;     /* as from wait */
    bool signalled; /* by order, while it still ran */
    bool lease_ended;
    int64_t cpu_ms, peak_rss_kib;
};
