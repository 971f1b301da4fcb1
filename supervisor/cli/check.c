#include "base/text.h"
#include "supervisor/cli/command.h"
#include "supervisor/queue/format.h"
#include "supervisor/service/prepare.h"

#include <inttypes.h>

enum { FLAG_JSON };
enum grade { GRADE_OK, GRADE_WARNING, GRADE_FAILED };

struct checklist {
    struct buf *out;
    bool json;
    const char *pool;
    size_t findings;
    bool failed;
    struct error first_failure;
};

static void add_finding(struct checklist *r, const char *topic, enum grade grade,
                        const char *detail)
{
    static const char *const grades[] = { "ok", "warning", "failed" };
    if (r->json) {
        buf_printf(r->out, "%s{\"pool\":", r->findings ? "," : "");
        text_add_json(r->out, slice_of(r->pool));
        buf_printf(r->out, ",\"check\":\"%s\",\"status\":\"%s\",\"detail\":", topic, grades[grade]);
        text_add_json(r->out, slice_of(detail));
        buf_add_char(r->out, '}');
    } else {
        buf_printf(r->out, "  %-8s %-8s ", grades[grade], topic);
        text_add_printable(r->out, slice_of(detail));
        buf_add_char(r->out, '\n');
    }
    r->findings++;
}

static void add_failure(struct checklist *r, const char *topic, const struct error *why)
{
    add_finding(r, topic, GRADE_FAILED, why->text);
    if (!r->failed)
        r->first_failure = *why;
    r->failed = true;
}

static void check_host(struct checklist *r, struct settings *settings)
{
    struct error shortfall, err;
    struct generation *g = prepare_generation(settings, &shortfall, &err);
    if (!g) {
        add_failure(r, err.kind == ERROR_USAGE ? "command" : "warden", &err);
        return;
    }
    add_finding(r, "command", GRADE_OK, generation_shown(g));
    if (shortfall.text[0]) {
        error_prefix(&shortfall, "a subreaper, as there is no PID namespace");
        add_finding(r, "warden", GRADE_WARNING, shortfall.text);
    } else {
        add_finding(r, "warden", GRADE_OK,
                    g->isolation == ISOLATION_NAMESPACE ? "a PID namespace for each slot"
                                                        : "a subreaper (sandbox = off)");
    }
    generation_release(g);
}

static void check_queue(struct checklist *r, const struct admin *admin)
{
    const struct format_ops *format = format_of(admin->settings);
    struct census census;
    struct error err;
    if (!format->vet_name(admin->queue, &err) || !format->admin.count(admin, &census, &err)) {
        add_failure(r, "queue", &err);
        return;
    }
    scoped_buf detail = { 0 };
    buf_printf(&detail, "%s: %" PRId64 " ready%s", admin->queue,
               census.jobs[STATE_WAITING] + census.jobs[STATE_PRIORITIZED],
               census.paused ? ", but it is paused" : "");
    add_finding(r, "queue", census.paused ? GRADE_WARNING : GRADE_OK, buf_str(&detail));
}

static void check_redis(struct checklist *r, struct settings *settings)
{
    struct error err;
    struct client *client = client_open(settings, &err);
    if (!client) {
        add_failure(r, "redis", &err);
        return;
    }
    add_finding(r, "redis", GRADE_OK, settings->redis.shown);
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
        add_finding(&r, "settings", GRADE_OK, "valid");
        check_host(&r, in->config.pools[i]);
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
