/* The reference handler for the c runner: cc -shared -fPIC -o reference.so reference.c */
#include <bullpen.h>

#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static int jobs_seen, forks_seen;

static void count_fork(void)
{
    forks_seen++;
}

static void say_goodbye(void)
{
    puts("at exit");
}

int bullpen_init(int argc, char **argv)
{
    (void)argc;
    (void)argv;
    return pthread_atfork(NULL, NULL, count_fork) || atexit(say_goodbye);
}

static const char *field(struct bullpen_job *job, const char *path)
{
    return bullpen_get(job, job->data, path);
}

static int number(struct bullpen_job *job)
{
    return (int)strtol(job->data, NULL, 10);
}

__attribute__((format(printf, 2, 3))) static int done(struct bullpen_job *job, const char *format,
                                                      ...)
{
    char json[4096];
    va_list args;
    va_start(args, format);
    vsnprintf(json, sizeof json, format, args);
    va_end(args);
    return bullpen_done(job, json);
}

static int describe(struct bullpen_job *job)
{
    char deadline[24] = "null";
    if (job->deadline)
        snprintf(deadline, sizeof deadline, "%" PRId64, job->deadline);
    return done(job,
                "{\"id\":%s,\"queue\":%s,\"name\":%s,\"attempt\":%d,\"timestamp\":%" PRId64
                ",\"deadline\":%s,\"parent\":%s,\"opts\":%s}",
                bullpen_quote(job, job->id), bullpen_quote(job, job->queue),
                bullpen_quote(job, job->name), job->attempt, job->timestamp, deadline,
                job->parent ? job->parent : "null", job->opts);
}

static int notes(struct bullpen_job *job)
{
    return !bullpen_progress(job, field(job, "progress")) || !bullpen_log(job, field(job, "log")) ||
           !bullpen_update_data(job, field(job, "data"));
}

static int resume(struct bullpen_job *job)
{
    if (job->checkpoint)
        return bullpen_done(job, job->checkpoint);
    return bullpen_fail(job,
                        bullpen_save_checkpoint(job, job->data) ? "saved" : bullpen_error(job));
}

static int add(struct bullpen_job *job)
{
    const char *child = field(job, "child");
    struct bullpen_new_job added = {
        .name = field(job, "name"),
        .data = field(job, "data"),
        .opts = field(job, "opts"),
        .queue = field(job, "queue"),
        .child = child && strcmp(child, "true") == 0,
    };
    const char *id = bullpen_add(job, &added);
    return id ? done(job, "{\"value\":%s}", bullpen_quote(job, id))
              : done(job, "{\"error\":%s}", bullpen_quote(job, bullpen_error(job)));
}

static int children(struct bullpen_job *job)
{
    const char *results = bullpen_children(job, "results");
    return results ? bullpen_done(job, results) : bullpen_fail(job, bullpen_error(job));
}

static int cancel(struct bullpen_job *job)
{
    bullpen_children(job, "results");
    puts("waiting");
    while (!bullpen_cancelled(job))
        usleep(2000);
    return bullpen_fail(job, bullpen_cancelled(job));
}

struct strand {
    pthread_t thread;
    struct bullpen_job *job;
    const char *name;
    const char *reply;
};

static void *log_and_add(void *context)
{
    struct strand *s = context;
    bullpen_log(s->job, s->name);
    s->reply = bullpen_add(s->job, &(struct bullpen_new_job){ .name = s->name });
    s->reply = bullpen_quote(s->job, s->reply);
    return NULL;
}

static int threads(struct bullpen_job *job)
{
    struct strand s[4];
    for (int i = 0; i < 4; i++) {
        s[i] = (struct strand){ .job = job, .name = field(job, (char[]){ (char)('0' + i), 0 }) };
        if (pthread_create(&s[i].thread, NULL, log_and_add, &s[i]) != 0)
            abort();
    }
    for (int i = 0; i < 4; i++)
        pthread_join(s[i].thread, NULL);
    return done(job, "[%s,%s,%s,%s]", s[0].reply, s[1].reply, s[2].reply, s[3].reply);
}

static int fork_copy(struct bullpen_job *job)
{
    pid_t pid = fork();
    if (pid == 0) {
        bullpen_log(job, "child");
        return bullpen_done(job, "\"child\"");
    }
    return pid < 0 || waitpid(pid, NULL, 0) < 0 || bullpen_done(job, "\"parent\"");
}

static int shell(struct bullpen_job *job)
{
    int status = system(field(job, ""));
    return done(job, "%d", WEXITSTATUS(status));
}

static int state(struct bullpen_job *job)
{
    return done(job,
                "{\"jobs\":%d,\"forks\":%d,\"fd\":%d,\"random\":%ld,\"leader\":%s,\"tmpdir\":%s}",
                jobs_seen, forks_seen, open("/dev/null", O_RDONLY), random(),
                getsid(0) == getpid() ? "true" : "false", bullpen_quote(job, getenv("TMPDIR")));
}

static bool is(const struct bullpen_job *job, const char *name)
{
    return strcmp(job->name, name) == 0;
}

int bullpen_handle(struct bullpen_job *job)
{
    static const struct {
        const char *name;
        int (*run)(struct bullpen_job *job);
    } longer[] = {
        { "describe", describe }, { "notes", notes },   { "add", add },
        { "children", children }, { "cancel", cancel }, { "threads", threads },
        { "fork", fork_copy },    { "shell", shell },   { "state", state },
        { "resume", resume },
    };

    jobs_seen++;
    for (size_t i = 0; i < sizeof longer / sizeof *longer; i++) {
        if (is(job, longer[i].name))
            return longer[i].run(job);
    }
    if (is(job, "echo"))
        return bullpen_done(job, job->data);
    if (is(job, "encoding"))
        return bullpen_done(job, job->encoding ? bullpen_quote(job, job->encoding) : NULL);
    if (is(job, "print"))
        return fputs(field(job, ""), stdout) < 0 || fputs(field(job, ""), stderr) < 0;
    if (is(job, "throw"))
        return bullpen_fail_with(job, field(job, ""), __FILE__, BULLPEN_BACKOFF);
    if (is(job, "fatal"))
        return bullpen_fail_with(job, field(job, ""), NULL, BULLPEN_NO_RETRY);
    if (is(job, "retry"))
        return bullpen_fail_with(job, "later", NULL, number(job));
    if (is(job, "snooze"))
        return bullpen_snooze(job, number(job));
    if (is(job, "requeue"))
        return bullpen_requeue(job, number(job));
    if (is(job, "wait-children"))
        return bullpen_wait_children(job);
    if (is(job, "unencodable"))
        return bullpen_done(job, "1,\"type\":\"\xff\"");
    if (is(job, "exit"))
        exit(number(job));
    return bullpen_fail(job, "there is no such job");
}
