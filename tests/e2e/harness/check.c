#include "tests/e2e/harness/harness.h"

#include <inttypes.h>
#include <poll.h>

enum { LOOK_EVERY_MS = 5, LOG_SHOWN = 3000, LOGS_SHOWN = 4 };

void fail_at(const char *file, int line, const char *why)
{
    const char *report = text("%s:%d: %s", file, line, why);
    int shown = 0;
    for (struct process *p = latest_process(); p && shown < LOGS_SHOWN; p = p->earlier) {
        const char *log = log_of(p);
        size_t len = strlen(log);
        if (len == 0)
            continue;
        /* A sanitizer says the most at the start of its report. */
        const char *from = strstr(log, "==ERROR: ");
        if (!from)
            from = log + (len > LOG_SHOWN ? len - LOG_SHOWN : 0);
        report = text("%s\n--- %.200s\n%.*s", report, p->command, LOG_SHOWN, from);
        shown++;
    }
    /* Criterion loses a message that is not UTF-8. */
    for (char *c = (char *)report; *c; c++) {
        if (*c & 0x80)
            *c = '?';
    }
    cr_assert_fail("%s", report);
    abort();
}

void check_range(const char *file, int line, const char *what, int64_t seen, int64_t least,
                 int64_t most)
{
    if (seen < least || seen > most)
        fail_at(file, line,
                text("%s is %" PRId64 ", not %" PRId64 "%s", what, seen, least,
                     least == most ? "" : text(" to %" PRId64, most)));
}

void check_text(const char *file, int line, const char *what, const char *seen,
                const char *expected)
{
    if (strcmp(seen, expected) != 0)
        fail_at(file, line, text("%s is <%.1000s>, not <%.1000s>", what, seen, expected));
}

void check_part(const char *file, int line, const char *what, const char *whole, const char *part,
                bool wanted)
{
    if ((strstr(whole, part) != NULL) != wanted)
        fail_at(file, line,
                text("%s %s <%.300s>: <%.2000s>", what, wanted ? "lacks" : "has", part, whole));
}

void keep_waiting(const char *file, int line, const char *what, int64_t deadline_ms)
{
    if (now_ms() > deadline_ms)
        fail_at(file, line, text("not so in time: %s", what));
    poll(NULL, 0, LOOK_EVERY_MS);
}
