/* The handler for the c runner, in pool and fork mode: chaos-handler.so RECORDS WORKER */
#include "work.h"

#include <bullpen.h>

#include <stdlib.h>

int bullpen_init(int argc, char **argv)
{
    return argc != 3 || !work_open(argv[1], argv[2]);
}

/* A Sidekiq job has its data as its one argument. */
static const char *in_data(struct bullpen_job *job, const char *field)
{
    const char *argument = bullpen_get(job, job->data, "0");
    const char *text = bullpen_get(job, argument ? argument : job->data, field);
    if (!text)
        abort();
    return text;
}

int bullpen_handle(struct bullpen_job *job)
{
    struct run run = {
        .job = in_data(job, "id"),
        .attempt = job->attempt,
        .length_ms = strtol(in_data(job, "ms"), NULL, 10),
        .fails = strtol(in_data(job, "fails"), NULL, 10),
    };
    return work_do(&run) ? bullpen_done(job, run.name) : bullpen_fail(job, run.name);
}
