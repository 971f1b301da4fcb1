#include "sandbox/children.h"

#include "base/fd.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#define OWN_CHILDREN "/proc/thread-self/children"

enum { LIST_MAX = 64 * 1024 * 1024 };

static pid_t take_pid(struct slice *list)
{
    struct slice word;
    int64_t pid;
    slice_cut(list, ' ', &word);
    return slice_to_int(word, &pid) ? (pid_t)pid : 0;
}

bool children_can_be_listed(struct error *err)
{
    char self[INT_TEXT_SIZE + 1] = { 0 };
    if (access(OWN_CHILDREN, R_OK) < 0 || readlink("/proc/self", self, sizeof self - 1) < 0)
        return fail_errno(err, errno, "the kernel needs CONFIG_PROC_CHILDREN: " OWN_CHILDREN);
    if (take_pid(&(struct slice){ self, slice_of(self).len }) != getpid())
        return fail(err, "/proc belongs to another PID namespace: mount a new one");
    return true;
}

size_t children_kill(bool (*spare)(pid_t child))
{
    scoped_buf list = { 0 };
    struct error ignored;
    fd_read_file(OWN_CHILDREN, LIST_MAX, &list, &ignored);

    size_t found = 0;
    struct slice rest = buf_slice(&list);
    for (pid_t pid; (pid = take_pid(&rest)) > 0;) {
        /* Only we can reap a child of ours, so the pid cannot have passed to another process. */
        siginfo_t info;
        if (waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) < 0 ||
            (spare && spare(pid)))
            continue;
        kill(pid, SIGKILL);
        found++;
    }
    return found;
}

pid_t children_oldest(pid_t parent)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task/%d/children", parent, parent);
    scoped_buf list = { 0 };
    struct error ignored;
    fd_read_file(path, LIST_MAX, &list, &ignored);
    struct slice rest = buf_slice(&list);
    return take_pid(&rest);
}
