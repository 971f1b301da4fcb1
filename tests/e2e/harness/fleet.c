#include "tests/e2e/harness/fleet.h"

void configure_member(int who, const char *mode, const char *more)
{
    write_file(text("%d.conf", who), text("[bullpen]\ncontrol = %d.sock\n[pool q]\n"
                                          "env = WHO=%d\n%s%s\n",
                                          who, who, mode, more));
}

struct member start_member(int who)
{
    return (struct member){ start("bullpen run --config %d.conf", who), who };
}

static int by_pid(const void *a, const void *b)
{
    const struct member *x = a, *y = b;
    return x->process->pid - y->process->pid;
}

void start_fleet(struct member *fleet, size_t count)
{
    deploy("v1");
    for (int who = 0; (size_t)who < count; who++) {
        configure_member(who, POOL, "");
        fleet[who] = start_member(who);
    }
    qsort(fleet, count, sizeof *fleet, by_pid);
    AWAIT(redis_int("HLEN " RECORDS) == (int64_t)count);
}

const char *ask_member(const struct member *m, const char *verb, const char *path)
{
    return json_at(shell(text("exec bullpen ctl %s --json --control %d.sock", verb, m->who)), path);
}

const char *roster_at(const char *path)
{
    return json_at(shell("exec bullpen status q --json"), text("queues.0.supervisors.%s", path));
}

struct process *start_rollout(const char *flags, const struct member *fleet, size_t count)
{
    struct process *rollout = start("bullpen rollout q %s", flags);
    AWAIT(redis_int("EXISTS " ROLLOUT) || has_ended(rollout));
    for (const struct member *m = fleet; m < fleet + count; m++) {
        ask_member(m, "quiet", "ok");
        ask_member(m, "resume", "ok");
    }
    return rollout;
}
