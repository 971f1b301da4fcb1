/* bullpen-warden: minds one slot's processor. See sandbox/wire.h. */
#include "base/clock.h"
#include "base/fd.h"
#include "sandbox/warden/scratch.h"
#include "sandbox/warden/template.h"
#include "sandbox/warden/trouble.h"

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
    struct pen pen;
    struct meter meter;
    struct tree tree;
    struct template template;
    bool running;               /* a REPORT_ENDED is owed */
    int64_t remask_ms, remasks; /* when to look at the secrets again, and how often it has */
    uint64_t job;               /* the last that the page showed */
    uint64_t fullness;          /* of a template's own folder, before its first fork */
    char folder[32], fork_folder[32];
};

static void report(const struct report *r)
{
    send(WIRE_CONTROL_FD, r, sizeof *r, MSG_NOSIGNAL);
}

static _Noreturn void leave(struct warden *w, int status)
{
    tree_sweep(&w->tree);
    meter_close(&w->meter);
    scratch_close();
    _exit(status);
}

static void must(struct warden *w, bool worked)
{
    if (worked)
        return;
    struct report broken = trouble_take(REPORT_BROKEN);
    report(&broken);
    leave(w, 1);
}

static void set_up(struct warden *w, const char *home, const char *cgroup)
{
    /* All are blocked already. What is ignored would stay so in every processor. */
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    prctl(PR_SET_NAME, "bullpen-warden");
    prctl(PR_SET_DUMPABLE, 0);
    /* We learn of the supervisor's death from the socket, even if someone has stopped us. */
    prctl(PR_SET_PDEATHSIG, SIGCONT);
    must(w, prctl(PR_SET_CHILD_SUBREAPER, 1) == 0 || trouble(STEP_WARDEN, NULL));

    w->page = mmap(NULL, sizeof *w->page, PROT_READ | PROT_WRITE, MAP_SHARED, WIRE_PAGE_FD, 0);
    must(w, w->page != MAP_FAILED || trouble(STEP_WARDEN, NULL));
    fd_close_from(WIRE_PAGE_FD);

    sigset_t death;
    sigemptyset(&death);
    sigaddset(&death, SIGCHLD);
    w->deaths = signalfd(-1, &death, SFD_CLOEXEC | SFD_NONBLOCK);
    w->alarm = timerfd_create(CLOCK_BOOTTIME, TFD_CLOEXEC | TFD_NONBLOCK);
    must(w, (w->deaths >= 0 && w->alarm >= 0) || trouble(STEP_WARDEN, NULL));

    const struct terms *terms = &w->page->terms;
    w->tree.is_template = terms->life == LIFE_TEMPLATE;
    w->tree.in_namespace = terms->layers & LAYER_PIDS;
    must(w, scratch_open(home, terms) && meter_open(&w->meter, terms, cgroup) &&
                pen_open(&w->pen, terms, (struct slice){ w->page->rules, w->page->rules_len }));
}

static void report_end(struct warden *w)
{
    struct report *end = &w->tree.end;
    if (!end->limit)
        end->limit = meter_refusal(&w->meter);
    if (w->meter.peak_kib > end->usage.peak_kib)
        end->usage.peak_kib = w->meter.peak_kib;
    end->template_lives = w->running;
    report(end);
    *end = (struct report){ .kind = REPORT_ENDED };
}

/* Ends everything. */
static void finish(struct warden *w)
{
    tree_sweep(&w->tree);
    if (!w->template.has_fork || !w->template.has_answer)
        w->tree.end.status = w->tree.root_status;
    template_close(&w->template);
    scratch_remove(w->folder, NULL, &w->page->hurry);
    w->running = false;
    report_end(w);
}

/* An application may have noted its TMPDIR as it loaded, and so have its jobs write there. If its
 * own files are there too, nobody can tell them apart, and it must be loaded again. */
static bool tidy_after_fork(struct warden *w)
{
    if (w->fullness == 0)
        scratch_empty(w->folder);
    scratch_remove(w->fork_folder, w->folder, &w->page->hurry);
    return scratch_fullness(w->folder) <= w->fullness;
}

/* Ends the job, and spares a template if there is one. */
static void finish_job(struct warden *w)
{
    if (!w->template.has_fork || !template_sweep(&w->template, &w->tree) || !tidy_after_fork(w)) {
        finish(w);
        return;
    }
    report_end(w);
    meter_restart(&w->meter, false, w->tree.reaped_cpu_ms);
}

static char *take_string(char **at)
{
    char *taken = *at;
    *at += strlen(taken) + 1;
    return taken;
}

static bool start_processor(struct warden *w, const struct order *order, int *fds)
{
    char *at = w->page->plan;
    snprintf(w->folder, sizeof w->folder, "%.31s", take_string(&at));
    bool is_template = w->page->terms.life == LIFE_TEMPLATE;
    if (is_template)
        fd_close(&fds[3]);
    if (!scratch_make(w->folder, &w->pen.view.is_stale) ||
        (is_template && !template_open(&w->template, &fds[3])))
        return false;
    scoped_buf tmpdir = { 0 };
    buf_printf(&tmpdir, "%s/%s", scratch_path(), w->folder);
    scoped_fd writable = scratch_folder(is_template ? "." : w->folder);

    struct birth b = { take_string(&at), .tmpdir = buf_str(&tmpdir), fds, &w->pen, &w->meter };
    b.argv = mem_new(order->argc + order->envc + 2, sizeof *b.argv);
    b.env = b.argv + order->argc + 1;
    for (uint32_t i = 0; i < order->argc; i++)
        b.argv[i] = take_string(&at);
    for (uint32_t i = 0; i < order->envc; i++)
        b.env[i] = take_string(&at);

    meter_restart(&w->meter, w->page->terms.life == LIFE_ONE_JOB, w->tree.reaped_cpu_ms);
    bool started = pen_prepare(&w->pen, (struct slice){ at, order->rules_len }, writable) &&
                   tree_spawn(&w->tree, &b);
    free(b.argv);
    return started;
}

static void spawn(struct warden *w, const struct order *order, int *fds)
{
    w->running = !trouble_is_noted() && start_processor(w, order, fds);
    if (!w->running) {
        struct report failure = trouble_take(REPORT_FAILED);
        template_close(&w->template);
        scratch_remove(w->folder, NULL, &w->page->hurry);
        report(&failure);
    } else if (order->report_start) {
        report(&(struct report){ .kind = REPORT_STARTED });
    }
}

static bool start_fork(struct warden *w, const int *fds)
{
    bool is_new_home = false;
    snprintf(w->fork_folder, sizeof w->fork_folder, "%.31s", w->page->plan);
    if (!w->template.kept)
        w->fullness = scratch_fullness(w->folder);
    if (!scratch_make(w->fork_folder, &is_new_home))
        return false;
    /* The template is confined to the old one. */
    if (is_new_home) {
        w->pen.view.is_stale = true;
        errno = ESTALE;
        return trouble(STEP_SCRATCH, NULL);
    }
    scoped_buf tmpdir = { 0 };
    buf_printf(&tmpdir, "%s/%s", scratch_path(), w->fork_folder);
    w->tree.end = (struct report){ .kind = REPORT_ENDED };
    meter_restart(&w->meter, true, w->tree.reaped_cpu_ms);
    return template_fork(&w->template, w->tree.root, buf_str(&tmpdir), fds);
}

static void fork_job(struct warden *w, const int *fds)
{
    if (!trouble_is_noted() && w->running && start_fork(w, fds))
        return;
    w->tree.end = trouble_take(REPORT_FAILED);
    if (w->running)
        finish(w);
}

/* Puts the descriptors that came with an order in their places. If some did not fit, that is a
 * trouble. */
static void unpack_fds(struct msghdr *packet, uint32_t mask, int fds[PROCESSOR_FD_COUNT])
{
    struct cmsghdr *rights = CMSG_FIRSTHDR(packet);
    size_t count = rights ? (rights->cmsg_len - CMSG_LEN(0)) / sizeof *fds : 0, used = 0;
    for (int i = 0; i < PROCESSOR_FD_COUNT; i++) {
        fds[i] = -1;
        if (mask >> i & 1 && used < count)
            memcpy(&fds[i], CMSG_DATA(rights) + used++ * sizeof *fds, sizeof *fds);
    }
    errno = EMFILE;
    if (packet->msg_flags & MSG_CTRUNC)
        trouble(STEP_FORK, NULL);
}

/* Between jobs, so that the next is not blamed for what it finds. */
static void inspect(struct warden *w)
{
    must(w, pen_remask(&w->pen));
    if (w->running && (w->tree.end.limit = meter_inspect(&w->meter)))
        finish(w);
    report(&(struct report){ .kind = REPORT_INSPECTED });
}

static void carry_out(struct warden *w, const struct order *order, int *fds)
{
    switch (order->kind) {
    case ORDER_SPAWN:
    case ORDER_REHEARSE:
        spawn(w, order, fds);
        break;
    case ORDER_FORK:
        fork_job(w, fds);
        break;
    case ORDER_TERM:
    case ORDER_KILL:
    case ORDER_KILL_FORK:
        if (order->kind == ORDER_KILL_FORK ? !w->template.has_fork : !w->tree.root)
            break;
        w->tree.end.signalled = true;
        if (order->kind == ORDER_TERM)
            kill(-w->tree.root, SIGTERM);
        else
            finish_job(w);
        break;
    case ORDER_DISMISS:
        fd_close(&w->template.socket);
        break;
    case ORDER_INSPECT:
        inspect(w);
        break;
    case ORDER_LOOK:
        break;
    }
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

    unpack_fds(&packet, order.fd_mask, fds);
    pen_hand_over(&w->pen, fds, PROCESSOR_FD_COUNT);
    carry_out(w, &order, fds);
    for (int i = 0; i < PROCESSOR_FD_COUNT; i++)
        fd_close(&fds[i]);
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
    bool has_job = w->page->terms.life == LIFE_TEMPLATE ? w->template.has_fork : w->running;
    if (has_job && w->page->lease_end_ms <= now) {
        has_job = false;
        w->tree.end.lease_ended = true;
        finish_job(w);
    }
    if (w->alarm_ms <= now)
        set_alarm(w, NEVER);
    w->page->wake_ms = w->alarm_ms;

    int64_t lease_end_ms = w->page->lease_end_ms;
    if (has_job && lease_end_ms < w->alarm_ms) {
        set_alarm(w, lease_end_ms);
        w->page->wake_ms = lease_end_ms;
    }
}

static void mind_limits(struct warden *w)
{
    uint64_t job = w->page->job;
    if (w->running && job != w->job) {
        w->tree.end = (struct report){ .kind = REPORT_ENDED };
        w->tree.end.limit = meter_refusal(&w->meter);
        meter_restart(&w->meter, job != 0, w->tree.reaped_cpu_ms);
    }
    w->job = job;
    if (w->running && !w->tree.end.limit && w->meter.next_ms <= clock_boot_ms())
        w->tree.end.limit = meter_check(&w->meter, w->tree.reaped_cpu_ms);
    w->page->peak_kib = w->meter.peak_kib;
    w->page->peak_job = job;
    /* The job that used the time may have ended meanwhile. */
    if (w->tree.end.limit == LIMIT_CPU && w->page->job != job)
        w->tree.end.limit = LIMIT_NONE;
    if (w->running && w->tree.end.limit)
        finish_job(w);
}

/* The alarm rings when a secret goes, and its replacement may come a little later. */
static void mind_secrets(struct warden *w)
{
    enum { REMASKS = 12 };
    if (w->remask_ms == NEVER || w->remask_ms > clock_boot_ms())
        return;
    must(w, !w->running || pen_remask(&w->pen));
    w->remask_ms = w->running && w->remasks < REMASKS
                       ? clock_boot_ms() + clock_doubled_ms(1, w->remasks++, SECOND_MS)
                       : NEVER;
}

/* As poll wants it. */
static int longest_sleep_ms(const struct warden *w)
{
    int64_t until_ms = w->meter.next_ms < w->remask_ms ? w->meter.next_ms : w->remask_ms;
    if (!w->running || until_ms == NEVER)
        return -1;
    int64_t left_ms = until_ms - clock_boot_ms();
    return left_ms < 0 ? 0 : (int)left_ms;
}

static void mind_deaths(struct warden *w)
{
    struct signalfd_siginfo death;
    if (read(w->deaths, &death, sizeof death) < 0)
        return;
    tree_reap(&w->tree);
    if (w->running && !w->tree.root) {
        template_listen(&w->template, &w->tree.end);
        finish(w);
    }
}

static void take_turn(struct warden *w)
{
    enum { DEATHS, ANSWER, CONTROL, MOUNTS, ALARM, COUNT };
    mind_secrets(w);
    mind_limits(w);
    mind_lease(w);
    struct pollfd waits[COUNT] = {
        [DEATHS] = { w->deaths, POLLIN, 0 },
        [ANSWER] = { w->template.has_fork ? w->template.socket : -1, POLLIN, 0 },
        [CONTROL] = { WIRE_CONTROL_FD, POLLIN, 0 },
        [MOUNTS] = { w->pen.view.changes, POLLPRI, 0 },
        [ALARM] = { w->alarm, POLLIN, 0 },
    };
    if (poll(waits, COUNT, longest_sleep_ms(w)) <= 0)
        return;
    if (waits[MOUNTS].revents) {
        w->pen.view.is_stale = true;
        w->remask_ms = w->remasks = 0;
    }
    /* Ends come before orders, so that an exit is not put down to one that came too late. */
    if (waits[DEATHS].revents)
        mind_deaths(w);
    if (waits[ANSWER].revents && w->template.has_fork)
        finish_job(w);
    if (waits[CONTROL].revents)
        obey(w);
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("bullpen-warden is started by \"bullpen run\", not by hand\n", stderr);
        return 2;
    }
    struct warden w = {
        .alarm_ms = NEVER, .remask_ms = NEVER, .meter.cgroup = -1, .template.socket = -1
    };
    set_up(&w, argv[1], argv[2]);
    report(&(struct report){ .kind = REPORT_UP });
    for (;;)
        take_turn(&w);
}
