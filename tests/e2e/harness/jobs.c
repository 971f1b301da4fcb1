#include "tests/e2e/harness/harness.h"

void write_worker(void)
{
    write_program("worker",
                  "#!/bin/sh\n"
                  "tell() {\n"
                  "    message=\"{\\\"type\\\":\\\"$1\\\"\"; shift\n"
                  "    while [ $# -gt 0 ]; do message=\"$message,\\\"$1\\\":$2\"; shift 2; done\n"
                  "    printf '%s}\\n' \"$message\" >&4\n"
                  "}\n"
                  "finish() { tell done result \"$1\"; }\n"
                  "await() { until [ -e \"$1\" ]; do sleep 0.01; done; }\n"
                  "linger() { sleep \"$FOREVER\"; }\n"
                  "echo >>starts\n"
                  "if id=$BULLPEN_JOB_ID; [ \"$id\" ]; then\n"
                  "    echo \"<$id>\" >>runs\n"
                  "    . \"./$BULLPEN_JOB_NAME\"\n"
                  "    exit\n"
                  "fi\n"
                  "[ -e on-start ] && . ./on-start\n"
                  "tell ready\n"
                  "while read -r line <&3; do\n"
                  "    case $line in *'\"type\":\"job\"'*) ;; *) continue ;; esac\n"
                  "    id=${line#*'\"id\":\"'} name=${line#*'\"name\":\"'}\n"
                  "    id=${id%%'\"'*} name=${name%%'\"'*}\n"
                  "    echo \"<$id>\" >>runs\n"
                  "    . \"./$name\"\n"
                  "done\n"
                  "echo >>hangups\n");
}

struct process *serve_with(const char *variant, const char *flags)
{
    return start("bullpen run q %s %s -- ./worker", variant, flags);
}

struct process *serve(const char *flags)
{
    return serve_with("", flags);
}

int add_raw(const char *queue, const char *name, const char *data, const char *opts)
{
    redis("HSETNX bull:%s:meta opts.maxLenEvents 10000", queue);
    int id = (int)redis_int("INCR bull:%s:id", queue);
    redis("HSET bull:%s:%d name %s data %s opts %s timestamp 1700000000000 delay 0 priority 0",
          queue, id, name, data, opts);
    redis("LPUSH bull:%s:wait %d", queue, id);
    redis("ZADD bull:%s:marker 0 0", queue);
    return id;
}

int add_job(const char *script, const char *data, const char *opts)
{
    static int count;
    const char *name = text("script-%d", ++count);
    write_file(name, script);
    return add_raw("q", name, data, opts);
}

int add_script(const char *script)
{
    return add_job(script, "{}", "{}");
}

const char *field_of(int id, const char *name)
{
    return redis("HGET bull:q:%d %s", id, name);
}

const char *job_log(int id)
{
    return redis("LRANGE bull:q:%d:logs 0 -1", id);
}

int attempts_used(int id)
{
    return (int)redis_int("HGET bull:q:%d atm", id);
}

int runs_of(int id)
{
    return occurrences(read_file("runs"), text("<%d>", id));
}

static bool is_list(const char *state)
{
    return strcmp(state, "wait") == 0 || strcmp(state, "active") == 0;
}

int64_t count_of(const char *state)
{
    return redis_int("%s bull:q:%s", is_list(state) ? "LLEN" : "ZCARD", state);
}

int64_t count_events(const char *name)
{
    return redis_int("EVAL %s 0 %s",
                     "local count = 0 "
                     "for _, entry in ipairs(redis.call('XRANGE', 'bull:q:events', '-', '+')) do "
                     "  if entry[2][2] == ARGV[1] then count = count + 1 end "
                     "end "
                     "return count",
                     name);
}

bool is_in(const char *state, int id)
{
    return redis("%s bull:q:%s %d", is_list(state) ? "LPOS" : "ZSCORE", state, id)[0] != '\0';
}

const char *result_of(int id)
{
    AWAIT(is_in("completed", id) || is_in("failed", id));
    if (is_in("failed", id))
        FAIL("job %d failed: %s", id, field_of(id, "failedReason"));
    return field_of(id, "returnvalue");
}

const char *failure_of(int id)
{
    AWAIT(is_in("completed", id) || is_in("failed", id));
    if (is_in("completed", id))
        FAIL("job %d completed: %.300s", id, field_of(id, "returnvalue"));
    return field_of(id, "failedReason");
}

void check_handed_back(int id)
{
    CHECK_INT(redis_int("LINDEX bull:q:wait -1"), id);
    CHECK(!is_in("active", id));
    CHECK_INT(attempts_used(id), 0);
    CHECK_INT(redis_int("HGET bull:q:%d stc", id), 0);
    CHECK_INT(redis_int("EXISTS bull:q:%d:lock", id), 0);
}

static bool was_renewed(int id, int64_t *left_ms)
{
    int64_t before_ms = *left_ms;
    *left_ms = redis_int("PTTL bull:q:%d:lock", id);
    if (*left_ms < 0)
        FAIL("job %d has lost its lock", id);
    return *left_ms > before_ms;
}

void await_renewals(int id, int count)
{
    int64_t left_ms = INT64_MAX;
    while (count--)
        AWAIT(was_renewed(id, &left_ms));
}

void await_idle(void)
{
    AWAIT(strstr(redis("INFO clients"), "\nblocked_clients:1") && count_of("active") == 0);
}
