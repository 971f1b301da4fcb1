'use strict';
// The reference handler for the node runner. Give it as the preload too, for its backoff strategy.

const { spawnSync } = require('node:child_process');
const { once } = require('node:events');

function raise(name, message = name) {
  throw Object.assign(new Error(message), { name });
}

const JOBS = {
  echo: (job) => job.data,
  describe: (job) => ({
    id: job.id,
    queue: job.queueName,
    name: job.name,
    attempt: job.attemptsMade + 1,
    timestamp: job.timestamp,
    deadline: job.deadline ?? null,
    parent: job.parent ?? null,
    opts: job.opts,
  }),
  async notes(job) {
    await job.updateProgress(job.data.progress);
    await job.log(job.data.log);
    await job.updateData(job.data.data);
  },
  async resume(job) {
    if (job.checkpoint === undefined) {
      await job.saveCheckpoint(job.data);
      raise('Error', 'saved');
    }
    return job.checkpoint;
  },
  encoding: (job) => job.encoding,
  print(job) {
    process.stdout.write(job.data);
    process.stderr.write(job.data);
  },
  throw: (job) => raise('Error', job.data),
  fatal: (job) => raise('UnrecoverableError', job.data),
  retry: () => raise('Error', 'later'),
  async snooze(job) {
    await job.moveToDelayed(Date.now() + job.data);
    raise('DelayedError');
  },
  async requeue(job) {
    await job.rateLimit(job.data);
    raise('RateLimitError');
  },
  'wait-children': () => raise('WaitingChildrenError'),
  unencodable(job) {
    job.self = job;
    return job;
  },
  add({ addJob, data: { name, data, opts, queue, child } }) {
    return addJob(name, data, { ...opts, queue, child }).then(
      (value) => ({ value }),
      (error) => ({ error: error.message }),
    );
  },
  children: (job) => job.getChildrenValues(),
  async cancel(job, signal) {
    await job.getChildrenValues();
    console.log('waiting');
    if (!signal.aborted) {
      await once(signal, 'abort');
    }
    raise('Error', signal.reason);
  },
  threads: (job) => Promise.all(job.data.map((name) => job.log(name).then(() => job.addJob(name)))),
  fork: () => 'cannot',
  shell: (job) => spawnSync('sh', ['-c', job.data], { stdio: 'inherit' }).status,
};

module.exports = (job, _token, signal) => JOBS[job.name](job, signal);
module.exports.backoffStrategy = (_attemptsMade, _type, _error, job) => job.data;
