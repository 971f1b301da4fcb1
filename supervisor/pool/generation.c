#include "supervisor/pool/generation.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_runnable(const char *path, struct error *err)
{
    struct stat about;
    if (stat(path, &about) < 0)
        return fail_errno(err, errno, "cannot run %s", path);
    if (!S_ISREG(about.st_mode))
        return fail(err, "cannot run %s: it is not a file", path);
    if (access(path, X_OK) < 0)
        return fail_errno(err, errno, "cannot run %s (it needs chmod +x)", path);
    return true;
}

static bool search_path(const char *name, struct buf *found, struct error *err)
{
    const char *path = getenv("PATH");
    struct slice rest = path ? slice_of(path) : S("/usr/local/bin:/usr/bin:/bin"), folder;
    while (rest.len) {
        slice_cut(&rest, ':', &folder);
        buf_set(found, folder.len ? folder : S("."));
        buf_printf(found, "/%s", name);
        if (is_runnable(buf_str(found), err))
            return true;
    }
    if (access(name, F_OK) == 0)
        return fail(err, "%s is not on PATH; for the one in this folder write ./%s", name, name);
    return fail(err, "%s is not on PATH; install it, or give its full path", name);
}

/* Following the folder's links keeps a generation on one release behind a "current" link. The
 * program itself may be a link whose place matters, as in a Python virtual environment. */
static char *resolve_program(const char *word, struct error *err)
{
    scoped_buf path = { 0 };
    buf_add_str(&path, word);
    if (!(strchr(word, '/') ? is_runnable(word, err) : search_path(word, &path, err)))
        return NULL;

    char *name = strrchr(path.ptr, '/');
    *name++ = '\0';
    char *folder = realpath(path.ptr[0] ? path.ptr : "/", NULL);
    if (!folder) {
        error_set(err, ERROR_FAILED, errno, "cannot resolve the folder of %s", word);
        return NULL;
    }
    scoped_buf resolved = { 0 };
    buf_printf(&resolved, "%s/%s", folder[1] ? folder : "", name);
    free(folder);
    return take_str(&resolved);
}

static bool is_withheld(const char *entry, const struct settings *settings)
{
    /* Ours, systemd's, and those that each job gets afresh. */
    static const char *const prefixes[] = {
        "BULLPEN_",         "NOTIFY_SOCKET=",  "WATCHDOG_",         "LISTEN_FDS=",
        "LISTEN_PID=",      "LISTEN_FDNAMES=", "INVOCATION_ID=",    "JOURNAL_STREAM=",
        "MAINPID=",         "MANAGERPID=",     "SYSTEMD_EXEC_PID=", "CREDENTIALS_DIRECTORY=",
        "MEMORY_PRESSURE_", "FDSTORE=",        "TMPDIR=",           "TRACEPARENT=",
    };
    struct slice text = slice_of(entry);
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (slice_skip(&text, prefixes[i]))
            return true;
    }
    return settings->redis.from_redis_url && slice_skip(&text, "REDIS_URL=");
}

struct generation *generation_new(struct settings *settings, enum isolation isolation,
                                  struct error *err)
{
    char *program = resolve_program(settings->command.word[0], err);
    if (!program) {
        err->kind = ERROR_USAGE;
        return NULL;
    }
    struct generation *g = mem_new(1, sizeof *g);
    *g = (struct generation){ settings_hold(settings), isolation, program, .holders = 1 };
    for (char **entry = environ; *entry; entry++) {
        if (!is_withheld(*entry, settings))
            strings_add(&g->env, slice_of(*entry));
    }
    return g;
}

struct generation *generation_hold(struct generation *g)
{
    g->holders++;
    return g;
}

void generation_release(struct generation *g)
{
    if (!g || --g->holders)
        return;
    settings_release(g->settings);
    free(g->program);
    buf_fini(&g->env.bytes);
    free(g);
}
