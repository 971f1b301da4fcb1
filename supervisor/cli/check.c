#include "base/text.h"
#include "sandbox/launch.h"
#include "supervisor/cli/check_host.h"
#include "supervisor/cli/command.h"
#include "supervisor/queue/format.h"

#include <inttypes.h>

enum { FLAG_JSON };

static void check_queue(struct checklist *r, const struct admin *admin)
{
    const struct format_ops *format = format_of(admin->settings);
    struct census census;
    struct error err;
    if (!format->vet_name(admin->queue, &err) || !format->admin.count(admin, &census, &err)) {
        checklist_fail(r, "queue", &err);
        return;
    }
    scoped_buf detail = { 0 };
    buf_printf(&detail, "%s: %" PRId64 " ready%s", admin->queue,
               census.jobs[STATE_WAITING] + census.jobs[STATE_PRIORITIZED],
               census.paused ? ", but it is paused" : "");
    checklist_add(r, "queue", census.paused ? GRADE_WARNING : GRADE_OK, buf_str(&detail));
}

static void check_redis(struct checklist *r, struct settings *settings)
{
    struct error err;
    struct client *client = client_open(settings, &err);
    if (!client) {
        checklist_fail(r, "redis", &err);
        return;
    }
    checklist_add(r, "redis", GRADE_OK, settings->redis.shown);
    for (char **name = settings->queues.names.word; *name; name++)
        check_queue(r, &(struct admin){ client, settings, *name });
    client_close(client);
}

static bool check(struct invocation *in, struct error *err)
{
    if (!launch_prepare(err))
        return false;
    struct checklist r = { .out = &in->output, .json = in->flag[FLAG_JSON] != NULL };
    buf_add_str(r.out, r.json ? "{\"checks\":[" : "");
    for (size_t i = 0; i < in->config.pool_count; i++) {
        r.pool = in->config.pools[i]->name;
        if (!r.json) {
            buf_add_str(r.out, "pool ");
            text_add_printable(r.out, slice_of(r.pool));
            buf_add_char(r.out, '\n');
        }
        checklist_add(&r, "settings", GRADE_OK, "valid");
        check_host(&r, &in->config, in->config.pools[i]);
        check_redis(&r, in->config.pools[i]);
    }
    if (r.json)
        buf_printf(r.out, "],\"ok\":%s}\n", r.failed ? "false" : "true");
    *err = r.first_failure;
    return !r.failed;
}

const struct command check_command = {
    .name = "check",
    .summary = "Check the settings, the command, this host and Redis, and claim no job",
    .usage = "  bullpen check [--json] ARGUMENTS-OF-RUN...\n",
    .examples = "  bullpen check reports --timeout 10m -- ./report.sh\n"
                "  bullpen check --config /etc/bullpen/app.conf\n",
    .flags =
        (const struct flag[]){ [FLAG_JSON] = { "json", NULL, "Print one JSON object." }, { 0 } },
    .describes_pools = true,
    .run = check,
};
