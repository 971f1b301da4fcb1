/* The handler for the c runner, in pool and fork mode: chaos-handler.so RECORDS WORKER */
#include "work.h"

#include <bullpen.h>

#include <stdlib.h>

int bullpen_init(int argc, char **argv)
{
    return argc != 3 || !work_open(argv[1], argv[2]);
}

static int64_t number_in_data(struct bullpen_job *job, const char *field)
{
    const char *text = bullpen_get(job, job->data, field);
    if (!text)
        abort();
    return strtol(text, NULL, 10);
}

int bullpen_handle(struct bullpen_job *job)
{
    struct run run = {
        .job = job->id,
        .attempt = job->attempt,
        .length_ms = number_in_data(job, "ms"),
        .fails = number_in_data(job, "fails"),
    };
    return work_do(&run) ? bullpen_done(job, run.name) : bullpen_fail(job, run.name);
}
