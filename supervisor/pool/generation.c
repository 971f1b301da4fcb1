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
    [RUNNER_SIDEKIQ] = { "ruby", RUNNERS "sidekiq/main.rb" },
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

static bool find_program(struct generation *g, const char *word, char **program,
                         struct strings *lead, struct error *err)
{
    scoped_buf search_path = { 0 };
    scoped_buf path = { 0 };
    add_search_path(g, &search_path);
    if (!program_find(word, buf_str(&search_path), &path, err))
        return false;
    *program = take_str(&path);
    strings_add(lead, slice_of(strchr(word, '/') ? *program : word));
    profile_allow(&g->profile, RULE_READ, *program);
    if (!g->flaw.text[0] && program_looks_sound(*program, buf_str(&search_path), &g->flaw))
        g->flaw = (struct error){ 0 };
    return true;
}

static bool set_program(struct generation *g, const char *word, struct error *err)
{
    return find_program(g, word, &g->program, &g->lead, err);
}

static bool set_routes(struct generation *g, struct error *err)
{
    const struct settings *pool = g->settings;
    g->routes = mem_new(pool->route_count, sizeof *g->routes);
    for (size_t i = 0; i < pool->route_count; i++) {
        const struct settings *s = pool->routes[i];
        if (s->command.word == pool->command.word)
            continue;
        struct route *route = &g->routes[g->route_count++];
        route->settings = s;
        if (!find_program(g, s->command.word[0], &route->program, &route->lead, err))
            return fail_while(err, "[job %s/%s]", pool->name, s->name);
    }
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
    if (s->runner == RUNNER_SIDEKIQ) /* which builds on the ruby runner beside it */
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
    return resolved && set_routes(g, err);
}

static struct generation *new_blank(struct settings *settings)
{
    struct generation *g = mem_new(1, sizeof *g);
    g->settings = settings_hold(settings);
    g->holders = 1;
    return g;
}

static bool set_hook(struct generation *g, struct error *err)
{
    g->hook = new_blank(g->settings->hook);
    if (!resolve(g->hook, err))
        return fail_while(err, "on-failure");
    if (!g->flaw.text[0] && g->hook->flaw.text[0])
        error_set(&g->flaw, ERROR_FAILED, 0, "on-failure: %s", g->hook->flaw.text);
    return true;
}

struct generation *generation_new(struct settings *settings, struct error *err)
{
    struct generation *g = new_blank(settings);
    if (resolve(g, err) && (!settings->hook || set_hook(g, err)))
        return g;
    err->kind = ERROR_USAGE;
    generation_release(g);
    return NULL;
}

const struct route *generation_route(const struct generation *g, const struct settings *of_job)
{
    for (size_t i = 0; i < g->route_count; i++) {
        if (g->routes[i].settings == of_job)
            return &g->routes[i];
    }
    return NULL;
}

struct generation *generation_hold(struct generation *g)
{
    g->holders++;
    return g;
}

static void destroy(struct generation *g)
{
    for (size_t i = 0; i < g->route_count; i++) {
        free(g->routes[i].program);
        buf_fini(&g->routes[i].lead.bytes);
    }
    free(g->routes);
    settings_release(g->settings);
    profile_fini(&g->profile);
    free(g->program);
    free(g->handler);
    buf_fini(&g->lead.bytes);
    buf_fini(&g->env.bytes);
    free(g);
}

void generation_release(struct generation *g)
{
    if (!g || --g->holders)
        return;
    if (g->hook && --g->hook->holders == 0)
        destroy(g->hook);
    destroy(g);
}
