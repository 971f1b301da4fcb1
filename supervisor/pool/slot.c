#include "supervisor/pool/slot.h"

#include "base/clock.h"
#include "base/text.h"
#include "supervisor/pool/arguments.h"
#include "supervisor/pool/brief.h"
#include "supervisor/queue/outcome.h"

#include <assert.h>
#include <inttypes.h>

enum {
    TERM_WINDOW_MS = 1000,
    /* A poison job or two costs nothing; a loop of crashes must not become a fork storm. */
    FREE_CRASHES = 3,
    FIRST_REST_MS = 25,
    LAST_REST_MS = 400,
    WARDEN_KILLERS_KEPT = 16 * 1024,
};

static const struct settings *settings_of(const struct slot *s)
{
    return s->tenure.generation->settings;
}

static struct log_subject subject_of(const struct slot *s)
{
    return (struct log_subject){ .pool = slice_of(s->crew->generation->settings->name) };
}

static void watch_job(struct slot *s)
{
    int64_t at_ms = attempt_limit(&s->attempt).at_ms;
    timer_start(&s->timer, at_ms == NEVER ? NEVER : at_ms - clock_boot_ms());
}

static void look_before_next_job(struct slot *s)
{
    if (warden_only_samples(s->warden))
        warden_inspect(s->warden);
}

/* For a processor that goes on after a job. */
static void note_wear(struct slot *s)
{
    const struct settings *settings = settings_of(s);
    struct tenure *t = &s->tenure;
    t->idle_since_ms = clock_boot_ms();
    t->is_worn |= ++t->jobs >= settings->recycle_jobs ||
                  t->idle_since_ms - t->ready_ms >= settings->recycle_age_ms ||
                  (settings->recycle_rss != NEVER &&
                   warden_resident_kib(s->warden) > settings->recycle_rss / 1024);
    s->crashes = 0;
    look_before_next_job(s);
}

static void settle(struct slot *s)
{
    processor_drain_output(&s->processor);
    processor_forget_requests(&s->processor);
    warden_set_lease(s->warden, NEVER);
    buf_set(&s->tenure.last_id, s->attempt.job->id);
    s->tenure.has_served = true;
    note_wear(s);
    gate_note_progress(&s->crew->gate);
    attempt_end(&s->attempt, NULL, warden_end_job(s->warden));
    buf_clear(&s->tenure.output);
}

static void ask_to_stop(struct slot *s)
{
    timer_start(&s->timer, settings_of(s)->kill_grace_ms);
    if (settings_of(s)->mode == MODE_EXEC) {
        warden_term(s->warden);
        return;
    }
    scoped_buf line = { 0 };
    brief_cancel(s->attempt.job, s->tenure.cause == CAUSE_STOP ? "stop" : "timeout", &line);
    outlet_write(&s->processor.input, buf_slice(&line));
}

static void end_tenure(struct slot *s)
{
    processor_close(&s->processor);
    processor_close(&s->template);
    generation_release(s->tenure.generation);
    buf_fini(&s->tenure.mistake);
    buf_fini(&s->tenure.last_id);
    buf_fini(&s->tenure.output);
    s->tenure = (struct tenure){ 0 };
}

/* Fork mode: leaves of the tenure only what is the template's. */
static void end_fork(struct slot *s, const struct facts *facts)
{
    struct tenure *t = &s->tenure;
    bool has_run = !facts->job_unread && t->ending.kind != END_NOT_STARTED;
    processor_close(&s->processor);
    t->has_served |= has_run;
    t->is_worn |= !has_run;
    t->cause = CAUSE_NONE;
    buf_clear(&t->mistake);
    note_wear(s);
}

/* Notes that the job's warden has died, and returns how often that has happened to it lately. */
static int count_warden_loss(struct crew *crew, const struct job *job)
{
    scoped_buf entry = { 0 };
    buf_printf(&entry, "%s %.*s", job->queue->name, SHOW(job->id));
    if (crew->warden_killers.len > WARDEN_KILLERS_KEPT)
        buf_drop(&crew->warden_killers, WARDEN_KILLERS_KEPT / 2);
    buf_printf(&crew->warden_killers, "%s\n", buf_str(&entry));

    int count = 0;
    for (struct slice rest = buf_slice(&crew->warden_killers), line; slice_cut(&rest, '\n', &line);)
        count += slice_eq(line, buf_slice(&entry));
    return count;
}

static struct facts gather_facts(const struct slot *s)
{
    const struct tenure *t = &s->tenure;
    bool briefed = s->attempt.job && settings_of(s)->mode != MODE_EXEC && !s->attempt.answered;
    return (struct facts){
        .settings = settings_of(s),
        .ending = &t->ending,
        .cause = t->cause,
        .limit_ms = t->limit_ms,
        .mistake = t->mistake.len ? buf_str(&t->mistake) : NULL,
        .output = buf_slice(&t->output),
        .was_ready = t->was_ready,
        .has_served = t->has_served,
        .has_job = s->attempt.job != NULL,
        .job_unread = briefed && processor_briefing(&s->processor) == BRIEF_UNREAD,
        .near_drain = s->crew->drain_began_ms != NEVER &&
                      clock_boot_ms() - s->crew->drain_began_ms <= TERM_WINDOW_MS,
    };
}

/* Some languages put the error first, and others last. */
static void keep_gist(struct buf *gist, struct slice output)
{
    enum { EACH_END = 170 };
    output = slice_trim(output);
    struct slice head = text_head(output, EACH_END), rest = slice_from(output, head.len);
    buf_clear(gist);
    text_add_utf8(gist, head);
    buf_add_str(gist, rest.len > EACH_END ? " ... " : "");
    text_add_utf8(gist, text_tail(rest, EACH_END));
}

static void conclude(struct slot *s)
{
    struct facts facts = gather_facts(s);
    if (facts.has_job && facts.ending->kind == END_WARDEN_LOST)
        facts.wardens_lost = count_warden_loss(s->crew, s->attempt.job);
    struct verdict verdict;
    verdict_judge(&facts, &verdict);
    /* A processor that has run into a limit seldom knows it. */
    if (facts.ending->limit && s->attempt.answer.kind == OUTCOME_FAILED)
        s->attempt.answer_stands = false;
    bool answered = s->attempt.answer_stands, show_output = false;

    if (verdict.pool_at_fault && !answered) {
        show_output = gate_fault(&s->crew->gate, verdict.outcome.text);
        keep_gist(&s->crew->fault_output, facts.output);
    } else if (verdict.reason.len && !facts.has_job) {
        struct log_subject about = subject_of(s);
        log_say(LOG_WARN, &about, "%s", buf_str(&verdict.reason));
    }
    if (facts.has_job && !verdict.pool_at_fault)
        gate_note_progress(&s->crew->gate);
    if (facts.has_job)
        attempt_end(&s->attempt, &verdict.outcome, facts.ending->usage);
    slot_flush_chatter(s, show_output);
    buf_fini(&verdict.reason);

    if (facts.ending->template_lives) {
        end_fork(s, &facts);
        slot_raise(s, ON_SURVIVAL);
        return;
    }
    bool crashed = facts.has_job && !answered && facts.cause == CAUSE_NONE &&
                   facts.settings->mode != MODE_EXEC;
    end_tenure(s);
    if (crashed && ++s->crashes > FREE_CRASHES)
        slot_raise(s, ON_CRASH_LOOP);
}

static void note_started(void *context)
{
    struct slot *s = context;
    s->tenure.is_trial = false;
    gate_started(&s->crew->gate);
}

static void welcome(struct slot *s)
{
    processor_drain_output(&s->processor);
    processor_drain_output(&s->template);
    processor_stop_listening(&s->template);
    slot_flush_chatter(s, !s->tenure.is_trial);
    s->tenure.was_ready = true;
    s->crew->welcomed++;
    s->crew->welcomed_ms = clock_boot_ms();
    look_before_next_job(s);
    s->tenure.ready_ms = s->tenure.idle_since_ms = clock_boot_ms();
    note_started(s);
}

static void dismiss(struct slot *s)
{
    timer_start(&s->timer, settings_of(s)->kill_grace_ms);
    if (settings_of(s)->mode == MODE_FORK)
        warden_dismiss(s->warden);
    else
        outlet_finish(&s->processor.input);
}

static void perform(struct slot *s, enum slot_action action)
{
    switch (action) {
    case DO_IMPOSSIBLE:
    case DO_NOTHING:
        break;
    case DO_AWAIT_READY:
        timer_start(&s->timer, settings_of(s)->start_timeout_ms);
        break;
    case DO_WELCOME:
        welcome(s);
        break;
    case DO_WATCH_JOB:
        watch_job(s);
        break;
    case DO_SETTLE:
        settle(s);
        break;
    case DO_ASK_STOP:
        ask_to_stop(s);
        break;
    case DO_DISMISS:
        dismiss(s);
        break;
    case DO_HANG_UP:
        outlet_finish(&s->processor.input);
        break;
    case DO_KILL:
        warden_kill(s->warden);
        break;
    case DO_LINGER:
        timer_start(&s->timer, TERM_WINDOW_MS);
        break;
    case DO_REST:
        timer_start(&s->timer,
                    clock_doubled_ms(FIRST_REST_MS, s->crashes - FREE_CRASHES - 1, LAST_REST_MS));
        break;
    case DO_CONCLUDE:
        conclude(s);
        break;
    }
}

/* What an event means for a processor that it sets on its way out. */
static void note_cause(struct slot *s, enum slot_event event)
{
    struct tenure *t = &s->tenure;
    if (t->cause != CAUSE_NONE)
        return;
    if (event == ON_TIMER && s->attempt.job) {
        struct limit limit = attempt_limit(&s->attempt);
        t->cause = limit.is_silence ? CAUSE_SILENCE : CAUSE_TIMEOUT;
        t->limit_ms = limit.length_ms;
    } else if (event == ON_TIMER) {
        t->cause = CAUSE_NOT_READY;
        t->limit_ms = settings_of(s)->start_timeout_ms;
    } else {
        t->cause = event == ON_LOCK_LOST ? CAUSE_LOCK_LOST : CAUSE_STOP;
    }
}

void slot_raise(struct slot *s, enum slot_event event)
{
    struct transition step = life_step(s->state, event);
    assert(step.action != DO_IMPOSSIBLE);
    if (step.action == DO_ASK_STOP || step.action == DO_KILL || step.action == DO_DISMISS)
        note_cause(s, event);
    if (step.next != s->state) {
        timer_stop(&s->timer);
        chore_request(&s->crew->review);
    }
    s->state = step.next;
    perform(s, step.action);
}

static void on_timer(void *context)
{
    struct slot *s = context;
    if (s->state == SLOT_BUSY && s->processor.requests)
        s->attempt.heard_ms = clock_boot_ms(); /* it is waiting for us */
    /* Output moves the silence limit without touching the timer. */
    if (s->state == SLOT_BUSY && attempt_limit(&s->attempt).at_ms > clock_boot_ms())
        watch_job(s);
    else
        slot_raise(s, ON_TIMER);
}

static void on_ended(void *context, const struct ending *ending)
{
    struct slot *s = context;
    if (!ending->template_lives)
        processor_drain(&s->template);
    if (s->state == SLOT_LINGERING) { /* a template, after its fork */
        s->tenure.ending.template_lives = false;
        return;
    }
    s->tenure.ending = *ending;
    processor_drain(&s->processor);
    bool by_term = s->attempt.job && !s->attempt.answered && verdict_is_term(ending) &&
                   s->crew->drain_began_ms == NEVER;
    slot_raise(s, by_term ? ON_END_BY_TERM : ON_END);
}

static void on_inspected(void *context)
{
    struct slot *s = context;
    chore_request(&s->crew->review);
}

static const struct warden_events warden_events = { note_started, on_ended, on_inspected };

static void begin_tenure(struct slot *s)
{
    struct generation *g = s->crew->generation;
    s->tenure.generation = generation_hold(g);
    s->tenure.is_trial = s->crew->gate.state == GATE_AJAR;
    if (!s->warden)
        s->warden = warden_new(&g->profile.policy, &warden_events, s);
}

/* Enters the state that `event` leads to. A failure then ends it like any other. */
static void spawn(struct slot *s, struct plan *plan, enum slot_event event)
{
    bool forks = settings_of(s)->mode == MODE_FORK;
    struct ending failure = { .kind = END_NOT_STARTED, .template_lives = forks && event == ON_JOB };
    struct processor *pipes = forks && event == ON_START ? &s->template : &s->processor;
    slot_raise(s, event);
    if (processor_open(pipes, settings_of(s), plan, &slot_listener, s, &failure.why) &&
        (failure.template_lives ? warden_fork : warden_spawn)(s->warden, plan, &failure.why))
        return;
    warden_set_lease(s->warden, NEVER);
    on_ended(s, &failure);
}

void slot_start(struct slot *s)
{
    scoped_plan plan = PLAN_EMPTY;
    struct error err;
    begin_tenure(s);
    bool built =
        arguments_build(s->tenure.generation, NULL, warden_next_tmpdir(s->warden), &plan, &err);
    assert(built);
    s->tenure.stamps = slot_stamps(s->tenure.generation);
    spawn(s, &plan, ON_START);
}

static void refuse(struct job *job, const struct error *why, bool final)
{
    scoped_buf reason = { 0 };
    text_add_utf8(&reason, slice_of(why->text));
    job->queue->ops->settle(
        job, &(struct outcome){ OUTCOME_FAILED, buf_slice(&reason), .final = final });
}

static void begin_attempt(struct slot *s, struct job *job)
{
    job->owner = s;
    attempt_begin(&s->attempt, job, settings_of(s));
    slot_renew_lease(s);
}

static void run_exec(struct slot *s, struct job *job)
{
    scoped_plan plan = PLAN_EMPTY;
    struct error err;
    begin_tenure(s);
    if (!arguments_build(s->tenure.generation, job, warden_next_tmpdir(s->warden), &plan, &err)) {
        refuse(job, &err, true);
        end_tenure(s);
        return;
    }
    plan.report_start = s->tenure.is_trial;
    begin_attempt(s, job);
    spawn(s, &plan, ON_JOB);
    if (s->attempt.job) {
        outlet_write(&s->processor.data, job->data);
        outlet_finish(&s->processor.data);
    }
}

static void run_pooled(struct slot *s, struct job *job)
{
    scoped_buf line = { 0 };
    struct error err;
    int64_t timeout_ms = attempt_timeout_ms(job, settings_of(s));
    if (!brief_job(job, timeout_ms == NEVER ? NEVER : clock_wall_ms() + timeout_ms, &line, &err)) {
        refuse(job, &err, false);
        return;
    }
    /* Only a runner is sure to name the job in every outcome. */
    bool id_tells_apart =
        settings_of(s)->runner != RUNNER_NONE && !slice_eq(job->id, buf_slice(&s->tenure.last_id));
    slot_flush_chatter(s, false);
    begin_attempt(s, job);
    if (settings_of(s)->mode == MODE_FORK) {
        scoped_plan plan = PLAN_EMPTY;
        spawn(s, &plan, ON_JOB);
        processor_brief(&s->processor, buf_slice(&line), false);
        return;
    }
    slot_raise(s, ON_JOB);
    warden_begin_job(s->warden, settings_of(s)->log_level <= LOG_INFO);
    processor_brief(&s->processor, buf_slice(&line), !id_tells_apart);
}

void slot_run(struct slot *s, struct job *job)
{
    (s->state == SLOT_IDLE ? run_pooled : run_exec)(s, job);
}

struct stamps slot_stamps(const struct generation *g)
{
    return (struct stamps){ policy_secrets_stamp(&g->profile.policy), profile_stamp(&g->profile) };
}

void slot_mind_files(struct slot *s, struct stamps now)
{
    struct tenure *t = &s->tenure;
    t->is_worn |= now.allowed && now.allowed != t->stamps.allowed;
    if (now.secrets != t->stamps.secrets)
        warden_inspect(s->warden);
    t->stamps.secrets = now.secrets;
}

void slot_reply(struct slot *s, struct slice value, struct slice refusal)
{
    scoped_buf line = { 0 };
    s->attempt.heard_ms = clock_boot_ms();
    brief_reply(s->attempt.job, value, refusal, &line);
    processor_reply(&s->processor, buf_slice(&line));
}

void slot_renew_lease(struct slot *s)
{
    warden_set_lease(s->warden, s->state == SLOT_LINGERING ||
                                        settings_of(s)->on_lock_loss == LOCK_LOSS_CONTINUE
                                    ? NEVER
                                    : s->attempt.job->lease_end_ms);
}

void slot_describe(const struct slot *s, size_t number)
{
    scoped_buf text = { 0 };
    struct log_subject about = subject_of(s);
    pid_t pid = s->warden ? warden_processor_pid(s->warden) : 0;
    buf_printf(&text, "slot %zu: %s", number, life_state_name(s->state));
    if (pid)
        buf_printf(&text, ", pid %d", pid);
    if (s->attempt.job) {
        about.queue = slice_of(s->attempt.job->queue->name);
        about.job = s->attempt.job->id;
        buf_printf(&text, ", age %s", clock_show(clock_boot_ms() - s->attempt.started_ms).text);
    }
    log_say(LOG_ASKED, &about, "%s", buf_str(&text));
}

void slot_init(struct slot *s, struct crew *crew)
{
    *s = (struct slot){ .crew = crew };
    timer_init(&s->timer, on_timer, s);
}

void slot_fini(struct slot *s)
{
    timer_stop(&s->timer);
    attempt_abandon(&s->attempt);
    slot_flush_chatter(s, false);
    warden_free(s->warden);
    end_tenure(s);
}
