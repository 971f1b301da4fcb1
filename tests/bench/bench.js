// Times each row against BullMQ's sandboxed worker or its own baseline, in alternating pairs.
'use strict';

const assert = require('node:assert/strict');
const os = require('node:os');
const path = require('node:path');
const { parseArgs } = require('node:util');
const { BULLPEN, Child, QUEUE, Rig, until } = require('../interop/harness');

const PROCESSES = 8;
const WARM_UP_JOBS = 16_000; // Node compiles the hot code over each process's first 2,000 or so
const C_PROCESSOR = path.join(BULLPEN, '..', '..', 'tests', 'noop-processor');
const DEADLINE_MS = 600_000;

const node = (file, ...args) => [process.execPath, path.join(__dirname, file), ...args];
// Neither side logs each job.
const bullpen = (command, options) => (rig) =>
  rig.run(command, { concurrency: PROCESSES, 'log-level': 'warn', ...options });

// `start` returns the Child that serves the queue. `share` scales the number of jobs.
const BASELINE = {
  name: 'BullMQ sandboxed',
  share: 0.5,
  start(rig) {
    const [program, ...args] = node('bullmq-worker.js', rig.server.socket, QUEUE, `${PROCESSES}`);
    return new Child(program, args);
  },
};
const execUnder = (sandbox) => ({
  name: `exec-${sandbox}`,
  share: 0.25,
  warmUp: 2000,
  start: bullpen(['/bin/true'], { mode: 'exec', sandbox }),
});
const ROWS = [
  {
    name: 'runner',
    share: 1,
    start: bullpen([path.join(__dirname, 'noop-sandboxed.js')], { runner: 'node' }),
  },
  { name: 'pool', share: 1, start: bullpen(node('noop-pool.js'), { mode: 'pool' }) },
  { name: 'pool-c', share: 1, start: bullpen([C_PROCESSOR], { mode: 'pool' }) },
  { ...execUnder('standard'), name: 'exec' },
  { ...execUnder('standard'), against: execUnder('off') },
  { ...execUnder('strict'), against: execUnder('off') },
];

const USAGE = `Usage: tests/bench/run [--jobs N] [--pairs N] [ROW...]

  --jobs N    No-op jobs in one measurement; slow rows take a share of them. Default: 20000.
  --pairs N   Measurements of each row, each beside one of its baseline. Default: 5.
  ROW         Any of ${ROWS.map((row) => row.name).join(', ')}. Default: all.

BULLPEN_BUILD names the build folder.`;

async function redisCpuSeconds(rig) {
  const info = await rig.redis.info('cpu');
  const read = (name) => Number(info.match(new RegExp(`^${name}:(.*)`, 'm'))[1]);
  return read('used_cpu_sys') + read('used_cpu_user');
}

/** Adds jobs to the paused queue, then lets them go. Neither producer nor watcher is timed. */
async function runBatch(rig, count, completedBefore) {
  await rig.queue.pause();
  for (let added = 0; added < count; added += 1000) {
    const length = Math.min(1000, count - added);
    await rig.queue.addBulk(Array.from({ length }, (_, i) => ({ name: 'noop', data: { i } })));
  }
  const completed = rig.queue.toKey('completed');
  const cpuBefore = await redisCpuSeconds(rig);
  const startMs = Date.now();
  await rig.queue.resume();
  await until(async () => (await rig.redis.zcard(completed)) === completedBefore + count, {
    deadlineMs: DEADLINE_MS,
  });
  const cpuSeconds = (await redisCpuSeconds(rig)) - cpuBefore;
  const [, endMs] = await rig.redis.zrange(completed, -1, -1, 'WITHSCORES');
  return { rate: (1000 * count) / (endMs - startMs), cpuUs: (1e6 * cpuSeconds) / count };
}

async function measure(rig, row, jobs) {
  await rig.redis.flushall('SYNC');
  const worker = row.start(rig);
  try {
    const warmUp = row.warmUp ?? WARM_UP_JOBS;
    await runBatch(rig, warmUp, 0);
    const figures = await runBatch(rig, Math.ceil(jobs * row.share), warmUp);
    assert.equal(await rig.queue.getFailedCount(), 0);
    return figures;
  } finally {
    await worker.stop();
  }
}

function spread(values, decimals) {
  const sorted = [...values].sort((a, b) => a - b);
  const median = (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
  const show = (value) => value.toFixed(decimals);
  return `${show(median)} (${show(sorted[0])}-${show(sorted.at(-1))})`;
}

function printLine(name, ...cells) {
  console.log((name.padEnd(20) + cells.map((cell) => cell.padStart(24)).join('')).trimEnd());
}

function printFigures(name, figures, ...more) {
  const of = (field) => figures.map((one) => one[field]);
  printLine(name, spread(of('rate'), 0), spread(of('cpuUs'), 0), ...more);
}

async function compare(rig, row, { jobs, pairs }) {
  const baseline = row.against ?? BASELINE;
  const ours = [];
  const theirs = [];
  for (let pair = 0; pair < pairs; pair++) {
    if (pair % 2) ours.push(await measure(rig, row, jobs));
    theirs.push(await measure(rig, baseline, jobs));
    if (pair % 2 === 0) ours.push(await measure(rig, row, jobs));
  }
  const ratios = ours.map(({ rate }, pair) => rate / theirs[pair].rate);
  console.log();
  printFigures(baseline.name, theirs);
  printFigures(`bullpen ${row.name}`, ours, spread(ratios, 2));
}

function readArguments() {
  try {
    const { values, positionals } = parseArgs({
      options: { jobs: { type: 'string' }, pairs: { type: 'string' }, help: { type: 'boolean' } },
      allowPositionals: true,
    });
    const size = { jobs: Number(values.jobs ?? 20_000), pairs: Number(values.pairs ?? 5) };
    const rows = positionals.map((name) => ROWS.find((row) => row.name === name));
    assert.ok(rows.every(Boolean), 'no such row');
    assert.ok(size.jobs >= 1 && size.pairs >= 1, '--jobs and --pairs take a positive number');
    return { help: values.help, size, rows: rows.length ? rows : ROWS };
  } catch (error) {
    console.error(`${error.message}\n\n${USAGE}`);
    return process.exit(2);
  }
}

async function main() {
  const { help, size, rows } = readArguments();
  if (help) {
    console.log(USAGE);
    return;
  }
  await Rig.use({}, async (rig) => {
    const redis = (await rig.redis.info('server')).match(/redis_version:(.*)/)[1];
    console.log(
      `BullMQ ${require('bullmq/package.json').version}, Redis ${redis} on a unix socket, ` +
        `Node ${process.versions.node}, ${os.cpus().length} CPUs, load ${os.loadavg()[0]}\n` +
        `${PROCESSES} processes, no-op jobs, jobs and events kept, start-up left out\n` +
        `Median (least-most) of ${size.pairs} alternating pairs\n`,
    );
    printLine('', 'jobs/s', 'Redis CPU, us/job', 'ratio of rates');
    for (const row of rows) await compare(rig, row, size);
  });
}

main().catch((error) => {
  console.error(error.message);
  process.exitCode = 1;
});
