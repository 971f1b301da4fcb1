/* What `status` shows. */
#include "supervisor/queue/bullmq/format.h"
#include "supervisor/queue/worker/name.h"

bool bullmq_count(const struct admin *a, struct census *census, struct error *err)
{
    scoped_buf base = { 0 };
    bullmq_add_base(&base, a->settings, a->queue);
    scoped_reply reply =
        client_eval(a->client, &bullmq_count_script, buf_slice(&base), &(struct request){ 0 }, err);
    if (!reply)
        return false;
    for (size_t state = 0; state < STATE_COUNT; state++)
        census->jobs[state] = reply_int(reply_at(reply, state));
    census->paused = reply_int(reply_at(reply, STATE_COUNT));
    return true;
}

/* Matches "meta" and FLEET_RECORDS, and few other keys: a queue may have workers and no job yet. */
static void add_pattern(struct buf *out, const char *prefix)
{
    for (; *prefix; prefix++) {
        buf_add_str(out, slice_has(S("*?[]\\"), *prefix) ? "\\" : "");
        buf_add_char(out, *prefix);
    }
    buf_add(out, S(":*:[ms][eu][tp][ae]*"));
}

static bool each_queue_of_node(const struct admin *a,
                               void (*visit)(void *context, struct slice name), void *context,
                               struct error *err)
{
    const char *prefix = bullmq_prefix(a->settings);
    scoped_buf pattern = { 0 };
    scoped_buf cursor = { 0 };
    add_pattern(&pattern, prefix);
    buf_set(&cursor, S("0"));
    do {
        scoped_request command = { 0 };
        request_add_str(&command, "SCAN");
        request_add(&command, buf_slice(&cursor));
        request_add_str(&command, "MATCH");
        request_add(&command, buf_slice(&pattern));
        request_add_str(&command, "COUNT");
        request_add_int(&command, 2000);
        scoped_reply reply = client_call(a->client, &command, 0, err);
        if (!reply)
            return false;
        buf_set(&cursor, reply_text(reply_at(reply, 0)));
        const redisReply *keys = reply_at(reply, 1);
        for (size_t i = 0; i < reply_count(keys); i++) {
            struct slice rest = reply_text(reply_at(keys, i)), name;
            if (slice_skip(&rest, prefix) && slice_skip(&rest, ":") &&
                slice_cut(&rest, ':', &name) &&
                (slice_is(rest, "meta") || slice_is(rest, FLEET_RECORDS)))
                visit(context, name);
        }
    } while (!slice_is(buf_slice(&cursor), "0"));
    return true;
}

bool bullmq_each_queue(const struct admin *a, void (*visit)(void *context, struct slice name),
                       void *context, struct error *err)
{
    for (size_t node = 0; client_visit_node(a->client, node); node++) {
        if (!each_queue_of_node(a, visit, context, err))
            return false;
    }
    return true;
}

bool bullmq_each_supervisor(const struct admin *a,
                            void (*visit)(void *context, const struct supervisor_record *record),
                            void *context, struct error *err)
{
    scoped_request command = { 0 };
    request_add_str(&command, "CLIENT");
    request_add_str(&command, "LIST");
    scoped_reply reply = client_call(a->client, &command, 0, err);
    if (!reply)
        return false;

    scoped_buf wanted = { 0 };
    bullmq_add_client_prefix(&wanted, a->settings, a->queue);
    for (struct slice rest = reply_text(reply), line, word; rest.len;) {
        struct supervisor_record record;
        bool ours = false;
        int64_t database = 0;
        for (slice_cut(&rest, '\n', &line); line.len;) {
            slice_cut(&line, ' ', &word);
            if (slice_skip(&word, "name="))
                ours = slice_skip(&word, buf_str(&wanted)) && name_read(word, &record);
            else if (slice_skip(&word, "db="))
                slice_to_int(word, &database);
        }
        if (ours && database == a->settings->redis.database)
            visit(context, &record);
    }
    return true;
}
