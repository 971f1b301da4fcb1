#include "sandbox/warden.h"

#include "base/clock.h"
#include "base/loop.h"
#include "sandbox/children.h"
#include "sandbox/strays.h"

#include <assert.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/queue.h>
#include <sys/socket.h>
#include <unistd.h>

enum { STRAY_RECHECK_MS = 5 };

struct warden {
    enum isolation isolation;
    const struct warden_events *events; /* NULL once freed, while the process is still to exit */
    void *context;
    struct buf scratch; /* kept across a crash, so that the next process clears it */
    struct buf next_tmpdir;
    int64_t spawns;
    int64_t lease_end_ms;

    pid_t pid; /* 0 while there is no process */
    ev_child child;
    struct watch control;
    struct page *page;
    struct timer stray_timer;

    bool came_up;
    bool running; /* an `ended` is owed */
    const char *program;
    struct error breakage;
    LIST_ENTRY(warden) link;
};

static LIST_HEAD(, warden) wardens = LIST_HEAD_INITIALIZER(wardens);

static void name_next_tmpdir(struct warden *w)
{
    buf_set(&w->next_tmpdir, buf_slice(&w->scratch));
    buf_add_char(&w->next_tmpdir, '/');
    buf_add_int(&w->next_tmpdir, ++w->spawns);
}

static void end(struct warden *w, const struct ending *ending)
{
    w->running = false;
    warden_set_lease(w, NEVER);
    w->events->ended(w->context, ending);
}

static void take_report(struct warden *w, const struct report *report)
{
    struct ending ending = {
        .kind = report->lease_ended ? END_LEASE : END_EXITED,
        .status = report->status,
        .signalled = report->signalled,
        .cpu_ms = report->cpu_ms,
        .peak_rss_kib = report->peak_rss_kib,
    };
    switch (report->kind) {
    case REPORT_UP:
        w->came_up = true;
        break;
    case REPORT_BROKEN:
        launch_explain(report, "", buf_str(&w->scratch), &w->breakage);
        break;
    case REPORT_STARTED:
        w->events->started(w->context);
        break;
    case REPORT_FAILED:
        ending.kind = END_NOT_STARTED;
        launch_explain(report, w->program, buf_str(&w->scratch), &ending.why);
        end(w, &ending);
        break;
    case REPORT_ENDED:
        end(w, &ending);
        break;
    }
}

static bool read_report(struct warden *w)
{
    struct report report;
    ssize_t got = recv(watch_fd(&w->control), &report, sizeof report, MSG_DONTWAIT);
    /* A warden that dies with an order unread resets the socket, ahead of its last words. */
    if (got < 0 && errno == ECONNRESET)
        return true;
    if (got == sizeof report)
        take_report(w, &report);
    else if (got >= 0 || errno != EAGAIN)
        watch_close(&w->control);
    return got == sizeof report;
}

static void on_readable(void *context, int events)
{
    (void)events;
    read_report(context);
}

static void destroy(struct warden *w)
{
    rmdir(buf_str(&w->scratch)); /* if the warden was killed before it could */
    LIST_REMOVE(w, link);
    buf_fini(&w->scratch);
    buf_fini(&w->next_tmpdir);
    free(w);
}

static bool is_warden(pid_t pid)
{
    struct warden *w;
    LIST_FOREACH(w, &wardens, link) {
        if (w->pid == pid)
            return true;
    }
    return false;
}

static void after_death(void *context)
{
    struct warden *w = context;
    if (w->running && w->isolation == ISOLATION_SUBREAPER && !strays_kill(is_warden)) {
        timer_start(&w->stray_timer, STRAY_RECHECK_MS);
    } else if (!w->events) {
        destroy(w);
    } else if (w->running) {
        end(w, &(struct ending){ .kind = w->came_up ? END_WARDEN_LOST : END_NOT_STARTED,
                                 .why = w->breakage });
    }
}

static void on_death(struct ev_loop *loop, ev_child *child, int events)
{
    struct warden *w = CONTAINER_OF(child, struct warden, child);
    (void)events;
    ev_child_stop(loop, child);
    while (w->control.open && read_report(w))
        continue;
    watch_close(&w->control);
    munmap(w->page, sizeof *w->page);
    w->page = NULL;
    w->pid = 0;
    after_death(w);
}

static bool launch(struct warden *w, struct error *err)
{
    struct launched process;
    if (!launch_warden(w->isolation, buf_str(&w->scratch), &process, err))
        return false;
    w->came_up = false;
    w->pid = process.pid;
    w->page = process.page;
    w->page->lease_end_ms = w->lease_end_ms;
    error_set(&w->breakage, ERROR_FAILED, 0, "the slot's warden was killed");
    ev_child_init(&w->child, on_death, w->pid, 0);
    ev_child_start(LOOP, &w->child);
    watch_open(&w->control, process.control, on_readable, w);
    watch_for(&w->control, EV_READ);
    return true;
}

struct warden *warden_new(enum isolation isolation, const struct warden_events *events,
                          void *context)
{
    struct warden *w = mem_new(1, sizeof *w);
    *w = (struct warden){
        .isolation = isolation, .events = events, .context = context, .lease_end_ms = NEVER
    };
    launch_name_scratch(&w->scratch);
    name_next_tmpdir(w);
    timer_init(&w->stray_timer, after_death, w);
    LIST_INSERT_HEAD(&wardens, w, link);
    return w;
}

void warden_free(struct warden *w)
{
    if (!w)
        return;
    w->events = NULL;
    watch_close(&w->control);
    if (w->pid)
        kill(w->pid, SIGCONT);
    else if (!timer_running(&w->stray_timer))
        destroy(w);
}

static void set_flag(void *flag)
{
    *(bool *)flag = true;
}

void warden_await_all(int64_t wait_ms)
{
    bool late = false;
    struct timer limit;
    timer_init(&limit, set_flag, &late);
    timer_start(&limit, wait_ms);
    while (!LIST_EMPTY(&wardens) && !late)
        ev_run(LOOP, EVRUN_ONCE);
    timer_stop(&limit);
}

const char *warden_next_tmpdir(const struct warden *w)
{
    return buf_str(&w->next_tmpdir);
}

static bool write_plan(struct warden *w, const struct plan *plan)
{
    struct slice name = slice_from(buf_slice(&w->next_tmpdir), w->scratch.len + 1);
    struct slice parts[] = {
        { name.ptr, name.len + 1 },
        { plan->program, strlen(plan->program) + 1 },
        buf_slice(&plan->argv.bytes),
        buf_slice(&plan->env.bytes),
    };
    size_t at = 0;
    for (size_t i = 0; i < COUNT_OF(parts); at += parts[i++].len) {
        if (parts[i].len > PLAN_MAX - at)
            return false;
        memcpy(w->page->plan + at, parts[i].ptr, parts[i].len);
    }
    return true;
}

static bool send_spawn(struct warden *w, const struct plan *plan)
{
    struct order order = { ORDER_SPAWN, plan->argv.count, plan->env.count, 0, plan->report_start };
    int fds[PROCESSOR_FD_COUNT];
    size_t count = 0;
    for (int i = 0; i < PROCESSOR_FD_COUNT; i++) {
        if (plan->fds[i] >= 0) {
            order.fd_mask |= 1U << i;
            fds[count++] = plan->fds[i];
        }
    }
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof fds)];
    } rights = { .bytes = { 0 } };
    rights.header.cmsg_len = CMSG_LEN(count * sizeof *fds);
    rights.header.cmsg_level = SOL_SOCKET;
    rights.header.cmsg_type = SCM_RIGHTS;
    memcpy(CMSG_DATA(&rights.header), fds, count * sizeof *fds);
    struct msghdr packet = {
        .msg_iov = &(struct iovec){ &order, sizeof order },
        .msg_iovlen = 1,
        .msg_control = &rights,
        .msg_controllen = CMSG_SPACE(count * sizeof *fds),
    };
    return sendmsg(watch_fd(&w->control), &packet, MSG_DONTWAIT | MSG_NOSIGNAL) >= 0;
}

bool warden_spawn(struct warden *w, const struct plan *plan, struct error *err)
{
    assert(!w->running);
    if (!w->pid && !launch(w, err))
        return false;
    if (!write_plan(w, plan))
        return fail_errno(err, E2BIG, "cannot run %s", plan->program);
    /* If the warden has just died, the news is on its way, with the reason. */
    if (!send_spawn(w, plan) && w->control.open && errno != EPIPE && errno != ECONNRESET)
        return fail_errno(err, errno, "cannot reach a warden");
    w->running = true;
    w->program = plan->program;
    name_next_tmpdir(w);
    return true;
}

static void send_order(struct warden *w, struct order order)
{
    /* A warden whose socket is full has stopped listening, and its job must not outlast that. */
    if (w->control.open &&
        send(watch_fd(&w->control), &order, sizeof order, MSG_DONTWAIT | MSG_NOSIGNAL) < 0)
        kill(w->pid, SIGKILL);
}

void warden_term(struct warden *w)
{
    send_order(w, (struct order){ .kind = ORDER_TERM });
}

void warden_kill(struct warden *w)
{
    if (!w->running)
        return;
    send_order(w, (struct order){ .kind = ORDER_KILL });
    if (w->pid)
        kill(w->pid, SIGCONT); /* in case someone stopped it */
}

void warden_set_lease(struct warden *w, int64_t end_ms)
{
    w->lease_end_ms = end_ms;
    if (!w->page)
        return;
    w->page->lease_end_ms = end_ms;
    /* Without a processor there is a spawn to come, which wakes the warden. */
    if (w->running && end_ms < w->page->wake_ms)
        send_order(w, (struct order){ .kind = ORDER_LOOK });
}

void warden_hurry(struct warden *w)
{
    if (w->page)
        w->page->hurry = true;
}

pid_t warden_processor_pid(const struct warden *w)
{
    return w->pid && w->running ? children_oldest(w->pid) : 0;
}
