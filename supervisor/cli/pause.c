/* pause and resume. */
#include "base/text.h"
#include "supervisor/cli/target.h"
#include "supervisor/queue/format.h"

#include <inttypes.h>

enum { FLAG_JSON, FLAG_COUNT };

static const struct flag flags[FLAG_COUNT + 1] = {
    [FLAG_JSON] = { "json", NULL, "Print one JSON object." },
};

static bool set_paused(struct invocation *in, bool paused, struct error *err)
{
    if (in->operand_count != 1)
        return fail_usage(err, "expected one queue: bullpen %s QUEUE", paused ? "pause" : "resume");
    scoped_target admin = { 0 };
    struct census census;
    if (!target_open(&admin, in, err) || !admin_pause(&admin, paused, err) ||
        !format_of(admin.settings)->admin.count(&admin, &census, err))
        return false;

    int64_t waiting = census.jobs[STATE_WAITING] + census.jobs[STATE_PRIORITIZED];
    if (in->flag[FLAG_JSON]) {
        buf_printf(&in->output, "{\"paused\":%s,\"waiting\":%" PRId64 ",\"active\":%" PRId64 "}\n",
                   paused ? "true" : "false", waiting, census.jobs[STATE_ACTIVE]);
        return true;
    }
    buf_add_str(&in->output, paused ? "paused " : "resumed ");
    text_add_printable(&in->output, slice_of(admin.queue));
    buf_printf(&in->output, ": %" PRId64 " waiting, %" PRId64 " active\n", waiting,
               census.jobs[STATE_ACTIVE]);
    return true;
}

static bool pause_queue(struct invocation *in, struct error *err)
{
    return set_paused(in, true, err);
}

static bool resume_queue(struct invocation *in, struct error *err)
{
    return set_paused(in, false, err);
}

const struct command pause_command = {
    .name = "pause",
    .summary = "Keep every worker from starting a queue's jobs",
    .usage = "  bullpen pause QUEUE [OPTION...]\n",
    .examples = "  bullpen pause reports\n",
    .flags = flags,
    .takes = OPTION_CLIENT,
    .run = pause_queue,
};

const struct command resume_command = {
    .name = "resume",
    .summary = "End a queue's pause",
    .usage = "  bullpen resume QUEUE [OPTION...]\n",
    .examples = "  bullpen resume reports\n",
    .flags = flags,
    .takes = OPTION_CLIENT,
    .run = resume_queue,
};
