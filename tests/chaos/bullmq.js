// All that the harness knows of BullMQ. Another format needs a file with the same exports.
// Run as a program, this is the peer: a real worker, which keeps the same records as ours.
'use strict';

const fs = require('node:fs');
const { setTimeout: sleep } = require('node:timers/promises');
const { Queue, Worker } = require('bullmq');
const { now, wallOffset } = require('./clock');
const { recordLine } = require('./ledger');
const { LOCK_MS, STALL_CHECK_MS } = require('./plan');

const QUEUE = 'chaos';
const BASE = `bull:${QUEUE}:`;
const BATCH = 500;
// Out of reach, so that every stall is judged by itself and none turns into a failure.
const MAX_STALLED = 1000;
const RECEIPT_LIFE_MS = 3_600_000;
const HEARTBEAT_LIFE_MS = 15_000;
const LASTING_KEYS = ['events', 'id', 'marker', 'meta', 'pc', 'stalled', 'stalled-check'];

// Each event becomes a step in a job's history; see check.js. The rest say nothing of a claim.
const STEPS = {
  active: 'claimed',
  stalled: 'stalled',
  waiting: 'queued',
  delayed: 'queued',
  completed: 'completed',
  failed: 'failed',
};

// These answer in JSON, since ioredis takes far longer to parse the same as nested replies.
const READ_EVENTS = `
  local found = {}
  for i, entry in ipairs(redis.call("XRANGE", KEYS[1], ARGV[1], "+", "COUNT", ARGV[2])) do
    found[i] = { entry[1], entry[2][2], entry[2][4] }
  end
  return cjson.encode(found)`;
const READ_JOBS = `
  local base, found = KEYS[1], {}
  for i, id in ipairs(ARGV) do
    found[i] = redis.call("HMGET", base .. id, "atm", "returnvalue", "stacktrace")
    found[i][4] = redis.call("ZSCORE", base .. "completed", id)
    found[i][5] = redis.call("ZSCORE", base .. "failed", id)
  end
  return cjson.encode(found)`;

const batches = (items) =>
  Array.from({ length: Math.ceil(items.length / BATCH) }, (_, i) =>
    items.slice(i * BATCH, (i + 1) * BATCH),
  );

/** The queue, as its producer and its reader see it. Each call is harmless to repeat. */
class Store {
  #redis;
  #queue;
  #lastEvent = '0-0';

  constructor(redis) {
    this.#redis = redis;
    const streams = { events: { maxLen: 1e9 } };
    this.#queue = new Queue(QUEUE, { connection: redis, streams }).on('error', () => {});
  }

  async add(jobs) {
    const bulk = jobs.map(({ id, ms, fails, attempts, backoffMs, delayMs, priority }) => ({
      name: 'job',
      data: { ms, fails },
      opts: { jobId: id, attempts, backoff: backoffMs, delay: delayMs, priority },
    }));
    for (const batch of batches(bulk)) await this.#queue.addBulk(batch);
  }

  /** Gives `note` each step since the last call, as (job's id, { what, at }). */
  async readSteps(note) {
    const [key, most] = [`${BASE}events`, 4 * BATCH];
    for (let count = most; count === most; ) {
      const text = await this.#redis.eval(READ_EVENTS, 1, key, `(${this.#lastEvent}`, most);
      const events = Object.values(JSON.parse(text));
      const offset = wallOffset();
      for (const [stamp, event, id] of events) {
        if (STEPS[event]) note(id, { what: STEPS[event], at: parseInt(stamp) + offset });
        this.#lastEvent = stamp;
      }
      count = events.length;
    }
    await this.#redis.xtrim(key, 'MINID', this.#lastEvent);
  }

  /** What is stored of each job: the final states that it is in, and its attempts. */
  async read(ids) {
    const rows = [];
    for (const batch of batches(ids)) {
      rows.push(...JSON.parse(await this.#redis.eval(READ_JOBS, 1, BASE, batch)));
    }
    return rows.map(([attemptsUsed, result, stacks, completed, failed]) => ({
      states: [completed && 'completed', failed && 'failed'].filter(Boolean),
      result: result || undefined,
      attemptsUsed: Number(attemptsUsed),
      failures: stacks ? JSON.parse(stacks) : [],
    }));
  }

  /** Removes only what a finished job should have, so that anything else is left over. */
  async remove(ids) {
    for (const batch of batches(ids)) {
      await this.#redis.del(batch.flatMap((id) => [BASE + id, `${BASE}${id}:logs`]));
      for (const state of ['completed', 'failed']) await this.#redis.zrem(BASE + state, batch);
    }
  }

  /** Each key that an empty queue should not have. One that expires says when it was written. */
  async leftovers() {
    const found = [];
    for (const key of await this.#redis.keys('*')) {
      if (LASTING_KEYS.some((name) => key === BASE + name)) continue;
      const expiry = await this.#redis.call('PEXPIRETIME', key);
      if (expiry > 0 && key.startsWith(`${BASE}bullpen:1:step:`)) {
        found.push({ key, writtenAt: expiry - RECEIPT_LIFE_MS + wallOffset() });
      } else if (expiry > 0 && key === `${BASE}bullpen:1:supervisors`) {
        for (const [field, beat] of Object.entries(await this.#redis.hgetall(key))) {
          const writtenAt = parseInt(beat) - HEARTBEAT_LIFE_MS + wallOffset();
          found.push({ key: `${key} ${field}`, writtenAt });
        }
      } else if (expiry !== -2) {
        found.push({ key });
      }
    }
    return found;
  }
}

function runPeer(port, records, name) {
  const file = fs.openSync(records, 'a');
  const work = async ({ id, data, attemptsMade, attemptsStarted }) => {
    const began = Math.floor(now() * 1000);
    const attempt = attemptsMade + 1;
    const record = (kind) =>
      fs.writeSync(file, recordLine(kind, id, name, attempt, began, attemptsStarted));
    record('start');
    if (data.ms > 0) {
      const ticker = setInterval(record, 20, 'tick');
      await sleep(data.ms);
      clearInterval(ticker);
    }
    record(attempt > data.fails ? 'done' : 'fail');
    if (attempt <= data.fails) throw new Error(`run:${began}`);
    return `run:${began}`;
  };
  const address = { host: '127.0.0.1', port: Number(port) };
  new Worker(QUEUE, work, {
    // With a limit on retries, BullMQ would fail a job for an outage.
    connection: { ...address, retryStrategy: () => 50, maxRetriesPerRequest: null },
    concurrency: 2,
    lockDuration: LOCK_MS,
    stalledInterval: STALL_CHECK_MS,
    maxStalledCount: MAX_STALLED,
    runRetryDelay: 100,
  }).on('error', (error) => console.error(error.message));
}

if (require.main === module) runPeer(...process.argv.slice(2));

module.exports = {
  queue: QUEUE,
  settings: { format: 'bullmq', 'max-stalled': MAX_STALLED },
  peerCommand: (port, records, name) => [process.execPath, __filename, `${port}`, records, name],
  Store,
};
