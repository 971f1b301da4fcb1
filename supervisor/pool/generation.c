#include "supervisor/pool/generation.h"

#include "base/install.h"
#include "supervisor/pool/account.h"
#include "supervisor/pool/environment.h"
#include "supervisor/pool/handler.h"
#include "supervisor/pool/program.h"

#include <libgen.h>
#include <stdlib.h>
#include <string.h>

#define RUNNERS "share/bullpen/runners/"

static const struct {
    const char *interpreter, *file;
} runners[] = {
    [RUNNER_NODE] = { "node", RUNNERS "node/main.cjs" },
    [RUNNER_PYTHON] = { "python3", RUNNERS "python/main.py" },
    [RUNNER_RUBY] = { "ruby", RUNNERS "ruby/main.rb" },
    [RUNNER_C] = { NULL, "libexec/bullpen/bullpen-c-runner" },
};

/* The job's PATH, with the folders that it can see first: what lies elsewhere seldom runs alone. */
static void add_search_path(const struct generation *g, struct buf *out)
{
    const char *path = environment_get(&g->env, "PATH");
    path = path ? path : "/usr/local/bin:/usr/bin:/bin";
    scoped_buf folder = { 0 };
    for (struct slice rest = slice_of(path), each; rest.len;) {
        slice_cut(&rest, ':', &each);
        buf_set(&folder, each);
        if (profile_shows(&g->profile, buf_str(&folder)))
            buf_printf(out, "%s:", buf_str(&folder));
    }
    buf_add_str(out, path);
}

static bool set_program(struct generation *g, const char *word, struct error *err)
{
    scoped_buf search_path = { 0 };
    scoped_buf path = { 0 };
    add_search_path(g, &search_path);
    if (!program_find(word, buf_str(&search_path), &path, err))
        return false;
    g->program = take_str(&path);
    strings_add(&g->lead, slice_of(strchr(word, '/') ? g->program : word));
    profile_allow(&g->profile, RULE_READ, g->program);
    if (program_looks_sound(g->program, buf_str(&search_path), &g->flaw))
        g->flaw = (struct error){ 0 };
    return true;
}

/* [INTERPRETER...] RUNNER PRELOAD HANDLER, where PRELOAD may be empty. */
static bool set_runner(struct generation *g, struct error *err)
{
    const struct settings *s = g->settings;
    const struct words *words = &s->interpreter;
    const char *interpreter = words->count ? words->word[0] : runners[s->runner].interpreter;
    scoped_buf runner = { 0 };
    scoped_buf preload = { 0 };
    scoped_buf handler = { 0 };
    if (!install_find(runners[s->runner].file, &runner, err) ||
        !set_program(g, interpreter ? interpreter : buf_str(&runner), err) ||
        (s->preload && !program_pin(s->preload, &preload, err)) ||
        !handler_find(s, &g->profile, &handler, err))
        return false;

    for (size_t i = 1; i < words->count; i++)
        strings_add(&g->lead, slice_of(words->word[i]));
    if (interpreter)
        strings_add(&g->lead, buf_slice(&runner));
    strings_add(&g->lead, buf_slice(&preload));
    strings_add(&g->lead, buf_slice(&handler));
    g->handler = take_str(&handler);
    if (s->preload)
        profile_allow(&g->profile, RULE_READ, buf_str(&preload));
    profile_allow(&g->profile, RULE_READ, dirname(runner.ptr));
    return true;
}

static bool resolve(struct generation *g, struct error *err)
{
    const struct settings *s = g->settings;
    struct strings account = { 0 };
    bool resolved =
        account_find(s, &g->profile.policy.terms.identity, &account, err) &&
        environment_build(s, &account, &g->env, err) && profile_build(&g->profile, s, err) &&
        (s->runner == RUNNER_NONE ? set_program(g, s->command.word[0], err) : set_runner(g, err));
    buf_fini(&account.bytes);
    return resolved;
}

struct generation *generation_new(struct settings *settings, struct error *err)
{
    struct generation *g = mem_new(1, sizeof *g);
    g->settings = settings_hold(settings);
    g->holders = 1;
    if (resolve(g, err))
        return g;
    err->kind = ERROR_USAGE;
    generation_release(g);
    return NULL;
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
    profile_fini(&g->profile);
    free(g->program);
    free(g->handler);
    buf_fini(&g->lead.bytes);
    buf_fini(&g->env.bytes);
    free(g);
}
