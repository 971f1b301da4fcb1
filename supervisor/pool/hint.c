#include "supervisor/pool/hint.h"

#include "base/clock.h"
#include "config/units.h"

#include <inttypes.h>
#include <string.h>

#define MENTIONS(text, ...) mentions(text, (const char *const[]){ __VA_ARGS__, NULL })

static bool mentions(const struct buf *text, const char *const *phrases)
{
    for (; *phrases; phrases++) {
        if (memmem(buf_str(text), text->len, *phrases, strlen(*phrases)))
            return true;
    }
    return false;
}

/* These limits make a call fail, and only the program sees that. */
static bool add_limit(struct buf *reason, const struct settings *s)
{
    if (s->max_file_size != NEVER && MENTIONS(reason, "SIGXFSZ", "exit status 153", "EFBIG",
                                              "ile too large", "ile size limit exceeded"))
        buf_printf(reason, " (the max-file-size limit is %s)",
                   units_show_size(s->max_file_size).text);
    else if (s->max_tmpdir != NEVER && MENTIONS(reason, "ENOSPC", "o space left"))
        buf_printf(reason, " (the max-tmpdir limit is %s)", units_show_size(s->max_tmpdir).text);
    else if (s->max_pids != NEVER && MENTIONS(reason, "EAGAIN", "esource temporarily unavailable",
                                              "annot fork", "can't start new thread"))
        buf_printf(reason, " (the max-pids limit is %" PRId64 ")", s->max_pids);
    else
        return false;
    return true;
}

void hint_add(struct buf *reason, const struct settings *s, bool in_own_words)
{
    if (add_limit(reason, s))
        return;
    if (s->sandbox >= SANDBOX_STANDARD && MENTIONS(reason, "EXDEV", "ross-device link"))
        buf_printf(
            reason,
            " (ran under sandbox = %s, where TMPDIR and each allow-write are mounts of their "
            "own; make a temporary file beside its destination, or copy it)",
            s->sandbox == SANDBOX_STRICT ? "strict" : "standard");
    else if (s->sandbox == SANDBOX_STRICT)
        buf_add_str(reason, " (ran under sandbox = strict; allow-read, allow-write, allow-net, "
                            "allow-syscall and env allow more)");
    else if (s->sandbox == SANDBOX_STANDARD &&
             (!in_own_words || MENTIONS(reason, "EACCES", "EROFS", "EPERM", "ermission denied",
                                        "ead-only file system", "peration not permitted")))
        buf_add_str(reason,
                    " (ran under sandbox = standard; allow-write and allow-syscall allow more)");
}
