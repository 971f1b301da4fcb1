// Every way in which bullpen is meant to differ from a BullMQ worker, times and tokens aside.
//
// A difference is either taken out of both traces, by `key` (a key in Redis), `events` (a stretch
// of a stream) or `text` (any string); or kept out of the workloads, in the place `avoided` names.
'use strict';

const OWN_FAILURE = /^(?:UnrecoverableError: |Error: )?(<[a-z ]+>|child \S+ failed|job st.* limit)/;

const INTENDED = [
  {
    what: 'While it runs, a supervisor keeps one key of its own, bullpen:1:step:ID.',
    why: 'It is the receipt that lets a step be sent again when its reply was lost.',
    key: (found) => (found.key.includes(':bullpen:1:step:') ? undefined : found),
  },
  {
    what: 'The marker key of the queue being served may be set and taken at other moments.',
    why: 'It holds only wake-ups, which idle workers race for. Those of other queues are compared.',
    key: (found) => (found.key === found.served.toKey('marker') ? undefined : found),
  },
  {
    what: 'A job always records who ran it (pb). BullMQ does so only for a worker with a name.',
    why: 'A supervisor always has a name.',
    key: (found) =>
      found.value.pb ? { ...found, value: { ...found.value, pb: '<worker>' } } : found,
  },
  {
    what: 'Of progress reports in quick succession, only the last is sure to make an event.',
    why: 'A report that has not been sent yet is replaced, so a busy job cannot flood Redis.',
    events: (events) =>
      events.filter(({ event, jobId }, i) => {
        const next = events[i + 1];
        return !(event === 'progress' && next?.event === event && next.jobId === jobId);
      }),
  },
  {
    what: 'A job that ends with children pending or failed has its failure worded differently.',
    why: 'The words are our own, and say what to do.',
    text: (text) =>
      text
        .replace(/(Job \S+|the job cannot complete while it) has pending dep.*/, '<child pending>')
        .replace(/(Cannot complete job|the job cannot go on).* failed child.*/, '<child failed>'),
  },
  {
    what: 'When the worker itself fails a job, the stacktrace entry is the reason alone.',
    why: 'BullMQ adds frames from its own source files, and bullpen has none.',
    text: (text) => OWN_FAILURE.exec(text)?.[1] ?? text,
  },
  {
    what: 'job.opts has the long names of options, as in a 6.x sandbox. A 5.x one has the short.',
    why: 'The runner has one job API, that of 6.9.',
    avoided: 'workers.js, sandboxed',
  },
  {
    what: 'A finished job is deleted when it reaches its age limit, even if no other job finishes.',
    why: 'BullMQ looks only at a finish, so a quiet queue keeps its jobs for ever.',
    avoided: 'actions.js, age',
  },
  {
    what: 'A processor can hold a queue off even if it has no rate limit, and due jobs are ' +
      'promoted at once when it does.',
    why: 'BullMQ ignores the hold in a worker without a limiter, which spins on the job.',
    avoided: 'generate.js, plan',
  },
];

/** `value` without the differences of one kind; undefined if nothing is left of it. */
function excuse(kind, value) {
  return INTENDED.reduce((left, rule) => (left && rule[kind] ? rule[kind](left) : left), value);
}

module.exports = { excuse };
