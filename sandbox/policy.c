#include "sandbox/policy.h"

#include "base/clock.h"
#include "base/number.h"
#include "sandbox/children.h"
#include "sandbox/filter.h"
#include "sandbox/kernel.h"
#include "sandbox/launch.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum { PROBE_WAIT_MS = 20000 };

#define ALLOW_NAMESPACES                                                                 \
    "run as root, or allow user namespaces: sysctl user.max_user_namespaces, AppArmor, " \
    "RestrictNamespaces=, or the container's seccomp profile"

const struct layer_words layer_words[LAYER_COUNT] = {
    { "pids", "PID namespace",
      "jobs see other processes, and survive if the supervisor and their warden are killed "
      "together",
      ALLOW_NAMESPACES "; and leave /proc uncovered" },
    { "mounts", "mount namespace", "secrets and other jobs' TMPDIR are not hidden",
      "use Linux 5.12 or later, and " ALLOW_NAMESPACES },
    { "network", "network confinement", "jobs reach the network",
      "for a list of ports use Linux 6.7 or later, or allow-net = all; "
      "otherwise " ALLOW_NAMESPACES },
    { "landlock", "Landlock", "only mounts and file modes limit what jobs open",
      "use Linux 5.19 or later, with landlock in the boot parameter lsm=, and allow the landlock_* "
      "system calls" },
    { "seccomp", "seccomp filter", "jobs may make any system call",
      "use a kernel with CONFIG_SECCOMP_FILTER, and allow the seccomp system call" },
    { "privileges", "dropping of privileges", "jobs keep root's capabilities",
      "allow the prctl and capset system calls" },
};

static void give_up(struct terms *t, unsigned layers, const struct error *why, struct gaps *gaps)
{
    for (int bit = 0; bit < LAYER_COUNT; bit++) {
        if (t->layers & layers & 1U << bit)
            gaps->why[bit] = *why;
    }
    gaps->layers |= t->layers & layers;
    t->layers &= ~layers;
}

static unsigned layers_behind(enum setup_step step, const struct terms *t)
{
    unsigned own_network = t->port_count ? 0 : LAYER_NETWORK;
    switch (step) {
    case STEP_NAMESPACES:
        return LAYER_PIDS | LAYER_MOUNTS | own_network;
    case STEP_PROC:
        return LAYER_PIDS;
    case STEP_MOUNTS:
        return LAYER_MOUNTS;
    case STEP_NETWORK:
        return LAYER_NETWORK;
    case STEP_LANDLOCK:
        return LAYER_LANDLOCK | (LAYER_NETWORK & ~own_network);
    case STEP_SECCOMP:
        return LAYER_SECCOMP;
    default:
        return 0;
    }
}

static void ask_landlock(struct terms *t, struct gaps *gaps)
{
    struct error why;
    if (!(t->layers & LAYER_LANDLOCK))
        return;
    t->landlock_abi = kernel_landlock_abi();
    if (t->landlock_abi < 0) {
        error_set(&why, ERROR_FAILED, errno, "cannot use Landlock");
        give_up(t, layers_behind(STEP_LANDLOCK, t), &why, gaps);
    } else if (t->port_count && t->landlock_abi < LANDLOCK_ABI_PORTS) {
        error_set(&why, ERROR_FAILED, 0, "a list of ports needs Landlock ABI %d, and this is %d",
                  LANDLOCK_ABI_PORTS, t->landlock_abi);
        give_up(t, LAYER_NETWORK, &why, gaps);
    }
}

static bool await_verdict(int control, struct report *report)
{
    struct pollfd readable = { .fd = control, .events = POLLIN };
    while (TEMP_FAILURE_RETRY(poll(&readable, 1, PROBE_WAIT_MS)) == 1) {
        ssize_t got = recv(control, report, sizeof *report, 0);
        if (got < 0 ? errno != ECONNRESET : got != sizeof *report)
            break;
        if (got > 0 && report->kind != REPORT_UP)
            return true;
    }
    return false;
}

/* On failure, *step is the one that failed. */
static bool rehearse(const struct policy *p, const char *program, enum setup_step *step,
                     struct error *err)
{
    scoped_quarters quarters = { 0 };
    launch_name_quarters(p, &quarters);
    struct launched warden;
    if (!launch_warden(p, &quarters, &warden, err)) {
        *step = err->errnum == EAGAIN || err->errnum == EMFILE ? STEP_FORK : STEP_NAMESPACES;
        return false;
    }
    struct plan plan = PLAN_EMPTY;
    plan.program = program;
    plan_send(&plan, ORDER_REHEARSE, S("0"), warden.page, warden.control);

    struct report report;
    bool heard = await_verdict(warden.control, &report);
    if (!heard)
        kill(warden.pid, SIGKILL);
    close(warden.control);
    launch_unmap(&warden.page);
    TEMP_FAILURE_RETRY(waitpid(warden.pid, NULL, 0));

    *step = heard ? report.step : STEP_WARDEN;
    if (!heard)
        return fail(err, "a warden did not come up; does a seccomp filter kill it?");
    if (report.kind != REPORT_ENDED)
        launch_explain(&report, p, program, &quarters, err);
    return report.kind == REPORT_ENDED;
}

bool policy_fit(struct policy *p, const char *program, struct gaps *gaps, struct error *err)
{
    struct terms *t = &p->terms;
    *gaps = (struct gaps){ 0 };
    if (p->rules.bytes.len > RULES_MAX)
        return fail_usage(err, "the allowed paths take more than 1M: allow folders that hold them");
    ask_landlock(t, gaps);
    for (;;) {
        enum setup_step step;
        if (!filter_build(t, p->allowed_calls, err))
            return false;
        if (rehearse(p, program, &step, err))
            break;
        if (!(t->layers & layers_behind(step, t)))
            return false;
        give_up(t, layers_behind(step, t), err, gaps);
    }
    if (t->layers & LAYER_PIDS && !terms_need_metering(t) && t->life != LIFE_TEMPLATE)
        return true;
    return children_can_be_listed(err);
}

uint64_t policy_secrets_stamp(const struct policy *p)
{
    uint64_t stamp = 0;
    struct rule rule;
    for (struct slice rest = buf_slice(&p->rules.bytes); rule_next(&rest, &rule);) {
        struct stat about;
        if (rule.kind == RULE_SECRET && stat(rule.path, &about) == 0)
            stamp = number_mix(number_mix(stamp, about.st_ino),
                               S_ISDIR(about.st_mode) ? 0 : (uint64_t)about.st_ctim.tv_nsec);
    }
    return stamp;
}

void policy_fini(struct policy *p)
{
    buf_fini(&p->rules.bytes);
}
