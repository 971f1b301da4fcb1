#include "supervisor/queue/worker/dialect.h"
#include "supervisor/queue/bullmq/finish.h"
#include "supervisor/queue/bullmq/format.h"
#include "supervisor/queue/bullmq/job.h"

static void add_marker_key(struct buf *out, const struct settings *settings, const char *queue)
{
    bullmq_add_base(out, settings, queue);
    buf_add(out, S("marker"));
}

const struct dialect bullmq_dialect = {
    .step = &bullmq_step_script,
    .renew = &bullmq_renew_script,
    .add = &bullmq_add_script,
    .batch = &bullmq_batch_script,
    .count = &bullmq_count_script,
    .expire = &bullmq_expire_script,
    .add_wait_key = add_marker_key,
    .pops_markers = true,
    .add_client_prefix = bullmq_add_client_prefix,
    .job_size = sizeof(struct bullmq_job),
    .read = job_read,
    .admit = job_admit,
    .forget = job_forget,
    .describe = job_describe,
    .produce = produce_write,
    .has_children = true,
    .write_success = finish_write_success,
    .write_failure = finish_write_failure,
};
