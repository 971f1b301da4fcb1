/* libmicrohttpd, loaded when it is first needed. With GnuTLS and the rest of what it links, it
 * takes more memory than a whole supervisor. */
#pragma once

#include "base/error.h"

#include <microhttpd.h>

#define MICROHTTPD_FUNCTIONS(X)    \
    X(add_connection)              \
    X(add_response_header)         \
    X(create_response_from_buffer) \
    X(destroy_response)            \
    X(get_connection_info)         \
    X(get_daemon_info)             \
    X(get_timeout)                 \
    X(queue_response)              \
    X(resume_connection)           \
    X(run)                         \
    X(start_daemon)                \
    X(stop_daemon)                 \
    X(suspend_connection)

struct microhttpd {
#define X(name) __typeof__(MHD_##name) *(name);
    MICROHTTPD_FUNCTIONS(X)
#undef X
};

extern struct microhttpd mhd;

/* Fills in `mhd`. May be called again. */
bool mhd_load(struct error *err);
