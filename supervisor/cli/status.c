#include "base/log.h"
#include "base/text.h"
#include "supervisor/cli/command.h"
#include "supervisor/queue/fleet/roster.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { FLAG_JSON };
enum { HOST_WIDTH = 24 };

static const char *const state_names[STATE_COUNT] = {
    [STATE_WAITING] = "waiting", [STATE_PRIORITIZED] = "prioritized",
    [STATE_DELAYED] = "delayed", [STATE_WAITING_CHILDREN] = "waiting-children",
    [STATE_ACTIVE] = "active",   [STATE_COMPLETED] = "completed",
    [STATE_FAILED] = "failed",
};

struct survey {
    const struct config *config;
    bool json;
    struct words queues; /* they belong to the default settings */
    int name_width;
    struct admin admin; /* its connection is kept while the settings stay the same */
    struct buf *out;
    struct buf supervisors; /* of one queue in JSON; of all in text */
    bool warned;
};

static bool connect_for(struct survey *s, struct settings *settings, struct error *err)
{
    if (s->admin.settings != settings) {
        client_close(s->admin.client);
        s->admin = (struct admin){ client_open(settings, err), settings, NULL };
    }
    return s->admin.client != NULL;
}

static void note_queue(void *context, struct slice name)
{
    struct survey *s = context;
    settings_add_word(s->config->defaults, &s->queues, name);
}

static int by_name(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

/* Those that were named; else those of the config file; else all that Redis has. */
static bool list_queues(struct survey *s, char **named, struct error *err)
{
    for (; *named; named++)
        note_queue(s, slice_of(*named));
    if (s->queues.count)
        return true;
    for (size_t i = 0; i < s->config->pool_count; i++) {
        for (char **name = s->config->pools[i]->queues.names.word; *name; name++)
            note_queue(s, slice_of(*name));
    }
    struct settings *defaults = s->config->defaults;
    if (s->queues.count == 0 &&
        (!connect_for(s, defaults, err) ||
         !format_of(defaults)->admin.each_queue(&s->admin, note_queue, s, err)))
        return false;
    if (s->queues.count)
        qsort(s->queues.word, s->queues.count, sizeof *s->queues.word, by_name);
    return true;
}

/* Pads by characters, not bytes. */
static void add_name(struct buf *out, const char *name, int width)
{
    size_t start = out->len;
    text_add_printable(out, slice_of(name));
    for (size_t i = start; i < out->len; i++)
        width -= (out->ptr[i] & 0xC0) != 0x80;
    buf_printf(out, "%*s", width > 0 ? width : 0, "");
}

static void add_peer_object(struct buf *out, const struct peer *p)
{
    buf_printf(out, "%s{\"pid\":%" PRId64 ",\"host\":", out->len ? "," : "", p->pid);
    text_add_json(out, slice_of(p->host));
    if (p->id) {
        buf_add(out, S(",\"version\":"));
        text_add_json(out, slice_of(p->version));
        buf_printf(out, ",\"generation\":%" PRId64 ",\"state\":", p->generation);
        text_add_json(out, slice_of(p->state));
        buf_printf(out, ",\"jobs\":%" PRId64, p->jobs);
    }
    buf_add_char(out, '}');
}

static void add_peer_row(struct survey *s, const struct peer *p)
{
    struct buf *out = &s->supervisors;
    add_name(out, s->admin.queue, s->name_width);
    buf_printf(out, "  %9" PRId64 "  ", p->pid);
    add_name(out, p->host, HOST_WIDTH);
    buf_add(out, S("  "));
    if (p->id) {
        add_name(out, p->version, 9);
        add_name(out, p->state, 11);
        buf_printf(out, "%10" PRId64 "  %7" PRId64, p->generation, p->jobs);
    }
    buf_add_str(out, p->id ? "\n" : "(no heartbeat)\n");
}

/* Either source may be forbidden, and then the other must do. */
static bool add_supervisors(struct survey *s, struct error *err)
{
    scoped_roster roster = { 0 };
    bool has_heartbeats = roster_read(&roster, &s->admin, err);
    if (!has_heartbeats && err->kind != ERROR_REFUSED)
        return false;
    bool has_clients = roster_add_silent(&roster, &s->admin, err);
    if (!has_clients && err->kind != ERROR_REFUSED)
        return false;
    if (!has_heartbeats && !has_clients && !s->warned) {
        log_warn("cannot list the supervisors: %s", err->text);
        s->warned = true;
    }
    for (size_t i = 0; i < roster.count; i++) {
        if (s->json)
            add_peer_object(&s->supervisors, &roster.peers[i]);
        else
            add_peer_row(s, &roster.peers[i]);
    }
    return true;
}

static int width_of(size_t state)
{
    int width = (int)strlen(state_names[state]);
    return width < 7 ? 7 : width;
}

static void add_heading(struct survey *s)
{
    add_name(s->out, "QUEUE", s->name_width);
    for (size_t state = 0; state < STATE_COUNT; state++) {
        size_t start = s->out->len;
        buf_printf(s->out, "  %*s", width_of(state), state_names[state]);
        for (size_t i = start; i < s->out->len; i++)
            s->out->ptr[i] = (char)toupper((unsigned char)s->out->ptr[i]);
    }
    buf_add_char(s->out, '\n');
}

static void add_row(struct survey *s, const struct census *census)
{
    add_name(s->out, s->admin.queue, s->name_width);
    for (size_t state = 0; state < STATE_COUNT; state++)
        buf_printf(s->out, "  %*" PRId64, width_of(state), census->jobs[state]);
    buf_add_str(s->out, census->paused ? "  paused\n" : "\n");
}

static void add_object(struct survey *s, const struct census *census, bool first)
{
    buf_add_str(s->out, first ? "{\"name\":" : ",{\"name\":");
    text_add_json(s->out, slice_of(s->admin.queue));
    buf_printf(s->out, ",\"paused\":%s,\"counts\":", census->paused ? "true" : "false");
    for (size_t state = 0; state < STATE_COUNT; state++)
        buf_printf(s->out, "%c\"%s\":%" PRId64, state ? ',' : '{', state_names[state],
                   census->jobs[state]);
    buf_printf(s->out, "},\"supervisors\":[%s]}", buf_str(&s->supervisors));
    buf_clear(&s->supervisors);
}

static bool survey_queue(struct survey *s, const char *queue, bool first, struct error *err)
{
    struct settings *settings = config_for_queue(s->config, queue);
    const struct format_ops *format = format_of(settings);
    if (!format_vet(settings, queue, err) || !connect_for(s, settings, err))
        return false;
    s->admin.queue = queue;
    struct census census;
    if (!format->admin.count(&s->admin, &census, err) || !add_supervisors(s, err))
        return false;
    if (s->json)
        add_object(s, &census, first);
    else
        add_row(s, &census);
    return true;
}

static bool survey_all(struct survey *s, struct error *err)
{
    char **name = s->queues.word;
    s->name_width = (int)strlen("QUEUE");
    for (size_t i = 0; i < s->queues.count; i++) {
        if (strlen(name[i]) > (size_t)s->name_width && strlen(name[i]) < 100)
            s->name_width = (int)strlen(name[i]);
    }
    if (s->json)
        buf_add_str(s->out, "{\"queues\":[");
    else
        add_heading(s);
    for (size_t i = 0; i < s->queues.count; i++) {
        if ((i == 0 || strcmp(name[i], name[i - 1]) != 0) && !survey_queue(s, name[i], i == 0, err))
            return false;
    }
    if (s->json) {
        buf_add_str(s->out, "]}\n");
    } else if (s->supervisors.len) {
        buf_add_char(s->out, '\n');
        add_name(s->out, "QUEUE", s->name_width);
        buf_printf(s->out, "  %9s  %-*s  VERSION  STATE      GENERATION  RUNNING\n%s", "PID",
                   HOST_WIDTH, "HOST", buf_str(&s->supervisors));
    } else {
        buf_add_str(s->out, s->warned ? "" : "\nNo supervisor is connected.\n");
    }
    return true;
}

static bool status(struct invocation *in, struct error *err)
{
    struct survey s = { &in->config, in->flag[FLAG_JSON] != NULL, .out = &in->output };
    bool succeeded = list_queues(&s, in->operands, err) && survey_all(&s, err);
    if (!succeeded)
        buf_clear(&in->output);
    client_close(s.admin.client);
    buf_fini(&s.supervisors);
    return succeeded;
}

const struct command status_command = {
    .name = "status",
    .summary = "Show how many jobs are in each state, and the live supervisors",
    .usage = "  bullpen status [--json] [OPTION...] [QUEUE...]\n",
    .examples = "  bullpen status\n"
                "  bullpen status reports mail --json\n",
    .flags =
        (const struct flag[]){ [FLAG_JSON] = { "json", NULL, "Print one JSON object." }, { 0 } },
    .takes = OPTION_CLIENT,
    .run = status,
};
