#include "supervisor/service/member.h"

#include "base/log.h"
#include "supervisor/service/prepare.h"
#include "supervisor/service/state.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const struct settings *settings_of(const struct member *m)
{
    return m->generation->settings;
}

static void remove_member(struct service *s, struct member *m)
{
    TAILQ_REMOVE(&s->members, m, link);
    pool_free(m->pool);
    redis_close(m->redis);
    generation_release(m->generation);
    free(m);
}

static void remove_all(struct service *s, bool (*is_chosen)(const struct member *m))
{
    for (struct member *m = TAILQ_FIRST(&s->members), *next; m; m = next) {
        next = TAILQ_NEXT(m, link);
        if (!is_chosen || is_chosen(m))
            remove_member(s, m);
    }
}

static bool is_candidate(const struct member *m)
{
    return m->role == ROLE_CANDIDATE;
}

static bool prepare_candidates(struct service *s, const struct config *config, struct error *err)
{
    struct member *m;
    struct config placed = *config;
    placed.control = s->control.path.ptr;
    for (size_t i = 0; i < config->pool_count; i++) {
        struct gaps gaps;
        m = mem_new(1, sizeof *m);
        TAILQ_INSERT_TAIL(&s->members, m, link);
        if (!(m->generation = prepare_generation(&placed, config->pools[i], &gaps, err)))
            return config->pool_count > 1 && fail_while(err, "pool \"%s\"", config->pools[i]->name);
        prepare_warn(m->generation, &gaps, &s->warned_of);
    }
    TAILQ_FOREACH(m, &s->members, link) {
        if (is_candidate(m) && !(m->redis = redis_open(m->generation->settings, err)))
            return false;
    }
    return true;
}

bool members_add_candidates(struct service *s, const struct config *config, struct error *err)
{
    if (!prepare_candidates(s, config, err)) {
        members_drop_candidates(s);
        return false;
    }
    struct member *m;
    TAILQ_FOREACH(m, &s->members, link) {
        if (!is_candidate(m))
            continue;
        m->pool = pool_new(m->generation, format_of(settings_of(m)), m->redis);
        pool_set_on_trial(m->pool, true);
    }
    return true;
}

void members_drop_candidates(struct service *s)
{
    remove_all(s, is_candidate);
}

void members_free(struct service *s)
{
    remove_all(s, NULL);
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

void members_retire(struct service *s)
{
    struct member *m;
    TAILQ_FOREACH(m, &s->members, link) {
        if (m->role != ROLE_SERVING)
            continue;
        m->role = ROLE_RETIRED;
        m->presence.ask = NULL;
        m->redis->refused = NULL;
        pool_retire(m->pool);
    }
}

void members_promote(struct service *s)
{
    struct member *m;
    members_retire(s);
    TAILQ_FOREACH(m, &s->members, link) {
        if (!is_candidate(m))
            continue;
        m->role = ROLE_SERVING;
        m->presence = (struct presence){ s->id, s->generation, NULL, asks_hear, s };
        pool_set_quiet(m->pool, s->quiet);
        pool_set_on_trial(m->pool, false);
        announce(m->generation);
    }
    members_review(s);
}

static struct pool_status status_of(const struct member *m)
{
    struct pool_status status = POOL_STATUS_START;
    pool_add_status(m->pool, &status);
    return status;
}

/* An outage that the serving generation suffers too is no fault of the new one. */
static bool shares_outage(const struct service *s, const struct member *candidate)
{
    const struct member *m;
    TAILQ_FOREACH(m, &s->members, link) {
        if (m->role == ROLE_SERVING && m->redis->outage.text[0] &&
            strcmp(settings_of(m)->redis.shown, settings_of(candidate)->redis.shown) == 0)
            return true;
    }
    return false;
}

static enum proof prove(const struct service *s, const struct member *m, int64_t faults_allowed,
                        bool outage_is_fine, struct error *why)
{
    struct pool_status status = status_of(m);
    const struct error *outage = &m->redis->outage;
    bool is_out = !m->redis->ever_reached && outage->text[0];
    if (m->generation->flaw.text[0]) {
        *why = m->generation->flaw;
    } else if (status.faults > faults_allowed && status.fault) {
        error_set(why, ERROR_FAILED, 0, "%s%s%s", status.fault, status.fault_output[0] ? ": " : "",
                  status.fault_output);
    } else if (is_out && (outage->kind != ERROR_FAILED ||
                          (outage->errnum != EAGAIN && !outage_is_fine && !shares_outage(s, m)))) {
        *why = *outage;
    } else {
        bool waits =
            !m->redis->ever_reached && (!is_out || (outage->errnum == EAGAIN && !outage_is_fine));
        return status.proven && !waits ? PROOF_PASSED : PROOF_PENDING;
    }
    why->kind = ERROR_FAILED;
    error_prefix(why, "pool \"%s\"", settings_of(m)->name);
    return PROOF_FAILED;
}

enum proof members_proof(const struct service *s, enum role role, int64_t faults_allowed,
                         bool outage_is_fine, struct error *why)
{
    enum proof all = PROOF_PASSED;
    const struct member *m;
    TAILQ_FOREACH(m, &s->members, link) {
        enum proof own = m->role == role ? prove(s, m, faults_allowed, outage_is_fine, why) : all;
        if (own == PROOF_FAILED)
            return own;
        all = own == PROOF_PENDING ? own : all;
    }
    return all;
}

bool members_have_outage(const struct service *s)
{
    const struct member *m;
    TAILQ_FOREACH(m, &s->members, link) {
        if (m->role == ROLE_SERVING && m->redis->outage.text[0])
            return true;
    }
    return false;
}

struct pool_status members_status(const struct service *s)
{
    struct pool_status status = POOL_STATUS_START;
    const struct member *m;
    TAILQ_FOREACH(m, &s->members, link)
        pool_add_status(m->pool, &status);
    return status;
}

static bool has_finished(const struct member *m)
{
    if (m->role != ROLE_RETIRED)
        return false;
    struct pool_status status = status_of(m);
    return status.closed && !status.processes && !status.claiming && !status.unrecorded;
}

static size_t load_of_earlier(const struct service *s, const char *name)
{
    size_t load = kin_load(&s->elders, name);
    /* The retired come first. */
    for (const struct member *m = TAILQ_FIRST(&s->members); m && m->role == ROLE_RETIRED;
         m = TAILQ_NEXT(m, link))
        load += strcmp(settings_of(m)->name, name) == 0 ? pool_load(m->pool) : 0;
    return load;
}

void members_review(struct service *s)
{
    remove_all(s, has_finished);
    struct member *m;
    TAILQ_FOREACH(m, &s->members, link) {
        const char *state =
            m->role == ROLE_RETIRED && s->phase == SERVING ? "retiring" : service_state(s);
        if (m->role == ROLE_SERVING)
            pool_set_borrowed(m->pool, load_of_earlier(s, settings_of(m)->name));
        if (!is_candidate(m) && (!m->presence.state || strcmp(m->presence.state, state) != 0)) {
            m->presence.state = state;
            pool_announce(m->pool, &m->presence);
        }
    }
}

void members_add_load(const struct service *s, struct buf *load)
{
    const struct member *m;
    TAILQ_FOREACH(m, &s->members, link) {
        if (pool_load(m->pool))
            buf_printf(load, "%zu %s%c", pool_load(m->pool), settings_of(m)->name, 0);
    }
}
