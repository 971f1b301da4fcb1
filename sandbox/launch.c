#include "sandbox/launch.h"

#include "base/clock.h"
#include "base/fd.h"
#include "base/install.h"
#include "base/random.h"
#include "sandbox/children.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PROBE_WAIT_MS = 20000 };

static int program = -1, null_device = -1;
static struct rlimit original_fd_limit;

/* Built before the clone; the child only follows it. */
struct birth {
    unsigned long namespaces;
    char uid_map[40], gid_map[40];
    int fds[WIRE_FD_COUNT];
    char *argv[4];
};

bool launch_prepare(struct error *err)
{
    scoped_buf path = { 0 };
    if (!install_find("libexec/bullpen/bullpen-warden", &path, err))
        return false;
    if ((program = open(buf_str(&path), O_PATH | O_CLOEXEC)) < 0)
        return fail_errno(err, errno, "cannot open %s", buf_str(&path));
    if ((null_device = open("/dev/null", O_RDWR | O_CLOEXEC)) < 0)
        return fail_errno(err, errno, "cannot open /dev/null");

    getrlimit(RLIMIT_NOFILE, &original_fd_limit);
    rlim_t most = original_fd_limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){ most, most });
    return true;
}

static bool write_file(const char *path, const char *text)
{
    scoped_fd fd = open(path, O_WRONLY | O_CLOEXEC);
    return fd >= 0 && write(fd, text, strlen(text)) >= 0;
}

static void must(int control, enum setup_step step, bool worked)
{
    if (worked)
        return;
    struct report report = { .kind = REPORT_BROKEN, .step = step, .errnum = errno };
    send(control, &report, sizeof report, MSG_NOSIGNAL);
    _exit(1);
}

/* Signals stay blocked: a warden obeys its socket and nothing else. */
static void become_warden(const struct birth *b)
{
    int control = b->fds[WIRE_CONTROL_FD];
    must(control, STEP_WARDEN, setsid() >= 0);
    if (b->namespaces & CLONE_NEWUSER)
        must(control, STEP_IDENTITY,
             write_file("/proc/self/setgroups", "deny") &&
                 write_file("/proc/self/gid_map", b->gid_map) &&
                 write_file("/proc/self/uid_map", b->uid_map));
    /* Here, because an unprivileged exec drops the capability to mount. As slaves, our mounts
     * still follow the host's, and the new /proc does not show there. */
    if (b->namespaces)
        must(control, STEP_MOUNTS,
             mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) == 0 &&
                 mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) == 0);
    must(control, STEP_WARDEN, fd_arrange(b->fds, WIRE_FD_COUNT));
    setrlimit(RLIMIT_NOFILE, &original_fd_limit);
    fexecve(WIRE_PROGRAM_FD, b->argv, (char *[]){ NULL });
    must(WIRE_CONTROL_FD, STEP_WARDEN, false);
}

static pid_t clone_warden(const struct birth *b)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
#ifdef __s390__
    long pid = syscall(SYS_clone, NULL, b->namespaces | SIGCHLD, NULL, NULL, NULL);
#else
    long pid = syscall(SYS_clone, b->namespaces | SIGCHLD, NULL, NULL, NULL, NULL);
#endif
    if (pid == 0)
        become_warden(b);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return (pid_t)pid;
}

bool launch_warden(enum isolation isolation, const char *scratch, struct launched *out,
                   struct error *err)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return fail_errno(err, errno, "cannot create a warden's socket");
    scoped_fd ours = ends[0];
    scoped_fd theirs = ends[1];

    scoped_fd memory = memfd_create("bullpen-warden", MFD_CLOEXEC);
    struct page *page = MAP_FAILED;
    if (memory >= 0 && ftruncate(memory, sizeof *page) == 0)
        page = mmap(NULL, sizeof *page, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
    if (page == MAP_FAILED)
        return fail_errno(err, errno, "cannot share memory with a warden");
    page->lease_end_ms = NEVER;

    bool in_namespace = isolation == ISOLATION_NAMESPACE;
    struct birth birth = {
        .fds = { null_device, null_device, STDERR_FILENO, theirs, memory, program },
        .argv = { "bullpen-warden", in_namespace ? "namespace" : "subreaper", (char *)scratch },
    };
    if (in_namespace)
        birth.namespaces = CLONE_NEWPID | CLONE_NEWNS | (geteuid() == 0 ? 0 : CLONE_NEWUSER);
    snprintf(birth.uid_map, sizeof birth.uid_map, "%u %u 1", geteuid(), geteuid());
    snprintf(birth.gid_map, sizeof birth.gid_map, "%u %u 1", getegid(), getegid());

    pid_t pid = clone_warden(&birth);
    if (pid < 0) {
        int cause = errno;
        munmap(page, sizeof *page);
        return fail_errno(err, cause, "cannot create a process%s",
                          in_namespace ? " in a new PID namespace" : "");
    }
    *out = (struct launched){ pid, take_fd(&ours), page };
    return true;
}

void launch_name_scratch(struct buf *path)
{
    const char *tmp = getenv("TMPDIR");
    char name[13];
    random_hex(name, sizeof name);
    buf_printf(path, "%s/bullpen-%s", tmp && tmp[0] == '/' ? tmp : "/tmp", name);
}

static const char *exec_hint(int errnum)
{
    switch (errnum) {
    case ENOENT:
        return " (if it exists, the interpreter on its #! line does not)";
    case ENOEXEC:
        return " (a script needs a #! line)";
    case EACCES:
        return " (it needs chmod +x)";
    default:
        return "";
    }
}

void launch_explain(const struct report *report, const char *processor, const char *scratch,
                    struct error *err)
{
    static const char *const doing[] = {
        [STEP_IDENTITY] = "cannot set up a user namespace",
        [STEP_MOUNTS] = "cannot mount /proc in a new namespace",
        [STEP_WARDEN] = "cannot start a warden",
        [STEP_FORK] = "cannot create a process",
    };
    int errnum = report->errnum;
    if (report->step == STEP_EXEC)
        error_set(err, ERROR_FAILED, errnum, "cannot run %s%s", processor, exec_hint(errnum));
    else if (report->step == STEP_SCRATCH)
        error_set(err, ERROR_FAILED, errnum, "TMPDIR must be a writable folder: cannot use %s",
                  scratch);
    else
        error_set(err, ERROR_FAILED, errnum, "%s", doing[report->step]);
}

bool launch_probe(enum isolation isolation, struct error *err)
{
    scoped_buf scratch = { 0 };
    launch_name_scratch(&scratch);
    struct launched warden;
    if ((isolation == ISOLATION_SUBREAPER && !children_can_be_listed(err)) ||
        !launch_warden(isolation, buf_str(&scratch), &warden, err))
        return false;

    struct pollfd readable = { .fd = warden.control, .events = POLLIN };
    struct report report;
    bool heard = TEMP_FAILURE_RETRY(poll(&readable, 1, PROBE_WAIT_MS)) == 1 &&
                 recv(warden.control, &report, sizeof report, 0) == sizeof report;
    if (!heard)
        kill(warden.pid, SIGKILL);
    close(warden.control);
    munmap(warden.page, sizeof *warden.page);
    TEMP_FAILURE_RETRY(waitpid(warden.pid, NULL, 0));

    if (!heard)
        return fail(err, "a warden did not come up");
    if (report.kind != REPORT_UP)
        launch_explain(&report, "", buf_str(&scratch), err);
    return report.kind == REPORT_UP;
}
