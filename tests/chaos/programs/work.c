#include "work.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { TICK_US = 20000 };

static int records_fd = -1;
static const char *worker_name;

bool work_open(const char *records, const char *worker)
{
    worker_name = worker;
    records_fd = open(records, O_WRONLY | O_APPEND | O_CLOEXEC);
    return records_fd >= 0;
}

static int64_t now_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

/* A kill can cut a write short where it crosses a page. Lines of one size never cross one. */
static void record(const char *kind, const struct run *run, int64_t began_us)
{
    enum { LINE_SIZE = 64 };
    char text[LINE_SIZE], line[LINE_SIZE + 1];
    snprintf(text, sizeof text, "%s %s %s %" PRId64 " %" PRId64 " %" PRId64, kind, run->job,
             worker_name, run->attempt, began_us, now_us());
    snprintf(line, sizeof line, "%-*s\n", LINE_SIZE - 1, text);
    if (write(records_fd, line, LINE_SIZE) != LINE_SIZE)
        abort();
}

/* The ticks come from a child in a session of its own, which never ends by itself. So a kill that
 * misses a descendant shows, and so does a frozen run that should be dead. */
static void linger(const struct run *run, int64_t began_us)
{
    pid_t ticker = fork();
    if (ticker < 0)
        abort();
    if (ticker == 0) {
        prctl(PR_SET_NAME, "chaos-ticker");
        setsid();
        for (;; usleep(TICK_US))
            record("tick", run, began_us);
    }
    for (int64_t left_us; (left_us = began_us + run->length_ms * 1000 - now_us()) > 0;)
        usleep((useconds_t)left_us);
    kill(ticker, SIGKILL);
    waitpid(ticker, NULL, 0);
}

bool work_do(struct run *run)
{
    int64_t began_us = now_us();
    snprintf(run->name, sizeof run->name, "\"run:%" PRId64 "\"", began_us);
    record("start", run, began_us);
    if (run->length_ms > 0)
        linger(run, began_us);
    bool succeeds = run->attempt > run->fails;
    record(succeeds ? "done" : "fail", run, began_us);
    return succeeds;
}
