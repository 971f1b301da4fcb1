#include "sandbox/warden/scratch.h"

#include "base/fd.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *home_path;
static int home = -1;

/* A job can nest folders deeper than any stack or descriptor limit. So removal never descends:
 * it moves each inner folder up into the home, under the next number, to be emptied in turn. A
 * mount point cannot be moved, so no other file system is ever entered. */
static unsigned long hoisted, emptied;

static const _Atomic bool *interruption;
static unsigned long entries_seen;

static bool must_break_off(void)
{
    return interruption && *interruption && entries_seen > 1000;
}

struct name {
    char text[32];
};

static struct name hoisted_name(unsigned long number)
{
    struct name name;
    snprintf(name.text, sizeof name.text, "remains.%lu", number);
    return name;
}

static void each_entry(const char *folder, void (*visit)(int at, const char *name))
{
    scoped_fd fd = openat(home, folder, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *listing = fd < 0 ? NULL : fdopendir(fd);
    if (!listing)
        return;
    int at = take_fd(&fd);
    for (struct dirent *entry; !must_break_off() && (entry = readdir(listing)); entries_seen++) {
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            visit(at, entry->d_name);
    }
    closedir(listing);
}

static void remove_or_hoist(int at, const char *name)
{
    if (unlinkat(at, name, 0) == 0 || errno != EISDIR)
        return;
    if (fchmodat(at, name, S_IRWXU, 0) == 0)
        renameat(at, name, home, hoisted_name(hoisted++).text);
}

static void remove_whole(int at, const char *name)
{
    remove_or_hoist(at, name);
    while (emptied < hoisted && !must_break_off()) {
        struct name next = hoisted_name(emptied++);
        each_entry(next.text, remove_or_hoist);
        unlinkat(home, next.text, AT_REMOVEDIR);
    }
}

static void empty_home(void)
{
    fchmod(home, S_IRWXU);
    each_entry(".", remove_whole);
}

bool scratch_open(const char *path)
{
    home_path = path;
    fd_close(&home);
    if (mkdir(path, S_IRWXU) < 0 && errno != EEXIST)
        return false;
    scoped_fd fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat about;
    if (fd < 0 || fstat(fd, &about) < 0)
        return false;
    if (about.st_uid != geteuid()) {
        errno = EPERM;
        return false;
    }
    home = take_fd(&fd);
    flock(home, LOCK_SH | LOCK_NB); /* systemd-tmpfiles spares a locked folder */
    empty_home();
    return true;
}

bool scratch_make(const char *name)
{
    /* A job, or a cleaner of /tmp, may have spoiled the home. */
    return mkdirat(home, name, S_IRWXU) == 0 ||
           (scratch_open(home_path) && mkdirat(home, name, S_IRWXU) == 0);
}

void scratch_remove(const char *name, const _Atomic bool *hurry)
{
    if (unlinkat(home, name, AT_REMOVEDIR) == 0)
        return;
    interruption = hurry;
    entries_seen = 0;
    empty_home();
    interruption = NULL;
}

void scratch_close(void)
{
    if (home < 0)
        return;
    empty_home();
    rmdir(home_path);
}
