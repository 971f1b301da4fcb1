#include "supervisor/pool/environment.h"

#include "config/envfile.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool starts_with_any(const char *entry, const char *const *prefixes)
{
    for (; *prefixes; prefixes++) {
        if (strncmp(entry, *prefixes, strlen(*prefixes)) == 0)
            return true;
    }
    return false;
}

/* Ours, systemd's, and those that each job gets afresh. */
static bool is_private(const char *entry)
{
    static const char *const prefixes[] = {
        "BULLPEN_",
        "NOTIFY_SOCKET=",
        "WATCHDOG_",
        "LISTEN_FDS=",
        "LISTEN_PID=",
        "LISTEN_FDNAMES=",
        "INVOCATION_ID=",
        "JOURNAL_STREAM=",
        "MAINPID=",
        "MANAGERPID=",
        "SYSTEMD_EXEC_PID=",
        "CREDENTIALS_DIRECTORY=",
        "MEMORY_PRESSURE_",
        "FDSTORE=",
        "TMPDIR=",
        "TRACEPARENT=",
        NULL,
    };
    return starts_with_any(entry, prefixes);
}

static bool is_inherited(const char *entry, const struct settings *s)
{
    static const char *const harmless[] = { "PATH=", "LANG=", "LANGUAGE=", "LC_", "TZ=", NULL };
    struct slice text = slice_of(entry);
    if (s->sandbox == SANDBOX_STRICT)
        return starts_with_any(entry, harmless);
    /* Sidekiq's jobs add others through the application's own connection. */
    bool is_secret = s->redis.from_redis_url && s->runner != RUNNER_SIDEKIQ;
    return !is_private(entry) && !(is_secret && slice_skip(&text, "REDIS_URL=")) &&
           !(s->chdir && slice_skip(&text, "PWD="));
}

static void add_pair(void *list, struct slice name, struct slice value)
{
    struct strings *all = list;
    buf_add(&all->bytes, name);
    buf_add_char(&all->bytes, '=');
    strings_add(all, value);
}

static bool add_named(const char *setting, struct strings *all, struct error *err)
{
    if (strchr(setting, '=')) {
        strings_add(all, slice_of(setting));
        return true;
    }
    scoped_buf entry = { 0 };
    buf_printf(&entry, "%s=", setting);
    if (is_private(buf_str(&entry)))
        return fail_usage(err,
                          "env cannot pass on %s, which is the supervisor's own: write %s=VALUE",
                          setting, setting);
    const char *value = getenv(setting);
    if (value)
        strings_add_variable(all, setting, slice_of(value));
    return true;
}

static bool allows_port(const struct ports *ports, uint16_t number)
{
    for (size_t i = 0; i < ports->count; i++) {
        if (ports->number[i] == number)
            return true;
    }
    return false;
}

static bool gather(const struct settings *s, const struct strings *account, struct strings *all,
                   struct error *err)
{
    enum { DNS_PORT = 53 };
    for (char **entry = environ; *entry; entry++) {
        if (is_inherited(*entry, s))
            strings_add(all, slice_of(*entry));
    }
    if (s->sandbox != SANDBOX_STRICT)
        strings_add_all(all, account);
    else if (!s->allow_net.all && allows_port(&s->allow_net, DNS_PORT))
        strings_add(all, S("RES_OPTIONS=use-vc")); /* look names up over TCP, as there is no UDP */

    for (size_t i = 0; i < s->env_files.count; i++) {
        if (!envfile_read(s->env_files.word[i], add_pair, all, err))
            return false;
    }
    for (size_t i = 0; i < s->env.count; i++) {
        if (!add_named(s->env.word[i], all, err))
            return false;
    }
    return true;
}

static int compare_names(const void *a, const void *b)
{
    size_t a_len = strcspn(a, "="), b_len = strcspn(b, "=");
    return a_len == b_len ? memcmp(a, b, a_len) : a_len < b_len ? -1 : 1;
}

static void keep_entry(void *entry)
{
    (void)entry;
}

/* Programs disagree on which of two variables with one name counts. */
static void add_last_of_each(struct strings *env, const struct strings *all)
{
    void *latest = NULL;
    struct slice rest, entry;
    for (rest = buf_slice(&all->bytes); slice_cut(&rest, '\0', &entry);) {
        const char **node = tsearch(entry.ptr, &latest, compare_names);
        if (!node)
            abort();
        *node = entry.ptr;
    }
    for (rest = buf_slice(&all->bytes); slice_cut(&rest, '\0', &entry);) {
        if (*(const char **)tfind(entry.ptr, &latest, compare_names) == entry.ptr)
            strings_add(env, entry);
    }
    tdestroy(latest, keep_entry);
}

static bool fits_exec(const struct strings *env, struct error *err)
{
    enum { ENTRY_MAX = 128 * 1024 - 1 };
    for (struct slice rest = buf_slice(&env->bytes), entry; slice_cut(&rest, '\0', &entry);) {
        if (entry.len > ENTRY_MAX)
            return fail_usage(err, "the variable %.*s is over 128K: give jobs a file instead",
                              (int)strcspn(entry.ptr, "="), entry.ptr);
    }
    return env->bytes.len + env->count * sizeof(char *) < (size_t)sysconf(_SC_ARG_MAX) ||
           fail_usage(err, "the variables are too large to start a program with");
}

bool environment_build(const struct settings *s, const struct strings *account, struct strings *env,
                       struct error *err)
{
    struct strings all = { 0 };
    bool gathered = gather(s, account, &all, err);
    add_last_of_each(env, &all);
    buf_fini(&all.bytes);
    return gathered && fits_exec(env, err);
}

const char *environment_get(const struct strings *env, const char *name)
{
    for (struct slice rest = buf_slice(&env->bytes), entry; slice_cut(&rest, '\0', &entry);) {
        if (slice_skip(&entry, name) && slice_skip(&entry, "="))
            return entry.ptr;
    }
    return NULL;
}
