/* bullpen-warden: minds one slot's processor. See sandbox/wire.h. */
#include "base/clock.h"
#include "base/fd.h"
#include "sandbox/warden/scratch.h"
#include "sandbox/warden/tree.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <unistd.h>

struct warden {
    struct page *page;
    int deaths; /* a signalfd */
    int alarm;  /* a timerfd */
    int64_t alarm_ms;
    struct tree tree;
    bool running; /* a REPORT_ENDED is owed */
    char folder[32];
};

static void report(const struct report *r)
{
    send(WIRE_CONTROL_FD, r, sizeof *r, MSG_NOSIGNAL);
}

static _Noreturn void leave(struct warden *w, int status)
{
    tree_sweep(&w->tree);
    scratch_close();
    _exit(status);
}

static void must(struct warden *w, enum setup_step step, bool worked)
{
    if (worked)
        return;
    report(&(struct report){ .kind = REPORT_BROKEN, .step = step, .errnum = errno });
    leave(w, 1);
}

static void set_up(struct warden *w, const char *scratch)
{
    /* All are blocked already. What is ignored would stay so in every processor. */
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    prctl(PR_SET_NAME, "bullpen-warden");
    prctl(PR_SET_DUMPABLE, 0);
    /* We learn of the supervisor's death from the socket, even if someone has stopped us. */
    prctl(PR_SET_PDEATHSIG, SIGCONT);
    must(w, STEP_WARDEN, prctl(PR_SET_CHILD_SUBREAPER, 1) == 0);

    w->page = mmap(NULL, sizeof *w->page, PROT_READ | PROT_WRITE, MAP_SHARED, WIRE_PAGE_FD, 0);
    must(w, STEP_WARDEN, w->page != MAP_FAILED);
    fd_close_from(WIRE_PAGE_FD);

    sigset_t death;
    sigemptyset(&death);
    sigaddset(&death, SIGCHLD);
    w->deaths = signalfd(-1, &death, SFD_CLOEXEC | SFD_NONBLOCK);
    w->alarm = timerfd_create(CLOCK_BOOTTIME, TFD_CLOEXEC | TFD_NONBLOCK);
    must(w, STEP_WARDEN, w->deaths >= 0 && w->alarm >= 0);
    must(w, STEP_SCRATCH, scratch_open(scratch));
}

static void finish(struct warden *w)
{
    tree_sweep(&w->tree);
    scratch_remove(w->folder, &w->page->hurry);
    w->running = false;
    report(&w->tree.end);
}

static char *take_string(char **at)
{
    char *taken = *at;
    *at += strlen(taken) + 1;
    return taken;
}

static void spawn(struct warden *w, const struct order *order, const int *fds, bool fds_whole)
{
    char *at = w->page->plan;
    snprintf(w->folder, sizeof w->folder, "%.31s", take_string(&at));
    const char *program = take_string(&at);
    char **argv = mem_new(order->argc + order->envc + 2, sizeof *argv);
    char **env = argv + order->argc + 1;
    for (uint32_t i = 0; i < order->argc; i++)
        argv[i] = take_string(&at);
    for (uint32_t i = 0; i < order->envc; i++)
        env[i] = take_string(&at);

    struct report failure = { .kind = REPORT_FAILED, .step = STEP_FORK, .errnum = EMFILE };
    if (fds_whole && scratch_make(w->folder)) {
        w->running = tree_spawn(&w->tree, program, argv, env, fds, &failure);
    } else if (fds_whole) {
        failure.step = STEP_SCRATCH;
        failure.errnum = errno;
    }
    free(argv);

    if (!w->running) {
        scratch_remove(w->folder, &w->page->hurry);
        report(&failure);
    } else if (order->report_start) {
        report(&(struct report){ .kind = REPORT_STARTED });
    }
}

/* Puts the descriptors that came with an order in their places. False if some did not fit. */
static bool unpack_fds(struct msghdr *packet, uint32_t mask, int fds[PROCESSOR_FD_COUNT])
{
    struct cmsghdr *rights = CMSG_FIRSTHDR(packet);
    size_t count = rights ? (rights->cmsg_len - CMSG_LEN(0)) / sizeof *fds : 0, used = 0;
    for (int i = 0; i < PROCESSOR_FD_COUNT; i++) {
        fds[i] = -1;
        if (mask >> i & 1 && used < count)
            memcpy(&fds[i], CMSG_DATA(rights) + used++ * sizeof *fds, sizeof *fds);
    }
    return !(packet->msg_flags & MSG_CTRUNC);
}

static void obey(struct warden *w)
{
    struct order order;
    int fds[PROCESSOR_FD_COUNT];
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof fds)];
    } rights;
    struct msghdr packet = {
        .msg_iov = &(struct iovec){ &order, sizeof order },
        .msg_iovlen = 1,
        .msg_control = &rights,
        .msg_controllen = sizeof rights,
    };
    if (recvmsg(WIRE_CONTROL_FD, &packet, MSG_CMSG_CLOEXEC) != sizeof order)
        leave(w, 0);

    if (order.kind == ORDER_SPAWN) {
        bool whole = unpack_fds(&packet, order.fd_mask, fds);
        spawn(w, &order, fds, whole);
        for (int i = 0; i < PROCESSOR_FD_COUNT; i++)
            fd_close(&fds[i]);
    } else if (order.kind != ORDER_LOOK && w->tree.root) {
        w->tree.end.signalled = true;
        if (order.kind == ORDER_TERM)
            kill(-w->tree.root, SIGTERM);
        else
            finish(w);
    }
}

static void set_alarm(struct warden *w, int64_t at_ms)
{
    struct itimerspec when = { 0 };
    if (at_ms != NEVER)
        when.it_value = (struct timespec){ at_ms / SECOND_MS, at_ms % SECOND_MS * 1000000 };
    timerfd_settime(w->alarm, TFD_TIMER_ABSTIME, &when, NULL);
    w->alarm_ms = at_ms;
}

/* An alarm that is early does no harm, so one is only moved when it has rung or is too late. */
static void mind_lease(struct warden *w)
{
    int64_t now = clock_boot_ms();
    if (w->running && w->page->lease_end_ms <= now) {
        w->tree.end.lease_ended = true;
        finish(w);
    }
    if (w->alarm_ms <= now)
        set_alarm(w, NEVER);
    w->page->wake_ms = w->alarm_ms;

    int64_t lease_end_ms = w->page->lease_end_ms;
    if (w->running && lease_end_ms < w->alarm_ms) {
        set_alarm(w, lease_end_ms);
        w->page->wake_ms = lease_end_ms;
    }
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("bullpen-warden is started by \"bullpen run\", not by hand\n", stderr);
        return 2;
    }
    struct warden w = { .alarm_ms = NEVER };
    w.tree.in_namespace = strcmp(argv[1], "namespace") == 0;
    set_up(&w, argv[2]);
    report(&(struct report){ .kind = REPORT_UP });

    for (;;) {
        mind_lease(&w);
        struct pollfd waits[] = {
            { .fd = w.deaths, .events = POLLIN },
            { .fd = WIRE_CONTROL_FD, .events = POLLIN },
            { .fd = w.alarm, .events = POLLIN },
        };
        if (poll(waits, COUNT_OF(waits), -1) < 0)
            continue;
        /* Deaths come first, so that an exit is not put down to an order that came too late. */
        struct signalfd_siginfo death;
        if (waits[0].revents && read(w.deaths, &death, sizeof death) > 0) {
            tree_reap(&w.tree);
            if (w.running && !w.tree.root)
                finish(&w);
        }
        if (waits[1].revents)
            obey(&w);
    }
}
