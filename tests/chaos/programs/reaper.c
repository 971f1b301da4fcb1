/* chaos-reaper PROGRAM [ARGUMENT...]
 *
 * Runs a program, adopts the orphans of all its descendants, and exits when none is left. For each
 * that it reaps it prints "PID NAME exit|signal NUMBER". TERM, or its parent's death, kills all. */
#include "sandbox/children.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static void report(const siginfo_t *end)
{
    char path[32], name[32] = "?";
    snprintf(path, sizeof path, "/proc/%d/comm", end->si_pid);
    FILE *comm = fopen(path, "re");
    if (comm) {
        if (fgets(name, sizeof name, comm))
            name[strcspn(name, " \n")] = '\0';
        fclose(comm);
    }
    dprintf(STDOUT_FILENO, "%d %s %s %d\n", end->si_pid, name,
            end->si_code == CLD_EXITED ? "exit" : "signal", end->si_status);
}

/* Returns whether any child is left. */
static bool reap(void)
{
    for (;;) {
        siginfo_t end = { 0 };
        if (waitid(P_ALL, 0, &end, WEXITED | WNOHANG | WNOWAIT) < 0)
            return errno != ECHILD;
        if (!end.si_pid)
            return true;
        report(&end);
        waitpid(end.si_pid, NULL, 0);
    }
}

int main(int argc, char **argv)
{
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    if (argc < 2 || prctl(PR_SET_CHILD_SUBREAPER, 1) < 0 || prctl(PR_SET_PDEATHSIG, SIGTERM) < 0)
        return 2;

    pid_t first = fork();
    if (first == 0) {
        sigprocmask(SIG_SETMASK, &before, NULL);
        dup2(STDERR_FILENO, STDOUT_FILENO);
        execvp(argv[1], argv + 1);
        perror(argv[1]);
        _exit(127);
    }
    for (bool ending = false; reap();) {
        ending |= sigwaitinfo(&all, NULL) == SIGTERM;
        if (ending)
            children_kill(NULL);
    }
    return first < 0;
}
