#include "supervisor/service/service.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/loop.h"
#include "sandbox/strays.h"
#include "sandbox/warden.h"
#include "supervisor/pool/pool.h"
#include "supervisor/service/prepare.h"
#include "supervisor/service/signals.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

/* A stop may take stop-timeout, kill-grace and two seconds. These share the two seconds. */
enum { LAST_WRITES_MS = 1200, WARDENS_EXIT_MS = 300 };
enum { BURST_FAULTS_MAX = 5 };

struct member {
    struct generation *generation;
    struct redis *redis;
    struct pool *pool;
};

struct service {
    const struct settings *settings;
    struct member *members;
    size_t count;

    enum { SERVING, DRAINING, INTERRUPTING } phase;
    bool quiet;
    struct timer deadline; /* of the phase */
    struct timer farewell; /* runs once no job is at stake */
    uint64_t claims_at_last_look;
    struct error failure; /* the text is empty if there is none */

    ev_prepare turn;
    ev_io log_room;
};

static struct pool_status status_of(const struct service *s)
{
    struct pool_status status = { .exhausted = true, .closed = true };
    for (size_t i = 0; i < s->count; i++)
        pool_add_status(s->members[i].pool, &status);
    return status;
}

static void for_each_pool(struct service *s, void (*act)(struct pool *pool))
{
    for (size_t i = 0; i < s->count; i++)
        act(s->members[i].pool);
}

static void leave(void *context)
{
    (void)context;
    ev_break(LOOP, EVBREAK_ALL);
}

static void drain(struct service *s)
{
    s->phase = DRAINING;
    timer_start(&s->deadline, s->settings->stop_timeout_ms);
    for_each_pool(s, pool_drain);
}

static void interrupt(struct service *s)
{
    int64_t grace_ms = 0;
    for (size_t i = 0; i < s->count; i++) {
        int64_t own_ms = s->members[i].generation->settings->kill_grace_ms;
        grace_ms = own_ms > grace_ms ? own_ms : grace_ms;
    }
    size_t jobs = status_of(s).jobs;
    if (jobs)
        log_warn("interrupting %zu running %s", jobs, jobs == 1 ? "job" : "jobs");
    s->phase = INTERRUPTING;
    timer_start(&s->deadline, grace_ms + LAST_WRITES_MS);
    for_each_pool(s, pool_interrupt);
}

static void on_deadline(void *context)
{
    struct service *s = context;
    if (s->phase == DRAINING)
        interrupt(s);
    else
        leave(s);
}

static void on_stop(void *context)
{
    struct service *s = context;
    if (s->phase == SERVING) {
        size_t jobs = status_of(s).jobs;
        if (jobs)
            log_info("stopping: waiting for %zu running %s; signal again to interrupt", jobs,
                     jobs == 1 ? "job" : "jobs");
        else
            log_info("stopping");
        drain(s);
    } else if (s->phase == DRAINING) {
        interrupt(s);
    }
}

static void on_quiet(void *context, bool quiet)
{
    struct service *s = context;
    if (s->phase != SERVING || quiet == s->quiet)
        return;
    s->quiet = quiet;
    log_info("%s", quiet ? "quiet: claiming no jobs until SIGCONT" : "claiming jobs again");
    for (size_t i = 0; i < s->count; i++)
        pool_set_quiet(s->members[i].pool, quiet);
}

static void on_describe(void *context)
{
    const struct service *s = context;
    for (size_t i = 0; i < s->count; i++)
        pool_describe(s->members[i].pool);
}

static void give_up(void *context, const struct error *why)
{
    struct service *s = context;
    if (s->phase == SERVING)
        s->failure = *why; /* for on_turn: this may be a callback of what a drain would close */
}

/* One queue's job may have fed another that had already been found empty. So a burst ends only
 * after a round in which every queue looked again, and none found anything. */
static void review_burst(struct service *s)
{
    struct pool_status status = status_of(s);
    if (status.faults >= BURST_FAULTS_MAX) {
        give_up(s, &(struct error){ .text = "ending the burst, as the program will not start" });
    } else if (status.exhausted && status.claims != s->claims_at_last_look) {
        s->claims_at_last_look = status.claims;
        for_each_pool(s, pool_look_again);
    } else if (status.exhausted) {
        log_info("stopping, as no job is ready or running");
        drain(s);
    }
}

static void review_drain(struct service *s)
{
    struct pool_status status = status_of(s);
    if (status.processes || status.unrecorded || status.claiming)
        timer_stop(&s->farewell);
    else if (status.closed)
        leave(s);
    else if (!timer_running(&s->farewell))
        timer_start(&s->farewell, LAST_WRITES_MS);
}

/* Last in each turn of the loop, before it sleeps. */
static void on_turn(struct ev_loop *loop, ev_prepare *turn, int events)
{
    struct service *s = turn->data;
    (void)events;
    if (s->phase == SERVING && s->settings->burst)
        review_burst(s);
    if (s->phase == SERVING && s->failure.text[0])
        drain(s);
    if (s->phase != SERVING)
        review_drain(s);
    if (log_flush(0))
        ev_io_stop(loop, &s->log_room);
    else
        ev_io_start(loop, &s->log_room);
}

/* Waking the loop is enough. */
static void on_log_room(struct ev_loop *loop, ev_io *io, int events)
{
    (void)loop, (void)io, (void)events;
}

static bool prepare(struct service *s, const struct config *config, struct error *err)
{
    if (!prepare_host(config, err))
        return false;
    unsigned warned_of = 0;
    for (size_t i = 0; i < s->count; i++) {
        struct gaps gaps;
        s->members[i].generation = prepare_generation(config, config->pools[i], &gaps, err);
        if (!s->members[i].generation)
            return false;
        prepare_warn(s->members[i].generation, &gaps, &warned_of);
    }
    for (size_t i = 0; i < s->count; i++) {
        struct redis *redis = s->members[i].redis = redis_open(config->pools[i], err);
        if (!redis)
            return false;
        redis->refused = give_up;
        redis->context = s;
    }
    return true;
}

static void announce(const struct generation *g)
{
    const struct settings *settings = g->settings;
    scoped_buf queues = { 0 };
    for (char **name = settings->queues.names.word; *name; name++)
        buf_printf(&queues, "%s%s", queues.len ? ", " : "", *name);
    log_say(LOG_INFO, &(struct log_subject){ .pool = slice_of(settings->name) },
            "serving %s at %s with %s, %" PRId64 " at a time", buf_str(&queues),
            settings->redis.shown, generation_shown(g), settings->concurrency);
}

static bool serve(struct service *s, struct error *err)
{
    /* Now, so that an embedded server's keeper is not among those whom we adopt. */
    strays_adopt();
    log_info("bullpen " BULLPEN_VERSION ", pid %d", getpid());
    for (struct member *m = s->members; m < s->members + s->count; m++) {
        m->pool = pool_new(m->generation, format_of(m->generation->settings), m->redis);
        announce(m->generation);
    }
    ev_prepare_start(LOOP, &s->turn);
    ev_run(LOOP, 0);
    ev_prepare_stop(LOOP, &s->turn);
    ev_io_stop(LOOP, &s->log_room);

    struct pool_status status = status_of(s);
    if (status.jobs + status.unrecorded)
        return fail(err,
                    "the outcome of %zu job(s) could not be recorded in time; a stall check "
                    "will put them back in their queue",
                    status.jobs + status.unrecorded);
    if (!status.closed)
        log_warn("Redis did not answer; if it had just given us a job, a stall check will put that "
                 "back");
    *err = s->failure;
    return s->failure.text[0] == '\0';
}

bool service_run(const struct config *config, struct error *err)
{
    static const struct signal_events signal_events = { on_stop, on_quiet, on_describe };
    static struct service s;
    s = (struct service){ .settings = config->defaults, .count = config->pool_count };
    s.members = mem_new(s.count, sizeof *s.members);
    timer_init(&s.deadline, on_deadline, &s);
    timer_init(&s.farewell, leave, &s);
    ev_io_init(&s.log_room, on_log_room, STDERR_FILENO, EV_WRITE);
    ev_prepare_init(&s.turn, on_turn);
    ev_set_priority(&s.turn, EV_MINPRI);
    s.turn.data = &s;
    signals_watch(&signal_events, &s);

    bool succeeded = prepare(&s, config, err) && serve(&s, err);

    timer_stop(&s.deadline);
    timer_stop(&s.farewell);
    for (struct member *m = s.members; m < s.members + s.count; m++) {
        pool_free(m->pool);
        redis_close(m->redis);
        generation_release(m->generation);
    }
    free(s.members);
    s = (struct service){ .phase = INTERRUPTING }; /* signals still come, and must do nothing */
    warden_await_all(WARDENS_EXIT_MS);
    return succeeded;
}
