#include "supervisor/pool/generation.h"

#include "base/install.h"
#include "supervisor/pool/program.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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

static bool set_program(struct generation *g, const char *word, struct error *err)
{
    scoped_buf path = { 0 };
    if (!program_find(word, &path, err))
        return false;
    g->program = take_str(&path);
    strings_add(&g->lead, slice_of(strchr(word, '/') ? g->program : word));
    return true;
}

/* INTERPRETER... RUNNER PRELOAD HANDLER, where PRELOAD may be empty. */
static bool set_runner(struct generation *g, struct error *err)
{
    const struct settings *s = g->settings;
    const struct words *interpreter = &s->interpreter;
    scoped_buf runner = { 0 };
    scoped_buf preload = { 0 };
    scoped_buf given = { 0 };
    scoped_buf handler = { 0 };
    if (s->command_folder && !strchr(s->command.word[0], '/'))
        buf_printf(&given, "%s/", s->command_folder);
    buf_add_str(&given, s->command.word[0]);
    if (!set_program(g, interpreter->count ? interpreter->word[0] : "node", err) ||
        !install_find("share/bullpen/runners/node/main.cjs", &runner, err) ||
        (s->preload && !program_pin(s->preload, &preload, err)) ||
        !program_pin(buf_str(&given), &handler, err))
        return false;

    for (size_t i = 1; i < interpreter->count; i++)
        strings_add(&g->lead, slice_of(interpreter->word[i]));
    strings_add(&g->lead, buf_slice(&runner));
    strings_add(&g->lead, buf_slice(&preload));
    strings_add(&g->lead, buf_slice(&handler));
    g->handler = take_str(&handler);
    return true;
}

struct generation *generation_new(struct settings *settings, enum isolation isolation,
                                  struct error *err)
{
    struct generation *g = mem_new(1, sizeof *g);
    *g = (struct generation){ settings_hold(settings), isolation, .holders = 1 };
    if (!(settings->runner == RUNNER_NONE ? set_program(g, settings->command.word[0], err)
                                          : set_runner(g, err))) {
        err->kind = ERROR_USAGE;
        generation_release(g);
        return NULL;
    }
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
    free(g->handler);
    buf_fini(&g->lead.bytes);
    buf_fini(&g->env.bytes);
    free(g);
}
