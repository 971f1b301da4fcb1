#include "contrib/runners/c/channel.h"

#include <err.h>
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void channel_init(struct channel *c)
{
    *c = (struct channel){ .pid = getpid() };
}

void channel_fini(struct channel *c)
{
    json_fini(&c->doc);
    buf_fini(&c->head);
    buf_fini(&c->input);
}

bool channel_is_ours(const struct channel *c)
{
    return getpid() == c->pid;
}

static bool fill(struct channel *c, bool wait)
{
    if (!wait && poll(&(struct pollfd){ .fd = INPUT_FD, .events = POLLIN }, 1, 0) <= 0)
        return false;
    char chunk[16 * 1024]; /* this may be on the small stack of a handler's thread */
    ssize_t got = TEMP_FAILURE_RETRY(read(INPUT_FD, chunk, sizeof chunk));
    if (got < 0)
        err(EXIT_FAILURE, "cannot read from the supervisor");
    buf_add(&c->input, (struct slice){ chunk, (size_t)got });
    return got > 0;
}

/* A payload that is nested as deep as JSON may be is too deep inside a message. The supervisor
 * writes the type and the id before it. */
static bool parse_head(struct channel *c, struct slice line, struct error *why)
{
    static const char *const payloads[] = { ",\"data\":", ",\"value\":" };
    for (size_t i = 0; i < COUNT_OF(payloads); i++) {
        const char *at = memmem(line.ptr, line.len, payloads[i], strlen(payloads[i]));
        if (at)
            line.len = (size_t)(at - line.ptr);
    }
    buf_set(&c->head, line);
    buf_add_char(&c->head, '}');
    return json_parse_top(&c->doc, buf_slice(&c->head), why);
}

bool channel_receive(struct channel *c, bool wait, struct received *r)
{
    json_fini(&c->doc);
    if (c->spent == c->input.len)
        buf_clear(&c->input);
    else if (c->spent)
        buf_drop(&c->input, c->spent);
    c->spent = 0;

    struct slice rest, tail;
    while (rest = slice_from(buf_slice(&c->input), c->searched), !slice_cut(&rest, '\n', &tail)) {
        c->searched = c->input.len;
        if (!fill(c, wait))
            return false;
    }
    struct slice line = slice_head(buf_slice(&c->input), c->searched + tail.len);
    c->spent = line.len + 1;
    c->searched = 0;

    struct error why;
    bool whole = json_parse_top(&c->doc, line, &why);
    if (!whole && !parse_head(c, line, &why))
        errx(EXIT_FAILURE, "a message from the supervisor is %s", why.text);
    *r = (struct received){ json_root(&c->doc), !whole };
    return true;
}

void channel_send(struct slice line)
{
    while (line.len) {
        ssize_t sent = TEMP_FAILURE_RETRY(write(OUTPUT_FD, line.ptr, line.len));
        if (sent < 0)
            err(EXIT_FAILURE, "cannot write to the supervisor");
        line = slice_from(line, (size_t)sent);
    }
}
