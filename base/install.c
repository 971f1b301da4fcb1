#include "base/install.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <unistd.h>

bool install_find(const char *relative, struct buf *path, struct error *err)
{
    char self[PATH_MAX];
    ssize_t len = readlink("/proc/self/exe", self, sizeof self - 1);
    if (len < 0)
        return fail_errno(err, errno, "bullpen needs /proc mounted: cannot read /proc/self/exe");
    self[len] = '\0';

    buf_clear(path);
    buf_printf(path, "%s/%s", dirname(dirname(self)), relative);
    if (access(buf_str(path), F_OK) < 0)
        return fail_errno(err, errno, "the install is incomplete (run \"cmake --install\"): %s",
                          buf_str(path));
    return true;
}
