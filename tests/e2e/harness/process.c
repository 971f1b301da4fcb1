#include "tests/e2e/harness/harness.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>

enum { FAMILY_MAX = 256 };

static struct process *latest;

static bool open_as(int number, const char *path, int flags)
{
    int fd = open(path, flags, 0644);
    return fd >= 0 && dup2(fd, number) == number;
}

static _Noreturn void become(const struct process *p, const char *line)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    /* For when the test itself is killed, and cannot clear up. */
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (setpgid(0, 0) == 0 && open_as(STDIN_FILENO, "/dev/null", O_RDONLY) &&
        open_as(STDOUT_FILENO, p->out_path, O_WRONLY | O_CREAT | O_APPEND) &&
        open_as(STDERR_FILENO, p->log_path, O_WRONLY | O_CREAT | O_APPEND)) {
        closefrom(STDERR_FILENO + 1);
        execl("/bin/sh", "sh", "-c", line, NULL);
    }
    _exit(127);
}

static struct process *start_line(const char *prefix, const char *command)
{
    static int count;
    struct process *p = (struct process *)scratch_memory(sizeof *p);
    p->command = text("%s", command);
    p->out_path = text(".logs/%d.out", ++count);
    p->log_path = text(".logs/%d.err", count);
    const char *line = text("%s%s", prefix, command);
    p->pid = fork();
    CHECK(p->pid >= 0);
    if (p->pid == 0)
        become(p, line);
    p->earlier = latest;
    return latest = p;
}

struct process *start(const char *format, ...)
{
    char command[4096];
    va_list args;
    va_start(args, format);
    int len = vsnprintf(command, sizeof command, format, args);
    va_end(args);
    CHECK((size_t)len < sizeof command);
    return start_line("exec ", command);
}

struct ran run(const char *format, ...)
{
    char command[4096];
    va_list args;
    va_start(args, format);
    int len = vsnprintf(command, sizeof command, format, args);
    va_end(args);
    CHECK((size_t)len < sizeof command);
    struct process *p = start_line("", command);
    int status = exit_status(p);
    return (struct ran){ status, read_file(p->out_path), log_of(p) };
}

const char *shell(const char *script)
{
    struct ran ran = run("%s", script);
    if (ran.status != 0)
        FAIL("exit status %d from: %s", ran.status, script);
    return ran.out;
}

struct process *adopt(pid_t pid, const struct process *starter)
{
    CHECK(waitid(P_PID, (id_t)pid, &(siginfo_t){ 0 }, WEXITED | WNOHANG | WNOWAIT) == 0);
    struct process *p = (struct process *)scratch_memory(sizeof *p);
    *p = (struct process){ pid, starter->command, starter->out_path, starter->log_path,
                           .earlier = latest };
    return latest = p;
}

struct process *latest_process(void)
{
    return latest;
}

bool has_ended(struct process *p)
{
    int status;
    if (!p->ended && waitpid(p->pid, &status, WNOHANG) == p->pid) {
        p->ended = true;
        p->status = WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
    }
    return p->ended;
}

int exit_status(struct process *p)
{
    AWAIT(has_ended(p));
    return p->status;
}

const char *log_of(const struct process *p)
{
    return read_file(p->log_path);
}

bool logged(const struct process *p, const char *part)
{
    return strstr(log_of(p), part) != NULL;
}

void send_signal(struct process *p, int number)
{
    CHECK(!has_ended(p) && kill(p->pid, number) == 0);
}

void freeze(struct process *p)
{
    send_signal(p, SIGSTOP);
    AWAIT(state_of_process(p->pid) == 'T');
}

int stop(struct process *p)
{
    send_signal(p, SIGTERM);
    return exit_status(p);
}

/* For what is read too often to keep. Returns the length. */
static size_t peek(pid_t pid, const char *name, char *into, size_t size)
{
    char path[80];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t got = fd < 0 ? 0 : read(fd, into, size - 1);
    if (fd >= 0)
        close(fd);
    size_t len = got > 0 ? (size_t)got : 0;
    into[len] = '\0';
    return len;
}

size_t children_of(pid_t parent, pid_t *found, size_t room)
{
    char name[40], list[4096];
    snprintf(name, sizeof name, "task/%d/children", parent);
    peek(parent, name, list, sizeof list);
    size_t count = 0;
    char *at = list;
    for (long pid; count < room && (pid = strtol(at, &at, 10)) > 0;)
        found[count++] = (pid_t)pid;
    return count;
}

pid_t only_child_of(pid_t parent)
{
    pid_t found[2];
    AWAIT(children_of(parent, found, COUNT_OF(found)) == 1);
    return found[0];
}

static size_t descendants_of(pid_t ancestor, pid_t found[FAMILY_MAX])
{
    size_t count = children_of(ancestor, found, FAMILY_MAX);
    for (size_t i = 0; i < count; i++)
        count += children_of(found[i], found + count, FAMILY_MAX - count);
    return count;
}

char state_of_process(pid_t pid)
{
    char stat[512];
    peek(pid, "stat", stat, sizeof stat);
    const char *name_end = strrchr(stat, ')');
    if (!name_end)
        return 0;
    return name_end[2];
}

int zombies_under(pid_t ancestor)
{
    pid_t family[FAMILY_MAX];
    int zombies = 0;
    for (size_t i = 0, count = descendants_of(ancestor, family); i < count; i++)
        zombies += state_of_process(family[i]) == 'Z';
    return zombies;
}

void signal_descendants(pid_t ancestor, int number)
{
    pid_t family[FAMILY_MAX];
    for (size_t i = 0, count = descendants_of(ancestor, family); i < count; i++)
        kill(family[i], number);
}

int descriptors_of(pid_t pid)
{
    return entries_in(text("/proc/%d/fd", pid));
}

int64_t peak_memory_of(pid_t pid)
{
    const char *line = strstr(read_file(text("/proc/%d/status", pid)), "VmHWM:");
    CHECK(line);
    return strtol(line + strlen("VmHWM:"), NULL, 10) * 1024;
}

/* All of /proc, because a walk down the tree misses a process whose parent is just dying. */
int lingering(void)
{
    char wanted[40], command[40];
    size_t len = (size_t)snprintf(wanted, sizeof wanted, "sleep%c%s", 0, getenv("FOREVER")) + 1;
    DIR *all = opendir("/proc");
    CHECK(all);
    int count = 0;
    for (struct dirent *entry; (entry = readdir(all));) {
        pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);
        count += pid > 0 && peek(pid, "cmdline", command, sizeof command) == len &&
                 memcmp(command, wanted, len) == 0;
    }
    closedir(all);
    return count;
}

/* Only our own children, whose pids cannot be reused until we reap them. Theirs come to us next. */
void end_all_processes(void)
{
    latest = NULL;
    for (pid_t reaped; (reaped = waitpid(-1, NULL, WNOHANG)) >= 0;) {
        if (reaped)
            continue;
        pid_t children[FAMILY_MAX];
        for (size_t i = 0, count = children_of(getpid(), children, FAMILY_MAX); i < count; i++)
            kill(children[i], SIGKILL);
        poll(NULL, 0, 1);
    }
}
