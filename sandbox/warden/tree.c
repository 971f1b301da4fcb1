#include "sandbox/warden/tree.h"

#include "base/fd.h"
#include "sandbox/children.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

struct launch {
    const char *program;
    char **argv, **env;
    const int *fds;
    struct report *failure;
};

/* Runs in the warden's memory, which is how it reports, until the exec. */
static int become_processor(void *context)
{
    const struct launch *l = context;
    sigset_t none;
    sigemptyset(&none);
    enum setup_step step = STEP_FORK;
    if (setsid() >= 0 && fd_arrange(l->fds, PROCESSOR_FD_COUNT) &&
        sigprocmask(SIG_SETMASK, &none, NULL) == 0) {
        step = STEP_EXEC;
        execve(l->program, l->argv, l->env);
    }
    l->failure->step = step;
    l->failure->errnum = errno;
    return 127;
}

bool tree_spawn(struct tree *t, const char *program, char **argv, char **env,
                const int fds[PROCESSOR_FD_COUNT], struct report *failure)
{
    static alignas(16) char stack[64 * 1024];
    struct launch launch = { program, argv, env, fds, failure };
    *failure = (struct report){ .kind = REPORT_FAILED, .step = STEP_FORK };
    t->end = (struct report){ .kind = REPORT_ENDED };

    pid_t pid =
        clone(become_processor, stack + sizeof stack, CLONE_VM | CLONE_VFORK | SIGCHLD, &launch);
    if (pid < 0)
        failure->errnum = errno;
    else if (failure->errnum)
        waitpid(pid, NULL, 0);
    else
        t->root = pid;
    return failure->errnum == 0;
}

static int64_t ms_of(struct timeval time)
{
    return time.tv_sec * 1000 + time.tv_usec / 1000;
}

bool tree_reap(struct tree *t)
{
    int status;
    struct rusage usage;
    pid_t pid;
    while ((pid = wait4(-1, &status, WNOHANG | __WALL, &usage)) > 0) {
        t->end.cpu_ms += ms_of(usage.ru_utime) + ms_of(usage.ru_stime);
        if (usage.ru_maxrss > t->end.peak_rss_kib)
            t->end.peak_rss_kib = usage.ru_maxrss;
        if (pid == t->root) {
            t->end.status = status;
            t->root = 0;
        }
    }
    return pid == 0;
}

void tree_sweep(struct tree *t)
{
    sigset_t death;
    sigemptyset(&death);
    sigaddset(&death, SIGCHLD);
    while (tree_reap(t)) {
        if (t->in_namespace && getpid() == 1) {
            kill(-1, SIGKILL);
        } else {
            if (t->root)
                kill(-t->root, SIGKILL);
            children_kill(NULL);
        }
        /* With a limit, since a list of children can miss one that is just being adopted. */
        sigtimedwait(&death, NULL, &(struct timespec){ .tv_nsec = 10 * 1000 * 1000 });
    }
}
