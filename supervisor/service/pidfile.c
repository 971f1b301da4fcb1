#include "supervisor/service/pidfile.h"

#include "base/fd.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

bool pidfile_write(const char *path, pid_t pid, struct error *err)
{
    struct stat about;
    if (!path[0])
        return true;
    if (lstat(path, &about) == 0 && !S_ISREG(about.st_mode))
        return fail_usage(err, "pid-file: %s is there already, and is not a regular file", path);
    scoped_buf draft = { 0 };
    buf_printf(&draft, "%s.XXXXXX", path);
    scoped_fd fd = mkostemp(draft.ptr, O_CLOEXEC);
    if (fd >= 0 && fchmod(fd, 0644) == 0 && dprintf(fd, "%d\n", pid) > 0 &&
        rename(draft.ptr, path) == 0)
        return true;
    error_set(err, ERROR_FAILED, errno, "pid-file: cannot write %s, or in its folder", path);
    if (fd >= 0)
        unlink(draft.ptr);
    return false;
}

void pidfile_remove(const char *path)
{
    char room[32], digits[INT_TEXT_SIZE];
    scoped_fd fd = open(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
    if (slice_eq(slice_trim(fd_peek(fd, room, sizeof room)), slice_of_int(getpid(), digits)))
        unlink(path);
}
